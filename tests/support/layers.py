"""Playbooks on top of each other, and scripted roles that learn a code word for each customer."""

import json
import re

from acegit import Playbook
from acegit.playbook.scope import Scope
from tests.support.classroom import jsonl


def extend(repo, name, *bases):
    """Make the playbook if it is new, and let it extend the bases."""
    settings = repo.path / "playbooks" / name / "playbook.yaml"
    if not settings.exists():
        repo.ace("init", name)
    settings.write_text(f"format: 1\nextends: {json.dumps(bases)}\n")
    repo.commit(f"Let {name} extend {bases}")


def put(repo, text, name="demo", scope=None, **options):
    """Add a bullet, and return its id."""
    return Playbook(repo.path, name, scope=scope).add(text, **options).added[0]


def texts(repo, name="demo", scope=None, rev=None):
    """Return what is served, in the context's order."""
    context = Playbook(repo.path, name, rev).render(scope=scope)
    return re.findall(r":: (.*)", context)


def folder(scope, name="demo"):
    return f"playbooks/{name}/scopes/{Scope.named(scope).key}"


def rows(*pairs):
    """Return a task for each (customer, word). Only a lesson can tell the word's answer."""
    return [
        {"question": f"ticket {n}: {word}", "answer": f"re{word}", "customer": customer}
        for n, (customer, word) in enumerate(pairs)
    ]


def data(repo, *pairs, name="train.jsonl"):
    file = repo.path.parent / name
    file.write_text(jsonl(rows(*pairs)))
    return file


def teach_words(server):
    """Script the roles to learn "Send WORD to reWORD." from each task."""

    def word_of(prompt):
        return re.findall(r"ticket \d+: (\w+)", prompt)[-1]

    def generator(prompt):
        found = re.search(rf"\[([\w-]+)\][^\n]*Send {word_of(prompt)} to (\w+)", prompt)
        ids, answer = ([found[1]], found[2]) if found else ([], "maple")
        return {"reasoning": "By the playbook.", "bullet_ids": ids, "final_answer": answer}

    def reflector(prompt):
        word = word_of(prompt)
        insight = f"LESSON Send {word} to re{word}."
        return {"reasoning": "The label says so.", "key_insight": insight, "bullet_tags": []}

    def curator(prompt):
        lessons = re.findall(r"LESSON (Send \w+ to \w+\.)", prompt)[-1:]
        adds = [{"type": "ADD", "section": "routing", "content": text} for text in lessons]
        return {"reasoning": "", "operations": adds}

    server.script.update(generator=generator, reflector=reflector, curator=curator)
    return server
