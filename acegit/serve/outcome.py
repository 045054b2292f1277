"""What a running program reports, read into a sample."""

import json
from collections.abc import Sequence
from numbers import Real

from acegit.data.chat_logs import read_messages, read_policy, read_response
from acegit.data.feedback import Unreadable, as_text, read_feedback
from acegit.data.sample import Sample
from acegit.data.steps import task_and_transcript
from acegit.errors import InputError
from acegit.text import short_hash

LARGEST_OUTCOME = 10_000_000
_SOURCE = "the outcome"


def read_outcome(
    task: str | Sequence[object], output: object, feedback: object, score: object
) -> Sample:
    """Return what `Live.report` was given as a trace. Raises InputError."""
    if score is not None and not (isinstance(score, Real) and 0 <= float(score) <= 1):
        raise InputError(_SOURCE, None, f"`score` must be from 0 to 1, not {repr(score)[:30]}")
    try:
        text = json.dumps([task, output, feedback], default=_as_json, ensure_ascii=False)
        if len(text) > LARGEST_OUTCOME:
            raise Unreadable(f"it is longer than {LARGEST_OUTCOME:,} characters")
        given, output, feedback = json.loads(text)
        asked, transcript = _task_and_transcript(given, output)
        said = read_feedback({"feedback": feedback})
    except (Unreadable, TypeError, ValueError) as error:
        raise InputError(_SOURCE, None, str(error)) from None
    except RecursionError:
        raise InputError(_SOURCE, None, "it is nested too deeply") from None
    rating = float(score) if isinstance(score, Real) else said.score
    if not asked:
        raise InputError(_SOURCE, None, "its task is empty")
    if said.text is None and rating is None:
        raise InputError(_SOURCE, None, "there is nothing to learn by; give `feedback` or `score`")
    return Sample(asked, None, transcript, said.text, rating, policy=read_policy(given))


def outcome_key(sample: Sample) -> str:
    """Return an outcome's key in the queue and the ledger: `live-<case>.<content>`.

    The case is the outcome's source or, without one, its task and output. Outcomes with the
    same key are learned once, and the ledger counts one vote for all outcomes of a case.
    """
    case = sample.source or [sample.input, sample.output]
    return f"live-{short_hash(json.dumps(case))}.{sample.digest}"


def _task_and_transcript(task: object, output: object) -> tuple[str, str]:
    if isinstance(task, str):
        if isinstance(output, str | None):
            return as_text(task), as_text(output)
        task = [{"role": "user", "content": task}]
    return task_and_transcript(read_messages(task) + read_response(output))


def _as_json(value: object) -> object:
    """Convert the pydantic models that the `openai` and `anthropic` clients return to JSON."""
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json", exclude_none=True)
    raise TypeError(f"a {type(value).__name__} is not text, JSON or a chat message")
