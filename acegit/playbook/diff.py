"""Two snapshots, compared in bullets and votes instead of files."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from acegit.playbook.bullet import Entry
from acegit.playbook.delta import Solved
from acegit.playbook.snapshot import Snapshot
from acegit.playbook.solved import solved_tasks

Key = TypeVar("Key")


class Edited(NamedTuple):
    """One bullet on both sides."""

    before: Entry
    after: Entry


class Folded(NamedTuple):
    """A bullet, and the id of the one that it was folded into."""

    bullet: Entry
    into: str


class Voted(NamedTuple):
    """A bullet, and how far each of its counters moved."""

    bullet: Entry
    helpful: int
    harmful: int


@dataclass(frozen=True)
class Difference:
    """What changed between two revisions. It is false if nothing did. Bullets are oldest first."""

    added: tuple[Entry, ...]
    """The bullets that only the second revision has."""
    changed: tuple[Edited, ...]
    """A `(before, after)` pair for each bullet with a new text, example, section or pin."""
    folded: tuple[Folded, ...]
    """A `(bullet, into)` pair for each bullet that now lives on in the one with the id `into`."""
    removed: tuple[Entry, ...]
    """The other bullets that only the first revision has."""
    votes: tuple[Voted, ...]
    """A `(bullet, helpful, harmful)` for each bullet whose counters moved, and by how much."""
    rejected: tuple[Entry, ...]
    """The lessons that a person turned down. One that the first revision had is `removed` too."""
    files: tuple[str, ...]
    """The paths of the settings and the templates that differ, inside the playbook's folder."""
    solved: tuple[Solved, ...]
    """The solved tasks that only the second revision shows, each with its `task` and `answer`."""

    def __bool__(self) -> bool:
        return any(vars(self).values())


def diff(a: Snapshot, b: Snapshot) -> Difference:
    """Return what changed from `a` to `b`."""
    ids = _differing(a.bullets, b.bullets) | {i for i, _ in _differing(a.cast, b.cast)}
    # A fold may hand an example to its survivor.
    ids |= {book.family(i)[0] for i in _differing(a.folded, b.folded) for book in (a, b)}
    old, new = (
        {
            entry.id: entry
            for entry in book.listed(book.bullets[i] for i in ids if i in book.bullets)
        }
        for book in (a, b)
    )
    both = [(old[i], entry) for i, entry in new.items() if i in old]
    gone = [(entry, b.find(i)) for i, entry in old.items() if i not in new]
    templates = sorted(_differing(a.templates, b.templates))
    known = set(solved_tasks(a))
    return Difference(
        added=tuple(entry for i, entry in new.items() if i not in old),
        changed=tuple(Edited(x, y) for x, y in both if _wording(x) != _wording(y)),
        folded=tuple(Folded(entry, survivor.id) for entry, survivor in gone if survivor),
        removed=tuple(entry for entry, survivor in gone if not survivor),
        votes=tuple(
            Voted(y, y.helpful - x.helpful, y.harmful - x.harmful)
            for x, y in both
            if (x.helpful, x.harmful) != (y.helpful, y.harmful)
        ),
        rejected=tuple(e for e in b.turned_down if e.id not in a.rejected or e.id in a.bullets),
        files=("playbook.yaml",) * (a.settings != b.settings)
        + tuple(f"templates/{name}" for name in templates),
        solved=tuple(task for task in solved_tasks(b) if task not in known),
    )


def _differing(a: Mapping[Key, object], b: Mapping[Key, object]) -> set[Key]:
    return {key for key, value in a.items() if b.get(key) != value} | (b.keys() - a.keys())


def _wording(entry: Entry) -> tuple[str, str, str, bool]:
    return entry.section, entry.content, entry.example, entry.pinned
