"""Give bullets the order that a person gave their lines.

A playbook shows a section's bullets oldest first, and its sections by their oldest bullets. So a
bullet moves by getting another `created` time.
"""

from collections.abc import Container, Iterable, Sequence
from datetime import datetime, timedelta
from difflib import SequenceMatcher

from acegit.playbook.bullet import Bullet
from acegit.playbook.change import stored_time

# Stands in for the time of a bullet whose file gives none, and is before any real one.
_NO_TIME = "1970-01-01T00:00:00.000000Z"


def by_section(bullets: Iterable[Bullet]) -> dict[str, list[Bullet]]:
    sections: dict[str, list[Bullet]] = {}
    for bullet in bullets:
        sections.setdefault(bullet.section, []).append(bullet)
    return sections


def in_this_order(bullets: Sequence[Bullet], before: Sequence[str]) -> list[Bullet]:
    """Return the bullets, with times that make a playbook show them in the order given.

    Args:
        before: Their ids in the order that they had. A bullet that kept its place keeps its time,
            unless room is needed before it.
    """
    wanted = by_section(bullets)
    shown = by_section(sorted(bullets, key=lambda bullet: bullet.age))
    if list(shown.items()) == list(wanted.items()):
        return list(bullets)
    in_place = _in_place(before, [bullet.id for bullet in bullets])
    oldest = min(bullet.created for bullet in bullets)
    # The first bullet of each section follows the first one of the section before.
    head = Bullet("", "", created=_shifted(oldest, -2) if oldest else "")
    ordered = []
    for first, *others in wanted.values():
        head = _after(head, first, in_place)
        ordered.append(head)
        for bullet in others:
            ordered.append(_after(ordered[-1], bullet, in_place))
    return ordered


def _in_place(before: Sequence[str], after: Sequence[str]) -> set[str]:
    """Return the ids that a diff of the two orders leaves alone."""
    ids: set[str] = set()
    for start, _, size in SequenceMatcher(None, before, after).get_matching_blocks():
        ids.update(before[start : start + size])
    return ids


def _after(previous: Bullet, bullet: Bullet, in_place: Container[str]) -> Bullet:
    if bullet.id in in_place and bullet.age > previous.age:
        return bullet
    return bullet._replace(created=_shifted(previous.created, 1))


def _shifted(time: str, microseconds: int) -> str:
    start = datetime.fromisoformat(time or _NO_TIME)
    return stored_time(start + timedelta(microseconds=microseconds))
