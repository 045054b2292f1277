"""Codex's logs: Responses API items, one a line, bare or wrapped in a `payload`."""

import re
from collections.abc import Iterator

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
from acegit.data.steps import from_json

_WRAPPERS = ("session_meta", "response_item", "event_msg", "turn_context")
_CALLS = ("function_call", "custom_tool_call", "local_shell_call")
_EXIT = re.compile(r"^(?:Exit code:|Process exited with code) (-?\d{1,10})$", re.MULTILINE)
_RUNNING = re.compile(r"^Process running with session ID (\d+)$", re.MULTILINE)
_REFUSED = re.compile(r"[^\n]{0,200}rejected by user")
_ABORTED = re.compile(r"(?:Wall time: [^\n]*\n)?aborted\b")
_FAILED = re.compile(r"error|failed|execution error|\w+ (?:verification )?failed", re.IGNORECASE)
_FOLDER = re.compile(r"<cwd>([^<]+)</cwd>|Current working directory: (.+)")
_GENERATED = ("# AGENTS.md instructions", "Warning: apply_patch was", "Warning: The maximum number")
# The editor extension puts the open files before this heading.
_REQUEST = "## My request for Codex:"


def recognises(record: Record) -> bool:
    is_wrapped = record.get("type") in _WRAPPERS and isinstance(record.get("payload"), dict)
    return is_wrapped or record == {"record_type": "state"}


def events(records: Records) -> Iterator[LogEvent]:
    session = folder = ""
    # A long command ends in a later call, which names only its process.
    processes: dict[str, str] = {}
    polls: dict[str, str] = {}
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
        call = string(item.get("call_id"))
        if wrapper == "event_msg":
            # The other events repeat the items.
            if kind == "turn_aborted" and item.get("reason", "interrupted") == "interrupted":
                yield LogEvent("stopped", origin)
        elif kind == "message":
            yield from _message(origin, item)
        elif kind in _CALLS:
            arguments = from_json(item.get("arguments") or item.get("input") or item.get("action"))
            started = processes.pop(str(mapping(arguments).get("session_id")), None)
            if started:
                polls[call] = started
            else:
                yield tool_call(origin, string(item.get("name")) or "shell", arguments, call)
        elif kind.removesuffix("_output") in _CALLS:
            call = polls.pop(call, call)
            output = item.get("output")
            text = "\n".join(texts_of(mapping(output).get("content", output)))
            running = _RUNNING.search(text.partition("\nOutput:")[0])
            if running:
                processes[running[1]] = call
            else:
                yield _result(origin, text, call)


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
            own_words(text.rpartition(_REQUEST)[2])
            for text in texts
            if not text.startswith((*_GENERATED, "<image", "</image"))
        )
        said = "\n".join(filter(None, typed))
        if said:
            yield LogEvent("person", origin, said)


def _result(origin: Origin, text: str, call: str) -> LogEvent:
    wrapped = mapping(from_json(text))
    header, _, output = text.partition("\nOutput:")
    metadata = mapping(wrapped.get("metadata"))
    status = _EXIT.search(header)
    if "exit_code" in metadata:
        failed = metadata["exit_code"] != 0
        text = string(wrapped.get("output"))
    elif status:
        failed = int(status[1]) != 0
        text = output.strip()
    else:
        failed = bool(_FAILED.match(text))
        if _REFUSED.match(text):
            return LogEvent("refused", origin, "", call)
    if _ABORTED.match(text):
        return LogEvent("stopped", origin)
    return LogEvent("failed" if failed else "worked", origin, text, call)
