"""A row of the user's data, and its cells by column name."""

import ast
import json
import re
import reprlib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from math import isnan
from types import MappingProxyType
from typing import Any, NamedTuple

from acegit.data.names import WEAK
from acegit.errors import InputError

_LONGEST_LIST = 100_000
_INDEX = re.compile(r"-?[0-9]{1,9}")


class DataRow(NamedTuple):
    line: int
    cells: Mapping[str, object]
    """By `column_key`."""
    original: Mapping[str, object]
    """As the user gave it."""
    decimal_comma: Callable[[str], bool | None] = lambda column: False
    """Tells whether a column writes one and a half as 1,5. None if that is likely but not shown."""
    from_table: bool = False
    origins: Mapping[str, tuple[str, ...]] = MappingProxyType({})
    """For a cell that was added to an export's row, the user's columns that it was made from."""

    def with_cell(self, name: str, value: object, *origins: str) -> "DataRow":
        cells = {**self.cells, name: value}
        return self._replace(cells=cells, origins={**self.origins, name: origins})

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
    # In `turns.-1`, the hyphen is a minus.
    return "_".join(re.sub(r"(?<!\.)-", " ", name.casefold()).split())


def cell(cells: Mapping[str, object], name: str) -> object:
    """Return the value under a column key, or at a path that begins with one."""
    if name in cells:
        return cells[name]
    outer, _, inner = name.partition(".")
    return reach(cells[outer], inner) if inner and outer in cells else None


def reach(value: object, path: str) -> object:
    """Return what stands at a path such as `meta.grade` or `turns.-1.text`, or None.

    A path goes through objects, whose keys may have any case, through lists, and through JSON
    that is held as text.
    """
    if value is None:
        return None
    value = decoded(value)
    if isinstance(value, Mapping):
        if path in value:
            return value[path]
        return cell({column_key(key): item for key, item in value.items()}, column_key(path))
    index, _, inner = path.partition(".")
    if isinstance(value, list) and _INDEX.fullmatch(index):
        with suppress(IndexError):
            return reach(value[int(index)], inner) if inner else value[int(index)]
    return None


def first_at(value: object, paths: Iterable[str]) -> object:
    """Return what stands at the first of these paths that leads to something, or None."""
    value = decoded(value)
    for path in paths:
        found = reach(value, path)
        if found not in (None, "", [], {}):
            return found
    return None


def decoded(value: object) -> object:
    """Parse text that is a JSON object, list or string, as often as it was encoded."""
    while isinstance(value, str) and value.lstrip().startswith(("[", "{", '"')):
        try:
            value = json.loads(value, strict=False)
        except (ValueError, RecursionError):
            break
    return value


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
    if isinstance(value, bytes):
        return _text_of(value)
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json", exclude_none=True)
    if hasattr(value, "tolist"):
        return value.tolist()
    return str(value)


def _text_of(data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError:
        return "(file)"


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
