"""Find the bullets that tasks need, with far fewer runs than measuring every bullet takes.

The tasks take turns. One that passes with the bullets kept so far costs one run. For one that
passes only with the whole playbook, the other bullets are ranked by how likely it is to need them,
and a noisy binary search finds the shortest start of that ranking that makes it pass. The last
bullet of that start is kept. Of two bullets that say the same, only the first is ever reached.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Collection, Generator, Iterable, Sequence
from itertools import accumulate
from random import Random
from typing import NamedTuple, TypeVar

from acegit.data.sample import Sample
from acegit.evaluate.trials import Answer
from acegit.playbook.select import best_matches, ranked
from acegit.playbook.snapshot import Snapshot

_SLIPS = 0.1
"""How often the search takes a task to fail with all that it needs."""
_LEAST_LUCK, _MOST_LUCK = 0.005, 0.1
_SURE_OF_A_BULLET = 0.8
_SURE_OF_NONE = 0.95
"""Higher, because a bullet too few costs score, and one too many only tokens."""
_NEEDS_NO_MORE = (0.15, 0.5, 0.5, 0.5)
"""For each search of one task, the prior probability that it had failed only by chance."""
_MOST_STEPS = 24
_CLOSEST = 3
"""A task touches this many of the bullets that share words with it."""


class Run(NamedTuple):
    """One task, to be done with just these bullets."""

    sample: Sample
    shown: frozenset[str]


T = TypeVar("T")
Steps = Generator[Run, Answer | None, T]
"""Yields each run that it wants, and is sent its answer, or None if the call failed."""


class Needs:
    """The bullets that are kept so far, and the search that adds to them."""

    def __init__(
        self, book: Snapshot, fixed: Iterable[str], barred: Collection[str], luck: float
    ) -> None:
        """The `fixed` bullets are always kept, and the `barred` ones never.

        `luck` is how often a task may pass without a bullet that it needs.
        """
        self._luck = max(_LEAST_LUCK, min(_MOST_LUCK, luck))
        self._book = book
        self._barred = barred
        self.fixed = frozenset(fixed)
        self.found: list[str] = []
        self.touched: set[str] = set()
        """The bullets that an answer cited, or that are close to a task in their words."""
        self._uses: Counter[str] = Counter()
        self._met: set[str] = set()

    @property
    def kept(self) -> frozenset[str]:
        return self.fixed.union(self.found)

    def most_used_first(self) -> list[str]:
        """Return the found bullets. Of equals the earlier leads: common needs show up sooner."""
        return sorted(self.found, key=lambda bullet_id: -self._uses[bullet_id])

    def meet(self, sample: Sample) -> Steps[None]:
        """Keep what this task needs to score as it does with the whole playbook."""
        matching = [entry.id for entry in best_matches(self._book, sample.input)]
        closest = matching[:_CLOSEST]
        self.touched.update(closest)
        chance = Random(f"{sample.digest} {len(self.found)}")
        extra: set[str] = set()
        if sample.digest in self._met:
            extra = _one_of(self._candidates(sample, self.kept, ())[_CLOSEST:], chance)
        self._met.add(sample.digest)
        whole = None
        for needs_no_more in _NEEDS_NO_MORE:
            kept = self.kept
            lean = yield from self._run(sample, kept | extra)
            if lean is None:
                return
            if lean.score < 1 and whole is None:
                whole = yield from self._with_everything(sample, lean.score, chance)
            if whole is None or lean.score >= whole.score:
                used = [i for i in (*lean.cited, *closest) if i in kept]
                self._uses.update(used[:1])
                return
            pass_mark = (lean.score + whole.score) / 2
            candidates = self._candidates(sample, kept, whole.cited)
            hinted = {*whole.cited, *matching}.intersection(candidates)
            belief = _prior(len(candidates), len(hinted), needs_no_more)
            needed = yield from self._search(
                Run(sample, kept), candidates, belief, pass_mark, chance
            )
            if needed is None:
                return
            if self.kept != kept:
                # A task that ran beside this one may have found a bullet that says the same.
                again = yield from self._run(sample, self.kept)
                if again and again.score > pass_mark:
                    return
            if needed not in self.kept:
                self.found.append(needed)

    def _run(self, sample: Sample, shown: Iterable[str]) -> Steps[Answer | None]:
        answer = yield Run(sample, frozenset(shown))
        if answer:
            self.touched.update(answer.cited)
        return answer

    def _with_everything(
        self, sample: Sample, floor: float, chance: Random
    ) -> Steps[Answer | None]:
        """Return an answer with the whole playbook that beats `floor`, if two tries give one."""
        everything = self._book.bullets.keys() - self._barred
        unlikely = self._candidates(sample, self.kept, ())[_CLOSEST:]
        for shown in (everything, everything - _one_of(unlikely, chance)):
            answer = yield from self._run(sample, shown)
            if answer and answer.score > floor:
                return answer
        return None

    def _candidates(self, sample: Sample, kept: Collection[str], cited: Sequence[str]) -> list[str]:
        """Return the bullets that might be added, the likeliest first."""
        by_words = [entry.id for entry in ranked(self._book, sample.input)]
        in_order = dict.fromkeys([*cited, *by_words])
        return [i for i in in_order if i not in kept and i not in self._barred]

    def _search(
        self,
        failed: Run,
        candidates: Sequence[str],
        belief: Sequence[float],
        pass_mark: float,
        chance: Random,
    ) -> Steps[str | None]:
        """Return the next bullet that the task needs, by probabilistic bisection (Horstein)."""
        for _ in range(_MOST_STEPS):
            if belief[0] >= _SURE_OF_NONE or max(belief[1:]) >= _SURE_OF_A_BULLET:
                break
            count = _best_split(belief)
            unlikely = _one_of(candidates[count + _CLOSEST :], chance)
            shown = failed.shown.union(candidates[:count], unlikely)
            answer = yield from self._run(failed.sample, shown)
            if answer:
                belief = _updated(belief, count, answer.score > pass_mark, self._luck)
        needed = belief.index(max(belief))
        return candidates[needed - 1] if needed else None


def _one_of(ids: Sequence[str], chance: Random) -> set[str]:
    """Pick a bullet to vary a prompt by. At temperature 0, one prompt always slips alike."""
    return {chance.choice(ids)} if ids else set()


def _prior(candidates: int, hinted: int, none: float) -> list[float]:
    """Return, for each count from 0, the probability that the task needs that many candidates.

    Of what `none` leaves, half goes to the first `hinted` by their rank, and half to all alike.
    """
    weights = [1 / candidates] * candidates if candidates else []
    by_rank = _normalised([1 / rank**2 for rank in range(1, hinted + 1)])
    for place, weight in enumerate(by_rank):
        weights[place] += weight
    needs_more = [(1 - none) * weight for weight in _normalised(weights)]
    return _normalised([none, *needs_more])


def _best_split(belief: Sequence[float]) -> int:
    """Return the count of candidates with which a pass is nearest to an even chance."""
    enough = list(accumulate(belief))[:-1]
    above = min(bisect_left(enough, 0.5), len(enough) - 1)
    return min((max(0, above - 1), above), key=lambda count: abs(enough[count] - 0.5))


def _updated(belief: Sequence[float], count: int, passed: bool, luck: float) -> list[float]:
    if_enough = 1 - _SLIPS if passed else _SLIPS
    if_too_few = luck if passed else 1 - luck
    weights = [weight * if_enough for weight in belief[: count + 1]]
    weights += [weight * if_too_few for weight in belief[count + 1 :]]
    return _normalised(weights)


def _normalised(weights: Sequence[float]) -> list[float]:
    total = sum(weights)
    return [weight / total for weight in weights]


def side_by_side(
    tasks: Iterable[Steps[None]],
    answer_all: Callable[[Sequence[Run]], Sequence[Answer | None]],
    width: int,
) -> None:
    """Advance up to `width` tasks in step, so that the result does not depend on timing."""
    waiting = iter(tasks)
    active: dict[Steps[None], Run] = {}
    while True:
        while len(active) < width and (task := next(waiting, None)):
            active[task] = next(task)
        if not active:
            return
        answers = answer_all(list(active.values()))
        for task, answer in zip(list(active), answers, strict=True):
            try:
                active[task] = task.send(answer)
            except StopIteration:
                del active[task]
