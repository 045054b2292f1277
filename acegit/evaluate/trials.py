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
from acegit.evaluate.effects import Effect, Estimate, estimate_effects, random_masks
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


class Answer(NamedTuple):
    score: float
    cited: Sequence[str] = ()
    """The ids of the bullets that it followed."""


class SignTest(NamedTuple):
    differences: dict[int, list[float]]
    """By the sample's index: the suspect's score minus the other's."""
    confirmed: bool


class Trials:
    """Runs trials and counts their calls. It calls `tick` after each, on the caller's thread."""

    def __init__(
        self, harness: Harness, tick: Callable[[], object] = lambda: None, seed: int = 0
    ) -> None:
        self.harness = harness
        self.chance = Random(seed)
        self.calls = 0
        self.errors = 0
        self._tick = tick
        self._breaker = CircuitBreaker()

    def run(self, trials: Sequence[Trial]) -> list[float | None]:
        """Return each trial's score, or None where a call failed."""
        return [answer.score if answer else None for answer in self.answers(trials)]

    def answers(self, trials: Sequence[Trial]) -> list[Answer | None]:
        """Return each trial's answer, or None where a call failed."""
        answers: list[Answer | None] = []
        first_error = None
        for result in try_each(self._answer, trials, self.harness.workers, self._breaker):
            self.calls += 1
            self._tick()
            if isinstance(result, CallError):
                self.errors += 1
                first_error = first_error or result
                answers.append(None)
            else:
                answers.append(result)
        self.harness.crashes.require_an_answer()
        if first_error and self.errors == self.calls:
            raise AcegitError(f"every call failed, the first with: {first_error}")
        if first_error and (self._breaker.tripped or self.errors > MOST_FAILED * self.calls):
            raise AcegitError(
                f"{self.errors} of {self.calls} calls failed, too many to measure by: {first_error}"
            )
        return answers

    def scores(self, book: Snapshot, samples: Sequence[Sample]) -> dict[int, float]:
        """Return the score of each sample whose call worked, by its index."""
        found = self.run([(lambda: book, sample) for sample in samples])
        scores = {index: score for index, score in enumerate(found) if score is not None}
        if not scores:
            raise AcegitError(f"every call failed at {book.commit[:12]}")
        return scores

    def differences(self, pairs: Sequence[tuple[Trial, Trial]]) -> list[float | None]:
        """Return each pair's first score minus its second, or None where a call failed."""
        scores = self.run([trial for pair in pairs for trial in pair])
        differences: list[float | None] = []
        for first, second in zip(scores[::2], scores[1::2], strict=True):
            if first is None or second is None:
                differences.append(None)
            else:
                differences.append(first - second)
        return differences

    def repeat(self, pair: Pair, by_sample: dict[int, list[float]]) -> None:
        """Add one more difference to each sample's."""
        found = self.differences([pair(index) for index in by_sample])
        for row, difference in zip(by_sample.values(), found, strict=True):
            if difference is not None:
                row.append(difference)

    def perturb(self, ids: Sequence[str]) -> set[str]:
        """Pick a random bullet to drop from a repeat, if there are enough.

        At temperature 0 the same prompt makes the same slip, and repeating it would pass
        for evidence. Real harm survives a small change of the prompt.
        """
        if len(ids) < _FEWEST_TO_PERTURB:
            return set()
        return {self.chance.choice(ids)}

    def sign_test(
        self, pair: Pair, samples: Sequence[int], threshold: float, most_calls: float = inf
    ) -> SignTest:
        """Run a sequential sign test on paired attempts, taking the samples in turn.

        It confirms that the first of each pair does worse when the e-value reaches `threshold`.
        It gives up when that is out of reach, or the calls would pass `most_calls`.
        """
        by_sample: dict[int, list[float]] = {index: [] for index in samples}
        seen: list[float] = []
        turns = cycle(samples)
        while e_value(seen) < threshold:
            if is_futile(seen) or self.calls + 2 * _PAIRS_AT_ONCE > most_calls:
                return SignTest(by_sample, confirmed=False)
            batch = list(islice(turns, _PAIRS_AT_ONCE))
            found = self.differences([pair(index) for index in batch])
            for index, difference in zip(batch, found, strict=True):
                seen.append(difference or 0.0)
                if difference is not None:
                    by_sample[index].append(difference)
        return SignTest(by_sample, confirmed=True)

    def _answer(self, trial: Trial) -> Answer:
        make_book, sample = trial
        book = make_book()
        attempts = [self.harness.attempt(book, sample, n) for n in range(self.harness.trials)]
        scores = [attempt.score for attempt in attempts if attempt.score is not None]
        if not scores:
            raise CallError(f"{sample.place}: the judge gave no score")
        cited = [i for attempt in attempts for i in attempt.attempt.bullet_ids]
        return Answer(fmean(scores), cited)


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
    most_calls: float = inf,
) -> list[Effect]:
    """Return the effect of each part of a playbook, the worst first.

    Calls with random halves name the suspects, and fresh calls test them. Here `harmful` means
    that a part hurts some samples; its interval tells whether it makes up for that on others.
    """
    estimates = _screen(trials, ids, variant, samples, passes)
    effects = {estimate.id: estimate.effect for estimate in estimates}
    estimates.sort(key=lambda estimate: estimate.unbiased_sum)
    suspects = [estimate for estimate in estimates if estimate.hurt_tasks][:_MOST_SUSPECTS]
    suspect_ids = [suspect.id for suspect in suspects]
    others = [i for i in ids if i not in suspect_ids]

    def pair_for(suspect: str, index: int) -> tuple[Trial, Trial]:
        # One suspect may hide another's harm, or need it: so each is there half of the time.
        gone = {i for i in suspect_ids if i != suspect and trials.chance.random() < 0.5}
        gone |= trials.perturb(others)
        sample = samples[index]
        return (partial(variant, gone), sample), (partial(variant, gone | {suspect}), sample)

    for suspect in suspects:
        # Bonferroni's correction for testing several suspects.
        threshold = len(suspects) / FALSE_ALARMS
        pair = partial(pair_for, suspect.id)
        effects[suspect.id] = _test_suspect(trials, suspect, pair, threshold, most_calls)
    return sorted(effects.values(), key=lambda effect: (effect.effect, effect.id))


def _screen(
    trials: Trials, ids: Sequence[str], variant: Variant, samples: Sequence[Sample], passes: int
) -> list[Estimate]:
    """Do each sample `passes` times, each time with a random half of the parts."""
    masks = [random_masks(len(ids), passes, trials.chance) for _ in samples]

    def half(sample_masks: list[int], turn: int) -> Snapshot:
        hidden = {i for i, mask in zip(ids, sample_masks, strict=True) if not mask >> turn & 1}
        return variant(hidden)

    todo: list[Trial] = []
    for turn in range(passes):
        for sample_masks, sample in zip(masks, samples, strict=True):
            todo.append((partial(half, sample_masks, turn), sample))
    scores = trials.run(todo)
    by_sample = [scores[index :: len(samples)] for index in range(len(samples))]
    return estimate_effects(ids, masks, by_sample)


def _test_suspect(
    trials: Trials, suspect: Estimate, pair: Pair, threshold: float, most_calls: float
) -> Effect:
    differences, confirmed = trials.sign_test(pair, suspect.hurt_tasks, threshold, most_calls)
    effect = suspect.updated(differences, confirmed).effect
    if not confirmed:
        return effect
    # A few pairs show that it hurts. It may take more to show by how much.
    for _ in range(_MOST_ROUNDS):
        if effect.high < 0 or trials.calls + 2 * len(differences) > most_calls:
            break
        trials.repeat(pair, differences)
        effect = suspect.updated(differences, confirmed).effect
    return effect._replace(harmful=True)
