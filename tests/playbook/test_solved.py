"""Solved tasks are kept with `learn: {examples: true}`, and the nearest are shown."""

import pickle
import re
from dataclasses import replace

import pytest

from acegit import Playbook
from acegit.errors import AcegitError
from acegit.evaluate.ray import _portable
from acegit.playbook.context import choose
from acegit.text import count_tokens
from tests.support.classroom import tasks, teach

ROWS = [
    {"question": f"Route this order.\nNote: {thing} number {n}", "answer": f"desk-{thing}"}
    for n, thing in enumerate(["order", "lamp", "rug", "kettle"] * 5)
]


@pytest.fixture
def book(repo, server):
    repo.write("playbooks/demo/playbook.yaml", "learn:\n  examples: true\n")
    repo.commit()
    return Playbook(repo.path)


def answers(context):
    return re.findall(r"Answer: (.*)", context)


def test_what_is_scored_is_what_is_served_with_the_nearest_last(repo, book):
    repo.add("Be brief.")
    book.merge(book.learn(ROWS, batch=10).branch)
    task, seen = "Route this order.\nNote: a torn rug", []
    for budget in (None, 60):
        row = {"question": task, "answer": "x"}
        book.evaluate([row], agent=lambda context, _: seen.append(context) or "", budget=budget)
        assert seen[-1] == book.render(query=task, budget=budget)
        assert "Be brief." in seen[-1].partition("## Solved tasks")[0]
    assert (len(answers(seen[0])), answers(seen[0])[-5:]) == (12, ["desk-rug"] * 5)
    assert set(answers(seen[1])) == {"desk-rug"} and count_tokens(seen[1]) <= 60


def test_a_task_is_never_scored_on_its_own_answer(repo, server, book):
    rows = [{**row, "question": row["question"] + "\r\nkim@shop.org"} for row in ROWS[:3]]
    book.merge(book.learn(rows, epochs=2).branch)
    assert len(answers(book.render())) == 3
    assert [len(answers(prompt)) for prompt in server.prompts("generator")] == [0, 1, 2, 2, 2, 2]
    with pytest.raises(AcegitError, match="stands in the playbook as an example"):
        book.evaluate(rows)


def test_none_is_kept_by_default(repo, server):
    run = Playbook(repo.path).learn(ROWS[:2])
    assert "lamp" not in repo.git("log", "-p", run.branch)


def test_they_are_reviewed_and_stock_git_merges_and_reverts_them(repo, book):
    for branch, rows in (("one", ROWS[:1]), ("two", ROWS[1:2])):
        book.learn(rows, branch=branch)
    assert "desk-lamp" in repo.ace("review", "HEAD", "two").stdout.replace("\\", "")
    assert "desk-lamp" in repo.ace("diff", "HEAD", "two").stdout
    repo.git("merge", "--no-edit", "one", "two")
    repo.git("revert", "--no-edit", "one")
    assert answers(book.render()) == ["desk-lamp"]


@pytest.mark.parametrize("way", ["revert", "git revert", "edit"])
def test_they_go_with_a_rule_that_a_person_overrules(repo, server, book, way):
    teach(server)
    book.merge(book.learn(tasks("refund", "refund", "login", "login"), branch="run").branch)
    rule = book.bullets()[0].id
    if way == "revert":
        book.revert(rule)
    elif way == "edit":
        book.edit(rule, content="Send refund to oak.")
    else:
        repo.git("revert", "--no-edit", "run~3")
    assert answers(book.render()) == ["birch", "birch"]


def test_a_worker_on_another_machine_gets_them_too(repo, book):
    book.merge(book.learn(ROWS[:4]).branch)
    sent = pickle.loads(pickle.dumps(_portable(repo.store.read()).ledger))
    worker = replace(repo.store.read(), ledger=sent)
    assert choose(worker, "a rug").text(worker) == book.render(query="a rug")


def test_a_task_that_asks_the_same_is_nearer_than_one_that_names_the_same(book):
    asked = [
        ("rivers", "Utah"),
        ("rivers", "Iowa"),
        ("towns", "Massachusetts"),
        ("lakes", "Maine"),
    ]
    tables = {"rivers": "flow", "towns": "city", "lakes": "pond"}
    rows = [
        {"question": f"{kind} in {state}", "answer": f"FROM {tables[kind]} WHERE s = '{state}'"}
        for kind, state in asked
    ]
    book.merge(book.learn(rows).branch)
    *further, nearest = answers(book.render(query="rivers in Massachusetts"))
    assert nearest == "FROM flow WHERE s = 'Iowa'"
    assert further[0] == "FROM flow WHERE s = 'Utah'"


@pytest.mark.parametrize(("helps", "reflections"), [(False, 6), (True, 10)])
def test_lessons_for_single_failures_stop_when_they_do_not_pay(server, book, helps, reflections):
    rows = [{"question": f"topic{n}", "answer": f"desk{n}"} for n in range(10)]

    def reflector(prompt):
        number = re.findall(r"topic(\d)", prompt)[-1]
        return {"key_insight": f"Send topic{number} to desk{number}."}

    def agent(context, task):
        told = re.search(rf"Send {task} to (\w+)", context)
        return told[1] if told and helps else "none"

    server.script.update(reflector=reflector, curator=lambda _: {"operations": [{"type": "ADD"}]})
    book.merge(book.learn(rows, agent=agent, batch=1).branch)
    assert len(server.prompts("reflector")) == reflections
    assert (len(answers(book.render())), len(book.bullets())) == (10, 10 if helps else 0)
