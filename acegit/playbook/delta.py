"""What a Reflector found and what a Curator asks for."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from acegit.playbook.evidence import Evidence

Counter = Literal["helpful", "harmful"]


@dataclass(frozen=True)
class Add:
    section: str
    content: str
    example: str = ""
    pinned: bool = False


@dataclass(frozen=True)
class Vote:
    bullet_id: str
    counter: Counter
    increment: int = 1
    """0 notes that the delta's source taught this lesson again, without voting."""


@dataclass(frozen=True)
class Update:
    bullet_id: str
    content: str
    example: str = ""
    """Empty keeps the bullet's own, if the text still says the same."""
    section: str = ""
    """Empty leaves the bullet where it is."""
    absorbs: str = ""
    """For a MERGE, the id of a second bullet, which is folded into this one."""


@dataclass(frozen=True)
class Remove:
    bullet_id: str
    reason: str = ""


Operation = Add | Vote | Update | Remove


@dataclass(frozen=True)
class Reflection:
    reasoning: str = ""
    error_identification: str = ""
    root_cause_analysis: str = ""
    correct_approach: str = ""
    key_insight: str = ""
    votes: tuple[Vote, ...] = ()
    """The reply's `bullet_tags`, without the neutral ones."""
    cause: str = "found"
    """Or `unknown`, or `luck`: then there is no lesson."""
    example: str = ""
    personal: tuple[str, ...] = ()
    """The details in the sample that the Reflector holds to be personal. They are never stored."""

    @property
    def lesson(self) -> str:
        return self.key_insight or self.correct_approach


class Solved(NamedTuple):
    """A task with its right answer, to be shown to tasks like it."""

    task: str
    """Without the instruction that all tasks share."""
    answer: str
    lead: str = ""
    """The end of that instruction, by which a new task's own part is found."""


@dataclass(frozen=True)
class Delta:
    reasoning: str = ""
    operations: tuple[Operation, ...] = ()
    reflection: Reflection | None = None
    model: str = ""
    sample: str = ""
    """The key of the sample that this delta finishes, if it comes from learning."""
    score: float | None = None
    source: str = ""
    evidence: Evidence | str = ""
    """Both go into the ledger record, so they survive a squash."""
    solved: Solved | None = None


def targets(op: Operation) -> list[str]:
    """Return the ids of the bullets that an operation names."""
    if isinstance(op, Add):
        return []
    return [op.bullet_id, op.absorbs] if isinstance(op, Update) and op.absorbs else [op.bullet_id]
