"""The tables of rollouts and of withheld bullets, and how episodes are counted into them.

Counting keeps sums and no text, so the evidence outlives the episodes. Each episode notes the score
with which it was counted, so a repeated feedback counts once, and a later one replaces it.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from pydantic import TypeAdapter

from acegit.errors import AcegitError
from acegit.playbook.snapshot import Snapshot
from acegit.rollout.production import DailyScore, Production, text_key
from acegit.rollout.sequence import Moments
from acegit.rollout.state import Rollout, State
from acegit.rollout.verdict import Tally
from acegit.rollout.worth import BulletTallies, Worth, worth_of
from acegit.serve.database import Connection, Database
from acegit.text import short_hash

_UNRATED = -1.0
_IS_UNCOUNTED = (
    "(rollout IS NOT NULL OR withheld IS NOT NULL) AND started IS NOT NULL "
    "AND (counted IS NULL OR counted <> coalesce(score, -1))"
)
_ROWS_AT_ONCE = 500
_MOST_ROLLOUTS_SHOWN = 20
_ROLLOUT = TypeAdapter(Rollout)

TABLES = (
    f"CREATE INDEX IF NOT EXISTS episodes_uncounted ON episodes (playbook) WHERE {_IS_UNCOUNTED}",
    # Whoever changes a playbook's rows below locks its row here first.
    "CREATE TABLE IF NOT EXISTS experiment_locks (playbook TEXT PRIMARY KEY)",
    """CREATE TABLE IF NOT EXISTS rollouts (
        playbook TEXT NOT NULL,
        number INTEGER NOT NULL,
        data TEXT NOT NULL,  -- a `Rollout` in JSON
        PRIMARY KEY (playbook, number)
    )""",
    """CREATE TABLE IF NOT EXISTS rollout_users (  -- emptied when the rollout ends
        rollout TEXT NOT NULL,
        user_hash TEXT NOT NULL,
        episodes BIGINT NOT NULL,
        rated BIGINT NOT NULL,
        total DOUBLE PRECISION NOT NULL,
        PRIMARY KEY (rollout, user_hash)
    )""",
    """CREATE TABLE IF NOT EXISTS bullet_sums (
        playbook TEXT NOT NULL,
        share DOUBLE PRECISION NOT NULL,  -- episodes under another share are no fair comparison
        data TEXT NOT NULL,  -- by text key: the `_Sums` when shown, and when withheld
        PRIMARY KEY (playbook, share)
    )""",
    """CREATE TABLE IF NOT EXISTS published_findings (
        playbook TEXT NOT NULL,
        subject TEXT NOT NULL,  -- a rollout's id, or a harmful bullet's text key
        said TEXT NOT NULL,
        pull INTEGER,
        PRIMARY KEY (playbook, subject)
    )""",
)


class _Uncounted(NamedTuple):
    id: str
    commit: str
    rollout: str | None
    on_branch: bool
    user: str | None
    shown: str
    withheld: str | None
    counted: float | None
    score: float

    @property
    def change(self) -> "_Sums":
        """What counting it anew adds to the sums."""
        return _sums_of(self.score).plus(_sums_of(self.counted), -1)


class _Sums(NamedTuple):
    episodes: int = 0
    rated: int = 0
    total: float = 0.0
    squares: float = 0.0

    def plus(self, other: "_Sums", times: int = 1) -> "_Sums":
        return _Sums(
            self.episodes + times * other.episodes,
            self.rated + times * other.rated,
            self.total + times * other.total,
            self.squares + times * other.squares,
        )

    @property
    def tally(self) -> Tally:
        return Tally.of_episodes(self.episodes, Moments(self.rated, self.total, self.squares))


def _sums_of(score: float | None) -> _Sums:
    if score is None:
        return _Sums()
    if score == _UNRATED:
        return _Sums(1)
    return _Sums(1, 1, score, score * score)


class RolloutConflict(AcegitError):
    """A rollout is started while one runs, or stopped while none does."""


class Experiments:
    """One playbook's rollouts and withheld bullets."""

    def __init__(self, database: Database, playbook: str) -> None:
        self.database = database
        self.playbook = playbook

    def latest(self) -> Rollout | None:
        with self.database.transaction() as db:
            return next(iter(self._rollouts(db, 1)), None)

    def rollouts(self) -> list[Rollout]:
        """Return the last few, the newest first."""
        with self.database.transaction() as db:
            return self._rollouts(db, _MOST_ROLLOUTS_SHOWN)

    def start(self, rollout: Rollout) -> None:
        with self.database.transaction() as db:
            running = self._lock(db)
            if running:
                raise RolloutConflict(
                    f"{running.branch} is being rolled out; `acegit rollout stop` ends that"
                )
            db.execute(
                """INSERT INTO rollouts
                SELECT ?, coalesce(max(number), 0) + 1, ? FROM rollouts WHERE playbook = ?""",
                (self.playbook, _ROLLOUT.dump_json(rollout).decode(), self.playbook),
            )

    def end(self, state: State, reason: str, only: str | None = None) -> Rollout | None:
        """End the active rollout, or just the one with the id `only`. Returns it, if it ended."""
        with self.database.transaction() as db:
            running = self._lock(db)
            if running is None or only not in (None, running.id):
                return None
            ended = running.ended(state, reason)
            self._save(db, ended)
        return ended

    def count(self, book_at: Callable[[str], Snapshot | None]) -> int:
        """Count some of the episodes that are new or newly rated, and judge the rollout.

        Returns how many there were. `book_at` gives None for a commit that it cannot read.
        """
        with self.database.transaction() as db:
            rows = self._uncounted(db)
        if not rows:
            return 0
        commits = {row.commit for row in rows if row.withheld is not None}
        # Read outside the transaction, which makes other writers wait.
        books = {commit: book_at(commit) for commit in commits}
        with self.database.transaction() as db:
            rollout = self._lock(db)
            # Read again, because another instance may have counted them meanwhile.
            rows = [r for r in self._uncounted(db) if r.withheld is None or r.commit in books]
            if rollout:
                self._count_arms(db, rollout, [row for row in rows if row.rollout == rollout.id])
            withholding = [row for row in rows if row.withheld is not None]
            for commit, book in books.items():
                if book:
                    self._count_bullets(db, book, [r for r in withholding if r.commit == commit])
            # In the order in which `Episodes.add` takes its rows, so that neither waits forever.
            for row in sorted(rows):
                withheld = row.withheld if books.get(row.commit) else None
                db.execute(
                    "UPDATE episodes SET counted = ?, withheld = ? WHERE id = ? AND deleted = 0",
                    (row.score, withheld, row.id),
                )
        return len(rows)

    def worth(self) -> dict[str, Worth]:
        """Return each measured text's worth, under the share for which most is known of it."""
        with self.database.transaction() as db:
            query = "SELECT data FROM bullet_sums WHERE playbook = ?"
            rows = db.execute(query, (self.playbook,)).fetchall()
        tallies: dict[str, BulletTallies] = {}
        for (data,) in rows:
            for key, (shown, withheld) in json.loads(data).items():
                found = BulletTallies(_Sums(*shown).tally, _Sums(*withheld).tally)
                if key not in tallies or found.withheld.rated > tallies[key].withheld.rated:
                    tallies[key] = found
        return worth_of(tallies)

    def production(self, *, scores: bool) -> Production:
        """Return all the evidence. The daily `scores` take a pass over the episodes."""
        daily = self._daily_scores() if scores else ()
        return Production(self.worth(), tuple(self.rollouts()), daily)

    def _daily_scores(self) -> tuple[DailyScore, ...]:
        with self.database.transaction() as db:
            rows = db.execute(
                """SELECT commit_id, avg(started), count(*), sum(score), sum(score * score)
                FROM episodes WHERE playbook = ? AND started IS NOT NULL AND score IS NOT NULL
                GROUP BY commit_id, CAST(started AS BIGINT) / 86400 ORDER BY 2""",
                (self.playbook,),
            ).fetchall()
        return tuple(DailyScore(commit, time, Moments(*sums)) for commit, time, *sums in rows)

    def _lock(self, db: Connection) -> Rollout | None:
        """Wait for other writers of this playbook's experiments, and return the active rollout."""
        db.execute(
            """INSERT INTO experiment_locks VALUES (?)
            ON CONFLICT (playbook) DO UPDATE SET playbook = excluded.playbook""",
            (self.playbook,),
        )
        return next((rollout for rollout in self._rollouts(db, 1) if rollout.is_active), None)

    def _rollouts(self, db: Connection, most: int) -> list[Rollout]:
        query = "SELECT data FROM rollouts WHERE playbook = ? ORDER BY number DESC LIMIT ?"
        rows = db.execute(query, (self.playbook, most)).fetchall()
        return [_ROLLOUT.validate_json(data) for (data,) in rows]

    def _save(self, db: Connection, rollout: Rollout) -> None:
        db.execute(
            """UPDATE rollouts SET data = ? WHERE playbook = ?
            AND number = (SELECT max(number) FROM rollouts WHERE playbook = ?)""",
            (_ROLLOUT.dump_json(rollout).decode(), self.playbook, self.playbook),
        )
        if not rollout.is_active:
            db.execute("DELETE FROM rollout_users WHERE rollout = ?", (rollout.id,))

    def _uncounted(self, db: Connection) -> list[_Uncounted]:
        rows = db.execute(
            f"""SELECT id, commit_id, rollout, on_branch = 1, user_id, bullets, withheld, counted,
                coalesce(score, -1)
            FROM episodes WHERE playbook = ? AND {_IS_UNCOUNTED} LIMIT ?""",
            (self.playbook, _ROWS_AT_ONCE),
        ).fetchall()
        return [_Uncounted(*row) for row in rows]

    def _count_arms(self, db: Connection, rollout: Rollout, rows: Sequence[_Uncounted]) -> None:
        arms = {True: rollout.treated, False: rollout.control}
        for row in rows:
            if row.user is None:
                arms[row.on_branch] += row.change.tally
            else:
                arms[row.on_branch] += _count_user(db, rollout.id, row.user, row.change)
        if rows:
            self._save(db, rollout.judged(arms[True], arms[False]))

    def _count_bullets(self, db: Connection, book: Snapshot, rows: Sequence[_Uncounted]) -> None:
        # Thumbs give few different changes, so each bullet is added to only a few times.
        times: defaultdict[tuple[bool, _Sums], Counter[str]] = defaultdict(Counter)
        for row in rows:
            times[False, row.change].update(row.shown.split())
            times[True, row.change].update((row.withheld or "").split())
        place = (self.playbook, book.settings.withhold)
        query = "SELECT data FROM bullet_sums WHERE playbook = ? AND share = ?"
        saved = db.execute(query, place).fetchone()
        sums = json.loads(saved[0]) if saved else {}
        keys = {i: text_key(i, b.content) for i, b in book.own.bullets.items() if not b.pinned}
        for (was_withheld, change), by_id in times.items():
            for bullet_id in by_id.keys() & keys.keys():
                both = sums.setdefault(keys[bullet_id], [_Sums(), _Sums()])
                both[was_withheld] = _Sums(*both[was_withheld]).plus(change, by_id[bullet_id])
        db.execute(
            """INSERT INTO bullet_sums VALUES (?, ?, ?)
            ON CONFLICT (playbook, share) DO UPDATE SET data = excluded.data""",
            (*place, json.dumps(sums)),
        )


def _count_user(db: Connection, rollout: str, user: str, change: _Sums) -> Tally:
    """Add to a user's sums, and return how that changes the arm, in which a user is one unit."""
    episodes, rated, total = db.execute(
        """INSERT INTO rollout_users VALUES (?, ?, ?, ?, ?)
        ON CONFLICT (rollout, user_hash) DO UPDATE SET
            episodes = rollout_users.episodes + excluded.episodes,
            rated = rollout_users.rated + excluded.rated,
            total = rollout_users.total + excluded.total
        RETURNING episodes, rated, total""",
        (rollout, short_hash(f"{rollout} {user}"), change.episodes, change.rated, change.total),
    ).fetchall()[0]
    now = Tally.of_unit(episodes, rated, total)
    if episodes == change.episodes:
        return now
    before = episodes - change.episodes, rated - change.rated, total - change.total
    return now - Tally.of_unit(*before)
