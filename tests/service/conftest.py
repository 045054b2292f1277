import os

import pytest

pytest.importorskip("fastapi")

from tests.support.postgres_server import PostgresServer, find_postgres
from tests.support.production import teach
from tests.support.repo import Repo
from tests.support.service import TOKEN, RunningService


@pytest.fixture(scope="session")
def postgres():
    programs = find_postgres()
    if not programs and os.environ.get("ACEGIT_REQUIRE_TOOLS") == "1":
        pytest.fail("Postgres is not installed; .ci/run installs it")
    running = PostgresServer(programs or pytest.skip("needs Postgres's initdb and pg_ctl"))
    yield running
    running.close()


@pytest.fixture(params=["sqlite", "postgres"])
def database_url(request, tmp_path):
    if request.param == "sqlite":
        return str(tmp_path / "episodes.sqlite")
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
def serve(repo, server, monkeypatch):
    """Starts a service on `repo`, or on another folder, with a scripted model."""
    teach(server)
    monkeypatch.setenv("ACEGIT_TOKEN", TOKEN)
    monkeypatch.setattr("acegit.serve.episodes.SETTLE_SECONDS", 0)
    monkeypatch.setattr("acegit.serve.spans.SETTLE_SECONDS", 0)
    monkeypatch.setattr("acegit.serve.client.REFRESH_SECONDS", 0.05)
    running = []

    def start(folder=repo.path, **options):
        running.append(RunningService(folder, **options))
        return running[-1]

    yield start
    for service in running:
        service.close()


@pytest.fixture
def origin(repo, tmp_path):
    """The bare repository to which `repo` pushes."""
    repo.git("clone", "-q", "--bare", ".", str(tmp_path / "origin"))
    repo.git("remote", "add", "origin", str(tmp_path / "origin"))
    repo.git("push", "-qu", "origin", "main")
    return Repo(tmp_path / "origin")
