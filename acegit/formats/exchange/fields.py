"""The fields of one JSON object, each checked for its type."""

import json

from acegit.formats.text import whole
from acegit.values.errors import InputError


class Fields:
    def __init__(self, value: object, source: str, place: str) -> None:
        self._source, self._place = source, place
        if not isinstance(value, dict):
            raise self._wrong("it", "an object", value)
        self._values = {str(k).strip().lower(): v for k, v in value.items() if v is not None}

    def has(self, *names: str) -> bool:
        return any(name in self._values for name in names)

    def text(self, *names: str) -> str:
        """The first of these fields that is not empty."""
        for name in names:
            value = self._values.get(name, "")
            if name == "id" and type(value) is int:
                value = str(value)
            if not isinstance(value, str):
                raise self._wrong(f"`{name}`", "text", value)
            if value.strip():
                # JSON can spell half a surrogate pair, which no file can hold.
                return value.encode("utf-8", "replace").decode().replace("\r\n", "\n").strip()
        return ""

    def count(self, *names: str) -> int:
        for name in names:
            if self._values.get(name, "") != "":
                count = whole(str(self._values[name]))
                if count is None:
                    raise self._wrong(f"`{name}`", "a whole number", self._values[name])
                return count
        return 0

    def flag(self, name: str, default: bool) -> bool:
        value = self._values.get(name, default)
        if str(value).lower() not in ("true", "false", "1", "0"):
            raise self._wrong(f"`{name}`", "true or false", value)
        return str(value).lower() in ("true", "1")

    def _wrong(self, what: str, wanted: str, value: object) -> InputError:
        kinds: dict[type, str] = {list: "a list", dict: "an object"}
        shown = kinds.get(type(value)) or json.dumps(value)[:40]
        return InputError(
            self._source, None, f"{self._place}: {what} must be {wanted}, not {shown}"
        )
