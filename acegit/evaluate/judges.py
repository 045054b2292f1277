"""Ways to tell how good an answer is. Each raises CallError when it cannot tell."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, SupportsFloat

from acegit.ace.loose_json import read_object
from acegit.ace.prompt import ask, prompt
from acegit.ace.schemas import TEXT, record
from acegit.data.feedback import as_text
from acegit.data.sample import Attempt, Sample
from acegit.errors import CallError, InputError
from acegit.evaluate.scorers import SCORERS, score_answer
from acegit.evaluate.user_code import Function, UserFunction, run_command
from acegit.models.base import Model, Request
from acegit.playbook.snapshot import Snapshot
from acegit.text import one_line, shorten

# 125 is "cannot be tested", as for `git bisect run`. The shell gives 126 and 127 for a command
# that it cannot start, and up to 128 + 64 for one that a signal ended.
_NO_VERDICT = range(125, 193)
_RUBRIC_REPLY = record(feedback=TEXT, score={"type": "number"})
_LONGEST_FIELD = 100_000


class Judgement(NamedTuple):
    score: float | None
    feedback: str | None = None


Judge = Callable[[Sample, Attempt], Judgement]


def by_scorer(scorer: Function, folder: Path, timeout: float | None) -> Judge:
    """Judge by a built-in scorer, or by the user's `function(answer, label)`."""
    if isinstance(scorer, str) and scorer in SCORERS:
        return lambda sample, attempt: Judgement(score_answer(scorer, attempt.answer, sample))
    function = UserFunction(scorer, folder, timeout, ("answer", "label"), ("row",))
    return lambda sample, attempt: _judgement(
        function.name, function(attempt.answer, sample.label, row=sample.row)
    )


def by_function(given: Function, folder: Path, timeout: float | None) -> Judge:
    parameters = "task", "answer", "label"
    function = UserFunction(given, folder, timeout, parameters, ("row", "messages"))

    def judge(sample: Sample, attempt: Attempt) -> Judgement:
        offered = {"row": sample.row, "messages": list(attempt.messages)}
        result = function(sample.input, attempt.answer, sample.label, **offered)
        return _judgement(function.name, result)

    return judge


def by_command(command: str, folder: Path, timeout: float | None) -> Judge:
    def judge(sample: Sample, attempt: Attempt) -> Judgement:
        texts = {"task": sample.input, "answer": attempt.answer, "label": sample.label}
        done = run_command(
            command, texts, folder, timeout, row=sample.row, messages=attempt.messages
        )
        status = done.status
        output = f"{done.stdout}\n{done.stderr}".strip()
        if status < 0 or status in _NO_VERDICT or done.never_started:
            said = one_line(output[-300:], 300)
            raise CallError(f"`{command}` gave no verdict (exit status {status}): {said}")
        return Judgement(float(status == 0), f"Exit status {status}.\n{output}".strip())

    return judge


def by_rubric(rubric: str, model: Model, book: Snapshot) -> Judge:
    width = model.window // 2 if model.window else _LONGEST_FIELD

    def read(text: str, source: str) -> Judgement:
        reply = read_object(text, source, ("score",))
        with suppress(ValueError):
            score = float(as_text(reply["score"]))
            if 0 <= score <= 1:
                return Judgement(score, as_text(reply.get("feedback")) or None)
        raise InputError(source, None, "`score` must be a number from 0 to 1")

    def judge(sample: Sample, attempt: Attempt) -> Judgement:
        variables = {
            "rubric": rubric,
            "task": shorten(sample.input, width),
            "answer": shorten(attempt.answer, width),
            "label": sample.label and shorten(sample.label, width // 2),
        }
        request = Request("rubric", prompt(book, "rubric", variables), _RUBRIC_REPLY)
        return ask(model, book, request, read)

    return judge


def _judgement(name: str, result: object) -> Judgement:
    """Read what the user's function returned: a score, feedback, or both."""
    score, feedback = result, None
    if isinstance(result, str):
        score, feedback = None, result
    elif isinstance(result, Mapping):
        score, feedback = result.get("score"), result.get("feedback")
    elif isinstance(result, tuple | list) and len(result) == 2:
        score, feedback = result
    text = as_text(str(feedback)) if feedback else None
    if score is None and text:
        return Judgement(None, text)
    with suppress(TypeError, ValueError, OverflowError):
        if isinstance(score, SupportsFloat) and 0 <= float(score) <= 1:
            return Judgement(float(score), text)
    raise CallError(
        f"{name} returned {one_line(repr(result), 60)}; "
        "it must return a score from 0 to 1, or (score, feedback)"
    )
