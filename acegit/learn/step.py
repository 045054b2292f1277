"""One sample to one lesson: attempt, reflect, curate, try. This calls models and writes nothing."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import NamedTuple

from acegit.ace.curator import curate, like_rejected
from acegit.ace.prompt import split_policy
from acegit.ace.reflector import Case, Earlier, reflect
from acegit.data.sample import Sample, source_of
from acegit.evaluate.harness import Harness
from acegit.learn.examples import Examples
from acegit.learn.tryout import Tried, Tryouts
from acegit.playbook.bullet import Entry
from acegit.playbook.delta import Add, Delta, Operation, Reflection, Update, Vote
from acegit.playbook.snapshot import Snapshot
from acegit.text import one_line


class Lesson(NamedTuple):
    delta: Delta
    """With its reflection, model, score, source and evidence; the caller adds the sample's key."""
    notices: tuple[str, ...] = ()


@dataclass(frozen=True)
class Reflected:
    """A sample after the Reflector, and before the Curator."""

    case: Case
    score: float | None
    """The mean of its trials."""
    found: Reflection | None = None
    """None for a solved task, which costs no further call."""
    notices: Sequence[str] = ()


class Learner:
    """The one algorithm, for every model. Each method raises CallError if its sample fails."""

    def __init__(
        self,
        harness: Harness,
        samples: Sequence[Sample] = (),
        held_out: Sequence[Sample] = (),
        *,
        rounds: int = 1,
        quick: bool = False,
        served: Collection[str] | None = None,
    ) -> None:
        """`served` names the bullets that there were before the run, when its traces were made."""
        self._harness, self._rounds, self._quick, self._served = harness, rounds, quick, served
        self._examples = Examples(samples, held_out)
        self.tryouts = Tryouts(harness, self._examples)
        self._best_traces: dict[str, Sample] = {}
        scored = (s for s in samples if s.output is not None and s.score is not None)
        for trace in sorted(scored, key=lambda trace: trace.score or 0):
            self._best_traces[trace.task_id or trace.input] = trace

    def reflect(self, book: Snapshot, prompted: Snapshot, sample: Sample) -> Reflected:
        """Do the task with the playbook `prompted`, or read the trace, and reflect on it."""
        if sample.output is not None:
            case = self._recorded(book, sample)
            score = case.trajectory.score
        else:
            trials = [
                self._harness.attempt(prompted, sample, n) for n in range(self._harness.trials)
            ]
            worst, best = (pick(trials, key=lambda done: done.score or 0) for pick in (min, max))
            case = Case(worst, best if best.score != worst.score else None)
            score = None if worst.score is None else fmean(done.score or 0 for done in trials)
            if score == 1:
                self.tryouts.remember(sample)
                return Reflected(case, score)
        case = replace(case, instruction=self._examples.instruction)
        return Reflected(case, score, *reflect(self._harness.models.of("reflector"), book, case))

    def curate(
        self, book: Snapshot, prompted: Snapshot, done: Reflected, pending: Sequence[Entry] = ()
    ) -> Lesson:
        """Turn a reflection into a delta that has been tried, over one or more rounds."""
        case, found, trajectory = done.case, done.found, done.case.trajectory
        sample, models = trajectory.sample, self._harness.models
        base = Delta(score=done.score, source=source_of(sample))
        if found is None:
            # A bullet that shows this very task's answer has proved nothing by solving it.
            used = filter(None, map(book.find, trajectory.attempt.bullet_ids))
            votes = tuple(
                Vote(b.id, "helpful") for b in used if not self._examples.shows(sample, b.example)
            )
            return Lesson(replace(base, reasoning="The task was solved.", operations=votes))
        runnable = sample.output is None and trajectory.score is not None and not self._quick
        for left in reversed(range(self._rounds)):
            if left and not runnable and found.key_insight:
                earlier, found = (
                    found,
                    reflect(models.of("reflector"), book, case, Earlier(found))[0],
                )
                if found.key_insight != earlier.key_insight:
                    continue
            delta, notices = self._curated(book, case, found, pending)
            changes = any(not isinstance(op, Vote) for op in delta.operations)
            tried = (
                self.tryouts.try_lesson(prompted, trajectory, delta)
                if runnable and changes
                else None
            )
            if not (left and tried) or tried.proven:
                break
            last = Earlier(found, tried.answer, tried.evidence)
            found = reflect(models.of("reflector"), book, case, last)[0]
        delta = (tried and tried.delta) or delta
        roles = ("reflector", "curator")
        names = ", ".join(dict.fromkeys(models.of(role).name for role in roles))
        base = replace(base, reasoning=delta.reasoning, operations=delta.operations, model=names)
        lesson = Lesson(_seen_only(base, found, case.unseen), (*done.notices, *notices))
        return self._flagged(book, sample, _ruled(lesson, tried) if tried else lesson)

    def _recorded(self, book: Snapshot, trace: Sample) -> Case:
        done = self._harness.score_trace(book, trace)
        best = self._best_traces.get(trace.task_id or trace.input)
        better = (
            best if best and done.score is not None and (best.score or 0) > done.score else None
        )
        named = {*done.attempt.bullet_ids, *split_policy(book, trace.policy)[1]}
        unseen = {
            bullet.id
            for bullet in book.bullets.values()
            if (trace.time and bullet.created > trace.time)
            or (self._served is not None and bullet.id not in self._served)
        }
        return Case(
            done, self._harness.score_trace(book, better) if better else None, unseen - named
        )

    def _curated(
        self, book: Snapshot, case: Case, found: Reflection, pending: Sequence[Entry]
    ) -> tuple[Delta, list[str]]:
        if found.cause != "found":
            cause = "bad luck" if found.cause == "luck" else "an unknown cause"
            return Delta(), [f"the Reflector puts it down to {cause}, so nothing is added"]
        blames = any(vote.counter == "harmful" for vote in found.votes)
        if not (found.key_insight or found.correct_approach or blames):
            return Delta(), []
        model = self._harness.models.of("curator")
        delta, notices = curate(model, book, case.trajectory, found, pending)
        return self._examples.attach(book, case, found.example, delta), notices

    def _flagged(self, book: Snapshot, sample: Sample, lesson: Lesson) -> Lesson:
        notices = list(lesson.notices)
        for op in lesson.delta.operations:
            if isinstance(op, Add | Update):
                quoted = f'"{one_line(op.content, 60)}"'
                if self._examples.copies_task(sample, op.content):
                    notices.append(f"{quoted} copies its task, and may teach nothing about others")
                if rejected := like_rejected(book, op.content):
                    notices.append(f"{quoted} resembles {rejected}, which was rejected")
        return Lesson(lesson.delta, tuple(notices))


def draw(harness: Harness, book: Snapshot, sample: Sample, rounds: int = 1) -> Lesson:
    """Learn one sample by itself."""
    learner = Learner(harness, rounds=rounds)
    return learner.curate(book, book, learner.reflect(book, book, sample))


def votes_only(lesson: Lesson, evidence: str) -> Lesson:
    """Hold a lesson back. Its reasoning, its votes and the record of its sample still land."""
    delta = lesson.delta
    votes = tuple(op for op in delta.operations if isinstance(op, Vote))
    found = delta.reflection and replace(delta.reflection, key_insight="")
    kept = replace(delta, reasoning="", operations=votes, reflection=found, evidence=evidence)
    return Lesson(kept, lesson.notices)


def _ruled(lesson: Lesson, tried: Tried) -> Lesson:
    if tried.keep:
        return Lesson(replace(lesson.delta, evidence=tried.evidence), lesson.notices)
    text = next((op.content for op in lesson.delta.operations if isinstance(op, Add | Update)), "")
    notice = f'"{one_line(text, 60)}" is left out.' if text else "A removal is left out."
    kept = votes_only(lesson, tried.evidence)
    return Lesson(kept.delta, (*kept.notices, f"{notice} {tried.evidence}"))


def _seen_only(delta: Delta, found: Reflection, unseen: Collection[str]) -> Delta:
    """A bullet that is newer than a trace gets no vote from it, only a note of the source."""
    operations: list[Operation] = []
    for op in delta.operations:
        if not (isinstance(op, Vote) and op.bullet_id in unseen):
            operations.append(op)
        elif op.counter == "helpful":
            operations.append(replace(op, increment=0))
    tags = tuple(vote for vote in found.votes if vote.bullet_id not in unseen)
    return replace(delta, operations=tuple(operations), reflection=replace(found, votes=tags))
