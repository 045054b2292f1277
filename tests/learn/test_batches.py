import re
import signal
import subprocess
import sys
import threading
import time
from functools import partial
from pathlib import Path

import pytest

from acegit.data.sample import Sample
from acegit.evaluate.tasks import TaskOptions
from acegit.learn.options import LearnOptions
from acegit.learn.samples import sample_keys
from acegit.learn.start import _default_batch
from acegit.playbook.render import render
from tests.support.classroom import (
    RULE,
    curator,
    finished,
    generator,
    jsonl,
    run_branches,
    tasks,
    teach,
    topic_of,
)
from tests.support.scripted import Http, prompt_of

ROWS = tasks("refund", "login", "refund", "fraud")
SAMPLES = [Sample(row["question"], row["answer"]) for row in ROWS]
LEARN = "learn", "train.jsonl", "--branch", "run", "--quick"


@pytest.fixture(autouse=True)
def _data(repo, server):
    teach(server)
    repo.write("train.jsonl", jsonl(ROWS))


def contents(repo, rev="run"):
    return [bullet["content"] for bullet in repo.bullets(rev).values()]


@pytest.mark.parametrize(
    ("address", "reflector", "own", "online", "size"),
    [
        ("https://models.invalid/v1", None, {}, False, 8),
        ("https://models.invalid/v1", None, {}, True, 1),
        ("https://models.invalid/v1", None, {"agent_command": "true"}, False, 1),
        ("https://models.invalid/v1", None, {"agent_command": "true", "concurrency": 3}, False, 3),
        ("https://models.invalid/v1", "local", {}, False, 1),
        ("http://localhost:11434/v1", None, {}, False, 1),
    ],
)
def test_only_a_hosted_model_gets_batches_unasked(repo, address, reflector, own, online, size):
    keywords = {"model": "m", "base_url": address, "reflector_model": reflector, **own}
    tasks = TaskOptions.build(keywords, folder=repo.path)
    harness = tasks.harness(repo.store, repo.store.read(), SAMPLES)
    assert _default_batch(harness, tasks, LearnOptions(online=online)) == size


def test_a_batch_runs_side_by_side_and_lands_in_order_in_one_move(repo, server):
    together, last_done = threading.Barrier(4, timeout=60), threading.Event()
    server.script["generator"] = lambda prompt: (together.wait(), generator(prompt))[1]

    def first_is_slowest(prompt):
        last_done.wait(60) if "ticket 0" in prompt else "ticket 3" in prompt and last_done.set()
        return curator(prompt)

    server.script["curator"] = first_is_slowest
    repo.ace(*LEARN, "--batch", 4)
    assert finished(repo, "run") == sample_keys(SAMPLES)
    assert repo.git("rev-list", "--count", "main..run") == "4"
    assert len(repo.git("reflog", "run").splitlines()) == 1
    assert len(server.prompts("curator")) == 4
    lessons = ["Send refund to alder.", "Send login to birch.", "Send fraud to cedar."]
    assert contents(repo) == lessons


def test_the_next_batch_sees_the_last_one_behind_the_same_prefix(repo, server):
    repo.add("Be brief.")
    repo.ace(*LEARN, "--batch", 2)
    first, *_, last = server.prompts("generator")
    assert "Send login" not in first and "Send login" in last
    assert last.startswith(first.rpartition("\n")[0])


@pytest.mark.parametrize(("status", "code"), [(400, 0), (401, 1)])
def test_a_failed_sample_does_not_sink_its_batch(repo, server, status, code):
    server.intercept = lambda body: Http(status) if "ticket 1" in prompt_of(body) else None
    repo.ace(*LEARN, "--batch", 4, code=code)
    assert len(finished(repo, "run")) == 3
    server.intercept = lambda body: None
    server.requests.clear()
    repo.ace(*LEARN, "--batch", 3)
    assert (len(set(finished(repo, "run"))), len(server.requests)) == (4, 3)


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_a_run_that_dies_waits_for_no_call_and_loses_only_its_last_batch(repo, server, ending):
    asked, over = threading.Event(), threading.Event()

    def stuck(prompt):
        if "ticket 3" in prompt:
            asked.set()
            over.wait(120)
        return curator(prompt)

    server.script["curator"] = stuck
    command = [sys.executable, "-m", "acegit", *LEARN, "--batch", "2"]
    # A shell's background job ignores Ctrl-C, and so would its children.
    hear_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(
        command, cwd=repo.path, stderr=subprocess.PIPE, text=True, preexec_fn=hear_ctrl_c
    ) as run:
        assert asked.wait(120)
        run.send_signal(ending)
        assert "Traceback" not in run.communicate(timeout=60)[1]
    over.set()
    assert finished(repo, "run") == sample_keys(SAMPLES)[:2]
    repo.ace(*LEARN, "--batch", 3)
    assert finished(repo, "run") == sample_keys(SAMPLES)


def test_a_dead_server_costs_one_batch_and_two_probes(repo, server):
    repo.write("train.jsonl", jsonl(tasks(*["refund"] * 30)))
    server.intercept = lambda body: Http(400)
    assert "in a row failed" in repo.ace(*LEARN, "--batch", 8, code=1).stderr
    assert len(server.requests) == 10


def test_two_rewrites_of_one_bullet_both_survive_and_old_blame_lapses(repo, server):
    bullet = repo.add("Send everything to maple.")
    blame = {"type": "UPDATE_COUNTER", "bullet_id": bullet, "counter": "harmful"}

    def rewrite(prompt):
        update = {
            "type": "UPDATE",
            "bullet_id": bullet,
            "content": f"Send no {topic_of(prompt)} to maple.",
        }
        removal = {"type": "REMOVE", "bullet_id": bullet}
        return {"operations": [blame, removal if "ticket 3" in prompt else update]}

    server.script["curator"] = rewrite
    repo.ace(*LEARN, "--batch", 4)
    bullets = [(b["content"], b["harmful"]) for b in repo.bullets("run").values()]
    assert bullets == [("Send no refund to maple.", 0), ("Send no login to maple.", 0)]


def test_a_small_model_on_a_server_learns_by_the_same_steps(repo, server):
    server.script["reflector"] = lambda p: {
        "reasoning": "Its own words.",
        "key_insight": f"Send {topic_of(p)} to {RULE[topic_of(p)]}.",
    }
    server.script["curator"] = lambda _: {"operations": [{"type": "ADD"}]}
    repo.ace("learn", "train.jsonl", "--branch", "run", "--batch", 2, "--small-model")
    assert len(contents(repo)) == 3
    assert "Its own words." in repo.git("log", "-1", "--format=%b", "run")
    assert "maxLength" in str(server.requests[-1]["response_format"])


def test_a_server_that_takes_two_calls_at_a_time_loses_no_sample(repo, server):
    repo.write("train.jsonl", jsonl(tasks(*["refund"] * 12)))
    seats, refused = threading.Semaphore(2), []

    def strict(body):
        if not seats.acquire(blocking=False):
            refused.append(body)
            return Http(429)
        time.sleep(0.03)
        return seats.release()

    server.intercept = strict
    repo.ace(*LEARN, "--batch", 12)
    assert len(finished(repo, "run")) == 12
    assert len(server.requests) - len(refused) == 36


def test_retry_after_holds_back_the_calls_that_were_not_refused(repo, server):
    together, arrivals, refused_at = threading.Barrier(4, timeout=60), [], []

    def refuse_one(body):
        arrivals.append(time.monotonic())
        if len(arrivals) > 4:
            return None
        if together.wait() == 0:
            refused_at.append(time.monotonic())
            return Http(429, headers={"Retry-After": "1.5"})
        return time.sleep(1)

    server.intercept = refuse_one
    repo.ace(*LEARN, "--batch", 4)
    assert len(arrivals) == 13
    assert min(arrivals[4:]) >= refused_at[0] + 1.5


def test_a_wait_of_hours_is_not_sat_out_and_not_defied(repo, server):
    server.intercept = lambda _: Http(
        429, headers={"Retry-After": "7200", "x-should-retry": "false"}
    )
    assert "answered 429" in repo.ace(*LEARN, code=1).stderr
    assert len(server.requests) == 1


def test_max_calls_starts_only_the_samples_that_it_can_finish(repo, server):
    result = repo.ace(*LEARN, "--batch", 4, "--max-calls", 8, "--merge")
    assert "--max-calls 8 allows no more" in result.stdout
    assert (len(server.requests), len(finished(repo, "run")), repo.bullets()) == (6, 2, {})
    assert "Stopped" not in repo.ace(*LEARN, "--batch", 4, "--max-calls", 6).stdout
    assert (len(server.requests), len(finished(repo, "run"))) == (10, 4)


def test_max_calls_holds_when_samples_cost_more_than_usual(repo, server):
    server.script["curator"] = lambda _: "No JSON."
    repo.ace(*LEARN, "--batch", 4, "--max-calls", 3)
    assert len(server.requests) == 3


def test_max_tokens_stops_ready_to_resume(repo, server):
    spent = re.search(r"([\d,]+) tokens", repo.ace(*LEARN, "--limit", 1).stdout)[1]
    repo.write("train.jsonl", jsonl(tasks("refund", "login", "fraud") + tasks("login", start=9)))
    limit = int(spent.replace(",", "")) * 5 // 2
    assert "--max-tokens" in repo.ace(*LEARN, "--batch", 4, "--max-tokens", limit).stdout
    assert (len(server.requests), len(finished(repo, "run"))) == (9, 3)


def test_the_gate_holds_back_a_harmful_lesson_and_its_sample_stays_finished(repo, server):
    repo.add("Send fraud to cedar.")
    repo.write("gate.jsonl", jsonl(tasks("fraud", "refund", start=10)))
    misled = {"final_answer": "birch"}
    server.script["generator"] = lambda p: misled if "Send login" in p else generator(p)
    result = repo.ace(*LEARN, "--gate", "gate.jsonl")
    assert "Gate: lessons held back, 1.000 without, 0.000 with (n=2)" in result.stderr
    assert contents(repo) == ["Send fraud to cedar.", "Send refund to alder."]
    assert "Send login" not in repo.git("log", "-p", "main..run")
    assert len(finished(repo, "run")) == 4
    # The start, two trials and the repeat of the one that fell; votes alone are not tried.
    assert len(server.prompts("generator")) == 4 + 3 * 2 + 4
    server.requests.clear()
    repo.ace(*LEARN, "--gate", "gate.jsonl")
    assert server.requests == []


def test_a_gate_task_that_fails_without_the_lessons_is_left_out(repo, server):
    repo.add("Send fraud to cedar.")
    repo.write("gate.jsonl", jsonl(tasks("fraud", "fraud", start=10)))
    failing = r"ticket 1[01]"
    server.intercept = lambda body: re.search(failing, prompt_of(body)) and Http(400)
    result = repo.ace(*LEARN, "--gate", "gate.jsonl", "--batch", 4, code=1)
    assert "too few to judge" in result.stderr
    assert repo.git("branch", "--list", "run") == ""
    failing = r"ticket 10"
    result = repo.ace(*LEARN, "--gate", "gate.jsonl", "--batch", 4)
    assert "lessons kept, 1.000 without, 1.000 with (n=1)" in result.stderr


def test_merged_shards_finish_every_sample_once(repo, server):
    repo.write("train.jsonl", jsonl(tasks(*["refund", "login"] * 4) + tasks("refund")))
    for shard in ("1/2", "2/2"):
        repo.ace("learn", "train.jsonl", "--shard", shard, "--batch", 9, "--quick")
    assert [name[-5:] for name in run_branches(repo)] == ["-1of2", "-2of2"]
    for branch in run_branches(repo):
        repo.ace("merge", branch)
    repo.ace("learn", "train.jsonl")
    assert len(set(finished(repo, "HEAD"))) == len(server.prompts("generator")) == 9
    assert sorted(contents(repo, "HEAD")) == ["Send login to birch.", "Send refund to alder."]


def test_an_empty_shard_is_no_error_and_a_malformed_one_is(repo, server):
    assert "None of the samples" in repo.ace(*LEARN, "--shard", "1/999999").stdout
    for shard in ("0/2", "3/2", "2"):
        assert "from 1 to N" in repo.ace(*LEARN, "--shard", shard, code=2).stderr
    assert server.requests == []


def test_a_sample_costs_three_calls_and_one_copy_of_the_playbook(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    from peers import Bench

    (tmp_path / "bench").mkdir()
    bench = Bench(tmp_path / "bench", samples=4, bullets=300, latency=0)
    try:
        figures = bench.acegit(batch=2)
    finally:
        bench.server.close()
    assert figures.calls == 3
    assert figures.characters <= len(render(bench.store.read())) + 20_000
    assert figures.prefix >= 0.95
