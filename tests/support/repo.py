"""A real repository for tests, and the questions that tests ask of it."""

import json
import subprocess
from pathlib import Path

from click.testing import CliRunner

from acegit.cli.main import main
from acegit.store.store import Store
from tests.support.deltas import add, delta

BULLETS = "playbooks/demo/bullets"
SETTINGS = "playbooks/demo/playbook.yaml"


class Repo:
    """A real repository, driven as a user would: by stock git and by the command line."""

    def __init__(self, path):
        self.path = Path(path)

    def git(self, *args):
        done = subprocess.run(["git", *args], cwd=self.path, capture_output=True, text=True)
        assert done.returncode == 0, f"git {' '.join(args)}: {done.stdout}{done.stderr}"
        return done.stdout.strip()

    def ace(self, *args, stdin=None, code=0):
        arguments = ["-C", str(self.path), *map(str, args)]
        result = CliRunner().invoke(main, arguments, input=stdin, catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    def apply(self, *operations, **fields):
        delta = {"reasoning": "A test says so.", "operations": operations, **fields}
        self.ace("apply", "-", stdin=json.dumps(delta))
        return self.head

    def add(self, text, section="strategies"):
        self.apply({"type": "ADD", "section": section, "content": text})
        return next(i for i, bullet in self.bullets().items() if bullet["content"] == text)

    def vote(self, bullet_id, counter="helpful", increment=1):
        vote = {"bullet_id": bullet_id, "counter": counter, "increment": increment}
        return self.apply({"type": "UPDATE_COUNTER", **vote})

    def bullets(self, rev="HEAD"):
        return {b["id"]: b for b in json.loads(self.ace("list", "--json", "--rev", rev).stdout)}

    def write(self, relative, text):
        file = self.path / relative
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text if isinstance(text, bytes) else text.encode())
        return file

    def commit(self, message="Edit by hand"):
        self.git("add", "-A")
        self.git("commit", "-qm", message)
        return self.head

    @property
    def head(self):
        return self.git("rev-parse", "HEAD")

    @property
    def store(self):
        return Store.open(self.path, None)


def counts(repo, rev="HEAD"):
    return {b["content"]: (b["helpful"], b["harmful"]) for b in repo.bullets(rev).values()}


def reasons(repo):
    book = repo.store.read_with_rejections()
    return {r.bullet.content: r.reason for r in book.rejected.values()}


def rename(repo, old="demo", new="support"):
    repo.git("mv", f"playbooks/{old}", f"playbooks/{new}")
    return repo.commit(f"Rename {old}")


def is_refused(repo, text):
    told = repo.ace("apply", "-", stdin=delta(add(text))).stderr
    return "was rejected" in told and text not in counts(repo)


def shallow_clone(repo, path):
    repo.git("clone", "-q", "--depth=1", repo.path.as_uri(), str(path))
    return Repo(path)
