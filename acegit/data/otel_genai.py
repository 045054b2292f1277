"""The attributes and events of OpenTelemetry's GenAI conventions."""

import re
from collections.abc import Iterator, Mapping

from acegit.data.chat_logs import read_messages, read_policy, read_response
from acegit.data.evaluations import TraceScore
from acegit.data.feedback import as_text
from acegit.data.steps import TraceStep, from_json, tool_call

Fields = Mapping[str, object]

_NUMBERED = re.compile(
    r"gen_ai\.(prompt|completion)\.(\d{1,6})\.(?:tool_calls\.(\d{1,6})\.)?(role|content|name|arguments)"
)
_MESSAGE_EVENT = re.compile(r"gen_ai\.(user|assistant|tool)\.message")
_PROMPTS = ("gen_ai.input.messages", "gen_ai.prompt")


def is_tool(attributes: Fields) -> bool:
    named = any(key.startswith("gen_ai.tool.call.") for key in attributes)
    operation = attributes.get("gen_ai.operation.name")
    return named or "gen_ai.tool.name" in attributes or operation == "execute_tool"


def steps(attributes: Fields) -> Iterator[TraceStep]:
    for key in _PROMPTS:
        asked = from_json(attributes.get(key))
        if isinstance(asked, list):
            yield from read_messages(asked)
        elif asked:
            yield TraceStep("user", as_text(asked))
    yield from read_messages(_numbered(attributes))
    for key in ("gen_ai.output.messages", "gen_ai.completion"):
        yield from read_response(from_json(attributes.get(key)))
    arguments = attributes.get("gen_ai.tool.call.arguments")
    if arguments is not None:
        yield tool_call(attributes.get("gen_ai.tool.name"), arguments)
    result = as_text(attributes.get("gen_ai.tool.call.result"))
    if result:
        yield TraceStep("tool result", result)


def event_steps(name: str, fields: Fields) -> list[TraceStep]:
    """Return the steps of an event in the older form, which holds one message."""
    role = _MESSAGE_EVENT.fullmatch(name)
    if role:
        said = {key: fields.get(key) for key in ("content", "tool_calls")}
        return read_messages([{**said, "role": role[1]}])
    return read_response(from_json(fields.get("message"))) if name == "gen_ai.choice" else []


def policy(attributes: Fields) -> str:
    system = {"role": "system", "content": from_json(attributes.get("gen_ai.system_instructions"))}
    lists = [from_json(attributes.get(key)) for key in _PROMPTS]
    asked = [message for listed in lists if isinstance(listed, list) for message in listed]
    tools = attributes.get("gen_ai.tool.definitions")
    return read_policy([system, *asked, *_numbered(attributes)], tools)


def evaluations(attributes: Fields) -> list[TraceScore]:
    keys = ("name", "score.value", "score.label", "explanation")
    name, *said = (attributes.get(f"gen_ai.evaluation.{key}") for key in keys)
    return [TraceScore(as_text(name), *said)] if any(map(as_text, said)) else []


def _numbered(attributes: Fields) -> list[Fields]:
    """Return messages in the older form: `gen_ai.prompt.0.role`, `gen_ai.completion.0.content`."""
    messages: dict[tuple[bool, int, int], dict[str, object]] = {}
    for key, value in attributes.items():
        found = _NUMBERED.fullmatch(key)
        if found:
            place = found[1] == "completion", int(found[2]), int(found[3] or -1)
            blank: dict[str, object] = {"role": "assistant" if place[0] else "user"}
            blank |= {"type": "tool_call"} if found[3] else {}
            messages.setdefault(place, blank)[found[4]] = value
    return [messages[place] for place in sorted(messages)]
