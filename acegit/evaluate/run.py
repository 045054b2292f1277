"""Score a playbook on data."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from statistics import fmean

from acegit.data.sample import Attempt, Sample
from acegit.errors import AcegitError, CallError
from acegit.evaluate.harness import Harness
from acegit.evaluate.stats import MOST_FAILED, interval
from acegit.models.base import Usage
from acegit.options import spell
from acegit.parallel import try_each
from acegit.playbook.snapshot import Snapshot


@dataclass(frozen=True)
class Outcome:
    """One trial of one task: its `answer`, `score` and `feedback`, or its `error`."""

    sample: Sample
    attempt: Attempt | None = None
    score: float | None = None
    """None if a call failed."""
    feedback: str | None = None
    error: str | None = None

    @property
    def answer(self) -> str | None:
        return self.attempt.answer if self.attempt else None

    @property
    def crashed(self) -> bool:
        """Whether the user's agent crashed. That scores 0, and `feedback` holds the error."""
        return self.attempt is not None and self.attempt.crashed


@dataclass(frozen=True)
class Evaluation:
    """A playbook's `score` on `n` tasks, with its 95% `interval`, `errors` and `usage`."""

    outcomes: tuple[Outcome, ...] = field(repr=False)
    """In the order of the data, with the trials of a task next to each other."""
    trials: int = 1
    commit: str = ""
    usage: Usage = field(default_factory=Usage)
    notices: tuple[str, ...] = ()
    leaked: int = 0
    """How many rows were left out, because they stand in the playbook as examples."""

    @property
    def by_task(self) -> list[tuple[Outcome, ...]]:
        starts = range(0, len(self.outcomes), self.trials)
        return [self.outcomes[start : start + self.trials] for start in starts]

    @property
    def scores(self) -> list[float]:
        """One mean for each task that has a score: trials are not more tasks."""
        return [fmean(scores) for scores in self._trial_scores if scores]

    @property
    def n(self) -> int:
        return len(self.scores)

    @property
    def errors(self) -> int:
        """The trials in which a model or the judge failed. They are no part of the score."""
        return sum(outcome.score is None for outcome in self.outcomes)

    @property
    def crashes(self) -> int:
        """The trials in which the user's agent crashed. Each scores 0."""
        return sum(outcome.crashed for outcome in self.outcomes)

    @property
    def score(self) -> float | None:
        return fmean(self.scores) if self.n else None

    @property
    def interval(self) -> tuple[float, float]:
        return interval(self.scores)

    @property
    def pass_at_k(self) -> float | None:
        """The share of tasks that passed in at least one trial."""
        passes = self.passes(any)
        return fmean(passes) if passes else None

    @property
    def pass_hat_k(self) -> float | None:
        """The share of tasks that passed in every trial (pass^k)."""
        passes = self.passes(all)
        return fmean(passes) if passes else None

    def passes(self, rule: Callable[[list[bool]], bool]) -> list[float]:
        """Return 1 or 0 by this rule, for each task whose trials were all scored."""
        passes = []
        for scores in self._trial_scores:
            if len(scores) == self.trials:
                passes.append(float(rule([score == 1 for score in scores])))
        return passes

    def require_score(self) -> float:
        """Return the score. Raises CallError if too many trials failed for it to be fair."""
        first = next((outcome.error for outcome in self.outcomes if outcome.error), None)
        if self.score is None:
            raise CallError(f"every call failed, the first with: {first}")
        if self.errors > MOST_FAILED * len(self.outcomes):
            raise CallError(
                f"{self.errors} of {len(self.outcomes)} calls failed, too many for the score of "
                f"the rest ({self.score:.3f}) to be trusted; the first: {first}"
            )
        return self.score

    @property
    def _trial_scores(self) -> list[list[float]]:
        return [[o.score for o in task if o.score is not None] for task in self.by_task]


def scorable(harness: Harness, samples: Sequence[Sample]) -> list[Sample]:
    found = [sample for sample in samples if harness.can_judge(sample)]
    if not found:
        raise AcegitError(
            "no sample has a label (`answer`, `target` or `expected`) to score by; name its "
            f"column with {spell('label_column')}, or use {spell('judge')}, "
            f"{spell('judge_command')} or {spell('rubric')}"
        )
    return found


def evaluate(
    harness: Harness,
    book: Snapshot,
    samples: Sequence[Sample],
    watch: Callable[[Outcome], None] = lambda outcome: None,
    first_trial: int = 0,
) -> Evaluation:
    """Score each task. `watch` sees each outcome on the caller's thread. Raises ModelError."""
    before = harness.models.usage
    trials = range(first_trial, first_trial + harness.trials)
    jobs = [(sample, trial) for sample in scorable(harness, samples) for trial in trials]
    results = try_each(lambda job: harness.attempt(book, *job), jobs, harness.workers)
    outcomes = []
    for (sample, _), done in zip(jobs, results, strict=True):
        if isinstance(done, CallError):
            outcomes.append(Outcome(sample, error=str(done)))
        else:
            problem = "the judge gave feedback but no score" if done.score is None else None
            outcomes.append(Outcome(sample, done.attempt, done.score, done.feedback, problem))
        watch(outcomes[-1])
    harness.crashes.require_an_answer()
    return Evaluation(tuple(outcomes), harness.trials, book.commit, harness.models.usage - before)
