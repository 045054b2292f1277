"""Work a lesson's own task until it is solved. Each new fault gives one more lesson."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from acegit.ace.case import Lesson, Tested, changes, rules_of
from acegit.ace.examples import copies_task, gives_result_away
from acegit.ace.faults import got_past_fault, has_new_fault, spelled_as_told
from acegit.ace.trial import Attempts, score_of, with_lesson
from acegit.data.sample import Trajectory
from acegit.playbook.delta import Add, Reflection, Update, Vote
from acegit.playbook.evidence import Evidence, Result
from acegit.playbook.snapshot import Snapshot

_MOST_LESSONS = 4

NextLesson = Callable[[Snapshot, Trajectory], Lesson]
"""Learns from an attempt that still fails with the playbook on trial."""


class Retry(NamedTuple):
    """One more lesson, and the attempts at its task without and with it."""

    lesson: Lesson
    before: Trajectory
    after: Trajectory
    is_step_back: bool = False
    """Whether the fault that it led to is one that the playbook has a lesson for."""


def work_until_solved(
    attempts: Attempts, book: Snapshot, first: Lesson, next_lesson: NextLesson
) -> Tested:
    """Return the lessons worth keeping, as one, with what they did for their own task."""
    case = first.case
    retries = _retry(attempts, book, first, next_lesson)
    if not retries:
        return Tested(first, Evidence("call-failed"))
    before, after = score_of(case.trajectory), score_of(retries[-1].after)
    result: Result = "helped"
    answer = None
    if after > before:
        kept = _needed(attempts, book, retries)
    else:
        after, answer = score_of(retries[0].after), retries[0].after.attempt.answer
        kept = _lasting(retries)
        result = "got-past-fault" if kept else "no-help"
    lesson = _with_first_votes(first, _together(kept or [first]))
    # A number that other cases share is a class, such as an account, and no result.
    if not case.contrast.by_label and gives_result_away(case.sample, rules_of(lesson)):
        return Tested(lesson, Evidence("repeats-answer"))
    if result == "helped" and copies_task(case, rules_of(lesson)):
        result = "copies-task"
    return Tested(lesson, Evidence(result, before, after, len(kept) or 1), answer)


def _retry(
    attempts: Attempts, book: Snapshot, first: Lesson, next_lesson: NextLesson
) -> list[Retry]:
    """Do the task again. While it fails in a new way, add a lesson and do it with them all.

    A tool often names one fault at a time, so that no single lesson raises the score.
    """
    retries: list[Retry] = []
    lesson, earlier = first, [first.case.trajectory]
    while retry := _with_one_more(attempts, book, retries, lesson, earlier):
        retries.append(retry)
        is_better = score_of(retry.after) > score_of(earlier[0])
        if is_better or len(retries) == _MOST_LESSONS or not has_new_fault(retry.after, earlier):
            break
        earlier.append(retry.after)
        lessons = [one.lesson for one in retries]
        trial = with_lesson(book, _together(lessons))
        lesson = next_lesson(trial, retry.after)
        if with_lesson(book, _together([*lessons, lesson])).bullets == trial.bullets:
            retries[-1] = retry._replace(is_step_back=bool(lesson.rule))
            break
    return retries


def _with_one_more(
    attempts: Attempts,
    book: Snapshot,
    retries: Sequence[Retry],
    lesson: Lesson,
    earlier: Sequence[Trajectory],
) -> Retry | None:
    """Try the lesson's wordings until one changes the outcome. None if a reply cannot be used."""
    retry = None
    for wording in _wordings(lesson, earlier[-1]):
        trial = with_lesson(book, _together([*(one.lesson for one in retries), wording]))
        again = attempts.run(trial, earlier[0].sample)
        if again is None:
            break
        retry = Retry(wording, earlier[-1], again)
        if score_of(again) > score_of(earlier[0]) or has_new_fault(again, earlier):
            break
    return retry


def _wordings(lesson: Lesson, failed: Trajectory) -> list[Lesson]:
    """Return the lesson, and if that differs, the lesson with its names spelled as in the error."""
    delta, found = lesson.delta, lesson.delta.reflection
    operations = []
    for op in delta.operations:
        if isinstance(op, Add | Update):
            op = replace(op, content=spelled_as_told(op.content, failed))
        operations.append(op)
    if tuple(operations) == delta.operations:
        return [lesson]
    if found:
        found = replace(found, key_insight=spelled_as_told(found.key_insight, failed))
    delta = replace(delta, operations=tuple(operations), reflection=found)
    return [lesson, replace(lesson, delta=delta)]


def _needed(attempts: Attempts, book: Snapshot, retries: Sequence[Retry]) -> list[Lesson]:
    """Return the lessons that led to the better score, without those that it does not need."""
    kept, best = [retry.lesson for retry in retries], score_of(retries[-1].after)
    for index, retry in enumerate(retries[:-1]):
        if _is_progress(retry, retries[index:]):
            continue
        others = [lesson for lesson in kept if lesson is not retry.lesson]
        done = attempts.run(with_lesson(book, _together(others)), retry.lesson.case.sample)
        if score_of(done) >= best:
            kept = others
    return kept


def _lasting(retries: Sequence[Retry]) -> list[Lesson]:
    """Return the lessons up to the first that made no progress."""
    kept = []
    for index, retry in enumerate(retries):
        if not _is_progress(retry, retries[index:]):
            break
        kept.append(retry.lesson)
    return kept


def _is_progress(retry: Retry, since: Sequence[Retry]) -> bool:
    """Whether the lesson's fault is gone, and has stayed away.

    A tool that names one fault at a time also falls silent on it if the agent slips earlier.
    """
    if retry.is_step_back or score_of(retry.after) < score_of(retry.before):
        return False
    rules = rules_of(retry.lesson)
    return all(got_past_fault(rules, retry.before, later.after) for later in since)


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


def _with_first_votes(first: Lesson, kept: Lesson) -> Lesson:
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
