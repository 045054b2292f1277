"""The episodes of one playbook that wait to be learned, and what learning them has cost."""

import time
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Literal, NamedTuple

from acegit.serve.database import Connection, Database
from acegit.serve.episodes import NO_TEXTS

_FIRST_DELAY = 2.0
_LONGEST_DELAY = 24 * 3600.0

Total = Literal["learned", "skipped", "tokens"]


class Turn(NamedTuple):
    """One try at learning an episode."""

    id: str
    revision: int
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
    def __init__(self, database: Database, playbook: str) -> None:
        self.database = database
        self.playbook = playbook

    def has_due(self) -> bool:
        with self.database.transaction() as db:
            query = "SELECT 1 FROM episodes WHERE playbook = ? AND due <= ? LIMIT 1"
            return bool(db.execute(query, (self.playbook, time.time())).fetchall())

    def take(self, most: int) -> list[Turn]:
        """Return a group of the episodes that have been due longest.

        Their next try is scheduled at once, with a growing delay, and a second try is made alone.
        So an episode that kills the process cannot hold up the others.
        """
        now = time.time()
        with self.database.transaction() as db:
            rows = db.execute(
                """SELECT id, revision, tries FROM episodes WHERE playbook = ? AND due <= ?
                ORDER BY due, created LIMIT ?""",
                (self.playbook, now, most),
            ).fetchall()
            turns = [Turn._make(row) for row in rows]
            if turns and turns[0].tries:
                turns = turns[:1]
            else:
                turns = [turn for turn in turns if not turn.tries]
            for turn in sorted(turns):
                db.execute(
                    """UPDATE episodes SET due = ?, tries = tries + 1, error = NULL
                    WHERE id = ? AND revision = ?""",
                    (now + _delay(turn), turn.id, turn.revision),
                )
        return turns

    def is_current(self, turn: Turn) -> bool:
        """Whether the episode is as it was taken: not deleted, and with no newer part."""
        with self.database.transaction() as db:
            query = "SELECT 1 FROM episodes WHERE id = ? AND revision = ?"
            return bool(db.execute(query, (turn.id, turn.revision)).fetchall())

    def finish(self, turns: Sequence[Turn]) -> None:
        """Take learned episodes off the queue. One that got a new part meanwhile stays."""
        with self.database.transaction() as db:
            self._remove(db, turns, "learned")

    def fail(self, turn: Turn, error: str) -> None:
        with self.database.transaction() as db:
            db.execute(
                """UPDATE episodes SET due = ?, error = ?
                WHERE id = ? AND revision = ? AND due IS NOT NULL""",
                (time.time() + _delay(turn), error, turn.id, turn.revision),
            )

    def pause(self, seconds: float, error: str) -> None:
        """Put off every episode that is due, for a cause that all of them would meet."""
        now = time.time()
        with self.database.transaction() as db:
            query = "UPDATE episodes SET due = ?, error = ? WHERE playbook = ? AND due <= ?"
            db.execute(query, (now + seconds, error, self.playbook, now))

    def sample_down(self, most: int) -> int:
        """Skip episodes until at most this many wait, and return how many were skipped.

        They are drawn at random. Keeping the failures would turn the votes against every bullet.
        """
        waiting = "FROM episodes WHERE playbook = ? AND due IS NOT NULL"
        with self.database.transaction() as db:
            (count,) = db.execute(f"SELECT count(*) {waiting}", (self.playbook,)).fetchone()
            if count <= most:
                return 0
            idle = "(tries = 0 OR error IS NOT NULL)"
            query = f"SELECT id, revision, tries {waiting} AND {idle} ORDER BY random() LIMIT ?"
            rows = db.execute(query, (self.playbook, count - most)).fetchall()
            return self._remove(db, [Turn._make(row) for row in rows], "skipped")

    def backlog(self) -> Backlog:
        """Count the episodes. One whose next try is due counts as waiting again."""
        with self.database.transaction() as db:
            total, failing, error = db.execute(
                """SELECT count(*), count(error) FILTER (WHERE due > ?),
                    max(error) FILTER (WHERE due > ?)
                FROM episodes WHERE playbook = ? AND due IS NOT NULL""",
                (time.time(), time.time(), self.playbook),
            ).fetchone()
        return Backlog(total - failing, failing, error)

    def spend(self, tokens: int) -> None:
        with self.database.transaction() as db:
            self._count(db, "tokens", tokens)

    def totals(self) -> Counter[Total]:
        """Return this playbook's totals over all days."""
        return self._totals("playbook", self.playbook)

    def totals_today(self) -> Counter[Total]:
        """Return the totals of all playbooks on this day, in UTC."""
        return self._totals("day", _today())

    def _totals(self, column: str, value: str) -> Counter[Total]:
        with self.database.transaction() as db:
            query = f"SELECT name, sum(total) FROM daily_totals WHERE {column} = ? GROUP BY name"
            rows = db.execute(query, (value,)).fetchall()
        return Counter({name: int(total) for name, total in rows})

    def _remove(self, db: Connection, turns: Sequence[Turn], total: Total) -> int:
        count = 0
        for turn in sorted(turns):
            count += db.execute(
                """UPDATE episodes SET due = NULL, error = NULL
                WHERE id = ? AND revision = ? AND due IS NOT NULL""",
                (turn.id, turn.revision),
            ).rowcount
            # An outcome gets no later feedback, so its text is of no further use.
            erase = f"UPDATE episodes SET {NO_TEXTS} WHERE id = ? AND outcome_key IS NOT NULL"
            db.execute(erase, (turn.id,))
        self._count(db, total, count)
        return count

    def _count(self, db: Connection, name: Total, amount: int) -> None:
        db.execute(
            """INSERT INTO daily_totals VALUES (?, ?, ?, ?) ON CONFLICT (day, playbook, name)
            DO UPDATE SET total = daily_totals.total + excluded.total""",
            (_today(), self.playbook, name, amount),
        )


def _today() -> str:
    return datetime.now(UTC).date().isoformat()


def _delay(turn: Turn) -> float:
    return min(_FIRST_DELAY * 2.0 ** min(turn.tries, 20), _LONGEST_DELAY)
