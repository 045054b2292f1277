"""Who gets a rollout's branch, and which bullets an episode goes without.

Both are functions of ids alone, so every replica decides alike, and none has to ask.
"""

import hashlib
from collections.abc import Sequence
from random import Random

from acegit.playbook.bullet import Entry


def unit_of(episode: str, user: str | None) -> str:
    """Return what is assigned as a whole: the user if there is one, and else the episode."""
    return f"user {user}" if user else f"episode {episode}"


def gets_branch(rollout: str, share: float, unit: str) -> bool:
    """Whether this unit is served the branch. Each rollout draws its units anew."""
    digest = hashlib.sha256(f"{rollout} {unit}".encode(errors="replace")).digest()
    return int.from_bytes(digest[:8]) < share * 2**64


def withheld(episode: str, chosen: Sequence[Entry], share: float) -> set[str]:
    """Return the ids of the chosen bullets to leave out. Each unpinned one has the same chance."""
    if not share:
        return set()
    chance = Random(episode.encode(errors="replace"))
    return {entry.id for entry in chosen if not entry.pinned and chance.random() < share}
