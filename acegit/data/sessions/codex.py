"""Codex's logs: Responses API items, one a line, bare or wrapped in a `payload`."""

import re
from collections.abc import Iterator

from acegit.data.sessions.codex_scripts import printed_results, script_calls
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
# The editor and the app put open files and attachments before this heading.
_REQUEST = re.compile(r"## My request(?: for Codex)?:(?=\s*\S)")
_SCRIPT_RUNNING = re.compile(r"Script running with cell ID (\S+)")


def recognises(record: Record) -> bool:
    is_wrapped = record.get("type") in _WRAPPERS and isinstance(record.get("payload"), dict)
    return is_wrapped or record == {"record_type": "state"}


def events(records: Records) -> Iterator[LogEvent]:
    session = folder = ""
    calls = _Calls()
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
            # The other events repeat the items.
            if kind == "turn_aborted" and item.get("reason", "interrupted") == "interrupted":
                yield LogEvent("stopped", origin)
        elif kind == "message":
            yield from _message(origin, item)
        elif kind in _CALLS:
            yield from calls.begin(origin, item)
        elif kind.removesuffix("_output") in _CALLS:
            yield from calls.end(origin, item)


class _Calls:
    """Ties results to calls. Long work ends in a later call, which names only its process."""

    def __init__(self) -> None:
        self._running: dict[str, str] = {}
        """The call that started each process or program."""
        self._polls: dict[str, str] = {}
        self._scripts: dict[str, list[str]] = {}
        """For each program, the calls of the commands whose results are to come."""

    def begin(self, origin: Origin, item: Record) -> Iterator[LogEvent]:
        call = string(item.get("call_id"))
        name = string(item.get("name")) or "shell"
        arguments = from_json(item.get("arguments") or item.get("input") or item.get("action"))
        given = mapping(arguments)
        started = self._running.pop(str(given.get("session_id", given.get("cell_id"))), None)
        if started:
            self._polls[call] = started
        elif name == "exec" and isinstance(arguments, str):
            yield from self._begin_script(origin, arguments, call)
        else:
            yield tool_call(origin, name, arguments, call)

    def end(self, origin: Origin, item: Record) -> Iterator[LogEvent]:
        call = string(item.get("call_id"))
        call = self._polls.pop(call, call)
        output = item.get("output")
        texts = texts_of(mapping(output).get("content", output))
        text = "\n".join(texts)
        header = text.partition("\nOutput:")[0]
        running = _RUNNING.search(header) or _SCRIPT_RUNNING.match(header)
        if running:
            self._running[running[1]] = call
        if call in self._scripts:
            yield from self._end_script(origin, texts, call, is_over=not running)
        elif not running:
            yield _result(origin, text, call)

    def _begin_script(self, origin: Origin, script: str, call: str) -> Iterator[LogEvent]:
        commands = []
        for number, inner in enumerate(script_calls(script)):
            name = f"{call}/{number}"
            if inner.process:
                commands.append(self._running.pop(inner.process, ""))
            elif inner.command:
                commands.append(name)
                yield tool_call(origin, inner.tool, {"cmd": inner.command}, name)
            else:
                yield tool_call(origin, inner.tool, inner.source, name)
        self._scripts[call] = commands

    def _end_script(
        self, origin: Origin, texts: list[str], call: str, *, is_over: bool
    ) -> Iterator[LogEvent]:
        commands = self._scripts[call]
        results = printed_results(texts)
        text = "\n".join(texts)
        failed = text.startswith("Script failed")
        if is_over:
            del self._scripts[call]
        # A program may print what it likes. Unless the numbers agree, no result is known.
        if len(results) == len(commands) or failed or not is_over:
            for result in results[: len(commands)]:
                command = commands.pop(0)
                if result.get("exit_code") is None:
                    self._running[str(result.get("session_id"))] = command
                elif result["exit_code"] == 0:
                    yield LogEvent("worked", origin, string(result["output"]), command)
                else:
                    yield LogEvent("failed", origin, string(result["output"]), command)
        if failed:
            error = text.rpartition("Script error:")[2].strip()
            blamed = commands[0] if commands else call
            if "rejected by user" in error:
                yield LogEvent("refused", origin, "", blamed)
            else:
                yield LogEvent("failed", origin, error, blamed)
        elif _ABORTED.match(text):
            yield LogEvent("stopped", origin)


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
