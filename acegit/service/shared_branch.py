"""The review branch that all instances share. The remote holds it, and a push is the commit.

An instance builds on a scratch copy of the branch, and an episode is done only once the remote has
taken its push. The remote refuses a push that is behind, so even two instances that both take
themselves for the learner cannot commit one episode twice.
"""

from collections.abc import Mapping
from copy import copy

from acegit.ace.case import Proposal
from acegit.errors import GitError
from acegit.playbook.snapshot import Snapshot
from acegit.review.condense import MOST_FILES, condense, size_of
from acegit.serve.learner import Paused
from acegit.serve.review_branch import ReviewBranch, Target
from acegit.serve.suggest import MOST_UNREVIEWED
from acegit.service.upstream import Upstream, tips
from acegit.store.branches import branch_state
from acegit.store.copy_commits import run_commits
from acegit.store.store import Committed, Store

_PUSHES = 3


def branch_prefix(playbook: str) -> str:
    return f"ace/{playbook}/service-"


class SharedBranch:
    def __init__(self, store: Store, upstream: Upstream) -> None:
        self.store = store
        self._upstream = upstream
        self._pushed = branch_prefix(store.name)
        # Under another name, because a person may check the real one out in this clone.
        self._scratch = f"ace/{store.name}/outgoing-"
        self._copy = ReviewBranch(store, upstream.trunk, "outgoing", trunks=[upstream.trunk])

    def scoped(self, scope: str) -> "SharedBranch":
        branch = copy(self)
        branch._copy = self._copy.scoped(scope)
        return branch

    def current(self) -> Snapshot:
        target = self._pull()
        if target.tip and self._is_full(target, target.tip):
            raise Paused(f"{self._name_of(target)} is full; merge or reject it")
        return self._copy.book(target)

    def has_learned(self, key: str, book: Snapshot, *, retried: bool) -> bool:
        # Not from this clone's history, which also has the commits that were never pushed.
        return self._copy.has_learned(key, book, retried=False)

    def land_group(
        self, proposals: Mapping[str, Proposal], seen: Snapshot
    ) -> list[Committed | None]:
        for _ in range(_PUSHES - 1):
            try:
                return self._land_and_push(proposals, seen)
            except GitError:
                continue  # A reviewer may have pushed or merged just now.
        return self._land_and_push(proposals, seen)

    def _land_and_push(
        self, proposals: Mapping[str, Proposal], seen: Snapshot
    ) -> list[Committed | None]:
        git = self.store.git
        target = self._pull()
        landed = self._copy.land_group(proposals, seen)
        tip = git.find(f"refs/heads/{target.branch}")
        if tip is None or tip == target.tip:
            return landed
        start = target.tip or target.approved.commit
        commits = run_commits(git, tip, start)
        if len(commits) > 1:
            tip = condense(git, start, commits, lambda notice: None)
        with self._upstream.lock:
            self._upstream.remote.push(tip, self._name_of(target), replacing=target.tip)
        for branch in tips(git, "refs/heads", self._scratch):
            if branch != target.branch:
                git.run("update-ref", "-d", f"refs/heads/{branch}")
        git.run("update-ref", f"refs/heads/{target.branch}", tip)
        return landed

    def _pull(self) -> Target:
        """Make the scratch branches equal to the remote's, and return the open one."""
        git = self.store.git
        self._upstream.fetch()
        ours = tips(git, "refs/heads", self._scratch)
        for name, tip in self._upstream.tips(self._pushed).items():
            branch = self._scratch + name.removeprefix(self._pushed)
            if ours.pop(branch, None) != tip:
                git.run("update-ref", f"refs/heads/{branch}", tip)
        for branch, tip in ours.items():
            # A merged branch may have been deleted with deltas that came too late for the merge.
            state = branch_state(self.store, tip, self.store.read(self._upstream.trunk))
            if not (state.finished and state.waiting):
                git.run("update-ref", "-d", f"refs/heads/{branch}")
        return self._copy.target()

    def _is_full(self, target: Target, tip: str) -> bool:
        """Whether it has all the lessons that a person will read, or files that GitHub shows."""
        approved = self.store.read(target.approved.commit)
        lessons = self.store.read(tip).bullets.keys() - approved.bullets.keys()
        files = size_of(self.store.git, target.approved.commit, tip).paths
        return len(lessons) >= MOST_UNREVIEWED or len(files) >= MOST_FILES

    def _name_of(self, target: Target) -> str:
        return self._pushed + target.branch.removeprefix(self._scratch)
