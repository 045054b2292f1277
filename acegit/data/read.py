"""Read a data file, or a program's rows, into samples."""

import codecs
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import PurePath

from acegit.data.columns import Columns, column_names, is_filled
from acegit.data.feedback import Unreadable, as_text
from acegit.data.json_rows import json_rows
from acegit.data.layout import Layout
from acegit.data.otel import Span, by_trace, holds_spans, read_spans, read_trace
from acegit.data.row_samples import read_sample, with_choices
from acegit.data.rows import Row, cell, column_key, memory_rows
from acegit.data.sample import Sample
from acegit.data.table_rows import table_rows
from acegit.errors import InputError
from acegit.text import LARGEST_DATA, counted, decode, one_line, refuse_if_larger

Notify = Callable[[str], None]

LONGEST_SAMPLE = 10_000_000
LONGEST_TASK = 2_000_000
"""In characters. A task goes to the model whole, while a trace's steps are shortened."""

_JSON_START = re.compile(r"\s*+(?:(?:#|//)[^\n]*+\s*+)*+(?:\{|\[\s*+[\[\]{\"])")
_BINARY = {
    b"PK\x03\x04": "this is a workbook or an archive; save it as CSV",
    b"\x1f\x8b": "this is compressed with gzip; unpack it first",
    b"PAR1\x15": "this is a Parquet file; save it as JSON Lines",
}


def read_samples(
    data: bytes, source: str, layout: Layout | None = None, notify: Notify = lambda notice: None
) -> list[Sample]:
    """Return every sample of a file, in order. `source` names the file in messages."""
    columns = Columns(layout or Layout())
    return _samples(_file_rows(data, source, columns, notify), source, columns, notify)


def read_mappings(items: Iterable[object], layout: Layout, notify: Notify) -> list[Sample]:
    """Return the samples of a program's rows. Each keeps its own mapping as `row`."""
    columns = Columns(layout)
    rows = list(memory_rows(items, "the data", columns.known))
    return _samples(rows, "the data", columns, notify)


def _file_rows(data: bytes, source: str, columns: Columns, notify: Notify) -> list[Row]:
    """Return the rows of JSON or of a table, told apart by the file's name or its content."""
    refuse_if_larger(len(data), LARGEST_DATA, source)
    for start, cause in _BINARY.items():
        if data.startswith(start):
            raise InputError(source, None, cause)
    encoding = columns.layout.encoding
    text = decode(data if encoding else _to_last_whole_character(data), source, encoding)
    if text.startswith("```"):  # Pasted from a chat. The empty line keeps the line numbers right.
        text = "\n" + text.partition("\n")[2].rstrip().removesuffix("```")
    if source.lower().endswith((".json", ".jsonl", ".ndjson")) or (
        _JSON_START.match(text) and not source.lower().endswith((".csv", ".tsv"))
    ):
        return list(json_rows(text, source, columns.known, notify))
    numbered = columns.layout.inputs and all(map(str.isdigit, columns.named))
    numbers = columns.named if numbered else []
    return table_rows(text, source, columns.known, numbers) if text.strip() else []


def _to_last_whole_character(data: bytes) -> bytes:
    """Cut off half a character at the end, which a log that is being written may have."""
    if not data.startswith(b"{"):
        return data
    decoder = codecs.getincrementaldecoder("utf-8")("ignore")
    decoder.decode(data[-4:])
    return data[: len(data) - len(decoder.getstate()[0])]


def _samples(rows: Sequence[Row], source: str, columns: Columns, notify: Notify) -> list[Sample]:
    per_line = Counter(row.line for row in rows)
    own_id = column_key(columns.layout.id or "")
    found: list[tuple[Row, Sample]] = []
    spans: list[Span] = []
    for number, row in enumerate(rows, 1):
        where = f"line {row.line}" if per_line[row.line] == 1 else f"row {number}"
        with _blaming(source, row.line, "" if per_line[row.line] == 1 else f"{where}: "):
            if holds_spans(row):
                spans += read_spans(row, columns)
            elif any(map(is_filled, row.cells.values())):
                name = as_text(cell(row.cells, own_id)) if own_id else ""
                sample = _placed(read_sample(row, columns), source, where, name)
                if sample.input:
                    found.append((row, sample))
                else:
                    # Nobody can mend a log, so one odd trace must not block the rest.
                    notify(f"{sample.place}: the trace has no task in it; left out")
    lines = [row.line for row, _ in found]
    samples = [*zip(lines, with_choices(found, columns), strict=True)]
    samples += _traces(spans, source, columns, notify)
    if spans and not samples:
        cause = "no span holds messages; turn on content capture in the instrumentation"
        raise InputError(source, None, cause)
    if not samples:
        raise InputError(source, None, "there are no samples in it")
    for name in () if spans else filter(None, [*columns.named, own_id]):
        if name not in columns.evaluations and all(cell(r.cells, name) is None for r in rows):
            cause = f"there is no column `{name}`; {column_names(rows[0])}"
            raise InputError(source, None, cause)
    columns.take("id", [own_id] if own_id and found else [])
    for notice in columns.notices([row for row, _ in found]):
        notify(f"{source}: {notice}")
    last = samples[-1][1]
    if len(samples) > 1 and last.input.casefold().rstrip(":") in ("total", "sum", "average"):
        notify(f"{last.place} looks like a spreadsheet's total, but is read as a sample")
    return [sample for _, sample in sorted(samples, key=lambda pair: pair[0])]


def _traces(
    spans: Sequence[Span], source: str, columns: Columns, notify: Notify
) -> list[tuple[int, Sample]]:
    found, without_task = [], 0
    for members in by_trace(spans):
        line = members[0].line
        with _blaming(source, line):
            trace = read_trace(members, columns)
            if trace.input:
                found.append((line, _placed(trace, source, f"line {line}", trace.source)))
            else:
                without_task += 1
    if found:
        left = f"; left out: {counted(without_task, 'trace')} with no user message"
        read = f"{counted(len(found), 'trace')} from {counted(len(spans), 'span')}"
        notify(f"{source}: {read}{left if without_task else ''}")
    return found


def _placed(sample: Sample, source: str, where: str, name: str) -> Sample:
    """Return the sample with its place and its source. Raises Unreadable if it is too long."""
    whole = (sample.input, sample.label, sample.output, sample.feedback, sample.policy)
    task = whole[:2] if sample.output is None else ()
    for kind, texts, limit in (("task", task, LONGEST_TASK), ("trace", whole, LONGEST_SAMPLE)):
        if (size := sum(len(text or "") for text in texts)) > limit:
            raise Unreadable(f"it has {size:,} characters; the limit for a {kind} is {limit:,}")
    # The ledger is shared, so it never gets a folder of the user's machine.
    name = one_line(name or f"{PurePath(source).name}, {where}", 200)
    return replace(sample, place=f"{source}, {where}", source=name)


@contextmanager
def _blaming(source: str, line: int, row: str = "") -> Iterator[None]:
    try:
        yield
    except Unreadable as error:
        raise InputError(source, line, f"{row}{error}") from None
    except RecursionError:
        raise InputError(source, line, f"{row}it is nested too deeply") from None
