"""The method: generate, reflect, curate, try."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from statistics import fmean

from acegit.ace import curator, reflector, votes
from acegit.ace.case import Case, Earlier, Lesson, Proposal, Runner, changes, new_texts
from acegit.ace.examples import Examples
from acegit.ace.group import Group
from acegit.ace.privacy import Privacy
from acegit.ace.traces import Traces
from acegit.ace.tryout import Tryouts
from acegit.data.sample import Sample, Trajectory, source_of
from acegit.errors import AcegitError
from acegit.models.choose import Models
from acegit.playbook.bullet import DEFAULT_SECTION, Entry
from acegit.playbook.delta import Delta
from acegit.playbook.evidence import is_unproven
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
        proposals = group.each(self.try_out, lessons)
        return group.results(samples, proposals)

    def learn_one(self, book: Snapshot, sample: Sample) -> Proposal:
        """The same for one sample, whose error is raised."""
        lesson = self.reflect(book, self.generate(book, sample))
        return self.try_out(book, self.curate(book, lesson))

    def __init__(
        self,
        runner: Runner,
        models: Models,
        samples: Sequence[Sample] = (),
        held_out: Sequence[Sample] = (),
        *,
        rounds: int = 1,
        quick: bool = False,
        served: Collection[str] | None = None,
    ) -> None:
        """`samples` are all those of the run, and `served` the ids of the bullets before it.

        `rounds` is how often a sample's lesson may be written. `quick` tries no lesson out.
        """
        self._runner, self._models = runner, models
        self._rounds, self._quick = rounds, quick
        self._examples = Examples(samples, held_out)
        self._traces = Traces(runner, samples, served)
        self.tryouts = Tryouts(runner, self._examples.instruction)

    def generate(self, book: Snapshot, sample: Sample) -> Case:
        """Do the task with the playbook, or read what a trace recorded."""
        if sample.output is None:
            trials = [self._runner.attempt(book, sample, n) for n in range(self._runner.trials)]
            case = _case_of(trials)
        else:
            case = self._traces.read(book, sample)
        if case.solved:
            self.tryouts.remember(sample)
        return replace(case, instruction=self._examples.instruction)

    def reflect(self, book: Snapshot, case: Case, earlier: Earlier | None = None) -> Lesson:
        """Have the Reflector find the lesson. A solved task has none, and costs no call."""
        if case.solved:
            return Lesson(case)
        model = self._models.of("reflector")
        found, notices = reflector.reflect(model, book, case, earlier)
        # Where no tryout can find fault with a lesson, further rounds only read it again.
        further_rounds = 0 if self._can_try(case) else self._rounds - 1
        for _ in range(further_rounds):
            last = found
            if last.key_insight:
                found, _notices = reflector.reflect(model, book, case, Earlier(last))
            if found.key_insight == last.key_insight:
                break
        return Lesson(case, found, notices=tuple(notices))

    def curate(self, book: Snapshot, lesson: Lesson) -> Lesson:
        """Have the Curator turn the lesson into a delta, and keep private text out of it."""
        case, found = lesson.case, lesson.reflection
        if found is None:
            return replace(lesson, delta=Delta("The task was solved."))
        model = self._models.of("curator")
        delta, notices = curator.curate(model, book, case, found, lesson.pending)
        delta = self._examples.attach(book, case, found.example, delta)
        delta, hidden = Privacy(book, case, found).protect(replace(delta, reflection=found))
        names = dict.fromkeys([self._models.of("reflector").name, model.name])
        delta = replace(delta, model=", ".join(names))
        return replace(lesson, delta=delta, notices=(*lesson.notices, *notices, *hidden))

    def try_out(self, book: Snapshot, lesson: Lesson) -> Proposal:
        """Try the lesson on tasks, and leave it out unless its evidence is accepted."""
        case = lesson.case
        if not self._can_try(case):
            return _proposal(book, lesson)

        def next_lesson(still_failing: Trajectory) -> Lesson:
            later = replace(case, trajectory=still_failing, better=None)
            return self.curate(book, self.reflect(book, later))

        tried = latest = self.tryouts.run(book, lesson, next_lesson)
        for _ in range(self._rounds - 1):
            # A further round rewrites a lesson that did not plainly raise its task's score.
            if not (latest.evidence and lesson.reflection and is_unproven(latest.evidence)):
                break
            earlier = Earlier(lesson.reflection, latest.answer, str(latest.evidence))
            rewritten = self.reflect(book, case, earlier)
            lesson = self.curate(book, replace(rewritten, pending=lesson.pending))
            latest = self.tryouts.run(book, lesson, next_lesson)
            if latest.is_accepted or not tried.is_accepted:
                tried = latest

        proposal = _proposal(book, tried.lesson)
        if tried.evidence is None:
            return proposal
        if tried.is_accepted:
            return proposal._replace(delta=replace(proposal.delta, evidence=tried.evidence))
        notice = f"{_name(proposal.delta)} is left out. {tried.evidence}"
        return proposal.without_changes(tried.evidence, notice)

    def _can_try(self, case: Case) -> bool:
        """A trace cannot be run again, and a task without a score cannot show a gain."""
        return not (self._quick or case.is_trace or case.score is None)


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


def _proposal(book: Snapshot, lesson: Lesson) -> Proposal:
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
