"""The user's own agent, as a function or a command, and what it returns."""

import json
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from acegit.ace.citations import cited
from acegit.data.chat_logs import read_messages, read_policy
from acegit.data.feedback import Unreadable
from acegit.data.sample import Attempt, Sample, Trajectory
from acegit.data.steps import task_and_transcript, transcribe
from acegit.errors import AgentError, CallError, ModelError
from acegit.evaluate.frameworks import Fields, chat_messages, plain, result_fields, tool_definitions
from acegit.evaluate.langchain_calls import LangChainCalls, watch_langchain
from acegit.evaluate.user_code import Function, UserFunction, run_command
from acegit.models.base import Usage
from acegit.models.choose import Models
from acegit.models.usage import read_usage
from acegit.playbook.context import choose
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
        self.name = name
        self._models = models
        self._notify = notify
        self._told: set[str] = set()

    def __call__(
        self, book: Snapshot, sample: Sample, trial: int = 0, budget: int | None = None
    ) -> Attempt:
        """Do the task. Raises AgentError if the agent gives no answer."""
        context = choose(book, sample.input, budget, but_own=True).text(book)
        usage = Usage()
        self._models.limit.start_call()
        try:
            with watch_langchain() as calls:
                result = self._run(context, sample)
            fields = _with_calls(result_fields(result), calls)
            usage = _total_usage(plain(fields.get("usage")))
            return self._read(self._answer(fields, result), fields, book, context)
        except (Unreadable, AttributeError, TypeError, ValueError, RecursionError) as error:
            raise AgentError(f"the result of {self.name} cannot be read: {error}") from None
        except CallError as error:
            raise AgentError(str(error)) from error
        finally:
            self._models.count(usage)

    def _answer(self, fields: Fields, result: object) -> str:
        answer = fields.get("final_answer", fields.get("answer"))
        # An object counts only where it is marked as the answer. A bare one may be a raw reply.
        is_bare_object = answer is result and not isinstance(answer, str | int | float)
        if answer is None or is_bare_object:
            raise CallError(
                f"{self.name} returned {one_line(repr(result), 60)}; it must return its answer "
                "as text, a dict with `final_answer`, or the result of an agent framework"
            )
        answer = plain(answer, keep_none=True)
        if isinstance(answer, dict | list):
            return json.dumps(answer, ensure_ascii=False)
        return str(answer)

    def _tell_once(self, notice: str) -> None:
        if notice not in self._told:
            self._told.add(notice)
            self._notify(f"{self.name} {notice}")

    def _read(self, answer: str, fields: Fields, book: Snapshot, context: str) -> Attempt:
        for key in fields.keys() - _KEYS:
            self._tell_once(
                f"returned the key {one_line(repr(key), 40)}, which is not used; "
                f"the keys are {', '.join(_KEYS)}"
            )
        messages = chat_messages(fields.get("messages") or [])
        steps = read_messages(messages)
        task, transcript = task_and_transcript(steps)
        reasoning = str(fields.get("reasoning") or "")
        said = transcribe([step for step in steps if step.speaker == "assistant"])
        if steps and not read_policy(messages):
            self._tell_once(
                "returned no system message, so the Reflector does not see its instructions"
            )
        policy = read_policy(messages, tool_definitions(fields.get("tools")))
        return Attempt(
            answer,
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


def _with_calls(fields: Fields, calls: LangChainCalls) -> Fields:
    """Fill in what the result lacks from the model calls that LangChain made for it."""
    if not calls.usage:
        return fields
    system = list({str(message.content): message for message in calls.system}.values())
    return {
        **fields,
        "messages": [*system, *(fields.get("messages") or calls.conversation)],
        "tools": fields.get("tools") or calls.tools,
        "usage": fields.get("usage") or calls.usage,
    }


def _total_usage(usage: object) -> Usage:
    """Add up the token counts of one call, or of a list of them."""
    if isinstance(usage, list | None):
        return sum(map(_total_usage, usage or ()), Usage())
    counts = read_usage(usage)
    if counts is None:
        raise ValueError("`usage` needs `prompt_tokens` and `completion_tokens`, or `calls`")
    return counts
