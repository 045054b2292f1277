"""The options of `review` and `propose`."""

from dataclasses import dataclass

from acegit.data.load import Data
from acegit.options import CHECKS, Amount, Options, Switch, Value, option


@dataclass(frozen=True)
class ReviewOptions(Options):
    """What a review checks, besides the bullets themselves."""

    GROUP = CHECKS

    data: Data | None = option(Value("DATA"), "Held-out tasks to score both sides on.", main=True)
    train: Data | None = option(
        Value("DATA"), "What was learned from, to flag copied answers.", main=True
    )
    tolerance: float = option(
        Amount("DROP", most=1, zero=True),
        "Accept a score that is lower by this much, such as 0.02.",
        default=0.0,
        main=True,
    )
    contradictions: bool | None = option(
        Switch(),
        "Have a model compare new lessons with pinned, related and rejected ones.",
        otherwise="if a model or a server is set",
        main=True,
    )
    alone: bool = option(
        Switch(), "Leave out the playbooks that extend a changed one.", default=False
    )
