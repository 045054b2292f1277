"""Choose the bullets that the Reflector and the Curator are shown. Only the Generator gets all."""

from collections.abc import Sequence
from itertools import accumulate

from rapidfuzz import fuzz, process, utils

from acegit.ace.case import Case
from acegit.playbook.bullet import DEFAULT_SECTION, Entry
from acegit.playbook.select import ranked
from acegit.playbook.snapshot import Snapshot
from acegit.text import one_line, shorten

# The id and the counters that stand before a bullet's text in a prompt.
_OVERHEAD = 40
_MOST_SECTIONS = 50
_MOST_REJECTED = 10


def related(book: Snapshot, query: str, characters: int) -> list[Entry]:
    """Return every bullet if they are few, and otherwise the closest. Oldest first."""
    if all(total <= characters for total in accumulate(map(_size, book.entries))):
        return list(book.entries)
    chosen = set()
    for entry in ranked(book, query):
        if _size(entry) <= characters:
            characters -= _size(entry)
            chosen.add(entry.id)
    return [entry for entry in book.entries if entry.id in chosen]


def suspects(book: Snapshot, case: Case, characters: int) -> list[Entry]:
    """Return the bullets that an agent may have followed without saying so."""
    attempt = case.trajectory.attempt
    near = related(book, f"{case.sample.input}\n{attempt.steps}\n{attempt.answer}", characters)
    return [entry for entry in near if entry.id not in case.unseen]


def closest(lesson: str, entries: Sequence[Entry], most: int, likeness: int = 0) -> list[Entry]:
    """Return the entries that read most like the lesson. `likeness` is the least, out of 100."""
    near = process.extract(
        lesson,
        [entry.content for entry in entries],
        scorer=fuzz.token_set_ratio,
        processor=utils.default_process,
        limit=most,
        score_cutoff=likeness,
    )
    return [entries[index] for _, _, index in near]


def turned_down(book: Snapshot, lesson: str, likeness: int = 0) -> list[str]:
    """Return the rejected lessons that are nearest to this one, each with the reason given."""
    texts = []
    for entry in closest(lesson, book.turned_down, _MOST_REJECTED, likeness):
        text, reason = shorten(entry.content, 500), book.rejected[entry.id].reason
        if reason:
            text += f" (Reason: {one_line(reason, 300)})"
        texts.append(text)
    return texts


def section_names(book: Snapshot) -> list[str]:
    names = dict.fromkeys((*book.settings.sections, *(entry.section for entry in book.entries)))
    return list(names)[:_MOST_SECTIONS] or [DEFAULT_SECTION]


def _size(entry: Entry) -> int:
    return len(entry.content) + len(entry.example) + _OVERHEAD
