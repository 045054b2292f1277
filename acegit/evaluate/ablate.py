"""Measure each bullet's effect on the score, for far less than leaving out one at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from random import Random
from typing import NamedTuple

from acegit.data.sample import Sample
from acegit.errors import AcegitError
from acegit.evaluate.effects import Effect
from acegit.evaluate.leakage import without_leaked
from acegit.evaluate.saved_scores import SavedScores
from acegit.evaluate.tasks import EvalSetup
from acegit.evaluate.trials import Trials, measure_effects, without
from acegit.models.base import Usage
from acegit.playbook.change import Change, Stamp
from acegit.playbook.snapshot import Snapshot
from acegit.store.branches import open_branch
from acegit.store.store import Committed, Store
from acegit.store.undo import revert_bullet
from acegit.text import counted

# In passes over the data.
_FEWEST, _SMALL_PLAYBOOK, _MOST, _ENOUGH = 8, 15, 40, 200
_SEARCH_SHARE = 0.72
# In calls: enough to try one suspect, however few the samples are.
_ONE_TRIAL = 48


class Budget(NamedTuple):
    calls: int
    samples: Sequence[Sample]
    passes: int
    """With random halves. The calls that these leave go to trying the suspects."""
    leave_one_out: int


@dataclass(frozen=True)
class AblateResult:
    """Each bullet's effect on the score."""

    effects: tuple[Effect, ...]
    """The worst first. Each has `id`, `effect`, `low` and `high` (a 95% interval), `harmful`."""
    branch: str | None
    """Where the harmful bullets were removed, if a branch was asked for and there were any."""
    usage: Usage


def run_ablation(
    store: Store,
    book: Snapshot,
    setup: EvalSetup,
    trials: Trials,
    calls: int | None,
    branch: str | None,
    notify: Callable[[str], None],
) -> AblateResult:
    """Measure every bullet within `calls`, and remove the harmful ones on `branch`."""
    if branch is not None:
        _require_new_branch(store, branch)
    setup = without_leaked(setup, [book])
    plan = budget(book, setup.samples, calls)
    of_all = f" of {len(setup.samples):,}" * (len(plan.samples) < len(setup.samples))
    notify(
        f"Budget: at most {plan.calls:,} calls, for {counted(len(book.bullets), 'bullet')} on "
        f"{counted(len(plan.samples), 'sample')}{of_all}. "
        f"Leaving out one at a time would take {plan.leave_one_out:,}."
    )
    effects = ablate(store, book, setup, plan, trials)
    removed = branch and _remove_harm(store, book, effects, setup.title, branch)
    return AblateResult(tuple(effects), branch if removed else None, setup.harness.models.usage)


def budget(book: Snapshot, samples: Sequence[Sample], calls: int | None = None) -> Budget:
    """By default a fifth of leave-one-out, within what a small playbook needs and a large one."""
    size = len(book.bullets)
    if not size:
        raise AcegitError(f"{book.name} has no bullet to measure")
    usual = len(samples) * min(_MOST, max(_FEWEST, min(size, _SMALL_PLAYBOOK), size // 5))
    most = calls or usual
    if most < _FEWEST:
        raise AcegitError(f"nothing can be measured in fewer than {_FEWEST} calls")
    # One look at many samples tells less than several looks at a few.
    count = min(len(samples), most // _FEWEST)
    chosen = [samples[i] for i in sorted(Random(0).sample(range(len(samples)), count))]
    passes = min(_ENOUGH, 2 * round(most * _SEARCH_SHARE / count / 2))
    return Budget(
        calls or max(usual, passes * count + _ONE_TRIAL), chosen, passes, (size + 1) * count
    )


def ablate(
    store: Store, book: Snapshot, setup: EvalSetup, plan: Budget, trials: Trials
) -> list[Effect]:
    """The worst first. A bullet is harmful if it is shown to hurt, and more than it helps."""
    ids = [entry.id for entry in book.entries]
    found = measure_effects(
        trials, ids, partial(without, book), plan.samples, plan.passes, plan.calls
    )
    effects = [effect._replace(harmful=effect.harmful and effect.high < 0) for effect in found]
    SavedScores(store).keep_effects(setup._replace(samples=plan.samples), book, effects)
    return effects


def _require_new_branch(store: Store, branch: str) -> None:
    """To be asked before any call is paid for."""
    if store.git.find(f"refs/heads/{branch}"):
        raise AcegitError(f"the branch {branch} exists already; name a new one")
    open_branch(store, branch, ())


def _remove_harm(
    store: Store, book: Snapshot, effects: Sequence[Effect], title: str, branch: str
) -> list[Committed]:
    """One commit for each harmful bullet that is not pinned, so that each can be reverted."""

    def removal(effect: Effect, tip: Snapshot, stamp: Stamp) -> Change:
        reason = (
            f"It changes the score by {effect.effect:+.3f} (95% interval {effect.low:+.3f} to "
            f"{effect.high:+.3f}), measured on {title}."
        )
        change = revert_bullet(tip, effect.id, reason, stamp)
        return replace(change, subject=f"{change.subject} (measured harm)")

    doomed = [effect for effect in effects if effect.harmful and not book.bullets[effect.id].pinned]
    written = (store.write(partial(removal, effect), branch, book.commit) for effect in doomed)
    return [landed for landed in written if landed]
