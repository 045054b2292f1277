"""The parts of a message as steps: content blocks, and the items of OpenAI's Responses API."""

import re
from collections.abc import Iterator, Mapping
from itertools import groupby

from acegit.data.feedback import as_text
from acegit.data.steps import TraceStep, tool_call

Part = Mapping[str, object]

_CALL = re.compile(r".*(?:tool_use|[_-]call)")
_RESULT = re.compile(r".*(?:tool[_-]result|_call_output|_call_response)")
_FILE = re.compile(r"image|audio|video|screenshot|^(?:input_)?file$|^(?:document|blob)$")
_ARGUMENTS = ("input", "arguments", "args", "action", "actions", "operation", "code", "queries")
_OUTPUTS = ("content", "response", "result", "output", "outputs", "results")
_UNREADABLE = ("encrypted_content", "encrypted_index", "signature", "b64_json", "file_data")


def is_tool_item(part: Part) -> bool:
    kind = as_text(part.get("type"))
    return bool(_CALL.fullmatch(kind) or _RESULT.fullmatch(kind))


def read_parts(content: object, speaker: str) -> Iterator[TraceStep]:
    """Return the steps of a message's content. A part of an unknown type is shown as JSON."""
    if isinstance(content, list):
        for is_text, parts in groupby(content, _is_text):
            if is_text and speaker == "assistant":
                # A reply with citations is cut into blocks in the middle of its sentences.
                yield TraceStep(speaker, as_text("".join(part["text"] for part in parts)))
            else:
                yield from (step for part in parts for step in read_parts(part, speaker))
    elif not isinstance(content, dict):
        yield TraceStep(speaker, as_text(content))
    elif "type" not in content:
        yield from _gemini_part(content, speaker)
    else:
        kind = as_text(content["type"])
        if _CALL.fullmatch(kind):
            yield from _call(content, kind)
        elif _RESULT.fullmatch(kind):
            yield _result(content)
        else:
            yield _other_part(content, kind, speaker)


def readable(value: object) -> object:
    """Return the value without its encrypted fields and the bytes of its files."""
    if isinstance(value, list):
        return [readable(item) for item in value]
    if not isinstance(value, dict):
        return value
    is_file = value.get("type") == "base64" or value.keys() & {"mimeType", "mime_type"}
    hidden = (*_UNREADABLE, "data", "blob") if is_file else _UNREADABLE
    return {key: readable(item) for key, item in value.items() if key not in hidden}


def _is_text(part: object) -> bool:
    kinds = ("text", "output_text")
    return isinstance(part, dict) and part.get("type") in kinds and type(part.get("text")) is str


def _call(part: Part, kind: str) -> Iterator[TraceStep]:
    """Return a call and, for a tool that the provider ran, the result in the same item."""
    name = _first(part, "name", "toolName") or kind.removesuffix("_call")
    yield tool_call(name, _first(part, *_ARGUMENTS, "revised_prompt"))
    if kind == "image_generation_call" and part.get("result"):
        yield TraceStep("tool result", "(image)")
    elif _first(part, *_OUTPUTS, "error") or part.get("status") == "failed":
        yield _result(part)


def _result(part: Part) -> TraceStep:
    found = [_first(part, *_OUTPUTS), part.get("error")]
    text = "\n".join(step.text for step in read_parts(found, "tool result") if step.text)
    inner = as_text(found[0].get("type")) if isinstance(found[0], dict) else ""
    failed = part.get("is_error") or part.get("error") or part.get("status") == "failed"
    speaker = "tool error" if failed or inner.endswith("_error") else "tool result"
    return TraceStep(speaker, text or "(nothing)")


def _other_part(part: Part, kind: str, speaker: str) -> TraceStep:
    text = as_text(_first(part, "text", "thinking", "refusal"))
    if kind == "text" and not text:
        text = as_text(part.get("value"))
    if text:
        return TraceStep(speaker, text)
    if kind in ("text", "input_text", "output_text", "reasoning"):
        return TraceStep(speaker, as_text(part.get("content")))
    if kind == "redacted_thinking" or (_FILE.search(kind) and "_result" not in kind):
        return TraceStep(speaker, f"({kind})")
    return TraceStep(speaker, as_text(readable(part)))


def _gemini_part(part: Part, speaker: str) -> Iterator[TraceStep]:
    """Read a part that has no `type`: Gemini names its parts by their keys."""
    call = _first(part, "functionCall", "function_call")
    result = _first(part, "functionResponse", "function_response")
    if isinstance(call, dict):
        yield tool_call(call.get("name"), call.get("args"))
    elif isinstance(result, dict):
        yield _result(result)
    elif "text" in part and part.keys() <= {"text", "thought", "thoughtSignature"}:
        yield TraceStep(speaker, as_text(part["text"]))
    else:
        yield TraceStep(speaker, as_text(readable(part)))


def _first(part: Part, *keys: str) -> object:
    return next((part[key] for key in keys if part.get(key) is not None), None)
