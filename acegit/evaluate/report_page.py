"""The report as one HTML page.

Text from the playbook enters the page only as JSON, and the script shows it only as text. The
page's content security policy is the second line: it allows these two scripts and no request.
"""

import base64
import hashlib
import json
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from importlib.resources import files
from importlib.util import find_spec
from typing import NamedTuple

from jinja2 import Environment, StrictUndefined

from acegit.errors import AcegitError
from acegit.evaluate.effects import Effect
from acegit.evaluate.stats import interval_of_mean
from acegit.playbook.bullet import Entry
from acegit.playbook.render import render
from acegit.playbook.snapshot import Snapshot
from acegit.rollout.production import DailyScore, Production
from acegit.rollout.state import Rollout, sentences
from acegit.text import count_tokens, one_line, printable


class PlaybookSize(NamedTuple):
    bullets: int
    tokens: int


class TimelinePoint(NamedTuple):
    commit: str
    time: str
    subject: str
    kind: str
    """`merge`, `revert`, `refine`, or empty."""
    mainline: bool
    size: PlaybookSize | None


class BulletRow(NamedTuple):
    entry: Entry
    why: str
    commit: str
    reasoning: str
    effect: Effect | None


class ReportData(NamedTuple):
    book: Snapshot
    timeline: Sequence[TimelinePoint]
    series: Sequence[tuple[str, Mapping[str, tuple[float, float, float, int]]]]
    """A title, and by commit the score, its interval and its count of samples."""
    rows: Sequence[BulletRow]
    effects_title: str
    production: Production = Production()


class Assets(NamedTuple):
    page: str
    style: str
    script: str
    plotly: str


def page(overview: ReportData, assets: Assets) -> str:
    book = overview.book
    figures = {
        "bullets": len(book.bullets),
        "tokens of context": count_tokens(render(book)),
        "commits": len(overview.timeline),
    }
    effects = [row.effect for row in overview.rows if row.effect]
    worth = overview.production.worth_in(book)
    if effects or worth:
        harmful = {effect.id for effect in effects if effect.harmful}
        harmful.update(i for i in worth if worth[i].verdict == "worse")
        figures["proven harmful"] = len(harmful)
    figures["rejected"] = len(book.turned_down)
    data = json.dumps(_data(overview), separators=(",", ":"))
    template = Environment(autoescape=True, undefined=StrictUndefined).from_string(assets.page)
    return template.render(
        name=book.name,
        description=printable(book.settings.description),
        commit=book.commit,
        figures=figures,
        # Without a `<`, nothing can end the element that holds it.
        data=data.replace("<", "\\u003c"),
        assets=assets,
        hashes=[_hash(script) for script in (assets.plotly, assets.script)],
    )


def _data(overview: ReportData) -> dict[str, object]:
    """Return what the page's script draws."""
    book = overview.book
    position = {point.commit: index for index, point in enumerate(overview.timeline)}
    series = []
    for title, scores in overview.series:
        points = sorted((position[commit], *score) for commit, score in scores.items())
        series.append({"title": one_line(title, 80), "points": points})
    # One import or one delta gives many bullets the same reasoning, so each is stored once.
    reasonings: dict[str, int] = {}
    bullets = []
    worth = overview.production.worth_in(book)
    for row in overview.rows:
        reasoning = reasonings.setdefault(row.reasoning, len(reasonings))
        fields = _bullet(row) | {"reasoning": reasoning}
        measured = worth.get(row.entry.id)
        if measured:
            fields.update(production=measured.effect, worth=measured._asdict())
        bullets.append(fields)
    return {
        "commits": [_commit(point) for point in overview.timeline],
        "series": series,
        "training": [r.score for r in book.ledger.records if r.sample and r.score is not None],
        "served": [_daily_score(day) for day in overview.production.scores],
        "rollouts": [_rollout(rollout) for rollout in overview.production.rollouts],
        "reasonings": list(map(printable, reasonings)),
        "effectsTitle": printable(overview.effects_title),
        "bullets": bullets,
        "rejected": [
            _entry(entry) | {"reason": printable(book.rejected[entry.id].reason)}
            for entry in book.turned_down
        ],
    }


def _daily_score(day: DailyScore) -> dict[str, object]:
    mean, count = day.score.mean, day.score.count
    low, high = interval_of_mean(mean, count)
    fields = {"time": day.time, "score": mean, "low": low, "high": high, "n": count}
    return {"commit": day.commit[:12], **fields}


def _rollout(rollout: Rollout) -> dict[str, object]:
    day = datetime.fromtimestamp(rollout.started, UTC).date()
    return {
        "title": f"{one_line(rollout.branch, 100)}, from {day}: {rollout.state}",
        "text": " ".join(sentences(rollout.status())),
        "points": list(dict.fromkeys([*rollout.history, rollout.latest])),
    }


def _commit(point: TimelinePoint) -> dict[str, object]:
    fields: dict[str, object] = {
        "id": point.commit[:12],
        "day": point.time[:10],
        "subject": one_line(point.subject, 90),
        "kind": point.kind,
        "mainline": point.mainline,
    }
    if point.size:
        fields.update(point.size._asdict())
    return fields


def _bullet(row: BulletRow) -> dict[str, object]:
    fields = _entry(row.entry) | {"why": printable(row.why), "commit": row.commit[:12]}
    if row.effect:
        effect = row.effect.rounded()
        fields.update(effect=effect.effect, low=effect.low, high=effect.high, proven=effect.harmful)
    return fields


def _entry(entry: Entry) -> dict[str, object]:
    fields = entry._asdict()
    for name, value in fields.items():
        if isinstance(value, str):
            fields[name] = printable(value)
    return fields


def _hash(script: str) -> str:
    return base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()


def load_assets() -> Assets:
    if find_spec("plotly") is None:
        raise AcegitError(
            "the report needs plotly: in acegit's source folder, run `pip install '.[report]'`"
        )
    ours = files("acegit") / "assets" / "report"
    paths = [ours / name for name in ("page.html.j2", "style.css", "script.js")]
    paths.append(files("plotly") / "package_data" / "plotly.min.js")
    return Assets(*(path.read_text(encoding="utf-8") for path in paths))
