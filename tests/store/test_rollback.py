"""Promise 5, and the commands that explain."""

import json

import pytest

from tests.support.branches import RUN, on_branch, waiting
from tests.support.deltas import add, delta, remove, update, vote
from tests.support.repo import BULLETS, counts, is_refused, shallow_clone


def folded_pair(repo):
    """A survivor with 1 helpful vote, a folded twin with 2, and the commit that added the twin."""
    survivor = repo.add("Same")
    repo.vote(survivor)
    repo.write(f"{BULLETS}/twin.yaml", "content: same.\ncreated: 2099-01-01\nhelpful: 2\n")
    commit = repo.commit()
    repo.ace("refine")
    assert counts(repo) == {"Same": (3, 0)}
    return survivor, commit


def test_a_file_deleted_in_a_squashed_pull_request_is_rejected(repo, tmp_path):
    on_branch(repo, [add("Bad"), add("Good")])
    bad, _ = repo.bullets(RUN)
    repo.git("merge", "--squash", RUN)
    repo.git("rm", "-qf", f"{BULLETS}/{bad}.yaml")
    repo.commit("A forge's own message")
    assert is_refused(shallow_clone(repo, tmp_path / "shallow"), "bad.")
    repo.ace("restore", bad)
    assert set(counts(repo)) == {"Bad", "Good"}


def test_a_stock_revert_is_a_rejection_that_the_next_write_saves(repo, tmp_path):
    bad = repo.add("Bad")
    repo.git("revert", "--no-edit", "HEAD")
    early = shallow_clone(repo, tmp_path / "early")
    assert "shallow" in early.ace("apply", "-", stdin=delta(add("Other"))).stderr
    assert is_refused(repo, "BAD")
    repo.add("Unrelated")
    assert (repo.path / f"playbooks/demo/rejected/{bad}.yaml").exists()
    assert is_refused(shallow_clone(repo, tmp_path / "late"), "Bad")
    early.git("fetch", "-q", "--unshallow")
    assert is_refused(early, "Bad")


def test_two_branches_that_save_the_same_rejection_merge(repo):
    repo.add("Bad")
    repo.git("revert", "--no-edit", "HEAD")
    on_branch(repo, [add("Theirs")])
    repo.add("Ours")
    repo.git("merge", "--no-edit", RUN)
    assert set(counts(repo)) == {"Theirs", "Ours"}


def test_what_a_model_removed_may_be_learned_again(repo):
    repo.apply(remove(repo.add("Maybe")))
    assert not is_refused(repo, "Maybe")


def test_a_new_playbook_of_an_old_name_starts_clean(repo):
    repo.add("Lesson")
    repo.git("rm", "-rq", "playbooks")
    repo.commit()
    repo.ace("init", "demo")
    assert not is_refused(repo, "Lesson")


def test_restore_brings_back_the_votes_too(repo):
    bullet = repo.add("Bad")
    repo.vote(bullet, increment=2)
    before = repo.ace("render").stdout
    repo.ace("revert", bullet, "--reason", "It misleads.")
    assert is_refused(repo, "Bad") and "Bad" in repo.ace("list", "--rejected").stdout
    assert "already" in repo.ace("revert", bullet).stderr
    repo.ace("restore", bullet)
    assert (repo.ace("render").stdout, repo.ace("list", "--rejected").stdout) == (before, "")


def test_one_delta_of_a_squash_is_reverted_after_an_edit(repo):
    shared = repo.add("Shared")
    bad, _ = on_branch(repo, [add("Bad"), vote(shared, "harmful")], [add("Good"), vote(shared)])
    repo.ace("merge", RUN, "--squash")
    repo.apply(update(list(repo.bullets())[1], "Bad, reworded"))
    repo.ace("revert", bad)
    assert counts(repo) == {"Shared": (1, 0), "Good": (0, 0)}
    assert is_refused(repo, "Bad, reworded") and is_refused(repo, "Bad")


@pytest.mark.parametrize("stock", [True, False])
def test_a_reverted_rewrite_is_undone_and_not_made_again(repo, stock):
    a, b = repo.add("A"), repo.add("B")
    repo.vote(a, "harmful")
    before = repo.ace("render").stdout
    commit = repo.apply(update(a, "Worse"), remove(b))
    repo.git("revert", "--no-edit", commit) if stock else repo.ace("revert", commit)
    repo.apply(update(a, "Worse"))
    assert repo.ace("render").stdout == before


def test_reverting_a_revert_brings_it_all_back(repo):
    shared = repo.add("Shared")
    commit = repo.apply(add("New"), vote(shared))
    before = repo.ace("render").stdout
    repo.ace("revert", commit)
    repo.ace("revert", "HEAD")
    assert (repo.ace("render").stdout, repo.ace("list", "--rejected").stdout) == (before, "")


@pytest.mark.parametrize("by_commit", [True, False])
def test_reverting_a_folded_bullet_removes_the_lesson(repo, by_commit):
    _, commit = folded_pair(repo)
    repo.ace("revert", commit if by_commit else "twin")
    repo.ace("refine")
    assert counts(repo) == {} and is_refused(repo, "Same")


@pytest.mark.parametrize("undo", ["stock", "revert", "restore"])
def test_an_undone_fold_is_not_made_again(repo, undo, tmp_path):
    folded_pair(repo)
    if undo == "stock":
        repo.git("revert", "--no-edit", "HEAD")
    else:
        repo.ace(undo, "HEAD" if undo == "revert" else "twin")
    repo.ace("refine")
    repo.add("Other")
    clone = shallow_clone(repo, tmp_path / "shallow")
    clone.ace("refine")
    assert counts(clone) == {"Same": (1, 0), "same.": (2, 0), "Other": (0, 0)}


def test_an_unfolded_bullet_that_is_removed_leaves_its_survivor_no_votes(repo):
    folded_pair(repo)
    repo.ace("restore", "twin")
    repo.apply(remove("twin"))
    assert counts(repo) == {"Same": (1, 0)}


def test_reject_turns_down_a_whole_branch(repo):
    old = repo.add("Old")
    on_branch(repo, [add("Bad")], [update(old, "Worse")])
    assert "never merged" in repo.ace("revert", RUN, code=1).stderr
    repo.ace("reject", RUN)
    assert is_refused(repo, "Bad") and is_refused(repo, "Worse") and waiting(repo) == []
    assert "nothing left" in repo.ace("reject", RUN).stderr
    assert "was rejected" in repo.ace("merge", RUN, code=1).stderr
    repo.ace("revert", "HEAD")
    repo.ace("merge", RUN)
    assert set(counts(repo)) == {"Bad", "Worse"}


def test_why_tells_the_whole_story(repo):
    survivor, _ = folded_pair(repo)
    repo.apply(update(survivor, "Sane"), reasoning="It was vague.")
    file = repo.path / BULLETS / f"{survivor}.yaml"
    file.write_text(file.read_text().replace("Sane", "Safe"))
    repo.commit("Fix a typo")
    repo.ace("compact", "--keep", "0")
    story = json.loads(repo.ace("why", survivor, "--json").stdout)
    assert [e["kind"] for e in story["events"]] == ["added", "vote", "folded", "updated", "edited"]
    assert (story["content"], story["helpful"]) == ("Safe", 0)
    told = repo.ace("why", survivor).stdout
    assert all(part in told for part in ("A test says so.", "It was vague.", "Fix a typo"))
    assert f"folded into {survivor}" in repo.ace("why", "twin").stdout
    assert "no bullet" in repo.ace("why", "nothing", code=1).stderr


def test_log_and_diff_speak_of_bullets_and_votes(repo):
    a, b, c = map(repo.add, "ABC")
    repo.apply(vote(a, "harmful", 2), update(b, "B2"), remove(c), add("D\x1b[2J"))
    found = json.loads(repo.ace("diff", "HEAD^", "HEAD", "--json").stdout)
    assert found["votes"] == [{"id": a, "helpful": 0, "harmful": 2}]
    assert [(e["before"]["content"], e["content"]) for e in found["changed"]] == [("B", "B2")]
    assert ([e["id"] for e in found["removed"]], len(found["added"])) == ([c], 1)
    entries = json.loads(repo.ace("log", "--json").stdout)
    assert (len(entries), entries[0]["changes"], entries[0]["commit"]) == (5, found, repo.head)
    for told in (repo.ace("log").stdout, repo.ace("diff", "HEAD^").stdout):
        assert f"* [{a}] harmful +2" in told and "\x1b" not in told
