"""What a running program reports, read into a sample."""

import json
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from numbers import Real
from typing import Any

from acegit.data.chat_logs import read_messages, read_policy, read_response
from acegit.data.feedback import Feedback, Unreadable, as_text, read_feedback
from acegit.data.sample import Sample
from acegit.data.steps import task_and_transcript, transcribe
from acegit.errors import InputError
from acegit.serve.parts import Outcome, checked
from acegit.text import one_line, short_hash

LARGEST_OUTCOME = 10_000_000
_SOURCE = "the outcome"
# The ledger keeps less, but only after redaction, which must see a secret whole.
_LONGEST_SOURCE = 2_000


def read_outcome(
    task: str | Sequence[object], output: object, feedback: object, score: object
) -> Sample:
    """Return a task, what was done and how it went as one sample. Raises InputError."""
    said = read_rating(feedback, score)
    trace = read_trace(task, output)
    if not trace.input:
        raise InputError(_SOURCE, None, "its task is empty")
    return replace(trace, feedback=said.text, score=said.score)


def read_trace(task: str | Sequence[object], output: object) -> Sample:
    """Return a task, or chat messages, and the reply as a sample. Raises InputError."""
    with _reading():
        run = None if isinstance(output, str | list | None) else _read_run(task, output)
        if run:
            return run
        given, output = _as_plain([task, output])
        asked, transcript = _task_and_transcript(given, output)
        return Sample(asked, None, transcript, policy=read_policy(given))


def read_rating(feedback: object, score: object) -> Feedback:
    """Return feedback that has a text, a score or both. Raises InputError."""
    if score is not None and not (isinstance(score, Real) and 0 <= float(score) <= 1):
        raise InputError(_SOURCE, None, f"`score` must be from 0 to 1, not {repr(score)[:30]}")
    with _reading():
        said = read_feedback({"feedback": _as_plain(feedback)})
    if isinstance(score, Real):
        return Feedback(said.text, float(score))
    if said == Feedback():
        raise InputError(_SOURCE, None, "there is nothing to learn by; give `feedback` or `score`")
    return said


def outcome_part(
    key: str, sample: Sample, user: str | int | None = None, scope: str | None = None
) -> Outcome:
    """Return an outcome as it is sent and stored. Raises InputError."""
    return checked(
        Outcome,
        id=key,
        time=time.time(),
        task=sample.input,
        output=sample.output,
        policy=sample.policy,
        source=sample.source,
        score=sample.score,
        feedback=sample.feedback,
        user=user,
        scope=scope,
    )


def source_name(source: str | int | None) -> str:
    return "" if source is None else one_line(str(source), _LONGEST_SOURCE)


def outcome_key(sample: Sample) -> str:
    """Return an outcome's key in the queue and the ledger: `live-<case>.<content>`.

    The case is the outcome's source or, without one, its task and output. Outcomes with the
    same key are learned once, and the ledger counts one vote for all outcomes of a case.
    """
    case = sample.source or [sample.input, sample.output]
    if sample.scope:
        # Two customers may ask the same, and number their tickets alike.
        case = [sample.scope, json.dumps(case)]
    return f"live-{short_hash(json.dumps(case))}.{sample.digest}"


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except (Unreadable, TypeError, ValueError) as error:
        raise InputError(_SOURCE, None, str(error)) from None
    except RecursionError:
        raise InputError(_SOURCE, None, "it is nested too deeply") from None


def _as_plain(value: object) -> Any:
    """Return a value with JSON's types only."""
    text = json.dumps(value, default=_as_json, ensure_ascii=False)
    if len(text) > LARGEST_OUTCOME:
        raise Unreadable(f"it is longer than {LARGEST_OUTCOME:,} characters")
    return json.loads(text)


def _read_run(task: object, result: object) -> Sample | None:
    """Return the result of an agent framework as a sample, or None if it is something else."""
    from acegit.evaluate.frameworks import chat_messages, framework_fields, tool_definitions

    fields = framework_fields(result)
    if not fields:
        return None
    messages = chat_messages(fields["messages"])
    given, messages, tools = _as_plain([task, messages, tool_definitions(fields.get("tools"))])
    steps = read_messages(messages)
    first, rest = task_and_transcript(steps)
    asked, _ = _task_and_transcript(given, None)
    # A run that goes on with a conversation begins with an earlier question.
    transcript = rest if first == asked else transcribe(steps)
    transcript = transcript or as_text(_as_plain(fields["final_answer"]))
    return Sample(asked, None, transcript, policy=read_policy(messages, tools))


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
