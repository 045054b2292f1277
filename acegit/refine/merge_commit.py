"""Build the commits of a merge and its refine, without moving a branch."""

from pathlib import PurePosixPath
from typing import NamedTuple

from acegit.errors import AcegitError, InputError
from acegit.exchange.export_block import find_block, is_edited
from acegit.exchange.refresh import committed_text
from acegit.playbook.change import Change, Stamp
from acegit.playbook.ledger import Record
from acegit.playbook.redact import Redactor
from acegit.playbook.snapshot import Snapshot
from acegit.refine.merge_files import FileMerge, Versions
from acegit.refine.rules import refine_by_votes
from acegit.store import history
from acegit.store.commit_message import commit_message
from acegit.store.copy_commits import copy_onto, run_commits
from acegit.store.git import objects
from acegit.store.read import ROOT, names_in
from acegit.store.store import Plan, Store
from acegit.text import counted, one_line


class MergeCommits(NamedTuple):
    commit: str
    """The last one."""
    unrefined: str
    """The merge before its refine."""
    refine: Change | None


def own_part(store: Store, source: str, tip: str) -> tuple[str, list[str]]:
    """Return the commit to merge for this playbook, and the other playbooks that `source` changes.

    If there are others, the commit is a copy of the branch with this playbook's changes only.
    Merging the branch itself would bring in lessons that nobody has seen. Call it with the write
    lock held.
    """
    git = store.git
    base = git.merge_base(tip, source)
    changed = [edit.path for edit in store.reader.edits(base, source)]
    others = []
    for name in sorted({*names_in(git, base), *names_in(git, source)} - {store.name}):
        if any(path.startswith(f"{ROOT}/{name}/") for path in changed):
            others.append(name)
    if not others:
        return source, []
    folders = [store.reader.folder_at(base), store.reader.folder_at(source)]
    copy = copy_onto(git, base, run_commits(git, source, tip, under=folders))
    # Merge commits and links are not copied one by one.
    rest = {edit.path: edit.after for edit in objects.edits(git, copy, source, *folders)}
    if rest:
        message = commit_message(store.name, Change(f"Take the rest of {source[:12]}"))
        copy = objects.build_commit(git, objects.build_tree(git, copy, rest), [copy], message)
    return copy, others


class Merge:
    """The merge of `source`, which the user calls `name`, into `tip`. Both are commits."""

    def __init__(self, store: Store, name: str, source: str, tip: str) -> None:
        self.store = store
        self.git = store.git
        self.name = name
        self.source = source
        self.tip = tip
        self.notices: list[str] = []
        self.conflicts: list[str] = []
        self.ours = store.read_with_rejections(tip)
        self.at_base = Snapshot(store.name)
        self._reverted = set(store.deleted.at(self.ours).records)
        self._gone_at_base: set[str] = set()
        self.base = self.git.merge_base(tip, source)
        if self.base != source and store.reader.exists(self.base):
            self._read_base()

    def build(self, *, squash: bool = False, refuse_conflicts: bool = True) -> MergeCommits | None:
        """Return the commits, or None if nothing is new. Call it with the write lock held.

        Without `refuse_conflicts`, the branch's version of a conflicting file is taken.
        """
        if self.base == self.source:
            return None
        theirs = self.store.read(self.source)
        combined = self._combine(theirs)
        self.notices += combined.notices
        self.conflicts = sorted(combined.conflicts)
        if self.conflicts and refuse_conflicts:
            listed = "".join(f"  {path}\n" for path in self.conflicts)
            raise AcegitError(
                f"both sides changed these in different ways, so nothing was merged:\n{listed}"
                f"Choose with `git merge {self.name}`, then run `acegit refine`."
            )
        files = combined.files | combined.conflicts
        if not files and not combined.undone:
            return None

        summary = self._summary(theirs, squash)
        tree = objects.build_tree(self.git, self.tip, files)
        joined = self._commit(tree, [self.tip, self.source], summary)
        if combined.undone:
            joined = self._on_top(joined, lambda _, stamp: _undo(combined.undone, stamp))
        commits = MergeCommits(joined, joined, None)
        refined = self.store.build(refine_by_votes, joined)
        if refined:
            self.notices += refined.change.notices
            commits = MergeCommits(refined.commit, joined, refined.change)
        return self._squashed(commits, summary) if squash else commits

    def _squashed(self, commits: MergeCommits, summary: Change) -> MergeCommits:
        # The branch's history is about to be cut off, so save what only it knows.
        saved = self._on_top(commits.commit, lambda *_: Change("Save rejections"))
        paragraphs = [summary.body]
        if commits.refine:
            paragraphs += [commits.refine.subject, commits.refine.body]
        whole = Change(summary.subject, "\n\n".join(paragraphs))
        return commits._replace(commit=self._commit(f"{saved}^{{tree}}", [self.tip], whole))

    def _on_top(self, parent: str, plan: Plan) -> str:
        built = self.store.build(plan, parent)
        return built.commit if built else parent

    def _read_base(self) -> None:
        at_base, _ = self.store.reader.inspect(self.base)
        lost = self.store.deleted.at(at_base)
        self._reverted -= lost.records.keys()
        gone = {*lost.bullets, *at_base.rejected, *at_base.ledger.dropped}
        self._gone_at_base = gone - at_base.bullets.keys()
        theirs = self.store.read(self.source)
        self._skip_what_landed(theirs.ledger.stored.keys() - at_base.ledger.stored.keys())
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
        return {edit.path for edit in self.store.reader.edits(old, new)}

    def _combine(self, theirs: Snapshot) -> FileMerge:
        reader = self.store.reader
        combined = FileMerge(reader.folder, self.ours, theirs, self._reverted, self._gone_at_base)
        changed_here = {edit.path: edit.after for edit in reader.edits(self.base, self.tip)}
        for path, before, after in reader.edits(self.base, self.source):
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

    def _summary(self, theirs: Snapshot, squash: bool) -> Change:
        """Return the merge's message. That of a squash keeps the reasoning of each commit."""
        new = [r for r in theirs.ledger.records if r.id not in self.ours.ledger.stored]
        added = {bullet_id for record in new for bullet_id in record.added}
        lessons = added & (theirs.bullets.keys() - self.ours.bullets.keys())
        counts = f"{counted(len(lessons), 'new bullet')} from {counted(len(new), 'delta')}"
        if not squash:
            return Change(f"Merge {self.name}: {counts}", "\n".join(self.notices))
        commits = history.commits(self.store, [self.source, f"^{self.base}", f"^{self.tip}"])
        with_bullets = history.edits_of(self.store, commits, "bullets")
        entries = []
        for commit in reversed(commits):
            if len(commit.parents) != 1:
                continue
            if commit.id in with_bullets:
                entries.append(f"* {commit.subject}{_indented(commit.reasoning)}")
            elif commit.reasoning:
                entries.append(f"* {commit.subject}")
        body = "\n\n".join([*dict.fromkeys(entries), *self.notices])
        return Change(f"Squash {self.name}: {counts}", body)

    def _commit(self, tree: str, parents: list[str], change: Change) -> str:
        message = commit_message(self.store.name, Redactor.of(self.ours.settings).change(change))
        return objects.build_commit(self.git, tree, parents, message)


def _undo(deltas: list[str], stamp: Stamp) -> Change:
    record = Record(stamp.id, stamp.at(), undoes=tuple(deltas))
    return Change(
        f"Undo packed deltas that the branch reverted: {one_line(', '.join(deltas), 80)}",
        record=record,
    )


def _folders(paths: set[str]) -> set[str]:
    """Return every folder that leads to one of the paths."""
    folders: set[str] = set()
    while paths:
        paths = {path.rpartition("/")[0] for path in paths} - {""}
        folders |= paths
    return folders


def _indented(text: str) -> str:
    return "".join(f"\n  {line}" for line in text.splitlines() if line)
