"""The review, set out as Markdown that fits a forge."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import takewhile

from jinja2 import Environment, StrictUndefined

from acegit.data.sample import Sample
from acegit.evaluate.comparison import Comparison, Scores
from acegit.exchange.export_file import export_changes
from acegit.playbook.render import render
from acegit.playbook.sample_key import case_of
from acegit.review import markdown
from acegit.review.changes import Changes
from acegit.review.flags import flags
from acegit.review.lessons import lessons
from acegit.review.meaning import Judged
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


def review(
    changes: Changes,
    scores: Scores | None,
    samples: Sequence[Sample],
    judged: Judged | None = None,
    *,
    template: str,
    redact: Callable[[str], str],
    longest: int = LONGEST,
) -> Review:
    """Lay out the review. `samples` are those that no bullet should copy."""
    before, after = (count_tokens(render(b).strip()) for b in (changes.base, changes.merge.served))
    raised = flags(changes, (before, after), samples, judged or Judged())
    summary = _summary(changes)
    variables = {
        "changes": changes,
        "summary": summary,
        "learned": len({case_of(r.sample) for r in changes.records if r.sample}),
        "scores": scores,
        "tokens": (before, after),
        "flags": [flag.text for flag in raised],
        "lessons": lessons(changes, {flag.lesson for flag in raised}),
        "judged": judged,
        "exports": export_changes(changes.base, changes.merge.served),
        "redact": cache(redact),
        "own_part": partial(_own_part, _preamble(scores)),
    }
    page = _JINJA.from_string(template)

    def too_long(most: int) -> bool:
        size = 0
        pieces = page.generate(variables, most=most, cut=True)
        return any((size := size + len(piece.encode())) > longest for piece in pieces)

    cut = too_long(_MOST_ITEMS)
    most = bisect_right(range(1, _MOST_ITEMS), False, key=too_long) if cut else _MOST_ITEMS
    title = f"Playbook {changes.after.name}: {summary}"
    if scores and scores.verdict is not Comparison.UNJUDGED:
        title += f"; score {scores.before:.2f} → {scores.after:.2f}"
    text = page.render(variables, most=most, cut=cut)
    return Review(markdown.defuse(one_line(title, 200)), text, _problem(scores))


def joined(reviews: Sequence[Review]) -> Review:
    """Several playbooks' reviews as one."""
    return Review(
        one_line(". ".join(one.title for one in reviews), 200),
        "\n\n---\n\n".join(one.markdown for one in reviews),
        next((one.problem for one in reviews if one.problem), None),
    )


def _preamble(scores: Scores | None) -> str:
    """The instructions that every input begins with, which would fill a table's cells."""
    inputs = {pair.sample.input for pair in scores.pairs} if scores else set()
    if len(inputs) < 2:
        return ""
    pairs = zip(min(inputs).split(), max(inputs).split(), strict=False)
    shared = " ".join(word for word, _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
    return shared if len(shared) >= _LEAST_PREAMBLE else ""


def _own_part(preamble: str, text: str) -> str:
    line = " ".join(text.split())
    return f"…{line.removeprefix(preamble)}" if preamble and line.startswith(preamble) else line


def _summary(changes: Changes) -> str:
    counts = {
        "added": len(changes.added),
        "changed": len(changes.edited),
        "folded": len(changes.folded),
        "removed": len(changes.removed),
        "turned down": len(changes.turned_down),
    }
    parts = [(count, verb) for verb, count in counts.items() if count]
    if not parts:
        return "only votes change" if changes.votes else "no bullet changes"
    (count, verb), *rest = parts
    return ", ".join([f"{counted(count, 'bullet')} {verb}", *(f"{n:,} {verb}" for n, verb in rest)])


def _problem(scores: Scores | None) -> str | None:
    if scores and scores.verdict is Comparison.WORSE:
        return f"the score fell from {scores.before:.2f} to {scores.after:.2f}, beyond noise"
    if scores and not scores.pairs and not scores.failures:
        return (
            "every sample stands in the playbook as an example, so none is left to judge the "
            "change by; use samples that were not learned from"
        )
    if scores and scores.verdict is Comparison.UNJUDGED:
        errors, total = [*scores.failures, *scores.caused], len(scores.failures) + len(scores.pairs)
        return (
            f"too many calls failed to judge the change, on {len(errors)} of {total} samples; "
            f"the first: {errors[0]}"
        )
    return None
