"""Read a data file, or a program's rows, into samples. Rows are read one at a time."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path, PurePath

from acegit.data.archive_rows import inspect_rows, parquet_rows
from acegit.data.choices import AnswerChoices, LabelStyles, read_choices
from acegit.data.columns import Columns, column_names, is_filled
from acegit.data.data_file import DataFile
from acegit.data.exports import with_runs_joined, with_usual_cells
from acegit.data.feedback import Unreadable, as_text
from acegit.data.json_rows import json_rows
from acegit.data.layout import Layout
from acegit.data.otel import Span, has_task, holds_spans, read_spans, read_trace
from acegit.data.packed_row import PackedRow, pack_row
from acegit.data.row_samples import read_sample, with_choices
from acegit.data.rows import DataRow, cell, column_key, memory_rows
from acegit.data.sample import Sample
from acegit.data.table_rows import table_rows
from acegit.errors import InputError
from acegit.options import spell
from acegit.text import LARGEST_DATA, counted, one_line, refuse_if_larger

Notify = Callable[[str], None]
_Keep = Callable[[Mapping[str, object]], Mapping[str, object] | PackedRow]

MOST_SAMPLES = 3_000_000
LONGEST_SAMPLE = 10_000_000
LONGEST_TASK = 2_000_000
"""In characters. A task goes to the model whole, while a trace's steps are shortened."""

_JSON_START = re.compile(r"\s*+(?:(?:#|//)[^\n]*+\s*+)*+(?:\{|\[\s*+[\[\]{\"])")


def read_samples(
    content: Path | bytes,
    source: str,
    layout: Layout | None = None,
    notify: Notify = lambda notice: None,
    limit: int | None = None,
) -> list[Sample]:
    """Return a file's samples in order, or its first `limit`. `source` names it in messages."""
    if limit is None and isinstance(content, Path):
        refuse_if_larger(content.stat().st_size, LARGEST_DATA, source)
    columns = Columns(layout or Layout())
    file = DataFile(content, source, columns.layout.encoding, read_whole=limit is None)
    rows = _file_rows(file, columns, notify)
    with suppress(MemoryError):
        return _SampleReader(source, columns, notify, limit, pack_row).read(rows)
    # Raised here, after the samples that filled the memory have been let go.
    raise InputError(source, None, f"it does not fit in the memory that is free; {_take_fewer()}")


def read_mappings(
    items: Iterable[object], layout: Layout, notify: Notify, limit: int | None = None
) -> list[Sample]:
    """Return the samples of a program's rows. Each keeps its own mapping as `row`."""
    columns = Columns(layout)
    rows = memory_rows(items, "the data", columns.known)
    return _SampleReader("the data", columns, notify, limit, lambda row: row).read(rows)


def _file_rows(file: DataFile, columns: Columns, notify: Notify) -> Iterator[DataRow]:
    """Return the rows, in the format that the file's name or its content shows."""
    if file.starts_with(b"PAR1\x15"):
        return parquet_rows(file, columns.known)
    if file.starts_with(b"PK\x03\x04"):
        return inspect_rows(file, columns.known)
    name = file.name.lower().removesuffix(".gz")
    is_table = name.endswith((".csv", ".tsv"))
    is_json = name.endswith((".json", ".jsonl", ".ndjson"))
    if is_json or (not is_table and _JSON_START.match(file.start())):
        return json_rows(file, columns.known, notify, columns.layout.rows)
    is_numbered = columns.layout.inputs and all(key.isdigit() for key in columns.named)
    return table_rows(file, columns.known, columns.named if is_numbered else [])


class _SampleReader:
    def __init__(
        self, source: str, columns: Columns, notify: Notify, limit: int | None, keep: _Keep
    ) -> None:
        self._source = source
        self._file_name = PurePath(source).name
        self._columns = columns
        self._notify = notify
        self._limit = sys.maxsize if limit is None else limit
        self._keep = keep
        self._id_column = column_key(columns.layout.id or "")
        self._unseen = [key for key in (*columns.named, self._id_column) if key]
        """The columns that the user named, and that no row has had yet."""
        self._found: list[Sample | list[Span]] = []
        """In the file's order. A trace is its spans, since a later row may bring another."""
        self._row_samples = 0
        self._spans: dict[str, list[Span]] = {}
        self._traces_with_task: set[str] = set()
        self._choices: dict[int, AnswerChoices] = {}
        """By the place of their task in `_found`."""
        self._styles = LabelStyles()

    def read(self, rows: Iterable[DataRow]) -> list[Sample]:
        first = None
        for number, (row, shares_line) in enumerate(_with_shared_lines(with_runs_joined(rows)), 1):
            first = first or row
            where = f"row {number}" if shares_line else f"line {row.line}"
            with _blaming(self._source, row.line, f"{where}: " if shares_line else ""):
                self._add(row, where)
            if len(self._found) > MOST_SAMPLES:
                cause = f"it has more than the limit of {MOST_SAMPLES:,} samples; {_take_fewer()}"
                raise InputError(self._source, None, cause)
            if self._is_full() and not self._needs_later_rows():
                break
        samples = self._finish()
        if self._spans and not samples:
            cause = "no span holds messages; turn on content capture in the instrumentation"
            raise InputError(self._source, None, cause)
        if first is None or not samples:
            raise InputError(self._source, None, "there are no samples in it")
        if self._unseen and not self._spans:
            cause = f"there is no column `{self._unseen[0]}`; {column_names(first)}"
            raise InputError(self._source, None, cause)
        if self._spans and self._columns.scope and not any(sample.scope for sample in samples):
            cause = f"no span has the attribute `{self._columns.layout.scope}`"
            raise InputError(self._source, None, cause)
        self._report(samples)
        return self._with_left_out(samples[: self._limit])

    def _with_left_out(self, samples: list[Sample]) -> list[Sample]:
        """Note the unused columns on the samples, if none of them says how it went."""
        if self._columns.layout.unlabelled:
            return samples
        for sample in samples:
            if sample.label or sample.feedback or sample.score is not None:
                return samples
        left_out = self._columns.possible_signals()
        if left_out:
            for place, sample in enumerate(samples):
                samples[place] = replace(sample, left_out=left_out, row=self._keep(sample.row))
        return samples

    def _is_full(self) -> bool:
        return self._row_samples + len(self._traces_with_task) >= self._limit

    def _needs_later_rows(self) -> bool:
        """Return whether the first samples could differ from those of the whole file."""
        return bool(self._spans or self._unseen) or self._styles.need_more()

    def _add(self, row: DataRow, where: str) -> None:
        if holds_spans(row):
            for span in read_spans(row, self._columns):
                self._add_span(span)
        elif any(map(is_filled, row.cells.values())):
            row = with_usual_cells(row, self._columns.scores + self._columns.texts)
            self._add_sample(row, where)
        self._unseen = [
            key
            for key in self._unseen
            if key not in self._columns.evaluations and cell(row.cells, key) is None
        ]

    def _add_span(self, span: Span) -> None:
        if span.trace not in self._spans:
            if self._is_full():
                return
            self._spans[span.trace] = []
            self._found.append(self._spans[span.trace])
        self._spans[span.trace].append(span)
        if has_task(span):
            self._traces_with_task.add(span.trace)

    def _add_sample(self, row: DataRow, where: str) -> None:
        columns = self._columns
        sample = read_sample(row, columns)
        _require_short(sample)
        if not sample.input:
            # Nobody can mend a log, so one odd trace must not block the rest.
            self._notify(f"{self._source}, {where}: the trace has no task in it; left out")
            return
        columns.see(row)
        choices = None
        if sample.output is None:
            choices = read_choices(row, columns.choices, columns.named)
        if choices and sample.label:
            self._styles.add(sample.label, choices)
        if self._is_full():
            return
        if choices:
            self._choices[len(self._found)] = choices
        if columns.scope:
            sample = replace(sample, scope=columns.scope_of([cell(row.cells, columns.scope)]))
        own_id = as_text(cell(row.cells, self._id_column)) if self._id_column else ""
        self._found.append(self._to_hold(sample, where, own_id, row.original))
        self._row_samples += 1

    def _to_hold(
        self, sample: Sample, where: str, own_id: str, row: Mapping[str, object]
    ) -> Sample:
        """Return the sample with its place, its source and its row."""
        # The ledger is shared, so it never gets a folder of the user's machine.
        source = one_line(own_id or f"{self._file_name}, {where}", 200)
        place = f"{self._source}, {where}"
        return replace(
            sample,
            place=source if place == source else place,
            source=source,
            row=self._keep(row),
            # Most rows repeat these, and one copy is enough.
            label=sample.label and sys.intern(sample.label),
            policy=sys.intern(sample.policy),
        )

    def _finish(self) -> list[Sample]:
        """Return the samples, now that all spans and the style of the labels are known."""
        style = self._styles.best()
        samples = []
        # Taken from the end, so that each one's parts are freed as its sample is made.
        self._found.reverse()
        for place in range(len(self._found)):
            found = self._found.pop()
            sample = self._trace(found) if isinstance(found, list) else found
            if place in self._choices:
                sample = with_choices(sample, self._choices.pop(place), style, self._columns)
                sample = replace(sample, row=self._keep(sample.row))
            if sample.input:
                samples.append(sample)
        return samples

    def _trace(self, spans: list[Span]) -> Sample:
        line = spans[0].line
        with _blaming(self._source, line):
            trace = read_trace(spans, self._columns)
            _require_short(trace)
            if self._columns.scope and trace.input:
                trace = replace(trace, scope=self._columns.scope_of(span.scope for span in spans))
        return self._to_hold(trace, f"line {line}", trace.source, {})

    def _report(self, samples: list[Sample]) -> None:
        traces = len(samples) - self._row_samples
        if traces:
            spans = sum(map(len, self._spans.values()))
            notice = f"{self._source}: {counted(traces, 'trace')} from {counted(spans, 'span')}"
            without_task = len(self._spans) - traces
            if without_task:
                notice += f"; left out: {counted(without_task, 'trace')} with no user message"
            self._notify(notice)
        if self._id_column and self._row_samples:
            self._columns.take("id", [self._id_column])
        for notice in self._columns.notices():
            self._notify(f"{self._source}: {notice}")
        last = samples[-1]
        if len(samples) > 1 and last.input.casefold().rstrip(":") in ("total", "sum", "average"):
            self._notify(f"{last.place} looks like a spreadsheet's total, but is read as a sample")


def _with_shared_lines(rows: Iterable[DataRow]) -> Iterator[tuple[DataRow, bool]]:
    """Yield each row, and whether another row starts on its line."""
    held = None
    held_shares = False
    for row in rows:
        shares = held is not None and held.line == row.line
        if held:
            yield held, held_shares or shares
        held = row
        held_shares = shares
    if held:
        yield held, held_shares


def _require_short(sample: Sample) -> None:
    size = len(sample.input) + len(sample.label or "")
    if sample.output is None and size > LONGEST_TASK:
        raise Unreadable(f"it has {size:,} characters; the limit for a task is {LONGEST_TASK:,}")
    size += len(sample.output or "") + len(sample.feedback or "") + len(sample.policy)
    if size > LONGEST_SAMPLE:
        raise Unreadable(f"it has {size:,} characters; the limit for a trace is {LONGEST_SAMPLE:,}")


@contextmanager
def _blaming(source: str, line: int, row: str = "") -> Iterator[None]:
    try:
        yield
    except Unreadable as error:
        raise InputError(source, line, f"{row}{error}") from None
    except RecursionError:
        raise InputError(source, line, f"{row}it is nested too deeply") from None


def _take_fewer() -> str:
    return f"split it, or take its first samples with {spell('limit')}"
