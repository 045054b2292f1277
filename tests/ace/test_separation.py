"""Code finds the words and numbers that set a group of cases apart."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from acegit.ace.features import Feature, answer_features, task_features
from acegit.ace.separation import Row, separate


def found(cases):
    """Take pairs of a task and whether it is in the group. The first is the case in hand."""
    rows = [Row(task_features(task), in_group) for task, in_group in cases]
    finding = separate(rows[0].features, rows)
    return finding and {(c.feature.name, c.relation, c.bound) for c in finding.conditions}


@pytest.mark.parametrize(
    ("text", "name", "value"),
    [
        ("price: $1,250.", "price: $N", 1250),
        ("a lamp, 12 days old", "N days", 12),
        ('{"weight": 2.5}', "weight: N", 2.5),
        ("played 98%", "N%", 98),
        ("balance=-40", "balance=N", -40),
        ("balance -$50", "$N", -50),
        ("at \u22125 degrees", "N degrees", -5),
        ("score 0.8234567", "score N", 0.8234567),
        ("Preis 0,75 €", "N €", 0.75),
        ("价格50元", "价格N", 50),
    ],
)
def test_a_number_is_named_by_its_neighbours(text, name, value):
    assert task_features(text)[Feature("task number", name)] == value


def test_a_code_or_a_date_is_no_number():
    features = task_features("order A123 or AB-12 of 2026-03-14, for 1.200 €")
    assert not [feature for feature in features if feature.kind == "task number"]


def test_the_lines_that_an_answer_repeats_give_their_numbers():
    task = "Pick one.\nred van, 90 km\nblue van, 10 km\nred car, 70 km"
    assert answer_features(task, "the red one")[Feature("chosen number", "N km")] == 80


@pytest.mark.parametrize("seed", range(5))
def test_two_limits_are_found_among_words_that_do_not_matter(seed):
    chance = random.Random(seed)
    pairs = [(20, 10), (49, 30), (50, 30), (49, 31)]
    pairs += [(chance.randint(1, 100), chance.randint(1, 60)) for _ in range(60)]
    cases = [
        (f"{chance.choice(['red', 'blue'])} van, ${price}, {age} days", price < 50 and age <= 30)
        for price, age in pairs
    ]
    assert {one[1:] for one in found(cases)} == {("below", 50), ("at most", 30)}


def test_a_word_is_found():
    cases = [(f"my {word} is late", word == "parcel") for word in ["parcel", "bill", "card"] * 4]
    assert found(cases) == {("parcel", "has", 0)}


def test_chance_seldom_makes_a_finding():
    chance, words = random.Random(0), [f"word{letter}" for letter in "abcdefghijklmnop"]

    def case():
        return f"{' '.join(chance.sample(words, 5))}, ${chance.randint(1, 500)}"

    tables = [
        [(case(), True), *((case(), chance.random() < 1 / 3) for _ in range(30))]
        for _ in range(100)
    ]
    assert sum(bool(found(table)) for table in tables) <= 8


@given(st.lists(st.tuples(st.text("ab $%-.,0159\n", max_size=20), st.booleans()), max_size=20))
def test_a_finding_covers_the_case_in_hand_and_counts_every_case(cases):
    rows = [Row(task_features(task), in_group) for task, in_group in [("a $5", True), *cases]]
    finding = separate(rows[0].features, rows)
    assert finding is None or (
        finding.covers(rows[0].features) and finding.inside + finding.outside == len(rows)
    )


def test_a_limit_in_a_wide_gap_is_put_where_other_labels_change():
    cases = [(price, days, "refund") for price, days in [(10, 5), (20, 30), (40, 12), (30, 21)]]
    cases += [(60 + days, days, "credit") for days in (3, 9, 18, 25, 29, 30)]
    cases += [(90, days, "deny") for days in (32, 35, 38, 41, 45, 48)]
    cases += [(price, 55 + price, "deny") for price in (5, 15, 25, 35)]
    rows = [Row(task_features(f"${p}, {d} days"), a == "refund", a) for p, d, a in cases]
    finding = separate(rows[0].features, rows)
    assert {one[1:] for one in finding.conditions} == {("below", 50), ("at most", 30)}
