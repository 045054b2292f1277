"""Agent frameworks' own records of a step, rewritten as plain chat messages."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from acegit.data.rows import objects_in, reach

Message = Mapping[str, Any]

_LANGCHAIN_TYPES = ("human", "ai", "system", "tool")
# OpenHands logs these for its own bookkeeping.
_SILENT = ("null", "recall", "change_agent_state", "agent_state_changed", "condensation", "think")


def is_framework_step(value: Message) -> bool:
    """Tell whether an object is surely such a record, and no row of a table."""
    if _is_sdk_event(value) or _langchain_type(value):
        return True
    if "step_id" in value:
        return value.get("source") in ("system", "user", "agent")
    if isinstance(value.get("action"), str):
        return "wait_for_response" in value or value.keys() >= {"source", "args"}
    return isinstance(value.get("observation"), str) and value.keys() >= {"source", "extras"}


def plain_messages(messages: list[Any]) -> Iterator[Any]:
    """Yield the messages of a list, or of a list of lists. Other items pass unchanged."""
    for item in messages:
        if isinstance(item, list):
            yield from plain_messages(item)
        elif not isinstance(item, dict):
            yield item
        elif not item.get("is_demo"):  # SWE-agent shows its model a finished job first.
            yield from _converter(item)(item)


def _converter(record: Message) -> Callable[[Message], list[Message]]:
    if "role" in record:
        return _unchanged
    if _langchain_type(record):
        return _langchain
    if "step_id" in record and "source" in record:
        return _atif
    if _is_sdk_event(record):
        return _openhands_sdk
    if "type" not in record and record.keys() & {"action", "observation"}:
        return _openhands
    return _unchanged


def _is_sdk_event(record: Message) -> bool:
    has_kind = str(record.get("kind")).endswith(("Event", "Observation", "Condensation"))
    return has_kind and record.get("source") in ("user", "agent", "environment")


def _unchanged(message: Message) -> list[Message]:
    return [message]


def _langchain_type(record: Message) -> str:
    """Return the speaker of a message that LangChain has wrapped, or "" for anything else."""
    if record.get("type") in _LANGCHAIN_TYPES and reach(record, "data.content") is not None:
        return str(record["type"])
    if record.get("lc") == 1 and isinstance(record.get("kwargs"), dict):
        speaker, is_message, _ = str(reach(record, "id.-1")).lower().partition("message")
        return speaker if is_message else ""
    return ""


def _langchain(record: Message) -> list[Message]:
    fields = record["kwargs"] if record.get("lc") == 1 else record["data"]
    return [{**fields, "role": fields.get("role") or _langchain_type(record)}]


def _atif(step: Message) -> list[Message]:
    """Read a step of the Agent Trajectory Interchange Format."""
    calls = []
    for call in objects_in(step.get("tool_calls")):
        calls.append({"name": call.get("function_name"), "arguments": call.get("arguments")})
    role = "assistant" if step["source"] == "agent" else step["source"]
    messages: list[Message] = [{"role": role, "content": step.get("message"), "tool_calls": calls}]
    if step.get("reasoning_content"):
        messages.insert(0, {"role": "reasoning", "content": step["reasoning_content"]})
    for result in objects_in(reach(step, "observation.results")):
        messages.append({"role": "tool", "content": result.get("content")})
    return messages


def _openhands(event: Message) -> list[Message]:
    """Read an action or an observation of OpenHands before its version 1."""
    action = event.get("action")
    if not action:
        if event.get("observation") in _SILENT:
            return []
        code = reach(event, "extras.metadata.exit_code") or reach(event, "extras.exit_code")
        failed = event.get("observation") == "error" or str(code) not in ("None", "0", "-1")
        return [{"role": "tool error" if failed else "tool", "content": event.get("content")}]
    given = event["args"] if isinstance(event.get("args"), dict) else event
    if action == "system":
        return [{"role": "system", "content": given.get("content")}]
    if action == "message":
        role = "assistant" if event.get("source") == "agent" else "user"
        return [{"role": role, "content": given.get("content") or event.get("message")}]
    if action == "finish":
        return [
            {"role": "assistant", "content": given.get("final_thought") or event.get("message")}
        ]
    said: dict[str, object] = {"role": "assistant", "content": given.get("thought")}
    if action not in _SILENT:
        arguments = {k: v for k, v in given.items() if v and k not in ("thought", "action")}
        said["tool_calls"] = [{"name": action, "arguments": arguments}]
    return [said]


def _openhands_sdk(event: Message) -> list[Message]:
    if isinstance(event.get("llm_message"), dict):
        return [{key: event["llm_message"].get(key) for key in ("role", "content")}]
    if "system_prompt" in event:
        return [{"role": "system", "content": reach(event, "system_prompt.text")}]
    if event["kind"] == "ActionEvent":
        arguments = reach(event, "tool_call.arguments") or event.get("action")
        call = {"name": event.get("tool_name"), "arguments": arguments}
        return [{"role": "assistant", "content": event.get("thought"), "tool_calls": [call]}]
    if "observation" in event:
        role = "tool error" if reach(event, "observation.is_error") else "tool"
        content = reach(event, "observation.content") or event["observation"]
        return [{"role": role, "content": content}]
    problem = event.get("error") or event.get("rejection_reason") or event.get("detail")
    return [{"role": "tool error", "content": problem}]
