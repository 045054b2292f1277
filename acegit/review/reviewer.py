"""Review a range of commits with the user's data, as `review` and `propose` both do."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from acegit.data.load import Data
from acegit.data.sample import Sample
from acegit.errors import AcegitError, ModelError
from acegit.evaluate.comparison import Scores
from acegit.evaluate.harness import Harness
from acegit.evaluate.run import Evaluation, evaluate, scorable
from acegit.evaluate.tasks import TaskOptions
from acegit.models.choose import Models
from acegit.options import spell
from acegit.playbook.export_settings import MARKDOWN
from acegit.playbook.snapshot import Snapshot
from acegit.review.changes import Changes, compare
from acegit.review.export_commit import derived_exports, stale_exports
from acegit.review.markdown import code
from acegit.review.meaning import PairFindings, compare_lessons
from acegit.review.options import ReviewOptions
from acegit.review.page import LONGEST, Review, joined, write_review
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
        self.git = git
        self.playbook = playbook
        if options.data is not None or options.train is not None:
            # With several playbooks and no name, only the option can name the scope column.
            with suppress(AcegitError):
                tasks = tasks.for_playbook(Store.open(git.git_dir, playbook).read())
        self._tasks = tasks
        self._options = options
        self._evaluate = evaluate_side
        # Read now, so that a mistyped name stops `propose` before it pushes.
        self._held_out: list[Sample] = []
        self._trained_on: list[Sample] = []
        if options.data is not None:
            self._held_out = tasks.samples(options.data)
        if options.train is not None:
            self._trained_on = tasks.samples(options.train, whole=True)

    def review(self, base: str, head: str) -> Review:
        playbooks = compare(self.git, self.playbook, base, head, alone=self._options.alone)
        changed = [changes.after.name for changes in playbooks if changes.has_own_changes]
        if self._held_out and len(changed) > 1 and not self.playbook:
            raise AcegitError(
                f"{spell('data')} scores one playbook; choose with -p: {', '.join(changed)}"
            )
        samples = self._trained_on + self._held_out
        parts = [part for changes in playbooks for part in (changes, *changes.scopes)]
        longest = LONGEST // len(parts)
        derived, stale = self._exports(playbooks)
        reviews = []
        for changes in parts:
            # The review covers what these files say, lesson by lesson.
            changes = replace(changes, paths=tuple(p for p in changes.paths if p not in derived))
            # A playbook's score covers its scopes: each row is scored in its own.
            scores = None if changes.scope else self._scores(changes)
            findings = self._findings(changes)
            reviews.append(write_review(changes, scores, samples, findings, longest))
        review = joined(reviews)
        if stale:
            remark = (
                f"Not up to date with the lessons: {', '.join(map(code, stale[:5]))}. "
                "Run `acegit propose` again before the merge, or `acegit export` after it."
            )
            return replace(review, markdown=f"{review.markdown.rstrip()}\n\n> {remark}\n")
        return review

    def _exports(self, playbooks: Sequence[Changes]) -> tuple[set[str], list[str]]:
        """Return the changed exports that acegit wrote as they are, and those that are stale."""
        for changes in playbooks:
            changed = {path for path in changes.paths if path.lower().endswith(MARKDOWN)}
            if changed:
                fork, head = changes.before.commit, changes.after.commit
                stale = changed & stale_exports(self.git, head)
                return derived_exports(self.git, fork, head), sorted(stale)
        return set(), []

    def _scores(self, changes: Changes) -> Scores | None:
        samples, tasks = self._held_out, self._tasks
        if not samples or not changes.touched:
            return None
        require_base_graders(
            self.git, changes, tasks.roles, tasks.folder, _file_names(self._options.data)
        )
        harness = tasks.harness(Store(self.git, changes.base.name), changes.base, samples)
        evaluate_side = partial(self._evaluate, harness)
        return score(changes, scorable(harness, samples), evaluate_side, self._options.tolerance)

    def _findings(self, changes: Changes) -> PairFindings | None:
        """Return what the base's judge model says about the new lessons, if it is asked."""
        wanted = self._options.contradictions
        if wanted is False or not changes.written:
            return None
        base, choice = changes.base, self._tasks.models
        try:
            model = Models.choose(choice, base.settings, self.git.config).of("judge")
        except ModelError as error:
            return PairFindings(error=str(error))
        # The embedded model is a large download, and slow: it is never started unasked.
        if model.embedded and not (wanted or choice.model or choice.judge):
            return None
        return compare_lessons(
            self.git.state,
            model,
            base,
            [changes.bullets[i] for i in changes.written],
            list(changes.merge.merged.bullets.values()),
            [r.bullet for i, r in changes.rejected.items() if i not in changes.written],
            self._tasks.notify,
        )


def _file_names(data: Data | None) -> list[str]:
    """Return the paths among the data, which may also be rows."""
    items = data if isinstance(data, list | tuple) else [data]
    return [os.fspath(item) for item in items if isinstance(item, str | os.PathLike)]
