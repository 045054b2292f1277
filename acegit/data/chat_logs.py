"""Chat messages as steps: OpenAI's, Anthropic's, Gemini's, ShareGPT's and OpenTelemetry's."""

from collections.abc import Iterator, Mapping
from contextlib import suppress

from acegit.data.chat_forms import is_framework_step, plain_messages
from acegit.data.chat_parts import is_tool_item, read_parts, readable
from acegit.data.feedback import Unreadable, as_text
from acegit.data.rows import cell, decoded
from acegit.data.steps import (
    TraceStep,
    from_json,
    tool_call,
)

_SPEAKERS = {
    "human": "user",
    **dict.fromkeys(("ai", "model", "gpt", "chatgpt", "bot", "aimessagechunk"), "assistant"),
    **dict.fromkeys(("tool", "function", "observation"), "tool result"),
    "function_call": "tool call",
    "developer": "system",
}
_CONTENTS = ("content", "parts", "value", "text")


def is_message(value: object) -> bool:
    if not isinstance(value, dict):
        return False
    keys = {key.lower() for key in value}
    typed = value.get("type") in ("human", "ai") and "content" in keys
    if "role" in keys or keys >= {"from", "value"} or typed:
        return True
    return is_tool_item(value) or is_framework_step(value)


def is_chat(value: object) -> bool:
    """Tell whether a value is a list of messages, or a list of such lists."""
    if not isinstance(value, list):
        return False
    for item in value:
        if is_message(item) or (isinstance(item, list) and any(map(is_message, item))):
            return True
    return False


def is_reply(value: object) -> bool:
    """Tell whether an output is a model's reply in some API's form, and not the user's own JSON."""
    if not isinstance(value, dict):
        return is_chat(value)
    choices = value.get("choices") or value.get("candidates")
    first = choices[0] if isinstance(choices, list) and choices else None
    inner = (first.get("message") or first.get("content")) if isinstance(first, dict) else None
    inner = inner or value.get("message") or value.get("content")
    said = value.get("role") in ("assistant", "model") or value.get("type") in (
        "ai",
        "AIMessageChunk",
    )
    said = said or is_framework_step(value)
    return said or is_message(inner) or any(is_chat(value.get(k)) for k in ("messages", "output"))


def conversation_in(value: object) -> object:
    """Return the messages or the reply that a cell holds, perhaps as JSON text. Or else None.

    The user's own objects may have a `role` too, so a user or an assistant must speak in them.
    """
    value = decoded(value)
    if not isinstance(value, dict | list):
        return None
    if not (is_chat(value) or is_message(value)):
        return value if is_reply(value) else None
    with suppress(Unreadable):
        steps = read_messages([value])
        if {step.speaker for step in steps} & {"user", "assistant", "tool call"}:
            return value
    return None


def read_messages(messages: object) -> list[TraceStep]:
    """Return the steps of a list of messages. System messages are left to `read_policy`."""
    messages = from_json(messages)
    if isinstance(messages, list):
        messages = list(plain_messages(messages))
    if not isinstance(messages, list) or not all(isinstance(m, dict) for m in messages):
        raise Unreadable("`messages` must be a list of objects with `role` and `content`")
    return [step for message in messages for step in _message(message) if step.text]


def read_policy(messages: object, tools: object = None) -> str:
    """Return the system messages and the tool definitions, which `read_messages` leaves out."""
    texts = list(dict.fromkeys(text for _, text in _system_texts(messages)))
    if tools:
        texts.append(f"Tools: {as_text(tools)}")
    return "\n\n".join(texts)


def read_instructions(messages: object) -> list[str]:
    """Return a task's system messages. In OpenAI's evals, those with a name are examples."""
    return [f"{name}: {text}" if name else text for name, text in _system_texts(messages)]


def _system_texts(messages: object) -> Iterator[tuple[str, str]]:
    listed = from_json(messages)
    for message in plain_messages(listed) if isinstance(listed, list) else ():
        fields = _lowered(message) if isinstance(message, dict) else {}
        if _speaker(fields) == "system":
            for step in read_parts(_content(fields), "system"):
                if step.text:
                    yield as_text(fields.get("name")), step.text


def read_response(response: object) -> list[TraceStep]:
    """Return the steps of a reply that was logged beside its request."""
    if isinstance(response, list):
        if any(isinstance(part, dict) and part.get("type") == "text" for part in response):
            return read_response({"content": response})
        return [step for item in response for step in read_response(item)]
    if not isinstance(response, dict):
        return [TraceStep("assistant", as_text(response))] if as_text(response) else []
    if is_framework_step(response):
        return read_messages([response])
    # An item of the Responses API, which need not be the assistant's words.
    is_item = "id" in response and response.get("type") not in (None, "message", "response")
    if is_item or is_tool_item(response) or response.get("type") == "reasoning":
        return read_messages([response])
    error = [TraceStep("error", as_text(response["error"]))] if response.get("error") else []
    choices = response.get("choices") or response.get("candidates")
    if isinstance(choices, list):
        return read_response(choices[:1]) + error
    for key in ("message", "messages", "output"):
        if isinstance(response.get(key), dict | list):
            return read_response(response[key]) + error
    if is_message(response.get("content")):
        return read_response(response["content"])
    steps = read_messages([response if is_message(response) else {**response, "role": "assistant"}])
    if steps or error or _speaker(_lowered(response)) == "system":
        return steps + error
    return read_response(as_text(readable(response) or None))


def _message(message: Mapping[str, object]) -> Iterator[TraceStep]:
    if is_tool_item(message):
        yield from read_parts(message, "assistant")
        return
    message = _lowered(message)
    speaker = _speaker(message)
    if not speaker:
        raise Unreadable("a message has no `role`")
    if speaker == "reasoning":
        parts = read_parts([message.get("summary"), message.get("content")], speaker)
        yield TraceStep(speaker, "\n".join(p.text for p in parts if p.text) or "(not recorded)")
    elif speaker != "system":
        steps = [step for step in _said_and_called(message, speaker) if step.text]
        # Such as an item of a type that is newer than this code.
        rest = {
            key: value
            for key, value in message.items()
            if key not in ("role", "from", "type", "name", "status") and not key.endswith("id")
            if value not in (None, "", [], {})
        }
        if not steps and (rest or ("type" in message and "content" not in message)):
            steps = [TraceStep(speaker, as_text(readable(rest) or "(nothing)"))]
        yield from steps


def _said_and_called(message: Mapping[str, object], speaker: str) -> Iterator[TraceStep]:
    yield from read_parts(_content(message), speaker)
    yield TraceStep(speaker, as_text(message.get("refusal")))
    if speaker == "tool result":
        yield TraceStep("tool error", as_text(cell(message, "error.message")))
    calls = from_json(message.get("tool_calls") or cell(message, "additional_kwargs.tool_calls"))
    calls = calls or [message.get("function_call")]
    if not isinstance(calls, list):
        calls = [calls]
    for called in calls:
        if isinstance(called, dict) and isinstance(called.get("function"), str):
            called = {**called, "name": called["function"]}  # Inspect
        elif isinstance(called, dict):
            called = called.get("function") or called.get("custom") or called
        if isinstance(called, dict):
            keys = (key for key in ("arguments", "args", "input") if key in called)
            yield tool_call(called.get("name"), called.get(next(keys, "")))
        elif called:
            yield TraceStep("tool call", as_text(called))


def _speaker(message: Mapping[str, object]) -> str:
    role = as_text(message.get("role") or message.get("from") or message.get("type")).lower()
    return _SPEAKERS.get(role, role)


def _content(message: Mapping[str, object]) -> object:
    return next((message[key] for key in _CONTENTS if key in message), None)


def _lowered(message: Mapping[str, object]) -> dict[str, object]:
    return {key.lower(): value for key, value in message.items()}
