"""Named evaluations of a trace, as Langfuse and OpenTelemetry record them."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from acegit.data.feedback import Feedback, Unreadable, as_text, combined, read_feedback
from acegit.data.rows import column_key, objects_in

_LOWER_IS_BETTER = re.compile(r"toxic|hallucinat|harm|bias|latency|cost|error|loss|refusal")
# Inspect's grades: correct, incorrect, partly correct, and no answer.
_GRADES = {"C": "100%", "I": "0%", "P": "50%", "N": "0%"}
_NUMBER = re.compile(r"[-+]?[\d.]+")


class TraceScore(NamedTuple):
    name: str
    value: object
    label: object = None
    comment: object = None

    def shown(self) -> str:
        verdict = " ".join(filter(None, [as_text(self.value), as_text(self.label)]))
        return f"{self.name or 'evaluation'}: {verdict or 'none'}. {as_text(self.comment)}".strip()


def read_evaluations(scores: object) -> list[TraceScore]:
    """Return the evaluations of a `scores` column: a list of objects, or values by name."""
    if isinstance(scores, dict):
        scores = [
            {"name": name, **(value if isinstance(value, dict) else {"value": value})}
            for name, value in scores.items()
        ]
    return [
        TraceScore(
            as_text(item.get("name", item.get("key"))),
            item.get("value", item.get("score")),
            item.get("stringValue", item.get("label")),
            item.get("comment", item.get("explanation")),
        )
        for item in objects_in(scores)
    ]


def deciding(evaluations: Sequence[TraceScore], wanted: str | None) -> TraceScore | None:
    """Return the evaluation that gives the score: the wanted one, or the only one."""
    if wanted:
        found = [one for one in evaluations if column_key(one.name) == wanted]
    else:
        found = [one for one in evaluations if one.value is not None] or list(evaluations)
    if len({(one.name, as_text(one.value)) for one in found}) != 1:
        return None
    return found[0] if wanted or not _LOWER_IS_BETTER.search(found[0].name.lower()) else None


def judged(evaluations: Sequence[TraceScore], wanted: str | None, top: float) -> Feedback:
    """Return every evaluation as text, with the score of the deciding one."""
    texts = [Feedback(one.shown()) for one in evaluations]
    one = deciding(evaluations, wanted)
    if not one:
        return combined(texts)
    cells = {"score": _GRADES.get(as_text(one.value), one.value), "feedback": one.label}
    try:
        return combined([*texts, Feedback(None, read_feedback(cells, top).score)])
    except Unreadable:
        if wanted or _NUMBER.fullmatch(as_text(one.value)):
            raise
        return combined(texts)  # A category, such as "too long".
