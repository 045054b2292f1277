"""Estimate each bullet's effect from calls that each saw a random half of the playbook.

Comparing the calls with and without a bullet drowns in the effects of the other bullets. But one
task usually depends on one bullet. So each task gets a Bayesian single-effect regression, with
Zellner's g-prior, and with prior weights that all tasks share (empirical Bayes).

The intervals do not rest on that model: they come from the plain difference of means, with the
regression as a control variate.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import exp, log, sqrt
from random import Random
from statistics import fmean
from typing import NamedTuple

from acegit.evaluate.stats import Z_95, net_change

# The prior, in tasks: this many depend on some bullet, and as many on none.
_PRIOR_TASKS = 4
_EM_ROUNDS = 8
_PLAUSIBLE = 0.05
"""From this probability on, it is worth checking whether a task depends on a bullet."""
_LEAST_ERROR = 0.55
"""In tasks. One task alone must not prove that a bullet does more harm than good."""


class Effect(NamedTuple):
    id: str
    effect: float
    """The score with the bullet minus the score without it."""
    low: float
    high: float
    harmful: bool = False
    """Proven by fresh calls."""

    def rounded(self) -> "Effect":
        """Return it to three decimals, for showing."""
        # Adding zero turns -0.0, which would read as harm, into 0.0.
        effect, low, high = (round(x, 3) + 0.0 for x in (self.effect, self.low, self.high))
        return self._replace(effect=effect, low=low, high=high)


class TaskEffect(NamedTuple):
    """One bullet's effect on one task."""

    posterior_mean: float
    unbiased: float
    variance: float
    """Of `unbiased`."""
    chance_of_harm: float


@dataclass(frozen=True)
class Estimate:
    """One bullet's effect on each task."""

    id: str
    tasks: Sequence[TaskEffect]
    scale: float
    """The widest gap between two scores of one task."""

    @property
    def effect(self) -> Effect:
        """The posterior mean over all tasks, held inside the 95% interval."""
        count = len(self.tasks)
        variance = sum(task.variance for task in self.tasks) + (_LEAST_ERROR * self.scale) ** 2
        margin = Z_95 * sqrt(variance)
        low = _clamp((self.unbiased_sum - margin) / count, -1, 1)
        high = _clamp((self.unbiased_sum + margin) / count, -1, 1)
        mean = fmean(task.posterior_mean for task in self.tasks)
        return Effect(self.id, _clamp(mean, low, high), low, high)

    @property
    def unbiased_sum(self) -> float:
        return sum(task.unbiased for task in self.tasks)

    @property
    def hurt_tasks(self) -> list[int]:
        """The indexes of the tasks that the bullet seems to hurt. Empty if it is no suspect."""
        if self.unbiased_sum >= 0:
            return []
        tasks = self.tasks
        worst_first = sorted(range(len(tasks)), key=lambda index: tasks[index].unbiased)
        plausible = [index for index in worst_first if tasks[index].chance_of_harm >= _PLAUSIBLE]
        if plausible or self.effect.high >= 0:
            return plausible
        # The harm is spread too thinly to show in any one task.
        return [index for index in worst_first if tasks[index].unbiased < 0]

    def updated(self, differences: Mapping[int, Sequence[float]], confirmed: bool) -> "Estimate":
        """Replace the calls that raised the suspicion, which may be luck, by fresh pairs."""
        tasks = list(self.tasks)
        tried = {index: row for index, row in differences.items() if row}
        _, error = net_change(list(tried.values()))
        for index, row in tried.items():
            mean = fmean(row)
            believed = mean if confirmed else 0.0
            tasks[index] = TaskEffect(believed, mean, error**2 / len(tried), float(confirmed))
        return replace(self, tasks=tasks)


def random_masks(bullets: int, passes: int, chance: Random) -> list[int]:
    """Return, for one task, each bullet's passes as bits. Every bullet is in half of them."""
    masks: list[int] = []
    while len(masks) < bullets:
        bits = chance.getrandbits(passes)
        if bits.bit_count() == passes // 2:
            masks.append(bits)
    return masks


def estimate_effects(
    ids: Sequence[str], masks: Sequence[Sequence[int]], scores: Sequence[Sequence[float | None]]
) -> list[Estimate]:
    """Estimate each bullet. `masks` and `scores` have a row per task. None is a failed call."""
    tasks = []
    for task_masks, task_scores in zip(masks, scores, strict=True):
        by_pass = {turn: score for turn, score in enumerate(task_scores) if score is not None}
        tasks.append(_Regression(task_masks, by_pass))
    _fit(tasks)
    # A wrong rule may do harm only by overruling a right one, so look again where that was shown.
    helped = [task.where_helped() for task in tasks]
    _fit(helped)
    table = [task.effects(part) for task, part in zip(tasks, helped, strict=True)]
    scale = max(task.gap for task in tasks) or 1.0
    return [Estimate(i, [row[column] for row in table], scale) for column, i in enumerate(ids)]


class _Regression:
    """One task's scores, regressed on each bullet in turn."""

    def __init__(self, masks: Sequence[int], scores: Mapping[int, float]) -> None:
        self.masks = masks
        self.scores = scores
        self.gap = max(scores.values(), default=0) - min(scores.values(), default=0)
        self.slopes = [_slope(scores, mask) for mask in masks]
        self.bayes_factors = self._bayes_factors()
        self.probabilities = [0.0] * len(masks)
        """For each bullet, the probability that the task depends on it."""

    def _bayes_factors(self) -> list[float]:
        """Return the evidence for each bullet against none, with g the number of calls."""
        if not any(self.slopes):
            return [0.0] * len(self.masks)
        n = len(self.scores)
        total = _sum_of_squares(self.scores)
        factors = []
        for mask, slope in zip(self.masks, self.slopes, strict=True):
            shown = sum(mask >> turn & 1 for turn in self.scores)
            r_squared = min(1.0, slope**2 * shown * (n - shown) / n / total)
            log_factor = (n - 2) / 2 * log(1 + n) - (n - 1) / 2 * log(1 + n * (1 - r_squared))
            factors.append(exp(log_factor) if slope else 0.0)
        return factors

    @property
    def posterior_means(self) -> list[float]:
        return [p * slope for p, slope in zip(self.probabilities, self.slopes, strict=True)]

    def where_helped(self) -> "_Regression":
        """Return the regression on the calls that had the bullet which helps this task most."""
        means = self.posterior_means
        helper = means.index(max(means))
        if means[helper] <= 0 or self.probabilities[helper] < _PLAUSIBLE:
            return _Regression(self.masks, {})
        shown = self.masks[helper]
        return _Regression(self.masks, {t: s for t, s in self.scores.items() if shown >> t & 1})

    def chance_of_harm(self, bullet: int) -> float:
        return self.probabilities[bullet] if self.slopes[bullet] < 0 else 0.0

    def effects(self, where_helped: "_Regression") -> list[TaskEffect]:
        count = len(self.scores)
        if count < 2:
            # Any bullet might have decided this task.
            return [TaskEffect(0, 0, 1, 0)] * len(self.masks)
        means = self.posterior_means
        residuals = {}
        for turn, score in self.scores.items():
            shown = [mean for mean, mask in zip(means, self.masks, strict=True) if mask >> turn & 1]
            residuals[turn] = score - sum(shown)
        noise = 4 * _sum_of_squares(residuals) / max(1, count - 2) / count
        effects = []
        for bullet, mask in enumerate(self.masks):
            probability = self.probabilities[bullet]
            unbiased = means[bullet] + _slope(residuals, mask)
            variance = noise + probability * (1 - probability) * self.slopes[bullet] ** 2
            harm = max(self.chance_of_harm(bullet), where_helped.chance_of_harm(bullet))
            effects.append(TaskEffect(means[bullet], unbiased, variance, harm))
        return effects


def _fit(tasks: Sequence[_Regression]) -> None:
    """Set each task's probabilities by expectation-maximisation.

    A bullet's prior weight for one task grows with the other tasks that it moves the same way.
    """
    tasks = [task for task in tasks if task.scores]
    for _ in range(_EM_ROUNDS):
        credit: defaultdict[tuple[int, bool], float] = defaultdict(float)
        for task in tasks:
            for bullet, slope in enumerate(task.slopes):
                credit[bullet, slope < 0] += task.probabilities[bullet]
        explained = sum(credit.values())
        for task in tasks:
            prior = _PRIOR_TASKS / (2 * len(task.masks))
            weights = []
            for bullet, slope in enumerate(task.slopes):
                from_others = credit[bullet, slope < 0] - task.probabilities[bullet]
                weights.append((prior + from_others) * task.bayes_factors[bullet])
            others_unexplained = len(tasks) - 1 - (explained - sum(task.probabilities))
            total = sum(weights) + _PRIOR_TASKS + others_unexplained
            task.probabilities = [weight / total for weight in weights]


def _slope(scores: Mapping[int, float], mask: int) -> float:
    """Return the mean score of the passes in `mask`, minus that of the others."""
    shown = [score for turn, score in scores.items() if mask >> turn & 1]
    hidden = [score for turn, score in scores.items() if not mask >> turn & 1]
    if not shown or not hidden:
        return 0.0
    # Rounded, so that equal means give no direction.
    return round(sum(shown) / len(shown) - sum(hidden) / len(hidden), 9)


def _sum_of_squares(scores: Mapping[int, float]) -> float:
    mean = fmean(scores.values())
    return sum((score - mean) ** 2 for score in scores.values())


def _clamp(value: float, low: float, high: float) -> float:
    return max(low, min(high, value))
