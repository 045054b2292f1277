"""What the readers share: their result, and typed access to JSON fields."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from acegit.errors import InputError
from acegit.playbook.bullet import Bullet, Entry
from acegit.text import LONGEST_BULLET, one_line, whole

Sections = Sequence[tuple[str, Sequence[Entry]]]


class FoundBullet(NamedTuple):
    place: str
    """For messages: `line 3`, `item 7`."""
    bullet: Bullet
    """Its id is the file's, not yet checked, or empty if the file gives none."""


class Heading(NamedTuple):
    start: int
    end: int
    """Its lines, counted from 0."""
    level: int
    title: str
    names_file: bool
    """A title such as "AGENTS.md", which is no part of a section's name."""


@dataclass
class Reading:
    found: list[FoundBullet] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    """A notice for each part that gave no bullet."""
    left_out: list[str] = field(default_factory=list)
    """The notices of those parts that held some text."""
    apart: list[tuple[str, str]] = field(default_factory=list)
    """Pairs of ids that the other tool decided to keep apart."""
    is_rule_file: bool = False
    """Whether a person chose the sections, so that they are part of the rules' meaning."""
    condition: str = ""
    """When the file's rules apply, if its tool does not always load it."""
    headings: list[Heading] = field(default_factory=list)
    rulers: list[int] = field(default_factory=list)
    """The lines of the `---` between rules, counted from 0."""
    lines: dict[str, range] = field(default_factory=dict)
    """In a rule file, the lines of the bullet at each place, counted from 0."""

    def take_lines(self, start: int, end: int, bullet: Bullet) -> None:
        self.lines[f"line {start + 1}"] = range(start, end)
        self.take(f"line {start + 1}", bullet)

    def take(self, place: str, bullet: Bullet) -> None:
        content = bullet.content.strip()
        if not content:
            self.skip(place, "a bullet with no text")
        elif max(len(content), len(bullet.example), len(bullet.globs)) > LONGEST_BULLET:
            what = f"a bullet longer than the limit of {LONGEST_BULLET:,} characters"
            self.skip(place, what, content)
        else:
            self.found.append(FoundBullet(place, bullet._replace(content=content)))

    def skip(self, place: str, what: str, text: str = "") -> None:
        notice = f"{place}: skipped {what}"
        if text.strip():
            notice += f': "{one_line(text[:200], 61)}"'
            self.left_out.append(notice)
        self.skipped.append(notice)


def extras(entry: Entry, bullet: Bullet, prefix: str = "") -> dict[str, str]:
    """Return a bullet's example and globs as JSON fields, if it has them."""
    fields = {"example": entry.example, "globs": bullet.globs}
    return {prefix + key: value for key, value in fields.items() if value}


class Fields:
    def __init__(self, value: object, source: str, place: str) -> None:
        self._source = source
        self._place = place
        if not isinstance(value, dict):
            raise self._wrong("it", "an object", value)
        self._values = {str(k).strip().lower(): v for k, v in value.items() if v is not None}

    def has(self, *names: str) -> bool:
        return any(name in self._values for name in names)

    def text(self, *names: str) -> str:
        """Return the first of these fields that is not empty."""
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

    def text_if_any(self, name: str) -> str:
        """Return a field that other tools may use for something else than text."""
        return self.text(name) if isinstance(self._values.get(name), str) else ""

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
