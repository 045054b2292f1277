"""Codex's code mode, in which the agent calls its tools from a JavaScript program."""

import json
import re
from contextlib import suppress
from typing import NamedTuple

from acegit.data.sessions.events import Record, mapping
from acegit.data.steps import from_json

_CALL = re.compile(r"\btools\.(\w+)\(")
_STRING = r"""(?:"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|`(?:[^`\\]|\\.)*+`)"""
_COMMAND = re.compile(rf"""\b(?:cmd|command)["']?\s*:\s*({_STRING})\s*[,}}]""", re.DOTALL)
_PROCESS = re.compile(r"""\bsession_id["']?\s*:\s*(\d+)""")


class ScriptCall(NamedTuple):
    tool: str
    source: str
    """The program's text from this call to the next."""
    command: str
    """Empty if it runs none, or if the program computes it."""
    process: str
    """The running command that it waits for."""


def script_calls(script: str) -> list[ScriptCall]:
    """Return the tool calls that stand in a program, in the order of its text."""
    _, *pieces = _CALL.split(script)
    calls = []
    for tool, source in zip(pieces[::2], pieces[1::2], strict=True):
        command = process = ""
        literal = _COMMAND.search(source)
        waited_for = _PROCESS.search(source)
        if literal and tool in ("exec_command", "shell_command"):
            command = _unquoted(literal[1])
        elif waited_for and tool == "write_stdin":
            process = waited_for[1]
        calls.append(ScriptCall(tool, source, command, process))
    return calls


def printed_results(texts: list[str]) -> list[Record]:
    """Return the results of commands that a program printed whole."""
    results = []
    for text in texts:
        for line in text.split("\n"):
            printed = mapping(from_json(line))
            # `Promise.allSettled` puts each result under `value`.
            result = mapping(printed.get("value")) or printed
            if "output" in result and result.keys() & {"exit_code", "session_id"}:
                results.append(result)
    return results


def _unquoted(literal: str) -> str:
    with suppress(ValueError):
        return str(json.loads(literal, strict=False))
    return re.sub(r"\\([\\'`$])", r"\1", literal[1:-1])
