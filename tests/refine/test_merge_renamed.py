import pytest

from tests.support.branches import RUN, on_branch, waiting
from tests.support.deltas import add, vote
from tests.support.repo import counts, rename


@pytest.mark.parametrize("how", [(), ("--squash",)])
def test_a_run_from_before_a_rename_is_merged_into_the_new_folder(repo, how):
    old = repo.add("Old")
    on_branch(repo, [add("New"), vote(old)], [add("Bad")])
    bad = list(repo.bullets(RUN))[-1]
    rename(repo)
    repo.ace("merge", RUN, "--except", bad, *how)
    assert counts(repo) == {"Old": (1, 0), "New": (0, 0)}
    assert repo.git("ls-tree", "--name-only", "HEAD:playbooks") == "support"
    assert waiting(repo) == [] and "Bad" in repo.ace("list", "--rejected").stdout
