"""OpenTelemetry spans as an episode's trace.

A span with the attribute `acegit.episode` belongs to that episode, and so do the spans under it.
Those usually end first, and arrive before anything names their episode. So every span is stored,
and a trace that no episode claims is removed soon.
"""

import json
import time
from collections.abc import Sequence
from typing import NamedTuple

from acegit.data.columns import Columns
from acegit.data.layout import Layout
from acegit.data.otel import read_spans, read_trace
from acegit.data.rows import DataRow
from acegit.data.sample import Sample
from acegit.serve.database import Database
from acegit.serve.episodes import delete_spans_of, make_due

UNCLAIMED_SECONDS = 3600.0
# Exporters send a batch every five seconds.
SETTLE_SECONDS = 10.0


class StoredSpan(NamedTuple):
    trace_id: str
    span_id: str
    parent_id: str
    episode: str | None
    data: str
    """The span as OTLP JSON."""


def add_spans(database: Database, spans: Sequence[StoredSpan]) -> None:
    """Store spans, and mark the episodes of their traces as changed."""
    now = time.time()
    with database.transaction() as db:
        traces = set()
        for span in sorted(spans, key=lambda span: (span.trace_id, span.span_id)):
            inserted = db.execute(
                """INSERT INTO spans (trace_id, span_id, parent_id, episode, data, created)
                VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING""",
                (*span, now),
            )
            if inserted.rowcount:
                traces.add(span.trace_id)
        episodes: set[str] = set()
        for trace_id in traces:
            query = "SELECT episode FROM spans WHERE trace_id = ? AND episode IS NOT NULL"
            episodes.update(row[0] for row in db.execute(query, (trace_id,)).fetchall())
        for episode_id in sorted(episodes):
            marked = db.execute(
                """INSERT INTO episodes (id, created, traced) VALUES (?, ?, ?)
                ON CONFLICT (id) DO UPDATE SET traced = coalesce(episodes.traced, excluded.traced)
                WHERE episodes.deleted = 0""",
                (episode_id, now, now),
            )
            if marked.rowcount:
                make_due(db, episode_id, now + SETTLE_SECONDS)
            else:
                delete_spans_of(db, [episode_id])


def trace_of(database: Database, episode_id: str) -> Sample:
    """Return what an episode's spans say, read as `acegit learn` reads a file of spans."""
    with database.transaction() as db:
        rows = db.execute(
            """SELECT trace_id, span_id, parent_id, episode, data FROM spans
            WHERE trace_id IN (SELECT trace_id FROM spans WHERE episode = ?)""",
            (episode_id,),
        ).fetchall()
    columns = Columns(Layout())
    spans = []
    for stored in _of_episode([StoredSpan._make(row) for row in rows], episode_id):
        fields = json.loads(stored.data)
        spans += read_spans(DataRow(1, fields, fields), columns)
    if not spans:
        return Sample("", output="")
    return read_trace(spans, columns)


def expire_unclaimed(database: Database, since: float, before: float) -> None:
    """Remove the spans that arrived between these times, in a trace that names no episode."""
    with database.transaction() as db:
        removed = db.execute(
            """DELETE FROM spans WHERE created >= ? AND created < ? AND NOT EXISTS (
                SELECT 1 FROM spans AS other
                WHERE other.trace_id = spans.trace_id AND other.episode IS NOT NULL)""",
            (since, before),
        ).rowcount
    if removed:
        database.scrub()


def _of_episode(spans: Sequence[StoredSpan], episode_id: str) -> list[StoredSpan]:
    """Return the spans that name the episode, and those under them that name no other."""
    children: dict[tuple[str, str], list[StoredSpan]] = {}
    for span in spans:
        if span.episode is None:
            children.setdefault((span.trace_id, span.parent_id), []).append(span)
    found = [span for span in spans if span.episode == episode_id]
    for span in found:
        found += children.pop((span.trace_id, span.span_id), [])
    return found
