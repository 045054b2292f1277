import json
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from acegit.evaluate.effects import estimate_effects, random_masks
from acegit.evaluate.stats import e_value
from tests.support.planted import add_all, fillers, obedient, write_data


@pytest.fixture
def data(repo, server):
    server.script["generator"] = obedient()
    return write_data(repo)


def test_harm_is_found_whatever_the_votes_say_and_removed_on_a_branch(repo, server, data):
    useful, wrong, *idle = add_all(repo, "Send fraud to cedar.", "Send login to oak.", *fillers(18))
    head = repo.vote(wrong, "helpful", 9)
    result = repo.ace("ablate", data, "--json", "--branch", "prune")
    rows = {row["id"]: row for row in json.loads(result.stdout)}
    assert "at most 180 calls" in result.stderr.split("Cost")[0]
    assert len(server.requests) <= 180
    assert next(iter(rows)) == wrong
    assert [i for i, row in rows.items() if row["proven_harmful"]] == [wrong]
    for bullet_id, truth in {wrong: -1 / 3, useful: 1 / 3, **dict.fromkeys(idle, 0)}.items():
        low, high = rows[bullet_id]["interval"]
        assert low <= truth <= high
        assert rows[bullet_id]["effect"] == pytest.approx(truth, abs=0.03)
    assert repo.head == head
    assert repo.bullets().keys() - repo.bullets("prune").keys() == {wrong}
    assert "val.jsonl" in repo.store.read("prune").rejected[wrong].reason


def test_noise_accuses_nobody_and_makes_no_branch(repo, server, data):
    server.script["generator"] = obedient(noise=0.15)
    add_all(repo, *fillers(10))
    result = repo.ace("ablate", data, "--branch", "prune")
    assert "Proven harmful: none" in result.stderr
    assert f"acegit shrink {data} --branch prune" in result.stderr
    assert repo.git("branch", "--list", "prune") == ""


def test_a_bullet_that_helps_more_than_it_hurts_is_not_harmful(repo, server):
    server.script["generator"] = obedient()
    data = write_data(repo, 2)
    data.write_text(data.read_text() + '{"question": "ticket 9: fraud", "answer": "cedar"}\n' * 3)
    mixed = add_all(repo, "Send fraud to cedar. Send login to oak.", *fillers(3))[0]
    best = json.loads(repo.ace("ablate", data, "--json").stdout)[-1]
    assert (best["id"], best["proven_harmful"]) == (mixed, False)
    assert best["effect"] == pytest.approx(3 / 9, abs=0.05)


def test_a_pinned_bullet_is_measured_but_stays(repo, data):
    repo.write("playbooks/demo/bullets/rule.yaml", "content: Send login to oak.\npinned: true\n")
    repo.commit()
    result = repo.ace("ablate", data, "--branch", "prune")
    assert "[rule] HARMFUL" in result.stdout
    assert "Pinned, so left to you: rule" in result.stderr
    assert repo.git("branch", "--list", "prune") == ""


def test_a_small_budget_is_kept_by_taking_fewer_samples(repo, server, data):
    add_all(repo, "Send login to oak.", *fillers(5))
    assert "on 5 samples of 12" in repo.ace("ablate", data, "--calls", 41).stderr
    assert len(server.requests) <= 41


def test_mistakes_are_refused_before_any_call(repo, server, data):
    assert "no bullet to measure" in repo.ace("ablate", data, code=1).stderr
    add_all(repo, *fillers(2))
    for options, cause in (
        (("--branch", "main"), "exists already"),
        (("--branch", "a..b"), "cannot be the name"),
        (("--calls", 3), "fewer than 8 calls"),
    ):
        assert cause in repo.ace("ablate", data, *options, code=1).stderr
    assert not server.requests


SCORES = st.sampled_from([None, 0.0, 0.3, 1.0])


@given(st.lists(st.lists(SCORES, min_size=6, max_size=6), min_size=1, max_size=5), st.integers())
def test_an_effect_lies_in_its_interval_and_turns_round_with_the_scores(scores, seed):
    chance = Random(seed)
    masks = [random_masks(4, 6, chance) for _ in scores]
    turned = [[None if s is None else 1 - s for s in row] for row in scores]
    both = zip(
        estimate_effects("abcd", masks, scores),
        estimate_effects("abcd", masks, turned),
        strict=True,
    )
    for one, other in both:
        assert -1 <= one.effect.low <= one.effect.effect <= one.effect.high <= 1
        assert one.effect.effect == pytest.approx(-other.effect.effect, abs=1e-6)


def test_partial_scores_show_a_small_harm():
    chance = Random(1)
    masks = [random_masks(30, 12, chance) for _ in range(10)]
    scores = [
        [0.9 - 0.1 * (sample_masks[7] >> turn & 1) for turn in range(12)] for sample_masks in masks
    ]
    effect = estimate_effects([str(n) for n in range(30)], masks, scores)[7].effect
    assert effect.effect == pytest.approx(-0.1, abs=0.005)
    assert effect.high < 0


@given(st.lists(st.sampled_from([-1.0, -0.2, 0.0, 1.0]), max_size=20))
def test_the_bet_on_harm_is_fair_when_a_rise_is_as_likely_as_a_fall(seen):
    after = (e_value([*seen, -1.0]) + e_value([*seen, 1.0])) / 2
    assert after == pytest.approx(e_value(seen))


def test_a_rule_that_only_overrules_a_right_one_is_suspected():
    """Without the right rule the answer is wrong anyway, so it explains most of the scores."""
    suspected = 0
    for seed in range(20):
        chance = Random(seed)
        masks = [random_masks(16, 10, chance) for _ in range(4)]
        scores = [[float((h[0] & ~h[1]) >> turn & 1) for turn in range(10)] for h in masks]
        right, wrong, *_ = estimate_effects([str(n) for n in range(16)], masks, scores)
        assert not right.hurt_tasks
        suspected += bool(wrong.hurt_tasks)
    assert suspected >= 19
