"""A log file as a stream of events. Its content says which tool wrote it."""

import codecs
import io
import json
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TextIO

from acegit.data.data_file import unreadable
from acegit.data.sessions import claude_code, codex, cursor, gemini
from acegit.data.sessions.events import LogEvent, Record, Records
from acegit.errors import InputError

LONGEST_RECORD = 20_000_000
"""In characters. Only one record is in memory at a time."""
_RECORDS_TO_RECOGNISE = 100
_START = 300

Log = Path | bytes


class Tool(NamedTuple):
    name: str
    recognises: Callable[[Record], bool]
    events: Callable[[Records], Iterator[LogEvent]]


_GEMINI = Tool("Gemini CLI", gemini.recognises, gemini.events)
TOOLS = (
    Tool("Claude Code", claude_code.recognises, claude_code.events),
    Tool("Codex", codex.recognises, codex.events),
    _GEMINI,
    Tool("Cursor", cursor.recognises, cursor.events),
)


def tool_of(log: Log) -> Tool | None:
    """Return the tool that wrote a log, or None for any other data. A pipe is left unread."""
    with suppress(OSError, InputError):
        if isinstance(log, bytes) or log.is_file():
            with _open(log) as stream:
                start = stream.read(_START)
            if _is_one_object(start):
                return _GEMINI
            if not start.lstrip().startswith("{"):
                return None
            with closing(records(log, "", _RECORDS_TO_RECOGNISE)) as first:
                return next((t for _, one in first for t in TOOLS if t.recognises(one)), None)
    return None


def records(
    log: Log, name: str, most: int | None = None, skipped: Callable[[int], None] = lambda line: None
) -> Generator[tuple[int, Record], None, None]:
    """Yield the records of the first `most` lines. `skipped` is told of each line that is none."""
    try:
        with _open(log) as stream:
            is_whole = _is_one_object(stream.read(_START))
            stream.seek(0)
            texts = [stream.read(LONGEST_RECORD)] if is_whole else _lines(stream)
            for line, text in enumerate(islice(texts, most), 1):
                record = _parsed(text)
                if record:
                    yield line, record
                elif text.strip():
                    skipped(line)
    except OSError as error:
        raise unreadable(name, error) from error


def _is_one_object(start: str) -> bool:
    """Return whether a file starts as the indented object that older Gemini CLIs write."""
    first_line = start.lstrip().partition("\n")[0].strip()
    return first_line == "{" and '"sessionId"' in start and '"projectHash"' in start


def _open(log: Log) -> TextIO:
    stream = io.BytesIO(log) if isinstance(log, bytes) else log.open("rb")
    is_wide = stream.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    stream.seek(0)
    # A log that is being written may end in half a character.
    return io.TextIOWrapper(stream, "utf-16" if is_wide else "utf-8-sig", "replace")


def _lines(stream: TextIO) -> Iterator[str]:
    """Yield each line, or only the start of one that is too long."""
    while text := stream.readline(LONGEST_RECORD):
        if len(text) == LONGEST_RECORD and not text.endswith("\n"):
            text = text[:1]
            while (rest := stream.readline(2**20)) and not rest.endswith("\n"):
                pass
        yield text


def _parsed(text: str) -> Record | None:
    try:
        record = json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) else None
