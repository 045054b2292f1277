import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from acegit import ModelError, Playbook
from tests.support.classroom import RULE, finished, jsonl, run_branches, tasks, teach

PYTHON = shlex.quote(sys.executable)
SQL_JUDGE = Path(__file__).parents[2] / "playbooks" / "sql-reports" / "judge.py"
MINE = """
import asyncio, re, sys, threading

def agent(context, task):
    print("chatter")
    found = re.search(r"\\[(\\S+)\\].*Send " + task.split()[-1] + r" to (\\w+)", context)
    return {"final_answer": found[2], "bullet_ids": [found[1]]} if found else "maple"

async def patient(context, task):
    await asyncio.sleep(0)
    return "alder"

def crashes(context, task):
    raise KeyError("queue")

def exits(context, task):
    sys.exit(3)

def hangs(context, task):
    threading.Event().wait()

def forgets(context, task):
    pass

def judge(task, answer, label):
    return answer == label, "The queue was " + answer

def overrates(task, answer, label):
    return 7
"""


@pytest.fixture(autouse=True)
def _data(repo, server):
    teach(server)
    repo.write("mine.py", MINE)
    repo.write("data.jsonl", jsonl(tasks("refund", "refund")))


def outcome(repo, *flags, code=0):
    result = repo.ace("eval", "data.jsonl", "--json", "--limit", 1, *flags, code=code)
    return json.loads(result.stdout)["samples"][0]


def test_learning_through_the_users_own_functions(repo, server):
    flags = "--agent", "mine.py:agent", "--judge", "mine.py:judge"
    repo.ace("learn", "data.jsonl", "--branch", "run", *flags)
    assert server.prompts("generator") == []
    assert "Feedback: The queue was maple" in server.prompts("reflector")[0]
    assert [b["helpful"] for b in repo.bullets("run").values()] == [1]
    assert outcome(repo, "--rev", "run", *flags)["score"] == 1


def test_an_async_function_from_a_module(repo):
    repo.write("my_package/agents.py", MINE)
    assert outcome(repo, "--agent", "my_package.agents:patient")["score"] == 1


@pytest.mark.parametrize(
    ("flags", "error"),
    [
        (["--agent", "mine.py:crashes"], "KeyError: 'queue' (mine.py, line 14)"),
        (["--agent", "mine.py:exits"], "SystemExit: 3"),
        (["--agent", "mine.py:hangs", "--task-timeout", "0.05"], "did not finish in 0.05 s"),
        (["--agent", "mine.py:forgets"], "returned None"),
        (["--judge", "mine.py:overrates"], "a score from 0 to 1"),
        (["--agent-command", "echo oops >&2; exit 4"], "exit status 4: oops"),
        (["--agent-command", "sleep 600", "--task-timeout", "0.05"], "did not finish"),
        (["--agent-command", "./absent.sh"], "cannot start (exit status 127)"),
        (["--agent-command", f"{PYTHON} absent.py"], "cannot start (exit status 2)"),
        (["--judge-command", "./absent.sh"], "no verdict (exit status 127)"),
        (["--judge-command", f"{PYTHON} absent.py"], "no verdict (exit status 2)"),
        (["--judge-command", "kill -9 $$"], "no verdict"),
        (["--agent", "absent.py:agent"], "there is no file absent.py"),
        (["--agent", "mine.py:absent"], "mine.py has no function absent"),
        (["--agent", "mine.py:judge"], "must take (context, task)"),
        (["--rubric", "rubric.md"], "there is no rubric there"),
    ],
)
def test_an_agent_or_judge_that_never_works_stops_the_command(repo, flags, error):
    for command in ("learn", "eval"):
        assert error in repo.ace(command, "data.jsonl", *flags, code=1).stderr
    assert run_branches(repo) == []


def crashes_on_fraud(context, task):
    topic = task.split()[-1]
    if topic == "fraud" and "Send fraud" not in context:
        raise KeyError("no such queue")
    return RULE[topic]


@pytest.mark.parametrize("workers", [1, 8])
def test_a_crash_is_a_wrong_answer(repo, workers):
    rows = tasks(*["fraud"] * 4, *["login"] * 16)
    result = Playbook(repo.path).evaluate(rows, agent=crashes_on_fraud, concurrency=workers)
    assert (result.score, result.n, result.crashes, result.errors) == (0.8, 20, 4, 0)
    assert "KeyError: 'no such queue'" in result.outcomes[0].feedback


def test_eval_names_the_crashes_of_a_command(repo):
    repo.write("data.jsonl", jsonl(tasks("fraud", "refund")))
    agent = 'grep -q refund "$ACEGIT_TASK_FILE" && echo alder'
    result = repo.ace("eval", "data.jsonl", "--agent-command", agent)
    assert "Score   0.500" in result.stdout
    assert "Crashes 1, counted as wrong answers" in result.stdout
    assert "line 1: the agent failed with exit status 1" in result.stderr


def test_a_crash_is_learned_from(repo, server):
    run = Playbook(repo.path).learn(tasks("fraud", "login"), agent=crashes_on_fraud)
    assert (run.scores, run.failures) == ([[0, 1]], [])
    assert "KeyError: 'no such queue'" in server.prompts("reflector")[0]
    assert [b["content"] for b in repo.bullets(run.branch).values()] == ["Send fraud to cedar."]


def test_a_sample_that_crashes_before_the_first_answer_still_counts(repo):
    def agent(context, task):
        return {"login": "birch"}[task.split()[-1]]

    run = Playbook(repo.path).learn(tasks("fraud", "login"), agent=agent)
    assert (run.scores, run.finished) == ([[0, 1]], 2)


def test_a_long_row_of_crashes_counts_if_the_agent_still_works(repo):
    rows = tasks("login", *["fraud"] * 24)
    assert Playbook(repo.path).evaluate(rows, agent=crashes_on_fraud).score == 1 / 25


def test_an_agent_whose_server_dies_stops_the_run(repo):
    calls = []

    def agent(context, task):
        calls.append(task)
        if len(calls) > 3:
            raise ConnectionError("refused")
        return "birch"

    with pytest.raises(ModelError, match=r"10 times in a row.*ConnectionError: refused"):
        Playbook(repo.path).evaluate(tasks(*["login"] * 100), agent=agent)
    assert len(calls) == 3 + 10 + 1


def test_a_command_gets_the_context_and_the_task(repo):
    repo.add("Send refund to alder.")
    given = json.loads(outcome(repo, "--agent-command", "cat")["answer"])
    assert given == {"context": repo.ace("render").stdout, "task": "ticket 0: refund"}
    assert outcome(repo, "--agent-command", 'cat "$ACEGIT_TASK_FILE"')["answer"] == given["task"]


def test_a_models_answer_reaches_a_command_as_text(repo, server):
    answer = "$(touch made); `touch made`\"' ; touch made"
    server.script["generator"] = lambda _: {"final_answer": answer}
    found = outcome(repo, "--judge-command", 'cat "$ACEGIT_ANSWER_FILE"; exit 1')
    assert (found["score"], found["feedback"]) == (0, f"Exit status 1.\n{answer}")
    assert not (repo.path / "made").exists()


def test_a_model_judges_tasks_and_traces_by_a_rubric(repo, server):
    repo.write("rubric.md", "The answer names a tree.")
    replies = iter([{"score": 7}, {"score": 0.5, "feedback": "Barely a tree."}] * 2)
    server.script["rubric"] = lambda _: next(replies)
    assert outcome(repo, "--rubric", "rubric.md")["score"] == 0.5
    assert "The answer names a tree." in server.prompts("rubric")[0]
    repo.write("log.jsonl", jsonl([{"input": "ticket 1: login", "output": "maple"}]))
    repo.ace("learn", "log.jsonl", "--rubric", "The answer names a tree.")
    assert "Feedback: Barely a tree." in server.prompts("reflector")[0]


def test_the_sql_example_learns_from_a_test_run_alone(repo, server):
    server.script["generator"] = lambda _: {"final_answer": "SELECT count(*) FROM orders"}
    server.script["reflector"] = lambda _: {"key_insight": ""}
    data, judge = (
        SQL_JUDGE.parent / "data" / "train.jsonl",
        f"{PYTHON} {shlex.quote(str(SQL_JUDGE))}",
    )
    repo.ace("learn", data, "--limit", 1, "--branch", "run", "--judge-command", judge)
    [prompt] = server.prompts("reflector")
    assert "Exit status 1." in prompt
    assert "cancelled orders (flag = 9)" in prompt
    assert "Correct answer:" not in prompt
    assert len(finished(repo, "run")) == 1


@pytest.mark.parametrize(
    ("query", "status"),
    [
        ("SELECT count(*) FROM orders WHERE flag != 9 AND city = 'OSL';", 0),
        ("SELECT count(*) FROM orders WHERE flag != 9 AND city = 'Oslo'", 1),
        ("ATTACH 'made.db' AS other", 1),
    ],
)
def test_the_sql_judge_only_reads(tmp_path, query, status):
    case = json.dumps({"task": "How many orders are from Oslo?", "answer": query})
    done = subprocess.run([sys.executable, SQL_JUDGE], input=case, text=True, cwd=tmp_path)
    assert done.returncode == status
    assert not (tmp_path / "made.db").exists()
