"""A batch's lessons are scored on held-out tasks before they are committed."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from acegit.ace.case import Proposal, changes
from acegit.data.sample import Sample
from acegit.errors import AcegitError
from acegit.evaluate.harness import Harness
from acegit.evaluate.leakage import leaked_rows
from acegit.evaluate.run import Outcome, evaluate, scorable
from acegit.evaluate.stats import within_noise
from acegit.learn.commit import plans_for
from acegit.learn.validation import counting_failures
from acegit.playbook.snapshot import Snapshot
from acegit.playbook.solved import solved_tasks
from acegit.store.store import new_stamp

Watch = Callable[[Outcome], None]
Outcomes = dict[int, tuple[Outcome, ...]]
"""By the task's index."""


@dataclass(frozen=True)
class GateResult:
    before: float
    after: float
    n: int
    """The tasks that got a score without the lessons."""
    failed: int
    """Those of them that fail to run with the lessons, twice. They count as 0."""
    passed: bool

    def __str__(self) -> str:
        failed = f", {self.failed} failed" if self.failed else ""
        return f"{self.before:.3f} without, {self.after:.3f} with (n={self.n}{failed})"


class Gate:
    def __init__(self, harness: Harness, samples: Sequence[Sample]) -> None:
        self.samples = scorable(harness, samples)
        self._harness = harness
        self._texts: list[tuple[str, ...]] | None = None
        self._outcomes: Outcomes = {}
        """For the playbook whose bullets are `_texts`."""

    def attempts(self, book: Snapshot) -> int:
        """Return how many attempts it takes to judge lessons against this playbook, at least."""
        return (2 * len(self.samples) - len(self._known(book))) * self._harness.trials

    def judge(self, book: Snapshot, trial: Snapshot, watch: Watch) -> GateResult:
        """Pass `trial` unless it scores lower than `book` beyond noise, or makes tasks fail."""
        leaked = leaked_rows(self.samples, [book])
        rows = [n for n in range(len(self.samples)) if n not in leaked]
        if not rows:
            raise AcegitError("every row of the gate stands in the playbook as an example")
        known = {n: trials for n, trials in self._known(book).items() if n not in leaked}
        todo = [n for n in rows if n not in known]
        before = _scored(known | self._run(book, todo, watch))
        if 2 * len(before) < len(rows):
            raise AcegitError(
                f"only {len(before)} of the gate's {len(rows)} tasks got a score, "
                "which is too few to judge lessons by"
            )
        after = self._run(trial, list(before), watch)
        result = _compare(before, after)
        if not result.passed:
            # A drop that is noise does not come again when both sides are asked once more.
            fell = [n for n in before if _score(after[n]) < _score(before[n]) or _failed(after[n])]
            fell += [n for n in before if n not in fell and _crashes(after[n])]
            before |= _scored(self._run(book, fell, watch, repeat=True))
            after |= self._run(trial, fell, watch, repeat=True)
            result = _compare(before, after)
        kept, self._outcomes = (trial, _scored(after)) if result.passed else (book, before)
        self._texts = _texts(kept)
        return result

    def _known(self, book: Snapshot) -> Outcomes:
        return self._outcomes if _texts(book) == self._texts else {}

    def _run(
        self, book: Snapshot, tasks: list[int], watch: Watch, repeat: bool = False
    ) -> Outcomes:
        if not tasks:
            return {}
        samples, harness = [self.samples[n] for n in tasks], self._harness
        first_trial = harness.trials if repeat else 0
        result = evaluate(harness, book, samples, watch, first_trial)
        return dict(zip(tasks, result.by_task, strict=True))


def with_lessons(book: Snapshot, proposals: Mapping[str, Proposal]) -> Snapshot | None:
    """Return the playbook as the batch would leave it, or None if it would only cast votes."""
    trial = book
    for plan in plans_for(proposals, book):
        change = plan(trial, new_stamp(trial.ledger.latest))
        if change:
            trial = change.applied_to(trial)
    return None if trial.bullets == book.bullets else trial


def held_back(proposal: Proposal, result: GateResult) -> Proposal:
    if not changes(proposal.delta):
        return proposal
    evidence = f"The gate held back this batch's lessons: {result}."
    return proposal.without_changes(evidence, "held back by the gate")


def _compare(before: Outcomes, after: Outcomes) -> GateResult:
    old, new = ([_score(side[n]) for n in before] for side in (before, after))
    failed = sum(_failed(after[n]) or _crashes(after[n]) > _crashes(before[n]) for n in before)
    passed = not failed and within_noise([b - a for a, b in zip(old, new, strict=True)])
    return GateResult(fmean(old), fmean(new), len(old), failed, passed)


def _score(trials: tuple[Outcome, ...]) -> float:
    return counting_failures([trials])[0]


def _failed(trials: tuple[Outcome, ...]) -> bool:
    return any(outcome.score is None for outcome in trials)


def _crashes(trials: tuple[Outcome, ...]) -> int:
    return sum(outcome.crashed for outcome in trials)


def _scored(outcomes: Outcomes) -> Outcomes:
    return {n: trials for n, trials in outcomes.items() if not _failed(trials)}


def _texts(book: Snapshot) -> list[tuple[str, ...]]:
    """Not the ids: a lesson gets another one when it lands than it had on trial."""
    bullets = [(entry.section, entry.content, entry.example) for entry in book.entries]
    return [*bullets, *solved_tasks(book)]
