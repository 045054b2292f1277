"""Cursor's agent transcripts: one message a line, with no tool results."""

import re
from collections.abc import Iterator
from datetime import datetime

from acegit.data.sessions.claude_code import assistant_events
from acegit.data.sessions.events import (
    LogEvent,
    Origin,
    Record,
    Records,
    mapping,
    own_words,
    texts_of,
)
from acegit.playbook.change import stored_time

# <timestamp>Tuesday, Jul 28, 2026, 12:06 PM (UTC+5:30)</timestamp>
_TIME = re.compile(r"<timestamp>\w+, ([^(<]{1,40}) \(UTC(?:([+-])(\d+)(?::(\d\d))?)?\)")


def recognises(record: Record) -> bool:
    is_bare = record.keys() == {"role", "message"} and record["role"] in ("user", "assistant")
    return is_bare and isinstance(mapping(record["message"]).get("content"), list)


def events(records: Records) -> Iterator[LogEvent]:
    for line, record in records:
        origin = Origin(line)
        content = mapping(record.get("message")).get("content")
        if record.get("role") == "assistant":
            yield from assistant_events(origin, content)
        elif record.get("role") == "user":
            text = "\n".join(texts_of(content))
            typed = text.rpartition("<user_query>")[2].partition("</user_query>")[0]
            said = own_words(typed)
            if said:
                yield LogEvent("person", Origin(line, time=_time(text)), said)
        elif record.get("type") == "turn_ended" and "abort" in str(list(record.values())):
            yield LogEvent("stopped", origin)


def _time(text: str) -> str:
    found = _TIME.search(text)
    if not found:
        return ""
    local, sign, hours, minutes = found.groups()
    offset = f"{sign or '+'}{hours or '0':0>2}{minutes or '00'}"
    try:
        return stored_time(datetime.strptime(local + offset, "%b %d, %Y, %I:%M %p%z"))
    except (ValueError, OverflowError):
        return ""
