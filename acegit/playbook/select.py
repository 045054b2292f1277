"""Rank bullets by relevance and votes, and choose those that fit a budget."""

import math
from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from operator import mul
from weakref import WeakKeyDictionary

from acegit.playbook.bm25 import WordIndex
from acegit.playbook.bullet import Bullet, Entry
from acegit.playbook.headings import RULE_FILE
from acegit.playbook.ledger import Record
from acegit.playbook.render import CONTEXT, render
from acegit.playbook.snapshot import Snapshot
from acegit.playbook.terms import terms
from acegit.text import count_tokens

# A bullet is new until this many deltas have had the chance to vote on it.
_GRACE_DELTAS = 20


class _Index:
    def __init__(self, book: Snapshot) -> None:
        self.entries = by_worth(book)
        texts = [terms(e.content) + terms(e.section) + terms(e.example) for e in self.entries]
        self.relevance = WordIndex(texts).relevance
        self.pinned = [place for place, entry in enumerate(self.entries) if entry.pinned]
        # Votes change a score by at most half of it, so relevance counts for more.
        self.vote_factors = [0.5 + standing(entry) for entry in self.entries]


# A snapshot never changes, so its index serves every query for as long as it lives.
_INDEXES: "WeakKeyDictionary[Snapshot, _Index]" = WeakKeyDictionary()


def ranked(book: Snapshot, query: str, closeness: Mapping[str, float] | None = None) -> list[Entry]:
    """Return every bullet, best first: pinned, then relevant, then the rest by their worth.

    `closeness` is each bullet's cosine to the query. It counts as much as the words do.
    """
    index = _index(book)
    entries, relevance = index.entries, index.relevance(query)
    if closeness:
        by_meaning = _spread([closeness[entry.id] for entry in entries])
        relevance = [a + b for a, b in zip(_spread(relevance), by_meaning, strict=True)]
    worth = list(map(mul, relevance, index.vote_factors))
    for place in index.pinned:
        worth[place] = math.inf
    best_first = sorted(range(len(entries)), key=worth.__getitem__, reverse=True)
    return [entries[place] for place in best_first]


def matching(book: Snapshot, query: str) -> list[Entry]:
    """Return the pinned bullets and those that share a word with the query, oldest first."""
    index = _index(book)
    scores = zip(index.entries, index.relevance(query), strict=True)
    found = {entry.id for entry, score in scores if score}
    return [entry for entry in book.entries if entry.pinned or entry.id in found]


def best_matches(book: Snapshot, query: str) -> list[Entry]:
    """Return the bullets that share a word with the query, scored as `ranked` scores them."""
    index = _index(book)
    worth = list(map(mul, index.relevance(query), index.vote_factors))
    best_first = sorted(range(len(worth)), key=worth.__getitem__, reverse=True)
    return [index.entries[place] for place in best_first if worth[place]]


def cut(book: Snapshot, best: Sequence[Entry], budget: int, template: str = CONTEXT) -> list[Entry]:
    """Return what `within_budget` does, without rendering the long tail that cannot fit."""
    size = 0
    for count, entry in enumerate(best, 1):
        size += len(entry.content)
        if size > 4 * budget:
            kept = within_budget(book, best[:count], budget, template)
            # A template may print less than the text; then the tail has a chance after all.
            if not entry.pinned and entry not in kept:
                return kept
            break
    return within_budget(book, best, budget, template)


def _index(book: Snapshot) -> _Index:
    if book not in _INDEXES:
        _INDEXES[book] = _Index(book)
    return _INDEXES[book]


def _spread(scores: list[float]) -> list[float]:
    low, high = min(scores), max(scores)
    return [(score - low) / (high - low or 1) for score in scores]


def by_worth(book: Snapshot) -> list[Entry]:
    """Return the bullets, most worth keeping first.

    Pinned ones lead, then those that a person wrote, then new ones, then the rest by their votes.
    Of equals, the shorter comes first.
    """
    recent = book.ledger.records[-_GRACE_DELTAS:]
    new = {bullet_id for record in recent for bullet_id in record.added}
    by_people = written_by_people(book)

    def rank(entry: Entry) -> tuple[bool, bool, bool, float, int]:
        trusted = entry.id in by_people and not book.is_harmful(book.bullets[entry.id])
        untried = entry.id in new and not (entry.helpful or entry.harmful)
        return not entry.pinned, not trusted, not untried, -standing(entry), len(entry.content)

    return sorted(book.entries, key=rank)


def written_by_people(book: Snapshot) -> set[str]:
    """Return the ids of the bullets from a rule file, from `acegit add`, or from an editor.

    A bullet that one of these was folded into counts too.
    """
    if book.bases:
        return set().union(*map(written_by_people, (*book.bases, book.own)))
    adders: dict[str, Record] = {}
    for record in reversed(book.ledger.records):
        adders.update(dict.fromkeys(record.added, record))
    ids = set()
    for bullet in [*book.bullets.values(), *(fold.bullet for fold in book.folded.values())]:
        if _is_by_person(bullet, adders.get(bullet.id)):
            survivor = book.find(bullet.id) or bullet
            ids.add(survivor.id)
    return ids


def _is_by_person(bullet: Bullet, adder: Record | None) -> bool:
    if adder is None:
        return True
    if adder.sample:
        return False
    if adder.source:
        return adder.source.startswith(RULE_FILE)
    # A Curator's delta gives its reasoning as `why`, and `acegit add` gives none.
    return not bullet.why


def standing(entry: Entry) -> float:
    """Return the share of helpful votes, pulled towards a half while there are few."""
    return (entry.helpful + 1) / (entry.helpful + entry.harmful + 2)


def within_budget(
    book: Snapshot, ranked: Sequence[Entry], budget: int, template: str = CONTEXT
) -> list[Entry]:
    """Return the best of `ranked` whose rendered context fits, in the playbook's order."""
    return fitting(book, ranked, lambda some: count_tokens(render(book, some, template)) <= budget)


def fitting(
    book: Snapshot, ranked: Sequence[Entry], fits: Callable[[list[Entry]], bool]
) -> list[Entry]:
    """Return the longest start of `ranked` that fits. Pinned bullets stay, even if they do not."""
    loose = [entry.id for entry in ranked if not entry.pinned]
    wanted = set(loose)
    candidates = [entry for entry in book.entries if entry.pinned or entry.id in wanted]

    def first(count: int) -> list[Entry]:
        chosen = set(loose[:count])
        return [entry for entry in candidates if entry.pinned or entry.id in chosen]

    everything = first(len(loose))
    if fits(everything):
        return everything
    counts = range(1, len(loose))
    most = bisect_right(counts, False, key=lambda count: not fits(first(count)))
    return first(most)
