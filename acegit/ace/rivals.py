"""Find the bullet that speaks of the same case as a new lesson. Only one of the two may stay.

It goes by right answers, so it needs labels. Without them the Curator and the review find rivals.
"""

from collections.abc import Collection, Mapping
from dataclasses import replace
from itertools import permutations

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
from acegit.text import normalise

_NEGATIONS = frozenset(terms("no not never without unless except"))


class Rivals:
    def __init__(self, casebook: Casebook, more_answers: Collection[str] = ()) -> None:
        labels = (*casebook.labels(), *more_answers)
        self._labels = {frozenset(terms(label)) for label in labels} - {frozenset()}
        self._vocabulary = casebook.vocabulary()
        self._casebook = casebook

    def of(self, book: Snapshot, lesson: Lesson) -> Entry | None:
        """Return the bullet that contradicts the lesson's one new rule, or that says it already."""
        case, operations = lesson.case, changes(lesson.delta)
        if not (case.right_answer and len(operations) == 1 and isinstance(operations[0], Add)):
            return None
        rule = operations[0].content
        # A scope may hold an exception to what it inherits.
        entries = [e for e in book.entries if e.id not in book.inherited or book.binds(e.id)]
        rivals = [entry for entry in entries if self.is_rival(case, rule, entry.content)]
        # One that contradicts it goes before one that agrees.
        right = set(terms(case.right_answer))
        return min(rivals, key=lambda entry: right.issubset(terms(entry.content)), default=None)

    def is_rival(self, case: Case, rule: str, other: str) -> bool:
        """Whether `other` repeats the rule, or gives another answer under the same condition."""
        right = frozenset(terms(case.right_answer))
        answers = self._labels | {right, frozenset(terms(case.trajectory.attempt.answer))}
        new, old = set(terms(rule)), set(terms(other))
        ours, theirs = _named(answers, new), _named(answers, old)
        if right not in ours:
            return False
        if right in theirs:
            finding = case.contrast.finding if case.contrast.by_label else None
            return finding is not None and states(rule, finding) and states(other, finding)
        conditions = [old - answer for answer in theirs - ours]
        if new - right in conditions:
            return True
        # Beside a number every word counts, because "above" and "below" are in no task.
        has_numbers = figures(rule) - figures(case.right_answer)
        return not has_numbers and any(self._is_same(case, new - right, c) for c in conditions)

    def _is_same(self, case: Case, one: set[str], other: set[str]) -> bool:
        """Whether two conditions pick the same cases, of which half or more have this answer.

        Words that no task has, such as "route", pick nothing and may differ.
        """
        if one & _NEGATIONS != other & _NEGATIONS:
            return False
        wording = (one & other).difference(terms(case.own_part)) | _NEGATIONS
        first, second = ((words & self._vocabulary) - wording for words in (one, other))
        picked = self._casebook.having(first)
        if not (first and second and picked) or picked != self._casebook.having(second):
            return False
        agree = sum(known.label == normalise(case.right_answer) for known in picked)
        return 2 * agree >= len(picked)


def _named(answers: Collection[frozenset[str]], words: set[str]) -> set[frozenset[str]]:
    """Return the answers among the words. "Not eligible" does not name "eligible"."""
    found = {answer for answer in answers if answer and answer <= words}
    return {answer for answer in found if not any(answer < longer for longer in found)}


def as_rewrite_of(rival: Entry, lesson: Lesson) -> Lesson:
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
    rivals = Rivals(casebook, [batch[key].lesson.case.right_answer for key in margins])
    kept: list[Lesson] = []
    for key in sorted(margins, key=lambda key: -margins[key]):
        lesson = batch[key].lesson
        pairs = (pair for other in kept for pair in permutations([lesson, other]))
        if any(rivals.is_rival(one.case, rules_of(one), rules_of(two)) for one, two in pairs):
            result[key] = Tested(lesson, Evidence("has-rival"))
        else:
            kept.append(lesson)
    return result
