"""Try a lesson before it is committed: on its own task, and on related ones."""

import re
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from heapq import nlargest
from typing import NamedTuple

from acegit.ace.subject import shares_subject
from acegit.data.sample import Sample, Trajectory, source_of
from acegit.errors import CallError
from acegit.evaluate.harness import Harness
from acegit.learn.examples import Examples, gives_result_away, with_real_steps
from acegit.playbook.apply import apply_delta, enforce_caps
from acegit.playbook.delta import Add, Delta, Update, Vote
from acegit.playbook.redact import Redactor
from acegit.playbook.snapshot import Snapshot
from acegit.playbook.terms import terms
from acegit.store.store import new_stamp
from acegit.text import counted

NOT_PROVEN = "Not proven"
"""How the evidence starts for a task that its lesson did not fix. Such a task is replayed."""
_ELSEWHERE, _UNSTEADY = "one on another subject failed", "one that other lessons break failed"
_TIPPED = re.compile(rf"(?:{_ELSEWHERE}|{_UNSTEADY}) \((.*)\)\.$")
_MOST_RELATED = 2
_REMEMBERED = 2_000


class Tried(NamedTuple):
    keep: bool
    proven: bool
    evidence: str
    answer: str | None = None
    """The task's answer with the lesson, if that was still wrong."""
    delta: Delta | None = None
    """The delta to commit, if the tryout gave it a better example."""


class Tryouts:
    """Remembers the tasks that passed, to check that a lesson does not break them."""

    def __init__(self, harness: Harness, examples: Examples) -> None:
        self._harness, self._examples = harness, examples
        self._passed: deque[tuple[Sample, frozenset[str]]] = deque(maxlen=_REMEMBERED)
        self._known: set[str] = set()
        # For a task that passed, the first task whose lesson broke it.
        self._broken_by: dict[str, str] = {}

    def remember(self, sample: Sample) -> None:
        if sample.output is None and sample.input not in self._known:
            self._known.add(sample.input)
            self._passed.append((sample, frozenset(terms(self._examples.own_part(sample)))))

    def try_lesson(self, book: Snapshot, first: Trajectory, delta: Delta) -> Tried | None:
        """Decide whether to keep a delta, from what it does to tasks. None if it changes nothing.

        Its own task is done without the example, which would give the answer away. A rule that
        does not help there is kept only for the sake of its example, and is marked as unproven.
        """
        sample, bare = first.sample, _with(book, delta, examples=False)
        if bare.bullets == book.bullets:
            return None
        written = [op for op in delta.operations if isinstance(op, Add | Update)]
        rules = " ".join(op.content for op in written)
        examples = [op.example for op in written if op.example]
        # With no right answer to go by, the model has made its example up.
        shown = any(sample.label is not None or self._examples.shows(sample, e) for e in examples)
        if gives_result_away(sample, rules):
            return Tried(False, False, f"{NOT_PROVEN}: it only repeats the answer.")
        again = self._attempt(bare, sample)
        before, after = first.score or 0, again.score or 0 if again else 0
        fixed = after == 1 or after > before
        change = f"score {before:.2g} to {after:.2g}"
        answer = None if fixed or again is None else again.attempt.answer
        if not fixed and (again is None or not shown):
            fault = f"did not help its own task ({change})" if again else "made its own task fail"
            return Tried(False, False, f"{NOT_PROVEN}: it {fault}.", answer)
        delta = with_real_steps(delta, again) if again else delta
        related = self._related(sample, rules)
        broken = self._broken(book, _with(book, delta, examples=True), related)
        names = ", ".join(map(source_of, broken))
        excuse = self._excuse(book, sample, rules, broken)
        if broken and not (shown and excuse):
            return Tried(False, False, f"{NOT_PROVEN}: it broke a task that passed ({names}).")
        fell = f"{excuse} ({names})" if broken else "none broken"
        safe = f" {counted(len(related), 'related task')} tried, {fell}." if related else ""
        if not fixed:
            said = f"{NOT_PROVEN}: without its example it did not help its own task ({change})."
            return Tried(True, False, said + safe, answer)
        if self._examples.copies_task(sample, rules):
            return Tried(True, False, f"{NOT_PROVEN}: it copies its own task.{safe}", delta=delta)
        without = " without its example" * bool(examples)
        return Tried(True, True, f"Helped its own task{without} ({change}).{safe}", delta=delta)

    def _excuse(self, book: Snapshot, sample: Sample, rules: str, broken: Sequence[Sample]) -> str:
        """Say why the broken tasks are too weak a reason to lose a worked example, if they are.

        Any change to a prompt tips some answers, and a lucky guess would block every lesson
        near it.
        """
        first = [self._broken_by.setdefault(other.input, sample.input) for other in broken]
        if len(broken) != 1:
            return ""
        if not shares_subject(book, rules, broken[0].input):
            return _ELSEWHERE
        return _UNSTEADY if first != [sample.input] else ""

    def _related(self, sample: Sample, rules: str) -> list[Sample]:
        words = frozenset(terms(f"{self._examples.own_part(sample)} {rules}"))
        overlaps = [
            (len(words & theirs) / len(words | theirs), other)
            for other, theirs in self._passed
            if words & theirs and other.input != sample.input
        ]
        return [other for _, other in nlargest(_MOST_RELATED, overlaps, key=lambda pair: pair[0])]

    def _broken(self, book: Snapshot, trial: Snapshot, related: Sequence[Sample]) -> list[Sample]:
        # The playbook has changed since they passed, so a failure counts only if it is new.
        return [s for s in related if not self._passes(trial, s) and self._passes(book, s)]

    def _passes(self, book: Snapshot, sample: Sample) -> bool:
        done = self._attempt(book, sample)
        return done is not None and done.score == 1

    def _attempt(self, book: Snapshot, sample: Sample) -> Trajectory | None:
        try:
            return self._harness.attempt(book, sample)
        except CallError:
            return None


def tipped(evidence: str) -> str | None:
    """Return the source of the task that a lesson broke, if the lesson was kept all the same."""
    found = _TIPPED.search(evidence)
    return found[1] if found else None


def _with(book: Snapshot, delta: Delta, *, examples: bool) -> Snapshot:
    """Return the playbook as the delta would leave it, in memory and without its votes."""
    operations = tuple(
        replace(op, example="") if isinstance(op, Add | Update) and not examples else op
        for op in delta.operations
        if not isinstance(op, Vote)
    )
    redacted = Redactor.of(book.settings).delta(Delta(operations=operations))
    newest = max((bullet.created for bullet in book.bullets.values()), default="")
    change = apply_delta(book, enforce_caps(book, redacted)[0], new_stamp(newest))
    return change.applied_to(book)
