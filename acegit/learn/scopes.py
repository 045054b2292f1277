"""Learn from samples of several scopes: one run for each, one after the other, on one branch.

Each run has a learner of its own, so no prompt holds the samples or the lessons of two scopes.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

from acegit.data.sample import Sample, by_scope
from acegit.errors import InputError
from acegit.evaluate.harness import Harness
from acegit.learn.options import RunPlan
from acegit.learn.results import LearnCallbacks, LearnResult
from acegit.learn.run import run
from acegit.learn.samples import learnable
from acegit.options import spell
from acegit.playbook.scope import LONGEST_SCOPE, Scope
from acegit.playbook.snapshot import Snapshot
from acegit.store.scopes import label, removed_at
from acegit.store.store import Store
from acegit.text import counted, one_line

_SHORTEST_NUMBER = 4


def refuse_unnamed_scopes(book: Snapshot, samples: Sequence[Sample]) -> None:
    """Raise if a column names the playbook's scopes, but was not given as the scope column.

    One forgotten flag would otherwise teach every customer what belongs to each.
    """
    layers = [layer for layer in (*book.bases, book) if layer.scopes]
    if not layers:
        return
    for sample in samples:
        for column, value in sample.row.items():
            name = str(value).strip() if isinstance(value, str | int) else ""
            if not _is_telling(name, sample):
                continue
            key = Scope.named(name).key
            if key != book.scope and any(key in layer.scopes for layer in layers):
                raise InputError(
                    sample.place,
                    None,
                    f"`{one_line(str(column), 40)}` names the scope {one_line(name, 80)!r}, whose "
                    f"lessons would go to others; give {spell('scope_column', str(column))}, "
                    "or take the column out",
                )


def _is_telling(name: str, sample: Sample) -> bool:
    """Whether a cell that equals a scope's name does so by more than chance."""
    if name.isdigit() and len(name) < _SHORTEST_NUMBER:
        return False
    return 0 < len(name) <= LONGEST_SCOPE and name not in (sample.input, sample.label)


def without_removed(
    store: Store, samples: Sequence[Sample], notify: Callable[[str], None]
) -> list[Sample]:
    """Leave out the samples of the scopes that were removed, and say so."""
    if not any(sample.scope for sample in samples):
        return list(samples)
    removed = removed_at(store, store.git.resolve("HEAD"))
    kept = []
    for scope, some in by_scope(samples).items():
        if scope and scope.key in removed:
            notify(f"the scope {label(scope)} was removed: {counted(len(some), 'sample')} left out")
        else:
            kept += some
    return kept


def run_by_scope(
    store: Store, harness: Harness, plan: RunPlan, callbacks: LearnCallbacks
) -> LearnResult:
    """Do what `run` does, for each scope of the samples. What stops one run stops the rest."""
    if not any(sample.scope for sample in (*plan.samples, *plan.gate)):
        return run(store, harness, plan, callbacks)
    gates = by_scope(plan.gate)
    total = LearnResult(plan.branch, 0, scores=[[] for _ in range(plan.options.epochs)])
    for scope, samples in by_scope(learnable(harness, plan.samples, plan.notify)).items():
        if total.stopped:
            total.total += len(samples) * plan.options.epochs
            continue
        gate = list(gates.get(None, ()))
        if scope:
            plan.notify(f"Scope {label(scope)}:")
            gate += gates.get(scope, ())
        if plan.gate and not gate:
            plan.notify("the gate has no row for these samples, so it holds nothing back")
        layer = store.scoped(scope)
        result = run(layer, harness, replace(plan, samples=samples, gate=gate), callbacks)
        inherited = len(layer.read(result.commit or "HEAD").inherited)
        _add(total, result, inherited)
    return total


def _add(total: LearnResult, part: LearnResult, inherited: int) -> None:
    if part.commit or not total.commit:
        total.branch = part.branch
        total.commit = total.best_commit = part.commit
    total.total += part.total
    total.learned += part.learned
    total.finished += part.finished
    total.failures += part.failures
    for scores, more in zip(total.scores, part.scores, strict=True):
        scores += more
    total.gate += part.gate
    total.bullets_before += part.bullets_before - inherited
    total.bullets += part.bullets - inherited
    total.usage += part.usage
    total.seconds += part.seconds
    total.stopped = part.stopped
    total.reason = part.reason
