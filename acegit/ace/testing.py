"""Gather a lesson's evidence: from runs where tasks can be run, and else by counting."""

from acegit.ace.acceptance import helps_own_case
from acegit.ace.agreement import count_agreement
from acegit.ace.case import Lesson, Tested, changes, rules_of
from acegit.ace.casebook import Casebook
from acegit.ace.own_task import NextLesson, work_until_solved
from acegit.ace.rivals import Rivals, as_rewrite_of
from acegit.ace.trial import Attempts, with_lesson
from acegit.ace.tryout import Tryout
from acegit.playbook.delta import Update, targets
from acegit.playbook.evidence import Evidence
from acegit.playbook.snapshot import Snapshot
from acegit.playbook.terms import terms


class Tester:
    def __init__(self, attempts: Attempts, casebook: Casebook) -> None:
        self._attempts, self._casebook = attempts, casebook

    def test(
        self, book: Snapshot, lesson: Lesson, next_lesson: NextLesson, *, kept_solved: bool
    ) -> Tested:
        """`kept_solved` says that the playbook keeps the lesson's task with its right answer."""
        case = lesson.case
        if not changes(lesson.delta) or with_lesson(book, lesson).bullets == book.bullets:
            return Tested(lesson)
        rival = Rivals(self._casebook).of(book, lesson) if case.right_answer else None
        if rival and (rival.pinned or book.binds(rival.id)):
            return Tested(lesson, Evidence("has-rival"))
        if rival:
            lesson = as_rewrite_of(rival, lesson)
        if case.is_trace:
            return self._by_counting(book, lesson)
        if case.score is None:
            return Tested(lesson)
        lesson, evidence, answer = work_until_solved(self._attempts, book, lesson, next_lesson)
        if evidence and helps_own_case(evidence):
            evidence = evidence._replace(overturns=_overturned_votes(book, lesson))
            tryout = Tryout(self._attempts, self._casebook, book, lesson)
            evidence = tryout.run(evidence, kept_solved=kept_solved)
        return Tested(lesson, evidence, answer)

    def _by_counting(self, book: Snapshot, lesson: Lesson) -> Tested:
        evidence = count_agreement(self._casebook, lesson.case, rules_of(lesson))
        evidence = evidence._replace(overturns=_overturned_votes(book, lesson))
        return Tested(lesson, None if evidence == Evidence("counted") else evidence)


def _overturned_votes(book: Snapshot, lesson: Lesson) -> int:
    """Return the support of the bullets that the lesson removes, or that lose words by it."""
    support = 0
    for op in changes(lesson.delta):
        words = set(terms(op.content)) if isinstance(op, Update) else set()
        is_merge = isinstance(op, Update) and op.absorbs
        for bullet in filter(None, map(book.find, targets(op))):
            if not is_merge and not words.issuperset(terms(bullet.content)):
                votes = book.votes(bullet)
                support += max(0, votes.helpful - votes.harmful)
    return support
