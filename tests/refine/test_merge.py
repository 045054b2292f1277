from tests.support.branches import RUN, both_ways, on_branch, waiting
from tests.support.deltas import add, remove, update, vote
from tests.support.repo import BULLETS, counts


@both_ways
def test_merge_refines_in_one_move_and_only_once(repo, flags):
    shared = repo.add("Shared")
    on_branch(repo, [add("Twice"), vote(shared)], [add("Own")], reasoning="The branch's reason.")
    repo.apply(add("twice."), vote(shared))
    before, moves = repo.head, len(repo.git("reflog", "main").splitlines())
    assert waiting(repo) == [RUN]
    repo.ace("merge", RUN, *flags)
    assert counts(repo) == {"Shared": (2, 0), "Twice": (0, 0), "Own": (0, 0)}
    assert len(repo.git("reflog", "main").splitlines()) == moves + 1
    if flags:
        assert repo.git("log", "-1", "--format=%P") == before
        assert "* Own\n  The branch's reason." in repo.git("log", "-1", "--format=%B")
    else:
        assert repo.git("rev-parse", "HEAD^^1", "HEAD^^2") == repo.git("rev-parse", before, RUN)
    head = repo.head
    assert "Nothing to merge" in repo.ace("merge", RUN, *flags).stderr
    assert (repo.head, waiting(repo), repo.git("status", "--porcelain")) == (head, [], "")


def test_a_branch_that_goes_on_after_a_squash_brings_only_what_is_new(repo):
    on_branch(repo, [add("Edited"), add("Dropped")])
    repo.ace("merge", RUN, "--squash")
    edited, dropped = repo.bullets()
    repo.apply(update(edited, "Edited later"), remove(dropped))
    on_branch(repo, [add("Late")])
    repo.ace("merge", RUN)
    assert set(counts(repo)) == {"Edited later", "Late"}


def test_a_reverted_squash_is_not_merged_again(repo):
    shared = repo.add("Shared")
    on_branch(repo, [add("Bad"), vote(shared)])
    repo.ace("merge", RUN, "--squash")
    repo.git("revert", "--no-edit", "HEAD")
    repo.ace("merge", RUN)
    assert counts(repo) == {"Shared": (0, 0)}


def test_a_cherry_pick_does_not_hide_the_rest_of_the_branch(repo):
    repo.git("checkout", "-qb", RUN)
    repo.write(f"{BULLETS}/mine.yaml", "content: By hand\n")
    repo.commit()
    picked, _ = on_branch(repo, [add("Picked")], [add("Left")])
    repo.git("cherry-pick", picked)
    repo.ace("merge", RUN)
    assert set(counts(repo)) == {"By hand", "Picked", "Left"}


def test_a_deletion_beats_an_edit_from_either_side_but_not_a_pin(repo):
    a, b, c = map(repo.add, "ABC")
    on_branch(repo, [update(a, "A2"), remove(b), remove(c)])
    repo.apply(remove(a), update(b, "B2"))
    repo.write(f"{BULLETS}/{c}.yaml", "content: C\npinned: true\n")
    repo.commit()
    repo.ace("merge", RUN)
    assert set(counts(repo)) == {"C"}


def test_two_edits_of_one_bullet_go_to_a_person(repo):
    bullet = repo.add("A")
    on_branch(repo, [update(bullet, "Theirs"), add("Other")])
    head = repo.apply(update(bullet, "Ours"))
    assert f"{bullet}.yaml" in repo.ace("merge", RUN, code=1).stderr
    assert (repo.head, repo.git("status", "--porcelain")) == (head, "")


@both_ways
def test_a_lesson_rejected_since_the_branch_began_does_not_arrive(repo, flags):
    on_branch(repo, [add("Bad idea"), add("Good idea")])
    repo.ace("revert", repo.add("bad idea!"))
    repo.ace("merge", RUN, *flags)
    assert set(counts(repo)) == {"Good idea"}


def test_a_restore_on_a_branch_arrives(repo):
    bullet = repo.add("Second chance")
    repo.ace("revert", bullet)
    repo.git("checkout", "-qb", RUN)
    repo.ace("restore", bullet)
    repo.git("checkout", "-q", "main")
    repo.ace("merge", RUN)
    assert set(repo.bullets()) == {bullet}


def test_files_outside_the_playbook_come_along(repo):
    repo.git("checkout", "-qb", RUN)
    repo.write("app/main.py", "new\n")
    repo.commit()
    on_branch(repo, [add("Lesson")])
    repo.ace("merge", RUN)
    assert (repo.path / "app/main.py").read_text() == "new\n"


def test_two_branches_compact_and_every_vote_counts_once(repo):
    bullet = repo.add("A")
    old = repo.vote(bullet, increment=10)
    repo.git("checkout", "-qb", RUN)
    for _ in range(2):
        repo.vote(bullet)
        rendered = repo.ace("render").stdout
        repo.ace("compact", "--keep", "0")
        assert repo.ace("render").stdout == rendered
        assert len(list((repo.path / "playbooks/demo/ledger").iterdir())) == 1
        repo.git("checkout", "-q", "main")
    repo.git("merge", "--no-edit", RUN)
    assert counts(repo) == {"A": (12, 0)}
    repo.ace("revert", old)
    assert counts(repo) == {"A": (2, 0)}


def test_a_stock_revert_on_a_branch_holds_against_a_pack(repo):
    voted = repo.vote(repo.add("A"))
    repo.git("checkout", "-qb", RUN)
    repo.git("revert", "--no-edit", voted)
    repo.git("checkout", "-q", "main")
    repo.ace("compact", "--keep", "0")
    repo.ace("merge", RUN, "--squash")
    assert counts(repo) == {"A": (0, 0)}
