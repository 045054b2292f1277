"""Test a lesson on cases that did not produce it: run each without the lesson, and with it."""

from collections.abc import Sequence

from acegit.ace.acceptance import accepts, is_clear
from acegit.ace.agreement import tasks_spoken_of
from acegit.ace.case import Lesson, changes, rules_of
from acegit.ace.casebook import Casebook
from acegit.ace.features import words_of
from acegit.ace.trial import Attempts, placebos, score_of, with_lesson
from acegit.data.sample import Sample, Trajectory, source_of
from acegit.playbook.delta import targets
from acegit.playbook.evidence import Evidence
from acegit.playbook.snapshot import Snapshot
from acegit.text import normalise

_CASES_AT_A_TIME = 4
_MOST_CASES = 12


class Tryout:
    """The test of one lesson that has helped its own task."""

    def __init__(
        self, attempts: Attempts, casebook: Casebook, book: Snapshot, lesson: Lesson
    ) -> None:
        self._attempts, self._book, self._lesson = attempts, book, lesson
        self._trial = with_lesson(book, lesson)
        changed = [i for op in changes(lesson.delta) for i in targets(op)]
        sources = {source for bullet_id in changed for source in book.sources(bullet_id)}
        case, rules = lesson.case, rules_of(lesson)
        named = tasks_spoken_of(casebook, case, rules)
        self._spoken_of = {known.sample.digest for known in named}
        self._others = casebook.for_tryout(case, rules, named, sources)[:_MOST_CASES]
        self._broken: list[tuple[Sample, float]] = []
        """Each with its score without the lesson."""
        self._failing: list[Sample] = []

    def run(self, evidence: Evidence, *, kept_solved: bool) -> Evidence:
        """Add the other cases to the evidence, four at a time, until it is clear."""
        for start in range(0, len(self._others), _CASES_AT_A_TIME):
            evidence = self._with(self._others[start : start + _CASES_AT_A_TIME], evidence)
            if is_clear(evidence):
                break
        if kept_solved and not evidence.fixed and any(map(self._is_named, self._failing)):
            return evidence._replace(solved_suffices=True)
        if not accepts(evidence) and accepts(evidence._replace(broken=evidence.broken[1:])):
            return self._without_a_lucky_pass(evidence)
        if accepts(evidence) and not evidence.fixed and self._own_task_was_unlucky(evidence):
            return evidence._replace(result="luck")
        return evidence

    def _with(self, samples: Sequence[Sample], evidence: Evidence) -> Evidence:
        # One playbook after the other, so that a server's prompt cache holds.
        usual = [self._attempts.recall_or_run(self._book, sample) for sample in samples]
        for sample, without in zip(samples, usual, strict=True):
            if without is None or without.score is None:
                continue
            tried = self._attempts.run(self._trial, sample)
            before, after = without.score, score_of(tried)
            if before < 1:
                self._failing.append(sample)
            if after < before:
                self._broken.append((sample, before))
            evidence = evidence._replace(
                failing=len(self._failing),
                fixed=evidence.fixed + (after > before),
                passing=evidence.passing + (before > 0),
                broken=tuple(source_of(broken) for broken, _ in self._broken),
                disagree=evidence.disagree + (before == after == 0 and self._misleads(tried)),
            )
        return evidence

    def _misleads(self, tried: Trajectory | None) -> bool:
        """Whether a case that the lesson speaks of gets the lesson's answer, which is wrong for it.

        Without this, a false rule would pass for as long as its cases fail in any event.
        """
        if tried is None or tried.sample.digest not in self._spoken_of:
            return False
        return normalise(tried.attempt.answer) == normalise(self._lesson.case.right_answer)

    def _is_named(self, other: Sample) -> bool:
        """Whether the rules have a word that their own task and this one share."""
        shared = set(words_of(self._lesson.case.own_part)).intersection(words_of(other.input))
        return not shared.isdisjoint(words_of(rules_of(self._lesson)))

    def _without_a_lucky_pass(self, evidence: Evidence) -> Evidence:
        """One broken case decides. Pass over one that a meaningless bullet breaks as well."""
        for index, (sample, before) in enumerate(self._broken):
            books = placebos(self._book, self._lesson)
            controls = (self._attempts.run(placebo, sample) for placebo in books)
            if any(control and score_of(control) < before for control in controls):
                broken = evidence.broken[:index] + evidence.broken[index + 1 :]
                return evidence._replace(passing=evidence.passing - 1, broken=broken)
        return evidence

    def _own_task_was_unlucky(self, evidence: Evidence) -> bool:
        """Whether its own task, which alone supports it, gains as much from a placebo."""
        if evidence.after == evidence.before:
            return False
        placebo = next(placebos(self._book, self._lesson))
        return score_of(self._attempts.run(placebo, self._lesson.case.sample)) >= evidence.after
