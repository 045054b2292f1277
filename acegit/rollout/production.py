"""All that production has shown about a playbook, for `why`, `shrink` and the report."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from acegit.playbook.snapshot import Snapshot
from acegit.rollout.sequence import Moments
from acegit.rollout.state import Rollout
from acegit.rollout.worth import Worth
from acegit.text import short_hash


class DailyScore(NamedTuple):
    """The rated episodes that one commit served in one day."""

    commit: str
    time: float
    """Their mean time, in seconds since 1970."""
    score: Moments


@dataclass(frozen=True)
class Production:
    worth: Mapping[str, Worth] = field(default_factory=dict)
    """By `text_key`."""
    rollouts: tuple[Rollout, ...] = ()
    """The newest first."""
    scores: tuple[DailyScore, ...] = ()

    def worth_in(self, book: Snapshot) -> dict[str, Worth]:
        """Return, by id, the worth of the bullets that still say what was measured."""
        found = {i: self.worth.get(text_key(i, b.content)) for i, b in book.bullets.items()}
        return {i: worth for i, worth in found.items() if worth}


def text_key(bullet_id: str, content: str) -> str:
    """Name one text of a bullet. A reworded bullet is measured anew."""
    return f"{bullet_id}-{short_hash(content)[:8]}"
