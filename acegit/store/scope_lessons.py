"""The lessons of a playbook's scopes at one commit, read when they are first asked for.

One scope costs the same however many there are, and all of them cost a few calls of git.
"""

from collections.abc import Iterator, Mapping
from functools import cached_property, partial
from typing import Any

from acegit.errors import InputError
from acegit.playbook.ledger import Ledger
from acegit.playbook.scope import is_scope_key
from acegit.playbook.snapshot import Snapshot
from acegit.store.folders import BULLETS, LEDGER, REJECTED, Kind, parse_files
from acegit.store.git import objects
from acegit.store.git.command import Git
from acegit.store.git.objects import Item

# Release 0.1.0 does not know this folder, so it cannot serve what lies in it.
SCOPES = "scopes"
SCOPE_NAME_FILE = "name.txt"
REMOVED_FILE = "removed"
"""A scope that has this file has no lessons, whatever a late merge puts beside it."""
_AT_ONCE = 200

Known = dict[str, tuple[str, Snapshot | InputError]]
"""By key, the tree of a scope that was last read, and what it held."""


def scope_trees(git: Git, commit: str, folder: str) -> dict[str, str]:
    """Return the tree of each scope of the playbook in `folder`, by key."""
    trees = {}
    for path, item in objects.listing(git, commit, f"{folder}/{SCOPES}/").items():
        key = path.rpartition("/")[2]
        if item.mode == objects.TREE and is_scope_key(key):
            trees[key] = item.id
    return trees


class ScopeLessons(Mapping[str, Snapshot]):
    """By key, each scope's own bullets and ledger. A broken scope raises InputError."""

    def __init__(self, git: Git, name: str, folder: str, commit: str, known: Known) -> None:
        """`known` goes from commit to commit, so that only a changed scope is read again."""
        self._git = git
        self._name = name
        self._folder = folder
        self._commit = commit
        self._known = known

    @cached_property
    def _trees(self) -> dict[str, str]:
        return scope_trees(self._git, self._commit, self._folder)

    def __len__(self) -> int:
        return len(self._trees)

    def __contains__(self, key: object) -> bool:
        return key in self._trees

    def __iter__(self) -> Iterator[str]:
        missing = [key for key in self._trees if self._remembered(key) is None]
        for start in range(0, len(missing), _AT_ONCE):
            self._read(missing[start : start + _AT_ONCE])
        return iter(self._trees)

    def __getitem__(self, key: str) -> Snapshot:
        found = self._remembered(key) or self._read([key])[key]
        if isinstance(found, InputError):
            raise InputError(*found.args)
        return found

    def _remembered(self, key: str) -> Snapshot | InputError | None:
        tree, found = self._known.get(key, ("", None))
        return found if tree == self._trees[key] else None

    def _read(self, keys: list[str]) -> dict[str, Snapshot | InputError]:
        top = f"{self._folder}/{SCOPES}"
        files = objects.listing(self._git, f"{self._commit}:{top}", *keys, deep=True)
        # By the kind of folder, then by the path inside `scopes/`.
        items: dict[str, dict[str, Item]] = {}
        for path, item in files.items():
            key, *inside = path.split("/")
            is_lesson = len(inside) == 2 and not inside[1].startswith(".")
            if is_lesson and f"{key}/{REMOVED_FILE}" not in files:
                items.setdefault(inside[0], {})[path] = item
        objects.fetch_missing(self._git, [item.id for item in files.values()])

        values: dict[str, dict[str, list[Any]]] = {key: {} for key in keys}
        read: dict[str, Snapshot | InputError] = {}
        kinds: tuple[Kind[Any], ...] = BULLETS, LEDGER, REJECTED
        for kind in kinds:
            parsed = parse_files(self._git, kind, top, items.get(kind.folder, {}))
            for path, value in parsed.values.items():
                values[path.partition("/")[0]].setdefault(kind.folder, []).append(value)
            for path, problem in parsed.problems.items():
                read.setdefault(path.partition("/")[0], problem)
        for key in keys:
            read.setdefault(key, self._snapshot(key, values[key]))
            self._known[key] = self._trees[key], read[key]
        return read

    def _snapshot(self, key: str, values: Mapping[str, list[Any]]) -> Snapshot:
        records = [record for file in values.get(LEDGER.folder, ()) for record in file]
        return Snapshot(
            self._name,
            bullets={bullet.id: bullet for bullet in values.get(BULLETS.folder, ())},
            ledger=Ledger(partial(iter, records)),
            rejected={one.bullet.id: one for one in values.get(REJECTED.folder, ())},
            scope=key,
        )
