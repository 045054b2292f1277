"""What a learning run is given."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from acegit.data.load import Data
from acegit.data.sample import Sample
from acegit.errors import UsageError
from acegit.evaluate.tasks import EvalSetup, require_counts


@dataclass(frozen=True)
class LearnOptions:
    """The options of `learn` that no other command has. Each is named after its flag."""

    branch: str | None = None
    epochs: int = 1
    batch: int | None = None
    validation: Data | None = None
    patience: int | None = None
    gate: Data | None = None
    online: bool = False
    rounds: int | None = None
    quick: bool = False
    max_calls: int | None = None
    max_tokens: int | None = None
    shard: tuple[int, int] | None = None
    sessions: bool = False
    since: str | None = None
    dry_run: bool = False

    def __post_init__(self) -> None:
        counts = "epochs", "batch", "patience", "rounds", "max_calls", "max_tokens"
        require_counts({name: getattr(self, name) for name in counts})
        if self.online and (self.epochs > 1 or self.validation is not None):
            raise UsageError("--online sees each sample once: no --epochs or --validation")
        if self.patience and (self.validation is None or self.epochs == 1):
            raise UsageError("--patience needs --validation, and --epochs as the most to run")
        if self.quick and (self.rounds or 1) > 1:
            raise UsageError("give only one of --quick and --rounds")
        if self.shard and not 1 <= self.shard[0] <= self.shard[1]:
            raise UsageError("--shard takes a part I of N, with I from 1 to N")


@dataclass(frozen=True)
class RunPlan:
    """A run whose data is read and whose defaults are chosen."""

    samples: Sequence[Sample]
    branch: str
    options: LearnOptions = field(default_factory=LearnOptions)
    validation: EvalSetup | None = None
    gate: Sequence[Sample] = ()
    models: str = ""
    """Names the models, so that validation scores from other ones are not reused."""
    workers: int = 1
    """How many of a batch's samples run at a time."""
    notify: Callable[[str], None] = lambda notice: None
