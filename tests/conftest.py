import json
import os
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

from acegit.cli.main import main
from acegit.store.store import Store
from tests.support.scripted import ScriptedServer

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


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


@pytest.fixture(autouse=True)
def _own_world(monkeypatch, tmp_path_factory):
    """No test sees the developer's git config, keys or tokens."""
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "GITHUB_", "GH_", "GITEA_", "GIT_")) and "SSL" not in name:
            monkeypatch.delenv(name)
    config = tmp_path_factory.mktemp("home") / "gitconfig"
    config.write_text(
        "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n"
    )
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(config))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")


@pytest.fixture
def repo(tmp_path):
    made = Repo(tmp_path / "repo")
    made.ace("init", "demo")
    return made


@pytest.fixture
def server(monkeypatch):
    scripted = ScriptedServer()
    monkeypatch.setenv("OPENAI_BASE_URL", scripted.url)
    monkeypatch.setenv("OPENAI_API_KEY", "test-key")
    yield scripted
    scripted.close()


@pytest.fixture
def shared_data():
    """Real inputs that other people made. They are not part of the project."""
    folder = Path(os.environ.get("ACEGIT_DATA") or Path(__file__).parents[2] / "shared" / "data")
    if not folder.is_dir():
        pytest.skip("set ACEGIT_DATA to a folder of real inputs")
    return folder
