"""The bullets that bear on a query, by relevance and by record."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from operator import mul
from weakref import WeakKeyDictionary

from acegit.rules.budget import by_worth, standing, within_budget
from acegit.rules.render import CONTEXT
from acegit.rules.terms import terms
from acegit.values.bullet import Entry
from acegit.values.snapshot import Snapshot

# BM25's customary constants.
_SATURATION = 1.2
_LENGTH_WEIGHT = 0.75


class _Index:
    def __init__(self, book: Snapshot) -> None:
        self.entries = by_worth(book)
        texts = [terms(entry.content) + terms(entry.section) for entry in self.entries]
        mean = sum(map(len, texts)) / len(texts) if any(texts) else 1
        self.holders: dict[str, list[tuple[int, float]]] = {}
        for place, words in enumerate(texts):
            damping = _SATURATION * (1 - _LENGTH_WEIGHT + _LENGTH_WEIGHT * len(words) / mean)
            for word, count in Counter(words).items():
                self.holders.setdefault(word, []).append((place, count / (count + damping)))
        self.pinned = [place for place, entry in enumerate(self.entries) if entry.pinned]
        # The record tips the scale by at most a half either way, so it cannot drown relevance.
        self.records = [0.5 + standing(entry) for entry in self.entries]

    def relevance(self, query: str) -> list[float]:
        scores = [0.0] * len(self.entries)
        # Past the cache: a server sees endless queries, and should not keep them.
        for word in dict.fromkeys(terms.__wrapped__(query)):
            holders = self.holders.get(word, ())
            rarity = math.log(1 + (len(scores) - len(holders) + 0.5) / (len(holders) + 0.5))
            for place, weight in holders:
                scores[place] += rarity * weight
        return scores


# A snapshot never changes, so its index serves every query for as long as it lives.
_INDEXES: "WeakKeyDictionary[Snapshot, _Index]" = WeakKeyDictionary()


def ranked(book: Snapshot, query: str, closeness: Mapping[str, float] | None = None) -> list[Entry]:
    """Every bullet, best first: pinned, then relevant, then the rest by their worth.

    `closeness` is each bullet's cosine to the query. It counts as much as the words do.
    """
    index = _index(book)
    entries, relevance = index.entries, index.relevance(query)
    if closeness:
        by_meaning = _spread([closeness[entry.id] for entry in entries])
        relevance = [a + b for a, b in zip(_spread(relevance), by_meaning, strict=True)]
    worth = list(map(mul, relevance, index.records))
    for place in index.pinned:
        worth[place] = math.inf
    best_first = sorted(range(len(entries)), key=worth.__getitem__, reverse=True)
    return [entries[place] for place in best_first]


def matching(book: Snapshot, query: str) -> list[Entry]:
    """The pinned bullets and those that share a word with the query, in the playbook's order."""
    index = _index(book)
    scores = zip(index.entries, index.relevance(query), strict=True)
    found = {entry.id for entry, score in scores if score}
    return [entry for entry in book.entries if entry.pinned or entry.id in found]


def cut(book: Snapshot, best: Sequence[Entry], budget: int, template: str = CONTEXT) -> list[Entry]:
    """What `within_budget` gives, without rendering the long tail that cannot fit."""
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
