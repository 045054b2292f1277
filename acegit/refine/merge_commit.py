"""Build the commits of a merge and its refine, without moving a branch."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

from acegit.errors import AcegitError
from acegit.playbook.change import Change, Stamp
from acegit.playbook.ledger import Record
from acegit.playbook.redact import Redactor
from acegit.playbook.snapshot import Snapshot
from acegit.refine.merge_layer import LayerMerge
from acegit.refine.rules import refine_by_votes
from acegit.store import history
from acegit.store.commit_message import commit_message
from acegit.store.copy_commits import copy_onto, run_commits
from acegit.store.git import objects
from acegit.store.git.objects import Item
from acegit.store.read import ROOT, names_in
from acegit.store.scopes import changed_scopes
from acegit.store.store import Plan, Store
from acegit.text import counted, one_line


class MergeCommits(NamedTuple):
    commit: str
    """The last one."""
    unrefined: str
    """The merge before its refine."""
    refines: Mapping[str, Change]
    """By the key of the scope, which is empty for the shared playbook."""


def own_part(
    store: Store, source: str, tip: str, along: Sequence[str] = ()
) -> tuple[str, list[str]]:
    """Return the commit to merge for this playbook, and the other playbooks that `source` changes.

    If there are others, the commit is a copy of the branch with this playbook's changes only.
    Merging the branch itself would bring in lessons that nobody has seen. The playbooks in
    `along` are taken too. Call it with the write lock held.
    """
    git = store.git
    base = git.merge_base(tip, source)
    changed = [edit.path for edit in store.reader.edits(base, source)]
    others = []
    for name in sorted({*names_in(git, base), *names_in(git, source)} - {store.name, *along}):
        if any(path.startswith(f"{ROOT}/{name}/") for path in changed):
            others.append(name)
    if not others:
        return source, []
    folders = [store.reader.folder_at(base), store.reader.folder_at(source)]
    folders += [f"{ROOT}/{name}" for name in along]
    copy = copy_onto(git, base, run_commits(git, source, tip, under=folders))
    # Merge commits and links are not copied one by one.
    rest = {edit.path: edit.after for edit in objects.edits(git, copy, source, *folders)}
    if rest:
        message = commit_message(store.name, Change(f"Take the rest of {source[:12]}"))
        copy = objects.build_commit(git, objects.build_tree(git, copy, rest), [copy], message)
    return copy, others


class Merge:
    """The merge of `source`, which the user calls `name`, into `tip`. Both are commits.

    It takes the playbook and each of its scopes that the branch changes.
    """

    def __init__(self, store: Store, name: str, source: str, tip: str) -> None:
        self.store = store
        self.git = store.git
        self.name = name
        self.source = source
        self.tip = tip
        self.notices: list[str] = []
        self.conflicts: list[str] = []
        fork = self.git.merge_base(tip, source)
        self.layers = [LayerMerge(store, name, source, tip, fork)]
        """The shared playbook comes first."""
        for scope in changed_scopes(store, fork, source):
            if scope.reader.is_removed(tip):
                self.notices.append(f"the lessons of the removed scope {scope.key} are left out")
            else:
                self.layers.append(LayerMerge(scope, name, source, tip, fork))

    @property
    def open_layers(self) -> list[LayerMerge]:
        """The layers of which the target does not have everything yet."""
        return [layer for layer in self.layers if layer.base != self.source]

    def build(self, *, squash: bool = False, refuse_conflicts: bool = True) -> MergeCommits | None:
        """Return the commits, or None if nothing is new. Call it with the write lock held.

        Without `refuse_conflicts`, the branch's version of a conflicting file is taken.
        """
        files: dict[str, Item | None] = {}
        undone: dict[Store, list[str]] = {}
        for layer in self.open_layers:
            combined = layer.combine()
            self.notices += combined.notices
            self.conflicts += sorted(combined.conflicts)
            files |= combined.files | combined.conflicts
            if combined.undone:
                undone[layer.store] = combined.undone
        if self.conflicts and refuse_conflicts:
            listed = "".join(f"  {path}\n" for path in self.conflicts)
            raise AcegitError(
                f"both sides changed these in different ways, so nothing was merged:\n{listed}"
                f"Choose with `git merge {self.name}`, then run `acegit refine`."
            )
        if not files and not undone:
            return None

        summary = self._summary(squash)
        tree = objects.build_tree(self.git, self.tip, files)
        joined = self._commit(tree, [self.tip, self.source], summary)
        for store, deltas in undone.items():
            joined = _on_top(store, joined, partial(_undo, deltas))
        last = joined
        refines = {}
        for layer in self.layers:
            refined = layer.store.build(refine_by_votes, last)
            if refined:
                self.notices += refined.change.notices
                last, refines[layer.store.key] = refined
        commits = MergeCommits(last, joined, refines)
        return self._squashed(commits, summary) if squash else commits

    def _squashed(self, commits: MergeCommits, summary: Change) -> MergeCommits:
        # The branch's history is about to be cut off, so save what only it knows.
        saved = commits.commit
        for layer in self.layers:
            if not layer.store.reader.is_removed(saved):
                saved = _on_top(layer.store, saved, lambda *_: Change("Save rejections"))
        paragraphs = [summary.body]
        if "" in commits.refines:
            paragraphs += [commits.refines[""].subject, commits.refines[""].body]
        whole = Change(summary.subject, "\n\n".join(paragraphs))
        return commits._replace(commit=self._commit(f"{saved}^{{tree}}", [self.tip], whole))

    def _summary(self, squash: bool) -> Change:
        """Return the merge's message. That of a squash keeps the reasoning of each commit."""
        lessons = deltas = 0
        for layer in self.layers:
            ours, theirs = layer.ours, layer.theirs
            new = [r for r in theirs.ledger.records if r.id not in ours.ledger.stored]
            added = {bullet_id for record in new for bullet_id in record.added}
            lessons += len(added & (theirs.bullets.keys() - ours.bullets.keys()))
            deltas += len(new)
        counts = f"{counted(lessons, 'new bullet')} from {counted(deltas, 'delta')}"
        if not squash:
            return Change(f"Merge {self.name}: {counts}", "\n".join(self.notices))
        base = self.layers[0].base
        commits = history.commits(self.store, [self.source, f"^{base}", f"^{self.tip}"])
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
        redactor = Redactor.of(self.layers[0].ours.settings)
        message = commit_message(self.store.name, redactor.change(change))
        return objects.build_commit(self.git, tree, parents, message)


def _on_top(store: Store, parent: str, plan: Plan) -> str:
    built = store.build(plan, parent)
    return built.commit if built else parent


def _undo(deltas: list[str], book: Snapshot, stamp: Stamp) -> Change:
    record = Record(stamp.id, stamp.at(), undoes=tuple(deltas))
    return Change(
        f"Undo packed deltas that the branch reverted: {one_line(', '.join(deltas), 80)}",
        record=record,
    )


def _indented(text: str) -> str:
    return "".join(f"\n  {line}" for line in text.splitlines() if line)
