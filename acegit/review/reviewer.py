"""Review a range of commits with the user's data, as `review` and `propose` both do."""

import os
from collections.abc import Callable, Sequence
from functools import partial

from acegit.data.sample import Sample
from acegit.errors import AcegitError, ModelError
from acegit.evaluate.comparison import Scores
from acegit.evaluate.harness import Harness
from acegit.evaluate.run import Evaluation, evaluate, scorable
from acegit.evaluate.tasks import TaskOptions
from acegit.models.choose import Models
from acegit.options import spell
from acegit.playbook.snapshot import Snapshot
from acegit.review.changes import Changes
from acegit.review.meaning import Judged, judge_lessons
from acegit.review.options import ReviewOptions
from acegit.review.page import Review, joined
from acegit.review.run import compare, write_review
from acegit.review.scoring import require_base_graders, score
from acegit.store.git.command import Git
from acegit.store.store import Store

Evaluate = Callable[[Harness, Snapshot, Sequence[Sample], str], Evaluation]
"""Scores one side, whose name is the last argument."""


class Reviewer:
    def __init__(
        self,
        git: Git,
        playbook: str | None,
        tasks: TaskOptions,
        options: ReviewOptions,
        evaluate_side: Evaluate = lambda harness, book, some, _: evaluate(harness, book, some),
    ) -> None:
        data, train = options.data, options.train
        self.git, self.playbook = git, playbook
        self._tasks, self._tolerance, self._evaluate = tasks, options.tolerance, evaluate_side
        self._contradictions = options.contradictions
        items = data if isinstance(data, list | tuple) else [data]
        self._files = [os.fspath(item) for item in items if isinstance(item, str | os.PathLike)]
        # Read now, so that a mistyped name stops `propose` before it pushes.
        self._held_out = [] if data is None else tasks.samples(data)
        self._trained_on = [] if train is None else tasks.samples(train, whole=True)

    def review(self, base: str, head: str) -> Review:
        books = compare(self.git, self.playbook, base, head)
        changed = [changes.after.name for changes in books if changes.touched]
        if self._held_out and len(changed) > 1:
            raise AcegitError(
                f"{spell('data')} scores one playbook; choose with -p: {', '.join(changed)}"
            )
        samples = [*self._trained_on, *self._held_out]
        return joined(
            [
                write_review(one, self._scores(one), samples, self._judged(one), sharing=len(books))
                for one in books
            ]
        )

    def _scores(self, changes: Changes) -> Scores | None:
        samples, base, tasks = self._held_out, changes.base, self._tasks
        if not samples or not changes.touched:
            return None
        require_base_graders(self.git, changes, tasks.roles, tasks.folder, self._files)
        harness = tasks.harness(Store(self.git, base.name), base, samples)
        evaluate_side = partial(self._evaluate, harness)
        return score(changes, scorable(harness, samples), evaluate_side, self._tolerance)

    def _judged(self, changes: Changes) -> Judged | None:
        """Return what the base's judge model says about the new lessons, if it is asked."""
        if self._contradictions is False or not changes.written:
            return None
        base, choice = changes.base, self._tasks.models
        try:
            model = Models.choose(choice, base.settings, self.git.config).of("judge")
        except ModelError as error:
            return Judged(error=str(error))
        # The embedded model is a large download, and slow: it is never started unasked.
        if model.embedded and not (self._contradictions or choice.model or choice.judge):
            return None
        return judge_lessons(
            self.git.state,
            model,
            base,
            [changes.after.bullets[i] for i in changes.written],
            list(changes.merge.merged.bullets.values()),
            [r.bullet for i, r in changes.rejected.items() if i not in changes.written],
            self._tasks.notify,
        )
