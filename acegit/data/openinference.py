"""The span attributes of OpenInference, which flattens lists into keys with numbers."""

import re
from collections.abc import Iterator, Mapping

from acegit.data.chat_logs import read_messages, read_policy, read_response
from acegit.data.evaluations import TraceScore
from acegit.data.feedback import as_text
from acegit.data.steps import TraceStep, from_json, tool_call

Fields = Mapping[str, object]

KIND = "openinference.span.kind"
_EVALUATION = re.compile(r"eval\.(.+)\.(?:score|label|explanation)")


def is_tool(attributes: Fields) -> bool:
    return attributes.get(KIND) in ("TOOL", "RETRIEVER")


def steps(attributes: Fields, span_name: str) -> Iterator[TraceStep]:
    yield from read_messages(_messages(attributes, "input") + _messages(attributes, "output"))
    if is_tool(attributes):
        yield tool_call(attributes.get("tool.name") or span_name, attributes.get("input.value"))
        found = [one.get("document.content") for one in _listed(attributes, "retrieval.documents")]
        result = as_text(attributes.get("output.value") or found or None)
        if result:
            yield TraceStep("tool result", result)


def outline(attributes: Fields) -> list[TraceStep]:
    """Return a span's input and output, which stand in for a trace that has no messages."""
    asked = as_text(attributes.get("input.value"))
    if not asked or is_tool(attributes):
        return []
    return [TraceStep("user", asked), *read_response(from_json(attributes.get("output.value")))]


def policy(attributes: Fields) -> str:
    tools = [from_json(tool.get("tool.json_schema")) for tool in _listed(attributes, "llm.tools")]
    return read_policy(_messages(attributes, "input"), tools)


def evaluations(attributes: Fields) -> list[TraceScore]:
    names = dict.fromkeys(found[1] for key in attributes if (found := _EVALUATION.fullmatch(key)))
    keys = ("score", "label", "explanation")
    scores = [TraceScore(n, *(attributes.get(f"eval.{n}.{key}") for key in keys)) for n in names]
    for kind in ("evaluation", "annotation"):
        for item in _listed(attributes, f"{kind}s") + _listed(attributes, f"trace.{kind}s"):
            fields = _under(item, kind)
            scores.append(TraceScore(as_text(fields.get("name")), *map(fields.get, keys)))
    return scores


def _messages(attributes: Fields, side: str) -> list[Fields]:
    default_role = "user" if side == "input" else "assistant"
    messages: list[Fields] = []
    for fields in _listed(attributes, f"llm.{side}_messages"):
        parts = [_under(part, "message_content") for part in _listed(fields, "message.contents")]
        calls = _listed(fields, "message.tool_calls")
        name = fields.get("message.function_call_name")
        arguments = fields.get("message.function_call_arguments_json")
        messages.append(
            {
                "role": fields.get("message.role") or default_role,
                "content": fields.get("message.content") or parts,
                "tool_calls": [_under(call, "tool_call.function") for call in calls],
                "function_call": name and {"name": name, "arguments": arguments},
            }
        )
    return messages


def _listed(fields: Fields, prefix: str) -> list[Fields]:
    """Return the objects whose keys start with `prefix.0.`, `prefix.1.` and so on."""
    found: dict[int, dict[str, object]] = {}
    for key, value in _under(fields, prefix).items():
        numbered = re.fullmatch(r"([0-9]{1,6})\.(.+)", key)
        if numbered:
            found.setdefault(int(numbered[1]), {})[numbered[2]] = value
    return [found[number] for number in sorted(found)]


def _under(fields: Fields, prefix: str) -> Fields:
    start = prefix + "."
    return {key.removeprefix(start): v for key, v in fields.items() if key.startswith(start)}


def flattened(value: object, key: str = "") -> Iterator[tuple[str, object]]:
    """Return attributes under dotted keys, as Phoenix exports them nested."""
    if isinstance(value, Mapping | list) and not key.endswith((".value", "schema", "arguments")):
        for name, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from flattened(item, f"{key}.{name}" if key else str(name))
    else:
        yield key, value
