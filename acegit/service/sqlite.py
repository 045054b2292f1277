"""The database of a single instance."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from acegit.serve.database import Connection, connect_sqlite, file_lock, sqlite_errors


class Sqlite:
    """One connection that stays open, on which the threads take turns."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.Lock()
        with sqlite_errors(path):
            self._db = connect_sqlite(path)
            self._db.execute("PRAGMA journal_mode = WAL")

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        with self._lock, sqlite_errors(self._path), self._db:
            self._db.execute("BEGIN IMMEDIATE")
            yield self._db

    def exclusive(self, name: str) -> AbstractContextManager[None]:
        return file_lock(self._path.with_name(f"{self._path.name}.{name}.lock"))

    def scrub(self) -> None:
        with self._lock, sqlite_errors(self._path):
            self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        with self._lock:
            self._db.close()
