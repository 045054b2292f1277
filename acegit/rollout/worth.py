"""Each bullet's effect in production: the episodes that were shown it, against those denied it."""

from collections.abc import Mapping
from typing import NamedTuple

from acegit.rollout.verdict import ALPHA, Tally, Verdict, compare


class BulletTallies(NamedTuple):
    """The episodes for which one text of a bullet was chosen."""

    shown: Tally
    withheld: Tally


class Worth(NamedTuple):
    """The mean score with a bullet, minus the mean score without it."""

    effect: float
    low: float
    high: float
    shown: int
    """The rated episodes that were shown the bullet."""
    withheld: int
    verdict: Verdict
    """`worse` means that the bullet is proven harmful."""

    def __str__(self) -> str:
        proven = {"better": ", proven helpful", "worse": ", proven harmful", "unclear": ""}
        return (
            f"{self.effect:+.3f} ({self.low:+.3f} to {self.high:+.3f}){proven[self.verdict]}; "
            f"rated episodes: {self.shown:,} with it, {self.withheld:,} without"
        )


def worth_of(tallies: Mapping[str, BulletTallies]) -> dict[str, Worth]:
    """Return the worth of each bullet that has a rated episode on both sides.

    The intervals hold for all the bullets at once (Bonferroni), and at every look.
    """
    found = {}
    for bullet_id, (shown, withheld) in tallies.items():
        if shown.rated and withheld.rated:
            finding = compare(shown, withheld, ALPHA / len(tallies))
            found[bullet_id] = Worth(*finding.score, shown.rated, withheld.rated, finding.verdict)
    return found
