"""Copy a run's commits onto another commit. The run's own branch is never rewritten.

Deltas keep their ids, so each counts once even if the run and its copy are both merged.
"""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from acegit.errors import GitError
from acegit.playbook.ledger import Record
from acegit.playbook.ledger_file import read_records, write_record
from acegit.store.branches import reviewed_deltas
from acegit.store.git import objects
from acegit.store.git.command import Git
from acegit.store.git.objects import Edit, Item
from acegit.store.read import ROOT, names_in
from acegit.store.scope_lessons import SCOPES
from acegit.store.scopes import scope_deltas
from acegit.store.store import Store
from acegit.text import LARGEST_DATA

_LEDGER_FILE = re.compile(rf"{ROOT}/[^/]+/(?:{SCOPES}/[^/]+/)?ledger/[^/]+\.json")
_PLAYBOOK_FILE = re.compile(rf"{ROOT}/[\w./-]+")


class RunCommit(NamedTuple):
    message: str
    edits: list[Edit]
    records: Mapping[str, list[Record]]
    """By path, the records of the ledger files that it adds."""

    @property
    def deltas(self) -> set[str]:
        return {record.id for records in self.records.values() for record in records}


def run_commits(git: Git, tip: str, *others: str, under: Sequence[str] = ()) -> list[RunCommit]:
    """Return the commits that `tip` has and the others lack, oldest first, without merges.

    With `under`, only the edits inside these folders are kept.
    """
    options = ("-z", "--reverse", "--topo-order", "--no-merges", "--no-show-signature")
    log = git.run("log", *options, "--format=%H %B", tip, "--not", *others, "--")
    messages = dict(entry.split(" ", 1) for entry in log.decode(errors="replace").split("\0")[:-1])
    found = objects.commit_edits(git, messages, *under)
    contents = _contents(git, [edit for _, edits in found for edit in edits if _adds_records(edit)])
    commits = []
    for commit, edits in found:
        records = {}
        for edit in edits:
            if edit.after and _adds_records(edit):
                records[edit.path] = read_records(contents[edit.after.id], edit.path)
        commits.append(RunCommit(messages[commit], edits, records))
    return commits


def is_copyable(edit: Edit) -> bool:
    """Whether this is an edit of a plain file in a playbook."""
    is_plain = edit.after is None or edit.after.mode == objects.FILE_MODES[0]
    return is_plain and bool(_PLAYBOOK_FILE.fullmatch(edit.path))


def known_deltas(git: Git, *commits: str) -> set[str]:
    """Return the deltas that any playbook at these commits has, has rejected or has reverted."""
    known: set[str] = set()
    for commit in commits:
        for name in names_in(git, commit):
            store = Store(git, name)
            known |= reviewed_deltas(store, store.read(commit)) | scope_deltas(store, commit)
    return known


def copy_unreviewed(
    git: Git, run: str, start: str, reviewed: str, notify: Callable[[str], None] = lambda _: None
) -> str:
    """Copy onto `start` the run's deltas that came after the last one that was reviewed.

    Learning goes on while a pull request waits, so a squash often lacks the newest deltas.
    `reviewed` is a commit of the main branch. Returns the last copy, or `start` if there is
    none. Call it with the write lock held.
    """
    known = known_deltas(git, *{start, reviewed})
    late: list[RunCommit] = []
    for commit in run_commits(git, run, start, reviewed):
        if commit.deltas & known:
            late = []
        elif commit.deltas:
            late.append(commit)
    return copy_onto(git, start, late, notify)


def copy_onto(
    git: Git,
    start: str,
    commits: Sequence[RunCommit],
    notify: Callable[[str], None] = lambda _: None,
) -> str:
    """Copy the commits' playbook files onto `start`, on no branch, and return the last copy.

    Where `start` has changed or deleted a file, as a reviewer may have, its version stays.
    Call it with the write lock held.
    """
    tree: dict[str, Item | None] = dict(objects.listing(git, start, ROOT, deep=True))
    contents = _contents(git, [e for commit in commits for e in commit.edits if is_copyable(e)])
    copies = []
    for commit in commits:
        files: dict[str, bytes | None] = {}
        skipped = set()
        for path, before, after in filter(is_copyable, commit.edits):
            if tree.get(path) == before:
                tree[path] = after
                files[path] = contents[after.id] if after else None
            elif tree.get(path) != after or after is None:
                notify(f"note: {path} was changed in review, so the run's edit of it is left out")
                skipped.add(PurePosixPath(path).stem)
        for path, records in commit.records.items():
            if skipped and len(records) == 1:
                files[path] = write_record(_without(records[0], skipped))
        if files:
            copies.append((commit.message, files))
    if not copies:
        return start
    return objects.build_chain(git, start, copies)[-1]


def _adds_records(edit: Edit) -> bool:
    return edit.before is None and is_copyable(edit) and bool(_LEDGER_FILE.fullmatch(edit.path))


def _without(record: Record, ids: Collection[str]) -> Record:
    """Return the record without its changes to these bullets."""
    return record._replace(
        updated={i: text for i, text in record.updated.items() if i not in ids},
        removed={i: text for i, text in record.removed.items() if i not in ids},
        folds=tuple(fold for fold in record.folds if fold.bullet.id not in ids),
    )


def _contents(git: Git, edits: Sequence[Edit]) -> dict[str, bytes]:
    """Return what the edits write, by blob id."""
    ids = list({edit.after.id for edit in edits if edit.after})
    contents = {}
    for blob, data in zip(ids, objects.blobs(git, ids, LARGEST_DATA), strict=True):
        if not isinstance(data, bytes):
            raise GitError(f"the run has a file of {data // 10**6} MB, which is too large to copy")
        contents[blob] = data
    return contents
