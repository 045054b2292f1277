"""Gemini CLI's logs: a header with `messages`, and in newer versions one message a line."""

import re
from collections.abc import Iterator
from typing import NamedTuple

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
_MOST_HELD = 10_000


def recognises(record: Record) -> bool:
    return "sessionId" in record and "projectHash" in record


def events(records: Records) -> Iterator[LogEvent]:
    # A message is written again whenever it gains a tool call.
    seen: set[tuple[str, str, str]] = set()
    for origin, message in _without_copies(records):
        for event in _message(origin, message):
            key = (origin.record, event.kind, event.call)
            if not origin.record or key not in seen:
                seen.add(key)
                yield event


class _Held(NamedTuple):
    origin: Origin
    message: Record
    repeats: str
    """The id of an earlier message with the same words, if there is one."""


def _without_copies(records: Records) -> Iterator[tuple[Origin, Record]]:
    """Yield the messages, without those that Gemini CLI writes again under new ids.

    When it compresses or restores a history, it logs every message anew, and then a list of the
    history that no longer has the old ids. So a message that repeats another is held back until
    that list comes, or until the model answers, which shows that a person typed it.
    """
    session = ""
    last_ids: dict[int, str] = {}
    copies: set[str] = set()
    held: list[_Held] = []
    for line, record in records:
        if record.get("kind") == "subagent":
            return
        session = session or string(record.get("sessionId"))
        history = objects_in((mapping(record.get("$set")) or record).get("messages"))
        messages: list[Record] = [*history] or [record]
        for message in messages:
            name = string(message.get("id"))
            origin = Origin(line, session, time_of(message.get("timestamp")), "", name)
            words = _words(message)
            repeats = last_ids.get(hash(words), "") if words else ""
            last_ids[hash(words)] = name
            held.append(_Held(origin, message, "" if repeats == name else repeats))
        if history:
            current = {string(message.get("id")) for message in history}
            for one in held:
                if one.origin.record in current and one.repeats and one.repeats not in current:
                    copies.add(one.origin.record)
        is_answer = "model" in record or "toolCalls" in record
        if history or is_answer or not held[0].repeats or len(held) > _MOST_HELD:
            yield from ((o, message) for o, message, _ in held if o.record not in copies)
            held.clear()
    yield from ((origin, message) for origin, message, _ in held)


def _words(message: Record) -> str:
    text = "\n".join(texts_of(message.get("displayContent") or message.get("content")))
    if message.get("type") == "user":
        return own_words(text.partition(_ATTACHED)[0])
    return text


def _message(origin: Origin, message: Record) -> Iterator[LogEvent]:
    text = _words(message)
    if message.get("type") == "user":
        if text:
            yield LogEvent("person", origin, text)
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
