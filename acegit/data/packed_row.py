"""Hold a file's row as bytes until someone asks for it.

As Python's objects, a row with many small values takes twenty times its size in the file.
"""

import pickle
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple


class PackedRow(NamedTuple):
    names: tuple[str, ...]
    values: bytes


def pack_row(row: Mapping[str, object]) -> PackedRow:
    return PackedRow(_shared(tuple(row)), pickle.dumps(list(row.values())))


@lru_cache(maxsize=1024)
def _shared(names: tuple[str, ...]) -> tuple[str, ...]:
    """Return one tuple for all the rows that have these columns."""
    return names


class RowField:
    """A dataclass field that takes a mapping or a packed row, and always gives a mapping."""

    def __set__(self, holder: object, row: Mapping[str, object] | PackedRow) -> None:
        object.__setattr__(holder, "_row", row)

    def __get__(self, holder: Any, owner: type | None = None) -> Mapping[str, object]:
        # A dataclass passes the field itself as its default.
        if holder is None or holder._row is self:
            return {}
        row: Mapping[str, object] | PackedRow = holder._row
        if isinstance(row, PackedRow):
            return dict(zip(row.names, pickle.loads(row.values), strict=True))
        return row
