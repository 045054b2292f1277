"""Commit one delta that a person or a program hands over."""

from dataclasses import replace

from acegit.playbook.apply import apply_delta
from acegit.playbook.change import Change, Stamp
from acegit.playbook.delta import Delta
from acegit.playbook.redact import Redactor
from acegit.playbook.snapshot import Snapshot
from acegit.store.store import SHALLOW_WARNING, Committed, Store


def apply(
    store: Store, delta: Delta, branch: str | None = None
) -> tuple[Committed | None, list[str]]:
    """Return the commit, or None if nothing changes, and a notice for each part left out."""
    notices: list[str] = []

    def plan(book: Snapshot, stamp: Stamp) -> Change | None:
        change = apply_delta(book, Redactor.of(book.settings).delta(delta), stamp)
        notices[:] = change.notices
        has_votes = change.record and any(c.helpful or c.harmful for c in change.record.votes)
        return replace(change, notices=()) if change.bullets or has_votes else None

    landed = store.write(plan, branch)
    return landed, notices + ([SHALLOW_WARNING] if store.git.shallow else [])
