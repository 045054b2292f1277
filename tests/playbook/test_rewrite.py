"""Votes and examples belong to the text that earned them."""

import pytest

from acegit.playbook.apply import apply_model_delta
from acegit.playbook.delta import Add, Delta
from acegit.playbook.rewrite import same_words
from acegit.store.store import new_stamp
from tests.support.deltas import add, update, vote
from tests.support.repo import BULLETS

OLD, NEW = "Send refunds to returns.", "Send refunds to sales."
EXAMPLE = "A broken kettle -> returns"


@pytest.fixture
def bullet(repo):
    repo.ace("add", OLD, "--example", EXAMPLE)
    [bullet_id] = repo.bullets()
    return bullet_id


def rewrite(repo, way, bullet, text):
    if way == "edit":
        repo.ace("edit", bullet, "--content", text)
    else:
        repo.apply(update(bullet, text))


@pytest.mark.parametrize("way", ["edit", "update"])
@pytest.mark.parametrize(
    ("text", "helpful", "example"), [(NEW, 0, ""), ("send refunds to retruns", 20, EXAMPLE)]
)
def test_only_a_mended_text_keeps_votes_and_example(repo, bullet, way, text, helpful, example):
    repo.vote(bullet, "helpful", 20)
    before = repo.bullets()
    rewrite(repo, way, bullet, text)
    now = repo.bullets()[bullet]
    assert (now["content"], now["helpful"], now["example"]) == (text, helpful, example)
    repo.git("revert", "--no-edit", "HEAD")
    assert repo.bullets() == before


def test_the_review_flags_a_rewrite_of_a_text_that_helped(repo, bullet):
    repo.vote(bullet, "helpful", 20)
    repo.git("checkout", "-qb", "run")
    repo.apply(update(bullet, NEW))
    assert "Replaces a text with 20 helpful votes" in repo.ace("review", "main", "run").stdout


@pytest.mark.parametrize("way", ["edit", "file"])
def test_refine_keeps_a_corrected_bullet_until_the_new_text_is_blamed(repo, bullet, way):
    repo.vote(bullet, "harmful", 3)
    if way == "edit":
        repo.ace("edit", bullet, "--content", NEW)
    else:
        file = repo.path / BULLETS / f"{bullet}.yaml"
        file.write_text(file.read_text().replace(OLD, NEW))
        repo.commit()
    repo.ace("refine")
    assert repo.bullets()[bullet]["content"] == NEW
    repo.apply(vote(bullet, "harmful", 3))
    repo.ace("refine")
    assert repo.bullets() == {}


@pytest.mark.parametrize(
    ("old", "new", "same"),
    [
        ("Teh rule.", "the rule", True),
        ("Ask for the reciept.", "Ask for the receipt.", True),
        ("Answer north.", "Answer south.", False),
        ("Refund now.", "Refund not.", False),
        ("Refund 500 EUR.", "Refund 5000 EUR.", False),
        ("Refund it.", "Never refund it.", False),
        ("Use x > 5.", "Use x < 5.", False),
    ],
)
def test_which_texts_say_the_same(old, new, same):
    assert same_words(old, new) == same


def test_repeats_do_not_use_up_a_deltas_limit(repo):
    known = [f"Lesson {word}." for word in "abcde"]
    repo.apply(*map(add, known))
    adds = tuple(Add("s", text) for text in [*known, "New.", "New."])
    change = apply_model_delta(repo.store.read(), Delta(operations=adds), new_stamp())
    assert list(change.record.added.values()) == ["New."]
