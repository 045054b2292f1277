"""The method: generate, reflect, curate, test."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from statistics import fmean

from acegit.ace import curator, reflector, votes
from acegit.ace.acceptance import accepts, margin
from acegit.ace.case import Case, Earlier, Lesson, Proposal, Runner, Tested, changes, new_texts
from acegit.ace.casebook import Casebook
from acegit.ace.examples import Examples, is_kept
from acegit.ace.finding_text import count_narrow_words
from acegit.ace.group import Group
from acegit.ace.lone import is_lone, lessons_pay
from acegit.ace.privacy import Privacy
from acegit.ace.rivals import without_rivals
from acegit.ace.testing import Tester
from acegit.ace.traces import Traces
from acegit.ace.trial import Attempts
from acegit.data.sample import Sample, Trajectory, source_of
from acegit.errors import AcegitError
from acegit.models.choose import Models
from acegit.playbook.bullet import DEFAULT_SECTION, Entry
from acegit.playbook.delta import Delta
from acegit.playbook.evidence import Evidence
from acegit.playbook.snapshot import Snapshot
from acegit.text import one_line


class Learner:
    """Turns samples into proposals. It writes nothing."""

    def learn_from(
        self, book: Snapshot, samples: Mapping[str, Sample], workers: int = 1
    ) -> dict[str, Proposal | AcegitError]:
        """Return each sample's proposal by its key, or the error that the sample met."""
        group = Group(book, workers)
        cases = group.each(self.generate, samples)
        lessons = group.each(self.reflect, cases)
        lessons = group.each(self.curate, _with_pending(book, lessons))
        tested = without_rivals(self._casebook, group.each(self.test, lessons))
        return group.results(samples, {key: self.propose(book, tested[key]) for key in tested})

    def learn_one(self, book: Snapshot, sample: Sample) -> Proposal:
        """The same for one sample, whose error is raised."""
        lesson = self.reflect(book, self.generate(book, sample))
        return self.propose(book, self.test(book, self.curate(book, lesson)))

    def __init__(
        self,
        runner: Runner,
        models: Models,
        samples: Sequence[Sample] = (),
        held_out: Sequence[Sample] = (),
        *,
        rounds: int | None = None,
        quick: bool = False,
        served: Collection[str] | None = None,
        known: Sequence[Sample] | None = None,
    ) -> None:
        """`samples` are all those of the run, and `served` the ids of the bullets before it.

        `rounds` is how often a sample's lesson may be written. `quick` is the paper's plain loop,
        with no other cases and no test. With `known`, only those samples are looked at before
        their own turn.
        """
        self._runner, self._models = runner, models
        self._rounds, self._quick = rounds, quick
        self._examples = Examples(samples, held_out)
        self._traces = Traces(runner, samples, served)
        ahead = samples if known is None else known
        self._casebook = Casebook(() if quick else ahead, self._examples.instruction)
        self._attempts = Attempts(runner, self._casebook)
        self._tester = Tester(self._attempts, self._casebook)

    def generate(self, book: Snapshot, sample: Sample) -> Case:
        """Do the task with the playbook, or read what a trace recorded."""
        if sample.output is None:
            trials = [self._runner.attempt(book, sample, n) for n in range(self._runner.trials)]
            case = _case_of(trials)
        else:
            case = self._traces.read(book, sample)
        if not self._quick:
            self._attempts.remember(book, case.trajectory)
        return replace(case, instruction=self._examples.instruction)

    def reflect(self, book: Snapshot, case: Case) -> Lesson:
        """Have the Reflector find the lesson. A solved task has none, and costs no call."""
        if case.solved:
            return Lesson(case)
        case = self._beside_others(book, case)
        if case.contrast.outvoted_by:
            return Lesson(case)
        if is_lone(self._examples, book, case) and not lessons_pay(book):
            return Lesson(case)
        lesson = self._written_for_group(book, case)
        # Where no run can find fault with a lesson, further rounds only read it again.
        for _ in range(0 if self._can_run(case) else (self._rounds or 1) - 1):
            if not (lesson.reflection and lesson.rule):
                break
            last, lesson = lesson, self._written(book, case, Earlier(lesson.reflection))
            if lesson.rule == last.rule:
                break
        return lesson

    def curate(self, book: Snapshot, lesson: Lesson) -> Lesson:
        """Have the Curator turn the lesson into a delta, and keep private text out of it."""
        case, found = lesson.case, lesson.reflection
        if found is None:
            return replace(lesson, delta=Delta("The task was solved." if case.solved else ""))
        model = self._models.of("curator")
        delta, notices = curator.curate(model, book, case, found, lesson.pending)
        delta = self._examples.attach(book, case, found.example, delta)
        delta, hidden = Privacy(book, case, found).protect(replace(delta, reflection=found))
        names = dict.fromkeys([self._models.of("reflector").name, model.name])
        delta = replace(delta, model=", ".join(names))
        return replace(lesson, delta=delta, notices=(*lesson.notices, *notices, *hidden))

    def test(self, book: Snapshot, lesson: Lesson) -> Tested:
        """Test the lesson. If it fails, have another candidate written. Return the best."""
        case = lesson.case
        if self._quick:
            return Tested(lesson)
        kept_solved = self._examples.solved(book, case) is not None

        def next_lesson(trial: Snapshot, still_failing: Trajectory) -> Lesson:
            later = replace(case, trajectory=still_failing, better=None)
            self._casebook.note(still_failing)
            later = self._beside_others(trial, later)
            return self.curate(book, self._written_for_group(book, later))

        candidates = [self._tester.test(book, lesson, next_lesson, kept_solved=kept_solved)]
        rounds = self._rounds or (1 if is_lone(self._examples, book, case) else 2)
        while self._can_run(case) and len(candidates) < rounds:
            _, evidence, answer = candidates[-1]
            if not (evidence and lesson.reflection) or _is_good(evidence):
                break
            earlier = Earlier(lesson.reflection, answer, f"It was tried. {evidence}")
            rewritten = self._written(book, case, earlier)
            if rewritten.rule in ("", lesson.rule):
                break
            lesson = self.curate(book, replace(rewritten, pending=lesson.pending))
            candidates.append(self._tester.test(book, lesson, next_lesson, kept_solved=kept_solved))
        return max(candidates, key=_worth)

    def propose(self, book: Snapshot, tested: Tested) -> Proposal:
        """Keep the lesson if its evidence is accepted. The sample's votes count either way."""
        case, evidence = tested.lesson.case, tested.evidence
        proposal = _with_votes(book, tested.lesson)
        outvoted_by = case.contrast.outvoted_by
        if outvoted_by:
            evidence = Evidence("outvoted", disagree=outvoted_by.inside_in_group)
            return proposal.without_changes(evidence, f"Nothing is learned. {evidence}")
        solved = None if self._quick else self._examples.solved(book, case)
        if solved and is_kept(book, solved):
            solved = None
        delta = replace(proposal.delta, evidence=evidence or "", solved=solved)
        if evidence is None or accepts(evidence):
            return Proposal(delta, proposal.notices)
        notice = f"{_name(delta)} is left out. {evidence}"
        return Proposal(delta, proposal.notices).without_changes(evidence, notice)

    def _beside_others(self, book: Snapshot, case: Case) -> Case:
        """Set a case beside those with the same outcome, and the nearest with another."""
        if self._quick or (case.trajectory.score == 1 and not case.is_trace):
            return case
        has_crashed = case.trajectory.attempt.crashed
        if self._can_run(case) and case.sample.label is None and not has_crashed:
            # Without a label, only a run shows which other tasks meet the same fault.
            for sample in self._casebook.to_probe(case):
                self._attempts.recall_or_run(book, sample)
        return replace(case, contrast=self._casebook.contrast(case))

    def _written_for_group(self, book: Snapshot, case: Case) -> Lesson:
        """Have the lesson written. If it fits only its own task, ask again without that task.

        A model that is told which words to leave out goes on using them.
        """
        lesson = self._written(book, case)
        if self._quick:
            return lesson
        narrow = _narrowness(book, lesson)
        if not any(narrow):
            return lesson
        wider = self._written(book, case, hide_task=True)
        return wider if wider.rule and _narrowness(book, wider) < narrow else lesson

    def _written(
        self, book: Snapshot, case: Case, earlier: Earlier | None = None, *, hide_task: bool = False
    ) -> Lesson:
        model, may_guess = self._models.of("reflector"), self._can_run(case)
        found, notices = reflector.reflect(
            model, book, case, earlier, may_guess=may_guess, hide_task=hide_task
        )
        return Lesson(case, found, notices=tuple(notices))

    def _can_run(self, case: Case) -> bool:
        """A trace cannot be run again, and a task without a score cannot show a gain."""
        return not (self._quick or case.is_trace or case.score is None)


def _narrowness(book: Snapshot, lesson: Lesson) -> tuple[bool, int]:
    """Return whether the rule quotes its case at length, and how many words fit its task alone."""
    case, found = lesson.case, lesson.reflection
    quotes = found is not None and Privacy(book, case, found).would_cut(lesson.rule)
    return quotes, count_narrow_words(case, lesson.rule)


def _is_good(evidence: Evidence) -> bool:
    """A lesson that got past its fault did its part: the next fault is for the next sample."""
    return accepts(evidence) and evidence.result in ("helped", "got-past-fault")


def _worth(tested: Tested) -> tuple[bool, bool, int]:
    evidence = tested.evidence
    if evidence is None:
        return False, False, 0
    return accepts(evidence), evidence.result == "helped", margin(evidence)


def _case_of(trials: Sequence[Trajectory]) -> Case:
    """Set the worst trial beside the best."""
    worst = min(trials, key=lambda trial: trial.score or 0)
    best = max(trials, key=lambda trial: trial.score or 0)
    if worst.score is None:
        return Case(worst)
    score = fmean(trial.score or 0 for trial in trials)
    return Case(worst, score, best if best.score != worst.score else None)


def _with_pending(book: Snapshot, lessons: Mapping[str, Lesson]) -> dict[str, Lesson]:
    """Show each Curator the group's earlier lessons, so that one topic gives one bullet."""
    pending: list[Entry] = []
    result = {}
    for key, lesson in lessons.items():
        result[key] = replace(lesson, pending=tuple(pending))
        found = lesson.reflection
        if found and found.key_insight and len(result) < len(lessons):
            text = Privacy(book, lesson.case, found).mask(found.key_insight)
            pending.append(Entry(votes.pending_id(key), DEFAULT_SECTION, text, 0, 0, False))
    return result


def _with_votes(book: Snapshot, lesson: Lesson) -> Proposal:
    """Put the sample's votes beside the lesson's changes."""
    case, delta = lesson.case, lesson.delta
    operations = (*votes.cast_by(book, case, delta), *changes(delta))
    if delta.reflection:
        delta = replace(delta, reflection=replace(delta.reflection, votes=()))
    delta = replace(delta, operations=operations, score=case.score, source=source_of(case.sample))
    return Proposal(delta, lesson.notices)


def _name(delta: Delta) -> str:
    for op in new_texts(delta):
        return f'"{one_line(op.content, 60)}"'
    return "A removal"
