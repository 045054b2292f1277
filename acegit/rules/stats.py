"""How far a score can be trusted."""

from collections.abc import Sequence
from math import sqrt
from statistics import NormalDist, fmean

_Z = NormalDist().inv_cdf(0.975)


def interval(scores: Sequence[float]) -> tuple[float, float]:
    """Wilson's 95% interval for the mean of scores from 0 to 1.

    Partial scores vary less than right-or-wrong ones with the same mean, so for them it errs
    on the wide side. Unlike a bootstrap, it does not shrink to a point when all scores agree.
    """
    if not scores:
        return 0.0, 1.0
    mean, weight = fmean(scores), _Z * _Z / len(scores)
    centre = (mean + weight / 2) / (1 + weight)
    reach = sqrt(weight * mean * (1 - mean) + weight * weight / 4) / (1 + weight)
    return max(0.0, min(mean, centre - reach)), min(1.0, max(mean, centre + reach))
