"""A trace that is logged as a tree of runs, as Langfuse and LangSmith export it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from acegit.data import names
from acegit.data.chat_logs import (
    is_chat,
    is_message,
    is_reply,
    read_messages,
    read_policy,
    read_response,
)
from acegit.data.feedback import as_text
from acegit.data.rows import decoded, first_at

_EMPTY: tuple[object, ...] = (None, "", [], {})
_CHATS = ("messages", "contents", "new_message", "input")
_TASKS = (*names.INPUTS, *names.OTHER_INPUTS, "contents")
_REPLIES = ("generations.0.0.message", "generations.0.0.text", "generations.0.text")


class Run(NamedTuple):
    """One call within a trace: of the whole application, of a model, or of a tool."""

    kind: str
    """`model`, `tool`, or anything else."""
    name: str
    start: str
    input: object
    output: object
    error: object = None


def trace_cells(root: Run, inner: Sequence[Run]) -> dict[str, object]:
    """Return a trace as the usual cells: `input`, `output`, `system` and `tools`.

    The root says what was asked and answered, and the tools' runs say what happened between. If
    the root does not show the task, the model's last call does, since it holds the conversation.
    """
    inner = sorted(inner, key=lambda run: run.start)
    chats = [run for run in (root, *inner) if run.kind == "model" and is_chat(task_in(run.input))]
    last_call = chats[-1] if chats else root
    task = task_in(root.input)
    reply = _reply_in(root.output)
    shows_task = task and (isinstance(task, str) or is_chat(task))
    if chats and not shows_task:
        task = task_in(last_call.input)
    if not reply and not root.error:
        reply = _reply_in(last_call.output)
    steps = read_response(reply) + (read_messages(task) if is_chat(task) else [])
    if not any(step.speaker == "tool call" for step in steps):
        reply = [*_tool_messages(inner), *reply]
    if root.error:
        reply.append({"role": "error", "content": root.error})
    call = decoded(chats[0].input if chats else root.input)
    system = first_at(call, ("system", "instructions", "config.system_instruction"))
    return {
        "input": task,
        "output": reply,
        "system": read_policy(task_in(call)) or system or first_at(root.input, ("system",)),
        "tools": first_at(call, ("tools",)),
    }


def task_in(value: object) -> object:
    """Return the chat or the text that a run's input holds. Failing that, return all of it."""
    value = decoded(value)
    if is_message(value):
        return [value]
    if is_chat(value):
        return value
    for path in _CHATS:
        inner = decoded(first_at(value, (path,)))
        if is_message(inner) or is_chat(inner):
            return task_in(inner)
    only = _only_value(value)
    if only is not value:
        return task_in(only)
    if isinstance(value, dict):
        # Settings may stand beside the task, but a second text may be part of it.
        texts = [key for key, item in value.items() if item not in _EMPTY]
        texts = [key for key in texts if key not in names.SETTINGS]
        if not texts:
            return ""
        if len(texts) == 1 and texts[0] in _TASKS:
            return task_in(value[texts[0]])
    return value


def answer_in(value: object) -> object:
    """Return a run's output without the objects that only wrap it: `{"answer": "At ten."}`."""
    value = decoded(value)
    if is_reply(value):
        return value
    inner = first_at(value, _REPLIES) or _only_value(value)
    return value if inner is value else answer_in(inner)


def _only_value(value: object) -> object:
    """Return the one filled value of an object or a list, or else the value itself."""
    if is_message(value):
        return value
    items = list(value.values()) if isinstance(value, dict) else value
    if not isinstance(items, list):
        return value
    filled = [item for item in items if item not in _EMPTY]
    return filled[0] if len(filled) == 1 else value


def _reply_in(output: object) -> list[Any]:
    answer = answer_in(output)
    if answer in _EMPTY:
        return []
    if is_reply(answer):
        return [{"role": speaker, "content": text} for speaker, text in read_response(answer)]
    return [{"role": "assistant", "content": as_text(answer)}]


def _tool_messages(runs: Sequence[Run]) -> list[dict[str, object]]:
    messages: list[dict[str, object]] = []
    for run in runs:
        if run.kind == "tool":
            call = {"name": run.name, "arguments": decoded(run.input)}
            messages.append({"role": "assistant", "tool_calls": [call]})
            result = first_at(run.output, ("output.content", "content", "output")) or decoded(
                run.output
            )
            role = "tool error" if run.error else "tool"
            messages.append({"role": role, "content": as_text(run.error or result)})
    return messages
