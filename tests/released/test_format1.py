"""What the first release stored must open whole, and its unfinished runs must resume.

`format1/` was written by commit b0afae4: a repository, and its files under `.git/acegit`.
"""

import json
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from acegit import Live
from tests.support.classroom import finished, jsonl, run_branches, teach
from tests.support.repo import Repo

STORED = Path(__file__).with_name("format1")
RUN = "ace/demo/train-6d537c"
CONTEXT = """\
## general
[law] helpful=0 harmful=0 :: Never promise a date.

## strategies
[str-dow3s5] helpful=3 harmful=0 :: Greet the customer by name.
"""
OWN_CODE = (
    "def agent(context, task):\n    return 'x'\ndef judge(task, answer, label):\n    return 0\n"
)


@pytest.fixture
def old(tmp_path, server):
    teach(server)
    repo = Repo(tmp_path)
    repo.git("init")
    history = (STORED / "history.fast-export").read_bytes()
    subprocess.run(["git", "fast-import", "--quiet"], input=history, cwd=tmp_path, check=True)
    repo.git("reset", "--hard")
    for name, text in json.loads((STORED / "state.json").read_bytes()).items():
        if name.endswith(".sqlite"):
            with closing(sqlite3.connect(repo.write(f".git/acegit/{name}", ""))) as queue:
                queue.executescript(text)
        else:
            repo.write(f".git/acegit/{name}", text)
    return repo


@pytest.mark.parametrize("with_caches", [True, False])
def test_it_renders_the_same_bytes_and_keeps_its_rejections(old, with_caches):
    if not with_caches:
        subprocess.run(["rm", "-r", old.path / ".git" / "acegit"], check=True)
    assert old.ace("render").stdout == CONTEXT
    assert "demo: ok" in old.ace("check").stdout
    rejected = json.loads(old.ace("list", "--rejected", "--json").stdout)
    assert [b["content"] for b in rejected] == ["Answer in capitals.", "Sign with an emoji."]
    assert json.loads(old.ace("why", "twin", "--json").stdout)["status"] == "folded into str-dow3s5"


def test_its_run_resumes_without_paying_again(old, server):
    command = "learn", "train.jsonl", "--validation", "val.jsonl"
    assert "0.000 (n=2)" in old.ace(*command, "--limit", 2).stdout
    assert server.requests == []
    old.ace(*command, "--merge")
    assert run_branches(old) == [RUN]
    assert len(finished(old, "HEAD")) == 4
    assert "Send fraud to cedar." in old.ace("render").stdout


def test_its_scores_and_effects_reach_the_report(old):
    pytest.importorskip("plotly")
    assert "val.jsonl (n=2), scripted, at 0805acfa570b" in old.ace("report", "-o", "-").stdout
    old.ace("eval", "val.jsonl")
    saved = (old.path / ".git/acegit/measured/cache-1/demo/scores").read_text().partition("\n")[2]
    assert list(json.loads(saved)) == ["75d930cbea87e681"]


def test_its_queued_outcome_is_learned(old):
    live = Live(old.path)
    assert live.wait(60) == (0, 0, None)
    live.close()
    [branch] = set(run_branches(old)) - {RUN}
    assert "Send fraud to cedar." in old.ace("render", "--rev", branch).stdout


@pytest.mark.parametrize(
    ("flags", "name"),
    [
        ("--batch 2 --timeout 9 --task-timeout 9", "6d537c"),
        ("--model m --reflector-model r", "60b075"),
        ("--rounds 2 --online", "473a06"),
        (
            "--scorer exact --input-column question --label-column answer --top-score 5 "
            "--encoding utf-8",
            "c4aec3",
        ),
        ("--agent mine.py:agent --judge mine.py:judge", "a558b1"),
        ("--gate val.jsonl", "325ac0"),
        ("--shard 1/1", "6d537c-1of1"),
    ],
)
def test_a_run_keeps_its_default_branch(old, flags, name):
    old.git("branch", "-D", RUN)
    old.write("mine.py", OWN_CODE)
    old.ace("learn", "train.jsonl", "--limit", 1, *flags.split())
    assert run_branches(old) == [f"ace/demo/train-{name}"]


def test_a_sample_keeps_its_key(repo, server):
    call = {"function": {"name": "look", "arguments": '{"a": 1}'}}
    messages = [
        {"role": "system", "content": "Be kind."},
        {"role": "user", "content": "Hi"},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "content": "none"},
        {"role": "assistant", "content": "No."},
    ]
    rows = [
        *[{"question": "2 + 2?", "answer": 4}] * 2,
        {"context": "Zoë", "question": "Who?", "target": ["a", "b"]},
        {"input": "Hi", "output": "Go away", "feedback": "Rude.", "score": 0},
        {"messages": messages, "score": 0.5},
    ]
    repo.write("data.jsonl", jsonl(rows))
    repo.ace("learn", "data.jsonl", "--branch", "run", "--epochs", 2, "--scorer", "exact")
    keys = ["dcc69f15e8b4a949", "dcc69f15e8b4a949.2", "719f8c644d76a9de", "87e756236710a628"]
    keys.append("71bdfa891b1c8743")
    assert set(finished(repo, "run")) >= {*keys, *(f"{key}@2" for key in keys)}
