"""A learning run as a program sees it: steps by callback, and failure by exception."""

from collections.abc import Callable
from dataclasses import replace

from acegit.api.keywords import in_keywords
from acegit.data.load import Data
from acegit.errors import CallError
from acegit.evaluate.tasks import TaskOptions
from acegit.learn.options import LearnOptions
from acegit.learn.results import Failure, LearnCallbacks, LearnResult, Step
from acegit.learn.start import learn
from acegit.store.store import Store


class _Callbacks(LearnCallbacks):
    def __init__(self, on_step: Callable[[Step], object] | None) -> None:
        self._on_step = on_step
        self.cause: BaseException | None = None

    def stepped(self, step: Step) -> None:
        if self._on_step:
            self._on_step(replace(step, error=step.error and in_keywords(step.error)))

    def stopped(self, cause: BaseException) -> None:
        self.cause = cause


def learn_or_raise(
    store: Store,
    data: Data,
    tasks: TaskOptions,
    options: LearnOptions,
    on_step: Callable[[Step], object] | None,
) -> LearnResult:
    callbacks = _Callbacks(on_step)
    run = learn(store, data, tasks, options, callbacks)
    if callbacks.cause and run.stopped != "limit":
        if run.commit:
            callbacks.cause.add_note(f"What was learned is on {run.branch}; the same call resumes.")
        raise callbacks.cause
    if run.failures and not run.learned:
        first = run.failures[0]
        raise CallError(f"every sample that was tried failed; {first.source}: {first.error}")
    return replace(
        run,
        reason=run.reason and in_keywords(run.reason),
        notices=list(map(in_keywords, run.notices)),
        failures=[Failure(one.source, in_keywords(one.error)) for one in run.failures],
    )
