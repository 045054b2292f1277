"""A bullet as it is stored and as it is shown, and its id."""

import base64
import hashlib
import re
import unicodedata
from collections.abc import Container
from itertools import count
from typing import NamedTuple

DEFAULT_SECTION = "general"
_CITED = re.compile(r"[a-z0-9][a-z0-9_-]*")


# Named tuples, because a playbook may hold 100,000 of each and they go in and out of JSON.
class Votes(NamedTuple):
    helpful: int = 0
    harmful: int = 0

    def plus(self, other: "Votes") -> "Votes":
        return Votes(self.helpful + other.helpful, self.harmful + other.harmful)


class Bullet(NamedTuple):
    """One file under `bullets/`. Its counts are starting counts; the ledger holds the votes."""

    id: str
    content: str
    section: str = DEFAULT_SECTION
    why: str = ""
    created: str = ""
    """UTC to the microsecond, so that the strings sort. Empty if the file gives no time."""
    origin: str = ""
    helpful: int = 0
    harmful: int = 0
    pinned: bool = False
    example: str = ""
    """A short worked case. It is the user's data, where `content` is the rule."""
    globs: str = ""
    """The paths that the rule is for, separated by commas. Empty means everywhere."""

    @property
    def age(self) -> tuple[str, str]:
        """Sorts the oldest first."""
        return self.created, self.id


class Entry(NamedTuple):
    """A bullet with its votes added up, as templates, `list` and the API show it."""

    id: str
    """The name of its file, such as `str-k3f9a2`."""
    section: str
    """The heading that it stands under."""
    content: str
    """The lesson."""
    helpful: int
    """Its helpful votes, with those of the bullets that were folded into it."""
    harmful: int
    """Its harmful votes, likewise. A rewrite starts both counts at 0."""
    pinned: bool
    """Whether only a person may change or remove it."""
    example: str = ""
    """Its worked example, or an empty string."""


class Rejection(NamedTuple):
    """A lesson that a person turned down, kept whole so that it can be restored."""

    bullet: Bullet
    reason: str = ""


def new_id(section: str, seed: str, taken: Container[str]) -> str:
    """As random as its seed, which comes from a delta's random id."""
    prefix = re.sub("[^a-z0-9]", "", unicodedata.normalize("NFKD", section).lower())[:3] or "blt"
    for attempt in count():
        digest = hashlib.sha256(f"{seed}:{attempt}".encode()).digest()
        candidate = f"{prefix}-{base64.b32encode(digest).decode().lower()[:6]}"
        if candidate not in taken:
            return candidate
    raise AssertionError("unreachable")


def cited_ids(text: str, known: Container[str]) -> tuple[str, ...]:
    """The known ids that a text mentions, in order. An id that is a plain word needs brackets."""
    lower = text.lower()
    found = (word for word in dict.fromkeys(_CITED.findall(lower)) if word in known)
    return tuple(w for w in found if re.search(r"-\w*\d|-\w{6}$", w) or f"[{w}]" in lower)
