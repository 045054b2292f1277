"""One flat folder of a playbook, parsed once and then followed from tree to tree."""

import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from acegit.cache import Cache
from acegit.errors import GitError, InputError
from acegit.playbook.bullet import Bullet, Rejection
from acegit.playbook.bullet_file import read_bullet, read_rejection
from acegit.playbook.ledger_file import read_records, record_from, record_json
from acegit.store.git import objects
from acegit.store.git.command import Git
from acegit.store.git.objects import Item
from acegit.text import LARGEST_DATA, LARGEST_PLAYBOOK_FILE, refuse_if_larger

T = TypeVar("T")


@dataclass(frozen=True)
class Kind(Generic[T]):
    folder: str
    suffixes: tuple[str, ...]
    """Other files, such as a README, are not ours."""
    limit: int
    parse: Callable[[bytes, str], T]
    freeze: Callable[[T], object]
    """To what JSON can hold, and back."""
    thaw: Callable[[Any], T]

    def claims(self, name: str) -> bool:
        return name.lower().endswith(self.suffixes) and not name.startswith(".")


YAML = (".yaml", ".yml")
BULLETS = Kind("bullets", YAML, LARGEST_PLAYBOOK_FILE, read_bullet, tuple, Bullet._make)
LEDGER = Kind(
    "ledger",
    (".json",),
    LARGEST_DATA,
    read_records,
    lambda records: list(map(record_json, records)),
    lambda rows: list(map(record_from, rows)),
)
REJECTED = Kind(
    "rejected",
    YAML,
    LARGEST_PLAYBOOK_FILE,
    read_rejection,
    tuple,
    lambda row: Rejection(Bullet(*row[0]), row[1]),
)


@dataclass(frozen=True)
class Contents(Generic[T]):
    tree: str | None
    values: dict[str, T]
    problems: dict[str, InputError]


def parse_files(git: Git, kind: Kind[T], folder: str, items: Mapping[str, Item]) -> Contents[T]:
    found: Contents[T] = Contents(None, {}, {})
    files = {}
    for name, item in items.items():
        if item.mode in objects.FILE_MODES and kind.claims(name):
            files[name] = item.id
        elif not name.startswith(".") and (item.mode == objects.TREE or kind.claims(name)):
            cause = "only plain files belong here, not folders or links"
            found.problems[name] = InputError(f"{folder}/{name}", None, cause)
    for name, data in zip(files, objects.blobs(git, list(files.values()), kind.limit), strict=True):
        try:
            if isinstance(data, int):
                refuse_if_larger(data, kind.limit, f"{folder}/{name}")
            else:
                found.values[name] = kind.parse(data, f"{folder}/{name}")
        except InputError as error:
            found.problems[name] = error
    return found


class Folder(Generic[T]):
    def __init__(self, git: Git, cache: Cache, kind: Kind[T], playbook_folder: str) -> None:
        self._git = git
        self._cache = cache
        self._kind = kind
        self._path = f"{playbook_folder}/{kind.folder}"
        self._lock = threading.Lock()
        self._last: Contents[T] | None = None
        self._unsaved = 0

    def at(self, tree: str | None) -> Contents[T]:
        if tree is None:
            return Contents(None, {}, {})
        with self._lock:
            self._last = self._last or self._load()
            if self._last.tree != tree:
                self._last = self._step(self._last, tree)
                # Saving costs as much as parsing a few hundredths of the files again.
                if self._unsaved * 200 >= len(self._last.values):
                    self._save(self._last)
            return self._last

    def _step(self, last: Contents[T], tree: str) -> Contents[T]:
        changed = self._changed(last.tree, tree)
        if changed is None:
            last = Contents(None, {}, {})
            changed = dict(objects.listing(self._git, tree))
        values = dict(last.values)
        problems = dict(last.problems)
        for name in changed:
            values.pop(name, None)
            problems.pop(name, None)
        present = {name: item for name, item in changed.items() if item}
        new = parse_files(self._git, self._kind, self._path, present)
        self._unsaved += len(changed)
        return Contents(tree, values | new.values, problems | new.problems)

    def _changed(self, old: str | None, new: str) -> dict[str, Item | None] | None:
        if old is None:
            return None
        try:
            found = objects.edits(self._git, old, new, deep=False)
        except GitError:  # The old tree has been collected.
            return None
        # A file that became a folder is listed twice; what is there now must win.
        return {e.path: e.after for e in sorted(found, key=lambda e: bool(e.after))}

    def _load(self) -> Contents[T]:
        tree, rows, problems = self._cache.get(self._kind.folder) or (None, {}, {})
        thaw = self._kind.thaw
        return Contents(
            tree,
            {name: thaw(row) for name, row in rows.items()},
            {name: InputError(*row) for name, row in problems.items()},
        )

    def _save(self, contents: Contents[T]) -> None:
        rows = {name: self._kind.freeze(value) for name, value in contents.values.items()}
        problems = {name: error.args for name, error in contents.problems.items()}
        self._cache.put(self._kind.folder, (contents.tree, rows, problems))
        self._unsaved = 0
