"""A playbook with a lesson on trial, in memory, and attempts that are remembered."""

import threading
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime

from acegit.ace.case import Lesson, Runner, changes, rules_of
from acegit.ace.casebook import Casebook
from acegit.ace.examples import shows_task
from acegit.data.sample import Sample, Trajectory
from acegit.errors import CallError, ReplyError
from acegit.playbook.apply import apply_model_delta
from acegit.playbook.change import Stamp
from acegit.playbook.delta import Add, Delta, Update
from acegit.playbook.snapshot import Snapshot
from acegit.playbook.solved import solved_tasks
from acegit.text import short_hash

_PLACEBOS = ("Read the whole task before you answer.", "Answer each task as well as you can.")
_MOST_REMEMBERED = 200
# A lesson on trial stands last in its section, as it will once it is committed.
_TRIAL = Stamp("trial", datetime(9000, 1, 1, tzinfo=UTC))


def with_lesson(book: Snapshot, lesson: Lesson) -> Snapshot:
    """Return the playbook as the lesson would leave it, without its votes.

    An example that is the lesson's own task is left off, so that it is the rule that is tested.
    """
    operations = []
    for op in changes(lesson.delta):
        if isinstance(op, Add | Update) and shows_task(lesson.case, op.example):
            op = replace(op, example="")
        operations.append(op)
    return apply_model_delta(book, Delta(operations=tuple(operations)), _TRIAL).applied_to(book)


def placebos(book: Snapshot, lesson: Lesson) -> Iterator[Snapshot]:
    """Yield the playbook with a meaningless bullet. Its id differs from lesson to lesson."""
    for text in _PLACEBOS:
        stamp = replace(_TRIAL, id=short_hash(text + rules_of(lesson)))
        yield apply_model_delta(book, Delta(operations=(Add("", text),)), stamp).applied_to(book)


def score_of(done: Trajectory | None) -> float:
    return (done.score or 0) if done else 0


class Attempts:
    """Runs tasks for a test."""

    def __init__(self, runner: Runner, casebook: Casebook) -> None:
        self._runner, self._casebook = runner, casebook
        self._remembered: dict[tuple[int, str], Trajectory] = {}
        self._lock = threading.Lock()

    def run(self, book: Snapshot, sample: Sample) -> Trajectory | None:
        """Return None if the reply cannot be used, which a lesson may cause.

        Any other CallError says nothing about the lesson. It fails the sample, for a later run.
        """
        try:
            return self._runner.attempt(book, sample)
        except ReplyError:
            return None

    def recall_or_run(self, book: Snapshot, sample: Sample) -> Trajectory | None:
        """Run the task, unless it was run with a playbook that says the same.

        Return None if it fails to run, since one bad row must not stop the others' lessons.
        """
        try:
            done = self._remembered.get(_key(book, sample)) or self.run(book, sample)
        except CallError:
            return None
        if done:
            self.remember(book, done)
        return done

    def remember(self, book: Snapshot, done: Trajectory) -> None:
        key = _key(book, done.sample)
        with self._lock:
            self._remembered[key] = done
            if len(self._remembered) > _MOST_REMEMBERED:
                del self._remembered[next(iter(self._remembered))]
        self._casebook.note(done)


def _key(book: Snapshot, sample: Sample) -> tuple[int, str]:
    """Not the ids: a lesson gets another one when it lands than it had on trial."""
    texts = tuple((entry.content, entry.example) for entry in book.entries)
    return hash((texts, len(solved_tasks(book)))), sample.digest
