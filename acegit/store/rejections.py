"""What a person removed without telling acegit."""

import hashlib
from collections.abc import Callable, Mapping

from acegit.playbook.bullet import Bullet, Rejection
from acegit.playbook.ledger import Record
from acegit.playbook.snapshot import Snapshot

DELETED = "Its file was deleted."
REVERTED = "It was reverted or deleted in git."
Reason = Callable[[str], str]
"""Gives a person's reason for deleting the file at a path inside the playbook, or nothing."""


def deleted(
    book: Snapshot, lost: Mapping[str, Bullet], reason: Reason = lambda _: ""
) -> dict[str, Rejection]:
    """Return the bullets that the ledger added, no delta removed, and the tree lacks."""
    return {
        i: Rejection(lost.get(i) or Bullet(i, text), reason(f"bullets/{i}.yaml") or DELETED)
        for i, text in book.ledger.expected.items()
        if i not in book.bullets and i not in book.rejected
    }


def reverted(
    book: Snapshot,
    lost: Mapping[str, Bullet],
    lost_records: Mapping[str, Record],
    reason: Reason = lambda _: "",
) -> dict[str, Rejection]:
    """Return the lessons that history once had, and neither the tree nor the ledger does.

    Two branches may both save these, so nothing in them may depend on who looks, or when.
    """
    bullets = {i: (bullet, f"bullets/{i}.yaml") for i, bullet in lost.items()}
    for record in lost_records.values():
        for bullet_id, text in record.updated.items():
            now = book.bullets.get(bullet_id)
            if now and now.origin != record.id and now.content != text:
                wording = rejected_wording(Bullet(bullet_id, text, origin=record.id))
                bullets[wording.id] = wording, f"ledger/{record.id}.json"
    ledger = book.ledger
    return {
        bullet_id: Rejection(bullet, reason(path) or REVERTED)
        for bullet_id, (bullet, path) in bullets.items()
        if bullet_id not in book.bullets
        and bullet_id not in book.rejected
        and bullet_id not in ledger.expected
        and bullet_id not in ledger.dropped
    }


def rejected_wording(bullet: Bullet) -> Bullet:
    """Return a rejected rewrite under an id of its own, as the bullet keeps its old text."""
    mark = hashlib.sha256(bullet.content.encode()).hexdigest()[:6]
    return Bullet(f"{bullet.id[:90]}-{mark}", bullet.content, origin=bullet.origin)


def unfolded(book: Snapshot, lost_records: Mapping[str, Record]) -> tuple[tuple[str, str], ...]:
    """Return the pairs whose fold was reverted, where the ledger does not say so yet."""
    pairs = {(f.bullet.id, f.into) for record in lost_records.values() for f in record.folds}
    if pairs:
        pairs -= {pair for record in book.ledger.records for pair in record.apart}
    return tuple(sorted(pair for pair in pairs if pair[0] in book.bullets))
