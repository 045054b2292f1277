"""Find the bullet that speaks of the same case as a new lesson. Only one of the two may stay.

It goes by right answers, so it needs labels. Without them the Curator and the review find rivals.
"""

from collections.abc import Collection, Mapping
from dataclasses import replace

from acegit.ace.acceptance import accepts, margin
from acegit.ace.case import Case, Lesson, Tested, changes, rules_of
from acegit.ace.casebook import Casebook
from acegit.ace.examples import figures
from acegit.ace.finding_text import states
from acegit.playbook.bullet import Entry
from acegit.playbook.delta import Add, Update
from acegit.playbook.evidence import Evidence
from acegit.playbook.snapshot import Snapshot
from acegit.playbook.terms import terms

_NEGATIONS = frozenset(terms("no not never without unless except"))


class Rivals:
    def __init__(self, casebook: Casebook) -> None:
        self._labels = {frozenset(terms(label)) for label in casebook.labels()} - {frozenset()}
        self._vocabulary = casebook.vocabulary() | _NEGATIONS

    def of(self, book: Snapshot, lesson: Lesson) -> Entry | None:
        """Return the bullet that contradicts the lesson's one new rule, or that says it already."""
        case, operations = lesson.case, changes(lesson.delta)
        if not (case.right_answer and len(operations) == 1 and isinstance(operations[0], Add)):
            return None
        rule = operations[0].content
        # A scope may hold an exception to what it inherits.
        entries = [e for e in book.entries if e.id not in book.inherited or book.binds(e.id)]
        return next((e for e in entries if self.is_rival(case, rule, e.content)), None)

    def is_rival(self, case: Case, rule: str, other: str) -> bool:
        return self._contradicts(case, rule, other) or _repeats(case, rule, other)

    def _contradicts(self, case: Case, rule: str, other: str) -> bool:
        """Whether the two name the same condition, and `other` another answer than the case's."""
        right = frozenset(terms(case.right_answer))
        new, old = set(terms(rule)), set(terms(other))
        if not right or not right <= new or right <= old:
            return False
        wrong = self._labels | {frozenset(terms(case.trajectory.attempt.answer))}
        for answer in wrong - {right}:
            named = answer and answer <= old and not answer <= new
            if named and self._same_condition(new - right, old - answer, bool(figures(rule))):
                return True
        return False

    def _same_condition(self, one: Collection[str], other: Collection[str], exact: bool) -> bool:
        """Words that no task has, such as "answer" or "route", may differ in a longer condition."""
        first, second = self._vocabulary.intersection(one), self._vocabulary.intersection(other)
        return one == other or (not exact and first == second and len(first) > 1)


def _repeats(case: Case, rule: str, other: str) -> bool:
    """Whether both state what was counted for the case's group, and give its answer."""
    finding = case.contrast.finding
    if not (finding and case.contrast.by_label and states(rule, finding)):
        return False
    return states(other, finding) and set(terms(case.right_answer)).issubset(terms(other))


def in_place_of(rival: Entry, lesson: Lesson) -> Lesson:
    """Return the lesson as a rewrite of its rival."""
    operations = [
        Update(rival.id, op.content, op.example) if isinstance(op, Add) else op
        for op in lesson.delta.operations
    ]
    return replace(lesson, delta=replace(lesson.delta, operations=tuple(operations)))


def without_rivals(casebook: Casebook, batch: Mapping[str, Tested]) -> dict[str, Tested]:
    """Of two lessons of one batch that contradict or repeat each other, keep the better proven."""
    result = dict(batch)
    margins = {}
    for key, (lesson, evidence, _) in batch.items():
        if lesson.case.right_answer and evidence and accepts(evidence):
            margins[key] = margin(evidence)
    if len(margins) < 2:
        return result
    rivals = Rivals(casebook)
    kept: list[str] = []
    for key in sorted(margins, key=lambda key: -margins[key]):
        lesson = batch[key].lesson
        if any(rivals.is_rival(lesson.case, rules_of(lesson), other) for other in kept):
            result[key] = Tested(lesson, Evidence("has-rival"))
        else:
            kept.append(rules_of(lesson))
    return result
