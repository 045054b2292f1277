"""Agents and judges in packages, and in playbook.yaml."""

import json
import sys
import threading

import pytest

from acegit import Playbook
from tests.support.classroom import jsonl, tasks
from tests.support.repo import SETTINGS, Repo

CODE = """
def agent(context, task):
    return "alder"

def other(context, task):
    return "oak"

def judge(task, answer, label):
    return 0.5 if answer == "alder" else 0.25

thing = object()
"""


@pytest.fixture(autouse=True)
def _own_imports(repo, monkeypatch):
    repo.write("data.jsonl", jsonl(tasks("refund")))
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    for name in list(sys.modules):
        if name.partition(".")[0] in ("shop", "src", "queues"):
            del sys.modules[name]


def score(repo, *flags, data="data.jsonl"):
    return json.loads(repo.ace("eval", data, "--json", *flags).stdout)["score"]


@pytest.mark.parametrize("home", ["shop", "src/shop"])
@pytest.mark.parametrize(
    ("has_init", "line"),
    [
        (True, "from .queues import QUEUE"),
        (True, "from shop.queues import QUEUE"),
        (True, "from queues import QUEUE"),
        (False, "from .queues import QUEUE"),
    ],
)
def test_a_file_in_a_package_imports_its_neighbours(repo, home, has_init, line):
    if has_init:
        repo.write(f"{home}/__init__.py", "")
    repo.write(f"{home}/queues.py", "QUEUE = 'alder'")
    repo.write(f"{home}/ace.py", f"{line}\ndef agent(context, task): return QUEUE")
    assert score(repo, "--agent", f"{home}/ace.py:agent") == 1


def test_a_folder_named_like_an_installed_package_is_not_taken_for_it(repo):
    repo.write("json/decoder.py", CODE)
    assert score(repo, "--agent", "json/decoder.py:agent") == 1


def test_an_object_is_no_function(repo):
    repo.write("mine.py", CODE)
    told = repo.ace("eval", "data.jsonl", "--agent", "mine.py:thing", code=1).stderr
    assert "name a function that uses it" in told


@pytest.mark.parametrize("setting", ["agent", "judge"])
def test_the_settings_run_no_code_without_trust(repo, server, setting):
    repo.write("mine.py", "open(__file__ + '.ran', 'w')\n" + CODE)
    repo.write(SETTINGS, f"{setting}: mine.py:{setting}\n")
    repo.commit()
    for command in ("learn", "eval"):
        assert "acegit.trustCode" in repo.ace(command, "data.jsonl", code=1).stderr
    assert not (repo.path / "mine.py.ran").exists() and server.requests == []


def test_the_settings_name_the_agent_and_the_judge_unless_a_flag_does(repo, server):
    repo.write("mine.py", CODE)
    repo.write(SETTINGS, "agent: mine.py:agent\njudge: mine.py:judge\n")
    repo.commit()
    repo.git("config", "acegit.trustCode", "true")
    assert score(Repo(repo.path / "playbooks"), data="../data.jsonl") == 0.5
    assert score(repo, "--agent", "mine.py:other") == 0.25
    assert score(repo, "--scorer", "exact") == 1
    assert server.requests == []
    assert score(repo, "--agent", "generator") == 0.25
    assert len(server.prompts("generator")) == 1


def test_a_change_may_not_bring_the_agent_that_scores_it(repo, server):
    repo.write("mine.py", CODE)
    repo.write(SETTINGS, "agent: mine.py:agent\n")
    repo.commit()
    repo.git("config", "acegit.trustCode", "true")
    repo.git("switch", "-qc", "topic")
    repo.add("Be brief.")
    repo.write("mine.py", CODE + "# changed\n")
    repo.commit()
    told = repo.ace("review", "main", "topic", "--data", "data.jsonl", code=1).stderr
    assert "the change edits mine.py" in told


def test_calls_under_a_time_limit_share_a_thread_as_run_sync_needs(repo):
    threads = set()

    def agent(context, task):
        threads.add(threading.current_thread())
        return "alder"

    Playbook(repo.path).evaluate(tasks("refund", "login", "fraud"), agent=agent, task_timeout=60)
    assert len(threads) == 1
