"""Where a clone keeps a playbook's episodes, and how it takes over the queue of release 0.1.0."""

import hashlib
import json
import time
from datetime import datetime
from functools import partial

from acegit.serve import experiments
from acegit.serve.database import Connection, SqliteFile
from acegit.serve.episodes import TABLES, add_part
from acegit.serve.parts import Outcome, checked
from acegit.store.store import Store


def database_of(store: Store) -> SqliteFile:
    # Two names may differ only in case.
    digest = hashlib.sha256(store.name.encode()).hexdigest()[:6]
    folder = store.git.state / "queue" / f"{store.name}-{digest}"
    return SqliteFile(folder / "outcomes.sqlite", partial(_prepare, playbook=store.name))


def _prepare(db: Connection, playbook: str) -> None:
    tables = {name for (name,) in db.execute("SELECT name FROM sqlite_master").fetchall()}
    if "episodes" not in tables:
        for statement in (*TABLES, *experiments.TABLES):
            db.execute(statement)
    if "turns" in tables:
        _migrate_queue(db, playbook)


def _migrate_queue(db: Connection, playbook: str) -> None:
    """Turn the queued outcomes into rows of `episodes`, and keep the keys of the learned ones."""
    now = time.time()
    waiting = db.execute("SELECT key, tries FROM turns ORDER BY due").fetchall()
    for key, tries in waiting:
        (text,) = db.execute("SELECT sample FROM texts WHERE key = ?", (key,)).fetchone()
        task, _label, output, feedback, score, *rest = json.loads(text)
        details = rest[0] if rest else {}
        reported = details.pop("time", None)
        outcome = checked(
            Outcome,
            id=key,
            time=datetime.fromisoformat(reported).timestamp() if reported else now,
            task=task,
            output=output or "",
            feedback=feedback,
            score=score,
            **details,
        )
        add_part(db, playbook, outcome)
        db.execute("UPDATE episodes SET tries = ? WHERE id = ?", (tries, f"{playbook}/{key}"))
    db.execute("CREATE TABLE IF NOT EXISTS reported (key TEXT)")
    db.execute(
        """INSERT OR IGNORE INTO episodes (id, created, playbook, outcome_key)
        SELECT ? || '/' || key, ?, ?, key FROM reported""",
        (playbook, now, playbook),
    )
    for table in ("turns", "texts", "reported"):
        db.execute(f"DROP TABLE {table}")
