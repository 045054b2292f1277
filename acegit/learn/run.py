"""A run: the three roles over a file of samples, one commit for each, on a branch."""

import time
from collections import deque
from dataclasses import replace
from statistics import fmean

from acegit.ace.case import Proposal
from acegit.ace.examples import shows_examples
from acegit.ace.group import is_fatal
from acegit.ace.loop import Learner
from acegit.data.sample import Sample, source_of
from acegit.errors import AcegitError
from acegit.evaluate.harness import Harness
from acegit.learn.batch import Batches, SteadyCounters
from acegit.learn.commit import hold_budget, plans_for
from acegit.learn.gate import Gate, held_back, with_lessons
from acegit.learn.options import RunPlan
from acegit.learn.results import Failure, LearnCallbacks, LearnResult, Step
from acegit.learn.samples import learnable, sample_keys
from acegit.learn.validation import Validation
from acegit.models.spend_limit import LimitReached
from acegit.parallel import CircuitBreaker
from acegit.playbook.ledger import Record
from acegit.playbook.snapshot import Snapshot
from acegit.store.branches import open_branch
from acegit.store.store import Committed, Store
from acegit.text import counted

_NO_EXAMPLES = (
    "templates/context.j2 does not print `bullet.example`, so lessons get no worked examples; "
    "print it there, or set `learn: {examples: false}`"
)
# Failed calls in a row: first we try a sample far from them, then we give up.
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
        self.breaker = CircuitBreaker(_DEAD)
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
        is_resumed = done and self._tip()
        if done < self.result.total and not is_resumed:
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
        pairs = zip(self.keys[0], self.samples, strict=True)
        finished = [sample for key, sample in pairs if key in self.finished]
        learner = Learner(
            SteadyCounters(self.harness),
            self.harness.models,
            self.samples,
            [*plan.gate, *(plan.validation.samples if plan.validation else ())],
            rounds=options.rounds,
            quick=options.quick,
            served=head.bullets.keys(),
            # An online score is fair only if no lesson has seen a later sample.
            known=finished if options.online else None,
        )
        return Batches(self.harness, learner, plan.workers, quick=options.quick)

    def _pass(self, epoch: int, samples: dict[str, Sample], scores: list[float]) -> None:
        pending = deque(pair for pair in samples.items() if pair[0] not in self.finished)
        postponed: list[tuple[str, Sample]] = []
        while pending:
            book = self.store.read_with_rejections(self._tip() or "HEAD")
            batch = self._next_batch(pending, book)
            todo = {key: sample for key, sample in batch.items() if key not in book.ledger.samples}
            results = self.batches.learn(book, todo)
            if self.harness.crashes.never_answered:
                # An agent that is simply broken must not use up its samples.
                postponed += batch.items()
            else:
                pending.extend(postponed)
                postponed.clear()
                commits = self._commit(book, results)
                for key, sample in batch.items():
                    step = Step(source_of(sample), epoch)
                    self._report(key, step, results.get(key), commits.get(key), scores)
                self._tidy(list(commits.values()))
            self._stop_if_hopeless(list(results.values()))
        self.harness.crashes.require_an_answer()

    def _next_batch(self, pending: deque[tuple[str, Sample]], book: Snapshot) -> dict[str, Sample]:
        attempts = self.gate.attempts(book) if self.gate else 0
        wanted = min(self.plan.options.batch or 1, len(pending))
        size = self.batches.size(wanted, pending[0][1], attempts)
        if self.breaker.failures < _SUSPICIOUS:
            return dict(pending.popleft() for _ in range(size))
        # A few bad rows side by side must not pass for a dead server.
        key, sample = pending[len(pending) // 2]
        del pending[len(pending) // 2]
        return {key: sample}

    def _commit(
        self, book: Snapshot, results: dict[str, Proposal | AcegitError]
    ) -> dict[str, Committed]:
        proposals = {key: one for key, one in results.items() if isinstance(one, Proposal)}
        if not proposals:
            return {}
        trial = with_lessons(book, proposals) if self.gate else None
        if self.gate and trial:
            self.callbacks.validating(self.gate.attempts(book))
            outcome = self.gate.judge(book, trial, self.callbacks.scored)
            self.result.gate.append(outcome)
            self.callbacks.ruled(outcome)
            if not outcome.passed:
                proposals = {key: held_back(one, outcome) for key, one in proposals.items()}
        commits = self.store.write_all(plans_for(proposals, book), self.branch)
        return {key: one for key, one in zip(proposals, commits, strict=True) if one}

    def _report(
        self,
        key: str,
        step: Step,
        result: Proposal | AcegitError | None,
        done: Committed | None,
        scores: list[float],
    ) -> None:
        """Count one sample of a batch, and tell the callbacks what came of it."""
        if isinstance(result, AcegitError):
            if is_fatal(result):
                return
            self.result.failures.append(Failure(step.source, str(result)))
            step = replace(step, error=str(result))
        elif done and done.change.record:
            self.result.learned += 1
            self.finished[key] = done.change.record.score
            step = _with_commit(step, done, done.change.record)
        else:
            # Another process finished it first.
            self.finished[key] = self.store.read(self._tip() or "HEAD").ledger.samples.get(key)
        score = self.finished.get(key)
        if score is not None:
            scores.append(score)
        self.callbacks.stepped(replace(step, running_score=fmean(scores) if scores else None))

    def _tidy(self, commits: list[Committed]) -> None:
        if any(done.change.bullets for done in commits):
            self._hold_budget()
        learned = self.result.learned
        if learned // _GC_EVERY > (learned - len(commits)) // _GC_EVERY:
            self.store.gc()

    def _stop_if_hopeless(self, results: list[Proposal | AcegitError]) -> None:
        errors = [result for result in results if isinstance(result, AcegitError)]
        for error in filter(is_fatal, errors):
            raise error
        # However large a batch is, its failure only raises suspicion.
        counted_errors = errors[: max(1, _SUSPICIOUS - self.breaker.failures)]
        proposals = [result for result in results if isinstance(result, Proposal)]
        for result in (*counted_errors, *proposals):
            self.breaker.record(result)
        if self.breaker.tripped:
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
        reviewed = self.plan.reviewed and self.branch != self.store.git.current_branch()
        refined = hold_budget(self.store, self.branch, reviewed=reviewed)
        if refined:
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
        scores = map(self.finished.get, keys)
        return [score for score in scores if score is not None]


def _with_commit(step: Step, done: Committed, record: Record) -> Step:
    votes = {}
    for cast in record.votes:
        if cast.harmful:
            votes[cast.bullet_id] = "harmful"
        elif cast.helpful:
            votes[cast.bullet_id] = "helpful"
    return replace(
        step,
        score=record.score,
        commit=done.commit,
        added=dict(record.added),
        updated=dict(record.updated),
        removed=dict(record.removed),
        votes=votes,
        notices=done.change.notices,
    )
