"""Which bullets stay when not all of them fit."""

from bisect import bisect_right
from collections.abc import Callable, Sequence

from acegit.rules.render import CONTEXT, render
from acegit.rules.text import count_tokens
from acegit.values.bullet import Entry
from acegit.values.snapshot import Snapshot

# A bullet is new until this many deltas have had the chance to vote on it.
_GRACE_DELTAS = 20


def by_worth(book: Snapshot) -> list[Entry]:
    """Most worth keeping first: pinned, then new, then by record; of equals, the shorter."""
    recent = book.ledger.records[-_GRACE_DELTAS:]
    new = {bullet_id for record in recent for bullet_id in record.added}

    def rank(entry: Entry) -> tuple[bool, bool, float, int]:
        untried = entry.id in new and not (entry.helpful or entry.harmful)
        return not entry.pinned, not untried, -standing(entry), len(entry.content)

    return sorted(book.entries, key=rank)


def standing(entry: Entry) -> float:
    """The share of helpful votes, pulled towards a half while there are few."""
    return (entry.helpful + 1) / (entry.helpful + entry.harmful + 2)


def within_budget(
    book: Snapshot, ranked: Sequence[Entry], budget: int, template: str = CONTEXT
) -> list[Entry]:
    """The best of `ranked` whose rendered context fits, in the playbook's order."""
    return fitting(book, ranked, lambda some: count_tokens(render(book, some, template)) <= budget)


def fitting(
    book: Snapshot, ranked: Sequence[Entry], fits: Callable[[list[Entry]], bool]
) -> list[Entry]:
    """The longest start of `ranked` that fits. Pinned bullets stay, whether they fit or not."""
    loose = [entry.id for entry in ranked if not entry.pinned]

    def first(count: int) -> list[Entry]:
        chosen = set(loose[:count])
        return [entry for entry in book.entries if entry.pinned or entry.id in chosen]

    if fits(everything := first(len(loose))):
        return everything
    return first(bisect_right(range(1, len(loose)), False, key=lambda n: not fits(first(n))))
