"""Proposals become commits, in order and exactly once. This writes, and calls no model."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from acegit.ace import votes
from acegit.ace.case import Proposal
from acegit.playbook.apply import apply_model_delta
from acegit.playbook.change import Change, Stamp
from acegit.playbook.evidence import Evidence
from acegit.playbook.ledger import Record
from acegit.playbook.rebase import rebase_delta
from acegit.playbook.redact import Redactor
from acegit.playbook.render import render
from acegit.playbook.snapshot import Snapshot
from acegit.refine.rules import refine, refine_by_votes
from acegit.store.store import Committed, Plan, Store
from acegit.text import count_tokens


def plans_for(proposals: Mapping[str, Proposal], seen: Snapshot) -> list[Plan]:
    """Plan one commit for each sample of a batch, by its key.

    `seen` is the playbook that all were learned from. Each lands on what the earlier ones left.
    """
    became = dict.fromkeys(map(votes.pending_id, proposals), "")

    def plan(key: str, book: Snapshot, stamp: Stamp) -> Change | None:
        # Asked again under the lock: another process may have finished this sample meanwhile.
        if key in book.ledger.samples:
            return None
        delta, notices = proposals[key]
        operations = votes.for_landed_lessons(delta.operations, became)
        if len(operations) < len(delta.operations) and not delta.evidence:
            delta = replace(delta, evidence=Evidence("repeats-left-out"))
        delta, lapsed = rebase_delta(replace(delta, operations=operations), seen, book)
        operations = votes.first_of_its_case(book, key, delta.operations)
        change = apply_model_delta(book, replace(delta, operations=operations, sample=key), stamp)
        if change.record:
            became[votes.pending_id(key)] = _bullet_of(change.record)
        earlier = map(Redactor.of(book.settings).text, notices)
        return replace(change, notices=(*earlier, *lapsed, *change.notices))

    return [partial(plan, key) for key in proposals]


def _bullet_of(record: Record) -> str:
    """Return the bullet that holds the record's lesson, or an empty string."""
    taught_again = [cast.bullet_id for cast in record.votes if not (cast.helpful or cast.harmful)]
    bullets = [*record.added, *record.updated, *taught_again]
    return bullets[0] if bullets else ""


def hold_budget(store: Store, branch: str, *, reviewed: bool) -> Committed | None:
    """Refine the branch if its context has passed the playbook's budget.

    Unless the branch will be `reviewed`, only the votes may decide what is dropped.
    """
    book = store.read(f"refs/heads/{branch}")
    budget = book.settings.budget
    if budget is None or count_tokens(render(book)) <= budget:
        return None
    return store.write(refine if reviewed else refine_by_votes, branch)
