import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from acegit.data.sample import Sample
from acegit.evaluate.scorers import SCORERS, scorer_for
from acegit.evaluate.stats import interval
from tests.support.classroom import generator, jsonl, tasks, teach
from tests.support.scripted import Http


@pytest.fixture
def score(repo, server):
    teach(server)
    repo.write("test.jsonl", jsonl(tasks("refund", "login", "fraud", "refund")))
    repo.add("Send refund to alder.")
    return lambda *flags, code=0: json.loads(
        repo.ace("eval", "test.jsonl", "--json", *flags, code=code).stdout
    )


def test_eval_scores_any_revision_in_the_order_of_the_data(repo, score):
    now = score()
    assert (now["score"], now["n"], now["errors"], now["commit"]) == (0.5, 4, 0, repo.head)
    assert now["interval"] == pytest.approx([0.15, 0.85], abs=0.001)
    assert [sample["score"] for sample in now["samples"]] == [1, 0, 0, 1]
    assert score("--rev", "HEAD~")["score"] == 0
    assert "0.500 (95% interval 0.15 to 0.85, n=4)" in repo.ace("eval", "test.jsonl").stdout


def test_failed_calls_are_counted_apart_and_many_of_them_fail_the_command(server, score):
    broken = {"login": Http(400), "fraud": "No JSON here."}
    server.script["generator"] = lambda p: next((broken[t] for t in broken if t in p), generator(p))
    result = score(code=1)
    assert (result["score"], result["n"], result["errors"]) == (1, 2, 2)


def test_no_score_is_given_when_every_call_fails(repo, server, score):
    repo.write("test.jsonl", jsonl(tasks(*["refund"] * 60)))
    server.intercept = lambda body: Http(400)
    result = score(code=1)
    assert (result["score"], result["n"], result["errors"]) == (None, 0, 60)
    assert len(server.requests) < 30


def test_rows_without_a_label_are_left_out(repo, score):
    repo.write("test.jsonl", jsonl([*tasks("refund"), {"question": "ticket 9: login"}]))
    result = score()
    assert (result["score"], result["n"], result["unlabelled"]) == (1, 1, 1)
    repo.write("test.jsonl", jsonl([{"question": "ticket 9: login"}]))
    assert "--label-column" in repo.ace("eval", "test.jsonl", code=1).stderr


def test_playbook_yaml_runs_code_only_after_the_user_opts_in(repo, score):
    code = "open(__file__ + '.ran', 'w').close()\ndef half(answer, label):\n    return 0.25\n"
    repo.write("scoring.py", code)
    repo.write("playbooks/demo/playbook.yaml", "format: 1\nscorer: scoring.py:half\n")
    repo.commit()
    for command in ("eval", "learn"):
        assert "acegit.trustCode" in repo.ace(command, "test.jsonl", code=1).stderr
    assert score("--scorer", "exact")["score"] == 0.5
    assert not (repo.path / "scoring.py.ran").exists()
    assert score("--scorer", "scoring.py:half")["score"] == 0.25
    repo.git("config", "acegit.trustCode", "true")
    assert score()["score"] == 0.25


@pytest.mark.parametrize(
    ("name", "scorer"), [("formula_test", "numeric"), ("finer_test_first40", "multi-label")]
)
def test_the_papers_files_run_as_they_are(repo, server, shared_data, name, scorer):
    path = shared_data / "finance" / f"{name}.jsonl"
    labels = {row["context"].strip(): row["target"] for row in map(json.loads, path.open())}
    server.script["generator"] = lambda prompt: {
        "final_answer": next(label for task, label in labels.items() if task in prompt)
    }
    result = json.loads(repo.ace("eval", path, "--json", "--limit", 10).stdout)
    assert (result["scorer"], result["score"], result["n"]) == (scorer, 1, 10)


@pytest.mark.parametrize(
    ("scorer", "answer", "label", "expected"),
    [
        ("exact", ' "Alder". ', "alder", 1),
        ("exact", "not alder", "alder", 0),
        ("numeric", "15.00%", "15.0", 1),
        ("numeric", "It comes to $1,234.50.", "1234.5", 1),
        ("numeric", "3.334", "3.33", 1),
        ("numeric", "3.34", "3.33", 0),
        ("numeric", "-5", "5", 0),
        ("numeric", "-5", "(5.00)", 1),
        ("numeric", "1500000", "1 500 000", 1),
        ("numeric", "no idea", "0", 0),
        ("multi-label", "a, b, x, d", "a,b,c,d", 0.75),
        ("multi-label", '["a", "b"]', "a,b", 1),
        ("multi-label", "b, a", "a,b", 0),
        ("label-set", "b, a", "a,b", 1),
        ("label-set", "a, b, c, d", "a", 0.25),
    ],
)
def test_scorers(scorer, answer, label, expected):
    assert SCORERS[scorer](answer, label) == expected


def test_the_labels_choose_a_scorer():
    def chosen(labels):
        return scorer_for([Sample("A task.", label) for label in labels])

    assert chosen(["1,200.5", "-3", "4%", "n/a"]) == "numeric"
    assert chosen(["a,b", "c, d", "e"]) == "multi-label"
    assert chosen(["Yes, of course", "4"]) == "exact"


@given(st.text("0123456789.,-e$ a\n", max_size=40), st.text("0123456789.,-e a", max_size=40))
def test_a_score_is_a_share_and_the_label_itself_is_right(answer, label):
    for scorer in SCORERS.values():
        assert 0 <= scorer(answer, label) <= 1
        assert scorer(label, label) == 1


@given(st.lists(st.sampled_from([0, 0.25, 1]), min_size=1, max_size=30))
def test_an_interval_holds_the_mean_and_narrows_with_more_data(scores):
    low, high = interval(scores)
    assert 0 <= low <= sum(scores) / len(scores) <= high <= 1
    tighter = interval(scores * 4)
    assert 0 < tighter[1] - tighter[0] < high - low
