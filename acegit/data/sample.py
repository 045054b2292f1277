"""A sample from the user's data, and what happened when it was tried."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from acegit.data.packed_row import RowField
from acegit.playbook.scope import Scope


@dataclass(frozen=True)
class Sample:
    """A task, or with `output` a trace of a task that was already done."""

    input: str
    label: str | None = None
    output: str | None = None
    feedback: str | None = None
    score: float | None = None
    place: str = ""
    """Where it came from, for messages: `train.jsonl, line 3`."""
    # The fields below are no part of the digest, so a sample keeps its key.
    row: RowField = field(default=RowField(), compare=False, repr=False)
    """The whole row, under the user's own column names."""
    source: str = ""
    """Names it in the ledger: the id column's value, a session's id, or its file and line."""
    policy: str = ""
    """The system message and the tool definitions that a trace's agent had."""
    expected: str = ""
    """The outcome that a trace should have had."""
    task_id: str = ""
    """Equal for recorded trials of one task. Without it, equal inputs are one task."""
    time: str = ""
    """When a trace was recorded, as `stored_time` writes it. Later bullets get no vote from it."""
    answers: tuple[str, ...] = field(default=(), compare=False)
    """The accepted answers, if the label was a list. The label holds them joined with commas."""
    is_set: bool = field(default=False, compare=False)
    """The label lists the numbers of categories, in no order."""
    left_out: tuple[str, ...] = field(default=(), compare=False)
    """If nothing in its file says how a sample went: the columns that may, but were not used."""
    scope: str = ""
    """The name of the customer or tenant that it belongs to, if any."""

    @property
    def digest(self) -> str:
        """Name the sample in the ledger without giving away what it says."""
        parts = [self.input, self.label, self.output, self.feedback, self.score]
        return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Attempt:
    """What the Generator, or the user's agent, did with a task."""

    answer: str
    reasoning: str = ""
    bullet_ids: tuple[str, ...] = ()
    messages: tuple[Mapping[str, object], ...] = ()
    """The chat messages that the user's agent returned."""
    steps: str = ""
    """Those messages as a transcript."""
    policy: str = ""
    """Their system message, and the agent's tool definitions."""
    crashed: bool = False
    """The user's agent raised, overran or returned no answer. The feedback says which."""

    @property
    def transcript(self) -> str:
        """Its steps, or else its answer, which is where a recorded trace has them."""
        return self.steps or self.answer


@dataclass(frozen=True)
class Trajectory:
    sample: Sample
    attempt: Attempt
    score: float | None = None
    """From 0 to 1; None if there is nothing to measure by."""
    feedback: str | None = None


def source_of(sample: Sample) -> str:
    """Return the name by which records, evidence and progress refer to the sample."""
    return sample.source or sample.place


def by_scope(samples: Iterable[Sample]) -> dict[Scope | None, list[Sample]]:
    """Group the samples. Those without a scope come first, since every scope builds on them."""
    groups: dict[Scope | None, list[Sample]] = {None: []}
    for sample in samples:
        groups.setdefault(Scope.named(sample.scope) if sample.scope else None, []).append(sample)
    return {scope: some for scope, some in groups.items() if some}
