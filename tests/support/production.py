"""What the tests of serving, live learning and MCP share."""

import re
import subprocess

from acegit.store.store import Store


def teach(server):
    """Each outcome that says `lesson-N` gives the bullet `Mind lesson-N.`"""

    def reflector(prompt):
        number = re.findall(r"got lesson-(\w+) wrong", prompt)[-1]
        return {"reasoning": "", "key_insight": f"Apply rule-{number}", "bullet_tags": []}

    def curator(prompt):
        number = re.findall(r"Apply rule-(\w+)", prompt)[-1]
        add = {"type": "ADD", "section": "strategies", "content": f"Mind lesson-{number}."}
        return {"reasoning": "", "operations": [add]}

    server.script.update(reflector=reflector, curator=curator)


def tell(live, number):
    return live.report("A question.", "An answer.", feedback=f"You got lesson-{number} wrong.")


def review_branches(repo):
    return repo.git("for-each-ref", "--format=%(refname:short)", "refs/heads/ace/").split()


def texts(repo, rev):
    return sorted(b.content for b in Store.open(repo.path, "demo").read(rev).bullets.values())


def keys(repo, rev):
    records = Store.open(repo.path, "demo").read(rev).ledger.stored.values()
    return sorted(record.sample for record in records if record.sample)


def everything_in_git(repo):
    """Every object, also those that no ref reaches."""
    command = ["git", "cat-file", "--batch-all-objects", "--batch"]
    return subprocess.run(command, cwd=repo.path, capture_output=True, check=True).stdout
