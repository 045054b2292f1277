"""Gemini CLI's logs: a header with `messages`, and in newer versions one message a line."""

import re
from collections.abc import Iterator

from acegit.data.rows import objects_in
from acegit.data.sessions.events import (
    LogEvent,
    Origin,
    Record,
    Records,
    mapping,
    own_words,
    string,
    texts_of,
    time_of,
    tool_call,
)

_EXIT = re.compile(r"^Exit Code: -?[1-9]", re.MULTILINE)
# The files that a person named with @ follow this line.
_ATTACHED = "--- Content from referenced files ---"


def recognises(record: Record) -> bool:
    return "sessionId" in record and "projectHash" in record


def events(records: Records) -> Iterator[LogEvent]:
    session = ""
    # A message is written again whenever it gains a tool call.
    seen: set[tuple[str, str, str]] = set()
    for line, record in records:
        if record.get("kind") == "subagent":
            return
        session = session or string(record.get("sessionId"))
        batch = mapping(record.get("$set")) or record
        messages: list[Record] = [*objects_in(batch.get("messages"))]
        for message in messages or [record]:
            name = string(message.get("id"))
            time = time_of(message.get("timestamp"))
            for event in _message(Origin(line, session, time, "", name), message):
                key = (name, event.kind, event.call)
                if not name or key not in seen:
                    seen.add(key)
                    yield event


def _message(origin: Origin, message: Record) -> Iterator[LogEvent]:
    text = "\n".join(texts_of(message.get("displayContent") or message.get("content")))
    if message.get("type") == "user":
        said = own_words(text.partition(_ATTACHED)[0])
        if said:
            yield LogEvent("person", origin, said)
    elif message.get("type") == "info" and text.startswith("Request cancelled"):
        yield LogEvent("stopped", origin)
    elif message.get("type") == "gemini":
        if text:
            yield LogEvent("agent", origin, text)
        for number, call in enumerate(objects_in(message.get("toolCalls"))):
            name = string(call.get("id")) or str(number)
            yield tool_call(origin, string(call.get("name")), call.get("args"), name)
            yield from _result(origin, call, name)


def _result(origin: Origin, call: Record, name: str) -> Iterator[LogEvent]:
    parts = (mapping(part.get("functionResponse")) for part in objects_in(call.get("result")))
    responses = (mapping(part.get("response")) for part in parts)
    text = "\n".join(string(one.get("output") or one.get("error")) for one in responses)
    if call.get("status") == "cancelled":
        yield LogEvent("refused", origin, "", name)
    elif call.get("status") in ("success", "error"):
        failed = call["status"] == "error" or _EXIT.search(text)
        yield LogEvent("failed" if failed else "worked", origin, text, name)
