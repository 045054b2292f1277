"""The tool calls in a Codex log, and their results."""

import re
from collections.abc import Iterator

from acegit.data.sessions.codex_scripts import printed_results, script_calls
from acegit.data.sessions.events import (
    LogEvent,
    Origin,
    Record,
    mapping,
    string,
    texts_of,
    tool_call,
)
from acegit.data.steps import from_json

_EXIT = re.compile(r"^(?:Exit code:|Process exited with code) (-?\d{1,10})$", re.MULTILINE)
_RUNNING = re.compile(r"^Process running with session ID (\d+)$", re.MULTILINE)
_REFUSED = re.compile(r"[^\n]{0,200}rejected by user")
_ABORTED = re.compile(r"(?:Wall time: [^\n]*\n)?aborted\b")
_FAILED = re.compile(r"error|failed|execution error|\w+ (?:verification )?failed", re.IGNORECASE)
_SCRIPT_RUNNING = re.compile(r"Script running with cell ID (\S+)")


class Calls:
    """Ties results to calls. Long work ends in a later call, which names only its process."""

    def __init__(self) -> None:
        self._running: dict[str, str] = {}
        """The call that started each process or program."""
        self._polls: dict[str, str] = {}
        self._scripts: dict[str, list[str]] = {}
        """For each program, the calls of the commands whose results are to come."""
        self._unended: dict[str, str] = {}
        """The commands of programs that have no result yet, by their call."""
        self._uses_scripts = False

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

    def report(self, origin: Origin, event: Record) -> Iterator[LogEvent]:
        """Read Codex's own record of a command that a program ran, whatever the program printed."""
        item = mapping(event.get("item"))
        name = string(item.get("id"))
        is_command = item.get("type") == "CommandExecution" and name.startswith("exec-")
        if not (self._uses_scripts and is_command) or item.get("exit_code") is None:
            return
        ran = tool_call(origin, "shell", {"command": item.get("command")}, name)
        call = next((call for call, text in self._unended.items() if text == ran.text), None)
        if call is None:
            call = name
            self._unended[call] = ran.text
            yield ran
        yield from self._ended(origin, call, item["exit_code"], item.get("aggregated_output"))

    def _ended(self, origin: Origin, call: str, code: object, output: object) -> Iterator[LogEvent]:
        if self._unended.pop(call, None) is not None:
            yield LogEvent("worked" if str(code) == "0" else "failed", origin, string(output), call)

    def _begin_script(self, origin: Origin, script: str, call: str) -> Iterator[LogEvent]:
        self._uses_scripts = True
        # A command that never ends is forgotten, so that it cannot take a later one's result.
        running = set(self._running.values()).union(*self._scripts.values())
        self._unended = {name: text for name, text in self._unended.items() if name in running}
        commands = []
        for number, inner in enumerate(script_calls(script)):
            name = f"{call}/{number}"
            if inner.process:
                commands.append(self._running.pop(inner.process, ""))
            elif inner.command:
                commands.append(name)
                self._unended[name] = inner.command.strip()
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
                else:
                    yield from self._ended(origin, command, result["exit_code"], result["output"])
        if failed:
            error = text.rpartition("Script error:")[2].strip()
            blamed = next((name for name in commands if name in self._unended), call)
            if "rejected by user" in error:
                yield LogEvent("refused", origin, "", blamed)
            else:
                yield LogEvent("failed", origin, error, blamed)
        elif _ABORTED.match(text):
            yield LogEvent("stopped", origin)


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
