"""The table of episodes. Their parts join by id: in any order, twice, and days apart."""

import time
from collections.abc import Sequence
from operator import attrgetter
from typing import Any, NamedTuple

from acegit.serve.database import Connection, Database, marks
from acegit.serve.parts import Feedback, Outcome, Part, Start, Trace

KEEP_DAYS = 30
SETTLE_SECONDS = 2.0
"""Learning waits this long after an episode's last part: a comment often follows a thumb."""
_ROWS_AT_ONCE = 1000
_LONGEST_RECENT = 50_000
_UNJOINED = "rated IS NOT NULL AND (playbook IS NULL OR traced IS NULL)"

# Times are seconds since 1970. A part that has not arrived has NULL in its columns.
TABLES = (
    """CREATE TABLE IF NOT EXISTS episodes (
        id TEXT PRIMARY KEY,
        created DOUBLE PRECISION NOT NULL,  -- when its first part arrived
        deleted INTEGER NOT NULL DEFAULT 0,  -- only the id is kept, to refuse late parts

        started DOUBLE PRECISION,
        playbook TEXT,
        commit_id TEXT,
        bullets TEXT,  -- the ids that were shown, with spaces between them
        user_id TEXT,
        scope TEXT,

        rollout TEXT,
        on_branch INTEGER,
        withheld TEXT,  -- like bullets; NULL if the playbook withholds none
        counted DOUBLE PRECISION,  -- its score when experiments.py counted it; -1 for none

        traced DOUBLE PRECISION,
        rated DOUBLE PRECISION,
        score DOUBLE PRECISION,

        outcome_key TEXT,  -- only for an outcome, which has no start and gets no further part
        revision INTEGER NOT NULL DEFAULT 0,  -- rises whenever there is something new to learn
        due DOUBLE PRECISION,  -- when it is learned next; NULL if it does not wait
        tries INTEGER NOT NULL DEFAULT 0,
        error TEXT,

        -- The long texts come last, so that SQLite reads the rest without them.
        source TEXT,
        feedback TEXT,
        task TEXT,
        trace_task TEXT,
        policy TEXT,
        output TEXT
    )""",
    "CREATE INDEX IF NOT EXISTS episodes_by_age ON episodes (created)",
    "CREATE INDEX IF NOT EXISTS episodes_due ON episodes (playbook, due) WHERE due IS NOT NULL",
    "CREATE INDEX IF NOT EXISTS episodes_by_user ON episodes (user_id) WHERE user_id IS NOT NULL",
    "CREATE INDEX IF NOT EXISTS episodes_by_scope ON episodes (scope) WHERE scope IS NOT NULL",
    """CREATE INDEX IF NOT EXISTS episodes_rated ON episodes (playbook, scope, rated)
        WHERE rated IS NOT NULL AND output IS NOT NULL""",
    f"CREATE INDEX IF NOT EXISTS episodes_unjoined ON episodes (rated) WHERE {_UNJOINED}",
    """CREATE TABLE IF NOT EXISTS spans (
        trace_id TEXT NOT NULL,
        span_id TEXT NOT NULL,
        parent_id TEXT NOT NULL,
        episode TEXT,
        created DOUBLE PRECISION NOT NULL,
        data TEXT NOT NULL,
        PRIMARY KEY (trace_id, span_id)
    )""",
    "CREATE INDEX IF NOT EXISTS spans_by_episode ON spans (episode) WHERE episode IS NOT NULL",
    "CREATE INDEX IF NOT EXISTS spans_by_age ON spans (created)",
    """CREATE TABLE IF NOT EXISTS daily_totals (
        day TEXT NOT NULL,
        playbook TEXT NOT NULL,
        name TEXT NOT NULL,
        total BIGINT NOT NULL,
        PRIMARY KEY (day, playbook, name)
    )""",
)
NO_TEXTS = (
    "source = NULL, feedback = NULL, task = NULL, trace_task = NULL, policy = NULL, output = NULL"
)


class Episode(NamedTuple):
    """One row. None stands for a part that has not arrived."""

    id: str
    deleted: bool
    started: float | None
    playbook: str | None
    commit: str | None
    bullets: tuple[str, ...]
    user: str | None
    scope: str | None
    traced: float | None
    rated: float | None
    score: float | None
    outcome_key: str | None
    due: float | None
    error: str | None
    source: str | None
    feedback: str | None
    task: str | None
    trace_task: str | None
    policy: str | None
    output: str | None


_COLUMN_OF = {"commit": "commit_id", "user": "user_id"}
_COLUMNS = ", ".join(_COLUMN_OF.get(field, field) for field in Episode._fields)


class Episodes:
    """The episodes of all playbooks in one database."""

    def __init__(self, database: Database) -> None:
        self.database = database

    def add(self, playbook: str | None, parts: Sequence[Part]) -> int:
        """Store the parts, all or none, and return how many of them changed something.

        A trace or a feedback needs no `playbook`: the episode's start names it.
        """
        with self.database.transaction() as db:
            # In one order, so that two batches never wait for each other's rows.
            ordered = sorted(parts, key=attrgetter("id"))
            return sum(add_part(db, playbook, part) for part in ordered)

    def get(self, episode_id: str) -> Episode | None:
        with self.database.transaction() as db:
            query = f"SELECT {_COLUMNS} FROM episodes WHERE id = ?"
            row = db.execute(query, (episode_id,)).fetchone()
        return None if row is None else _episode(row)

    def recent(self, playbook: str, scope: str | None, most: int) -> list[Episode]:
        """Return the whole episodes of one scope that were rated last, without the long ones."""
        in_scope = "scope IS NULL" if scope is None else "scope = ?"
        values = [playbook] if scope is None else [playbook, scope]
        with self.database.transaction() as db:
            rows = db.execute(
                f"""SELECT {_COLUMNS} FROM episodes
                WHERE playbook = ? AND {in_scope}
                    AND rated IS NOT NULL AND output IS NOT NULL AND length(output) < ?
                ORDER BY rated DESC LIMIT ?""",
                (*values, _LONGEST_RECENT, most),
            ).fetchall()
        return [_episode(row) for row in rows]

    def count_unjoined(self) -> int:
        """Count the episodes whose feedback cannot be learned, for lack of a start or a trace."""
        with self.database.transaction() as db:
            (count,) = db.execute(f"SELECT count(*) FROM episodes WHERE {_UNJOINED}").fetchone()
        return int(count)

    def delete(
        self, *, episode: str | None = None, user: str | None = None, scope: str | None = None
    ) -> int:
        """Erase the episodes that match all that is given, and return how many there were."""
        wanted = {"id": episode, "user_id": user, "scope": scope}
        given = {column: value for column, value in wanted.items() if value is not None}
        matches = " AND ".join(f"{column} = ?" for column in given)
        with self.database.transaction() as db:
            query = f"SELECT id FROM episodes WHERE deleted = 0 AND {matches} ORDER BY id"
            ids = [row[0] for row in db.execute(query, tuple(given.values())).fetchall()]
        for first in range(0, len(ids), _ROWS_AT_ONCE):
            some = ids[first : first + _ROWS_AT_ONCE]
            with self.database.transaction() as db:
                db.execute(
                    f"""UPDATE episodes SET deleted = 1, revision = revision + 1, {NO_TEXTS},
                        started = NULL, playbook = NULL, commit_id = NULL, bullets = NULL,
                        user_id = NULL, scope = NULL, traced = NULL, rated = NULL, score = NULL,
                        due = NULL, error = NULL, rollout = NULL, on_branch = NULL, withheld = NULL,
                        counted = NULL
                    WHERE id IN ({marks(some)})""",
                    some,
                )
                delete_spans_of(db, some)
        self.database.scrub()
        return len(ids)

    def expire(self, before: float, *, keep_waiting: bool = False) -> int:
        """Remove the episodes that arrived before this time, and return how many there were."""
        spared = "AND due IS NULL" if keep_waiting else ""
        query = f"SELECT id FROM episodes WHERE created < ? {spared} LIMIT {_ROWS_AT_ONCE}"
        count = 0
        while True:
            with self.database.transaction() as db:
                ids = [row[0] for row in db.execute(query, (before,)).fetchall()]
                if not ids:
                    break
                db.execute(f"DELETE FROM episodes WHERE id IN ({marks(ids)})", ids)
                delete_spans_of(db, ids)
            count += len(ids)
        if count:
            self.database.scrub()
        return count


def _episode(row: Sequence[Any]) -> Episode:
    found = Episode._make(row)
    shown = row[Episode._fields.index("bullets")] or ""
    return found._replace(deleted=bool(found.deleted), bullets=tuple(shown.split()))


def add_part(db: Connection, playbook: str | None, part: Part) -> bool:
    """Store one part, and return whether that changed its episode."""
    now = time.time()
    # A sender's fast clock must not put a part ahead of all that follow.
    at = min(part.time, now)
    match part:
        case Start():
            return _add_start(db, playbook, part, at, now)
        case Trace():
            return _add_trace(db, part, at, now)
        case Feedback():
            return _add_feedback(db, part, at, now)
        case Outcome():
            return _add_outcome(db, playbook, part, at, now)


def make_due(db: Connection, episode_id: str, due: float) -> None:
    """Queue an episode for learning, if all of its parts are there."""
    db.execute(
        """UPDATE episodes SET due = ?, revision = revision + 1, tries = 0, error = NULL
        WHERE id = ? AND playbook IS NOT NULL AND traced IS NOT NULL AND rated IS NOT NULL""",
        (due, episode_id),
    )


def delete_spans_of(db: Connection, ids: Sequence[str]) -> None:
    """Delete every span of the traces that these episodes are in."""
    traces = f"SELECT trace_id FROM spans WHERE episode IN ({marks(ids)})"
    db.execute(f"DELETE FROM spans WHERE trace_id IN ({traces})", ids)


def _add_start(db: Connection, playbook: str | None, start: Start, at: float, now: float) -> bool:
    """The first start counts, because its context is the one that was used."""
    shown = " ".join(start.bullets)
    withheld = None if start.withheld is None else " ".join(start.withheld)
    rows = db.execute(
        """INSERT INTO episodes (
            id, created, started, playbook, commit_id, bullets, user_id, scope, task,
            rollout, on_branch, withheld)
        VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
        ON CONFLICT (id) DO UPDATE SET
            started = excluded.started, playbook = excluded.playbook,
            commit_id = excluded.commit_id, bullets = excluded.bullets,
            user_id = excluded.user_id, scope = excluded.scope, task = excluded.task,
            rollout = excluded.rollout, on_branch = excluded.on_branch, withheld = excluded.withheld
        WHERE episodes.deleted = 0 AND episodes.started IS NULL
        RETURNING rated""",
        (
            *(start.id, now, at, playbook, start.commit, shown),
            *(start.user, start.scope, start.task, start.rollout, int(start.on_branch), withheld),
        ),
    ).fetchall()
    if rows and rows[0][0] is not None:
        make_due(db, start.id, now + SETTLE_SECONDS)
    return bool(rows)


def _add_trace(db: Connection, trace: Trace, at: float, now: float) -> bool:
    """A later trace replaces an earlier one."""
    changed = db.execute(
        """INSERT INTO episodes (id, created, traced, trace_task, output, policy, source)
        VALUES (?, ?, ?, ?, ?, ?, ?)
        ON CONFLICT (id) DO UPDATE SET
            traced = excluded.traced, trace_task = excluded.trace_task, output = excluded.output,
            policy = excluded.policy, source = excluded.source
        WHERE episodes.deleted = 0 AND (episodes.output IS NULL OR (
            episodes.traced <= excluded.traced
            AND (episodes.trace_task, episodes.output, episodes.policy, episodes.source)
                <> (excluded.trace_task, excluded.output, excluded.policy, excluded.source)))""",
        (trace.id, now, at, trace.task, trace.output, trace.policy, trace.source),
    ).rowcount
    if changed:
        make_due(db, trace.id, now + SETTLE_SECONDS)
    return bool(changed)


def _add_feedback(db: Connection, said: Feedback, at: float, now: float) -> bool:
    """A later feedback replaces an earlier one, whichever of them arrives first."""
    changed = db.execute(
        """INSERT INTO episodes (id, created, rated, score, feedback) VALUES (?, ?, ?, ?, ?)
        ON CONFLICT (id) DO UPDATE SET
            rated = excluded.rated, score = excluded.score, feedback = excluded.feedback
        WHERE episodes.deleted = 0 AND (episodes.rated IS NULL OR (
            episodes.rated <= excluded.rated
            AND (coalesce(episodes.score, -1), coalesce(episodes.feedback, ''))
                <> (coalesce(excluded.score, -1), coalesce(excluded.feedback, ''))))""",
        (said.id, now, at, said.score, said.feedback),
    ).rowcount
    if changed:
        make_due(db, said.id, now + SETTLE_SECONDS)
    return bool(changed)


def _add_outcome(
    db: Connection, playbook: str | None, outcome: Outcome, at: float, now: float
) -> bool:
    # No episode's id has a slash, so no other part can reach this row.
    row_id = f"{playbook}/{outcome.id}"
    changed = db.execute(
        """INSERT INTO episodes (
            id, created, playbook, outcome_key, user_id, scope, traced, rated, score,
            source, feedback, trace_task, policy, output)
        VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
        ON CONFLICT (id) DO NOTHING""",
        (
            *(row_id, now, playbook, outcome.id, outcome.user, outcome.scope, at, at),
            *(outcome.score, outcome.source, outcome.feedback),
            *(outcome.task, outcome.policy, outcome.output),
        ),
    ).rowcount
    if changed:
        make_due(db, row_id, now)
    return bool(changed)
