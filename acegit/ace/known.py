"""A case as the learner remembers it, and what the Reflector is shown of the others."""

from functools import cached_property
from typing import NamedTuple

from acegit.ace.faults import complaint
from acegit.ace.features import Features, answer_features, task_features, words_of
from acegit.ace.prerequisites import Prerequisite, Recovery, recoveries_in
from acegit.ace.separation import Finding
from acegit.ace.transcript import sides_of
from acegit.data.sample import Attempt, Sample, Trajectory
from acegit.text import normalise


class Known:
    """One sample. Until a task is run, only its text and its label are known."""

    def __init__(self, sample: Sample, instruction: str) -> None:
        self.sample = sample
        self.task = sample.input.removeprefix(instruction).strip()
        self.label = normalise(sample.label or sample.expected)
        self.done: Trajectory | None = None
        """Its latest attempt."""
        self._failures: list[Trajectory] = []
        if sample.output is not None:
            self.note(Trajectory(sample, Attempt(sample.output), sample.score, sample.feedback))

    def note(self, done: Trajectory) -> None:
        self.done = done
        if self.sample.output is None:
            self.recoveries |= recoveries_in(done.attempt.transcript)
        if done.score != 1:
            self._failures = [*self._failures[-7:], done]
        for outdated in ("features", "complaints"):
            self.__dict__.pop(outdated, None)

    @property
    def went_well(self) -> bool:
        return self.done is not None and self.done.score == 1

    @cached_property
    def recoveries(self) -> frozenset[Recovery]:
        """Those of its trace, which is read only once a tool has failed. Each run adds its own."""
        return frozenset(recoveries_in(self.sample.output or ""))

    @cached_property
    def complaints(self) -> dict[frozenset[str], Trajectory]:
        """Each fault that it has met, with the attempt that met it."""
        return {complaint(done, self.task): done for done in self._failures}

    @cached_property
    def words(self) -> list[str]:
        return words_of(self.task[:4_000])

    @cached_property
    def task_features(self) -> Features:
        return task_features(self.task)

    @cached_property
    def features(self) -> Features:
        """Those of its task and of its latest answer."""
        return self.features_of(self.done) if self.done else self.task_features

    def features_of(self, done: Trajectory) -> Features:
        return self.task_features | answer_features(self.task, actions_of(done))


def actions_of(done: Trajectory) -> str:
    """Return the agent's calls to tools, or if it made none, what it said."""
    sides = sides_of(done.attempt.transcript)
    return "\n".join(sides.calls or sides.agent)


class Other(NamedTuple):
    """Another case, to be shown beside the one that failed."""

    known: Known
    done: Trajectory | None
    """The attempt that is worth showing. None where its right answer says enough."""


class Contrast(NamedTuple):
    alike: tuple[Other, ...] = ()
    """Cases with the same right answer, or the same fault."""
    unlike: tuple[Other, ...] = ()
    """The nearest cases with another right answer, or that went well."""
    finding: Finding | None = None
    by_label: bool = False
    """Whether the group is that of one right answer, and not of one fault."""
    outvoted_by: Finding | None = None
    """If the label is probably wrong, the many cases like this one that share another."""
    prerequisites: tuple[Prerequisite, ...] = ()
    """What must be called before the tools that failed in this case."""
