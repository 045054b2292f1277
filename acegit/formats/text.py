"""Bytes as people save them, to text; and the limits that every reader shares."""

import codecs
import re

from acegit.values.errors import InputError

LONGEST_BULLET = 50_000
LARGEST_PLAYBOOK_FILE = 1_000_000
LARGEST_DELTA = 50_000_000
LARGEST_DATA = 500_000_000

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
# Lower-case only, because two ids must be two files on every file system.
_ID = re.compile(r"[a-z0-9][a-z0-9_.-]{0,99}")


def decode(data: bytes, source: str, encoding: str | None = None) -> str:
    """UTF-8, or what a byte order mark says. Other encodings cannot be told apart safely."""
    chosen = encoding or next((name for mark, name in _MARKS if data.startswith(mark)), "utf-8")
    try:
        text = data.decode(chosen)
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise InputError(source, line, f"this is not {chosen} text; save it as UTF-8") from None
    except LookupError:
        raise InputError(source, None, f"there is no encoding called {chosen}") from None
    if "\0" in text[:100]:
        raise InputError(source, 1, "this is binary, or UTF-16 without a mark; save it as UTF-8")
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def refuse_if_larger(size: int, limit: int, source: str) -> None:
    if size > limit:
        raise InputError(source, None, f"it is larger than the limit of {limit // 10**6} MB")


def whole(text: str) -> int | None:
    found = re.fullmatch(r"\+?([0-9]{1,15})(?:\.0+)?", text.strip())
    return int(found[1]) if found else None


def is_id(text: str) -> bool:
    return bool(_ID.fullmatch(text)) and ".." not in text and not text.endswith((".", ".lock"))
