"""The steps of a trace, their text, and the time at which they were logged."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

from acegit.data.feedback import as_text
from acegit.playbook.change import stored_time

# Outside these years, a number is a duration or a count and not a time.
_FIRST_SECOND = 10**9
_LAST_SECOND = 10**10
# A data URL, or base64 that starts as PNG, JPEG, GIF, WebP or PDF files do.
_FILE_BYTES = re.compile(
    r"data:([\w.+-]{1,40}/[\w.+-]{1,80});base64,[\w+/=-]*+"
    r"|(?:iVBORw0KGgo|/9j/4|R0lGOD|UklGR|JVBERi0)[A-Za-z0-9+/=]{200,}+"
)


class TraceStep(NamedTuple):
    speaker: str
    text: str


def task_and_transcript(steps: Sequence[TraceStep]) -> tuple[str, str]:
    """Return what the user said first, and everything else."""
    start = next((n for n, step in enumerate(steps) if step.speaker == "user"), len(steps))
    end = next((n for n in range(start, len(steps)) if steps[n].speaker != "user"), len(steps))
    task = without_file_bytes("\n\n".join(step.text for step in steps[start:end]))
    return task, transcribe([*steps[:start], *steps[end:]])


def transcribe(steps: Sequence[TraceStep]) -> str:
    # Further lines are indented, so that no tool's output can pose as another speaker.
    lines = (f"{speaker}: {text}".replace("\n", "\n  ") for speaker, text in steps)
    return without_file_bytes("\n".join(lines))


def last_turn(steps: Sequence[TraceStep]) -> int:
    """Return the place at which the assistant's last turn starts, or the end if it has none."""
    start = len(steps)
    while start and steps[start - 1].speaker in ("assistant", "tool call", "reasoning"):
        start -= 1
    return start


def reply_text(steps: Sequence[TraceStep]) -> str:
    """Return the words and the tool calls of the assistant's last turn."""
    turn = steps[last_turn(steps) :]
    return "\n".join(step.text for step in turn if step.speaker != "reasoning")


def last_answer(output: str) -> str:
    """Return the assistant's last words in a transcript. Any other output is its own answer."""
    said = re.findall(r"^assistant: (.*(?:\n  .*)*)", output, re.MULTILINE)
    return str(said[-1]).replace("\n  ", "\n") if said else output


def tool_call(name: object, arguments: object) -> TraceStep:
    return TraceStep("tool call", f"{as_text(name)}({as_text(from_json(arguments))})")


def without_file_bytes(text: str) -> str:
    """Replace each image or file in base64, which would only cost tokens, with its kind."""
    return _FILE_BYTES.sub(lambda found: f"({found[1] or 'file'})", text)


def from_json(value: object) -> object:
    """Parse a CSV cell or a span's attribute that holds its structure as a JSON string."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        try:
            return json.loads(value, strict=False)
        except ValueError:
            return value
    return value


def read_time(value: object) -> str:
    """Return an ISO 8601 or Unix time as `stored_time` writes it, or "" if it is neither."""
    text = as_text(value)
    with suppress(ValueError):
        for per_second in (1, 10**3, 10**6, 10**9):
            seconds = float(text) / per_second
            if _FIRST_SECOND <= seconds < _LAST_SECOND:
                return stored_time(datetime.fromtimestamp(seconds, UTC))
        return ""
    with suppress(ValueError, OverflowError):
        # A date alone would put the trace before every bullet that was written on its day.
        return stored_time(datetime.fromisoformat(text)) if ":" in text else ""
    return ""
