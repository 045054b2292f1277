"""Read JSON values one at a time, holding only a little of the text."""

import json
import re
from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any

from acegit.data.chat_forms import is_framework_step
from acegit.data.data_file import DataFile
from acegit.errors import InputError

LARGEST_WHOLE = 10_000_000
"""In characters. A larger object that wraps a list is read one item at a time."""
# What may stand between values, and a little more: blanks, commas and comments.
_GAP = re.compile(r"(?:[\s,\ufeff]++|(?:#|//)[^\n]*+)*+")
_LIST_OF_OBJECTS = re.compile(r"\[\s*+\{")
# A token that the end of the text cut short, such as `-Infinit`, starts this near to that end.
_LONGEST_TOKEN = 16


class InvalidJson(InputError):
    pass


class _TooLarge(Exception):
    pass


class JsonStream:
    def __init__(self, file: DataFile) -> None:
        self._name = file.name
        self._chunks = file.chunks()
        self._decoder = json.JSONDecoder(strict=False)
        self._text = ""
        self._position = 0
        self.line = 1

    def peek(self) -> str:
        """Move to the next value or bracket, and return its first character, or "" at the end."""
        while True:
            gap = _GAP.match(self._text, self._position)
            assert gap
            if not self._is_near_end(gap.end()) or not self._read_more():
                self._move_to(gap.end())
                return self._text[self._position : self._position + 1]

    def skip(self, character: str) -> bool:
        """Move past this character, if it comes next."""
        found = self.peek() == character
        if found:
            self._move_to(self._position + 1)
        return found

    def is_on_unfinished_line(self) -> bool:
        """Return whether the file ends without another line break."""
        while self._text.find("\n", self._position) < 0:
            if not self._read_more():
                return True
        return False

    def pieces(self, is_own: Callable[[str], bool]) -> Iterator[Any]:
        """Yield the next value: whole, or if it is a large wrapper, once for each item of its list.

        `{"data": [a, b]}` then gives `{"data": [a]}` and `{"data": [b]}`.

        Args:
            is_own: Whether an object with this key is a row, and so no wrapper.
        """
        try:
            value = self._value(LARGEST_WHOLE if self.peek() == "{" else None)
        except _TooLarge:
            yield from self._large_object(is_own)
        else:
            yield value

    def _large_object(self, is_own: Callable[[str], bool]) -> Iterator[dict[str, Any]]:
        members: dict[str, Any] = {}
        is_row = is_split = False
        self.skip("{")
        while not self.skip("}"):
            key = self._value()
            if not isinstance(key, str) or not self.skip(":"):
                raise self._error("not valid JSON: a key and a colon are expected")
            is_row = is_row or is_own(key)
            if is_row and is_split:
                raise self._error(f"it is too long for one sample; `{key}` shows that it is one")
            self.peek()
            may_split = not is_row and _LIST_OF_OBJECTS.match(self._text, self._position)
            try:
                members[key] = self._value(LARGEST_WHOLE if may_split else None)
            except _TooLarge:
                items = self._items(is_own)
                first = next(items)
                if is_framework_step(first):
                    members[key] = [first, *items]  # One trajectory is one row.
                    continue
                is_split = True
                for item in chain([first], items):
                    # The last item is held back, to go with the members that follow the list.
                    if key in members:
                        yield dict(members)
                    members[key] = [item]
        yield members

    def _items(self, is_own: Callable[[str], bool]) -> Iterator[Any]:
        self.skip("[")
        while not self.skip("]"):
            yield from self.pieces(is_own)

    def _value(self, most: int | None = None) -> Any:
        """Return the value that starts here. Raises _TooLarge if it has over `most` characters."""
        while True:
            try:
                value, end = self._decoder.raw_decode(self._text, self._position)
            except json.JSONDecodeError as error:
                is_cut = error.msg.startswith("Unterminated") or self._is_near_end(error.pos)
                if is_cut and most and len(self._text) - self._position > most:
                    raise _TooLarge from None
                if not is_cut or not self._read_more():
                    raise self._invalid(error) from None
            except ValueError:
                raise self._error("not valid JSON: a number is too long") from None
            except RecursionError:
                raise self._error("it is nested too deeply") from None
            else:
                # A number may go on in the next chunk.
                if not self._is_near_end(end) or not self._read_more():
                    self._move_to(end)
                    return value

    def _is_near_end(self, position: int) -> bool:
        return len(self._text) - position < _LONGEST_TOKEN

    def _read_more(self) -> bool:
        """Drop what has been read, and double what is left. Return False at the file's end."""
        parts = [self._text[self._position :]]
        added = 0
        for chunk in self._chunks:
            parts.append(chunk)
            added += len(chunk)
            if added > len(parts[0]):
                break
        if added:
            self._text = "".join(parts)
            self._position = 0
        return added > 0

    def _move_to(self, position: int) -> None:
        self.line += self._text.count("\n", self._position, position)
        self._position = position

    def _invalid(self, error: json.JSONDecodeError) -> InputError:
        cause = f"not valid JSON: {error.msg.removesuffix(' at')}"
        later = self._text.count("\n", self._position, error.pos)
        if later:
            cause += f" (noticed on line {self.line + later})"
        return InvalidJson(self._name, self.line, cause)

    def _error(self, cause: str) -> InputError:
        return InputError(self._name, self.line, cause)
