"""The commits behind a playbook. They explain; no state depends on their messages."""

from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import UTC, datetime
from itertools import islice
from typing import Literal, NamedTuple

from acegit.playbook.change import stored_time
from acegit.store.commit_message import reasoning_of
from acegit.store.git import objects
from acegit.store.git.objects import Edit
from acegit.store.moves import folder_by_commit
from acegit.store.scope_lessons import SCOPES
from acegit.store.store import Store
from acegit.store.walk import Batch, batches

_FIELDS = "%x00".join(("%H", "%P", "%an", "%at", "%s", "%b", ""))
_LAST_SECOND = 253_402_300_799
FileChange = Literal["added", "edited", "removed"]


class Commit(NamedTuple):
    id: str
    parents: tuple[str, ...]
    author: str
    time: str
    subject: str
    reasoning: str


def commits(store: Store, span: Sequence[str], path: str = "", most: int = -1) -> list[Commit]:
    """Return those that touch the playbook, or one path in it, newest first.

    One that only changes scopes is left out, since its message is a customer's.
    `span` holds hashes, as `git rev-list` takes them.
    """
    git = store.git
    folder_at = folder_by_commit(git, store.folder, store.reader.moves(span[0]), span)
    # Given a path and an order, git would compare the trees of every commit before it lists one.
    lines = iter(git.text("rev-list", "--topo-order", "--parents", *span, "--").splitlines())
    touching: list[str] = []
    size = 2 * most if most > 0 else None
    while most < 0 or len(touching) < most:
        families = [line.split() for line in islice(lines, size)]
        if not families:
            break
        ids = list({commit for family in families for commit in family})
        found = objects.find_all(git, [f"{commit}:{folder_at(commit)}/{path}" for commit in ids])
        held = {c: item and (folder_at(c), item) for c, item in zip(ids, found, strict=True)}
        batch = [
            commit
            for commit, *parents in families
            if any(held[commit] != held.get(parent) for parent in parents or [""])
        ]
        touching += _without_scopes(store, batch, folder_at)
        size = size and 4 * size
    return describe(store, touching[:most] if most >= 0 else touching)


def _without_scopes(store: Store, ids: list[str], folder_at: Callable[[str], str]) -> list[str]:
    """Leave out the commits whose every edit to the playbook is inside its scopes."""
    scopes = objects.find_all(store.git, [f"{one}:{folder_at(one)}/{SCOPES}" for one in ids])
    parents = objects.find_all(store.git, [f"{one}^:{folder_at(one)}/{SCOPES}" for one in ids])
    suspects = [one for one, new, old in zip(ids, scopes, parents, strict=True) if new != old]
    in_scopes = set()
    for folder in set(map(folder_at, suspects)):
        for commit, edits in objects.commit_edits(store.git, suspects, folder):
            if all(edit.path.startswith(f"{folder}/{SCOPES}/") for edit in edits):
                in_scopes.add(commit)
    return [one for one in ids if one not in in_scopes]


def describe(store: Store, ids: Iterable[str]) -> list[Commit]:
    """Return these commits, in this order."""
    lines = "".join(f"{commit}\n" for commit in dict.fromkeys(ids)).encode()
    options = ("--no-walk=unsorted", "--stdin", "--encoding=UTF-8", f"--format={_FIELDS}")
    listed = store.git.run("rev-list", *options, stdin=lines) if lines else b""
    rows = zip(*[iter(listed.decode(errors="replace").split("\0"))] * 6, strict=False)
    return [
        Commit(
            header.split()[-1], tuple(parents.split()), author, _time(at), title, reasoning_of(body)
        )
        for header, parents, author, at, title, body in rows
    ]


def _time(seconds: str) -> str:
    time = datetime.fromtimestamp(min(int(seconds or 0), _LAST_SECOND), UTC)
    # Git counts whole seconds. The end of one sorts a person's commit after the records in it.
    return stored_time(time.replace(microsecond=999_999))


def edits_of(store: Store, found: Sequence[Commit], path: str = "") -> dict[str, list[Edit]]:
    """Return what each commit did, by paths inside the playbook's folder. Merges show nothing."""
    edits: dict[str, list[Edit]] = {}
    if not found:
        return edits
    for folder in store.reader.folders(found[0].id):
        left = (commit.id for commit in found if commit.id not in edits)
        listed = objects.commit_edits(store.git, left, f"{folder}/{path}")
        edits |= {commit: objects.inside(folder, some) for commit, some in listed}
    return edits


def deltas_in(edits: Sequence[Edit]) -> list[str]:
    """Return the deltas whose loose records these edits add."""
    return _delta_ids(edit.path for edit in edits if not edit.before)


def _delta_ids(paths: Iterable[str]) -> list[str]:
    names = (path.removeprefix("ledger/") for path in paths if path.startswith("ledger/"))
    return [name.removesuffix(".json") for name in names if not name.startswith("pack-")]


IndexRow = tuple[str, list[str], dict[str, FileChange]]
"""A commit, the deltas that it brought, and what it did to the file of each bullet.

A delta's rewrites may be left out, since its record names them.
"""


def index(store: Store, tip: str) -> list[IndexRow]:
    """Return a row for each commit up to `tip` that changed the playbook, newest first.

    The rows are cached, so only the commits that differ from the last call's are read.
    """
    git = store.git
    cache = store.reader.cache
    saved = None if git.shallow else cache.get("commits")
    rows: list[IndexRow] = []
    span = [tip]
    if saved and saved[0] == tip:
        return list(saved[1])
    others = git.try_run("rev-list", saved[0], f"^{tip}", "--") if saved else None
    if saved and others is not None:
        dropped = set(others.split())
        rows = [row for row in saved[1] if row[0] not in dropped]
        span.append(f"^{saved[0]}")
    new = batches(git, span, store.folder, store.reader.moves(tip), store.key)
    rows[:0] = [row for batch in new for row in _rows(batch)]
    if not git.shallow:
        cache.put("commits", (tip, rows))
    return rows


def _rows(batch: Batch) -> Iterable[IndexRow]:
    for commit in batch.commits:
        files: dict[str, FileChange] = dict.fromkeys(commit.adds, "added")
        if len(batch.commits) == 1:
            files = {edit.path: _file_change(edit) for edit in batch.edits}
        if not files:
            continue
        bullets = {
            path.removeprefix("bullets/").removesuffix(".yaml"): change
            for path, change in files.items()
            if path.startswith("bullets/")
        }
        yield commit.id, _delta_ids(p for p, change in files.items() if change == "added"), bullets


def _file_change(edit: Edit) -> FileChange:
    if not edit.after:
        return "removed"
    return "edited" if edit.before else "added"


def delta_commits(
    store: Store, rev: str, deltas: Collection[str] | None = None, since: str | None = None
) -> dict[str, Commit]:
    """Return, by delta id, the commit that first brought its record: its own, or a squash."""
    tip = store.git.resolve(rev)
    rows = index(store, tip)
    if since:
        newer = set(store.git.text("rev-list", tip, f"^{store.git.resolve(since)}", "--").split())
        rows = [row for row in rows if row[0] in newer]
    first = {d: commit for commit, ids, _ in rows for d in ids if deltas is None or d in deltas}
    described = {commit.id: commit for commit in describe(store, first.values())}
    return {delta: described[commit] for delta, commit in first.items()}
