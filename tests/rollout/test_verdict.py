from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from acegit.playbook.bullet import Entry
from acegit.rollout.assign import gets_branch, unit_of, withheld
from acegit.rollout.sequence import Moments, difference
from acegit.rollout.verdict import Tally, compare
from acegit.rollout.worth import BulletTallies, worth_of


def thumbs(up, down, silent=0):
    return Tally.of_episodes(up + down + silent, Moments(up + down, up, up))


def test_looking_after_every_pair_rarely_finds_a_difference_that_is_not_there():
    false = 0
    for seed in range(100):
        chance = Random(seed)
        first = second = Moments()
        for _ in range(200):
            first += Moments.of(chance.random() < 0.7)
            second += Moments.of(chance.random() < 0.7)
            _, low, high = difference(first, second, 0.05)
            if low > 0 or high < 0:
                false += 1
                break
    assert false <= 5


@pytest.mark.parametrize(
    ("branch", "base", "verdict", "looks_worse", "answers_differ"),
    [
        (thumbs(0, 0), thumbs(70, 30), "unclear", False, False),
        (thumbs(0, 3), thumbs(3, 0), "unclear", False, False),
        (thumbs(165, 135), thumbs(210, 90), "worse", True, False),
        (thumbs(210, 90), thumbs(165, 135), "better", False, False),
        (thumbs(550, 450, 2000), thumbs(700, 300, 2000), "worse", True, False),
        (thumbs(138, 112, 580), thumbs(175, 75, 580), "unclear", True, False),
        # As many succeed, but fewer complain, more complain, or the praise has not come yet.
        (thumbs(700, 100, 2200), thumbs(700, 300, 2000), "unclear", False, True),
        (thumbs(700, 700, 1600), thumbs(700, 300, 2000), "unclear", False, True),
        (thumbs(100, 300, 2600), thumbs(700, 300, 2000), "unclear", False, True),
        # A real harm is still found where it also changes who answers.
        (thumbs(300, 900, 1800), thumbs(700, 300, 2000), "worse", True, True),
    ],
)
def test_who_answers_does_not_decide_a_verdict(branch, base, verdict, looks_worse, answers_differ):
    finding = compare(branch, base)
    assert (finding.verdict, finding.looks_worse) == (verdict, looks_worse)
    assert finding.answers_differ == answers_differ


def test_one_user_with_many_episodes_counts_once():
    finding = compare(thumbs(70, 30) + Tally.of_unit(5000, 5000, 0), thumbs(70, 30))
    assert finding.score.estimate == pytest.approx(70 / 101 - 0.7)
    assert not finding.looks_worse


@given(st.lists(st.none() | st.floats(0, 1), min_size=1, max_size=20))
def test_episodes_tally_alike_one_by_one_and_at_once(scores):
    units = [Tally.of_unit(1, score is not None, score or 0) for score in scores]
    rated = sum((Moments.of(score) for score in scores if score is not None), Moments())
    one_by_one, at_once = sum(units, Tally()), Tally.of_episodes(len(scores), rated)
    for name in ("score", "answered", "good", "bad"):
        gap = getattr(one_by_one - at_once, name)
        assert (gap.count, gap.total, gap.squares) == pytest.approx((0, 0, 0), abs=1e-9)


def test_a_user_keeps_an_arm_and_the_next_rollout_draws_again():
    assert unit_of("e1", "ann") == unit_of("e2", "ann") != unit_of("ann", None)
    first, second = ({n for n in range(4000) if gets_branch(r, 0.2, str(n))} for r in "ab")
    assert len(first) == pytest.approx(800, abs=70)
    assert len(first & second) == pytest.approx(160, abs=40)


def test_each_unpinned_bullet_is_withheld_from_its_share_of_episodes():
    entries = [Entry(name, "", "", 0, 0, name == "pinned") for name in ("a", "b", "pinned")]
    left_out = [withheld(str(n), entries, 0.1) for n in range(4000)]
    assert left_out[:50] == [withheld(str(n), entries, 0.1) for n in range(50)]
    assert sum("a" in ids for ids in left_out) == pytest.approx(400, abs=60)
    assert sum(ids == {"a", "b"} for ids in left_out) == pytest.approx(40, abs=20)
    assert not any("pinned" in ids for ids in left_out)


def test_a_bullet_among_many_needs_more_evidence_than_one_alone():
    suspect = {"bad": BulletTallies(thumbs(1100, 900), thumbs(91, 39))}
    others = {str(n): BulletTallies(thumbs(1100, 900), thumbs(55, 45)) for n in range(49)}
    assert worth_of(suspect)["bad"].verdict == "worse"
    assert worth_of(suspect | others)["bad"].verdict == "unclear"
    assert worth_of(suspect)["bad"].effect == pytest.approx(-0.15)
