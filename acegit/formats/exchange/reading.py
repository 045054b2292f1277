"""What a reader found in a file, and what it passed over."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from acegit.formats.text import LONGEST_BULLET
from acegit.values.bullet import Bullet, Entry

Sections = Sequence[tuple[str, Sequence[Entry]]]


class Found(NamedTuple):
    place: str
    """For messages: `line 3`, `item 7`."""
    bullet: Bullet
    """Its id is the file's, not yet checked, or empty if the file gives none."""


@dataclass
class Reading:
    found: list[Found] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    apart: list[tuple[str, str]] = field(default_factory=list)
    """Pairs of ids that the other tool decided to keep apart."""

    def take(self, place: str, bullet: Bullet) -> None:
        content = bullet.content.strip()
        if not content:
            self.skip(place, "a bullet with no text")
        elif len(content) > LONGEST_BULLET:
            self.skip(place, f"a bullet longer than the limit of {LONGEST_BULLET:,} characters")
        else:
            self.found.append(Found(place, bullet._replace(content=content)))

    def skip(self, place: str, what: str, text: str = "") -> None:
        words = " ".join(text[:200].split())
        quoted = f': "{words[:60]}{"…" * (len(words) > 60)}"' if words else ""
        self.skipped.append(f"{place}: skipped {what}{quoted}")
