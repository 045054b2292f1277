"""The runs of an unfinished `shrink`, kept so that the next one need not pay for them again."""

import json
import shutil
from collections import Counter
from collections.abc import Collection, Sequence
from functools import partial

from acegit.cache import Cache
from acegit.errors import AcegitError
from acegit.evaluate.needs import Run
from acegit.evaluate.tasks import EvalSetup
from acegit.evaluate.trials import Answer, Trial, Trials
from acegit.options import spell
from acegit.playbook.change import Change
from acegit.playbook.ledger import Record
from acegit.playbook.render import render
from acegit.playbook.snapshot import Snapshot
from acegit.store.store import Store, new_stamp
from acegit.text import counted, short_hash


class SavedRuns:
    """Answers runs from disk where it can. The same answers lead a search along the same path."""

    def __init__(
        self, store: Store, book: Snapshot, setup: EvalSetup, trials: Trials, most: int | None
    ) -> None:
        """At most `most` runs are paid for."""
        facts = [setup.key, render(book), repr(book.settings.model_settings), dict(book.templates)]
        key = short_hash(json.dumps(facts, sort_keys=True))
        self._folder = store.git.state / "shrinking" / key
        self._files = Cache(self._folder, store.name, lasting=True)
        self._book = book
        self._trials = trials
        self._most = most
        self._repeats: Counter[str] = Counter()
        self.paid = 0
        self.reused = 0

    def answer_all(self, runs: Sequence[Run]) -> list[Answer | None]:
        """Return each run's answer, or None where its call failed."""
        answers: list[Answer | None] = []
        width = self._trials.harness.workers
        # A few at a time, so that an interruption loses only those.
        for start in range(0, len(runs), width):
            answers += self._answer(runs[start : start + width])
        return answers

    def discard(self) -> None:
        """Forget the runs. By the next `shrink`, the user's agent or the server may differ."""
        shutil.rmtree(self._folder, ignore_errors=True)

    def _answer(self, runs: Sequence[Run]) -> list[Answer | None]:
        keys = [self._key(run) for run in runs]
        answers: dict[str, Answer | None] = {}
        missing: dict[str, Trial] = {}
        for key, run in zip(keys, runs, strict=True):
            saved = self._files.get(key)
            if saved:
                answers[key] = Answer(*saved)
            else:
                hidden = self._book.bullets.keys() - run.shown
                missing[key] = partial(_after_retiring, self._book, hidden), run.sample
        self.reused += len(answers)
        # They count as calls that worked, or one failure after resuming would be all of them.
        self._trials.calls += len(answers)
        affordable = list(missing.values())
        if self._most is not None:
            affordable = affordable[: self._most - self.paid]
        self.paid += len(affordable)
        for key, answer in zip(missing, self._trials.answers(affordable), strict=False):
            answers[key] = answer
            if answer:
                self._files.put(key, answer)
        if len(affordable) < len(missing):
            raise AcegitError(
                f"stopped after {counted(self.paid, 'call')}, as {spell('calls')} asks; "
                "run it again to go on from here"
            )
        return [answers[key] for key in keys]

    def _key(self, run: Run) -> str:
        """Name a run. A repeat has a name of its own, because it is meant as a second try."""
        name = short_hash(json.dumps([run.sample.digest, run.sample.scope, sorted(run.shown)]))
        self._repeats[name] += 1
        return f"{name}-{self._repeats[name]}"


def _after_retiring(book: Snapshot, ids: Collection[str]) -> Snapshot:
    """Return the playbook as a merge would serve it. A retired bullet's solved tasks stay."""
    if not ids:
        return book
    stamp = new_stamp(book.ledger.latest)
    record = Record(stamp.id, stamp.at(), removed=dict.fromkeys(ids, ""))
    return Change("", record=record, bullets=dict.fromkeys(ids)).applied_to(book)
