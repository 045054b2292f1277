"""The validation scores of a run's commits, kept so that a resumed run need not buy them again."""

import hashlib
import json
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from acegit.cache import Cache
from acegit.evaluate.leakage import leaked_rows, report_leaked
from acegit.evaluate.run import Outcome, evaluate
from acegit.evaluate.saved_scores import SavedScores
from acegit.evaluate.stats import within_noise
from acegit.evaluate.tasks import EvalSetup
from acegit.store.store import Store


class Checkpoint(NamedTuple):
    """One point of a validation curve."""

    commit: str
    epoch: int
    """0 for the commit that the run started from."""
    score: float
    """A task that failed counts as 0: a lesson that crashes the agent must not look good."""
    n: int
    errors: int


class Validation:
    """Scores a run's commits on the same rows.

    A row that any of these commits has as an example is left out of all their scores.
    """

    def __init__(self, store: Store, setup: EvalSetup, branch: str, models: str) -> None:
        self.samples = setup.samples
        self._store = store
        self._setup = setup
        digests = [sample.digest for sample in self.samples]
        identity = [store.name, branch, models, setup.harness.identity, digests]
        self._key = hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:24]
        self._files = Cache(store.git.state, "validation", lasting=True)
        self._by_task: dict[str, list[float | None]] = {}
        """By commit, each row's score. None for a row that was left out."""
        self.checkpoints = self._still_current(self._load(), branch)

    @property
    def best(self) -> Checkpoint | None:
        """The latest checkpoint that is within noise of the highest, with no more failures."""
        if not self.checkpoints:
            return None
        latest_first = self.checkpoints[::-1]
        top = max(latest_first, key=lambda point: point.score)
        return next(point for point in latest_first if self._as_good(point, top))

    @property
    def epochs_without_gain(self) -> int:
        if not self.checkpoints:
            return 0
        top = max(self.checkpoints, key=lambda point: point.score)
        return self.checkpoints[-1].epoch - top.epoch

    def has(self, commit: str) -> bool:
        return any(point.commit == commit for point in self.checkpoints)

    def measure(self, commit: str, epoch: int, watch: Callable[[Outcome], None]) -> Checkpoint:
        """Score a commit, and add it to the checkpoints."""
        book = self._store.read(commit)
        earlier = self._left_out()
        left_out = earlier | leaked_rows(self.samples, [book])
        if left_out != earlier:
            report_leaked(self._setup, len(left_out))
        rows = [row for row in range(len(self.samples)) if row not in left_out]
        setup = self._setup._replace(samples=[self.samples[row] for row in rows])
        result = evaluate(setup.harness, book, setup.samples, watch)
        if epoch == 0:
            # A start that is low for lack of replies would make any lesson look good.
            result.require_score()
        scores = dict(zip(rows, counting_failures(result.by_task), strict=True))
        self._by_task[commit] = [scores.get(row) for row in range(len(self.samples))]
        failed = result.errors + result.crashes
        self.checkpoints.append(Checkpoint(commit, epoch, 0.0, 0, failed))
        self._rescore(setup)
        self._files.put(self._key, (self.checkpoints, self._by_task))
        return self.checkpoints[-1]

    def _rescore(self, setup: EvalSetup) -> None:
        """Score every checkpoint on the rows that are left, and keep that for the report."""
        for index, point in enumerate(self.checkpoints):
            scores = self._scores(point)
            if scores:
                self.checkpoints[index] = point._replace(score=fmean(scores), n=len(scores))
                SavedScores(self._store).keep_score(setup, point.commit, scores)

    def _left_out(self) -> set[int]:
        rows = set()
        for point in self.checkpoints:
            for row, score in enumerate(self._by_task.get(point.commit, ())):
                if score is None:
                    rows.add(row)
        return rows

    def _scores(self, point: Checkpoint) -> list[float]:
        """Return the scores of the rows that count. Empty if only their mean was kept."""
        left_out = self._left_out()
        by_row = enumerate(self._by_task.get(point.commit, ()))
        return [score for row, score in by_row if score is not None and row not in left_out]

    def _as_good(self, point: Checkpoint, top: Checkpoint) -> bool:
        ours = self._scores(point)
        theirs = self._scores(top)
        if not ours or not theirs or point.errors > top.errors:
            return point.score >= top.score
        return within_noise([a - b for a, b in zip(ours, theirs, strict=True)])

    def _still_current(self, points: list[Checkpoint], branch: str) -> list[Checkpoint]:
        """Drop the checkpoints of an earlier branch that had the same name."""
        git = self._store.git
        tip = git.find(f"refs/heads/{branch}")
        if tip:
            return [point for point in points if git.is_ancestor(point.commit, tip)]
        head = git.resolve("HEAD")
        return [point._replace(epoch=0) for point in points if point.commit == head]

    def _load(self) -> list[Checkpoint]:
        saved = self._files.get(self._key)
        if not saved:
            return _migrate_first_format(self._store.git.state / "validation" / f"{self._key}.json")
        points, self._by_task = saved
        return [Checkpoint(*point) for point in points]


def _migrate_first_format(path: Path) -> list[Checkpoint]:
    """Read the checkpoints that the first release stored. Its scores left failed tasks out."""
    try:
        return [
            Checkpoint(commit, epoch, score * n / (n + errors), n + errors, errors)
            for commit, epoch, score, n, errors in json.loads(path.read_bytes())
        ]
    except (OSError, ValueError, TypeError):
        return []


def counting_failures(tasks: Sequence[Sequence[Outcome]]) -> list[float]:
    """Return each task's mean score, with a failed trial as 0."""
    return [fmean(outcome.score or 0 for outcome in trials) for trials in tasks]
