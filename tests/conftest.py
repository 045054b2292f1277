import gc
import os
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support.repo import Repo
from tests.support.scripted import ScriptedServer

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_collection_finish():
    """Spare the garbage collector the agent frameworks that the tests have imported."""
    gc.freeze()


@pytest.fixture(autouse=True)
def _own_world(monkeypatch, tmp_path_factory):
    """No test sees the developer's git config, keys or tokens."""
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "GITHUB_", "GH_", "GITEA_", "GIT_")) and "SSL" not in name:
            monkeypatch.delenv(name)
    config = tmp_path_factory.mktemp("home") / "gitconfig"
    config.write_text(
        "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n"
        "[maintenance]\nauto = false\n"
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
