import asyncio
import os
import stat
import subprocess
import sys
import threading
from contextlib import closing
from pathlib import Path

import pytest

from acegit.errors import InputError
from acegit.serve import queue
from acegit.serve.clone_database import database_of
from acegit.serve.episode_sample import sample_of
from acegit.serve.episodes import Episodes
from acegit.serve.live import Live
from acegit.serve.queue import Queue
from tests.support.production import everything_in_git, keys, review_branches, teach, tell, texts
from tests.support.repo import Repo, counts
from tests.support.scripted import Http, completion

ROOT = Path(__file__).parents[2]


@pytest.fixture
def opened(repo, server, monkeypatch):
    teach(server)
    monkeypatch.setattr("acegit.serve.worker._IDLE_SECONDS", 0.02)
    monkeypatch.setattr("acegit.serve.episodes.SETTLE_SECONDS", 0)
    lives = []
    yield lambda **options: lives.append(Live(repo.path, **options)) or lives[-1]
    for live in lives:
        live.close()


def learn(live, *numbers):
    told = [tell(live, number) for number in numbers]
    assert live.wait(60) == (0, 0, None)
    return sorted(told)


def test_an_outcome_becomes_a_lesson_that_is_served_only_after_review(repo, server, opened):
    live, eager, before = opened(), opened(unreviewed=True, learn=False), repo.head
    told = learn(live, 1)
    (branch,) = review_branches(repo)
    assert (texts(repo, branch), keys(repo, branch)) == (["Mind lesson-1."], told)
    assert server.prompts("generator") == []
    assert live.context().commit == repo.head == before
    assert "Mind lesson-1." in eager.context().text
    repo.git("merge", "-q", "--no-ff", "-m", "Approve", branch)
    assert "Mind lesson-1." in live.context().text
    assert eager.context().commit == repo.head


def test_reporting_does_not_wait_for_the_model(repo, server, opened):
    asked, answer = threading.Event(), threading.Event()
    server.intercept = lambda body: asked.set() or (answer.wait(60) and None)
    live = opened()
    tell(live, 1)
    assert asked.wait(60)
    asyncio.run(live.areport("A question.", "No.", feedback="You got lesson-2 wrong."))
    assert live.wait(0) == (2, 0, None)
    answer.set()
    live.wait(60)
    assert texts(repo, *review_branches(repo)) == ["Mind lesson-1.", "Mind lesson-2."]


def test_the_queue_is_private_and_forgets_what_was_learned(repo, opened):
    opened(learn=False).report("Zebediah asks.", "No.", feedback="You got lesson-1 wrong.")
    file = database_of(repo.store).path
    assert b"Zebediah" in file.read_bytes()
    assert [stat.S_IMODE(p.stat().st_mode) for p in (file, file.parent)] == [0o600, 0o700]
    assert opened().wait(60) == (0, 0, None)
    files = [path for path in repo.path.rglob("*") if path.is_file()]
    assert [path for path in files if b"Zebediah" in path.read_bytes()] == []
    assert b"Zebediah" not in everything_in_git(repo)
    assert repo.git("status", "--porcelain", "--ignored") == ""


def merge(repo, branch, how):
    repo.git("merge", "-q", *how.split(), branch)
    if how == "--squash":
        repo.commit("Approve")


@pytest.mark.parametrize("how", ["--ff-only", "--no-ff --no-edit", "--squash"])
def test_after_a_merge_learning_goes_on_in_a_new_branch_from_the_trunk(repo, opened, how):
    repo.git("tag", "production")
    live = opened(rev="production")
    learn(live, 1)
    (first,) = review_branches(repo)
    merge(repo, first, how)
    learn(live, 2)
    repo.write("app.py", "")
    repo.commit()
    learn(live, 3)
    (second,) = set(review_branches(repo)) - {first}
    assert repo.git("rev-list", "--count", f"main..{second}") == "2"
    assert texts(repo, second) == [f"Mind lesson-{n}." for n in (1, 2, 3)]
    assert "lesson" not in live.context().text


@pytest.mark.parametrize("how", ["", "--no-ff --no-edit", "--squash"])
def test_a_crash_after_the_commit_does_not_learn_twice(repo, server, opened, monkeypatch, how):
    monkeypatch.setattr(queue, "_FIRST_DELAY", 0)
    crashed = threading.Event()
    with monkeypatch.context() as patch:
        patch.setattr(Queue, "finish", lambda *_: crashed.set() or sys.exit())
        patch.setattr(threading, "excepthook", lambda _: None)
        first = opened()
        key = tell(first, 1)
        assert crashed.wait(60)
        first.close()
    (branch,) = review_branches(repo)
    if how:
        merge(repo, branch, how)
        repo.git("branch", "-D", branch)
    assert opened().wait(60) == (0, 0, None)
    assert review_branches(repo) == ([] if how else [branch])
    assert keys(repo, "main" if how else branch) == [key]
    assert len(server.prompts("reflector")) == 1


def test_deltas_that_came_too_late_for_a_squash_move_to_the_next_branch(repo, opened):
    live = opened()
    told = learn(live, 1) + learn(live, 2) + learn(live, 3)
    (first,) = review_branches(repo)
    merge(repo, f"{first}~2", "--squash")
    told += learn(live, 4)
    (second,) = set(review_branches(repo)) - {first}
    subjects = repo.git("log", "--format=%s", f"main..{second}").splitlines()
    assert subjects == ["Apply rule-4", "Apply rule-3", "Apply rule-2"]
    merge(repo, second, "--squash")
    assert keys(repo, "main") == sorted(told)
    assert len(texts(repo, "main")) == 4


@pytest.mark.parametrize("how", ["reject", "revert"])
def test_a_branch_that_was_turned_down_is_closed_and_its_lesson_stays_out(repo, opened, how):
    live = opened()
    learn(live, 1)
    (first,) = review_branches(repo)
    if how == "reject":
        repo.ace("reject", first)
    else:
        merge(repo, first, "--squash")
        repo.git("revert", "--no-edit", "HEAD")
    live.report("Another question.", "An answer.", feedback="You got lesson-1 wrong.")
    learn(live, 2)
    (second,) = set(review_branches(repo)) - {first}
    repo.ace("merge", second)
    assert texts(repo, "main") == ["Mind lesson-2."]


def test_a_deleted_branch_is_not_learned_again(repo, opened):
    live = opened()
    learn(live, 1)
    repo.git("branch", "-D", *review_branches(repo))
    learn(live, 2)
    assert texts(repo, *review_branches(repo)) == ["Mind lesson-2."]


def test_a_review_branch_leaves_out_the_commits_of_a_feature_branch(repo, opened):
    repo.git("checkout", "-qb", "feature")
    repo.write("app.py", "")
    repo.commit()
    learn(opened(), 1)
    assert repo.git("rev-parse", f"{review_branches(repo)[0]}^") == repo.git("rev-parse", "main")


@pytest.mark.parametrize("status", [400, 401])
def test_a_failing_outcome_is_kept_and_learned_later(repo, server, opened, monkeypatch, status):
    monkeypatch.setattr(queue, "_FIRST_DELAY", 3600)
    monkeypatch.setattr("acegit.serve.learner._PAUSE_SECONDS", 0)
    server.intercept = lambda body: Http(status) if "lesson-1 wrong" in str(body) else None
    live = opened()
    tell(live, 1)
    live.wait(60)
    tell(live, 2)
    backlog = live.wait(60)
    assert backlog[:2] == (0, 1)
    assert f"answered {status}" in backlog.error
    assert texts(repo, *review_branches(repo)) == ["Mind lesson-2."]
    server.intercept = lambda body: None
    later = queue.time.time() + 7200
    monkeypatch.setattr(queue, "time", type("Clock", (), {"time": lambda: later}))
    assert live.wait(60) == (0, 0, None)
    assert texts(repo, *review_branches(repo)) == ["Mind lesson-1.", "Mind lesson-2."]


def test_a_refused_key_costs_one_call_and_not_one_for_each_outcome(server, opened, monkeypatch):
    monkeypatch.setattr(queue, "_FIRST_DELAY", 3600)
    server.intercept = lambda body: Http(401)
    for number in range(3):
        tell(opened(learn=False), number)
    assert opened().wait(60)[:2] == (0, 3)
    assert len(server.requests) == 1


def test_a_bad_outcome_is_refused_and_nothing_is_queued(opened):
    live, loop = opened(), []
    loop.append(loop)
    for given, said, cause in [
        (("Q", "A"), {}, "give `feedback` or `score`"),
        (("Q", "A"), {"score": 4}, "from 0 to 1, not 4"),
        (("Q", "A"), {"score": float("nan")}, "not nan"),
        ((" ", "A"), {"score": 1}, "task is empty"),
        (([{"content": "Q"}],), {"score": 1}, "no `role`"),
        (("Q", object()), {"score": 1}, "is not text"),
        (("Q", loop), {"score": 1}, "Circular"),
        (("Q", "A" * 10_000_001), {"score": 1}, "longer than"),
    ]:
        with pytest.raises(InputError, match=cause):
            live.report(*given, **said)
    assert live.wait(0) == (0, 0, None)


def run(*args, cwd=None, stdin=""):
    command = [sys.executable, *map(str, args)]
    done = subprocess.run(
        command, cwd=cwd, input=stdin, capture_output=True, text=True, timeout=240
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


FORKING = """
import os, time
from acegit import Live
live = Live()
live.report("Q", "A", feedback="You got lesson-1 wrong.")
while not os.path.exists("../asked"):
    time.sleep(0.01)
if os.fork():
    os._exit(0)  # The parent dies as the learner, in the middle of a call.
live.report("Q", "A", feedback="You got lesson-2 wrong.")
print(tuple(live.wait(60)))
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_worker_takes_over_from_its_parent(repo, server):
    teach(server)
    marker, over = repo.path.parent / "asked", threading.Event()
    server.intercept = lambda _: (
        None if marker.exists() else marker.touch() or (over.wait(60) and None)
    )
    assert run("-c", FORKING, cwd=repo.path) == "(0, 0, None)\n"
    over.set()
    assert texts(repo, *review_branches(repo)) == ["Mind lesson-1.", "Mind lesson-2."]


def test_outcomes_are_learned_exactly_once_while_processes_are_killed():
    printed = run(ROOT / "benchmarks/killed_reporters.py", "--processes=2", "--outcomes=8")
    assert "lost: 0, doubled: 0" in printed


def test_the_openai_example_runs(repo, server):
    teach(server)
    bullet = repo.add("Gift cards cannot be returned.")
    server.script["chat"] = lambda _: f"No, sorry [{bullet}]."
    example = ROOT / "docs/examples/openai_client.py"
    printed = run(example, "Can I return it?", cwd=repo.path, stdin="You got lesson-1 wrong.\n")
    assert repo.head[:12] in printed
    assert "Gift cards cannot be returned." in server.prompts("chat")[0]
    assert f"No, sorry [{bullet}]." in server.prompts("reflector")[0]
    assert "Mind lesson-1." in texts(repo, *review_branches(repo))


def test_the_pydantic_ai_example_runs(repo, server):
    pytest.importorskip("pydantic_ai")
    teach(server)
    repo.add("Look an order up before you answer.")
    call = completion(None, finish="tool_calls")
    function = {"name": "order_status", "arguments": '{"number": 1042}'}
    call["choices"][0]["message"]["tool_calls"] = [
        {"id": "1", "type": "function", "function": function}
    ]
    server.intercept = lambda _: Http(200, call) if len(server.requests) == 1 else None
    example = ROOT / "docs/examples/pydantic_ai_agent.py"
    run(example, "Where is order 1042?", cwd=repo.path, stdin="You got lesson-1 wrong.\n")
    assert "Look an order up before you answer." in server.prompts("chat")[0]
    assert "order_status(" in server.prompts("reflector")[0]
    assert "held at customs" in server.prompts("reflector")[0]
    assert "Mind lesson-1." in texts(repo, *review_branches(repo))


def test_an_outcome_keeps_its_source_policy_and_time(repo, opened):
    chat = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "A question."}]
    repo.add("Lint first.")
    before = repo.store.read().ledger.records[-1].time
    live = opened(learn=False)
    key = asyncio.run(live.areport(chat, "No.", feedback="You got lesson-1 wrong.", source=4711))
    database = database_of(repo.store)
    _, queued = sample_of(database, Episodes(database).get(f"demo/{key}"))
    assert (queued.source, queued.policy) == ("4711", "Be brief.")
    assert queued.time > before
    learn(opened())
    assert repo.store.read(*review_branches(repo)).ledger.records[-1].source == "4711"


@pytest.fixture
def blamed(repo, server, opened):
    """A person's rule, which the Reflector blames for every outcome."""
    bullet = repo.add("Refund in cash.")
    tags = [{"id": bullet, "tag": "harmful"}]
    server.script["reflector"] = lambda _: {"key_insight": "Cash is wrong.", "bullet_tags": tags}
    server.script["curator"] = lambda _: {"operations": []}
    return bullet


def complain(live, bullet, feedback="Wrong.", task="A refund?", **more):
    key = live.report(task, f"In cash [{bullet}].", feedback=feedback, score=0, **more)
    assert live.wait(60) == (0, 0, None)
    return key


@pytest.mark.parametrize("source", ["ticket 9", None])
def test_a_repeated_report_is_learned_once_and_votes_once(repo, server, opened, blamed, source):
    call = f"report('A refund?', 'In cash [{blamed}].', feedback='Wrong.', score=0, {source=})"
    webhook = f"import acegit; print(acegit.Live({str(repo.path)!r}, learn=False).{call})"
    told = {run("-c", webhook).strip() for _ in range(2)}
    assert opened(learn=False).wait(0).waiting == 1
    live = opened()
    told |= {complain(live, blamed, source=source) for _ in range(2)}
    repo.ace("merge", *review_branches(repo))
    told.add(complain(live, blamed, source=source))
    assert keys(repo, "main") == list(told)
    assert counts(repo) == {"Refund in cash.": (0, 1)}
    assert len(server.prompts("reflector")) == 1


def test_a_report_that_another_clone_learned_costs_no_call(repo, server, opened, blamed, tmp_path):
    complain(opened(), blamed, source="ticket 9")
    repo.ace("merge", "--squash", *review_branches(repo))
    repo.git("clone", "-q", ".", str(tmp_path / "other"))
    with closing(Live(tmp_path / "other")) as live:
        complain(live, blamed, source="ticket 9")
    assert review_branches(Repo(tmp_path / "other")) == []
    assert len(server.prompts("reflector")) == 1


@pytest.mark.parametrize("source", ["ticket 9", None])
def test_new_feedback_on_a_case_is_learned_but_votes_no_more(repo, server, opened, blamed, source):
    live = opened()
    for feedback in ("Wrong.", "Still wrong.", "Use the card."):
        complain(live, blamed, feedback, source=source)
    assert len(server.prompts("reflector")) == 3
    assert counts(repo, *review_branches(repo)) == {"Refund in cash.": (0, 1)}


def test_an_episode_on_a_clone_joins_late_feedback_from_another_process(repo, opened, blamed):
    web = opened(learn=False)
    web.context()
    assert not database_of(repo.store).path.exists()
    context = web.context("A refund?")
    assert context.bullets == (blamed,)
    web.report("A refund?", f"In cash [{blamed}].", episode=context.episode)
    assert web.wait(0) == (0, 0, None)
    webhook = opened()
    webhook.feedback(context.episode, score=0, feedback="Wrong.")
    assert webhook.wait(60) == (0, 0, None)
    assert counts(repo, *review_branches(repo)) == {"Refund in cash.": (0, 1)}


def test_other_sources_or_other_tasks_are_other_cases(repo, opened, blamed):
    live = opened()
    complain(live, blamed, source="ticket 9")
    complain(live, blamed, source="ticket 10")
    complain(live, blamed)
    complain(live, blamed, task="My money back?")
    assert counts(repo, *review_branches(repo)) == {"Refund in cash.": (0, 4)}
