from dataclasses import replace
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from acegit.playbook.bullet import Bullet, Rejection
from acegit.playbook.change import Stamp
from acegit.playbook.folds import lost_survivors
from acegit.playbook.ledger import Cast, Fold, Ledger, Record
from acegit.playbook.render import render
from acegit.playbook.settings import HarmRule, Settings
from acegit.playbook.similarity import near_pairs, nearest
from acegit.playbook.snapshot import Snapshot
from acegit.refine.fold_guards import reason_not_to_fold
from acegit.refine.rules import refine
from acegit.store.read import package_templates
from acegit.text import count_tokens

STAMP = Stamp("refined", datetime(2030, 1, 1, tzinfo=UTC))
LATER = Stamp("again", datetime(2031, 1, 1, tzinfo=UTC))
A, B, C = (Bullet(i, "Check the order.", origin=f"o{i}") for i in "abc")


def book_of(*bullets, records=(), **more):
    return Snapshot(
        "demo",
        bullets={b.id: b for b in bullets},
        ledger=Ledger(lambda: records),
        templates=package_templates(),
        **more,
    )


def folding(time, bullet, survivor):
    return Record(f"fold{time}", str(time), folds=(Fold(bullet, survivor.id, survivor.origin),))


def refined(book, **options):
    change = refine(book, STAMP, **options)
    after = change.applied_to(book) if change else book
    assert refine(after, LATER, **options) is None
    return after


def counts(book):
    return {e.id: (e.helpful, e.harmful) for e in book.entries}


def test_the_oldest_of_equal_texts_survives_with_all_votes():
    old = Bullet("z", "Check the order.", created="1", helpful=1)
    new = Bullet("a", "check  the order", created="2", origin="x", harmful=1)
    after = refined(book_of(old, new, records=[Record("v", "3", votes=(Cast("a", "x", 4, 0),))]))
    assert counts(after) == {"z": (5, 1)}
    assert after.find("a") == old


@pytest.mark.parametrize(
    ("one", "other", "reason"),
    [
        ("Always merge the drafts.", "Never merge the drafts.", "a negation differs"),
        ("Do not cache, but retry.", "Do not retry, but cache.", "a negation differs"),
        ("退款前检查订单", "退款前不检查订单", "a negation differs"),
        ("Wait 30 days.", "Wait 14 days.", "a number or an operator differs"),
        ("Wait 30 days.", "Wait 30 hours.", "a number or an operator differs"),
        ("Try two servers.", "Try three servers.", "a number or an operator differs"),
        ("Stop if n >= cap.", "Stop if n <= cap.", "a number or an operator differs"),
        ("7일 이내에 답한다", "7주 이내에 답한다", "a number or an operator differs"),
        ("Lint before you build.", "Build before you lint.", "an order differs"),
        ("Copy staging to prod nightly.", "Just sync prod to staging.", "an order differs"),
        ("Back up before a deploy.", "Back up after a deploy.", "they use opposite words"),
        ("Treat the input as safe.", "Treat the input as unsafe.", "they use opposite words"),
        ("Send 5 kB at most.", "Send 5 kb at most.", "an option or a unit differs"),
        ("Run tar -x on it.", "Run tar -c on it.", "an option or a unit differs"),
    ],
)
def test_look_alikes_are_not_folded_and_overrule_a_judge(one, other, reason):
    assert refine(book_of(Bullet("a", one), Bullet("b", other)), STAMP) is None
    assert reason_not_to_fold(one, other) == reason_not_to_fold(other, one) == reason


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Check the order first.", "Always check the order first, and its status."),
        ("Retry two times.", "Retry 2 times, 5 s apart."),
        ("Never store tokens.", "Do not store tokens on disk."),
    ],
)
def test_a_rewording_is_left_to_the_judge(one, other):
    assert reason_not_to_fold(one, other) is None


def test_pinned_bullets_stay_whatever_the_rules_say():
    pinned = [B._replace(pinned=True, harmful=9), C._replace(pinned=True)]
    change = refine(book_of(A, *pinned), STAMP, budget=1)
    assert change.bullets == {"a": None}
    assert change.record.folds[0].into == "b"
    assert "over the budget of 1" in change.notices[0]


def test_harm_needs_evidence_and_is_weighed_after_folding():
    once, mixed = Bullet("d", "One.", harmful=1), Bullet("e", "Two.", helpful=4, harmful=5)
    book = book_of(A._replace(harmful=2), B._replace(harmful=1), once, mixed)
    assert set(refined(book).bullets) == {"d", "e"}
    strict = replace(book, settings=Settings(harm=HarmRule(min_harmful=1, margin=1)))
    assert not refined(strict).bullets


def test_the_budget_drops_the_least_useful_and_spares_the_new():
    good, poor = Bullet("a", "x" * 40, helpful=5), Bullet("b", "y" * 40, helpful=1, harmful=2)
    added = Record("r", "1", added={"c": "z" * 40})
    book = book_of(good, poor, Bullet("c", "z" * 40), records=[added])
    assert set(refined(book, budget=40).bullets) == {"a", "c"}
    assert set(refined(replace(book, settings=Settings(budget=25))).bullets) == {"c"}


def test_a_pair_taken_apart_does_not_meet_in_a_third_bullet():
    after = refined(book_of(A, B, C, records=[Record("r", "1", apart=(("b", "c"),))]))
    assert set(after.bullets) == {"a", "c"}


def test_of_judged_duplicates_the_fuller_stays_and_no_chain_forms():
    a, b, c = Bullet("a", "Look."), Bullet("b", "Look twice."), Bullet("c", "Look twice, slowly.")
    after = refined(book_of(a, b, c), duplicates=[(a, b), (b, c)])
    assert set(after.bullets) == {"a", "c"}
    edited = book_of(a, b._replace(content="Do not look."))
    assert refine(edited, STAMP, duplicates=[(a, b)]) is None


def test_the_end_of_a_chain_comes_back_when_its_survivor_is_lost():
    votes = Record("v", "0", votes=(Cast("b", "ob", 1, 0), Cast("c", "oc", 2, 0)))
    book = book_of(records=[votes, folding(1, C, B), folding(2, B, A)])
    assert [fold.bullet for fold in lost_survivors(book)] == [B]
    assert refine(book, STAMP).record.added == {"b": B.content}
    assert counts(refined(book)) == {"b": (3, 0)}


def test_two_branches_that_folded_a_pair_both_ways_keep_the_older():
    assert list(refined(book_of(records=[folding(1, B, A), folding(2, A, B)])).bullets) == ["a"]


def test_nothing_comes_back_when_the_lesson_went_on_purpose():
    chain = [folding(1, C, B), folding(2, B, A)]
    assert not lost_survivors(book_of(records=chain, rejected={"a": Rejection(A)}))
    assert not lost_survivors(book_of(records=[*chain, Record("r", "3", removed={"a": "wrong"})]))
    back_and_gone = [Record("r", "3", added={"b": ""}), Record("s", "4", removed={"b": "wrong"})]
    assert not lost_survivors(book_of(records=chain + back_and_gone))


DRAWN = st.tuples(st.sampled_from("Xxyz"), st.integers(0, 3), st.integers(0, 3), st.booleans())
PAIRS = st.lists(st.tuples(st.integers(0, 7), st.integers(0, 7)), max_size=4)


@given(st.lists(DRAWN, min_size=8, max_size=8), PAIRS, PAIRS, st.none() | st.integers(1, 60))
def test_refine_keeps_its_promises_on_any_playbook(drawn, apart, folds, budget):
    bullets = [
        Bullet(str(n), text, helpful=helpful, harmful=harmful, pinned=pinned and n < 2)
        for n, (text, helpful, harmful, pinned) in enumerate(drawn)
    ]
    folds = [(a, b) for a, b in folds if a != b and not bullets[a].pinned]
    records = [folding(10 + n, bullets[a], bullets[b]) for n, (a, b) in enumerate(folds)]
    records.append(Record("p", "19", apart=tuple((str(a), str(b)) for a, b in apart)))
    gone = {str(a) for a, _ in folds}
    book = book_of(*(b for b in bullets if b.id not in gone), records=records)
    after = refined(book, budget=budget)
    assert all(after.bullets[b.id] == b for b in bullets if b.pinned)
    lenient = refined(replace(book, settings=Settings(harm=HarmRule(99))))
    # A bullet that two branches folded differently may already count for either survivor.
    for a, b in records[-1].apart if len(gone) == len(folds) else ():
        if book.find(a) and book.find(b) and book.find(a) != book.find(b):
            assert lenient.find(a) != lenient.find(b)
    if budget and not all(e.pinned for e in after.entries):
        assert count_tokens(render(after)) <= budget
    assert sum(e.helpful for e in lenient.entries) == sum(b.helpful for b in bullets)


def test_near_texts_are_found_among_many():
    texts = {f"n{n}": " ".join(f"{n * k * 7919:x}" for k in range(1, 9)) for n in range(1, 300)}
    texts |= {"a": "Confirm the address before shipping.", "b": "Confirm the address first."}
    texts |= {"c": "退款之前先检查订单的状态", "d": "退款之前先检查订单状态"}
    pairs = {(pair.a, pair.b) for pair in near_pairs(texts, among={"b", "c"})}
    assert pairs == {("a", "b"), ("c", "d")}
    assert [m.id for m in nearest("confirm the address before shipping", texts)] == ["a", "b"]
