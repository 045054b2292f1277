"""Codex's logs: Responses API items, one a line, bare or wrapped in a `payload`."""

import re
from collections.abc import Iterator

from acegit.data.sessions.codex_calls import Calls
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
)

_WRAPPERS = ("session_meta", "response_item", "event_msg", "turn_context")
_CALLS = ("function_call", "custom_tool_call", "local_shell_call")
_FOLDER = re.compile(r"<cwd>([^<]+)</cwd>|Current working directory: (.+)")
_GENERATED = ("# AGENTS.md instructions", "Warning: apply_patch was", "Warning: The maximum number")
# The editor and the app put open files and attachments before this heading.
_REQUEST = re.compile(r"## My request(?: for Codex)?:(?=\s*\S)")


def recognises(record: Record) -> bool:
    is_wrapped = record.get("type") in _WRAPPERS and isinstance(record.get("payload"), dict)
    return is_wrapped or record == {"record_type": "state"}


def events(records: Records) -> Iterator[LogEvent]:
    session = folder = ""
    calls = Calls()
    for line, record in records:
        item = mapping(record.get("payload")) or record
        wrapper = record.get("type")
        if not session and (wrapper == "session_meta" or "instructions" in record):
            if "subagent" in mapping(item.get("source")):
                return
            session = string(item.get("id"))
        known = folder
        folder = _folder(wrapper, item) or folder
        origin = Origin(line, session, time_of(record.get("timestamp")), folder)
        if folder and not known:
            yield LogEvent("start", origin)
        kind = string(item.get("type"))
        if wrapper == "event_msg":
            yield from calls.report(origin, item)
            # The other events repeat the items.
            if kind == "turn_aborted" and item.get("reason", "interrupted") == "interrupted":
                yield LogEvent("stopped", origin)
        elif kind == "message":
            yield from _message(origin, item)
        elif kind in _CALLS:
            yield from calls.begin(origin, item)
        elif kind.removesuffix("_output") in _CALLS:
            yield from calls.end(origin, item)


def _folder(wrapper: object, item: Record) -> str:
    if wrapper in ("session_meta", "turn_context"):
        return string(item.get("cwd"))
    if item.get("role") != "user":
        return ""
    for text in texts_of(item.get("content")):
        found = text.startswith("<environment_context>") and _FOLDER.search(text)
        if found:
            return found[1] or found[2]
    return ""


def _message(origin: Origin, item: Record) -> Iterator[LogEvent]:
    texts = texts_of(item.get("content"))
    if item.get("role") == "assistant":
        yield from (LogEvent("agent", origin, text) for text in texts)
    elif item.get("role") == "user":
        if any(text.startswith("<turn_aborted>") for text in texts):
            yield LogEvent("stopped", origin)
        typed = (
            own_words(_REQUEST.split(text)[-1])
            for text in texts
            if not text.startswith((*_GENERATED, "<image", "</image"))
        )
        said = "\n".join(filter(None, typed))
        if said:
            yield LogEvent("person", origin, said)
