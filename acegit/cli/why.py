from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from acegit.cli.common import (
    CliContext,
    json_option,
    pass_cli,
    rev_option,
    say,
    say_json,
    scope_option,
)
from acegit.cli.url import url_option
from acegit.text import one_line, printable

if TYPE_CHECKING:
    from acegit.store.explain import Event

_MOST_VOTES = 10
_MOST_SOURCES = 10
_MOST_REASONING = 14


@click.command("why")
@click.argument("bullet_id", metavar="ID")
@rev_option
@url_option
@json_option
@scope_option
@pass_cli
def command(cli: CliContext, bullet_id: str, rev: str, url: str | None, as_json: bool) -> None:
    """Show a bullet's example, sources and evidence, and its reasoning, edits, folds and votes.

    It also finds a bullet that is gone, or that is only on a run's branch.
    """
    from acegit.rollout.production import text_key
    from acegit.serve.production import production_of
    from acegit.store.explain import why

    store = cli.reading(rev)
    story = why(store, bullet_id, rev)
    worth = production_of(store, url).worth.get(text_key(story.id, story.content))
    if as_json:
        measured = {"production": worth._asdict()} if worth else {}
        return say_json(asdict(story) | measured)
    status = f"{story.status} on {story.branch}" if story.branch else story.status
    counts = f"helpful={story.helpful} harmful={story.harmful}"
    lines = [f"[{story.id}] {counts}, in {story.section}, {status}", *_indent(story.content)]
    lines += ["", "Example:", *_indent(story.example)] if story.example else []
    more = len(story.sources) - _MOST_SOURCES
    sources = "; ".join([*story.sources[:_MOST_SOURCES], *[f"and {more} more"] * (more > 0)])
    facts = [("Rejected", story.reason), ("Why", story.why), ("Sources", sources)]
    facts += [("Evidence", evidence) for evidence in story.evidence]
    if worth:
        facts.append(("Effect in production", str(worth)))
    shown = [f"{label}: {text}" for label, text in facts if text]
    lines += ["", *shown] if shown else []
    for event in story.events:
        if event.kind not in ("vote", "repeated"):
            lines += ["", _heading(event), *_indent(_reasoning(event, story.content))]
    if votes := [event for event in story.events if event.kind == "vote"]:
        newest = f", the newest {_MOST_VOTES} of {len(votes)}" * (len(votes) > _MOST_VOTES)
        lines += ["", f"Votes{newest}:"]
        lines += [f"{_heading(v)}  {one_line(v.subject or '', 60)}" for v in votes[-_MOST_VOTES:]]
    return say(printable("\n".join(lines)))


def _heading(event: "Event") -> str:
    place = event.commit[:12] if event.commit else f"delta {event.delta}"
    kind = "" if event.kind == "vote" else f"{event.kind}: "
    return f"{event.time[:10]} {place} {kind}{one_line(event.detail, 100)}"


def _reasoning(event: "Event", content: str) -> str:
    if event.commit is None or (event.delta and event.kind in ("folded", "removed")):
        return ""
    text, title = event.reasoning or "", event.subject or ""
    # A squash holds every delta's reasoning; show this bullet's, if it can be told.
    entries = [
        entry for entry in f"\n{text}".split("\n* ")[1:] if one_line(content, 60)[:-1] in entry
    ]
    subject = [] if title == one_line(event.detail, 160) else [title]
    lines = entries[0].splitlines() if entries else [*subject, *filter(None, text.splitlines())]
    more = [f"... (git show -s {event.commit[:12]})"] * (len(lines) > _MOST_REASONING)
    return "\n".join(lines[:_MOST_REASONING] + more)


def _indent(text: str) -> list[str]:
    return [f"    {line}" for line in text.splitlines()]
