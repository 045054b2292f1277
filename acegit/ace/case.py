"""The values that the stages pass on."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Protocol

from acegit.ace.known import Contrast
from acegit.data.sample import Sample, Trajectory
from acegit.models.base import Schema
from acegit.playbook.bullet import Entry
from acegit.playbook.delta import Add, Delta, Operation, Reflection, Update, Vote
from acegit.playbook.evidence import Evidence
from acegit.playbook.snapshot import Snapshot


class Runner(Protocol):
    """Does tasks and scores them, with the Generator or with the user's own agent."""

    @property
    def trials(self) -> int:
        """How often each task is done."""

    def attempt(self, book: Snapshot, sample: Sample, trial: int = 0) -> Trajectory: ...

    def score_trace(self, book: Snapshot, trace: Sample) -> Trajectory: ...


@dataclass(frozen=True)
class Case:
    """One sample, and what happened when it was done."""

    trajectory: Trajectory
    """The trial that scored lowest, or what a trace recorded."""
    score: float | None = None
    """The mean of its trials."""
    better: Trajectory | None = None
    """A trial of the same task that scored higher."""
    unseen: Collection[str] = ()
    """The bullets that are newer than the trace, which it cannot have followed."""
    instruction: str = ""
    """The start that this task shares with all the others."""
    contrast: Contrast = Contrast()  # noqa: RUF009
    """The other cases that the Reflector is shown."""

    @property
    def sample(self) -> Sample:
        return self.trajectory.sample

    @property
    def is_trace(self) -> bool:
        """Whether it was recorded elsewhere. Then it cannot be run again."""
        return self.sample.output is not None

    @property
    def solved(self) -> bool:
        """Whether the task was run here and passed every trial. Then it has no lesson."""
        return not self.is_trace and self.score == 1

    @property
    def right_answer(self) -> str:
        """A task's label, or the outcome that a trace should have had. It may be empty."""
        return self.sample.label or self.sample.expected

    @property
    def own_part(self) -> str:
        """The task without the instruction that every task has."""
        return self.sample.input.removeprefix(self.instruction).strip()


class Earlier(NamedTuple):
    """The last round's reflection, and how its lesson did."""

    reflection: Reflection
    answer: str | None = None
    """What the task got with the lesson, if that was still wrong."""
    problem: str = ""
    """What is wrong with the lesson, as a sentence."""


class CuratorChoices(NamedTuple):
    """What a Curator is shown, and the operations that its reply may hold."""

    bullets: list[Entry]
    rejected: list[str]
    schema: Schema


@dataclass(frozen=True)
class Lesson:
    """What one case teaches. Each stage fills in more of it."""

    case: Case
    reflection: Reflection | None = None
    """From the Reflector. None for a solved task."""
    pending: tuple[Entry, ...] = ()
    """The lessons of the group's earlier samples, which are not in the playbook yet."""
    delta: Delta = field(default_factory=Delta)
    """From the Curator."""
    notices: tuple[str, ...] = ()

    @property
    def rule(self) -> str:
        """The lesson as the Reflector worded it, or an empty string."""
        return self.reflection.key_insight if self.reflection else ""


class Tested(NamedTuple):
    lesson: Lesson
    """With the later lessons of the same task that worked together with it."""
    evidence: Evidence | None = None
    """None if there was nothing to test it on, or if it changes no bullet."""
    answer: str | None = None
    """The task's answer with the lesson, if that was still wrong."""


class Proposal(NamedTuple):
    """What one sample asks of the playbook: its votes, and the changes that were accepted."""

    delta: Delta
    notices: tuple[str, ...] = ()

    def without_changes(self, evidence: Evidence | str, notice: str) -> "Proposal":
        """Leave the lesson out. The Reflector's account and the sample's votes remain."""
        votes = tuple(op for op in self.delta.operations if isinstance(op, Vote))
        reflection = self.delta.reflection
        if reflection:
            reflection = replace(reflection, key_insight="")
        delta = replace(
            self.delta, reasoning="", operations=votes, reflection=reflection, evidence=evidence
        )
        return Proposal(delta, (*self.notices, notice))


def changes(delta: Delta) -> tuple[Operation, ...]:
    """Return the operations that add, rewrite or remove a bullet."""
    return tuple(op for op in delta.operations if not isinstance(op, Vote))


def new_texts(delta: Delta) -> list[Add | Update]:
    """Return the operations that write a text."""
    return [op for op in delta.operations if isinstance(op, Add | Update)]


def rules_of(lesson: Lesson) -> str:
    return " ".join(op.content for op in new_texts(lesson.delta))
