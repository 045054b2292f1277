"""Outcomes that wait to be learned, in a private SQLite file that processes share."""

import hashlib
import json
import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from acegit.data.sample import Sample
from acegit.errors import AcegitError
from acegit.playbook.change import stored_time
from acegit.store.store import Store

_FIRST_DELAY = 2.0
_LONGEST_DELAY = 24 * 3600.0
# The text has a table of its own, so that scheduling never reads or rewrites it.
# `reported` keeps a key after its outcome is learned, so that a late repeat is known.
_SETUP = """
    PRAGMA synchronous = EXTRA;
    PRAGMA secure_delete = ON;
    BEGIN IMMEDIATE;
    CREATE TABLE IF NOT EXISTS texts (key TEXT PRIMARY KEY, sample TEXT NOT NULL);
    CREATE TABLE IF NOT EXISTS turns (
        key TEXT PRIMARY KEY, due REAL NOT NULL, tries INTEGER NOT NULL DEFAULT 0, error TEXT
    );
    CREATE INDEX IF NOT EXISTS by_due ON turns (due);
    CREATE TABLE IF NOT EXISTS reported (key TEXT PRIMARY KEY) WITHOUT ROWID;
"""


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


# SQLite's locks do not survive a fork, so no connection outlives one call.
_CONNECTED = fork_guard()


class Turn(NamedTuple):
    """One try at learning an outcome."""

    key: str
    tries: int
    """How often it was taken before."""


class Backlog(NamedTuple):
    """The outcomes that are not learned yet."""

    waiting: int
    failing: int
    """Their last try failed. They are kept, and tried again later."""
    error: str | None
    """Why one of them failed."""


class Queue:
    """The outcomes of one playbook, and when each is due to be learned."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.path = folder / "outcomes.sqlite"

    def put(self, key: str, sample: Sample) -> bool:
        """Write an outcome to disk. Return False, and write nothing, if the key was put before."""
        reported_at = sample.time or stored_time(datetime.now(UTC))
        details = {"source": sample.source, "policy": sample.policy, "time": reported_at}
        text = json.dumps(
            [sample.input, sample.label, sample.output, sample.feedback, sample.score, details]
        )
        with self._transaction() as db:
            inserted = db.execute("INSERT OR IGNORE INTO reported VALUES (?)", (key,))
            if inserted.rowcount == 0:
                return False
            db.execute("INSERT INTO texts VALUES (?, ?)", (key, text))
            db.execute("INSERT INTO turns (key, due) VALUES (?, ?)", (key, time.time()))
        return True

    def take(self) -> Turn | None:
        """Return the outcome that has been due longest.

        Its next try is scheduled at once, with a growing delay. So an outcome that kills
        the process cannot hold up the others.
        """
        now = time.time()
        with self._transaction() as db:
            query = "SELECT key, tries FROM turns WHERE due <= ? ORDER BY due LIMIT 1"
            row = db.execute(query, (now,)).fetchone()
            if row is None:
                return None
            turn = Turn(*row)
            db.execute(
                "UPDATE turns SET due = ?, tries = tries + 1, error = NULL WHERE key = ?",
                (now + _delay(turn), turn.key),
            )
        return turn

    def read(self, key: str) -> Sample:
        with self._transaction() as db:
            (text,) = db.execute("SELECT sample FROM texts WHERE key = ?", (key,)).fetchone()
        task, label, output, feedback, score, *rest = json.loads(text)
        details = rest[0] if rest else {}  # The first release stored none.
        return Sample(task, label, output, feedback, score, place=key, **details)

    def finish(self, key: str) -> None:
        """Delete an outcome. Its text is overwritten with zeros."""
        with self._transaction() as db:
            db.execute("DELETE FROM texts WHERE key = ?", (key,))
            db.execute("DELETE FROM turns WHERE key = ?", (key,))

    def fail(self, turn: Turn, error: str) -> None:
        with self._transaction() as db:
            db.execute(
                "UPDATE turns SET due = ?, error = ? WHERE key = ?",
                (time.time() + _delay(turn), error, turn.key),
            )

    def pause(self, seconds: float, error: str) -> None:
        """Put off every outcome that is due, after an error that all of them would meet."""
        now = time.time()
        with self._transaction() as db:
            query = "UPDATE turns SET due = ?, error = ? WHERE due <= ?"
            db.execute(query, (now + seconds, error, now))

    def backlog(self) -> Backlog:
        """Count the outcomes. One whose next try is due counts as waiting again."""
        with self._transaction() as db:
            (total,) = db.execute("SELECT count(*) FROM turns").fetchone()
            failing, error = db.execute(
                "SELECT count(error), max(error) FROM turns WHERE due > ?", (time.time(),)
            ).fetchone()
        return Backlog(total - failing, failing, error)

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with _CONNECTED:
                if not self.path.exists():
                    self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                    # SQLite gives its journal the same permissions.
                    os.close(os.open(self.path, os.O_CREAT | os.O_RDWR, 0o600))
                with closing(sqlite3.connect(self.path, timeout=60, isolation_level=None)) as db:
                    db.executescript(_SETUP)
                    yield db
                    db.execute("COMMIT")
        except (OSError, sqlite3.Error) as error:
            raise AcegitError(f"{self.path}: the queue cannot be used: {error}") from error


def queue_of(store: Store) -> Queue:
    """Return a playbook's queue."""
    # Two names may differ only in case.
    digest = hashlib.sha256(store.name.encode()).hexdigest()[:6]
    return Queue(store.git.state / "queue" / f"{store.name}-{digest}")


def _delay(turn: Turn) -> float:
    return min(_FIRST_DELAY * 2.0 ** min(turn.tries, 20), _LONGEST_DELAY)
