"""The rows of a CSV or TSV file."""

import csv
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import cache, partial
from io import StringIO
from itertools import chain, islice
from typing import NamedTuple

from acegit.data.data_file import DataFile
from acegit.data.labels import CATEGORIES, names_categories
from acegit.data.names import WEAK
from acegit.data.rows import DataRow, column_key, keyed_cells
from acegit.errors import InputError

_DELIMITERS = ",;\t|"
_MOST_TITLE_ROWS = 30
# Without a limit, a quote that is never closed would take the rest of the file into one cell.
_LONGEST_CELL = 50_000_000
_DECIMAL_COMMA = re.compile(r"-?\d[\d.\s]*,(?:\d{1,2}|\d{4,})%?")
_DECIMAL_POINT = re.compile(r"-?\d[\d,]*\.(?:\d{1,2}|\d{4,})%?")
_THREE_NUMBERS = re.compile(r"\d{1,2}(?:,\d{1,2}){2,}")


class _Table(NamedTuple):
    file: DataFile
    delimiter: str
    titles: int
    """How many lines precede the header."""


def table_rows(
    file: DataFile, known: Collection[str], numbers: Collection[str]
) -> Iterator[DataRow]:
    """Yield a table's rows. It has no header if the user named columns by their `numbers`."""
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
    if numbers:
        table = _Table(file, _find_delimiter(file.start()), 0)
    else:
        table = _Table(file, *_find_header(file.start(), known))
    records = _records(table)
    first = next(records, None)
    if first is None:
        return
    header = first[1]
    if numbers and not _is_numbered_header(header, numbers):
        header = [str(number) for number in range(1, len(header) + 1)]
        records = chain([first], records)
    decimal_comma = cache(partial(_has_decimal_commas, table, header))
    for line, cells in records:
        if any(cell.strip() for cell in cells[len(header) :]):
            advice = f"put text with a {table.delimiter!r} in quotes"
            raise InputError(file.name, line, f"it has more cells than the header; {advice}")
        if cells != header:
            pairs = list(zip(header, cells, strict=False))
            by_key = keyed_cells(pairs, known, file.name, line)
            yield DataRow(line, by_key, dict(pairs), decimal_comma, from_table=True)


def _is_numbered_header(cells: list[str], numbers: Collection[str]) -> bool:
    """Return whether a row is the header 0,1,2 that pandas writes for a table that has none."""
    names = {cell.strip() for cell in cells} - {""}
    return names.issuperset(numbers) and all(name.isdigit() for name in names)


def _has_decimal_commas(table: _Table, header: list[str], column: str) -> bool | None:
    """Search the table for a number that shows how a column writes decimals."""
    if table.delimiter == ",":
        return False
    # Between tabs, `4,27` is as often two categories as one number.
    may_be_lists = table.delimiter != ";" and names_categories(column)
    has_points = has_commas = False
    for _, cells in _records(table):
        for name, cell in zip(header, map(str.strip, cells), strict=False):
            if column_key(name) == column and _THREE_NUMBERS.fullmatch(cell):
                return False
            if not (may_be_lists and CATEGORIES.fullmatch(cell)):
                has_commas = has_commas or bool(_DECIMAL_COMMA.fullmatch(cell))
            has_points = has_points or bool(_DECIMAL_POINT.fullmatch(cell))
    # Spreadsheets save with semicolons in the countries that write 1,5.
    if table.delimiter == ";" and not (has_commas or has_points):
        return None
    return has_commas


def _find_delimiter(text: str) -> str:
    """Return the delimiter that cuts most of the first rows into equally many cells."""

    def regularity(delimiter: str) -> int:
        rows = csv.reader(StringIO(text), delimiter=delimiter)
        widths = [len(row) for row in islice(rows, _MOST_TITLE_ROWS) if len(row) > 1]
        return max(map(widths.count, widths), default=0)

    return max("\t;,|", key=regularity)


def _find_header(text: str, known: Collection[str]) -> tuple[str, int]:
    """Return the delimiter, and how many lines precede the row with most known names."""
    best = (",", 0)
    best_rank = (-1, 0, 0)
    for number, line in enumerate(islice(StringIO(text), _MOST_TITLE_ROWS)):
        for delimiter in _DELIMITERS:
            with suppress(csv.Error):
                cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
                names = {column_key(cell) for cell in cells} - {""}
                hits = sum(name in known and name not in WEAK for name in names)
                weak = len(names & WEAK) if len(names) > 1 and not hits else 0
                # Of equals the first wins, except that a table beats a title of one cell.
                rank = (hits, min(len(names), 2), weak)
                if names and rank > best_rank:
                    best = (delimiter, number)
                    best_rank = rank
    return best


def _records(table: _Table) -> Iterator[tuple[int, list[str]]]:
    """Yield the line and the cells of each row that is not blank."""
    if table.delimiter != "\t":
        yield from _parse(table, quoted=True)
        return
    # Programs that write TSV often quote nothing, so a cell may begin with a quote. Only when one
    # does is the whole file tried, to see whether its quotes pair up.
    for line, cells in _parse(table, quoted=False):
        if any(cell.startswith('"') for cell in cells):
            records = _parse(table, quoted=_quotes_pair_up(table))
            yield from (record for record in records if record[0] >= line)
            return
        yield line, cells


def _quotes_pair_up(table: _Table) -> bool:
    try:
        for _ in _parse(table, quoted=True):
            pass
    except InputError:
        return False
    return True


def _parse(table: _Table, *, quoted: bool) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(
        _without_space_after_quote(islice(table.file.lines(), table.titles, None)),
        delimiter=table.delimiter,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=True,
    )
    line = table.titles + 1
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                yield line, cells
            line = table.titles + reader.line_num + 1
    except csv.Error:
        cause = 'a quote is never closed, or a quote inside a quoted cell is not doubled ("")'
        raise InputError(table.file.name, line, cause) from None


def _without_space_after_quote(lines: Iterable[str]) -> Iterator[str]:
    for line in lines:
        yield line.rstrip(" \n") + "\n" if line.endswith('" \n') else line
