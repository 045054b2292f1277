"""What each commit did, in bullets and votes."""

from dataclasses import replace
from typing import Any

from acegit.playbook.bullet import Entry
from acegit.playbook.delta import Solved
from acegit.playbook.diff import Difference, Edited, Folded, Voted, diff
from acegit.playbook.snapshot import Snapshot
from acegit.store import history
from acegit.store.history import Commit
from acegit.store.read import package_templates
from acegit.store.store import Store

_MOST_CACHED = 200


def log(store: Store, rev: str, most: int) -> list[tuple[Commit, Difference | None]]:
    """Return the commits, newest first. A merge has no difference, nor has a broken commit."""
    found = history.commits(store, [store.git.resolve(rev)], most=most)
    cache = store.reader.cache
    # In a shallow clone the oldest commit seems to add everything.
    saved = {} if store.git.shallow else cache.get("log") or {}
    snapshots = _Snapshots(store, [commit for commit in found if commit.id not in saved])
    entries = [
        (commit, _thaw(saved[commit.id]) if commit.id in saved else snapshots.difference(commit))
        for commit in found
    ]
    newest = entries[:_MOST_CACHED]
    if not store.git.shallow and any(commit.id not in saved for commit, _ in newest):
        rows = {commit.id: _freeze(difference) for commit, difference in newest}
        older = [(commit, row) for commit, row in saved.items() if commit not in rows]
        cache.put("log", rows | dict(older[: _MOST_CACHED - len(rows)]))
    return entries


class _Snapshots:
    """Gives the two sides of one commit after another, newest first.

    Reading a revision adds up its whole ledger, so a plain delta is taken back in memory instead.
    """

    def __init__(self, store: Store, commits: list[Commit]) -> None:
        self._store = store
        self._last: tuple[str | None, Snapshot | None] = "", None
        self._edits = history.edits_of(store, commits)

    def difference(self, commit: Commit) -> Difference | None:
        if len(commit.parents) > 1:
            return None
        after = self._at(commit.id)
        if after is None:
            return None
        parent = commit.parents[0] if commit.parents else None
        earlier = self._without_delta(after, commit.id)
        if parent and earlier:
            self._last = parent, replace(earlier, commit=parent)
        before = self._at(parent)
        if before is None:
            return None
        found = diff(before, after)
        if not after.commit:  # The whole playbook was deleted.
            return found
        # What went without a delta that removes it was deleted or reverted by a person.
        known = {entry.id for entry in found.rejected}
        by_hand = (
            e for e in found.removed if e.id not in known and e.id not in after.ledger.dropped
        )
        return replace(found, rejected=(*found.rejected, *by_hand))

    def _without_delta(self, book: Snapshot, commit: str) -> Snapshot | None:
        """Return the playbook before a commit, if that only added bullets and the last record."""
        edits = self._edits.get(commit, [])
        records = book.ledger.records
        if not records or any(edit.before for edit in edits):
            return None
        last = records[-1]
        paths = {f"ledger/{last.id}.json", *(f"bullets/{i}.yaml" for i in last.added)}
        new = all(i in book.bullets and book.bullets[i].origin == last.id for i in last.added)
        if {edit.path for edit in edits} != paths or not new or last.folds or last.undoes:
            return None
        bullets = dict(book.bullets)
        for bullet_id in last.added:
            del bullets[bullet_id]
        return replace(book, bullets=bullets, ledger=book.ledger.without_last())

    def _at(self, commit: str | None) -> Snapshot | None:
        if commit != self._last[0]:
            if commit and self._store.reader.exists(commit):
                book, problems = self._store.reader.inspect(commit)
                self._last = commit, None if problems else book
            else:
                self._last = commit, Snapshot(self._store.name, templates=package_templates())
        return self._last[1]


def _freeze(found: Difference | None) -> object:
    def plain(value: Any) -> Any:
        return list(map(plain, value)) if isinstance(value, tuple) else value

    return None if found is None else plain(tuple(vars(found).values()))


def _thaw(rows: Any) -> Difference | None:
    def entry(row: Any) -> Entry:
        return Entry(*row)

    if rows is None:
        return None
    added, changed, folded, removed, votes, rejected, files, solved = rows
    return Difference(
        tuple(map(entry, added)),
        tuple(Edited(entry(before), entry(after)) for before, after in changed),
        tuple(Folded(entry(row), into) for row, into in folded),
        tuple(map(entry, removed)),
        tuple(Voted(entry(row), *moved) for row, *moved in votes),
        tuple(map(entry, rejected)),
        tuple(files),
        tuple(map(Solved._make, solved)),
    )
