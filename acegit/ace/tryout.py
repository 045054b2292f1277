"""Run tasks with a lesson before it is committed: its own task, then related ones."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from heapq import nlargest
from itertools import takewhile
from typing import NamedTuple

from acegit.ace.acceptance import accepts
from acegit.ace.case import Lesson, Runner, changes, new_texts
from acegit.ace.examples import copies_task, gives_result_away, shows_task
from acegit.ace.faults import got_past_fault, has_new_fault
from acegit.data.sample import Sample, Trajectory, source_of
from acegit.errors import CallError
from acegit.playbook.apply import apply_model_delta
from acegit.playbook.change import Stamp
from acegit.playbook.delta import Add, Delta, Reflection, Update, Vote
from acegit.playbook.evidence import Evidence, Result
from acegit.playbook.snapshot import Snapshot
from acegit.playbook.terms import terms
from acegit.text import short_hash

_MOST_LESSONS = 4
_MOST_RELATED = 2
_MOST_REMEMBERED = 2_000
_PLACEBOS = ("Read the whole task before you answer.", "Answer each task as well as you can.")
# A lesson on trial stands last in its section, as it will once it is committed.
_TRIAL = Stamp("trial", datetime(9000, 1, 1, tzinfo=UTC))


class Tried(NamedTuple):
    lesson: Lesson
    """With the later lessons of the same task that worked together with it."""
    evidence: Evidence | None = None
    """None if the lesson changes no bullet, so that there was nothing to try."""
    answer: str | None = None
    """The task's answer with the lesson, if that was still wrong."""

    @property
    def is_accepted(self) -> bool:
        return self.evidence is not None and accepts(self.evidence)


class Retry(NamedTuple):
    """One more lesson, and the attempts at its task without and with it."""

    lesson: Lesson
    before: Trajectory
    after: Trajectory


class Tryouts:
    """Remembers the tasks that passed, to check that a lesson does not break them."""

    def __init__(self, runner: Runner, instruction: str) -> None:
        self._runner, self._instruction = runner, instruction
        self._passed: deque[tuple[Sample, frozenset[str]]] = deque(maxlen=_MOST_REMEMBERED)
        self._known: set[str] = set()

    def remember(self, sample: Sample) -> None:
        if sample.output is None and sample.input not in self._known:
            self._known.add(sample.input)
            self._passed.append((sample, self._words(sample)))

    def run(
        self, book: Snapshot, lesson: Lesson, next_lesson: Callable[[Trajectory], Lesson]
    ) -> Tried:
        """Gather a lesson's evidence. `next_lesson` learns from an attempt that still fails."""
        if not changes(lesson.delta) or _with(book, lesson).bullets == book.bullets:
            return Tried(lesson)
        kept, evidence, answer = self._on_own_task(book, lesson, next_lesson)
        lesson = _in_place_of(lesson, kept)
        if gives_result_away(lesson.case.sample, _rules(lesson)):
            return Tried(lesson, Evidence("repeats-answer"))
        if accepts(evidence):
            evidence = self._on_related_tasks(book, lesson, evidence)
        return Tried(lesson, evidence, answer)

    def _on_own_task(
        self, book: Snapshot, first: Lesson, next_lesson: Callable[[Trajectory], Lesson]
    ) -> tuple[Lesson, Evidence, str | None]:
        """Return the lessons worth keeping, their evidence, and the answer if it is still wrong."""
        case = first.case
        solved_example = any(shows_task(case, op.example) for op in new_texts(first.delta))
        # Such a lesson need not help its own task, so no further one is looked for.
        retries = self._retry(book, first, next_lesson, 1 if solved_example else _MOST_LESSONS)
        if not retries:
            return first, Evidence("call-failed"), None
        before, best = _score(case.trajectory), _score(retries[-1].after)
        if best > before:
            needed = self._needed(book, retries)
            together = _together(needed)
            result: Result = "copies-task" if copies_task(case, _rules(together)) else "helped"
            return together, Evidence(result, before, best, len(needed), solved_example), None
        after, answer = _score(retries[0].after), retries[0].after.attempt.answer
        progress = [retry.lesson for retry in takewhile(_is_progress, retries)]
        if not progress:
            return first, Evidence("no-help", before, after, 1, solved_example), answer
        evidence = Evidence("got-past-fault", before, after, len(progress), solved_example)
        return _together(progress), evidence, answer

    def _retry(
        self, book: Snapshot, first: Lesson, next_lesson: Callable[[Trajectory], Lesson], most: int
    ) -> list[Retry]:
        """Do the task again. While it fails in a new way, add a lesson and do it with them all.

        A tool often names one fault at a time, so that no single lesson raises the score.
        """
        retries: list[Retry] = []
        lessons, attempts = [first], [first.case.trajectory]
        trial = _with(book, first, without_answer=True)
        while True:
            again = self._attempt(trial, first.case.sample)
            if again is None:
                return retries
            retries.append(Retry(lessons[-1], attempts[-1], again))
            is_better = _score(again) > _score(attempts[0])
            if is_better or len(lessons) == most or not has_new_fault(again, attempts):
                return retries
            attempts.append(again)
            lessons.append(next_lesson(again))
            longer = _with(book, _together(lessons), without_answer=True)
            if longer.bullets == trial.bullets:
                return retries
            trial = longer

    def _needed(self, book: Snapshot, retries: Sequence[Retry]) -> list[Lesson]:
        """Return the lessons that led to the better score, without those that it does not need."""
        kept, best = [retry.lesson for retry in retries], _score(retries[-1].after)
        for retry in retries[:-1]:
            if _is_progress(retry):
                continue
            others = [lesson for lesson in kept if lesson is not retry.lesson]
            trial = _with(book, _together(others), without_answer=True)
            done = self._attempt(trial, retry.lesson.case.sample)
            if done and _score(done) >= best:
                kept = others
        return kept

    def _on_related_tasks(self, book: Snapshot, lesson: Lesson, evidence: Evidence) -> Evidence:
        """Run the passed tasks that share most words with the lesson, and note those it breaks.

        A task is broken if it fails with the lesson, and passes with placebos in its place. One
        that passed by luck fails after most changes to the prompt, and would block every lesson.
        """
        sample = lesson.case.sample
        words = self._words(sample).union(terms(_rules(lesson)))
        overlaps = []
        for other, theirs in list(self._passed):
            if words & theirs and other.input != sample.input:
                overlaps.append((len(words & theirs) / len(words | theirs), other))
        related = [other for _, other in nlargest(_MOST_RELATED, overlaps, key=lambda o: o[0])]
        trial = _with(book, lesson)
        broken = []
        for other in related:
            if self._passes(trial, other):
                continue
            controls = (self._attempt(placebo, other) for placebo in _placebos(book, lesson))
            if all(control is None or control.score == 1 for control in controls):
                broken.append(source_of(other))
        return evidence._replace(related=len(related), broken=tuple(broken))

    def _words(self, sample: Sample) -> frozenset[str]:
        return frozenset(terms(sample.input.removeprefix(self._instruction)))

    def _passes(self, book: Snapshot, sample: Sample) -> bool:
        done = self._attempt(book, sample)
        return done is not None and done.score == 1

    def _attempt(self, book: Snapshot, sample: Sample) -> Trajectory | None:
        try:
            return self._runner.attempt(book, sample)
        except CallError:
            return None


def _with(book: Snapshot, lesson: Lesson, *, without_answer: bool = False) -> Snapshot:
    """Return the playbook as the lesson would leave it, in memory and without its votes.

    `without_answer` drops an example that is the lesson's own task with its right answer.
    """
    operations = []
    for op in changes(lesson.delta):
        if without_answer and isinstance(op, Add | Update) and shows_task(lesson.case, op.example):
            op = replace(op, example="")
        operations.append(op)
    return apply_model_delta(book, Delta(operations=tuple(operations)), _TRIAL).applied_to(book)


def _placebos(book: Snapshot, lesson: Lesson) -> Iterator[Snapshot]:
    """Yield the playbook with a meaningless bullet. Its id differs from lesson to lesson."""
    for text in _PLACEBOS:
        stamp = replace(_TRIAL, id=short_hash(text + _rules(lesson)))
        yield apply_model_delta(book, Delta(operations=(Add("", text),)), stamp).applied_to(book)


def _rules(lesson: Lesson) -> str:
    return " ".join(op.content for op in new_texts(lesson.delta))


def _score(done: Trajectory) -> float:
    return done.score or 0


def _is_progress(retry: Retry) -> bool:
    is_no_worse = _score(retry.after) >= _score(retry.before)
    return is_no_worse and got_past_fault(_rules(retry.lesson), retry.before, retry.after)


def _together(lessons: Sequence[Lesson]) -> Lesson:
    """Join the changes and the reasoning of one task's lessons."""
    first, *later = lessons
    delta, notices = first.delta, first.notices
    for lesson in later:
        operations = (*delta.operations, *changes(lesson.delta))
        reflection = _joined(delta.reflection, lesson.delta.reflection)
        delta = replace(delta, operations=operations, reflection=reflection)
        notices += lesson.notices
    return replace(first, delta=delta, notices=notices)


def _in_place_of(first: Lesson, kept: Lesson) -> Lesson:
    """Keep the first lesson's case and votes: only its attempt met the real playbook."""
    asked = [op for op in first.delta.operations if isinstance(op, Vote)]
    reflection = kept.delta.reflection
    if reflection and first.delta.reflection:
        reflection = replace(reflection, votes=first.delta.reflection.votes)
    delta = replace(kept.delta, operations=(*asked, *changes(kept.delta)), reflection=reflection)
    return replace(first, delta=delta, notices=kept.notices)


def _joined(first: Reflection | None, second: Reflection | None) -> Reflection | None:
    """Return one account of both faults, for the commit message."""
    if first is None or second is None:
        return first or second

    def both(field: str) -> str:
        return f"{getattr(first, field)} {getattr(second, field)}".strip()

    return replace(
        first,
        reasoning=both("reasoning"),
        error_identification=both("error_identification"),
        root_cause_analysis=both("root_cause_analysis"),
        correct_approach=both("correct_approach"),
    )
