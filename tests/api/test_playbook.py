"""The Python API, as a program or a notebook uses it."""

import asyncio
import gc
import json
import shlex
import sqlite3
import sys
import threading

import pytest

import acegit
from acegit import CallError, InputError, ModelError, Playbook, UsageError
from tests.support.classroom import generator, jsonl, tasks, teach
from tests.support.planted import add_all, obedient
from tests.support.scripted import Http

STEPS = [
    {"role": "system", "content": "Use the tools."},
    {"role": "user", "content": "A task."},
    {"role": "assistant", "tool_calls": [{"function": {"name": "look", "arguments": "{}"}}]},
    {"role": "tool", "content": "no such queue"},
]


@pytest.fixture
def book(tmp_path, server):
    teach(server)
    return Playbook.create(tmp_path / "made", "support", description="Route tickets.")


def follows(context, task):
    return generator(f"{context}\n{task}")["final_answer"]


def test_the_whole_job_prints_nothing_and_changes_no_setting(book, tmp_path, capfd):
    settings = sys.getswitchinterval(), gc.get_threshold(), sys.stdout, list(sys.path)
    steps, start, test = [], book.commit, tasks("refund", "login", start=10)
    run = book.learn(iter(tasks("refund", "login")), validation=test, on_step=steps.append)
    assert [point.score for point in run.validation] == [0, 1]
    assert (run.best_commit, run.failures) == (steps[-1].commit, [])
    assert (book.evaluate(test).score, book.evaluate(test, rev=run.branch).score) == (0, 1)
    assert (
        "Send login to birch."
        in book.review("HEAD", run.branch, data=test, contradictions=False).markdown
    )
    assert book.merge(run.branch).commit == Playbook(tmp_path / "made").commit
    first, second = book.diff(start).added
    assert steps[0].added == {first.id: "Send refund to alder."}
    assert book.why(first.id).status == "active"
    assert book.refine().commit is None
    assert book.revert(first.id).commit == book.commit
    assert book.bullets() == [second]
    assert capfd.readouterr() == ("", "")
    assert settings == (sys.getswitchinterval(), gc.get_threshold(), sys.stdout, sys.path)


def test_bisect_and_ablate_name_a_harmful_bullet(repo, server):
    server.script["generator"] = obedient()
    book, data = Playbook(repo.path), tasks(*["refund", "login"] * 3)
    add_all(repo, "Be brief.")
    good = book.commit
    [bad] = add_all(repo, "Send refund to oak.")
    assert book.bisect(data, good=good).bullets == [bad]
    result = book.ablate(data, branch="clean")
    assert [effect.id for effect in result.effects if effect.harmful] == [bad]
    assert bad not in repo.bullets(result.branch)


def test_the_agents_steps_reach_the_reflector_and_its_usage_the_totals(book, server):
    def agent(context, task, row):
        usage = [{"input_tokens": 700, "output_tokens": 50}] * 2
        steps = [{"role": "system", "content": f"Mind {row['Team']}.\n{context}"}, *STEPS[1:]]
        return {"final_answer": "oak", "messages": steps, "usage": usage, "trace_id": 7}

    def judge(task, answer, label, messages, row):
        return 0, f"{len(messages)} messages for {row['Team']}"

    rows = [{**row, "Team": "blue"} for row in tasks("refund", "login")]
    run = book.learn(rows, agent=agent, judge=judge, quick=True, max_calls=5)
    shown = server.prompts("reflector")[0]
    assert all(
        t in shown for t in ("Mind blue.", "look({})", "no such queue", "4 messages for blue")
    )
    assert (run.usage.calls, run.learned, run.stopped) == (4, 1, "limit")
    assert run.usage.tokens > 1500 and run.reason == "max_calls=5 allows no more"
    assert sum("'trace_id'" in notice for notice in run.notices) == 1


def test_commands_can_ask_for_the_row_and_the_messages(repo, server):
    teach(server)
    repo.write("data.jsonl", jsonl([{**tasks("refund")[0], "team": "blue"}]))
    result = json.dumps({"final_answer": "oak", "messages": STEPS, "usage": {"calls": 3}})
    agent = f'grep -q blue "$ACEGIT_ROW_FILE" && echo {shlex.quote(result)}'
    judge = 'grep -q look "$ACEGIT_MESSAGES_FILE" && grep -q blue "$ACEGIT_ROW_FILE"'
    flags = "--agent-command", agent, "--judge-command", judge, "--json"
    scored = json.loads(repo.ace("eval", "data.jsonl", *flags).stdout)
    assert (scored["score"], scored["usage"]["calls"], scored["samples"][0]["answer"]) == (
        1,
        3,
        "oak",
    )


def test_it_works_under_a_running_event_loop(book):
    async def agent(context, task):
        await asyncio.sleep(0)
        return follows(context, task)

    def judge(task, answer, label):
        return asyncio.run(asyncio.sleep(0, answer == label))

    async def cell():
        run = book.learn(tasks("refund"), agent=agent, judge=judge)
        return book.evaluate(tasks("refund"), agent=agent, judge=judge, rev=run.branch).score

    assert asyncio.run(cell()) == 1


def test_a_closure_may_use_a_connection_of_the_callers_thread(book):
    database = sqlite3.connect(":memory:")

    def agent(context, task):
        return database.execute("SELECT 'alder'").fetchone()[0]

    assert book.evaluate(tasks("refund", "refund"), agent=agent).score == 1


def test_ctrl_c_is_raised_and_the_same_call_resumes(book):
    interrupts = iter([KeyboardInterrupt])

    def agent(context, task):
        if "login" in task and (interrupt := next(interrupts, None)):
            raise interrupt
        return follows(context, task)

    with pytest.raises(KeyboardInterrupt):
        book.learn(tasks("refund", "login"), agent=agent, online=True)
    run = book.learn(tasks("refund", "login"), agent=agent, online=True)
    assert (run.learned, run.finished, run.bullets) == (1, 2, 2)


@pytest.mark.parametrize("keywords", [{}, {"concurrency": 4}])
def test_a_python_judge_does_not_make_the_model_wait(book, server, keywords):
    together = threading.Barrier(4, timeout=60)
    server.script["generator"] = lambda prompt: (together.wait(), generator(prompt))[1]
    result = book.evaluate(tasks(*["refund"] * 4), judge=lambda task, answer, label: 1, **keywords)
    assert (result.score, result.errors) == (1, 0)


def test_trials_are_not_more_tasks(book):
    answers = iter(["alder", "alder", "birch", "oak", "oak", "oak"])
    result = book.evaluate(
        tasks("refund", "login", "fraud"), agent=lambda *_: next(answers), trials=2
    )
    assert (result.n, result.score, result.pass_at_k, result.pass_hat_k) == (3, 0.5, 2 / 3, 1 / 3)


@pytest.mark.parametrize(
    ("keywords", "kind", "text"),
    [
        ({"online": True, "epochs": 2}, UsageError, "no epochs= or validation="),
        ({"scorer": "exact", "rubric": "Be kind."}, UsageError, "one of scorer= and rubric="),
        ({"concurrency": 0}, UsageError, "concurrency= must be a whole number"),
        ({"label_column": "absent"}, InputError, "no column `absent`"),
        ({"agent": lambda context, task: 1 / 0}, ModelError, "ZeroDivisionError"),
        ({"modle": "x"}, TypeError, "modle"),
    ],
)
def test_errors_speak_of_keywords(book, keywords, kind, text):
    with pytest.raises(kind, match=text) as caught:
        book.learn(tasks("refund"), **keywords)
    assert "--" not in str(caught.value)


def test_a_dead_model_or_many_failed_calls_raise(book, server):
    with pytest.raises(CallError, match="1 of 2 calls failed"):
        book.evaluate(tasks("refund", "login"), judge=lambda task, *_: 1 / ("login" in task))
    server.intercept = lambda body: Http(404)
    with pytest.raises(ModelError, match="model="):
        book.learn(tasks("refund"))


def test_the_package_shows_its_names_and_version():
    assert {"Playbook", "Live", "LearnResult", "__version__"} <= set(dir(acegit))
    assert all(getattr(acegit, name).__doc__ for name in acegit.__all__)
    assert acegit.__version__[0].isdigit()
