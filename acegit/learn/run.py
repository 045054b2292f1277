"""A run: the three roles over a file of samples, one commit for each, on a branch."""

import time
from collections import deque
from dataclasses import replace
from statistics import fmean

from acegit.data.sample import Sample, source_of
from acegit.errors import AcegitError, CallError, ReplyError
from acegit.evaluate.harness import Harness
from acegit.learn.batch import Batches, Drawn, is_fatal
from acegit.learn.commit import hold_budget, plans_for
from acegit.learn.examples import shows_examples
from acegit.learn.gate import Gate, held_back, with_lessons
from acegit.learn.options import RunPlan
from acegit.learn.results import Failure, LearnCallbacks, LearnResult, Step
from acegit.learn.samples import learnable, sample_keys
from acegit.learn.step import Learner, Lesson
from acegit.learn.validation import Validation
from acegit.models.spend_limit import LimitReached
from acegit.playbook.snapshot import Snapshot
from acegit.store.branches import open_branch
from acegit.store.store import Committed, Store
from acegit.text import counted

_NO_EXAMPLES = (
    "templates/context.j2 does not print `bullet.example`, so lessons get no worked examples; "
    "print it there, or set `learn: {examples: false}`"
)
_SUSPICIOUS = 3
_DEAD = 5
_GC_EVERY = 200


def run(
    store: Store,
    harness: Harness,
    plan: RunPlan,
    callbacks: LearnCallbacks | None = None,
) -> LearnResult:
    """Learn the samples that are not finished yet. What ends it early is in the result."""
    began = time.monotonic()
    state = _Run(store, harness, plan, callbacks or LearnCallbacks())
    result = state.result
    try:
        state.go()
    except AcegitError as error:
        result.stopped = "limit" if isinstance(error, LimitReached) else "error"
        result.reason = str(error)
        state.callbacks.stopped(error)
    except KeyboardInterrupt as interrupt:
        result.stopped = result.reason = "interrupted"
        state.callbacks.stopped(interrupt)
    state.close()
    result.seconds = time.monotonic() - began
    return result


class _Run:
    def __init__(
        self,
        store: Store,
        harness: Harness,
        plan: RunPlan,
        callbacks: LearnCallbacks,
    ) -> None:
        self.store, self.harness, self.plan, self.callbacks = store, harness, plan, callbacks
        self.samples = learnable(harness, plan.samples, plan.notify)
        self.keys = [sample_keys(self.samples, n + 1) for n in range(plan.options.epochs)]
        self.branch, finished, self.follows = open_branch(store, plan.branch, {*self.keys[0]})
        self.finished = dict(finished)
        self.result = LearnResult(self.branch, len(self.samples) * plan.options.epochs)
        self.result.bullets_before = len(store.read(self._tip() or "HEAD").bullets)
        self.usage_before = harness.models.usage
        self.dead_calls = 0
        self.gate = Gate(harness, plan.gate) if plan.gate else None
        self.batches = self._batches()
        self.validation = None
        if plan.validation:
            self.validation = Validation(store, plan.validation, self.branch, plan.models)

    def go(self) -> None:
        done = self._count_finished()
        if self.follows and done < self.result.total:
            self.plan.notify(f"{self.follows} was merged or rejected, so it is left as it is")
        self.callbacks.started(self.branch, done, self.result.total)
        if done < self.result.total and not (done and self._tip()):
            self._validate(0)
        for epoch, keys in enumerate(self.keys, 1):
            if self._out_of_patience(keys):
                break
            samples = dict(zip(keys, self.samples, strict=True))
            self._pass(epoch, samples, self._scores(keys))
            later = self.keys[epoch] if epoch < len(self.keys) else ()
            if self._tip() and not any(key in self.finished for key in later):
                # A kill may have come between the last delta and its refine.
                self._hold_budget()
                self._validate(epoch)

    def close(self) -> None:
        result = self.result
        result.commit = result.best_commit = self._tip()
        book = self.store.read(result.commit or "HEAD")
        self.finished.update(book.ledger.samples)
        result.finished = self._count_finished()
        result.scores = [self._scores(keys) for keys in self.keys]
        result.bullets = len(book.bullets)
        result.usage = self.harness.models.usage - self.usage_before
        if self.validation:
            result.validation = self.validation.checkpoints
            best = self.validation.best
            if best and result.stopped in (None, "patience") and best.commit != result.commit:
                result.best_commit = best.commit if best.epoch else None
        if result.learned:
            self.store.gc()

    def _batches(self) -> Batches:
        plan, options, head = self.plan, self.plan.options, self.store.read()
        if head.settings.examples != "none" and not shows_examples(head):
            plan.notify(_NO_EXAMPLES)
        learner = Learner(
            self.harness,
            self.samples,
            [*plan.gate, *(plan.validation.samples if plan.validation else ())],
            rounds=options.rounds or 1,
            quick=options.quick,
            served=head.bullets.keys(),
        )
        for key, sample in zip(self.keys[0], self.samples, strict=True):
            if self.finished.get(key) == 1:
                learner.tryouts.remember(sample)
        return Batches(self.harness, learner, plan.workers, quick=options.quick)

    def _pass(self, epoch: int, samples: dict[str, Sample], scores: list[float]) -> None:
        pending = deque(pair for pair in samples.items() if pair[0] not in self.finished)
        postponed: list[tuple[str, Sample]] = []
        while pending:
            book = self.store.read_with_rejections(self._tip() or "HEAD")
            batch = self._next_batch(pending, book)
            todo = {key: sample for key, sample in batch.items() if key not in book.ledger.samples}
            drawn = self.batches.draw(book, todo)
            if self.harness.crashes.never_answered:
                # An agent that is simply broken must not use up its samples.
                self._stop_if_hopeless(list(drawn.values()))
                postponed += batch.items()
                continue
            pending.extend(postponed)
            postponed.clear()
            before = self.result.learned
            changes = self._land(book, drawn)
            for key, sample in batch.items():
                if not isinstance(result := drawn.get(key), AcegitError):
                    self._finish(key, changes.get(key), scores)
                elif is_fatal(result):
                    continue
                error = str(result) if isinstance(result, CallError) else None
                source = source_of(sample)
                self.result.failures += [Failure(source, error)] if error else []
                running = fmean(scores) if scores else None
                self.callbacks.stepped(
                    _step(Step(source, epoch, None, running, error=error), changes.get(key))
                )
            if any(done.change.bullets for done in changes.values()):
                self._hold_budget()
            self._stop_if_hopeless(list(drawn.values()))
            if self.result.learned // _GC_EVERY > before // _GC_EVERY:
                self.store.gc()
        self.harness.crashes.require_an_answer()

    def _next_batch(self, pending: deque[tuple[str, Sample]], book: Snapshot) -> dict[str, Sample]:
        attempts = self.gate.attempts(book) if self.gate else 0
        size = self.batches.size(
            min(self.plan.options.batch or 1, len(pending)), pending[0][1], attempts
        )
        if self.dead_calls < _SUSPICIOUS:
            return dict(pending.popleft() for _ in range(size))
        # A few bad rows side by side must not pass for a dead server: try one far from them.
        key, sample = pending[len(pending) // 2]
        del pending[len(pending) // 2]
        return {key: sample}

    def _land(self, book: Snapshot, drawn: dict[str, Drawn]) -> dict[str, Committed]:
        lessons = {key: result for key, result in drawn.items() if isinstance(result, Lesson)}
        if self.gate and (trial := with_lessons(book, lessons)):
            self.callbacks.validating(self.gate.attempts(book))
            ruling = self.gate.judge(book, trial, self.callbacks.scored)
            self.result.gate.append(ruling)
            self.callbacks.ruled(ruling)
            if not ruling.passed:
                lessons = {key: held_back(lesson, ruling) for key, lesson in lessons.items()}
        plans = plans_for(lessons, book)
        landed = self.store.write_all(plans, self.branch) if plans else []
        return {key: one for key, one in zip(lessons, landed, strict=True) if one}

    def _finish(self, key: str, done: Committed | None, scores: list[float]) -> None:
        if done and done.change.record:
            self.result.learned += 1
            self.finished[key] = done.change.record.score
        else:
            self.finished[key] = self.store.read(self._tip() or "HEAD").ledger.samples.get(key)
        if (score := self.finished[key]) is not None:
            scores.append(score)

    def _stop_if_hopeless(self, drawn: list[Drawn]) -> None:
        errors = [result for result in drawn if isinstance(result, AcegitError)]
        for error in filter(is_fatal, errors):
            raise error
        if len(errors) < len(drawn) or any(isinstance(error, ReplyError) for error in errors):
            self.dead_calls = 0
        elif errors:
            # However large a batch is, its failure only raises suspicion.
            self.dead_calls += min(len(errors), max(1, _SUSPICIOUS - self.dead_calls))
            if self.dead_calls >= _DEAD:
                raise AcegitError(f"{_DEAD} calls in a row failed, the last with: {errors[-1]}")

    def _out_of_patience(self, keys: list[str]) -> bool:
        patience = self.plan.options.patience
        if not (patience and self.validation) or any(key in self.finished for key in keys):
            return False
        if self.validation.epochs_without_gain >= patience:
            self.result.stopped = "patience"
            self.result.reason = f"validation has not risen for {counted(patience, 'epoch')}"
        return self.result.stopped is not None

    def _hold_budget(self) -> None:
        if refined := hold_budget(self.store, self.branch):
            self.plan.notify(f"over the budget. {refined.change.subject}")

    def _validate(self, epoch: int) -> None:
        commit = self._tip() or self.store.git.resolve("HEAD")
        if self.validation and not self.validation.has(commit):
            self.callbacks.validating(len(self.validation.samples))
            self.callbacks.validated(self.validation.measure(commit, epoch, self.callbacks.scored))

    def _tip(self) -> str | None:
        return self.store.git.find(f"refs/heads/{self.branch}")

    def _count_finished(self) -> int:
        return sum(key in self.finished for keys in self.keys for key in keys)

    def _scores(self, keys: list[str]) -> list[float]:
        return [score for key in keys if (score := self.finished.get(key)) is not None]


def _step(step: Step, done: Committed | None) -> Step:
    if not done or not (record := done.change.record):
        return step
    return replace(
        step,
        score=record.score,
        commit=done.commit,
        added=dict(record.added),
        updated=dict(record.updated),
        removed=dict(record.removed),
        votes={
            vote.bullet_id: "harmful" if vote.harmful else "helpful"
            for vote in record.votes
            if vote.helpful or vote.harmful
        },
        notices=done.change.notices,
    )
