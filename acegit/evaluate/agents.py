"""The user's own agent, as a function or a command, and what it returns."""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from acegit.ace.prompt import cited
from acegit.data.chat_logs import read_messages, read_policy
from acegit.data.feedback import Unreadable
from acegit.data.sample import Attempt, Sample
from acegit.data.steps import task_and_transcript, transcribe
from acegit.errors import CallError
from acegit.evaluate.user_code import Function, UserFunction, run_command
from acegit.models.base import Usage
from acegit.models.choose import Models
from acegit.playbook.render import render
from acegit.playbook.select import ranked, within_budget
from acegit.playbook.snapshot import Snapshot
from acegit.text import one_line

Run = Callable[[str, Sample], object]
"""Does a task, given the context."""

_KEYS = ("final_answer", "answer", "reasoning", "bullet_ids", "messages", "tools", "usage")


def run_function(given: Function, folder: Path, timeout: float | None) -> Run:
    function = UserFunction(given, folder, timeout, ("context", "task"), ("row",))
    return lambda context, sample: function(context, sample.input, row=sample.row)


def run_shell(command: str, folder: Path, timeout: float | None) -> Run:
    def run(context: str, sample: Sample) -> object:
        texts = {"context": context, "task": sample.input}
        status, stdout, stderr = run_command(command, texts, folder, timeout, row=sample.row)
        if status:
            said = one_line((stderr or stdout)[-300:], 300)
            raise CallError(f"`{command}` failed with exit status {status}: {said}")
        # Any other JSON may be the very answer that the task asks for.
        with suppress(ValueError, AttributeError, RecursionError):
            result = json.loads(stdout)
            if result.keys() & {"messages", "usage"} and "final_answer" in result:
                return result
        return stdout

    return run


class OwnAgent:
    """Gives the user's agent its context, and reads its result into an attempt."""

    def __init__(self, run: Run, name: str, models: Models, notify: Callable[[str], None]) -> None:
        self._run, self._name, self._models, self._notify = run, name, models, notify
        self._known = set[object](_KEYS)

    def __call__(self, book: Snapshot, sample: Sample, trial: int = 0) -> Attempt:
        budget = book.settings.budget
        shown = None if budget is None else within_budget(book, ranked(book, sample.input), budget)
        context, usage = render(book, shown), Usage()
        self._models.limit.start_call()
        try:
            result = self._run(context, sample)
            fields = result if isinstance(result, Mapping) else {"final_answer": result}
            usage = _read_usage(_plain(fields.get("usage")))
            return self._read(fields, book, context)
        except (Unreadable, TypeError, ValueError, RecursionError) as error:
            raise CallError(f"the result of {self._name} cannot be read: {error}") from None
        finally:
            self._models.count(usage)

    def _read(self, fields: Mapping[str, object], book: Snapshot, context: str) -> Attempt:
        answer = fields.get("final_answer", fields.get("answer"))
        if not isinstance(answer, str | int | float):
            result = fields["final_answer"] if list(fields) == ["final_answer"] else fields
            raise CallError(
                f"{self._name} returned {one_line(repr(result), 60)}; "
                "it must return its answer as text, or a dict with `final_answer`"
            )
        for key in fields.keys() - self._known:
            self._known.add(key)
            self._notify(
                f"{self._name} returned the key {one_line(repr(key), 40)}, which is not used; "
                f"the keys are {', '.join(_KEYS)}"
            )
        messages = _plain(fields.get("messages") or [])
        steps = read_messages(messages)
        task, transcript = task_and_transcript(steps)
        reasoning = str(fields.get("reasoning") or "")
        said = transcribe([step for step in steps if step.speaker == "assistant"])
        policy = read_policy(messages, _plain(fields.get("tools")))
        return Attempt(
            str(answer).encode("utf-8", "replace").decode(),
            reasoning,
            cited(book, f"{fields.get('bullet_ids')} {reasoning} {answer} {said}"),
            tuple(messages) if isinstance(messages, list) else (),
            transcript if task else transcribe(steps),
            policy.replace(context.strip(), "").strip(),
        )


def _plain(value: object) -> object:
    """Convert to JSON's types. The model clients return pydantic models and dataclasses."""

    def convert(item: object) -> object:
        dump = getattr(item, "model_dump", None)
        return (
            dump(mode="json", exclude_none=True) if dump else getattr(item, "__dict__", str(item))
        )

    text = json.dumps(value, default=convert, ensure_ascii=False)
    return json.loads(text.encode("utf-8", "replace"))


def _read_usage(usage: object) -> Usage:
    """Read OpenAI's or Anthropic's token counts, for one call or for a list of them."""
    if isinstance(usage, list | None):
        return sum(map(_read_usage, usage or ()), Usage())

    def count(*names: str) -> int | None:
        given = usage if isinstance(usage, dict) else {}
        return next((max(0, int(given[n])) for n in names if given.get(n) is not None), None)

    read, written = (
        count("prompt_tokens", "input_tokens"),
        count("completion_tokens", "output_tokens"),
    )
    total, calls = count("total_tokens", "tokens"), count("calls", "requests")
    if read is written is total is calls is None:
        raise ValueError("`usage` needs `prompt_tokens` and `completion_tokens`, or `calls`")
    if read is None:
        read = max(0, (total or 0) - (written or 0))
    return Usage(1 if calls is None else calls, read, count("cached_tokens") or 0, written or 0)
