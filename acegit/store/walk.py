"""Read what history did to a playbook's files, without comparing the trees of every commit.

That would be quadratic, so a run of deltas that deleted no file is compared once, end to end.
Trailers only suggest such a run: it is halved until the trees confirm it.
"""

from collections.abc import Sequence
from typing import NamedTuple

from acegit.store.commit_message import MOST_TRAILERS
from acegit.store.git import objects
from acegit.store.git.command import Git
from acegit.store.git.objects import Edit
from acegit.store.moves import Move, folder_by_commit
from acegit.store.scope_lessons import SCOPE_NAME_FILE, SCOPES

_KEYS = ("Delta", "Added", "Scope")
_TRAILERS = (f"%(trailers:key=Ace-{key},valueonly,separator=%x20)" for key in _KEYS)
_FORMAT = "%x00".join(("%H", "%P", "%at %ae", "%ct %ce", *_TRAILERS, ""))
_TOO_SHORT_TO_HALVE = 8


class Listed(NamedTuple):
    id: str
    parent: str
    adds: list[str]
    """The paths that its trailers claim for this layer. Empty unless it `is_delta`."""
    is_delta: bool
    """Whether it is one delta, as acegit wrote it. One for another scope claims no paths."""


class Batch(NamedTuple):
    commits: list[Listed]
    """Newest first. If there are several, they deleted nothing and added what they claim."""
    edits: list[Edit]
    """By paths inside the playbook's folder."""


def batches(
    git: Git, span: Sequence[str], folder: str, moves: Sequence[Move] = (), scope: str = ""
) -> list[Batch]:
    """Return the span's edits, newest first and without merges.

    Every file that went away shows with its last content. A rename of the playbook is no edit.
    `scope` is the key of the scope that `folder` belongs to.
    """
    commits = _commits(git, span, scope)
    folder_at = folder_by_commit(git, folder, moves, span)
    renames = {move.commit: move.old for move in moves}
    found: dict[str, Batch] = {}
    for name in {folder, *renames.values()}:
        inside = [c for c in commits if folder_at(c.id) == name and c.id not in renames]
        found |= _compare(git, inside, name)
    for commit in commits:
        if commit.id in renames:
            sides = f"{commit.parent}:{renames[commit.id]}", f"{commit.id}:{folder_at(commit.id)}"
            found[commit.id] = Batch([commit], objects.folder_edits(git, *sides))
    return [found[c.id] for c in commits if c.id in found and found[c.id].edits]


def _compare(git: Git, commits: list[Listed], folder: str) -> dict[str, Batch]:
    """Return the batches by their newest commit."""
    rows: list[list[Listed]] = []
    for commit in commits:
        last = rows[-1][-1] if rows else None
        if last and commit.is_delta and last.is_delta and last.parent == commit.id:
            rows[-1].append(commit)
        else:
            rows.append([commit])
    found = {}
    while rows:
        ends = (f"{row[0].id} {row[-1].parent}" if row[1:] else row[0].id for row in rows)
        compared = dict(objects.commit_edits(git, ends, folder))
        doubtful = []
        for row in rows:
            edits = objects.inside(folder, compared.get(row[0].id, []))
            edits = [edit for edit in edits if not edit.path.startswith(f"{SCOPES}/")]
            if len(row) == 1 or _only_grew(row, edits):
                found[row[0].id] = Batch(row, edits)
            else:
                size = (len(row) + 1) // 2 if len(row) > _TOO_SHORT_TO_HALVE else 1
                doubtful += [row[start : start + size] for start in range(0, len(row), size)]
        rows = doubtful
    return found


def _commits(git: Git, span: Sequence[str], scope: str) -> list[Listed]:
    # With no path: to apply one, git would compare the trees of every commit after all.
    listed = git.text("rev-list", "--topo-order", "--no-merges", f"--format={_FORMAT}", *span, "--")
    commits = []
    for header, parent, author, committer, deltas, added, written_to in zip(
        *[iter(listed.split("\0"))] * 7, strict=False
    ):
        records = [f"ledger/{delta}.json" for delta in deltas.split()]
        bullets = [f"bullets/{i}.yaml" for i in added.split()]
        # An amended, rebased or squashed commit may hold more than its trailers say.
        as_written = author == committer and len(records) == 1 and len(bullets) < MOST_TRAILERS
        is_delta = bool(parent) and as_written
        adds = records + bullets if is_delta and written_to == scope else []
        commits.append(Listed(header.split()[-1], parent, adds, is_delta))
    return commits


def _only_grew(row: list[Listed], edits: list[Edit]) -> bool:
    new = {edit.path for edit in edits if not edit.before} - {SCOPE_NAME_FILE}
    claimed = {path for commit in row for path in commit.adds}
    return new == claimed and all(edit.after for edit in edits)
