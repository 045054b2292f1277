"""The report as one HTML page.

Text from the playbook enters the page only as JSON, and the script shows it only as text. The
page's content security policy is the second line: it allows these two scripts and no request.
"""

import base64
import hashlib
import json
from collections.abc import Mapping, Sequence
from importlib.resources import files
from importlib.util import find_spec
from typing import NamedTuple

from jinja2 import Environment, StrictUndefined

from acegit.errors import AcegitError
from acegit.evaluate.effects import Effect
from acegit.playbook.bullet import Entry
from acegit.playbook.render import render
from acegit.playbook.snapshot import Snapshot
from acegit.text import count_tokens, one_line, printable


class Size(NamedTuple):
    bullets: int
    tokens: int


class Moment(NamedTuple):
    commit: str
    time: str
    subject: str
    kind: str
    """`merge`, `revert`, `refine`, or empty."""
    mainline: bool
    size: Size | None


class BulletRow(NamedTuple):
    entry: Entry
    why: str
    commit: str
    reasoning: str
    effect: Effect | None


class ReportData(NamedTuple):
    book: Snapshot
    moments: Sequence[Moment]
    series: Sequence[tuple[str, Mapping[str, tuple[float, float, float, int]]]]
    """A title, and by commit the score, its interval and its count of samples."""
    rows: Sequence[BulletRow]
    effects_title: str


class Assets(NamedTuple):
    page: str
    style: str
    script: str
    plotly: str


def page(overview: ReportData, assets: Assets) -> str:
    book = overview.book
    effects = [row.effect for row in overview.rows if row.effect]
    data = json.dumps(_data(overview), separators=(",", ":"))
    template = Environment(autoescape=True, undefined=StrictUndefined).from_string(assets.page)
    return template.render(
        name=book.name,
        description=printable(book.settings.description),
        commit=book.commit,
        figures={
            "bullets": len(book.bullets),
            "tokens of context": count_tokens(render(book)),
            "commits": len(overview.moments),
            **({"proven harmful": sum(effect.harmful for effect in effects)} if effects else {}),
            "rejected": len(book.turned_down),
        },
        # Without a `<`, nothing can end the element that holds it.
        data=data.replace("<", "\\u003c"),
        assets=assets,
        hashes=[_hash(script) for script in (assets.plotly, assets.script)],
    )


def _data(overview: ReportData) -> dict[str, object]:
    book = overview.book
    # One import or one delta gives many bullets the same reasoning.
    reasonings = {text: n for n, text in enumerate({r.reasoning: None for r in overview.rows})}
    place = {moment.commit: n for n, moment in enumerate(overview.moments)}
    return {
        "commits": [
            {
                "id": moment.commit[:12],
                "day": moment.time[:10],
                "subject": one_line(moment.subject, 90),
                "kind": moment.kind,
                "mainline": moment.mainline,
                **(moment.size._asdict() if moment.size else {}),
            }
            for moment in overview.moments
        ],
        "series": [
            {
                "title": one_line(title, 80),
                "points": sorted((place[commit], *score) for commit, score in scores.items()),
            }
            for title, scores in overview.series
        ],
        "training": [r.score for r in book.ledger.records if r.sample and r.score is not None],
        "reasonings": list(map(printable, reasonings)),
        "effectsTitle": printable(overview.effects_title),
        "bullets": [
            {
                **_shown(row.entry),
                "why": printable(row.why),
                "commit": row.commit[:12],
                "reasoning": reasonings[row.reasoning],
                **(_measured(row.effect) if row.effect else {}),
            }
            for row in overview.rows
        ],
        "rejected": [
            {**_shown(entry), "reason": printable(book.rejected[entry.id].reason)}
            for entry in book.turned_down
        ],
    }


def _shown(entry: Entry) -> dict[str, object]:
    return {k: printable(v) if isinstance(v, str) else v for k, v in entry._asdict().items()}


def _measured(effect: Effect) -> dict[str, object]:
    figures = {"effect": effect.effect, "low": effect.low, "high": effect.high}
    return {name: round(x, 3) + 0.0 for name, x in figures.items()} | {"proven": effect.harmful}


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
