"""One layer's part of a merge: that of the playbook, or that of one of its scopes."""

from pathlib import PurePosixPath

from acegit.errors import AcegitError, InputError
from acegit.exchange.export_block import find_block, is_edited
from acegit.exchange.refresh import committed_text
from acegit.playbook.scope import is_scope_key
from acegit.playbook.snapshot import Snapshot
from acegit.refine.merge_files import FileMerge, Versions
from acegit.store import history
from acegit.store.git import objects
from acegit.store.git.objects import Edit
from acegit.store.scope_lessons import SCOPES
from acegit.store.store import Store


class LayerMerge:
    """Decides on the files of one layer. Those outside of any playbook go with the shared one."""

    def __init__(self, store: Store, name: str, source: str, tip: str, fork: str) -> None:
        self.store = store
        self.git = store.git
        self.name = name
        self.source = source
        self.tip = tip
        self.ours = store.read_with_rejections(tip).own
        self.theirs = Snapshot(store.name)
        if store.reader.exists(source):
            self.theirs = store.reader.read(source)
        self.at_base = Snapshot(store.name)
        self._reverted = set(store.deleted.at(self.ours).records)
        self._gone_at_base: set[str] = set()
        self.base = fork
        if self.base != source and store.reader.exists(self.base):
            self._read_base()

    def _read_base(self) -> None:
        at_base, _ = self.store.reader.inspect(self.base)
        lost = self.store.deleted.at(at_base)
        self._reverted -= lost.records.keys()
        gone = {*lost.bullets, *at_base.rejected, *at_base.ledger.dropped}
        self._gone_at_base = gone - at_base.bullets.keys()
        self._skip_what_landed(self.theirs.ledger.stored.keys() - at_base.ledger.stored.keys())
        if self.base != at_base.commit:
            at_base, _ = self.store.reader.inspect(self.base)
        self.at_base = at_base

    def _skip_what_landed(self, deltas: set[str]) -> None:
        """Move the base past what a squash merged: it links no commits, but keeps the records."""
        ledger = self.ours.ledger
        if (deltas & ledger.undone) - ledger.stored.keys():
            raise AcegitError(
                f"{self.name} was rejected; `acegit restore ID` brings back one of its lessons, "
                "and `acegit revert` of the rejection allows the merge"
            )
        known = deltas & (ledger.stored.keys() | self._reverted)
        if not known:
            return
        line = self.git.text("rev-list", "--first-parent", self.source, f"^{self.tip}").split()
        folder = self.store.reader.folder_at(self.source)
        for commit, edits in reversed(objects.commit_edits(self.git, line, f"{folder}/ledger")):
            inside = objects.inside(folder, edits)
            if not known.issuperset(history.deltas_in(inside)):
                break
            # A cherry-pick leaves earlier commits behind; only skip over what holds nothing new.
            if history.deltas_in(inside) and self._has_all_between(self.base, commit):
                self.base = commit

    def _has_all_between(self, older: str, newer: str) -> bool:
        """Whether the target has, or has turned down, all that changed between two commits."""
        if self.git.try_run("rev-parse", f"{newer}^") == older:
            return True
        missing = self._changed(older, newer) & self._changed(newer, self.tip)
        missing -= self._changed(older, self.tip)
        ledger = self.ours.ledger
        decided = {*self.ours.rejected, *ledger.dropped, *ledger.stored, *self._reverted}
        return all(PurePosixPath(path).stem in decided for path in missing)

    def _changed(self, old: str, new: str) -> set[str]:
        return {edit.path for edit in self._edits(old, new)}

    def _edits(self, old: str, new: str) -> list[Edit]:
        """Compare two commits in the files that this layer decides on."""
        folder = self.store.folder
        if self.store.scope:
            inside = self.store.reader.edits_inside(old, new)
            return [edit._replace(path=f"{folder}/{edit.path}") for edit in inside]
        edits = []
        for edit in self.store.reader.edits(old, new):
            key = edit.path.removeprefix(f"{folder}/{SCOPES}/").partition("/")[0]
            if not (edit.path.startswith(f"{folder}/{SCOPES}/{key}/") and is_scope_key(key)):
                edits.append(edit)
        return edits

    def combine(self) -> FileMerge:
        """Decide what happens to each file that the branch changed."""
        theirs = self.theirs
        combined = FileMerge(
            self.store.folder, self.ours, theirs, self._reverted, self._gone_at_base
        )
        changed_here = {edit.path: edit.after for edit in self._edits(self.base, self.tip)}
        for path, before, after in self._edits(self.base, self.source):
            combined.decide(path, Versions(before, changed_here.get(path, before), after))

        # An export is refreshed after the merge, so a side that only refreshed it gives way.
        for path in combined.conflicts.keys() & {e.path for e in self.ours.settings.exports}:
            if self._changed_only_block(theirs, path):
                del combined.conflicts[path]
            elif self._changed_only_block(self.ours, path):
                combined.files[path] = combined.conflicts.pop(path)

        # A file where the other side has a folder would silently replace it.
        kept = {path for path, item in changed_here.items() if item}
        written = {path for path, item in combined.files.items() if item}
        for path in (written & _folders(kept)) | (kept & _folders(written)):
            combined.conflicts[path] = combined.files.get(path)
        return combined

    def _changed_only_block(self, side: Snapshot, path: str) -> bool:
        """Whether all that a side did to an export was to refresh it."""
        around = []
        for commit in (self.base, side.commit):
            try:
                text = committed_text(self.git, commit, path)
                block = find_block(text, side.name, path)
            except InputError:
                return False
            if block:
                text = text[: block.start] + text[block.end :]
            around.append(text.strip())
        return block is not None and not is_edited(block, side) and around[0] == around[1]


def _folders(paths: set[str]) -> set[str]:
    """Return every folder that leads to one of the paths."""
    folders: set[str] = set()
    while paths:
        paths = {path.rpartition("/")[0] for path in paths} - {""}
        folders |= paths
    return folders
