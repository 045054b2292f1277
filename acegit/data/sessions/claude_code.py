"""Claude Code's logs: one record a line, with Anthropic messages inside."""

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

_INTERRUPTED = "[Request interrupted by user"
_REFUSED = ("The user doesn't want to proceed", "The user doesn't want to take this action")
_DENIED = re.compile(r"Permission to use .* has been denied", re.DOTALL)
_REASON = re.compile(r"(?:the user said|reason for the rejection):\s*(.*)", re.DOTALL)
# Claude Code writes these as user messages, with no flag to tell them by.
_GENERATED = (
    "This session is being continued from",
    "Caveat: The messages below",
    "Operation stopped by hook",
    "Stop hook feedback",
    "<task-notification>",
    "<agent-notification>",
    "<bash-notification>",
)
_SLASH_COMMAND = re.compile(r"<command-(?:name|args)>([^<]*)</command-")


def recognises(record: Record) -> bool:
    if record.get("type") in ("user", "assistant"):
        has_session = "sessionId" in record or "session_id" in record or "parentUuid" in record
        return has_session and "content" in mapping(record.get("message"))
    return (record.get("type"), "leafUuid" in record or "snapshot" in record) in (
        ("summary", True),
        ("file-history-snapshot", True),
    )


def events(records: Records) -> Iterator[LogEvent]:
    started = False
    folder = ""
    for line, record in records:
        # In a subagent's conversation the user is another agent.
        if record.get("isSidechain") or record.get("parent_tool_use_id"):
            continue
        folder = string(record.get("cwd")) or folder
        session = string(record.get("sessionId") or record.get("session_id"))
        time = time_of(record.get("timestamp"))
        origin = Origin(line, session, time, folder, string(record.get("uuid")))
        if folder and not started:
            started = True
            yield LogEvent("start", origin)
        content = mapping(record.get("message")).get("content")
        kind = record.get("type")
        if kind == "assistant" and not record.get("isApiErrorMessage"):
            yield from assistant_events(origin, content)
        elif kind == "user":
            yield from (_result(origin, p) for p in objects_in(content) if "tool_use_id" in p)
            if _is_typed(record):
                yield from _said(origin, content)
        elif kind == "attachment":
            # What the person typed while the agent was working.
            queued = mapping(record.get("attachment"))
            if queued.get("type") == "queued_command" and _is_typed(queued):
                yield from _said(origin, queued.get("prompt"))


def assistant_events(origin: Origin, content: object) -> Iterator[LogEvent]:
    """Yield the words and the tool calls of an Anthropic message."""
    yield from (LogEvent("agent", origin, text) for text in texts_of(content))
    for part in objects_in(content):
        if part.get("type") == "tool_use":
            name = string(part.get("name"))
            call = string(part.get("id"))
            yield tool_call(origin, name, part.get("input"), call)


def _is_typed(record: Record) -> bool:
    by_person = mapping(record.get("origin")).get("kind", "human") == "human"
    return by_person and not (record.get("isMeta") or record.get("isCompactSummary"))


def _said(origin: Origin, content: object) -> Iterator[LogEvent]:
    words = []
    for text in texts_of(content):
        if text.startswith(_INTERRUPTED):
            yield LogEvent("stopped", origin)
            text = text.partition("]")[2]
        if text.startswith("<command-"):
            text = " ".join(_SLASH_COMMAND.findall(text))
        if not text.startswith(_GENERATED):
            words.append(own_words(text))
    said = "\n".join(filter(None, words))
    if said:
        yield LogEvent("person", origin, said)


def _result(origin: Origin, part: Record) -> LogEvent:
    text = own_words("\n".join(texts_of(part.get("content"))))
    call = string(part["tool_use_id"])
    if not part.get("is_error"):
        return LogEvent("worked", origin, text, call)
    if text.startswith(_REFUSED) or _DENIED.match(text):
        reason = _REASON.search(text)
        words = reason[1].partition("\n\nNote: The user's next message")[0] if reason else ""
        # The person chose to discuss the agent's question, which is no refusal.
        is_discussion = words.startswith("The user wants to clarify")
        return (
            LogEvent("worked", origin, "", call)
            if is_discussion
            else LogEvent("refused", origin, words, call)
        )
    if text.startswith(_INTERRUPTED):
        return LogEvent("stopped", origin)
    return LogEvent("failed", origin, text or "\n".join(texts_of(part.get("content"))), call)
