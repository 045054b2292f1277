"""Start a run from the user's options: read the data, name the branch, choose the defaults."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from acegit.data.load import Data
from acegit.errors import CallError, UsageError
from acegit.evaluate.harness import Harness
from acegit.evaluate.tasks import TaskOptions
from acegit.learn.dry_run import preview
from acegit.learn.options import LearnOptions, RunPlan
from acegit.learn.results import LearnCallbacks, LearnResult, Step
from acegit.learn.run import run
from acegit.learn.samples import shard_of
from acegit.learn.sessions import gather_samples
from acegit.models.spend_limit import SpendLimit
from acegit.options import spell
from acegit.store.branches import default_branch
from acegit.store.store import Store

_HOSTED_BATCH = 8


def learn(
    store: Store, data: Data, tasks: TaskOptions, options: LearnOptions, callbacks: LearnCallbacks
) -> LearnResult:
    """Learn the samples that are not finished yet. What ends it early is in the result."""
    if tasks.ray and (options.max_calls or options.max_tokens):
        limits = f"{spell('max_calls')} and {spell('max_tokens')}"
        raise UsageError(f"{limits} cannot hold Ray's workers back")
    notices: list[str] = []
    forward = tasks.notify

    def notify(notice: str) -> None:
        notices.append(notice)
        forward(notice)

    tasks, book = replace(tasks, notify=notify), store.read()
    samples = gather_samples(store, data, tasks, options.sessions, options.since)
    held_out, gate = (
        [] if given is None else tasks.samples(given, whole=True)
        for given in (options.validation, options.gate)
    )
    models = tasks.models.identity(book.settings)
    branch = options.branch
    if branch is None:
        branch = _default_branch(store, data, tasks, options, models)
    if options.dry_run:
        listed = preview(
            store, tasks, samples, [*held_out, *gate], branch, options.shard, options.epochs
        )
        return LearnResult(branch, len(samples) * options.epochs, notices=notices, dry_run=listed)
    if not samples:
        return LearnResult(branch, 0, notices=notices)
    # From every shard's samples, so that all shards choose the same scorer.
    harness = tasks.harness(store, book, [*samples, *held_out, *gate])
    if shard := options.shard:
        samples = [sample for sample in samples if shard_of(sample, shard[1]) == shard[0]]
        if not samples:
            return LearnResult(branch, 0)
    store.require_writable()
    harness.models.limit = SpendLimit(options.max_calls, options.max_tokens)
    options = replace(options, batch=options.batch or _default_batch(harness, tasks, options))
    # The embedded model takes one call at a time.
    alone = all(harness.models.of(role).embedded for role in ("generator", "reflector"))
    workers = tasks.roles.concurrency or (1 if alone else options.batch or 1)
    validation = None
    if options.validation is not None:
        validation = tasks.setup_for(harness, held_out, options.validation)
    plan = RunPlan(samples, branch, options, validation, gate, models, workers, notify)
    return replace(run(store, harness, plan, callbacks), notices=notices)


def learn_or_raise(
    store: Store,
    data: Data,
    tasks: TaskOptions,
    options: LearnOptions,
    on_step: Callable[[Step], object] | None,
) -> LearnResult:
    """Run `learn` for a program: pass each step to `on_step`, and raise what ended the run."""
    callbacks = _ProgramCallbacks(on_step)
    result = learn(store, data, tasks, options, callbacks)
    if callbacks.cause and result.stopped != "limit":
        if result.commit:
            note = f"What was learned is on {result.branch}; the same call resumes."
            callbacks.cause.add_note(note)
        raise callbacks.cause
    if result.failures and not result.learned:
        first = result.failures[0]
        raise CallError(f"every sample that was tried failed; {first.source}: {first.error}")
    return result


class _ProgramCallbacks(LearnCallbacks):
    def __init__(self, on_step: Callable[[Step], object] | None) -> None:
        self._on_step = on_step
        self.cause: BaseException | None = None

    def stepped(self, step: Step) -> None:
        if self._on_step:
            self._on_step(step)

    def stopped(self, cause: BaseException) -> None:
        self.cause = cause


def _default_batch(harness: Harness, tasks: TaskOptions, options: LearnOptions) -> int:
    """One at a time where calls would only queue, or where the user's code may not allow more."""
    if options.online:
        return 1
    hosted = harness.models.hosted and harness.workers > 1 and not tasks.ray
    return tasks.roles.concurrency or (_HOSTED_BATCH if hosted else 1)


def _default_branch(
    store: Store, data: Data, tasks: TaskOptions, options: LearnOptions, models: str
) -> str:
    settings = [models, options.rounds, options.online, tasks.roles.identity, tasks.layout.identity]
    if options.gate is not None:
        settings.append(_lasting_name(store, tasks.folder, options.gate))
    name = _lasting_name(store, tasks.folder, data)
    if options.sessions:
        # Without --since, so that a later run goes on where this one ends.
        name = f"{name}+sessions" if data else "sessions"
    branch = default_branch(store.name, name, *settings)
    return branch + ("-{}of{}".format(*options.shard) if options.shard else "")


def _lasting_name(store: Store, folder: Path, data: Data) -> str:
    """Name the data alike from any folder, and in any clone if it is inside the repository."""
    if not isinstance(data, str | os.PathLike):
        listed = data if isinstance(data, list | tuple) else ()
        paths = (item for item in listed if isinstance(item, str | os.PathLike))
        return "+".join(_lasting_name(store, folder, path) for path in paths) or "rows"
    path = folder / Path(data).expanduser()
    path = path.parent.resolve() / path.name
    if data == "-" or path.parent.name == "fd":  # `<(...)`, whose folder holds the process id.
        return "stdin"
    root = store.git.root and store.git.root.resolve()
    return (path.relative_to(root) if root and path.is_relative_to(root) else path).as_posix()
