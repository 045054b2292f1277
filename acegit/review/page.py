"""The review, set out as Markdown that fits a forge."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from importlib.resources import files

from jinja2 import Environment, StrictUndefined

from acegit.data.sample import Sample
from acegit.evaluate.comparison import Comparison, Scores
from acegit.exchange.export_file import export_changes
from acegit.playbook.redact import Redactor
from acegit.playbook.render import render
from acegit.playbook.sample_key import case_of
from acegit.review import markdown
from acegit.review.changes import Changes
from acegit.review.flags import flags
from acegit.review.meaning import PairFindings
from acegit.review.removals import Removals, removals_of
from acegit.text import count_tokens, counted, one_line

LONGEST = 60_000
"""In bytes. GitHub takes 65,536 characters, and people add their own to a description."""
_LEAST_PREAMBLE = 30
_MOST_ITEMS = 4_000
"""More than can ever fit: the shortest item takes over 15 bytes."""

_JINJA = Environment(undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
_JINJA.filters.update(code=markdown.code, lines=markdown.lines, counted=counted)
_JINJA.filters["inline"] = markdown.inline


@dataclass(frozen=True)
class Review:
    """A change's review: a `title`, the `markdown`, and the `problem` that should stop a merge."""

    title: str
    """Counts and scores only: a title becomes the subject of a squash."""
    markdown: str
    problem: str | None = None
    """Why the change should not be merged."""


def write_review(
    changes: Changes,
    scores: Scores | None,
    samples: Sequence[Sample],
    findings: PairFindings | None,
    longest: int,
) -> Review:
    """Lay out one playbook's review in `longest` bytes. No bullet should copy the `samples`."""
    tokens_before = count_tokens(render(changes.base).strip())
    tokens_after = count_tokens(render(changes.merge.served).strip())
    raised = flags(changes, tokens_before, tokens_after, samples, findings or PairFindings())
    removals = removals_of(changes)
    summary = _summary(changes, removals)
    variables = {
        "changes": changes,
        "summary": summary,
        "removals": removals,
        "learned": len({case_of(record.sample) for record in changes.records if record.sample}),
        "scores": scores,
        "tokens": (tokens_before, tokens_after),
        "flags": [flag.text for flag in raised],
        "lessons": changes.lessons({flag.lesson for flag in raised}),
        "findings": findings,
        "exports": export_changes(changes.base, changes.merge.served),
        "redact": cache(Redactor.of(changes.base.settings).text),
        "own_part": partial(_own_part, _preamble(scores)),
    }
    title = "" if changes.scope else f"Playbook {changes.after.name}: {summary}"
    if scores and scores.verdict is not Comparison.UNJUDGED:
        title += f"; score {scores.before:.2f} → {scores.after:.2f}"
    problem = _problem(scores)
    if problem and not changes.has_own_changes:
        problem = f"in {changes.after.name}, which extends what changed, {problem}"
    text = _render_to_fit(variables, longest)
    return Review(markdown.defuse(one_line(title, 200)), text, problem)


def _render_to_fit(variables: Mapping[str, object], longest: int) -> str:
    """Render the page, with its lists as long as `longest` bytes allow."""
    source = files("acegit").joinpath("assets", "review.md.j2").read_text(encoding="utf-8")
    template = _JINJA.from_string(source)

    def too_long(most: int) -> bool:
        size = 0
        for piece in template.generate(variables, most=most, cut=True):
            size += len(piece.encode())
            if size > longest:
                return True
        return False

    if not too_long(_MOST_ITEMS):
        return template.render(variables, most=_MOST_ITEMS, cut=False)
    most = bisect_right(range(1, _MOST_ITEMS), False, key=too_long)
    return template.render(variables, most=most, cut=True)


def joined(reviews: Sequence[Review]) -> Review:
    """Return several playbooks' reviews as one."""
    return Review(
        one_line(". ".join(one.title for one in reviews if one.title), 200),
        "\n\n---\n\n".join(one.markdown for one in reviews),
        next((one.problem for one in reviews if one.problem), None),
    )


def _preamble(scores: Scores | None) -> str:
    """Return the instructions that every input begins with, which would fill a table's cells."""
    inputs = {pair.sample.input for pair in scores.pairs} if scores else set()
    if len(inputs) < 2:
        return ""
    words = []
    for first, last in zip(min(inputs).split(), max(inputs).split(), strict=False):
        if first != last:
            break
        words.append(first)
    shared = " ".join(words)
    return shared if len(shared) >= _LEAST_PREAMBLE else ""


def _own_part(preamble: str, text: str) -> str:
    line = " ".join(text.split())
    if preamble and line.startswith(preamble):
        return f"…{line.removeprefix(preamble)}"
    return line


def _summary(changes: Changes, removals: Removals) -> str:
    counts = {
        "added": len(changes.added),
        "changed": len(changes.edited),
        "folded": len(changes.folded),
        "removed": len(removals.removed),
        "retired": len(removals.retired) + len(removals.untouched),
        "turned down": len(changes.turned_down),
    }
    parts: list[str] = []
    for verb, count in counts.items():
        if count and parts:
            parts.append(f"{count:,} {verb}")
        elif count:
            parts.append(f"{counted(count, 'bullet')} {verb}")
    if changes.solved:
        parts.append(counted(len(changes.solved), "solved task"))
    if changes.changed_scopes:
        parts.append(f"changes in {counted(changes.changed_scopes, 'scope')}")
    if changes.changed_bases:
        parts.append(f"changes in its base {', '.join(changes.changed_bases)}")
    if parts:
        return ", ".join(parts)
    return "only votes change" if changes.votes else "no bullet changes"


def _problem(scores: Scores | None) -> str | None:
    """Return why the change should not be merged, if the scores give a reason."""
    if scores is None:
        return None
    if not scores.pairs and not scores.failures:
        return (
            "every sample stands in the playbook as an example, so none is left to judge the "
            "change by; use samples that were not learned from"
        )
    if scores.verdict is Comparison.WORSE:
        return f"the score fell from {scores.before:.2f} to {scores.after:.2f}, beyond noise"
    if scores.verdict is Comparison.UNJUDGED:
        errors = [*scores.failures, *scores.caused]
        total = len(scores.failures) + len(scores.pairs)
        return (
            f"too many calls failed to judge the change, on {len(errors)} of {total} samples; "
            f"the first: {errors[0]}"
        )
    return None
