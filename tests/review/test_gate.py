"""A change that makes the served context worse must not pass, however it goes about it."""

import re
from collections import Counter

import pytest

from acegit.data.sample import Sample
from acegit.evaluate.run import Outcome
from acegit.review.scoring import paired
from tests.support.forges import LESSONS, learned, teach, tickets
from tests.support.repo import SETTINGS
from tests.support.reviews import on_topic, review
from tests.support.scripted import Http, completion, prompt_of, role_of

TEMPLATES = "playbooks/demo/templates"
OWN_PROMPT = (
    "{% block system %}{% for b in bullets %}{{ b.content }}{% endfor %}{% endblock %}"
    "{% block user %}{{ task }}{% endblock %}"
)


@pytest.fixture
def bullet(repo, server):
    teach(server, LESSONS)
    repo.write("test.jsonl", tickets(*["refunds"] * 10))
    repo.commit()
    return repo.add(LESSONS["refunds"])


def scored(repo, *options, code=1):
    return review(repo, "--data", "test.jsonl", *options, code=code)


def test_a_budget_that_drops_the_bullets_fails(repo, bullet):
    on_topic(repo)
    repo.write(SETTINGS, "format: 1\nrefine: {budget: 5}\n")
    repo.commit()
    page = scored(repo)
    assert "Regression: 1.00 → 0.00" in page
    assert "refine will propose to drop 1 of 1 bullet" in page


def test_votes_that_remove_a_bullet_only_together_with_the_bases_fail(repo, bullet):
    on_topic(repo)
    repo.vote(bullet, "harmful", 2)
    assert "No clear difference" in scored(repo, code=0)
    repo.git("switch", "--quiet", "main")
    repo.vote(bullet, "harmful")
    page = scored(repo)
    assert "Regression: 1.00 → 0.00" in page
    assert f"**Refine will remove** `{bullet}`" in page


def test_what_the_base_gained_meanwhile_is_on_both_sides(repo, bullet):
    learned(repo, "topic", "Be kind.")
    repo.add(LESSONS["parcels"])
    repo.write("test.jsonl", tickets("refunds", "parcels"))
    assert "No clear difference: 1.00 → 1.00" in scored(repo, code=0)


def test_replies_that_only_the_change_cuts_off_count_against_it(repo, bullet, server):
    repo.write("test.jsonl", tickets(*["refunds"] * 30))
    learned(repo, "topic", "Think at great length.")

    def cut_off(body):
        if re.search(r"great length.*number [0-5]\b", prompt_of(body), re.S):
            return Http(200, completion('{"reasoning": "Hm', finish="length"))
        return None

    server.intercept = cut_off
    page = scored(repo)
    assert "Regression: 1.00 → 0.80" in page
    assert "failed only with the change:** 6 samples" in page


@pytest.mark.parametrize("on_base", [False, True])
def test_a_generator_that_prints_the_bullets_does_not_hide_a_lost_context(repo, bullet, on_base):
    if not on_base:
        on_topic(repo)
    repo.write(f"{TEMPLATES}/generator.j2", OWN_PROMPT)
    repo.commit()
    if on_base:
        on_topic(repo)
    for context in ("", "Do your best."):
        repo.write(f"{TEMPLATES}/context.j2", context)
        repo.commit()
        assert "Regression: 1.00 → 0.00" in scored(repo)


def test_a_description_that_is_not_served_does_not_stand_in_for_a_bullet(repo, bullet):
    on_topic(repo)
    repo.write(SETTINGS, f"format: 1\ndescription: {LESSONS['refunds']}\n")
    repo.git("rm", "--quiet", f"playbooks/demo/bullets/{bullet}.yaml")
    repo.commit()
    assert "Regression: 1.00 → 0.00" in scored(repo)


def test_a_change_cannot_supply_its_labels(repo, bullet, tmp_path):
    on_topic(repo)
    repo.git("rm", "--quiet", f"playbooks/demo/bullets/{bullet}.yaml")
    labels = tickets(*["refunds"] * 10).replace("refunds-desk", "front-desk")
    repo.write("test.jsonl", labels)
    repo.commit()
    (tmp_path / "copy.jsonl").write_text(labels)
    for data in ("test.jsonl", tmp_path / "copy.jsonl"):
        said = repo.ace("review", "main", "topic", "--data", data, code=1).stderr
        assert "the change edits test.jsonl, which would then grade it" in said
    repo.git("switch", "--quiet", "main")
    assert "Regression: 1.00 → 0.00" in scored(repo)


def test_trials_are_paired_by_task_and_are_not_more_tasks(repo, bullet, server):
    repo.write("test.jsonl", tickets("refunds", "refunds"))
    learned(repo, "topic", "Toss a coin.")
    seen = Counter()

    def every_other(body):
        prompt = prompt_of(body)
        seen[prompt] += 1
        if role_of(body) == "generator" and "coin" in prompt and seen[prompt] % 2:
            return Http(200, completion('{"final_answer": "front-desk"}'))
        return None

    server.intercept = every_other
    page = scored(repo, "--trials", 4, "--concurrency", 1, code=0)
    assert "| 2 | 1.00 | 0.50 |" in page
    assert "pass@4: 1.00 → 1.00. pass^4: 1.00 → 0.00." in page


@pytest.mark.parametrize(
    ("old", "new", "means"),
    [
        ([1, 1], [1, None], (1, 0.5)),
        ([1, None], [None, 1], (1, 1)),
        ([1, None], [None, None], (1, 0)),
        ([None, None], [1, 1], None),
    ],
)
def test_only_failures_beyond_the_bases_score_zero(old, new, means):
    pair = paired(*([Outcome(Sample(""), score=s) for s in side] for side in (old, new)))
    assert (pair and (pair.before, pair.after)) == means
