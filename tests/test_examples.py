"""The examples that ship, through the command line."""

import json
import runpy
from pathlib import Path

import pytest

from acegit.store.init import examples
from acegit.store.read import package_templates
from tests.support.repo import Repo
from tests.support.scripted import Http, completion, role_of


def example(tmp_path, name):
    repo = Repo(tmp_path / name)
    repo.ace("init", name, "--example", name)
    return repo


@pytest.mark.parametrize("name", ["tickets", "next-song"])
def test_an_example_has_the_packages_context_template(name):
    own = (examples()[name] / "templates" / "context.j2").read_text()
    assert own == package_templates()["context.j2"]


def test_the_next_song_delta_blames_the_genre_rule_and_adds_completion_rate(tmp_path):
    repo = example(tmp_path, "next-song")
    repo.ace("apply", "playbooks/next-song/data/delta.json")
    bullets = repo.bullets()
    old = bullets.pop("mus-genre2")
    assert (old["helpful"], old["harmful"]) == (5, 1)
    assert ["completion rate" in bullet["content"] for bullet in bullets.values()] == [True]


def test_the_next_song_feedback_skips_the_generator(tmp_path, server):
    repo = example(tmp_path, "next-song")
    tags = [{"id": "mus-genre2", "tag": "harmful"}]
    server.script["reflector"] = lambda _: {"key_insight": "Mind skips.", "bullet_tags": tags}
    repo.ace("learn", "playbooks/next-song/data/feedback.jsonl", "--branch", "run")
    assert [role_of(body) for body in server.requests] == ["reflector", "curator"]
    assert "[mus-genre2] Recommend the same genre" in server.prompts("reflector")[0]
    assert repo.bullets("run")["mus-genre2"]["harmful"] == 1


def test_quick_makes_three_calls_for_each_ticket_and_the_flags_choose_who(tmp_path, server):
    repo = example(tmp_path, "tickets")
    server.script["reflector"] = lambda _: {"key_insight": "A lesson."}
    flags = ["--model", "quick", "--reflector-model", "wise", "--quick"]
    repo.ace("learn", "playbooks/tickets/data/train.jsonl", *flags)
    calls = [(role_of(body), body["model"]) for body in server.requests]
    assert calls == [("generator", "quick"), ("reflector", "wise"), ("curator", "quick")] * 12


@pytest.mark.model
def test_the_smallest_real_model_goes_through_learn_and_eval(tmp_path):
    """It is too small to learn. This shows that it is fetched, converted, run and understood."""
    repo = example(tmp_path, "tickets")
    rows = (repo.path / "playbooks/tickets/data/train.jsonl").read_text().splitlines()
    data = repo.write("two.jsonl", "\n".join(rows[:2]))
    model = "local:HuggingFaceTB/SmolLM2-135M-Instruct"
    repo.ace("learn", data, "--branch", "run", "--model", model, "--quick")
    # At times it rambles past the limit of a lesson, and that sample rightly fails.
    assert repo.store.read("run").ledger.samples
    assert f"Ace-Model: {model}" in repo.git("log", "run")
    data = repo.write("other.jsonl", "\n".join(rows[2:4]))
    result = json.loads(repo.ace("eval", data, "--rev", "run", "--json", "--model", model).stdout)
    assert (result["n"], result["errors"]) == (2, 0)


def test_the_sqlite_agent_is_improved_from_python(tmp_path, server, monkeypatch, capsys):
    def play(body):
        if "tools" not in body:
            return None
        system, question, *steps = body["messages"]
        if steps:
            return Http(200, completion(steps[-1]["content"]))
        city = question["content"].split()[-2]
        city = {"Oslo": "OSL", "Rome": "ROM"}[city] if "codes" in system["content"] else city
        query = json.dumps({"query": f"SELECT sum(cents) / 100 FROM orders WHERE city = '{city}'"})
        reply = completion(None)
        call = {"id": "1", "type": "function", "function": {"name": "sql", "arguments": query}}
        reply["choices"][0]["message"]["tool_calls"] = [call]
        return Http(200, reply)

    server.intercept = play
    server.script["reflector"] = lambda _: {"key_insight": "Cities are stored as codes."}
    server.script["curator"] = lambda _: {"operations": [{"type": "ADD"}]}
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(Path(__file__).parents[1] / "docs" / "examples" / "sqlite_agent.py"))
    assert capsys.readouterr().out.startswith("Before: 0.0\nAfter: 1.0\n")
    [prompt] = server.prompts("reflector")
    assert "WHERE city = 'Oslo'" in prompt and "tool result: [(None,)]" in prompt
