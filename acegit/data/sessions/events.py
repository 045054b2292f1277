"""What happens in a session, in the same terms for every tool."""

import re
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Literal, NamedTuple

from acegit.data.feedback import as_text
from acegit.data.rows import objects_in
from acegit.playbook.change import stored_time

Record = Mapping[str, object]
Records = Iterable[tuple[int, Record]]
"""A log's JSON objects, each with its line."""
Kind = Literal[
    "start", "person", "agent", "command", "edit", "call", "worked", "failed", "refused", "stopped"
]

# Tools wrap what they inject in tags such as <environment_context> and <system-reminder>.
# An HTML tag has no such joint, and a custom element that a person quotes is not at a line's start.
_INJECTED = re.compile(
    r"^[ \t]*<([a-z]+[_-][\w-]+|skill|subagents|rules|timestamp|INSTRUCTIONS)(?: [^<>\n]*)?>"
    r"|<(system-reminder)>",
    re.MULTILINE,
)


class Origin(NamedTuple):
    """Where and when a record was written. A log may leave any of it out."""

    line: int
    session: str = ""
    time: str = ""
    folder: str = ""
    record: str = ""
    """The record's own id, which its copy in a resumed session shares."""


class LogEvent(NamedTuple):
    """One step of a session.

    `command`, `edit` and `call` are tool calls; `worked`, `failed` and `refused` are their results.
    The text of `refused` is the person's reason. `stopped` is an interruption.
    """

    kind: Kind
    origin: Origin
    text: str = ""
    call: str = ""
    """The id that ties a result to its call."""


def own_words(text: str) -> str:
    """Return a user message without the blocks that the tool put into it."""
    kept = []
    position = 0
    unclosed = set()
    text = re.sub(r"(</[a-z]+[_-][\w-]+>)(?=<)", "\\1\n", text)
    for found in _INJECTED.finditer(text):
        tag = found[1] or found[2]
        if found.start() < position or tag in unclosed:
            continue
        end = text.find(f"</{tag}>", found.end())
        if end < 0:
            unclosed.add(tag)
            continue
        kept.append(text[position : found.start()])
        position = end + len(tag) + 3
    return "".join([*kept, text[position:]]).strip()


def mapping(value: object) -> Record:
    return value if isinstance(value, dict) else {}


def string(value: object) -> str:
    return as_text(value) if isinstance(value, str) else ""


def texts_of(content: object) -> list[str]:
    """Return the texts of a message's content, without its images and thoughts."""
    parts = [part.get("text") for part in objects_in(content) if not part.get("thought")]
    return [text for text in map(string, [content, *parts]) if text]


def time_of(value: object) -> str:
    try:
        return stored_time(datetime.fromisoformat(string(value)))
    except (ValueError, OverflowError):
        return ""


def tool_call(origin: Origin, name: str, arguments: object, call: str) -> LogEvent:
    """Return a call as a shell command, an edit of a file, or any other call."""
    given = mapping(arguments)
    lower = name.lower()
    command = given.get("command") or given.get("cmd")
    if command and re.search("bash|shell|exec|terminal", lower):
        if isinstance(command, list):
            is_wrapped = len(command) == 3 and command[1] in ("-c", "-lc", "-Command")
            command = " ".join(map(as_text, command[2:] if is_wrapped else command))
        text = as_text(command)
        return LogEvent("edit" if text.startswith("apply_patch") else "command", origin, text, call)
    # Not as JSON, whose escapes would hide a secret from the redactor.
    listed = ", ".join(f"{key}: {as_text(value)}" for key, value in given.items())
    is_edit = re.fullmatch(r"(multi|notebook)?edit|write(_file)?|(str)?replace|apply_?patch", lower)
    text = f"{name}({listed or as_text(arguments or None)})"
    return LogEvent("edit" if is_edit else "call", origin, as_text(text), call)
