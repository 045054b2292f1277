"""What a learning run tells on its way, and what it reports at the end."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from acegit.evaluate.run import Outcome
from acegit.learn.dry_run import DryRun
from acegit.learn.gate import GateResult
from acegit.learn.validation import Checkpoint
from acegit.models.base import Usage


@dataclass(frozen=True)
class Step:
    """What one sample came to, as `on_step` gets it."""

    source: str
    """The sample's file and line, or its id."""
    epoch: int
    score: float | None = None
    """Before its own lesson."""
    running_score: float | None = None
    """The mean score of this epoch so far."""
    commit: str | None = None
    """None if the sample failed, or if another process finished it first."""
    added: Mapping[str, str] = field(default_factory=dict)
    """Bullet id to text."""
    updated: Mapping[str, str] = field(default_factory=dict)
    removed: Mapping[str, str] = field(default_factory=dict)
    """Bullet id to reason."""
    votes: Mapping[str, str] = field(default_factory=dict)
    """Bullet id to `helpful` or `harmful`."""
    notices: tuple[str, ...] = ()
    error: str | None = None


@dataclass(frozen=True)
class Failure:
    """A sample that could not be learned. The same run tries it again."""

    source: str
    error: str


class LearnCallbacks:
    """Told of a run's progress. This one does nothing with it."""

    def started(self, branch: str, finished: int, total: int) -> None: ...

    def stepped(self, step: Step) -> None: ...

    def validating(self, total: int) -> None: ...

    def scored(self, outcome: Outcome) -> None: ...

    def validated(self, checkpoint: Checkpoint) -> None: ...

    def ruled(self, ruling: GateResult) -> None: ...

    def stopped(self, cause: BaseException) -> None: ...


@dataclass
class LearnResult:
    """What a run did. `acegit learn --json` prints the same fields."""

    branch: str
    total: int
    """The samples times the epochs."""
    commit: str | None = None
    """The branch's tip. None if there was nothing to commit."""
    best_commit: str | None = None
    """What to merge: the tip, or an earlier commit that validated better. None if none did as
    well as the start."""
    validation: list[Checkpoint] = field(default_factory=list)
    """The validation curve: the start, then each epoch."""
    learned: int = 0
    """Samples finished in this run."""
    finished: int = 0
    """Samples finished in this run and earlier ones."""
    failures: list[Failure] = field(default_factory=list)
    scores: list[list[float]] = field(default_factory=list, repr=False)
    """The training scores of each epoch."""
    gate: list[GateResult] = field(default_factory=list)
    bullets_before: int = 0
    bullets: int = 0
    usage: Usage = field(default_factory=Usage)
    seconds: float = 0
    stopped: Literal["limit", "patience", "interrupted", "error"] | None = None
    """Why the run ended early, if it did. The same call goes on from there."""
    reason: str | None = None
    """The same, as a sentence."""
    notices: list[str] = field(default_factory=list)
    dry_run: DryRun | None = None
    """With `dry_run`, what would have been sent."""

    @property
    def to_merge(self) -> str | None:
        """The branch if its tip is the best commit, and otherwise the best commit."""
        best = self.best_commit
        return best and (self.branch if best == self.commit else best[:12])
