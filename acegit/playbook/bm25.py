"""Okapi BM25: how well each of some texts matches a query."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from acegit.playbook.terms import terms

# The customary constants.
_SATURATION = 1.2
_LENGTH_WEIGHT = 0.75


class WordIndex:
    def __init__(self, texts: Sequence[Sequence[str]]) -> None:
        """Take each text as its `terms`."""
        self._count = len(texts)
        mean = sum(map(len, texts)) / len(texts) if any(texts) else 1
        self._dampings = [
            _SATURATION * (1 - _LENGTH_WEIGHT + _LENGTH_WEIGHT * len(words) / mean)
            for words in texts
        ]
        self._places: defaultdict[str, list[int]] = defaultdict(list)
        for place, words in enumerate(texts):
            for word in words:
                self._places[word].append(place)
        self._weights: dict[str, list[tuple[int, float]]] = {}

    def relevance(self, query: str) -> list[float]:
        """Return a score for each text, which is 0 if it shares no word with the query."""
        # Without the cache: a server sees endless queries, and should not keep them.
        return self.relevance_of(terms.__wrapped__(query))

    def relevance_of(self, words: Iterable[str]) -> list[float]:
        """The same, for a query that is already taken apart as the texts were."""
        scores = [0.0] * self._count
        for word in dict.fromkeys(words):
            holders = self._holders(word)
            rarity = math.log(1 + (self._count - len(holders) + 0.5) / (len(holders) + 0.5))
            for place, weight in holders:
                scores[place] += rarity * weight
        return scores

    def _holders(self, word: str) -> Sequence[tuple[int, float]]:
        """Return the texts that have the word, with its weight. Most words are never asked for."""
        if word not in self._places:
            return ()
        if word not in self._weights:
            counts = Counter(self._places[word]).items()
            self._weights[word] = [(at, n / (n + self._dampings[at])) for at, n in counts]
        return self._weights[word]
