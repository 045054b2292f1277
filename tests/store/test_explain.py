"""Sources, evidence, reasons, and what runs that overlap add up to."""

import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from acegit import Playbook
from acegit.playbook.apply import apply_delta
from acegit.playbook.delta import Add, Delta, Update, Vote
from acegit.playbook.diff import diff
from acegit.playbook.ledger import Cast, Ledger, Record
from acegit.store.branches import branch_state, open_branch
from acegit.store.commit_message import own_words
from acegit.store.log import log
from tests.support.deltas import add, update
from tests.support.repo import BULLETS, counts, reasons, shallow_clone


def learn(repo, branch, *operations, **fields):
    delta = Delta("Because.", operations, **fields)
    done = repo.store.write(lambda book, stamp: apply_delta(book, delta, stamp), branch)
    return next(iter(done.change.record.added), None)


def test_why_shows_example_sources_and_evidence_after_a_squash_and_a_fold(repo):
    first = learn(repo, "a", Add("s", "Rule", "2 -> 4"), source="t.csv:1", evidence="Fixed 1 of 1")
    learn(repo, "a", Vote(first, "helpful"), source="t.csv:2", evidence="A vote's reason")
    learn(repo, "a", Vote(first, "harmful"), source="t.csv:3")
    twin = learn(repo, "b", Add("s", "rule."), source="u.csv:9", evidence="Fixed 2 of 3")
    assert Playbook(repo.path).why(first).branch == "a"
    for branch in "ab":
        repo.git("merge", "--squash", branch)
        repo.commit("A forge's own message")
    repo.ace("refine")
    story = json.loads(repo.ace("why", first, "--json").stdout)
    assert story["sources"] == ["t.csv:1", "u.csv:9", "t.csv:2"]
    assert (story["example"], story["evidence"]) == ("2 -> 4", ["Fixed 1 of 1", "Fixed 2 of 3"])
    assert repo.store.read().sources(twin) == tuple(story["sources"])
    told = repo.ace("why", first).stdout
    assert "Sources: t.csv:1; u.csv:9; t.csv:2\nEvidence: Fixed 1 of 1" in told and "2 -> 4" in told


def test_diff_sees_a_changed_example(repo):
    repo.write(f"{BULLETS}/a.yaml", "content: Rule\nexample: one\n")
    repo.commit()
    repo.write(f"{BULLETS}/a.yaml", "content: Rule\nexample: two\n")
    repo.commit()
    ((before, after),) = Playbook(repo.path).diff("HEAD^").changed
    assert (before.example, after.example) == ("one", "two")
    assert "Example: two" in repo.ace("diff", "HEAD^").stdout
    cold, warm = (repo.ace("log", "--json").stdout for _ in range(2))
    assert cold == warm and json.loads(warm)[0]["changes"]["changed"][0]["example"] == "two"


@pytest.mark.parametrize("seed", range(2))
def test_log_gives_what_a_comparison_of_each_commit_with_its_parent_gives(repo, seed):
    chance, store = random.Random(seed), repo.store

    def plan(book, stamp):
        some = chance.sample(sorted(book.bullets), min(2, len(book.bullets)))
        operations = [Add("s", f"Lesson {chance.random()}")] * chance.choice([0, 1, 1])
        operations += [Vote(i, chance.choice(["helpful", "harmful"])) for i in some]
        if some[1:] and chance.random() < 0.3:
            operations.append(
                Update(some[0], f"New {stamp.id}", absorbs=chance.choice(["", some[1]]))
            )
        return apply_delta(book, Delta("", tuple(operations), sample=chance.choice("abcde")), stamp)

    store.write_all([plan] * 16)
    for commit, found in log(store, "HEAD", 16):
        assert found == diff(store.read(commit.parents[0]), store.read(commit.id))


def test_why_follows_the_branch_that_is_asked_about(repo):
    bullet = repo.add("Rule")
    learn(repo, "side", Update(bullet, "Side"))
    repo.apply(update(bullet, "Main"))
    book = Playbook(repo.path)
    for rev, text in (("side", "Side"), ("main", "Main"), ("side", "Side")):
        events = book.why(bullet, rev=rev).events
        assert [event.detail for event in events] == ["Rule", text]
        assert events[-1].commit == repo.git("rev-parse", rev)


def test_three_open_runs_over_one_sample_give_one_vote(repo):
    shared = repo.add("Shared")
    for run in "abc":
        own = learn(repo, run, Add("s", "Twin"), Vote(shared, "helpful"), sample="first")
        learn(repo, run, Vote(own, "helpful"), sample="second")
    learn(repo, "c", Vote(shared, "helpful"), sample="first@2")
    repo.git("merge", "--no-edit", *"abc")
    repo.ace("refine")
    assert counts(repo) == {"Shared": (2, 0), "Twin": (1, 0)}


@given(st.lists(st.tuples(st.sampled_from(["", "s", "t"]), st.sets(st.sampled_from("xyz")))))
def test_a_bullet_has_one_vote_per_sample_and_one_per_delta_without_a_sample(deltas):
    records = [
        Record(f"d{n}", f"{n:05}", sample, votes=tuple(Cast(i, "", 1, 0) for i in ids))
        for n, (sample, ids) in enumerate(deltas)
    ]
    votes = Ledger(lambda: records).totals.votes
    for i in "xyz":
        voters = {sample or n for n, (sample, ids) in enumerate(deltas) if i in ids}
        assert votes.get((i, ""), (0, 0)) == (len(voters), 0)


@pytest.mark.parametrize(
    ("done", "finished", "waiting"),
    [
        ([], False, 2),
        ([("merge", "monday")], True, 0),
        ([("cherry-pick", "-x", "monday")], True, 1),
        ([("merge", "--squash", "monday"), ("commit", "-m", "S"), ("revert", "HEAD")], True, 0),
    ],
)
def test_branches_and_learn_agree_on_what_is_finished(repo, done, finished, waiting, monkeypatch):
    monkeypatch.setenv("GIT_EDITOR", "true")
    for text in ("One", "Two"):
        learn(repo, "monday", Add("s", text), sample=text)
    learn(repo, "feature", Add("s", "No run made this"))
    for command in done:
        repo.git(*command)
    store = repo.store
    state = branch_state(store, repo.git("rev-parse", "monday"), store.read())
    assert (state.finished, len(state.waiting)) == (finished, waiting)
    assert open_branch(store, "monday", ["One"]).name == "monday" + "-part2" * finished
    listed = json.loads(repo.ace("branches", "--json").stdout)
    assert [(b["branch"], b["deltas"]) for b in listed] == [("monday", waiting)] * bool(waiting)


def test_the_words_of_a_stock_revert_or_deletion_become_the_reason(repo, tmp_path):
    kept = repo.add("Kept")
    for operation in (add("Bad"), update(kept, "Worse")):
        repo.apply(operation)
        repo.git("revert", "--no-edit", "HEAD")
        stock = repo.git("log", "-1", "--format=%B")
        repo.git("commit", "--amend", "-m", f"{stock}\n\nWe never\ndo that.")
    repo.git("rm", "-q", f"{BULLETS}/{repo.add('Vague')}.yaml")
    repo.commit("Too vague to act on")
    repo.add("Plain")
    repo.git("revert", "--no-edit", "HEAD")
    expected = dict.fromkeys(["Bad", "Worse"], "We never do that.")
    expected |= {"Vague": "Too vague to act on", "Plain": "It was reverted or deleted in git."}
    assert reasons(repo) == expected
    repo.add("Saves them")
    assert reasons(shallow_clone(repo, tmp_path / "shallow")) == expected


@pytest.mark.parametrize(
    ("message", "words"),
    [
        ('Revert "A"\n\nThis reverts commit 1a2b.\n', ""),
        ('Revert "A" (#4)\n\nReverts team/app#3\n\nSigned-off-by: A <a@example.com>', ""),
        ('Revert "M"\n\nThis reverts commit 1a2b, reversing\nchanges made to 3c4d.\n', ""),
        ('Revert "A"\r\n\r\nThis reverts commit 1a2b. It is wrong.\r\n', "It is wrong."),
        ("Delete playbooks/demo/bullets/a.yaml\n\nOut of date.", "Out of date."),
        ("Drop it\n\nIt misleads.", "Drop it - It misleads."),
        ("Squash a run\n\nAce-Playbook: demo\n", ""),
    ],
)
def test_only_a_persons_own_words_are_a_reason(message, words):
    assert own_words(message) == words
