"""A bullet as it is stored, and as it is shown."""

from typing import NamedTuple

DEFAULT_SECTION = "general"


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

    @property
    def age(self) -> tuple[str, str]:
        """Sorts the oldest first."""
        return self.created, self.id


class Entry(NamedTuple):
    """A bullet with its counters added up: what templates, `list` and the API see."""

    id: str
    section: str
    content: str
    helpful: int
    harmful: int
    pinned: bool


class Rejection(NamedTuple):
    """A lesson that a person turned down, kept whole so that it can be restored."""

    bullet: Bullet
    reason: str = ""
