"""A confidence sequence for the difference of two means: an interval that is valid at every look.

An ordinary interval misses the truth at some point if one looks often enough. This one uses
Robbins's normal mixture, as the mixture sequential probability ratio test does. It takes each
mean to be normal, so its guarantee is asymptotic; `benchmarks/rollouts.py` checks small samples.
"""

from dataclasses import dataclass
from math import log, sqrt
from typing import NamedTuple

_USUAL_DIFFERENCE = 0.15
"""The mixture's standard deviation. Differences of about this size are proven soonest."""


class Interval(NamedTuple):
    estimate: float
    low: float
    high: float


@dataclass(frozen=True, slots=True)
class Moments:
    """The count, the sum and the sum of squares of values from 0 to 1."""

    count: int = 0
    total: float = 0.0
    squares: float = 0.0

    @classmethod
    def of(cls, value: float) -> "Moments":
        return cls(1, value, value * value)

    def __add__(self, other: "Moments") -> "Moments":
        return Moments(
            self.count + other.count, self.total + other.total, self.squares + other.squares
        )

    def __sub__(self, other: "Moments") -> "Moments":
        return Moments(
            self.count - other.count, self.total - other.total, self.squares - other.squares
        )

    @property
    def mean(self) -> float:
        return self.total / self.count

    @property
    def variance(self) -> float:
        """The variance after adding a 0 and a 1, because a few values may agree by luck."""
        count = self.count + 2
        mean = (self.total + 1) / count
        return (self.squares + 1) / count - mean * mean


def difference(first: Moments, second: Moments, alpha: float) -> Interval:
    """Return the first mean minus the second.

    The chance that the interval ever misses the true difference is at most `alpha`.
    """
    if not first.count or not second.count:
        return Interval(0.0, -1.0, 1.0)
    variance = standard_error(first, second) ** 2
    spread = 1 + _USUAL_DIFFERENCE**2 / variance
    radius = sqrt(variance * spread / (spread - 1) * log(spread / alpha**2))
    estimate = first.mean - second.mean
    return Interval(estimate, max(-1.0, estimate - radius), min(1.0, estimate + radius))


def standard_error(first: Moments, second: Moments) -> float:
    """Return the standard error of the difference of the two means."""
    # A small arm may not have met a rare value yet, so it gets at least the pooled variance.
    pooled = (first + second).variance
    return sqrt(sum(max(arm.variance, pooled) / arm.count for arm in (first, second)))
