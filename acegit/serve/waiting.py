"""Lessons and edits that wait for review, on any branch."""

from typing import NamedTuple

from acegit.playbook.bullet import Bullet
from acegit.playbook.snapshot import Snapshot
from acegit.store.branches import branch_state, unmerged
from acegit.store.store import Store


class Waiting(NamedTuple):
    book: Snapshot
    """Only the waiting texts, so that they can be searched like any playbook."""
    branches: dict[str, str]
    """For each of its bullets, the branch that holds it."""


class WaitingLessons:
    """Finds what waits for review. It reads the branches again only when one has moved."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._known: tuple[object, Waiting] | None = None

    def now(self, commit: str) -> Waiting:
        """Return what the branches propose for the playbook at `commit`."""
        state = commit, self._store.git.text("for-each-ref", "refs/heads", "refs/remotes")
        if self._known is None or self._known[0] != state:
            self._known = state, self._read(commit)
        return self._known[1]

    def _read(self, commit: str) -> Waiting:
        store = self._store
        approved = store.read(commit)
        bullets: dict[str, Bullet] = {}
        branches: dict[str, str] = {}
        for run in unmerged(store, commit):
            tip = store.git.find(f"refs/heads/{run.branch}") or store.git.resolve(run.branch)
            deltas = {record.id for record in branch_state(store, tip, approved).waiting}
            # One broken file on a branch must not stop a search.
            book = store.reader.inspect(tip)[0]
            for bullet in book.bullets.values():
                if bullet.origin in deltas and bullet.id not in approved.rejected:
                    bullets[bullet.id] = bullet
                    branches[bullet.id] = run.branch
        return Waiting(Snapshot(approved.name, bullets=bullets), branches)
