"""The validation scores of a run's commits, kept so that a resumed run need not buy them again."""

import hashlib
import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from statistics import fmean
from typing import NamedTuple

from acegit.cache import Cache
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
    def __init__(self, store: Store, setup: EvalSetup, branch: str, models: str) -> None:
        self.samples = setup.samples
        self._store, self._setup = store, setup
        digests = [sample.digest for sample in self.samples]
        identity = [store.name, branch, models, setup.harness.identity, digests]
        self._key = hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:24]
        self._files = Cache(store.git.state, "validation", lasting=True)
        self._by_task: dict[str, list[float]] = {}
        tip = store.git.find(f"refs/heads/{branch}")
        head = store.git.resolve("HEAD")
        # The file may be about an earlier branch of the same name.
        self.checkpoints = [
            point if tip else point._replace(epoch=0)
            for point in self._load()
            if (store.git.is_ancestor(point.commit, tip) if tip else point.commit == head)
        ]

    @property
    def best(self) -> Checkpoint | None:
        """The latest checkpoint that is within noise of the highest, with no more failures."""
        points = self.checkpoints[::-1]
        top = max(points, key=lambda point: point.score, default=None)
        return top and next(point for point in points if self._as_good(point, top))

    @property
    def epochs_without_gain(self) -> int:
        top = max(self.checkpoints, key=lambda point: point.score, default=None)
        return self.checkpoints[-1].epoch - top.epoch if top else 0

    def has(self, commit: str) -> bool:
        return any(point.commit == commit for point in self.checkpoints)

    def measure(self, commit: str, epoch: int, watch: Callable[[Outcome], None]) -> Checkpoint:
        result = evaluate(self._setup.harness, self._store.read(commit), self.samples, watch)
        if not epoch:
            # A start that is low for lack of replies would make any lesson look good.
            result.require_score()
        scores = self._by_task[commit] = counting_failures(result.by_task)
        point = Checkpoint(
            commit, epoch, fmean(scores), len(scores), result.errors + result.crashes
        )
        self.checkpoints.append(point)
        self._files.put(self._key, (self.checkpoints, self._by_task))
        SavedScores(self._store).keep_score(self._setup, commit, scores)
        return point

    def _as_good(self, point: Checkpoint, top: Checkpoint) -> bool:
        ours, theirs = self._by_task.get(point.commit), self._by_task.get(top.commit)
        if not ours or not theirs or point.errors > top.errors:
            return point.score >= top.score
        return within_noise([a - b for a, b in zip(ours, theirs, strict=True)])

    def _load(self) -> list[Checkpoint]:
        if saved := self._files.get(self._key):
            self._by_task = saved[1]
            return [Checkpoint(*point) for point in saved[0]]
        # The first release wrote this file, and left failed tasks out of the score.
        with suppress(OSError, ValueError, TypeError):
            path = self._store.git.state / "validation" / f"{self._key}.json"
            return [
                Checkpoint(commit, epoch, score * n / (n + errors), n + errors, errors)
                for commit, epoch, score, n, errors in json.loads(path.read_bytes())
            ]
        return []


def counting_failures(tasks: Sequence[Sequence[Outcome]]) -> list[float]:
    """Return each task's mean score, with a failed trial as 0."""
    return [fmean(outcome.score or 0 for outcome in trials) for trials in tasks]
