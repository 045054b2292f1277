"""Confidence intervals and significance tests for scores."""

from collections.abc import Collection, Sequence
from math import prod, sqrt
from statistics import NormalDist, fmean, pvariance, variance

MOST_FAILED = 0.2
"""The share of samples that may go unscored. Past it, the rest is no fair sample."""
_ROUNDING = 1e-9
Z_95 = NormalDist().inv_cdf(0.975)
_STAKES = (0.3, 0.6, 0.85)
_PATIENCE = 10
_MOST_PAIRS = 80


def interval(scores: Sequence[float]) -> tuple[float, float]:
    """Return Wilson's 95% interval for the mean of scores from 0 to 1.

    Partial scores vary less than right-or-wrong ones with the same mean, so for them it errs
    on the wide side. Unlike a bootstrap, it does not shrink to a point when all scores agree.
    """
    if not scores:
        return 0.0, 1.0
    return interval_of_mean(fmean(scores), len(scores))


def interval_of_mean(mean: float, count: int) -> tuple[float, float]:
    weight = Z_95 * Z_95 / count
    centre = (mean + weight / 2) / (1 + weight)
    reach = sqrt(weight * mean * (1 - mean) + weight * weight / 4) / (1 + weight)
    return max(0.0, min(mean, centre - reach)), min(1.0, max(mean, centre + reach))


def e_value(differences: Collection[float]) -> float:
    """Return an e-value for a drop in score, from a sequential sign test by betting.

    If falls are no likelier than rises, the chance that this ever reaches k is at most 1/k
    (Ville's inequality). So, unlike a p-value, it may be looked at after every call.
    """
    signs = [(d > 0) - (d < 0) for d in differences]
    return fmean(prod(1 - stake * sign for sign in signs) for stake in _STAKES)


def is_futile(differences: Collection[float]) -> bool:
    """Whether more pairs would be wasted on proving a fall."""
    lead = sum((d < 0) - (d > 0) for d in differences)
    count = len(differences)
    return count >= _MOST_PAIRS or (count >= _PATIENCE and lead * _PATIENCE < count)


def net_change(repeats: Sequence[Sequence[float]]) -> tuple[float, float]:
    """Return the sum of the samples' mean differences, and its standard error.

    Only a sample's disagreement with itself is noise. That one sample always falls and another
    always rises is a fact about the two playbooks.
    """
    tried = [row for row in repeats if row]
    if not tried:
        return 0.0, 0.0
    largest = max(abs(d) for row in tried for d in row)
    noise = 0.0
    for row in tried:
        # One repeat shows no variance, so assume the worst.
        noise += variance(row) / len(row) if len(row) > 1 else largest**2
    # A few repeats may agree by luck.
    doubt = (largest / max(map(len, tried))) ** 2
    return sum(map(fmean, tried)), sqrt(noise + doubt)


def paired_interval(differences: Sequence[float]) -> tuple[float, float]:
    """Return Bonett and Price's 95% interval: the usual one, after adding a win and a loss.

    Those two keep it from shrinking to a point when a few samples all move the same way.
    """
    padded = [*differences, 1.0, -1.0]
    centre = fmean(padded)
    reach = Z_95 * sqrt(pvariance(padded) / len(padded))
    return max(-1.0, centre - reach), min(1.0, centre + reach)


def within_noise(differences: Sequence[float]) -> bool:
    """Whether paired differences show no drop, or one of less than a standard error."""
    drop = -fmean(differences)
    error = sqrt(variance(differences) / len(differences)) if len(differences) > 1 else 0
    return drop < max(error - _ROUNDING, _ROUNDING)
