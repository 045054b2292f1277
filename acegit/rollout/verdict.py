"""Compare two arms by their feedback, of which some is late and much never comes.

The mean score of the rated episodes can move while the answers stay as good as they were: it is
enough that one arm makes unhappy people likelier, or quicker, to say so. That moves only one of two
shares: good ratings per episode, or bad ratings per episode. A real change moves both, in opposite
directions. So a verdict needs the score and both shares.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from acegit.rollout.sequence import Interval, Moments, difference, standard_error

ALPHA = 0.05
"""The most that the chance may be of ever getting a verdict where there is no difference."""
_SHARE_ALPHA = 2 * ALPHA
"""Only one end of a share's interval is used."""
_SUGGESTIVE_ERRORS = 1.5
_NONE = Moments()

Verdict = Literal["better", "worse", "unclear"]


@dataclass(frozen=True, slots=True)
class Tally:
    """One arm's feedback. Each of the `Moments` has one value for each unit.

    A unit is what was assigned at random: a user with all their episodes, or else one episode.
    """

    episodes: int = 0
    rated: int = 0
    score: Moments = _NONE
    """The mean score, of the units that have one."""
    answered: Moments = _NONE
    """The share of episodes that are rated."""
    good: Moments = _NONE
    """The score per episode, where an unrated episode counts as 0."""
    bad: Moments = _NONE
    """What the scores lack to 1, per episode, likewise."""

    @classmethod
    def of_unit(cls, episodes: int, rated: int, total: float) -> "Tally":
        """Return the tally of one unit, whose rated episodes' scores add up to `total`."""
        score = Moments.of(total / rated) if rated else _NONE
        answered = Moments.of(rated / episodes)
        good = Moments.of(total / episodes)
        bad = Moments.of((rated - total) / episodes)
        return cls(episodes, rated, score, answered, good, bad)

    @classmethod
    def of_episodes(cls, episodes: int, score: Moments) -> "Tally":
        """Return the tally of episodes that are each a unit. `score` is of the rated ones."""
        answered = Moments(episodes, score.count, score.count)
        good = Moments(episodes, score.total, score.squares)
        lacking = score.count - score.total
        bad = Moments(episodes, lacking, lacking - score.total + score.squares)
        return cls(episodes, score.count, score, answered, good, bad)

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            self.episodes + other.episodes,
            self.rated + other.rated,
            self.score + other.score,
            self.answered + other.answered,
            self.good + other.good,
            self.bad + other.bad,
        )

    def __sub__(self, other: "Tally") -> "Tally":
        return Tally(
            self.episodes - other.episodes,
            self.rated - other.rated,
            self.score - other.score,
            self.answered - other.answered,
            self.good - other.good,
            self.bad - other.bad,
        )


class Finding(NamedTuple):
    verdict: Verdict
    score: Interval
    """The treated arm's mean score, minus the control's."""
    answered: Interval
    """The same for the share of episodes that are rated."""
    looks_worse: bool = False
    """The rated episodes are proven to score lower, and nothing suggests that the cause is who
    answers. It takes about half the episodes of a verdict, so a rollout ends on it."""

    @property
    def answers_differ(self) -> bool:
        """Whether the treatment is proven to change how often, or how soon, people answer."""
        return self.answered.low > 0 or self.answered.high < 0


def compare(treated: Tally, control: Tally, alpha: float = ALPHA) -> Finding:
    """Say whether the treated arm is better or worse. It may be asked after every episode."""
    score = difference(treated.score, control.score, alpha)
    answered = difference(treated.answered, control.answered, ALPHA)
    finding = Finding("unclear", score, answered)
    if score.low > 0 and _shares_prove(treated, control):
        return finding._replace(verdict="better")
    if score.high < 0 and _shares_prove(control, treated):
        return finding._replace(verdict="worse", looks_worse=True)
    if score.high < 0 and not finding.answers_differ and _shares_suggest(control, treated):
        return finding._replace(looks_worse=True)
    return finding


def _shares_prove(winner: Tally, loser: Tally) -> bool:
    """Whether confidence sequences show more good ratings for the winner, and fewer bad ones."""
    more_good = difference(winner.good, loser.good, _SHARE_ALPHA).low > 0
    return more_good and difference(loser.bad, winner.bad, _SHARE_ALPHA).low > 0


def _shares_suggest(winner: Tally, loser: Tally) -> bool:
    """Whether both shares lean that way, which is less than proof."""
    return _exceeds(winner.good, loser.good) and _exceeds(loser.bad, winner.bad)


def _exceeds(first: Moments, second: Moments) -> bool:
    return first.mean - second.mean > _SUGGESTIVE_ERRORS * standard_error(first, second)
