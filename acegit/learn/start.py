"""Start a run from the user's options: read the data, name the branch, choose the defaults."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from acegit.data.load import Data
from acegit.data.sample import Sample
from acegit.data.sessions.read import is_likely
from acegit.errors import CallError, UsageError
from acegit.evaluate.harness import Harness
from acegit.evaluate.tasks import TaskOptions
from acegit.learn.corrections import Corrections
from acegit.learn.dry_run import preview
from acegit.learn.options import LearnOptions, RunPlan
from acegit.learn.results import LearnCallbacks, LearnResult, Step
from acegit.learn.scopes import refuse_unnamed_scopes, run_by_scope, without_removed
from acegit.learn.sessions import gather_samples
from acegit.models.spend_limit import SpendLimit
from acegit.options import spell
from acegit.store.branches import default_branch
from acegit.store.store import Store

_HOSTED_BATCH = 8


def learn(
    store: Store,
    data: Data,
    tasks: TaskOptions,
    options: LearnOptions,
    callbacks: LearnCallbacks,
    *,
    reviewed: bool = True,
) -> LearnResult:
    """Learn the samples that are not finished yet. What ends it early is in the result."""
    if tasks.ray and (options.max_calls or options.max_tokens):
        limits = f"{spell('max_calls')} and {spell('max_tokens')}"
        raise UsageError(f"{limits} cannot hold Ray's workers back")
    tasks = tasks.for_playbook(store.read())
    if tasks.layout.scope and not store.scope and options.validation is not None:
        raise UsageError(
            f"{spell('validation')} picks one best commit, which several scopes do not have; "
            f"use {spell('gate')}, or learn one scope at a time with {spell('scope')}"
        )
    notices: list[str] = []
    forward = tasks.notify

    def notify(notice: str) -> None:
        notices.append(notice)
        forward(notice)

    tasks = replace(tasks, notify=notify)
    book = store.read()
    samples = gather_samples(store, data, tasks, options.sessions, options.since)
    if not tasks.layout.scope:
        refuse_unnamed_scopes(book, samples)
    samples = without_removed(store, tasks.of_scope(samples), notify)
    held_out = _all_samples(tasks, options.validation)
    gate = _all_samples(tasks, options.gate)
    models = tasks.models.identity(book.settings)
    branch = options.branch
    if branch is None:
        branch = _default_branch(store, data, tasks, options, models)
    if options.dry_run:
        listed = preview(store, tasks, options, samples, [*held_out, *gate], branch)
        total = sum(map(is_likely, samples)) * options.epochs
        return LearnResult(branch, total, notices=notices, dry_run=listed)
    ours = options.in_shard(samples)
    if not ours:
        return LearnResult(branch, 0, notices=notices)
    # From every shard's samples, so that all shards choose the same scorer.
    harness = tasks.harness(store, book, [*samples, *held_out, *gate])
    store.require_writable()
    harness.models.limit = SpendLimit(options.max_calls, options.max_tokens)
    corrections = Corrections(book, harness.models.of("reflector"), models, store.git.state)
    corrections.decide(ours, harness.workers, notify)
    ours = corrections.kept(ours)[: tasks.limit]
    if not ours:
        return LearnResult(branch, 0, usage=harness.models.usage, notices=notices)
    batch = options.batch or _default_batch(harness, tasks, options)
    options = replace(options, batch=batch)
    workers = tasks.roles.concurrency or _default_workers(harness, batch)
    validation = None
    if options.validation is not None:
        validation = tasks.setup_for(harness, held_out, options.validation)
    plan = RunPlan(ours, branch, options, validation, gate, models, workers, notify, reviewed)
    result = run_by_scope(store, harness, plan, callbacks)
    return replace(result, usage=harness.models.usage, notices=notices)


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


def _all_samples(tasks: TaskOptions, data: Data | None) -> list[Sample]:
    if data is None:
        return []
    return tasks.samples(data, whole=True)


def _default_batch(harness: Harness, tasks: TaskOptions, options: LearnOptions) -> int:
    """Return the batch size: 1 if calls would only queue, or if the user's code runs alone."""
    if options.online:
        return 1
    if tasks.roles.concurrency:
        return tasks.roles.concurrency
    if harness.models.hosted and harness.workers > 1 and not tasks.ray:
        return _HOSTED_BATCH
    return 1


def _default_workers(harness: Harness, batch: int) -> int:
    # The embedded model takes one call at a time.
    if harness.models.of("generator").embedded and harness.models.of("reflector").embedded:
        return 1
    return batch


def _default_branch(
    store: Store, data: Data, tasks: TaskOptions, options: LearnOptions, models: str
) -> str:
    settings = [models, options.rounds, options.online, tasks.roles.identity, tasks.layout.identity]
    if options.gate is not None:
        settings.append(_lasting_name(store, tasks.folder, options.gate))
    if store.scope:
        settings.append(store.scope.key)
    name = _lasting_name(store, tasks.folder, data)
    if options.sessions:
        # Without --since, so that a later run goes on where this one ends.
        name = f"{name}+sessions" if data else "sessions"
    branch = default_branch(store.name, name, *settings)
    if options.shard:
        part, parts = options.shard
        return f"{branch}-{part}of{parts}"
    return branch


def _lasting_name(store: Store, folder: Path, data: Data) -> str:
    """Return a name for the data that is the same from any folder, and in any clone."""
    if isinstance(data, str | os.PathLike):
        return _lasting_file_name(store, folder, data)
    names = []
    if isinstance(data, list | tuple):
        for item in data:
            if isinstance(item, str | os.PathLike):
                names.append(_lasting_file_name(store, folder, item))
    return "+".join(names) or "rows"


def _lasting_file_name(store: Store, folder: Path, name: str | os.PathLike[str]) -> str:
    path = folder / Path(name).expanduser()
    path = path.parent.resolve() / path.name
    if name == "-" or path.parent.name == "fd":  # `<(...)`, whose folder holds the process id.
        return "stdin"
    if store.git.root and path.is_relative_to(store.git.root.resolve()):
        return path.relative_to(store.git.root.resolve()).as_posix()
    return path.as_posix()
