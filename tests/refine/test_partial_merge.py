"""Merging some of a run's lessons."""

import pytest

from acegit.refine.merge import merge
from tests.support.branches import RUN, both_ways, on_branch, waiting
from tests.support.deltas import add, remove, update, vote
from tests.support.repo import BULLETS, counts

LATER = f"{RUN}-later"


def ids(repo, rev=RUN):
    return {bullet["content"]: i for i, bullet in repo.bullets(rev).items()}


def rejected(repo):
    return {entry.content for entry in repo.store.read_with_rejections().turned_down}


def test_what_is_left_out_is_rejected_and_stock_revert_still_works(repo):
    old = repo.add("Old")
    first, second, _ = on_branch(repo, [add("A"), add("B"), vote(old)], [add("C")], [add("D")])
    by_text = ids(repo)
    shown = repo.ace("merge", RUN, "--only", f"{by_text['A']},[{by_text['C']}]").stdout
    assert f"x [{by_text['B']}] (rejected) B" in shown
    assert counts(repo) == {"Old": (1, 0), "A": (0, 0), "C": (0, 0)}
    assert (rejected(repo), waiting(repo)) == ({"B", "D"}, [])
    repo.git("revert", "--no-edit", first, second)
    assert (counts(repo), rejected(repo)) == ({"Old": (0, 0)}, {"A", "B", "C", "D"})


@both_ways
def test_deferred_lessons_merge_later_with_their_ids_votes_and_reasons(repo, flags):
    edited, removed = repo.add("Edited"), repo.add("Removed")
    changes = [add("Now"), add("Later")], [update(edited, "Edited!?!x"), remove(removed)]
    on_branch(repo, *changes, reasoning="The run's reason.")
    later = ids(repo)["Later"]
    on_branch(repo, [vote(later)])
    assert LATER in repo.ace("merge", RUN, "--only", ids(repo)["Now"], "--defer", *flags).stdout
    assert set(counts(repo)) == {"Edited", "Removed", "Now"}
    assert (rejected(repo), waiting(repo)) == (set(), [LATER])
    lesson = repo.git("log", "-1", "--format=%H", LATER, "--", f"{BULLETS}/{later}.yaml")
    assert "The run's reason." in repo.git("show", "-s", lesson)
    repo.ace("merge", LATER, *flags)
    assert counts(repo) == {"Edited!?!x": (0, 0), "Now": (0, 0), "Later": (1, 0)}
    assert later in repo.bullets()
    repo.git("revert", "--no-edit", lesson)
    assert rejected(repo) == {"Later"}


def test_a_dropped_rewrite_or_removal_leaves_the_bullet_as_it_was(repo):
    edited, removed = repo.add("Edited"), repo.add("Removed")
    repo.vote(edited, "harmful")
    on_branch(repo, [update(edited, "Worse"), remove(removed), add("New")])
    repo.ace("merge", RUN, "--except", edited, "--except", removed)
    assert counts(repo) == {"Edited": (0, 1), "Removed": (0, 0), "New": (0, 0)}
    assert rejected(repo) == {"Worse"}


def test_a_bullet_that_was_folded_into_a_dropped_one_stays(repo):
    repo.add("Twin")
    repo.git("switch", "-qc", RUN)
    repo.write(f"{BULLETS}/mine.yaml", "content: twin\n")
    repo.commit()
    repo.ace("refine")
    repo.git("switch", "-q", "main")
    repo.ace("merge", RUN, "--except", "mine")
    assert set(counts(repo)) == {"Twin"}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--only", "str-zzzzzz"), "has no lesson str-zzzzzz"),
        (("--only", ""), "needs at least one id"),
        (("--only", "a", "--except", "b"), "only one of"),
        (("--defer",), "--defer needs"),
    ],
)
def test_a_wrong_choice_merges_nothing(repo, flags, message):
    on_branch(repo, [add("A")])
    assert message in repo.ace("merge", RUN, *flags, code=2).stderr
    assert repo.bullets() == {}


def test_a_person_steps_through_the_lessons(repo, monkeypatch):
    on_branch(repo, *([add(text)] for text in "ABCD"), reasoning="It failed twice.")
    monkeypatch.setenv("VISUAL", "sh -c 'echo C, password=hunter2Hunter2x > \"$0\"'")
    assert "nothing was merged" in repo.ace("merge", RUN, "-i", stdin="k\nq\n", code=1).stderr
    assert repo.bullets() == {}
    asked = repo.ace("merge", RUN, "-i", stdin="keep\nwhat\nd\ne\nl\n").stderr
    assert "4/4" in asked and "Reasoning: It failed twice." in asked
    assert [text[:11] for text in counts(repo)] == ["A", "C, password"]
    assert "hunter2" not in repo.git("log", "-p")
    assert rejected(repo) == {"B"} and "D" in ids(repo, LATER)


@both_ways
def test_an_edited_lesson_keeps_neither_votes_nor_example(repo, monkeypatch, flags):
    on_branch(repo, [{**add("Send refunds to sales."), "example": "A refund? -> sales"}])
    lesson = ids(repo)["Send refunds to sales."]
    on_branch(repo, [vote(lesson, increment=4), vote(lesson, "harmful", 2)])
    monkeypatch.setenv("VISUAL", "sh -c 'echo Send refunds to returns. > \"$0\"'")
    said = repo.ace("merge", RUN, "-i", *flags, stdin="e\n").stderr
    assert counts(repo) == {"Send refunds to returns.": (0, 0)}
    assert "sales" not in repo.ace("render").stdout
    assert "loses its 4 helpful votes and its example" in said


@both_ways
def test_a_rejection_by_git_rm_is_reported(repo, flags):
    on_branch(repo, [add("Kept"), add("Deleted")])
    deleted = ids(repo)["Deleted"]
    repo.git("switch", "-q", RUN)
    repo.git("rm", f"{BULLETS}/{deleted}.yaml")
    repo.commit()
    repo.git("switch", "-q", "main")
    merged = merge(repo.store, RUN, bool(flags))
    assert [entry.id for entry in merged.difference.rejected] == [deleted]
    assert [entry.content for entry in merged.difference.added] == ["Kept"]
    assert (merged.commit, merged.refined) == (repo.head, None)
