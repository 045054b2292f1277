"""Checks on what a user passes, on the command line or in Python."""

import re
from collections.abc import Mapping

from acegit.errors import UsageError
from acegit.text import one_line

# Python reads each byte of an argument that is not UTF-8 as one of these.
_SURROGATE = re.compile("[\ud800-\udfff]")
# A file's name may be in any encoding, and rows and deltas are checked by their readers.
_FILES_AND_DATA = frozenset(
    ("directory", "folder", "path", "paths", "file", "files", "output", "template", "cache")
) | frozenset(("data", "train", "validation", "gate", "delta"))


def require_utf8(name: str, value: object, shown_as: str) -> None:
    """Raise UsageError if the argument `name` is, or holds, text that is not valid UTF-8."""
    if name in _FILES_AND_DATA:
        return
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list | tuple | set):
        for item in value:
            require_utf8(name, item, shown_as)
    elif isinstance(value, str) and _SURROGATE.search(value):
        raise UsageError(f'{shown_as} is not UTF-8 text: "{one_line(value, 60)}"; convert it first')
