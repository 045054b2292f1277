"""The user's own agent, as a function or a command, and what it returns."""

import json
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from acegit.ace.citations import cited
from acegit.data.chat_logs import read_messages, read_policy
from acegit.data.feedback import Unreadable
from acegit.data.sample import Attempt, Sample, Trajectory
from acegit.data.steps import task_and_transcript, transcribe
from acegit.errors import AgentError, CallError, ModelError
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
_MOST_CRASHES = 10


def run_function(given: Function, folder: Path, timeout: float | None) -> Run:
    function = UserFunction(given, folder, timeout, ("context", "task"), ("row",))
    return lambda context, sample: function(context, sample.input, row=sample.row)


def run_shell(command: str, folder: Path, timeout: float | None) -> Run:
    def run(context: str, sample: Sample) -> object:
        texts = {"context": context, "task": sample.input}
        done = run_command(command, texts, folder, timeout, row=sample.row)
        said = one_line((done.stderr or done.stdout)[-300:], 300)
        if done.never_started:
            raise ModelError(f"`{command}` cannot start (exit status {done.status}): {said}")
        if done.status:
            raise CallError(f"the agent failed with exit status {done.status}: {said}")
        # Any other JSON may be the very answer that the task asks for.
        with suppress(ValueError, AttributeError, RecursionError):
            result = json.loads(done.stdout)
            if result.keys() & {"messages", "usage"} and "final_answer" in result:
                return result
        return done.stdout

    return run


class OwnAgent:
    """Gives the user's agent its context, and reads its result into an attempt."""

    def __init__(self, run: Run, name: str, models: Models, notify: Callable[[str], None]) -> None:
        self._run = run
        self._name = name
        self._models = models
        self._notify = notify
        self._known = set[object](_KEYS)

    def __call__(self, book: Snapshot, sample: Sample, trial: int = 0) -> Attempt:
        """Do the task. Raises AgentError if the agent gives no answer."""
        context = _context(book, sample.input)
        usage = Usage()
        self._models.limit.start_call()
        try:
            result = self._run(context, sample)
            fields = result if isinstance(result, Mapping) else {"final_answer": result}
            usage = _read_usage(_plain(fields.get("usage")))
            return self._read(fields, book, context)
        except (Unreadable, TypeError, ValueError, RecursionError) as error:
            raise AgentError(f"the result of {self._name} cannot be read: {error}") from None
        except CallError as error:
            raise AgentError(str(error)) from error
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


class CrashWatch:
    """Tells an agent that crashes on some tasks from one that cannot work at all.

    After ten crashes in a row, the last attempt that gave an answer is repeated. If there is
    none, or it now crashes too, neither the tasks nor the playbook are to blame.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._started = 0
        self._crashed: set[int] = set()
        self._last_crash = ""
        self._last_good: Callable[[], Trajectory] | None = None

    def run(self, attempt: Callable[[], Trajectory]) -> Trajectory:
        """Make the attempt. Raises ModelError if the agent turns out not to work."""
        # Attempts are counted in the order they start, because a crash returns sooner.
        with self._lock:
            self._started += 1
            number = self._started
        done = attempt()
        if not done.attempt.crashed:
            self._last_good = attempt
            return done
        with self._lock:
            self._last_crash = done.feedback or ""
            self._crashed.add(number)
            if not self._crashed.issuperset(range(number, number - _MOST_CRASHES, -1)):
                return done
            self._crashed.clear()
        if self._last_good is None or self._last_good().attempt.crashed:
            raise ModelError(f"the agent crashed {_MOST_CRASHES} times in a row; {done.feedback}")
        return done

    @property
    def never_answered(self) -> bool:
        """Whether the agent has been tried, and has done nothing but crash."""
        return bool(self._last_crash) and self._last_good is None

    def require_an_answer(self) -> None:
        """Raise ModelError if the agent has done nothing but crash."""
        if self.never_answered:
            raise ModelError(f"the agent crashed on every task; {self._last_crash}")


def _context(book: Snapshot, task: str) -> str:
    budget = book.settings.budget
    if budget is None:
        return render(book)
    return render(book, within_budget(book, ranked(book, task), budget))


def _plain(value: object) -> object:
    """Convert to JSON's types. The model clients return pydantic models and dataclasses."""

    def convert(item: object) -> object:
        dump = getattr(item, "model_dump", None)
        if dump:
            return dump(mode="json", exclude_none=True)
        return getattr(item, "__dict__", str(item))

    text = json.dumps(value, default=convert, ensure_ascii=False)
    return json.loads(text.encode("utf-8", "replace"))


def _read_usage(usage: object) -> Usage:
    """Read OpenAI's or Anthropic's token counts, for one call or for a list of them."""
    if isinstance(usage, list | None):
        return sum(map(_read_usage, usage or ()), Usage())
    given = usage if isinstance(usage, dict) else {}
    read = _first_count(given, "prompt_tokens", "input_tokens")
    written = _first_count(given, "completion_tokens", "output_tokens")
    total = _first_count(given, "total_tokens", "tokens")
    calls = _first_count(given, "calls", "requests")
    if all(count is None for count in (read, written, total, calls)):
        raise ValueError("`usage` needs `prompt_tokens` and `completion_tokens`, or `calls`")
    if read is None:
        read = max(0, (total or 0) - (written or 0))
    if calls is None:
        calls = 1
    return Usage(calls, read, _first_count(given, "cached_tokens") or 0, written or 0)


def _first_count(usage: Mapping[str, Any], *names: str) -> int | None:
    for name in names:
        if usage.get(name) is not None:
            return max(0, int(usage[name]))
    return None
