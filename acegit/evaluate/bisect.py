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
from acegit.playbook.solved import solved_tasks
from acegit.store import history
from acegit.store.read import ROOT
from acegit.store.store import Store
from acegit.text import counted

_MOST_RETRIED = 24
_MOST_PROBES = 8
_MOST_REPEATS = 6
_CLEAR_DROP = 2.5
"""In standard errors."""
_CLEAR_LEAD = 4
"""How many more wrong answers than right ones make a commit bad, or the other way round."""
_SEARCHES = 3
_FILES = "settings, templates and solved tasks"
"""Stands among the ids of changed bullets for all other changes of a commit."""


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
    """Return the good commit, then those that changed the playbook, along first parents."""
    first = store.git.resolve(good)
    last = store.git.resolve(bad)
    if not store.git.is_ancestor(first, last):
        problem = f"{good} is not an ancestor of {bad}"
        if store.git.shallow:
            problem += "; this clone is shallow, so run `git fetch --unshallow`"
        raise AcegitError(problem)
    if not store.reader.exists(first):
        raise AcegitError(f"there is no playbook {store.name} at {good}; name a later commit")
    # A change to a layer below changes what is served too.
    names = {store.name, *(base.name for base in store.read(last).bases)}
    folders = [f"{ROOT}/{name}" for name in sorted(names)]
    walk = ("rev-list", "--first-parent", "--reverse", last, f"^{first}", "--", *folders)
    return [first, *store.git.text(*walk).split()]


def bisect(
    store: Store,
    line: Sequence[str],
    setup: EvalSetup,
    trials: Trials,
    notify: Callable[[str], None] = lambda notice: None,
) -> BisectResult:
    """Search a `line` of commits, whose first is good and whose last is bad."""
    good = store.read(line[0])
    bad = store.read(line[-1])
    setup = without_leaked(setup, [good, bad])
    return _Search(store, list(line), setup, trials, notify).run(good, bad)


@dataclass
class _Search:
    """A sample is named by its index. A probe is a sample that fell, and so can test a commit."""

    store: Store
    line: list[str]
    setup: EvalSetup
    trials: Trials
    notify: Callable[[str], None]
    midpoints: dict[int, float] = field(default_factory=dict)
    """For each sample whose score moved, the score halfway between good and bad."""

    def run(self, good: Snapshot, bad: Snapshot) -> BisectResult:
        at_good = self._score(good)
        at_bad = self._score(bad) if len(self.line) > 1 else at_good
        result = BisectResult(list(at_good.values()), list(at_bad.values()))
        for index, score in at_good.items():
            if index in at_bad and at_bad[index] != score:
                self.midpoints[index] = (score + at_bad[index]) / 2
        lower = {index for index in self.midpoints if at_bad[index] < at_good[index]}
        fell = self._confirmed_falls(good, bad, lower)
        if not fell:
            return result
        result.fell = [self.setup.samples[index] for index in sorted(fell)]
        all_probes = fell[:_MOST_PROBES]
        # Noise can lead a binary search astray, so its result is tested, and it may start again.
        for _ in range(_SEARCHES):
            before, after, probes = self._binary_search(all_probes)
            pair = self._pairing(before, after)
            if self.trials.sign_test(pair, probes, _SEARCHES / FALSE_ALARMS).confirmed:
                result.partly = len(probes) < len(all_probes)
                self._blame(result, before, after, probes)
                break
            self.notify(f"{after.commit[:12]} does no worse than the commit before it")
        return result

    def _score(self, book: Snapshot) -> dict[int, float]:
        scores = self.trials.scores(book, self.setup.samples)
        SavedScores(self.store).keep_score(self.setup, book.commit, list(scores.values()))
        self.notify(f"{book.commit[:12]} scores {fmean(scores.values()):.3f}")
        return scores

    def _pairing(self, old: Snapshot, new: Snapshot) -> Pair:
        shared = [entry.id for entry in new.entries if entry.id in old.bullets]

        def pair(index: int) -> tuple[Trial, Trial]:
            gone = self.trials.perturb(shared)
            sample = self.setup.samples[index]
            return (partial(without, new, gone), sample), (partial(without, old, gone), sample)

        return pair

    def _confirmed_falls(self, good: Snapshot, bad: Snapshot, lower: set[int]) -> list[int]:
        """Repeat the samples that moved, and return those that fall again, the surest first.

        Returns none of them unless the falls outweigh the rises beyond noise.
        """
        if not lower:
            return []
        moved = sorted(self.midpoints)
        chosen = self.trials.chance.sample(moved, min(len(moved), _MOST_RETRIED))
        repeats: dict[int, list[float]] = {index: [] for index in chosen}
        pair = self._pairing(good, bad)
        for turn in range(1, _MOST_REPEATS + 1):
            self.trials.repeat(pair, repeats)
            change, error = net_change(list(repeats.values()))
            if change < -_CLEAR_DROP * error:
                means = {i: fmean(row) for i, row in repeats.items() if row and i in lower}
                deepest = min(means.values(), default=0)
                deep = [index for index in means if means[index] < deepest / 2]
                return sorted(deep, key=lambda index: means[index])
            if turn > 1 and change >= 0:
                break
        return []

    def _binary_search(self, probes: list[int]) -> tuple[Snapshot, Snapshot, list[int]]:
        """Return the last good commit, the first bad one, and the probes that fail there."""
        line = list(self.line)
        while len(line) > 2:
            middle = len(line) // 2
            commit = line[middle]
            try:
                if not self.store.reader.exists(commit):
                    raise InputError(self.store.folder, None, "it is not there")
                failing = self._failing(self.store.read(commit), probes)
            except InputError as error:
                self.notify(f"{commit[:12]} is passed over: {error}")
                line.remove(commit)
                self.line.remove(commit)
                continue
            if failing:
                line = line[: middle + 1]
                probes = failing
            else:
                line = line[middle:]
            left = counted(len(line) - 1, "commit")
            self.notify(f"{commit[:12]} is {'bad' if failing else 'good'}; {left} left")
        return self.store.read(line[0]), self.store.read(line[1]), probes

    def _failing(self, book: Snapshot, probes: list[int]) -> list[int]:
        """Return the probes that fail at this commit, repeating them until that is clear."""
        leads = dict.fromkeys(probes, 0)  # Wrong answers minus right ones.
        ids = [entry.id for entry in book.entries]
        for turn in range(1, _MOST_REPEATS + 1):
            todo: list[Trial] = []
            for index in probes:
                gone = self.trials.perturb(ids) if turn > 1 else set()
                todo.append((partial(without, book, gone), self.setup.samples[index]))
            for index, score in zip(probes, self.trials.run(todo), strict=True):
                if score is not None:
                    leads[index] += 1 if score < self.midpoints[index] else -1
            total = sum(leads.values())
            calls = turn * len(probes)
            if abs(total) >= max(_CLEAR_LEAD, calls / 2):
                break
            # Some keep failing and some keep passing: the score fell at more than one commit.
            always_wrong = [index for index in probes if leads[index] == turn]
            if turn >= 3 and len(always_wrong) * 3 >= len(probes):
                return probes if total * 3 > calls else always_wrong
        return probes if sum(leads.values()) > 0 else []

    def _blame(
        self, result: BisectResult, before: Snapshot, after: Snapshot, probes: list[int]
    ) -> None:
        """Fill in which of the commit's changes did the harm, and how to undo them."""
        parts = _changed(before, after)
        if len(parts) > 1:
            self.notify(f"{after.commit[:12]} makes {len(parts)} changes; trying them apart")
            samples = [self.setup.samples[index] for index in probes]
            # Enough random halves to tell each change from every other, and more for noise.
            passes = 2 * (len(parts).bit_length() + 1 + _MOST_PROBES // len(samples))
            variant = partial(_undone, before, after)
            effects = measure_effects(self.trials, parts, variant, samples, passes)
            parts = [effect.id for effect in effects if effect.harmful]
        result.before = before
        result.after = after
        result.bullets = [part for part in parts if part != _FILES]
        writers = {self._last_writer(before, after, bullet_id) for bullet_id in result.bullets}
        commit = writers.pop() if len(writers) == 1 else after.commit
        result.commit = commit
        if commit != after.commit:
            result.merge = after.commit
        show = ("show", "-s", "--no-show-signature", "--format=%s", commit)
        result.subject = self.store.git.text(*show)
        commands = [self._undo(before, after, part, commit) for part in parts]
        result.undo = list(dict.fromkeys(commands)) or [("acegit", "revert", commit[:12])]

    def _last_writer(self, before: Snapshot, after: Snapshot, bullet_id: str) -> str:
        """Return the commit inside a merge that last wrote the bullet. That costs no call."""
        between = [after.commit, f"^{before.commit}"]
        found = history.commits(self.store, between, f"bullets/{bullet_id}.yaml")
        return next((commit.id for commit in found if len(commit.parents) < 2), after.commit)

    def _undo(self, before: Snapshot, after: Snapshot, part: str, commit: str) -> tuple[str, ...]:
        """Return the command that takes back one change."""
        if part == _FILES and self.store.git.find(f"{commit}^2"):
            return "git", "revert", "-m", "1", commit[:12]
        if part == _FILES:
            return "git", "revert", commit[:12]
        if part not in before.bullets:
            return "acegit", "revert", part
        if part not in after.bullets:
            return "acegit", "restore", part
        origin = after.bullets[part].origin
        if origin != before.bullets[part].origin and origin in after.ledger.stored:
            return "acegit", "revert", origin
        return "acegit", "revert", commit[:12]


def _changed(before: Snapshot, after: Snapshot) -> list[str]:
    """Return the ids of the bullets that differ, and `_FILES` if anything else does."""
    old = {entry.id: (entry.section, entry.content, entry.example) for entry in before.entries}
    new = {entry.id: (entry.section, entry.content, entry.example) for entry in after.entries}
    parts = [bullet_id for bullet_id in old | new if old.get(bullet_id) != new.get(bullet_id)]
    old_files, new_files = ((b.settings, b.templates, solved_tasks(b)) for b in (before, after))
    if old_files != new_files:
        parts.append(_FILES)
    return parts


def _undone(before: Snapshot, after: Snapshot, parts: Collection[str]) -> Snapshot:
    """Return `after` with these of its changes taken back."""
    bullets = dict(without(after, parts).bullets)
    bullets.update({i: bullet for i, bullet in before.bullets.items() if i in parts})
    files = before if _FILES in parts else after
    return replace(files, commit="", bullets=bullets)
