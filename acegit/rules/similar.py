"""Texts that look alike. A likeness is for a person or a judge to weigh: it never folds."""

from collections import Counter
from collections.abc import Collection, Mapping
from typing import NamedTuple

from rapidfuzz import fuzz, process
from rapidfuzz.utils import default_process

from acegit.rules.terms import terms

NEAR = 75
# These three bound the work for one text, so that the whole is linear.
_LONGEST = 4000
_MOST_LOOKUPS = 1000
_MOST_COMPARED = 40


class Match(NamedTuple):
    id: str
    score: float
    """rapidfuzz's `token_set_ratio`, from 0 to 100."""


class Pair(NamedTuple):
    a: str
    b: str
    """Sorts after `a`."""
    score: float


def nearest(text: str, candidates: Mapping[str, str], limit: int = 3) -> list[Match]:
    """The candidates (id to text) that are near the text, nearest first."""
    found = process.extract(
        text,
        candidates,
        scorer=fuzz.token_set_ratio,
        processor=comparable,
        score_cutoff=NEAR,
        limit=limit,
    )
    return [Match(key, round(score, 1)) for _, score, key in found]


def near_pairs(texts: Mapping[str, str], among: Collection[str] | None = None) -> list[Pair]:
    """Near pairs of texts (id to text), nearest first; with `among`, those with one of these ids.

    A text is compared only with the texts that share most of its rarest words.
    """
    ids = sorted(texts)
    plain = [comparable(texts[i]) for i in ids]
    words = [set(terms(texts[i][:_LONGEST])) for i in ids]
    holders: dict[str, list[int]] = {}
    for index, own in enumerate(words):
        for word in own:
            holders.setdefault(word, []).append(index)
    wanted = set(ids if among is None else among)
    scores: dict[tuple[int, int], float] = {}
    for index in (n for n, i in enumerate(ids) if i in wanted):
        few = len(ids) <= _MOST_COMPARED
        for other in range(len(ids)) if few else _neighbours(words[index], holders):
            key = (index, other) if index < other else (other, index)
            if other != index and key not in scores:
                scores[key] = fuzz.token_set_ratio(plain[index], plain[other], score_cutoff=NEAR)
    pairs = [Pair(ids[a], ids[b], round(score, 1)) for (a, b), score in scores.items() if score]
    return sorted(pairs, key=lambda pair: (-pair.score, pair.a, pair.b))


def comparable(text: str) -> str:
    return default_process(text[:_LONGEST])


def _neighbours(words: set[str], holders: Mapping[str, list[int]]) -> list[int]:
    shared: Counter[int] = Counter()
    left = _MOST_LOOKUPS
    for size, word in sorted((len(holders[word]), word) for word in words):
        if size > left and len(shared) > 1:
            break
        shared.update(holders[word][:left])
        left -= size
    return sorted(shared, key=shared.__getitem__, reverse=True)[:_MOST_COMPARED]
