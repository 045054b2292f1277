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

# Each in passes over the data.
_FEWEST_PASSES = 8
_SMALL_PLAYBOOK_PASSES = 15
_MOST_USUAL_PASSES = 40
_MOST_PASSES = 200
_SCREENING_SHARE = 0.72
"""The share of the calls that go to random halves. The rest test the suspects."""
_CALLS_FOR_ONE_SUSPECT = 48


class Budget(NamedTuple):
    calls: int
    samples: Sequence[Sample]
    passes: int
    """How often each sample is done with a random half of the playbook."""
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
        require_new_branch(store, branch)
    setup = without_leaked(setup, [book])
    plan = budget(book, setup.samples, calls)
    on_samples = counted(len(plan.samples), "sample")
    if len(plan.samples) < len(setup.samples):
        on_samples += f" of {len(setup.samples):,}"
    notify(
        f"Budget: at most {plan.calls:,} calls, for {counted(len(book.bullets), 'bullet')} on "
        f"{on_samples}. Leaving out one at a time would take {plan.leave_one_out:,}."
    )
    effects = ablate(store, book, setup, plan, trials)
    if branch is not None and not _remove_harm(store, book, effects, setup.title, branch):
        branch = None
    return AblateResult(tuple(effects), branch, setup.harness.models.usage)


def budget(book: Snapshot, samples: Sequence[Sample], calls: int | None = None) -> Budget:
    """Plan the calls. By default they are a fifth of what leaving out each bullet would take."""
    size = len(book.bullets)
    if not size:
        raise AcegitError(f"{book.name} has no bullet to measure")
    usual_passes = max(_FEWEST_PASSES, min(size, _SMALL_PLAYBOOK_PASSES), size // 5)
    usual = len(samples) * min(usual_passes, _MOST_USUAL_PASSES)
    most = calls or usual
    if most < _FEWEST_PASSES:
        raise AcegitError(f"nothing can be measured in fewer than {_FEWEST_PASSES} calls")
    # One look at many samples tells less than several looks at a few.
    count = min(len(samples), most // _FEWEST_PASSES)
    chosen = [samples[i] for i in sorted(Random(0).sample(range(len(samples)), count))]
    # An even number, so that each bullet is shown in exactly half of the passes.
    passes = min(_MOST_PASSES, 2 * round(most * _SCREENING_SHARE / count / 2))
    if not calls:
        most = max(usual, passes * count + _CALLS_FOR_ONE_SUSPECT)
    return Budget(most, chosen, passes, leave_one_out=(size + 1) * count)


def ablate(
    store: Store, book: Snapshot, setup: EvalSetup, plan: Budget, trials: Trials
) -> list[Effect]:
    """Return each bullet's effect, the worst first. A harmful one hurts more than it helps."""
    ids = [entry.id for entry in book.entries]
    variant = partial(without, book)
    found = measure_effects(trials, ids, variant, plan.samples, plan.passes, plan.calls)
    effects = [effect._replace(harmful=effect.harmful and effect.high < 0) for effect in found]
    SavedScores(store).keep_effects(setup._replace(samples=plan.samples), book, effects)
    return effects


def require_new_branch(store: Store, branch: str) -> None:
    """Refuse a name that is taken or not valid, before any call is paid for."""
    if store.git.find(f"refs/heads/{branch}"):
        raise AcegitError(f"the branch {branch} exists already; name a new one")
    open_branch(store, branch, ())


def _remove_harm(
    store: Store, book: Snapshot, effects: Sequence[Effect], title: str, branch: str
) -> list[Committed]:
    """Remove each harmful bullet that is not pinned, in a commit that can be reverted."""

    def removal(effect: Effect, tip: Snapshot, stamp: Stamp) -> Change:
        reason = (
            f"It changes the score by {effect.effect:+.3f} (95% interval {effect.low:+.3f} to "
            f"{effect.high:+.3f}), measured on {title}."
        )
        change = revert_bullet(tip, effect.id, reason, stamp)
        return replace(change, subject=f"{change.subject} (measured harm)")

    harmful = [e for e in effects if e.harmful and not book.is_fixed(e.id)]
    if not harmful:
        return []
    plans = [partial(removal, effect) for effect in harmful]
    return [landed for landed in store.write_all(plans, branch, book.commit) if landed]
