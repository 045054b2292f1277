"""Tasks done with playbooks that exist only in memory, and the experiments made of them."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial
from itertools import cycle, islice
from math import inf
from random import Random
from statistics import fmean
from typing import NamedTuple

from acegit.data.sample import Sample
from acegit.errors import AcegitError, CallError
from acegit.evaluate.effects import Effect, findings, random_masks
from acegit.evaluate.harness import Harness
from acegit.evaluate.stats import MOST_FAILED, e_value, is_futile
from acegit.parallel import CircuitBreaker, try_each
from acegit.playbook.snapshot import Snapshot

Variant = Callable[[Collection[str]], Snapshot]
"""The playbook without these parts."""
Trial = tuple[Callable[[], Snapshot], Sample]
"""The playbook is built when its turn comes, because thousands would not fit in memory."""
Pair = Callable[[int], tuple[Trial, Trial]]
"""For a sample's index: its trial with the suspect, and without."""

FALSE_ALARMS = 0.01
"""The most that the chance may be, in one experiment, of confirming harm where there is none."""
_MOST_SUSPECTS = 10
_PAIRS_AT_ONCE = 2
_MOST_ROUNDS = 4
_FEWEST_TO_PERTURB = 4


class PairedTest(NamedTuple):
    differences: dict[int, list[float]]
    """By the sample's index: the suspect's score minus the other's."""
    confirmed: bool


class Trials:
    """Counts the calls. `tick` hears of each, on the caller's thread."""

    def __init__(
        self, harness: Harness, tick: Callable[[], object] = lambda: None, seed: int = 0
    ) -> None:
        self.harness, self.chance = harness, Random(seed)
        self.calls = self.errors = 0
        self._tick = tick
        self._breaker = CircuitBreaker()

    def run(self, trials: Sequence[Trial]) -> list[float | None]:
        """Return each trial's score, or None where a call failed."""
        scores: list[float | None] = []
        first_error = None
        for result in try_each(self._one, trials, self.harness.workers, self._breaker):
            self.calls += 1
            self._tick()
            if isinstance(result, CallError):
                self.errors += 1
                first_error = first_error or result
                scores.append(None)
            else:
                scores.append(result)
        self.harness.crashes.require_an_answer()
        if first_error and self.errors == self.calls:
            raise AcegitError(f"every call failed, the first with: {first_error}")
        if first_error and (self._breaker.tripped or self.errors > MOST_FAILED * self.calls):
            raise AcegitError(
                f"{self.errors} of {self.calls} calls failed, too many to measure by: {first_error}"
            )
        return scores

    def scores(self, book: Snapshot, samples: Sequence[Sample]) -> list[float | None]:
        found = self.run([(lambda: book, sample) for sample in samples])
        if all(score is None for score in found):
            raise AcegitError(f"every call failed at {book.commit[:12]}")
        return found

    def differences(self, pairs: Sequence[tuple[Trial, Trial]]) -> list[float | None]:
        scores = self.run([trial for pair in pairs for trial in pair])
        both = zip(scores[::2], scores[1::2], strict=True)
        return [None if a is None or b is None else a - b for a, b in both]

    def repeat(self, pair: Pair, by_sample: dict[int, list[float]]) -> None:
        """Add one more difference to each sample's."""
        found = self.differences([pair(index) for index in by_sample])
        for row, difference in zip(by_sample.values(), found, strict=True):
            row += [] if difference is None else [difference]

    def perturb(self, ids: Sequence[str]) -> set[str]:
        """Pick a random bullet to drop from a repeat, if there are enough.

        At temperature 0 the same prompt makes the same slip, and repeating it would pass
        for evidence. Real harm survives a small change of the prompt.
        """
        return {self.chance.choice(ids)} if len(ids) >= _FEWEST_TO_PERTURB else set()

    def paired_test(
        self,
        pair: Pair,
        samples: Sequence[int],
        odds: float,
        until: float = inf,
    ) -> PairedTest:
        """Go round the samples until the first of each pair has lost at these odds, or will not.

        `until` is the count of calls that must not be passed.
        """
        by_sample: dict[int, list[float]] = {index: [] for index in samples}
        seen: list[float] = []
        turns = cycle(samples)
        while e_value(seen) < odds:
            if is_futile(seen) or self.calls + 2 * _PAIRS_AT_ONCE > until:
                return PairedTest(by_sample, False)
            batch = list(islice(turns, _PAIRS_AT_ONCE))
            found = self.differences([pair(index) for index in batch])
            for index, difference in zip(batch, found, strict=True):
                seen.append(difference or 0.0)
                by_sample[index] += [] if difference is None else [difference]
        return PairedTest(by_sample, True)

    def _one(self, trial: Trial) -> float:
        book, sample = trial[0](), trial[1]
        done = [self.harness.attempt(book, sample, n) for n in range(self.harness.trials)]
        if not (scores := [one.score for one in done if one.score is not None]):
            raise CallError(f"{sample.place}: the judge gave no score")
        return fmean(scores)


def without(book: Snapshot, ids: Collection[str]) -> Snapshot:
    if not ids:
        return book
    return replace(book, commit="", bullets={i: b for i, b in book.bullets.items() if i not in ids})


def measure_effects(
    trials: Trials,
    ids: Sequence[str],
    variant: Variant,
    samples: Sequence[Sample],
    passes: int,
    until: float = inf,
) -> list[Effect]:
    """The effect of each part, the worst first.

    Random halves raise suspicions, and fresh calls try them. Here `harmful` means that a part
    hurts some samples; its interval tells whether it makes up for that on others.
    """
    masks = [random_masks(len(ids), passes, trials.chance) for _ in samples]

    def half(sample_masks: list[int], turn: int) -> Snapshot:
        return variant(
            {i for i, mask in zip(ids, sample_masks, strict=True) if not mask >> turn & 1}
        )

    cases = list(zip(masks, samples, strict=True))
    scores = trials.run([(partial(half, h, turn), s) for turn in range(passes) for h, s in cases])
    found = findings(ids, masks, [scores[row :: len(samples)] for row in range(len(samples))])
    effects = {finding.id: finding.effect for finding in found}
    found.sort(key=lambda finding: finding.plain_sum)
    suspects = [finding for finding in found if finding.hurt_samples][:_MOST_SUSPECTS]
    accused = [finding.id for finding in suspects]
    bystanders = [i for i in ids if i not in accused]

    def pair(suspect: str, index: int) -> tuple[Trial, Trial]:
        # One suspect may hide another's harm, or need it: so each is there half of the time.
        gone = {i for i in accused if i != suspect and trials.chance.random() < 0.5}
        gone |= trials.perturb(bystanders)
        sample = samples[index]
        return (partial(variant, gone), sample), (partial(variant, gone | {suspect}), sample)

    for finding in suspects:
        odds = len(suspects) / FALSE_ALARMS
        test = trials.paired_test(partial(pair, finding.id), finding.hurt_samples, odds, until)
        effect = finding.retried(*test).effect
        # A few pairs show that it hurts. It may take more to show by how much.
        for _ in range(_MOST_ROUNDS if test.confirmed else 0):
            if effect.high < 0 or trials.calls + 2 * len(test.differences) > until:
                break
            trials.repeat(partial(pair, finding.id), test.differences)
            effect = finding.retried(*test).effect
        effects[finding.id] = effect._replace(harmful=test.confirmed)
    return sorted(effects.values(), key=lambda effect: (effect.effect, effect.id))
