import json
import re
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from acegit.data.sample import Sample
from acegit.evaluate.harness import Harness
from acegit.learn.options import RunPlan
from acegit.learn.run import run as learn
from acegit.models.choose import Models
from acegit.models.options import ModelOptions
from tests.support.classroom import (
    curator,
    finished,
    generator,
    jsonl,
    reflector,
    run_branches,
    tasks,
    teach,
)
from tests.support.scripted import Http, prompt_of


@pytest.fixture(autouse=True)
def _data(repo, server):
    teach(server)
    repo.write("train.jsonl", jsonl(tasks("refund", "login", "refund")))


def configure(repo, text):
    repo.write("playbooks/demo/playbook.yaml", f"format: 1\n{text}\n")
    repo.commit()


def test_each_sample_is_one_commit_on_a_branch_that_is_not_checked_out(repo, server):
    head = repo.head
    result = repo.ace("learn", "train.jsonl")
    [branch] = run_branches(repo)
    assert re.fullmatch(r"ace/demo/train-\w{6}", branch)
    assert (repo.head, repo.git("status", "--porcelain")) == (head, "?? train.jsonl")
    assert repo.git("rev-list", "--count", f"main..{branch}") == "3"
    assert [(b["content"], b["helpful"]) for b in repo.bullets(branch).values()] == [
        ("Send refund to alder.", 1),
        ("Send login to birch.", 0),
    ]
    assert "The label says so." in repo.git("log", "-1", "--format=%b", f"{branch}~")
    assert re.search(r"\[1/3\] \+ \[\S+\] Send refund to alder\.", result.stderr)
    assert "Scorer: exact (chosen from the labels)" in result.stderr
    assert f"{len(server.requests)} model calls" in result.stdout
    assert "0.333" in result.stdout
    assert f"acegit -C {repo.path} merge {branch}" in result.stdout


def test_identical_rows_are_two_samples_and_one_that_taught_nothing_is_finished(repo, server):
    server.script["reflector"] = lambda _: {"key_insight": ""}
    repo.write("train.jsonl", jsonl(tasks("refund") * 2))
    repo.ace("learn", "train.jsonl", "--branch", "run")
    assert len(set(finished(repo, "run"))) == 2
    assert repo.bullets("run") == {}


@pytest.mark.parametrize("squash", [False, True])
def test_a_finished_run_calls_no_model_whatever_became_of_its_merged_branch(repo, server, squash):
    repo.ace("learn", "train.jsonl")
    [branch] = run_branches(repo)
    server.requests.clear()
    repo.ace("learn", "train.jsonl")
    repo.git("merge", "--squash" if squash else "--no-ff", "--no-commit", branch)
    repo.git("commit", "-m", "Merged on a forge")
    assert "nothing new to learn" in repo.ace("learn", "train.jsonl").stdout
    repo.git("branch", "-D", branch)
    repo.ace("learn", "train.jsonl")
    assert (server.requests, run_branches(repo)) == ([], [])


@pytest.mark.parametrize("squash", [False, True])
def test_new_samples_do_not_go_to_a_merged_branch(repo, server, squash):
    repo.ace("learn", "train.jsonl", "--limit", 1)
    [first] = run_branches(repo)
    tip = repo.git("rev-parse", first)
    repo.git("merge", "--squash" if squash else "--no-ff", "--no-commit", first)
    repo.git("commit", "-m", "Merged on a forge")
    repo.ace("learn", "train.jsonl", "--limit", 2)
    assert repo.git("rev-parse", first) == tip
    repo.git("branch", "-D", first)
    repo.ace("learn", "train.jsonl")
    assert run_branches(repo) == [f"{first}-part2"]
    assert repo.git("rev-list", "--count", f"main..{first}-part2") == "2"
    assert len(server.prompts("reflector")) == 2


def test_a_rejected_run_is_not_learned_again_and_its_log_can_still_grow(repo, server):
    repo.ace("learn", "train.jsonl", "--limit", 1, "--branch", "run")
    repo.ace("reject", "run")
    repo.ace("learn", "train.jsonl", "--branch", "run", "--merge")
    assert len(server.prompts("reflector")) == 3
    assert [b["content"] for b in repo.bullets().values()] == ["Send login to birch."]


def test_the_branch_depends_on_the_settings_but_not_on_the_folder(repo):
    repo.ace("learn", "train.jsonl", "--limit", 1)
    repo.ace("-C", repo.path / "playbooks", "learn", "../train.jsonl", "--limit", 2)
    assert len(run_branches(repo)) == 1
    repo.ace("learn", "train.jsonl", "--limit", 1, "--model", "other")
    assert len(run_branches(repo)) == 2


def test_the_online_score_survives_a_resume(repo):
    repo.ace("learn", "train.jsonl", "--online", "--limit", 2)
    result = repo.ace("learn", "train.jsonl", "--online")
    assert "[3/3 running score 0.33]" in result.stderr
    assert re.search(r"Online score +0\.333 .*n=3", result.stdout)


def test_more_epochs_continue_the_same_run(repo, server):
    repo.ace("learn", "train.jsonl")
    result = repo.ace("learn", "train.jsonl", "--epochs", 2)
    [branch] = run_branches(repo)
    assert (len(set(finished(repo, branch))), len(server.prompts("reflector"))) == (6, 2)
    assert re.search(r"1\.000 .* in epoch 2", result.stdout)


def spoil_second_epoch(server):
    def forgetful(prompt):
        if len(server.prompts("curator")) == 1:
            return curator(prompt)
        bullet = re.search(r"\[(rou-\w+)\]", prompt)[1]
        return {"operations": [{"type": "REMOVE", "bullet_id": bullet, "reason": "Why not."}]}

    server.script["curator"] = forgetful
    server.script["generator"] = lambda p: (
        generator(p) if "ticket 1" in p else {"final_answer": "?"}
    )
    server.script["reflector"] = lambda _: {"key_insight": "LESSON Send refund to alder."}


def test_validation_picks_the_best_commit_and_keeps_the_rest(repo, server):
    spoil_second_epoch(server)
    repo.write("val.jsonl", jsonl(tasks("refund", "fraud", start=10)))
    command = (
        "learn",
        "train.jsonl",
        "--limit",
        1,
        "--epochs",
        2,
        "--validation",
        "val.jsonl",
        "--quick",
    )
    result = repo.ace(*command, "--branch", "run")
    best = repo.git("rev-parse", "run~")[:12]
    assert f"0.500 (n=2) at {best}, after epoch 1 <- best" in result.stdout
    assert f" merge {best}" in result.stdout
    assert len(finished(repo, "run")) == 2
    server.requests.clear()
    assert f" merge {best}" in repo.ace(*command, "--branch", "run").stdout
    repo.ace(*command, "--branch", "run", "--merge")
    assert [b["content"] for b in repo.bullets().values()] == ["Send refund to alder."]
    repo.ace(*command, "--branch", "run", "--merge")
    assert server.requests == []


def test_a_run_that_validates_worse_than_its_start_is_not_merged(repo, server):
    bullet = repo.add("Send fraud to cedar.", "routing")
    head = repo.head
    server.script["curator"] = lambda _: {"operations": [{"type": "REMOVE", "bullet_id": bullet}]}
    repo.write("val.jsonl", jsonl(tasks("fraud")))
    result = repo.ace(
        "learn", "train.jsonl", "--limit", 1, "--validation", "val.jsonl", "--merge", "--quick"
    )
    assert "Nothing that was learned validated as well" in result.stdout
    assert repo.head == head


@pytest.mark.parametrize("squash", [False, True])
def test_learn_and_merge_in_one_command(repo, squash):
    head = repo.head
    command = "learn", "train.jsonl", "--merge", *["--squash"] * squash
    repo.ace(*command)
    assert len(repo.bullets()) == 2
    assert (repo.git("rev-list", "--count", f"{head}..") == "1") is squash
    merged = repo.head
    repo.ace(*command)
    assert repo.head == merged


def test_a_bad_reply_is_reported_and_its_sample_stays_unfinished(repo, server):
    server.script["reflector"] = lambda p: '{"key_insight": "Se' if "login" in p else reflector(p)
    result = repo.ace("learn", "train.jsonl", "--branch", "run")
    assert "! train.jsonl, line 2: the Reflector's reply" in result.stderr
    assert "2 of 3 finished, 2 in this run, 1 failed" in result.stdout
    teach(server).requests.clear()
    repo.ace("learn", "train.jsonl", "--branch", "run")
    assert len(finished(repo, "run")) == 3
    assert len(server.prompts("reflector")) == 1


def test_a_refused_key_stops_the_run_and_keeps_what_was_learned(repo, server):
    server.intercept = lambda body: Http(401) if "ticket 1" in prompt_of(body) else None
    result = repo.ace("learn", "train.jsonl", "--branch", "run", "--merge", "--quick", code=1)
    assert "answered 401" in result.stderr
    assert "same command again" in result.stdout
    assert (len(finished(repo, "run")), repo.bullets()) == (1, {})


def test_dead_calls_in_a_row_stop_the_run(repo, server):
    repo.write("train.jsonl", jsonl(tasks(*["refund"] * 30)))
    server.intercept = lambda body: Http(400)
    assert "5 calls in a row failed" in repo.ace("learn", "train.jsonl", code=1).stderr
    assert (len(server.requests), run_branches(repo)) == (5, [])


def test_rows_that_always_fail_do_not_block_the_rows_after_them(repo, server):
    repo.write("train.jsonl", jsonl(tasks(*["fraud"] * 5, *["refund"] * 4)))
    server.script["generator"] = lambda p: Http(400) if "fraud" in p else generator(p)
    repo.ace("learn", "train.jsonl", "--branch", "run")
    assert len(finished(repo, "run")) == 4


def test_two_runs_on_one_branch_learn_each_sample_once(repo, server):
    both = Barrier(2, timeout=60)
    server.script["generator"] = lambda p: (both.wait() if "ticket 0" in p else 0, generator(p))[1]
    samples = [Sample(row["question"], row["answer"]) for row in tasks("refund", "login")]

    def run(store):
        book = store.read()
        models = Models.choose(ModelOptions(), book.settings, store.git.config)
        return learn(store, Harness.plain(models, book), RunPlan(samples, "run"))

    with ThreadPoolExecutor() as pool:
        reports = list(pool.map(run, [repo.store, repo.store]))
    assert sum(report.learned for report in reports) == len(finished(repo, "run")) == 2
    assert [report.finished for report in reports] == [2, 2]


def test_a_run_refines_its_own_branch_when_it_passes_the_budget(repo):
    configure(repo, "refine:\n  budget: 25")
    result = repo.ace("learn", "train.jsonl", "--limit", 2, "--branch", "run")
    assert "over the budget" in result.stderr
    assert len(repo.bullets("run")) == 1


def test_what_a_model_says_is_redacted_and_capped(repo, server):
    ids = [repo.add(f"Keep rule {n}.") for n in "abc"]
    removals = [{"type": "REMOVE", "bullet_id": i} for i in ids]
    lesson = {"type": "ADD", "section": "x", "content": "Ask about refunds."}
    server.script["curator"] = lambda _: {
        "reasoning": "kim@shop.org knows.",
        "operations": [*removals, lesson],
    }
    repo.ace("learn", "train.jsonl", "--limit", 1, "--branch", "run", "--quick")
    assert len(repo.bullets("run").keys() & ids) == 2
    history = repo.git("log", "-p", "main..run")
    assert "about refunds" in history
    assert "kim@shop.org" not in history
    assert "ticket 0" not in history


def trace(number, topic, said="Sent to maple.", **feedback):
    turns = [("user", f"ticket {number}: {topic}"), ("assistant", said)]
    return {"messages": [{"role": r, "content": c} for r, c in turns], **feedback}


def test_a_growing_log_costs_calls_only_for_new_traces(repo, server):
    first = trace(1, "refund", feedback="Wrong queue.")
    second = json.dumps(trace(2, "login", thumbs="down"))
    repo.write("log.jsonl", jsonl([first, trace(3, "fraud")]) + second[:40])
    result = repo.ace("learn", "log.jsonl")
    assert "line 3 is only half written" in result.stderr
    assert "without feedback are left for a later run: 1 of 2" in result.stderr
    repo.write("log.jsonl", jsonl([first, trace(3, "fraud", score=0)]) + second)
    repo.ace("learn", "log.jsonl")
    [branch] = run_branches(repo)
    assert len(finished(repo, branch)) == len(server.prompts("reflector")) == 3
    assert server.prompts("generator") == []
    assert "Feedback: Wrong queue." in server.prompts("reflector")[0]


def test_a_long_trace_keeps_its_task_errors_end_and_citations(repo, server):
    bullet = repo.add("Send refund to alder.")
    repo.add("Send fraud to cedar.")
    filler = "all is well\n" * 20_000
    said = f"{filler}I follow {bullet}.\n{filler}KeyError: 'queue'\n{filler}I give up."
    repo.write("log.jsonl", jsonl([trace(1, "refund", said, passed=False)]))
    assert "the trace was shortened" in repo.ace("learn", "log.jsonl", "--branch", "run").stderr
    [prompt] = server.prompts("reflector")
    assert len(prompt) < 100_000
    assert all(kept in prompt for kept in ("ticket 1", "KeyError: 'queue'", "I give up."))
    assert [b["helpful"] for b in repo.bullets("run").values()] == [1, 0]


def test_outputs_without_feedback_get_a_hint(repo):
    repo.write("pairs.jsonl", jsonl([{"input": "ticket 1: refund", "output": "alder"}]))
    assert "--label-column output" in repo.ace("learn", "pairs.jsonl", code=1).stderr
    repo.ace("learn", "pairs.jsonl", "--label-column", "output")


@pytest.mark.parametrize(
    ("flags", "code"),
    [
        (["--online", "--epochs", "2"], 2),
        (["--squash"], 2),
        (["--scorer", "exact", "--rubric", "be kind"], 2),
        (["--branch", "two words"], 1),
        (["--branch", "main/below"], 1),
        (["--validation", "absent.jsonl"], 1),
    ],
)
def test_wrong_usage_costs_no_call(repo, server, flags, code):
    repo.ace("learn", "train.jsonl", *flags, code=code)
    assert server.requests == []
