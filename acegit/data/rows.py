"""A row of the user's data, and its cells by column name."""

import ast
import json
import reprlib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from math import isnan
from typing import Any, NamedTuple

from acegit.data.names import WEAK
from acegit.errors import InputError

_LONGEST_LIST = 100_000


class DataRow(NamedTuple):
    line: int
    cells: Mapping[str, object]
    """By `column_key`."""
    original: Mapping[str, object]
    """As the user gave it."""
    decimal_comma: Callable[[], bool | None] = lambda: False
    """Tells whether its file writes one and a half as 1,5. None if that is likely but not shown."""
    from_table: bool = False

    def structure(self, value: object) -> object:
        """Parse a list or an object that a table holds as text, as pandas and JSON write it."""
        if not (self.from_table and isinstance(value, str) and len(value) < _LONGEST_LIST):
            return value
        if value.startswith(("['", '["', "{'", '{"', "[{")):
            with suppress(ValueError, RecursionError):
                return json.loads(value)
            with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
                # NumPy prints no commas, and Python would join its strings into one.
                spaced = "' '" in value or "'\n '" in value
                return value if spaced else json.loads(json.dumps(ast.literal_eval(value)))
        return value


@lru_cache(maxsize=4096)
def column_key(name: str) -> str:
    return "_".join(name.casefold().replace("-", " ").split())


def cell(cells: Mapping[str, object], name: str) -> object:
    """Return the value under a column key. `meta.grade` reaches into a nested object."""
    if name in cells:
        return cells[name]
    outer, _, inner = name.partition(".")
    nested = cells.get(outer)
    if inner and isinstance(nested, dict):
        return cell({column_key(key): value for key, value in nested.items()}, inner)
    return None


def objects_in(value: object) -> list[dict[str, Any]]:
    """Return the objects in a JSON list. Any other value holds none."""
    if not isinstance(value, list):
        return []
    return [item for item in value if isinstance(item, dict)]


def memory_rows(items: Iterable[object], source: str, known: Collection[str]) -> Iterator[DataRow]:
    """Return the rows of a Python program. Their cells hold JSON's types only."""
    for number, item in enumerate(items, 1):
        if not isinstance(item, Mapping):
            cause = f"row {number} is a {type(item).__name__}; give mappings, or file names only"
            raise InputError(source, None, cause)
        try:
            plain = json.loads(json.dumps({str(k): v for k, v in item.items()}, default=_plain))
        except (TypeError, ValueError, RecursionError):
            # A value that JSON cannot hold, such as a dict with tuples for keys, is kept as text.
            plain = {str(name): _plain_or_text(value) for name, value in item.items()}
        yield DataRow(number, keyed_cells(plain.items(), known, source, number), item)


def _plain_or_text(value: object) -> object:
    with suppress(TypeError, ValueError, RecursionError):
        return json.loads(json.dumps(value, default=_plain))
    return reprlib.repr(value)


def _plain(value: object) -> object:
    """Convert mappings, pydantic models and NumPy's values to JSON's types, and others to text."""
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json", exclude_none=True)
    if hasattr(value, "tolist"):
        return value.tolist()
    return str(value)


def keyed_cells(
    pairs: Iterable[tuple[str, object]], known: Collection[str], source: str, line: int
) -> dict[str, object]:
    """Return the values by `column_key`. NaN, which pandas puts in an empty cell, is None."""
    cells: dict[str, object] = {}
    for name, value in pairs:
        key = column_key(name)
        if type(value) is float and isnan(value):
            value = None
        if key in known and key not in WEAK and key in cells and cells[key] != value:
            raise InputError(source, line, f"two columns are called `{key}`; rename one")
        cells.setdefault(key, value)
    return cells
