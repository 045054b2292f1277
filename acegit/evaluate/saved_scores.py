"""Scores and effects that were paid for, kept for the report.

They depend on a model and on data, so they stay out of the tree, in the git directory.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from statistics import fmean
from typing import NamedTuple

from acegit.cache import Cache
from acegit.errors import CallError
from acegit.evaluate.effects import Effect
from acegit.evaluate.leakage import without_leaked
from acegit.evaluate.run import Evaluation, Outcome, evaluate
from acegit.evaluate.stats import interval
from acegit.evaluate.tasks import EvalSetup
from acegit.playbook.snapshot import Snapshot
from acegit.store.store import Store
from acegit.text import short_hash


class Score(NamedTuple):
    score: float
    low: float
    high: float
    n: int


class Series(NamedTuple):
    """Scores that can be compared: the same samples, model and judge."""

    title: str
    by_commit: Mapping[str, Score]


class Ablation(NamedTuple):
    title: str
    commit: str
    effects: Mapping[str, Effect]


class SavedScores:
    def __init__(self, store: Store) -> None:
        self._files = Cache(store.git.state / "measured", f"{store.name}/{store.key}", lasting=True)

    def series(self) -> dict[str, Series]:
        """Return each series by its setup's key, the latest last."""
        series = {}
        for key, (title, points) in (self._files.get("scores") or {}).items():
            series[key] = Series(title, {commit: Score(*row) for commit, row in points.items()})
        return series

    def keep_score(self, setup: EvalSetup, commit: str, scores: Sequence[float]) -> None:
        series = self.series()
        earlier = series.pop(setup.key, Series("", {})).by_commit
        point = Score(fmean(scores), *interval(scores), len(scores))
        series[setup.key] = Series(setup.title, {**earlier, commit: point})
        self._files.put("scores", series)

    def ablation(self, book: Snapshot) -> Ablation | None:
        """Return the latest ablation, for the bullets that still say what they said then."""
        saved = self._files.get("effects")
        if not saved:
            return None
        title, commit, rows = saved
        effects = {}
        for text_hash, row in rows:
            effect = Effect(*row)
            bullet = book.bullets.get(effect.id)
            if bullet and short_hash(bullet.content) == text_hash:
                effects[effect.id] = effect
        return Ablation(title, commit, effects) if effects else None

    def keep_effects(self, setup: EvalSetup, book: Snapshot, effects: Sequence[Effect]) -> None:
        rows = [(short_hash(book.bullets[effect.id].content), effect) for effect in effects]
        self._files.put("effects", (setup.title, book.commit, rows))


def evaluate_and_save(
    store: Store, book: Snapshot, setup: EvalSetup, watch: Callable[[Outcome], None]
) -> Evaluation:
    """Score a commit, and keep the score for the report unless too many calls failed."""
    unseen = without_leaked(setup, [book])
    result = evaluate(setup.harness, book, unseen.samples, watch)
    with suppress(CallError):
        result.require_score()
        SavedScores(store).keep_score(unseen, book.commit, result.scores)
    return replace(result, leaked=len(setup.samples) - len(unseen.samples))
