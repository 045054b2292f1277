"""Find the commit at which the score fell, and the bullets within it.

Both ends are scored on all the data. After that only the samples that fell are asked again,
which is what pays for the repeats that a noisy model needs.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from statistics import fmean

from acegit.data.sample import Sample
from acegit.errors import AcegitError, InputError
from acegit.evaluate.leakage import without_leaked
from acegit.evaluate.saved_scores import SavedScores
from acegit.evaluate.stats import net_change
from acegit.evaluate.tasks import EvalSetup
from acegit.evaluate.trials import FALSE_ALARMS, Pair, Trial, Trials, measure_effects, without
from acegit.playbook.snapshot import Snapshot
from acegit.store import history
from acegit.store.store import Store
from acegit.text import counted

_MOST_RETRIED = 24
_MOST_PROBES = 8
_MOST_REPEATS = 6
_CLEAR_DROP = 2.5
_CLEAR_LEAD = 4
_SEARCHES = 3
_FILES = "settings and templates"


@dataclass
class BisectResult:
    """The `commit` at which the score fell, its guilty `bullets`, and how to `undo` them.

    `commit` is None if the drop is only noise. `good` and `bad` are the scores at the two ends.
    """

    good: list[float]
    bad: list[float]
    fell: list[Sample] = field(default_factory=list)
    """The samples that fall again when they are repeated. Empty if the drop is not real."""
    commit: str | None = None
    subject: str = ""
    merge: str | None = None
    """The merge that brought the commit in."""
    bullets: list[str] = field(default_factory=list)
    before: Snapshot | None = field(default=None, repr=False)
    after: Snapshot | None = field(default=None, repr=False)
    undo: list[tuple[str, ...]] = field(default_factory=list)
    """Commands, as words."""
    partly: bool = False
    """Whether some of the samples fell at another commit."""


def span(store: Store, good: str, bad: str) -> list[str]:
    """The good commit, then those that changed the playbook, along first parents."""
    first, last = store.git.resolve(good), store.git.resolve(bad)
    if not store.git.is_ancestor(first, last):
        hint = "; this clone is shallow, so run `git fetch --unshallow`" * store.git.shallow
        raise AcegitError(f"{good} is not an ancestor of {bad}{hint}")
    if not store.reader.exists(first):
        raise AcegitError(f"there is no playbook {store.name} at {good}; name a later commit")
    walk = ("rev-list", "--first-parent", "--reverse", last, f"^{first}", "--", store.folder)
    return [first, *store.git.text(*walk).split()]


def bisect(
    store: Store,
    line: Sequence[str],
    setup: EvalSetup,
    trials: Trials,
    notify: Callable[[str], None] = lambda notice: None,
) -> BisectResult:
    setup = without_leaked(setup, [store.read(line[0]), store.read(line[-1])])
    return _Search(store, list(line), setup, trials, notify).run()


@dataclass
class _Search:
    store: Store
    line: list[str]
    setup: EvalSetup
    trials: Trials
    notify: Callable[[str], None]
    borders: dict[int, float] = field(default_factory=dict)
    """For each sample that fell, the score halfway between good and bad."""

    def run(self) -> BisectResult:
        good, bad = self.store.read(self.line[0]), self.store.read(self.line[-1])
        high = self._score(good)
        low = self._score(bad) if len(self.line) > 1 else high
        result = BisectResult([s for s in high if s is not None], [s for s in low if s is not None])
        moved = {
            index: (a + b) / 2
            for index, (a, b) in enumerate(zip(high, low, strict=True))
            if a is not None and b is not None and a != b
        }
        fell = self._real_falls(good, bad, {i: (low[i] or 0) < moved[i] for i in moved})
        self.borders = {index: moved[index] for index in fell}
        result.fell = [self.setup.samples[index] for index in sorted(fell)]
        for _ in range(_SEARCHES if fell else 0):
            before, after, probes = self._narrow(fell[:_MOST_PROBES])
            pair = self._pairing(before, after)
            if self.trials.sign_test(pair, probes, _SEARCHES / FALSE_ALARMS).confirmed:
                result.partly = len(probes) < len(fell[:_MOST_PROBES])
                self._blame(result, before, after, probes)
                break
            self.notify(f"{after.commit[:12]} does no worse than the commit before it")
        return result

    def _score(self, book: Snapshot) -> list[float | None]:
        scores = self.trials.scores(book, self.setup.samples)
        given = [score for score in scores if score is not None]
        SavedScores(self.store).keep_score(self.setup, book.commit, given)
        self.notify(f"{book.commit[:12]} scores {fmean(given):.3f}")
        return scores

    def _pairing(self, old: Snapshot, new: Snapshot) -> Pair:
        shared = [entry.id for entry in new.entries if entry.id in old.bullets]

        def pair(index: int) -> tuple[Trial, Trial]:
            gone, sample = self.trials.perturb(shared), self.setup.samples[index]
            return (partial(without, new, gone), sample), (partial(without, old, gone), sample)

        return pair

    def _real_falls(self, good: Snapshot, bad: Snapshot, moved: dict[int, bool]) -> list[int]:
        """The samples that fall again, the surest first, if they outweigh those that rise."""
        if not any(moved.values()):
            return []
        chosen = self.trials.chance.sample(sorted(moved), min(len(moved), _MOST_RETRIED))
        repeats: dict[int, list[float]] = {index: [] for index in chosen}
        pair = self._pairing(good, bad)
        for turn in range(1, _MOST_REPEATS + 1):
            self.trials.repeat(pair, repeats)
            change, error = net_change(list(repeats.values()))
            if change < -_CLEAR_DROP * error:
                falls = {i: fmean(row) for i, row in repeats.items() if row and moved[i]}
                deepest = min(falls.values(), default=0)
                return sorted((i for i in falls if falls[i] < deepest / 2), key=falls.__getitem__)
            if turn > 1 and change >= 0:
                break
        return []

    def _narrow(self, probes: list[int]) -> tuple[Snapshot, Snapshot, list[int]]:
        line = list(self.line)
        while len(line) > 2:
            middle = len(line) // 2
            try:
                if not self.store.reader.exists(line[middle]):
                    raise InputError(self.store.folder, None, "it is not there")
                book = self.store.read(line[middle])
                failing = self._probe(book, probes)
            except InputError as error:
                self.notify(f"{line[middle][:12]} is passed over: {error}")
                self.line.remove(line.pop(middle))
                continue
            line = line[: middle + 1] if failing else line[middle:]
            probes = failing or probes
            left = counted(len(line) - 1, "commit")
            self.notify(f"{book.commit[:12]} is {'bad' if failing else 'good'}; {left} left")
        return self.store.read(line[0]), self.store.read(line[1]), probes

    def _probe(self, book: Snapshot, probes: list[int]) -> list[int]:
        """The probes that have fallen by this commit."""
        lead = dict.fromkeys(probes, 0)
        ids = [entry.id for entry in book.entries]
        for turn in range(1, _MOST_REPEATS + 1):
            dropped = [self.trials.perturb(ids if turn > 1 else ()) for _ in probes]
            tasks = zip(dropped, (self.setup.samples[i] for i in probes), strict=True)
            scores = self.trials.run([(partial(without, book, gone), s) for gone, s in tasks])
            for index, score in zip(probes, scores, strict=True):
                if score is not None:
                    lead[index] += 1 if score < self.borders[index] else -1
            total, calls = sum(lead.values()), turn * len(probes)
            if abs(total) >= max(_CLEAR_LEAD, calls / 2):
                return probes if total > 0 else []
            # Some keep falling and some keep passing: the score fell at more than one commit.
            steady = [index for index in probes if lead[index] == turn]
            if turn >= 3 and len(steady) * 3 >= len(probes):
                return probes if total * 3 > calls else steady
        return probes if sum(lead.values()) > 0 else []

    def _blame(
        self, result: BisectResult, before: Snapshot, after: Snapshot, probes: list[int]
    ) -> None:
        parts = _changed(before, after)
        if len(parts) > 1:
            self.notify(f"{after.commit[:12]} makes {len(parts)} changes; trying them apart")
            samples = [self.setup.samples[index] for index in probes]
            # Enough random halves to tell each change from every other, and more for noise.
            passes = 2 * (len(parts).bit_length() + 1 + 8 // len(samples))
            effects = measure_effects(
                self.trials, parts, partial(_undone, before, after), samples, passes
            )
            parts = [effect.id for effect in effects if effect.harmful]
        result.before, result.after = before, after
        result.bullets = [part for part in parts if part != _FILES]
        sources = {self._source(before, after, bullet_id) for bullet_id in result.bullets}
        commit = result.commit = sources.pop() if len(sources) == 1 else after.commit
        result.merge = after.commit if commit != after.commit else None
        show = ("show", "-s", "--no-show-signature", "--format=%s", commit)
        result.subject = self.store.git.text(*show)
        undo = [self._undo(before, after, part, commit) for part in parts]
        result.undo = list(dict.fromkeys(undo)) or [("acegit", "revert", commit[:12])]

    def _source(self, before: Snapshot, after: Snapshot, bullet_id: str) -> str:
        """Inside a merge, the commit that last wrote the bullet. That costs no call."""
        between = [after.commit, f"^{before.commit}"]
        found = history.commits(self.store, between, f"bullets/{bullet_id}.yaml")
        return next((commit.id for commit in found if len(commit.parents) < 2), after.commit)

    def _undo(self, before: Snapshot, after: Snapshot, part: str, commit: str) -> tuple[str, ...]:
        if part == _FILES:
            is_merge = self.store.git.find(f"{commit}^2")
            return ("git", "revert", *(("-m", "1") if is_merge else ()), commit[:12])
        old, new = before.bullets.get(part), after.bullets.get(part)
        if old is None or new is None:
            return "acegit", "restore" if old else "revert", part
        by_delta = new.origin != old.origin and new.origin in after.ledger.stored
        return "acegit", "revert", new.origin if by_delta else commit[:12]


def _changed(before: Snapshot, after: Snapshot) -> list[str]:
    old, new = ({e.id: (e.section, e.content) for e in book.entries} for book in (before, after))
    same_files = before.settings == after.settings and before.templates == after.templates
    return [i for i in old | new if old.get(i) != new.get(i)] + [_FILES] * (not same_files)


def _undone(before: Snapshot, after: Snapshot, parts: Collection[str]) -> Snapshot:
    """`after`, with these of its changes taken back."""
    bullets = dict(without(after, parts).bullets)
    bullets.update({i: bullet for i, bullet in before.bullets.items() if i in parts})
    files = before if _FILES in parts else after
    return replace(
        after, commit="", bullets=bullets, settings=files.settings, templates=files.templates
    )
