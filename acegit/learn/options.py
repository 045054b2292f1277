"""What a learning run is given."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from acegit.data.load import Data
from acegit.data.sample import Sample
from acegit.errors import UsageError
from acegit.evaluate.tasks import EvalSetup
from acegit.learn.samples import shard_of
from acegit.options import CHECKS, DATA, RUN, Count, Options, Switch, Text, Value, option, spell


class Shard(Value):
    """Part I of N: `2/4` on the command line, `(2, 4)` in Python."""

    def parse(self, typed: str) -> tuple[int, int]:
        found = re.fullmatch("([0-9]{1,6})/([0-9]{1,6})", typed)
        if not found:
            raise ValueError(f"takes I/N with I from 1 to N, such as 2/4, not {typed!r}")
        return int(found[1]), int(found[2])

    def check(self, value: Any) -> tuple[int, int]:
        match value:
            case (int(part), int(parts)) if 1 <= part <= parts:
                return part, parts
        raise ValueError("takes a part I of N, with I from 1 to N")


@dataclass(frozen=True)
class LearnOptions(Options):
    """The options of `learn` that no other command has."""

    GROUP = RUN

    branch: str | None = option(
        Text("NAME"), "Commit on this branch.", otherwise="ace/<playbook>/<run>", main=True
    )
    dry_run: bool = option(
        Switch(), "List what would be sent, and where. Send nothing.", default=False, main=True
    )
    max_calls: int | None = option(Count(), "Stop within N model calls.", main=True)
    max_tokens: int | None = option(Count(), "Stop at about N tokens.")
    epochs: int = option(Count(most=1000), "Passes over the data.", default=1)
    batch: int | None = option(
        Count(most=1000),
        "Run N samples side by side, on the same playbook.",
        otherwise="8 for a model behind HTTPS; 1 for others, your own agent, `online` or `ray`",
    )
    rounds: int | None = option(
        Count(most=100),
        "The most lessons to write and weigh for one failure.",
        otherwise="2 for a task that can be run, else 1",
    )
    online: bool = option(
        Switch(), "One pass, in order, reporting the running score.", default=False
    )
    shard: tuple[int, int] | None = option(Shard("I/N"), "Learn part I of N, on its own branch.")
    sessions: bool = option(
        Switch(),
        "Learn from this repository's sessions with coding agents.",
        default=False,
        group=DATA,
        main=True,
    )
    since: str | None = option(
        Value("WHEN"), "Only what happened since: 12h, 7d, 2w or a date.", group=DATA
    )
    validation: Data | None = option(
        Value("DATA"), "Score each epoch on this and pick the best.", group=CHECKS, main=True
    )
    patience: int | None = option(
        Count(), "Stop when validation has not risen for N epochs.", group=CHECKS
    )
    gate: Data | None = option(
        Value("DATA"), "Keep a batch's lessons unless this score falls.", group=CHECKS
    )
    quick: bool = option(
        Switch(),
        "The paper's plain loop, with no groups and no tests: three calls a sample at most.",
        default=False,
        group=CHECKS,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        epochs, validation = spell("epochs"), spell("validation")
        if self.online and (self.epochs > 1 or self.validation is not None):
            raise UsageError(
                f"{spell('online')} sees each sample once: no {epochs} or {validation}"
            )
        if self.patience and (self.validation is None or self.epochs == 1):
            raise UsageError(
                f"{spell('patience')} needs {validation}, and {epochs} as the most to run"
            )
        if self.quick and self.rounds not in (None, 1):
            raise UsageError(f"give only one of {spell('quick')} and {spell('rounds')}")

    def in_shard(self, samples: Sequence[Sample]) -> list[Sample]:
        """Return the samples that belong to this run's shard, or all if it has none."""
        if self.shard is None:
            return list(samples)
        part, parts = self.shard
        return [sample for sample in samples if shard_of(sample, parts) == part]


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
    reviewed: bool = True
    """False if the branch will be merged without a review."""
