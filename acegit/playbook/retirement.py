"""What `shrink` measured. It is kept in the ledger, so that a review in any clone can show it."""

from typing import NamedTuple


class Size(NamedTuple):
    """A part of the playbook, and its score on rows that it was not chosen by."""

    bullets: int
    tokens: int
    score: float


class Retirement(NamedTuple):
    """Marks a delta's removals as retired: they left for lack of effect, and may come again."""

    model: str
    rows: int
    """How many rows the scores are from."""
    sizes: tuple[Size, ...]
    """The smallest first. The last two are the playbook after and before."""
    low: float
    high: float
    """The 95% interval of the score after, minus the score before."""
    untouched: bool = False
    """No row touches these bullets, so the scores say nothing about them."""
