"""The benchmarks of bisect, ablate and the paper's claims still run, and count what they say."""

import json
import re
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from tests.support.classroom import RULE, curator, generator, jsonl, tasks, teach, topic_of
from tests.support.scripted import Http


@pytest.fixture
def benchmark(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")
    return import_module


@pytest.fixture
def claims(benchmark, server, tmp_path):
    pytest.importorskip("matplotlib")
    (tmp_path / "desk_train.jsonl").write_text(jsonl(tasks("refund", "login")))
    (tmp_path / "desk_test.jsonl").write_text(jsonl(tasks("refund", "login", "fraud", start=10)))

    def by_example(prompt):
        shown = re.search(rf"{topic_of(prompt)} Answer: (\w+)", prompt)
        return generator(prompt) | ({"final_answer": shown[1]} if shown else {})

    def forgetful(prompt):
        return {"notes": f"Send {topic_of(prompt)} to {RULE[topic_of(prompt)]}."}

    teach(server).script.update(generator=by_example, rewriter=forgetful, curator=curator)

    def run(*options, code=0):
        words = [tmp_path, "desk", "--out", tmp_path / "out", "--epochs", 2, *options]
        main = benchmark("claims").main
        result = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
        assert result.exit_code == code, result.output
        if code:
            return result.stderr
        return json.loads((tmp_path / "out/desk/results.json").read_text())["arms"]

    return run


def test_every_arm_runs_and_a_stopped_run_resumes(claims, server, tmp_path):
    server.intercept = lambda body: Http(401) if len(server.requests) == 30 else None
    claims(code=1)
    journal = tmp_path / "out/desk/journal.jsonl"
    journal.write_text(journal.read_text() + '["half a li')
    arms = claims()
    right = {arm: round(row["score"] * 3) for arm, row in arms.items()}
    assert right == {
        "none": 0,
        "examples": 2,
        "rewrite": 1,
        "no-reflector": 0,
        "one-epoch": 2,
        "full": 2,
        "online": 0,
        "warm-online": 2,
        "no-labels": 2,
    }
    assert [row["learning_calls"] for row in arms.values()] == [0, 0, 4, 4, 10, 12, 15, 19, 6]
    assert [row["scoring_calls"] for row in arms.values()] == [3, 3, 3, 3, 3, 3, 0, 0, 3]
    assert [step["score"] for step in arms["full"]["steps"]] == [0, 0, 1, 1]
    assert "<svg" in (tmp_path / "out/desk/steps.svg").read_text()
    paid = len(server.requests)
    assert claims() == arms
    assert len(server.requests) == paid
    assert "other models or data" in claims("--model", "another", code=1)


def test_the_arm_without_labels_is_shown_none(claims, server):
    server.script["reflector"] = lambda prompt: {"key_insight": "", "bullet_tags": []}
    arms = claims("--arm", "no-labels")
    assert [step["score"] for step in arms["no-labels"]["steps"]] == [0, 0]
    assert not re.search("alder|birch", str(server.requests))


def test_a_plant_among_a_hundred_is_found_for_a_fifth_of_leave_one_out(benchmark, tmp_path):
    planted = benchmark("planted")
    store, commits = planted.history(tmp_path)
    options = SimpleNamespace(samples=40, same_slips=False)
    for hurt in (8, 0):
        found = planted.trial(store, commits, 0, hurt, options)
        assert found["bisect names it"] == found["ablate proves it"] == bool(hurt)
        assert not found["bisect accuses another"] + found["ablate accuses another"]
        assert found["ablate calls"] <= 101 * 40 / 5


def test_the_learned_playbook_is_also_scored_shrunk_and_without_ids(benchmark, server, tmp_path):
    flags = "--team ops --confirm --window night"

    def follows(prompt):
        service = re.findall(r"\w+-\w+", prompt)[-1]
        return {"final_answer": f"deploy {service} {flags if flags in prompt else ''}"}

    lessons = [{"type": "ADD"}, {"type": "ADD", "content": "Be brief."}]
    server.script["generator"] = follows
    server.script["reflector"] = lambda _: {"key_insight": f"Always pass {flags}."}
    server.script["curator"] = lambda _: {"operations": lessons}
    words = ["deploy", tmp_path, tmp_path / "work", "--base-url", server.url, "--model", "m"]
    words += ["--train", 2, "--rows", 2, "--results", tmp_path]
    words += ["--arm=acegit", "--arm=acegit-shrunk", "--arm=acegit-without-ids"]
    CliRunner().invoke(benchmark("baselines").main, list(map(str, words)), catch_exceptions=False)
    table = json.loads((tmp_path / "deploy-2-m-validation.json").read_text())
    whole, shrunk, plain = table.values()
    assert whole["right"] == shrunk["right"] == plain["right"] == 2
    assert (whole["bullets"], shrunk["bullets"]) == (2, 1)
    assert plain["context"] < whole["context"]


def test_the_baselines_share_one_meter_and_resume(benchmark, server, tmp_path):
    def by_the_nearest(prompt):
        return {"final_answer": ["deny", *re.findall(r"Answer: (\w+)", prompt)][-1]}

    server.script["generator"] = by_the_nearest

    def run(*arms):
        words = ["returns", tmp_path, tmp_path / "work", "--base-url", server.url, "--model", "m"]
        words += ["--train", 3, "--rows", 3, "--budget", 60, "--results", tmp_path]
        words += [f"--arm={arm}" for arm in arms]
        return CliRunner().invoke(benchmark("baselines").main, list(map(str, words)))

    assert run("empty", "nearest", "acegit-examples").exit_code == 0
    file = tmp_path / "returns-3-m-validation.json"
    table = json.loads(file.read_text())
    assert [bool(row["calls"]) for row in table.values()] == [False, False, True]
    assert [0 < row["context"] <= 60 for row in table.values()] == [False, True, True]
    paid = len(server.requests)
    file.unlink()
    run("empty", "nearest", "acegit-examples")
    assert (json.loads(file.read_text()), len(server.requests)) == (table, paid)
