"""Find the bullets that an agent names in its answer, or that stood in its system message."""

import re
from collections.abc import Iterable

from acegit.playbook.bullet import cited_ids
from acegit.playbook.snapshot import Snapshot

_RENDERED_BULLET = re.compile(
    r"\[(?P<id>[\w.-]{1,100})\] helpful=\d+ harmful=\d+ ::.*(?:\n\t.*)*\n?"
)
_RENDERED = re.compile(r"\[[\w.-]{1,100}\] helpful=\d+ harmful=\d+ ::")


def cited(book: Snapshot, text: str) -> tuple[str, ...]:
    """Return the bullets that an agent named. A playbook that a tool printed is no citation."""
    named = cited_ids(_RENDERED.sub("", text), book.bullets.keys() | book.folded.keys())
    return living(book, named)


def split_policy(book: Snapshot, policy: str) -> tuple[str, set[str]]:
    """Take a rendered playbook out of a system message. Return the rest, and the bullets' ids."""
    ids = [found["id"] for found in _RENDERED_BULLET.finditer(policy)]
    rest = _RENDERED_BULLET.sub("", policy)
    if ids:
        rest = re.sub(r"(?m)^## .*\n*(?=^## |\Z)", "", rest)
    return rest.strip(), set(living(book, ids))


def living(book: Snapshot, ids: Iterable[str]) -> tuple[str, ...]:
    """Return the ids of the bullets that answer to these ids, each once."""
    bullets = filter(None, map(book.find, ids))
    return tuple(dict.fromkeys(bullet.id for bullet in bullets))
