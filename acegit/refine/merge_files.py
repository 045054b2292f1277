"""Merge file by file. Lines are never mixed: half of two lessons is no lesson."""

from collections.abc import Container
from typing import NamedTuple

from acegit.playbook.apply import text_key
from acegit.playbook.snapshot import Snapshot
from acegit.store.git.objects import Item


class Versions(NamedTuple):
    """One file at the merge base, on the target and on the branch. None means absent."""

    base: Item | None
    ours: Item | None
    theirs: Item | None


class FileMerge:
    """Decides what happens to each file that the branch changed.

    Args:
        reverted: The deltas that the target has lost since the merge base.
        gone_at_base: The bullets that were removed or rejected before the branch began.
    """

    def __init__(
        self,
        folder: str,
        ours: Snapshot,
        theirs: Snapshot,
        reverted: Container[str],
        gone_at_base: Container[str],
    ) -> None:
        self._folder = folder
        self._ours = ours
        self._theirs = theirs
        self._reverted = reverted
        self._gone_at_base = gone_at_base
        self._rejected_texts = {text_key(entry.content) for entry in ours.turned_down}
        self.files: dict[str, Item | None] = {}
        """What to write over the target's tree."""
        self.conflicts: dict[str, Item | None] = {}
        """The branch's version of each file that both sides changed in different ways."""
        self.notices: list[str] = []
        self.undone: list[str] = []
        """Deltas that the branch reverted and the target has packed."""

    def decide(self, path: str, versions: Versions) -> None:
        folder, _, name = path.rpartition("/")
        stem = name.rpartition(".")[0]
        if folder == f"{self._folder}/ledger":
            self._record(path, stem, versions)
        elif folder == f"{self._folder}/bullets":
            self._bullet(path, stem, versions)
        elif folder == f"{self._folder}/rejected":
            # If both sides rejected a lesson, either reason will do.
            if versions.ours == versions.base:
                self.files[path] = versions.theirs
        else:
            self._three_way(path, versions)

    def _three_way(self, path: str, versions: Versions) -> None:
        if versions.ours == versions.base:
            self.files[path] = versions.theirs
        elif versions.ours != versions.theirs:
            self.conflicts[path] = versions.theirs

    def _record(self, path: str, delta: str, versions: Versions) -> None:
        base, ours, theirs = versions
        counted_here = delta in self._ours.ledger.stored
        if counted_here and ours is None and theirs is None:
            if delta not in self._theirs.ledger.stored:
                self.undone.append(delta)
        elif theirs and (counted_here or delta in self._reverted):
            if base and ours == base:
                self.files[path] = theirs
        else:
            self._three_way(path, versions)

    def _bullet(self, path: str, bullet_id: str, versions: Versions) -> None:
        base, ours, theirs = versions
        if ours == theirs:
            return
        if theirs is None and ours != base:
            self._edited_here_and_deleted_there(path, bullet_id)
        elif bullet_id not in self._theirs.bullets:
            self._three_way(path, versions)
        elif ours is None and self._must_stay_out(bullet_id, versions):
            self.notices.append(f"{bullet_id} was removed or rejected here, and stays so")
        elif ours is None:
            self.files[path] = theirs
        elif ours == base and self._has_rejected_text(bullet_id):
            self.notices.append(f"the branch's wording of {bullet_id} was rejected here")
        else:
            self._three_way(path, versions)

    def _edited_here_and_deleted_there(self, path: str, bullet_id: str) -> None:
        bullet = self._ours.bullets.get(bullet_id)
        if bullet and bullet.pinned:
            self.notices.append(f"{bullet_id} has been pinned here, and stays")
        else:
            self.files[path] = None
            self.notices.append(f"{bullet_id} was edited here and deleted on the branch; deleted")

    def _must_stay_out(self, bullet_id: str, versions: Versions) -> bool:
        if bullet_id in self._gone_at_base:
            # The branch brought it back on purpose.
            return False
        return (
            versions.base is not None
            or bullet_id in self._ours.rejected
            or bullet_id in self._ours.ledger.dropped
            or self._has_rejected_text(bullet_id)
        )

    def _has_rejected_text(self, bullet_id: str) -> bool:
        return text_key(self._theirs.bullets[bullet_id].content) in self._rejected_texts
