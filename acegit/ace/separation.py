"""Count which words or numbers set a group of cases apart from the others.

A model follows a threshold that is written down, but seldom finds one in a table. So code looks
for the one or two conditions that hold for the case in hand and split the known cases best, by the
likelihood ratio. Each condition must beat the number of those that were tried, so that chance
seldom makes a finding.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from heapq import nsmallest
from itertools import pairwise
from math import ceil, floor, log, log10
from typing import Literal, NamedTuple

from acegit.ace.features import Feature, Features

_FEWEST_CASES = 2
_LEAST_SHARE = 2 / 3
_LEAST_SCORE = 2
_BEAM = 4
_MOST_PAIRED = 16
_REFITS = 2
_MOST_MOVES = 20
_MOST_WORDS = 150

Relation = Literal["has", "lacks", "below", "at most", "above", "at least"]


class Row(NamedTuple):
    features: Features
    in_group: bool
    label: str = ""
    """Tells the cases outside the group apart."""


class Condition(NamedTuple):
    feature: Feature
    relation: Relation
    bound: float = 0

    @property
    def is_numeric(self) -> bool:
        return self.relation not in ("has", "lacks")

    def holds(self, features: Features) -> bool:
        value = features.get(self.feature)
        if value is None:
            return self.relation == "lacks"
        if self.relation in ("below", "at least"):
            return (value < self.bound) == (self.relation == "below")
        if self.relation in ("at most", "above"):
            return (value <= self.bound) == (self.relation == "at most")
        return self.relation == "has"


class Finding(NamedTuple):
    """Conditions that hold together, and how the known cases fall on their two sides."""

    conditions: tuple[Condition, ...]
    inside: int
    inside_in_group: int
    outside: int
    outside_in_group: int

    def covers(self, features: Features) -> bool:
        return all(condition.holds(features) for condition in self.conditions)


class _Scored(NamedTuple):
    score: float
    conditions: tuple[Condition, ...]


def separate(own: Features, rows: Sequence[Row]) -> Finding | None:
    """Return what sets the group apart and holds for `own`, or None if nothing clearly does."""
    search = _Search(own, rows)
    if not _FEWEST_CASES <= search.in_group < len(rows):
        return None
    singles = search.extended(())
    search.keep_only({one.conditions[0].feature for one in singles[:_MOST_PAIRED]})
    singles = singles[:_BEAM]
    candidates = list(singles)
    for single in singles:
        pair = search.extended(single.conditions)[:1]
        # The best bound of one condition may be another one, now that the other is known.
        for _ in range(_REFITS):
            pair = search.extended(pair[0].conditions[1:])[:1] if pair else []
        candidates += pair
    best = max(candidates, key=lambda scored: scored.score, default=None)
    if best is None or best.score < _LEAST_SCORE:
        return None
    inside = search.covered(best.conditions)
    conditions = best.conditions
    for index in range(len(conditions)):
        conditions = search.with_shared_bound(conditions, index)
    hits = sum(row.in_group for row in inside)
    outside = len(rows) - len(inside)
    return Finding(conditions, len(inside), hits, outside, search.in_group - hits)


class _Search:
    def __init__(self, own: Features, rows: Sequence[Row]) -> None:
        self._own, self._rows = own, rows
        self.in_group = sum(row.in_group for row in rows)
        self._numbers = [feature for feature in own if feature.kind.endswith("number")]
        words = [feature for feature in own if feature.kind.endswith("word")]
        self._on_words = [Condition(word, "has") for word in words[:_MOST_WORDS]]
        self._on_words += [Condition(word, "lacks") for word in self._usual_actions()[:_MOST_WORDS]]
        # A threshold is chosen among many, though neighbouring ones split the cases alike.
        tried = len(self._on_words) + len(self._numbers) * len(rows) ** 0.5
        self._penalty = log(max(tried, 1))

    def keep_only(self, features: set[Feature]) -> None:
        """Look for a second condition among these features alone."""
        self._numbers = [feature for feature in self._numbers if feature in features]
        self._on_words = [one for one in self._on_words if one.feature in features]

    def covered(self, conditions: Sequence[Condition]) -> list[Row]:
        return [row for row in self._rows if all(c.holds(row.features) for c in conditions)]

    def extended(self, given: tuple[Condition, ...]) -> list[_Scored]:
        """Return the conditions with one more, for each feature the best, best first."""
        rows = self.covered(given)
        best: dict[tuple[Feature, bool], _Scored] = {}
        for condition, inside, hits in self._splits(rows):
            if hits < _FEWEST_CASES:
                continue
            score = self._likelihood_ratio(inside, hits) - self._penalty * (len(given) + 1)
            if hits < _LEAST_SHARE * inside:
                # It may lead to a second condition, but is no finding by itself.
                score -= len(self._rows)
            key = condition.feature, condition.relation in ("below", "at most")
            if key not in best or score > best[key].score:
                best[key] = _Scored(score, (*given, condition))
        return sorted(best.values(), key=lambda scored: -scored.score)

    def with_shared_bound(self, given: tuple[Condition, ...], index: int) -> tuple[Condition, ...]:
        """Move a bound within its gap, if another place clearly divides the other labels too.

        Few cases leave a wide gap, and one limit often serves several rules.
        """
        old = given[index]
        if not old.is_numeric:
            return given
        inside, best = self.covered(given), given
        most = self._purity(old) + _LEAST_SCORE
        moves = [condition for condition, _, _ in self._thresholds(old.feature, self._rows)]
        for moved in nsmallest(_MOST_MOVES, moves, key=lambda one: abs(one.bound - old.bound)):
            conditions = (*given[:index], moved, *given[index + 1 :])
            if self.covered(conditions) == inside and self._purity(moved) > most:
                best, most = conditions, self._purity(moved)
        return best

    def _purity(self, condition: Condition) -> float:
        """Return the log-likelihood of all labels, given the side of the condition."""
        sides = Counter(condition.holds(row.features) for row in self._rows)
        cells = Counter((condition.holds(row.features), row.label) for row in self._rows)
        return sum(count * log(count / sides[side]) for (side, _), count in cells.items())

    def _usual_actions(self) -> list[Feature]:
        """Return the words that this answer lacks, and most answers outside the group have."""
        others = [row.features for row in self._rows if not row.in_group]
        counts = Counter(f for features in others for f in features if f.kind == "answer word")
        return [f for f, count in counts.items() if 2 * count > len(others) and f not in self._own]

    def _splits(self, rows: Sequence[Row]) -> Iterator[tuple[Condition, int, int]]:
        """Yield each condition, with how many rows it covers and how many are in the group."""
        for condition in self._on_words:
            wanted = condition.relation == "has"
            inside = [row.in_group for row in rows if (condition.feature in row.features) == wanted]
            yield condition, len(inside), sum(inside)
        for feature in self._numbers:
            yield from self._thresholds(feature, rows)

    def _thresholds(
        self, feature: Feature, rows: Sequence[Row]
    ) -> Iterator[tuple[Condition, int, int]]:
        values = sorted((r.features[feature], r.in_group) for r in rows if feature in r.features)
        all_hits, hits = sum(in_group for _, in_group in values), 0
        for count, ((low, in_group), (high, _)) in enumerate(pairwise(values), 1):
            hits += in_group
            if low == high:
                continue
            bound = _roundest(low, high)
            if self._own[feature] <= low:
                relation: Relation = "at most" if bound == low else "below"
                yield Condition(feature, relation, bound), count, hits
            elif self._own[feature] >= high:
                relation = "above" if bound == low else "at least"
                yield Condition(feature, relation, bound), len(values) - count, all_hits - hits

    def _likelihood_ratio(self, inside: int, hits: int) -> float:
        """Return its logarithm, or 0 unless the group is commoner inside than outside."""
        total = len(self._rows)
        if hits * total <= self.in_group * inside:
            return 0
        split = _fit(inside, hits) + _fit(total - inside, self.in_group - hits)
        return split - _fit(total, self.in_group)


def _fit(count: int, hits: int) -> float:
    """Return the log-likelihood of the hits at their own rate."""
    return sum(part * log(part / count) for part in (hits, count - hits) if part)


@lru_cache(maxsize=1 << 16)
def _roundest(low: float, high: float) -> float:
    """Return the roundest number from `low` to `high`, as a person would have set the limit."""
    power = ceil(log10(max(abs(low), abs(high))))
    while True:
        for step in (10.0**power, 10.0**power / 2):
            first, last = ceil(low / step), floor(high / step)
            if first <= last:
                return round((first + last) // 2 * step, 9)
        power -= 1
