"""A house rule, data for it, and scripted roles that pick it up. For plumbing, not for learning."""

import json
import re

RULE = {"refund": "alder", "login": "birch", "fraud": "cedar"}


def tasks(*topics, start=0):
    return [
        {"question": f"ticket {n}: {t}", "answer": RULE[t]} for n, t in enumerate(topics, start)
    ]


def jsonl(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def topic_of(prompt):
    return re.findall(r"ticket \d+: (\w+)", prompt)[-1]


def generator(prompt):
    found = re.search(rf"\[([\w-]+)\][^\n]*Send {topic_of(prompt)} to (\w+)", prompt)
    ids, answer = ([found[1]], found[2]) if found else ([], "maple")
    return {"reasoning": "By the playbook.", "bullet_ids": ids, "final_answer": answer}


def reflector(prompt):
    topic = topic_of(prompt)
    tags = [{"id": i, "tag": "helpful"} for i in re.findall(r"^\[([\w-]+)\] Send", prompt, re.M)]
    insight = "" if tags else f"LESSON Send {topic} to {RULE[topic]}."
    return {"reasoning": "The label says so.", "key_insight": insight, "bullet_tags": tags}


def curator(prompt):
    lessons = re.findall(r"LESSON (Send \w+ to \w+\.)", prompt)[-1:]
    adds = [{"type": "ADD", "section": "routing", "content": text} for text in lessons]
    return {"reasoning": "", "operations": adds}


def teach(server):
    server.script.update(generator=generator, reflector=reflector, curator=curator)
    return server


def run_branches(repo):
    return repo.git("for-each-ref", "--format=%(refname:short)", "refs/heads/ace").split()


def finished(repo, rev):
    """The key of every sample in the ledger, as often as it is there."""
    return [r.sample for r in repo.store.read(rev).ledger.records if r.sample]
