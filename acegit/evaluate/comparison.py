"""Two playbooks on the same samples: is the difference more than noise?"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from statistics import fmean

from acegit.data.sample import Sample
from acegit.evaluate.stats import MOST_FAILED, paired_interval


class Comparison(Enum):
    BETTER = "better"
    UNCLEAR = "unclear"
    TOLERATED = "tolerated"
    WORSE = "worse"
    UNJUDGED = "unjudged"


@dataclass(frozen=True)
class Paired:
    """One task's mean score on each side."""

    sample: Sample
    before: float
    after: float
    answer_before: str = ""
    answer_after: str = ""
    error: str = ""
    """Why a call failed on the change's side only. Such a trial scores 0."""
    trials_before: tuple[float, ...] = ()
    trials_after: tuple[float, ...] = ()


@dataclass(frozen=True)
class Scores:
    pairs: tuple[Paired, ...]
    """The tasks that the base scored."""
    failures: tuple[str, ...] = ()
    """Why each of the others was left out."""
    tolerance: float = 0.0
    trials: int = 1
    leaked: int = 0
    """How many more tasks were left out, because one side has them as examples."""

    @property
    def before(self) -> float:
        return fmean(pair.before for pair in self.pairs)

    @property
    def after(self) -> float:
        return fmean(pair.after for pair in self.pairs)

    @property
    def fixed(self) -> list[Paired]:
        return [pair for pair in self.pairs if pair.after > pair.before]

    @property
    def broken(self) -> list[Paired]:
        return [pair for pair in self.pairs if pair.after < pair.before]

    @property
    def caused(self) -> list[str]:
        """The error of each task that failed on the change's side only."""
        return [pair.error for pair in self.pairs if pair.error]

    @property
    def pass_at_k(self) -> tuple[float, float] | None:
        """The share of tasks that passed at least once, before and after."""
        return self._passes(any)

    @property
    def pass_hat_k(self) -> tuple[float, float] | None:
        """The share of tasks that passed in every trial, before and after."""
        return self._passes(all)

    def _passes(self, rule: Callable[[Iterable[bool]], bool]) -> tuple[float, float] | None:
        whole = [pair for pair in self.pairs if len(pair.trials_before) == self.trials]
        before = [rule(score == 1 for score in pair.trials_before) for pair in whole]
        after = [rule(score == 1 for score in pair.trials_after) for pair in whole]
        return (fmean(before), fmean(after)) if whole else None

    @cached_property
    def interval(self) -> tuple[float, float]:
        return paired_interval([pair.after - pair.before for pair in self.pairs])

    @property
    def verdict(self) -> Comparison:
        total = len(self.pairs) + len(self.failures)
        if not self.pairs or len(self.failures) > MOST_FAILED * total:
            return Comparison.UNJUDGED
        low, high = self.interval
        # Rounded, so that a drop of just the tolerance passes whatever the floats say.
        if high < 0 and round(self.before - self.after, 9) > self.tolerance:
            return Comparison.WORSE
        if len(self.failures) + len(self.caused) > MOST_FAILED * total:
            return Comparison.UNJUDGED
        if high < 0:
            return Comparison.TOLERATED
        return Comparison.BETTER if low > 0 else Comparison.UNCLEAR
