"""Find a small playbook that scores as well as the whole, and retire the rest on a branch."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from math import ceil, log2
from random import Random
from statistics import fmean
from typing import NamedTuple

from acegit.data.sample import Sample
from acegit.errors import AcegitError
from acegit.evaluate.ablate import require_new_branch
from acegit.evaluate.leakage import without_leaked
from acegit.evaluate.needs import Needs, Run, Steps, side_by_side
from acegit.evaluate.saved_runs import SavedRuns
from acegit.evaluate.stats import paired_interval
from acegit.evaluate.tasks import EvalSetup
from acegit.evaluate.trials import Trials, without
from acegit.models.base import Usage
from acegit.options import spell
from acegit.playbook.change import Change, Stamp
from acegit.playbook.ledger import Record
from acegit.playbook.render import render
from acegit.playbook.retirement import Retirement, Size
from acegit.playbook.snapshot import Snapshot
from acegit.rollout.worth import Worth
from acegit.store.store import Store
from acegit.text import count_tokens, counted, one_line

_FEWEST_ROWS = 10
_FEWEST_HELD_OUT = 5
_HELD_OUT_SHARE = 0.2
# For the estimate of the cost.
_RUNS_FOR_A_ROW = 3
_RUNS_FOR_A_SEARCH = 5
"""Besides those of the binary search itself."""
_INSTRUCTION_TOKENS = 250


class ShrinkRequest(NamedTuple):
    branch: str | None = None
    budget: int | None = None
    calls: int | None = None
    dry_run: bool = False


@dataclass(frozen=True)
class ShrinkResult:
    """What stays, what is retired, and how the smaller playbook scores."""

    branch: str | None
    """None if every bullet stays."""
    kept: tuple[str, ...]
    """The ids of the bullets that stay."""
    retired: tuple[str, ...]
    """The ids of all the others."""
    untouched: tuple[str, ...]
    """The retired bullets that no row touches. A rule for a rare case is among these."""
    sizes: tuple[Size, ...]
    """Each has `bullets`, `tokens` and `score`. The last two are the playbook after and before."""
    interval: tuple[float, float]
    """The 95% interval of the score after, minus the score before."""
    rows: int
    """How many held-out rows the scores are from."""
    calls: int
    """How many tasks were attempted, with those before an interruption."""
    usage: Usage


def shrink(
    store: Store,
    book: Snapshot,
    setup: EvalSetup,
    trials: Trials,
    asked: ShrinkRequest,
    production: Mapping[str, Worth],
    notify: Callable[[str], None],
) -> ShrinkResult | None:
    """Retire what the samples do not need, on a new branch. A dry run returns None.

    Raises:
        AcegitError: The smaller playbook is proven worse on the held-out rows, with no budget.
    """
    branch = asked.branch or f"ace/{book.name}/shrink-{book.commit[:8]}"
    require_new_branch(store, branch)
    store.require_writable()
    setup = without_leaked(setup, [book])
    choosing, held_out = _split(setup)
    pinned = {entry.id for entry in book.entries if book.is_fixed(entry.id)}
    fixed = pinned | _proven(book, production, "better")
    harmful = _proven(book, production, "worse") - pinned
    _require_room(book, fixed, asked.budget)
    notify(_cost(book, setup, len(held_out)))
    if asked.dry_run:
        return None

    runs = SavedRuns(store, book, setup, trials, asked.calls)
    check = _HeldOut(book, fixed, held_out, asked.budget)
    luck = check.score_both_ends(runs)
    needs = Needs(book, fixed, harmful, luck)
    width = setup.harness.workers
    # Where a task can pass by luck, one pass does not show that it has what it needs.
    sweeps = 2 if luck else 1
    side_by_side(map(needs.meet, choosing * sweeps), runs.answer_all, width)
    side_by_side((check.score(needs, row) for row in range(len(held_out))), runs.answer_all, width)
    if luck:
        side_by_side(map(needs.meet, held_out), runs.answer_all, width)
    if runs.reused:
        notify(f"{counted(runs.reused, 'call')} came from a run that was interrupted")

    kept = check.parts(needs)[-1]
    measured = check.result(needs, setup.agent or setup.harness.models.of("generator").name)
    retired = tuple(entry.id for entry in book.entries if entry.id not in kept)
    if not needs.found and not any(size.score for size in measured.sizes):
        runs.discard()
        raise AcegitError(
            "nothing is retired: the held-out rows score 0 even with the whole playbook, so every "
            "bullet would look useless. Check the agent and the scorer with `acegit eval`"
        )
    if retired and measured.high < 0 and asked.budget is None:
        runs.discard()
        raise AcegitError(_too_few_rows(measured))
    seen = needs.touched.union(needs.found, harmful)
    untouched = tuple(i for i in retired if i not in seen)
    reasons = {i: f"Retired: no row of {setup.source} needs it." for i in retired if i in seen}
    for bullet_id in set(needs.found) - kept:
        reasons[bullet_id] = f"Retired to fit {asked.budget:,} tokens, though a row needs it."
    for bullet_id in harmful:
        reasons[bullet_id] = f"Retired for its effect in production: {production[bullet_id]}."
    apart = dict.fromkeys(untouched, f"Retired: no row of {setup.source} touches it.")
    plans = [
        partial(_retire, reasons, measured),
        partial(_retire, apart, measured._replace(untouched=True)),
    ]
    if retired:
        store.write_all(plans, branch, book.commit)
    runs.discard()
    return ShrinkResult(
        branch if retired else None,
        tuple(entry.id for entry in book.entries if entry.id in kept),
        retired,
        untouched,
        measured.sizes,
        (measured.low, measured.high),
        measured.rows,
        trials.calls,
        setup.harness.models.usage,
    )


class _HeldOut:
    """Scores parts of the playbook on rows that they were not chosen by.

    Once a row is scored, it helps to choose too. Otherwise a bullet that only held-out rows need
    would be retired, although the data shows its use.
    """

    def __init__(
        self, book: Snapshot, fixed: Collection[str], rows: Sequence[Sample], budget: int | None
    ) -> None:
        self._book = book
        self._fixed = frozenset(fixed)
        self._rows = rows
        self._budget = budget
        self._scores: list[dict[str, float]] = [{} for _ in rows]

    def score_both_ends(self, runs: SavedRuns) -> float:
        """Score the whole playbook and the fixed bullets alone, and return the latter's score."""
        for name, shown in (("whole", frozenset(self._book.bullets)), ("none", self._fixed)):
            answers = runs.answer_all([Run(row, shown) for row in self._rows])
            for scores, answer in zip(self._scores, answers, strict=True):
                if answer:
                    scores[name] = answer.score
        return fmean(scores.get("none", 0.0) for scores in self._scores)

    def score(self, needs: Needs, row: int) -> Steps[None]:
        sample = self._rows[row]
        for name, shown in zip(("half", "lean"), self.parts(needs), strict=True):
            answer = yield Run(sample, shown)
            if answer:
                self._scores[row][name] = answer.score
        yield from needs.meet(sample)

    def parts(self, needs: Needs) -> tuple[frozenset[str], frozenset[str]]:
        """Return the ids in the more used half of the smaller playbook, and in all of it."""
        best = needs.most_used_first()
        while self._budget and _tokens(self._book, self._fixed.union(best)) > self._budget:
            best.pop()
        return self._fixed.union(best[: len(best) // 2]), self._fixed.union(best)

    def result(self, needs: Needs, model: str) -> Retirement:
        half, lean = self.parts(needs)
        parts = {"none": self._fixed, "half": half, "lean": lean, "whole": self._book.bullets}
        complete = [scores for scores in self._scores if len(scores) == len(parts)]
        if not complete:
            raise AcegitError("a call failed on every held-out row; run it again to go on")
        if half == self._fixed:
            del parts["half"]
        if lean == self._fixed:
            del parts["none"]
        sizes = []
        for name, ids in parts.items():
            score = round(fmean(scores[name] for scores in complete), 3)
            sizes.append(Size(len(ids), _tokens(self._book, ids), score))
        low, high = paired_interval([scores["lean"] - scores["whole"] for scores in complete])
        return Retirement(model, len(complete), tuple(sizes), round(low, 3), round(high, 3))


def _split(setup: EvalSetup) -> tuple[list[Sample], list[Sample]]:
    """Return the rows to choose by, and the held-out ones. A repeated task counts once."""
    rows = list({(sample.input, sample.scope): sample for sample in setup.samples}.values())
    if len(rows) < _FEWEST_ROWS:
        raise AcegitError(
            f"{setup.source} has {counted(len(rows), 'different task')}; to choose bullets by "
            f"some and confirm them on others, shrinking needs at least {_FEWEST_ROWS}"
        )
    Random(0).shuffle(rows)
    count = max(_FEWEST_HELD_OUT, round(_HELD_OUT_SHARE * len(rows)))
    return rows[count:], rows[:count]


def _proven(book: Snapshot, production: Mapping[str, Worth], verdict: str) -> set[str]:
    return {i for i, worth in production.items() if worth.verdict == verdict and i in book.bullets}


def _tokens(book: Snapshot, ids: Iterable[str]) -> int:
    return count_tokens(render(without(book, book.bullets.keys() - ids)).strip())


def _require_room(book: Snapshot, fixed: set[str], budget: int | None) -> None:
    if fixed == book.bullets.keys():
        raise AcegitError(f"{book.name} has no bullet that could be retired")
    if budget is not None and _tokens(book, fixed) > budget:
        raise AcegitError(
            f"the bullets that are pinned or proven in production take {_tokens(book, fixed):,} "
            f"tokens, more than {spell('budget')} allows"
        )


def _cost(book: Snapshot, setup: EvalSetup, held_out: int) -> str:
    """Estimate the cost, from no bullet being needed to one for every row."""
    rows, bullets = len(setup.samples), len(book.bullets)
    fewest = rows + 4 * held_out
    searching = min(rows, bullets) * (ceil(log2(bullets)) + _RUNS_FOR_A_SEARCH)
    most = _RUNS_FOR_A_ROW * rows + 4 * held_out + searching
    each = setup.harness.trials
    task = _INSTRUCTION_TOKENS + fmean(count_tokens(sample.input) for sample in setup.samples)
    tokens = most * each * (task + _tokens(book, book.bullets) / 2)
    return (
        f"Cost: {fewest * each:,} calls if no bullet is needed, and up to about {most * each:,} "
        f"calls and {round(int(tokens), -3):,} tokens, for {counted(bullets, 'bullet')} on "
        f"{counted(rows, 'row')}."
    )


def _too_few_rows(measured: Retirement) -> str:
    after, before = measured.sizes[-2:]
    return (
        f"nothing is retired: on {counted(measured.rows, 'held-out row')} the score fell from "
        f"{before.score:.2f} to {after.score:.2f}, beyond noise. New rows still need bullets that "
        f"the others did not. Give more rows, or accept a loss with {spell('budget')}"
    )


def _retire(
    reasons: Mapping[str, str], measured: Retirement, book: Snapshot, stamp: Stamp
) -> Change | None:
    if not reasons:
        return None
    subject = f"Retire {counted(len(reasons), 'bullet')}"
    if measured.untouched:
        subject += " that no row touches"
    after, before = measured.sizes[-2:]
    lines = [
        f"On {counted(measured.rows, 'held-out row')}, {counted(after.bullets, 'bullet')} scored "
        f"{after.score:.2f}, and all {before.bullets:,} scored {before.score:.2f}. "
        "A retired bullet is not rejected, and may be learned again.",
        "",
    ]
    lines += [f"{i}: {one_line(book.bullets[i].content, 100)}" for i in reasons]
    record = Record(stamp.id, stamp.at(), removed=reasons, retirement=measured)
    return Change(subject, "\n".join(lines), record, dict.fromkeys(reasons))
