"""A cut to the budget lands unreviewed only where the votes decide it."""

import json

import pytest

from acegit import Playbook
from acegit.text import count_tokens
from tests.support.branches import RUN, on_branch, waiting
from tests.support.classroom import jsonl, tasks, teach
from tests.support.deltas import add, vote
from tests.support.repo import BULLETS, SETTINGS

RULES = [f"Send parcels of kind {n} to desk {n}, and tell the customer." for n in range(6)]


def fill(repo):
    """Add the rules. Return their ids, and a budget that holds half of them."""
    repo.apply(*map(add, RULES[:3]))
    budget = count_tokens(repo.ace("render").stdout) + 5
    repo.apply(*map(add, RULES[3:]))
    return list(repo.bullets()), budget


def refine(repo, *options):
    return json.loads(repo.ace("refine", "--json", *options).stdout)


def test_without_votes_the_cut_waits_and_the_rest_lands(repo):
    ids, budget = fill(repo)
    repo.write(f"{BULLETS}/twin.yaml", f"content: {RULES[0]}\ncreated: 2999-01-01T00:00:00Z\n")
    head = repo.commit()
    assert refine(repo, "--budget", budget, "--dry-run")["branch"]
    assert (repo.head, waiting(repo)) == (head, [])
    result = refine(repo, "--budget", budget)
    assert list(repo.bullets()) == ids
    assert len(result["removed"]) == 3
    assert result["branch"] in repo.ace("refine", "--budget", budget).stderr
    assert waiting(repo) == [result["branch"]]
    repo.ace("merge", result["branch"])
    assert len(repo.bullets()) == 3


def test_equal_votes_decide_nothing(repo):
    ids, budget = fill(repo)
    repo.apply(*map(vote, ids))
    assert refine(repo, "--budget", budget)["branch"]
    assert list(repo.bullets()) == ids


def test_a_cut_that_the_votes_decide_lands(repo):
    ids, budget = fill(repo)
    repo.apply(*(vote(i, increment=3) for i in ids[:3]), *map(vote, ids[3:]))
    assert refine(repo, "--budget", budget)["branch"] is None
    assert list(repo.bullets()) == ids[:3]


def test_no_review_cuts_here(repo):
    _, budget = fill(repo)
    assert refine(repo, "--budget", budget, "--no-review")["commit"] == repo.head
    assert len(repo.bullets()) == 3


def test_a_merge_does_not_cut_on_a_guess(repo):
    _, budget = fill(repo)
    repo.write(SETTINGS, f"format: 1\nrefine: {{budget: {budget}}}\n")
    repo.commit()
    on_branch(repo, [add("Be kind.")])
    merged = Playbook(repo.path).merge(RUN)
    assert len(repo.bullets()) == 7
    assert waiting(repo) == [merged.cut]
    assert count_tokens(repo.ace("render", "--rev", merged.cut).stdout) <= budget


@pytest.mark.parametrize("flags", [("--merge",), ("--branch", "main")])
def test_a_run_that_nobody_reviews_does_not_cut_on_a_guess(repo, server, flags):
    teach(server)
    ids, budget = fill(repo)
    repo.write(SETTINGS, f"format: 1\nrefine: {{budget: {budget}}}\n")
    repo.write("train.jsonl", jsonl(tasks("refund")))
    repo.commit()
    repo.ace("learn", "train.jsonl", *flags)
    assert set(ids) < set(repo.bullets())
