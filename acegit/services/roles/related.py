"""The part of a playbook that bears on one task or one lesson."""

from itertools import accumulate

from acegit.rules.select import ranked
from acegit.values.bullet import Entry
from acegit.values.snapshot import Snapshot

# The id and the counters that stand before a bullet's text in a prompt.
_OVERHEAD = 40


def related(book: Snapshot, query: str, characters: int) -> list[Entry]:
    """Every bullet if they are few, and otherwise the closest. Oldest first."""
    sizes = accumulate(len(entry.content) + _OVERHEAD for entry in book.entries)
    if all(size <= characters for size in sizes):
        return list(book.entries)
    chosen = set()
    for entry in ranked(book, query):
        if (size := len(entry.content) + _OVERHEAD) <= characters:
            characters -= size
            chosen.add(entry.id)
    return [entry for entry in book.entries if entry.id in chosen]
