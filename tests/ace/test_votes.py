"""One case has one vote. The roles are scripted."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from acegit import Playbook
from acegit.playbook.sample_key import case_of, sample_key
from tests.support.classroom import jsonl, tasks, teach

WRONG = {"question": "ticket 9: refund", "answer": "cedar"}


@pytest.fixture
def book(repo, server):
    teach(server)
    return Playbook(repo.path)


@pytest.mark.parametrize(("rows", "epochs"), [([WRONG], 3), ([WRONG] * 3, 1), ([WRONG] * 2, 2)])
def test_one_wrong_row_cannot_vote_a_rule_out(repo, server, book, rows, epochs):
    rule = repo.add("Send refund to alder.")
    blame = {"key_insight": "", "bullet_tags": [{"id": rule, "tag": "harmful"}]}
    server.script["reflector"] = lambda _: blame
    book.merge(book.learn(rows, epochs=epochs).branch)
    assert [(entry.id, entry.harmful) for entry in book.bullets()] == [(rule, 1)]


def test_a_case_does_not_vote_for_the_bullet_that_it_wrote(repo, book):
    book.learn(tasks("refund", "refund"), branch="run", epochs=3)
    assert [entry.helpful for entry in repo.store.read("run").entries] == [1]


def test_a_case_may_vote_again_on_a_new_text(repo, book):
    rule = repo.add("Send refund to alder.")
    book.merge(book.learn(tasks("refund")).branch)
    book.edit(rule, content="Send refund to alder at once.")
    book.merge(book.learn(tasks("refund"), epochs=2).branch)
    assert [entry.helpful for entry in book.bullets()] == [1]


def test_only_an_online_score_is_said_to_come_before_the_lessons(repo, book):
    repo.write("train.jsonl", jsonl(tasks("refund")))
    assert "before its lesson" not in repo.ace("learn", "train.jsonl", "--epochs", 2).stdout
    assert "before its lesson" in repo.ace("learn", "train.jsonl", "--online").stdout


@given(st.from_regex("[0-9a-f]{16}", fullmatch=True), st.integers(1, 999), st.integers(1, 999))
def test_every_repeat_of_a_case_names_that_case(digest, copy, epoch):
    assert case_of(sample_key(digest, copy, epoch)) == digest
