"""The bullets that a branch takes out, with those that `shrink` retired set apart."""

from typing import NamedTuple

from acegit.playbook.bullet import Bullet
from acegit.playbook.retirement import Retirement
from acegit.review.changes import Changes


class Removals(NamedTuple):
    """Each bullet comes with its reason."""

    removed: list[tuple[Bullet, str]]
    retired: list[tuple[Bullet, str]]
    untouched: list[tuple[Bullet, str]]
    """Retired too, but no row touches them."""
    measured: Retirement | None


def removals_of(changes: Changes) -> Removals:
    measured = None
    retirements: dict[str, Retirement | None] = {}
    for record in changes.records:
        retirements.update(dict.fromkeys(record.removed, record.retirement))
        measured = record.retirement or measured
    removals = Removals([], [], [], measured)
    for bullet, reason in changes.removed:
        retirement = retirements.get(bullet.id)
        if retirement is None:
            removals.removed.append((bullet, reason))
        elif retirement.untouched:
            removals.untouched.append((bullet, ""))
        else:
            removals.retired.append((bullet, reason))
    return removals
