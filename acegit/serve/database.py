"""What episodes need of a database, and the SQLite file that a clone's processes share.

All SQL is written once, with `?` for values, in what SQLite and Postgres have in common.
"""

import os
import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path
from typing import Any, Protocol

from filelock import FileLock, Timeout

from acegit.errors import AcegitError


class DatabaseError(AcegitError):
    """The database cannot be reached or written. The transaction may be tried again."""


class Busy(Exception):
    """Another process holds the lock."""


class Cursor(Protocol):
    @property
    def rowcount(self) -> int: ...

    def fetchone(self) -> Any: ...

    def fetchall(self) -> list[Any]: ...


class Connection(Protocol):
    def execute(self, sql: str, values: Sequence[Any] = (), /) -> Cursor: ...


class Database(Protocol):
    def transaction(self) -> AbstractContextManager[Connection]:
        """Commit at the end of the block, durably. Raises DatabaseError."""

    def exclusive(self, name: str) -> AbstractContextManager[None]:
        """Hold a lock that is freed when its holder dies. Raises Busy at once if it is taken."""

    def scrub(self) -> None:
        """Remove deleted text from the database's own log, where that is ours to do."""


def marks(values: Sequence[object]) -> str:
    """Return the placeholders for `IN (...)`."""
    return ", ".join("?" * len(values))


def fork_guard() -> threading.Lock:
    """Return a lock that `os.fork` waits for, so that no fork happens in the code it guards.

    Import first whatever the guarded code uses: the hooks of a fork run newest first, and
    `filelock` and `logging` freeze themselves in theirs.
    """
    lock = threading.Lock()
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(
            before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release
        )
    return lock


# SQLite's locks do not survive a fork, so no connection outlives one transaction.
_CONNECTED = fork_guard()


class SqliteFile:
    """A private file, which is made again if somebody deletes it."""

    def __init__(self, path: Path, prepare: Callable[[Connection], None]) -> None:
        """`prepare` makes the tables that are missing."""
        self.path = path
        self._prepare = prepare

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        with sqlite_errors(self.path), _CONNECTED, closing(connect_sqlite(self.path)) as db:
            db.execute("BEGIN IMMEDIATE")
            self._prepare(db)
            yield db
            db.execute("COMMIT")

    def exclusive(self, name: str) -> AbstractContextManager[None]:
        return file_lock(self.path.with_name(f"{name}.lock"))

    def scrub(self) -> None:
        """Do nothing: the journal is deleted with each commit."""


def connect_sqlite(path: Path) -> sqlite3.Connection:
    """Open a file that only its owner can read, and in which deleted text is overwritten."""
    if not path.exists():
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # SQLite gives its journal the same permissions.
        os.close(os.open(path, os.O_CREAT | os.O_RDWR, 0o600))
    db = sqlite3.connect(path, timeout=60, isolation_level=None, check_same_thread=False)
    db.executescript("PRAGMA synchronous = EXTRA; PRAGMA secure_delete = ON;")
    return db


@contextmanager
def sqlite_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.Error) as error:
        raise DatabaseError(f"{path}: the database cannot be used: {error}") from error


@contextmanager
def file_lock(path: Path) -> Iterator[None]:
    try:
        held = FileLock(path).acquire(timeout=0)
    except Timeout:
        raise Busy from None
    with held:
        yield
