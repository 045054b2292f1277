"""A review branch as a model may see and change it, given what people decided since it began."""

from dataclasses import replace

from acegit.values.snapshot import Snapshot


def under_review(branch: Snapshot, approved: Snapshot) -> Snapshot:
    """The branch, with the approved playbook's settings, pins, rejections and newer texts.

    A text that the branch does not hold counts as pinned: it can get votes, which are only
    ledger entries, but there is no file of it here to rewrite or delete.
    """
    gone = (approved.rejected.keys() | approved.ledger.dropped) - approved.bullets.keys()
    bullets = {i: bullet for i, bullet in branch.bullets.items() if i not in gone}
    for bullet_id, theirs in approved.bullets.items():
        ours = bullets.get(bullet_id)
        if ours is None:
            changed_here = bullet_id in branch.ledger.dropped
        else:
            changed_here = ours.origin != theirs.origin and _only_in(branch, approved, ours.origin)
        if theirs.pinned or (ours != theirs and not changed_here):
            bullets[bullet_id] = theirs._replace(pinned=True)
    return replace(
        branch,
        settings=approved.settings,
        templates=approved.templates,
        bullets=bullets,
        rejected={**branch.rejected, **approved.rejected},
    )


def _only_in(branch: Snapshot, approved: Snapshot, delta_id: str) -> bool:
    return delta_id in branch.ledger.stored and delta_id not in approved.ledger.stored
