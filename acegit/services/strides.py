"""All that history did to a playbook's files, in as few comparisons of trees as possible.

Comparing two trees costs as much as the playbook is large, so one comparison for each commit
would be quadratic. A row of deltas in which no file went away is therefore taken in one stride.
Trailers only suggest such a row: it is halved until the trees bear them out.
"""

from collections.abc import Sequence
from typing import NamedTuple

from acegit.edges import objects
from acegit.edges.git import Git
from acegit.edges.objects import Edit
from acegit.rules.message import MOST_TRAILERS

_TRAILERS = (f"%(trailers:key=Ace-{key},valueonly,separator=%x20)" for key in ("Delta", "Added"))
_FORMAT = "%x00".join(("%H", "%P", "%at %ae", "%ct %ce", *_TRAILERS, ""))
_TOO_SHORT_TO_HALVE = 8


class _Commit(NamedTuple):
    id: str
    parent: str
    adds: list[str]
    """What its trailers claim. Empty unless it is one delta, as acegit wrote it."""


def edits_by_stride(git: Git, span: Sequence[str], folder: str) -> list[list[Edit]]:
    """Newest first, without merges. Every file that went away shows with its last content."""
    commits = _commits(git, span, folder)
    rows: list[list[_Commit]] = []
    for commit in commits:
        if rows and commit.adds and rows[-1][-1].adds and rows[-1][-1].parent == commit.id:
            rows[-1].append(commit)
        else:
            rows.append([commit])
    found: dict[str, list[Edit]] = {}
    while rows:
        ends = (f"{row[0].id} {row[-1].parent}" if row[1:] else row[0].id for row in rows)
        compared = dict(objects.commit_edits(git, ends, folder))
        doubtful = []
        for row in rows:
            edits = compared.get(row[0].id, [])
            if len(row) == 1 or _only_grew(row, edits):
                found[row[0].id] = edits
            else:
                size = (len(row) + 1) // 2 if len(row) > _TOO_SHORT_TO_HALVE else 1
                doubtful += [row[start : start + size] for start in range(0, len(row), size)]
        rows = doubtful
    return [found[commit.id] for commit in commits if found.get(commit.id)]


def _commits(git: Git, span: Sequence[str], folder: str) -> list[_Commit]:
    # With no path: to apply one, git would compare the trees of every commit after all.
    listed = git.text("rev-list", "--topo-order", "--no-merges", f"--format={_FORMAT}", *span, "--")
    commits = []
    for header, parent, author, committer, deltas, added in zip(
        *[iter(listed.split("\0"))] * 6, strict=False
    ):
        records = [f"{folder}/ledger/{delta}.json" for delta in deltas.split()]
        bullets = [f"{folder}/bullets/{i}.yaml" for i in added.split()]
        # An amended, rebased or squashed commit may hold more than its trailers say.
        as_written = author == committer and len(records) == 1 and len(bullets) < MOST_TRAILERS
        adds = records + bullets if parent and as_written else []
        commits.append(_Commit(header.split()[-1], parent, adds))
    return commits


def _only_grew(row: list[_Commit], edits: list[Edit]) -> bool:
    new = {edit.path for edit in edits if not edit.before}
    claimed = {path for commit in row for path in commit.adds}
    return new == claimed and all(edit.after for edit in edits)
