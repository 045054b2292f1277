"""Fixtures that give the `repo` fixture a forge."""

import json
import os
import re
import shutil

import pytest

from tests.support.gitea_server import Gitea
from tests.support.github_standin import TOKEN, GitHub


def tool(name):
    found = shutil.which(name)
    if not found and os.environ.get("ACEGIT_REQUIRE_TOOLS") == "1":
        pytest.fail(f"{name} is not on PATH; .ci/tools installs it")
    return found or pytest.skip(f"needs {name}")


def log_in(repo, user, password):
    helper = f"!f() {{ echo username={user}; echo password={password}; }}; f"
    repo.git("config", "credential.helper", helper)


@pytest.fixture(autouse=True)
def no_tokens(monkeypatch, tmp_path):
    """Whoever runs the tests has logins of their own."""
    monkeypatch.delenv("FORGEJO_TOKEN", raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv("GIT_TERMINAL_PROMPT", "0")


@pytest.fixture
def github(repo, tmp_path_factory, monkeypatch):
    forge = GitHub(tmp_path_factory.mktemp("github"))
    monkeypatch.setenv("GH_ENTERPRISE_TOKEN", TOKEN)
    log_in(repo, "acme", TOKEN)
    repo.git("remote", "add", "origin", forge.remote)
    repo.git("push", "--quiet", "origin", "HEAD:main")
    yield forge
    forge.close()


@pytest.fixture(scope="module")
def gitea():
    forge = Gitea(tool("gitea"))
    yield forge
    forge.close()


def learned(repo, branch, *texts, votes=()):
    """A branch off HEAD with one delta for each text. Returns the new bullets' ids."""
    here = repo.git("branch", "--show-current")
    exists = repo.git("branch", "--list", branch)
    repo.git("switch", "--quiet", *([] if exists else ["--create"]), branch)
    ids = [repo.add(text) for text in texts]
    for bullet_id in votes:
        repo.vote(bullet_id)
    repo.git("switch", "--quiet", here)
    return ids


def teach(server, lessons):
    """Scripts models that learn `lessons[word]` from a task with that word, and then obey it.

    A task reads `Ticket about WORD`, and its right answer is `WORD-desk`.
    """

    def word(prompt):
        return re.findall(r"Ticket about (\w+)", prompt)[-1]

    def generator(prompt):
        lesson = lessons.get(word(prompt), "no lesson")
        answer = f"{word(prompt)}-desk" if lesson in prompt else "front-desk"
        return {"reasoning": "", "bullet_ids": [], "final_answer": answer}

    def reflector(prompt):
        return {
            "reasoning": f"Ticket about {word(prompt)} went astray.",
            "root_cause_analysis": f"Nothing said where {word(prompt)} goes.",
            "key_insight": lessons[word(prompt)],
            "bullet_tags": [],
        }

    def curator(prompt):
        add = {"type": "ADD", "section": "strategies", "content": lessons[word(prompt)]}
        votes = [
            {"type": "UPDATE_COUNTER", "bullet_id": i, "counter": "helpful", "increment": 1}
            for i in re.findall(r"\[([\w-]+)\][^\n]*Read the whole ticket", prompt)
        ]
        return {"reasoning": "", "operations": [add, *votes]}

    server.script.update(generator=generator, reflector=reflector, curator=curator)
    server.script["judge"] = lambda _: {"reasoning": "", "verdict": "distinct"}


def tickets(*words):
    rows = (
        {"question": f"Ticket about {word}, number {n}", "answer": f"{word}-desk"}
        for n, word in enumerate(words)
    )
    return "".join(json.dumps(row) + "\n" for row in rows)


LESSONS = {
    "refunds": "Money owed back to a customer belongs with the refunds desk.",
    "parcels": "Late or lost deliveries are for whoever staffs parcels.",
    "logins": "Send password trouble to logins.",
    "invoices": "Billing paperwork: invoices handles it.",
}


@pytest.fixture
def api(repo, gitea, monkeypatch, tmp_path):
    """Calls the API of a new repository on Gitea, which is `repo`'s origin."""
    name = tmp_path.name
    repo.git("remote", "add", "origin", gitea.new_repository(name))
    log_in(repo, "acme", gitea.token)
    monkeypatch.setenv("GITEA_TOKEN", gitea.token)
    repo.git("push", "--quiet", "--set-upstream", "origin", "main")
    return lambda method, path, *body, **who: gitea.call(
        method, f"/repos/acme/{name}{path}", *body, **who
    )
