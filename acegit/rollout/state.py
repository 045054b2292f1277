"""A rollout: a commit of a branch on a share of the traffic, and what its feedback has shown."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

from acegit.rollout.verdict import Finding, Tally, compare

State = Literal["running", "better", "withdrawn", "stopped", "merged"]

LEAST_SHARE, MOST_SHARE = 0.01, 0.9
"""A verdict needs traffic on both sides."""
USUAL_SHARE = 0.2
_GROWTH_BETWEEN_POINTS = 1.05

_BETTER = "The branch is proven better. It keeps its share until you merge it or stop the rollout."
_WORSE = "The branch is proven worse."
_LOOKS_WORSE = (
    "The branch's rated episodes are proven to score lower. It was withdrawn as a precaution, "
    "before a change in who answers could be ruled out as the cause."
)


class Point(NamedTuple):
    """The difference in score and its interval, after so many rated episodes."""

    rated: int
    difference: float
    low: float
    high: float


@dataclass(frozen=True)
class Rollout:
    id: str
    branch: str
    commit: str
    """The branch's tip when a person started it. Later commits are not served."""
    share: float
    started: float
    base: str = ""
    """In a clone, whose programs may follow different refs: the one that it is compared with."""
    state: State = "running"
    reason: str = ""
    treated: Tally = field(default_factory=Tally)
    control: Tally = field(default_factory=Tally)
    history: tuple[Point, ...] = ()

    @property
    def is_active(self) -> bool:
        """Whether the branch is being served."""
        return self.state in ("running", "better")

    @property
    def finding(self) -> Finding:
        return compare(self.treated, self.control)

    @property
    def latest(self) -> Point:
        return Point(self.treated.rated + self.control.rated, *self.finding.score)

    def judged(self, treated: Tally, control: Tally) -> "Rollout":
        """Return the rollout with these tallies, and in the state that they prove."""
        new = replace(self, treated=treated, control=control)
        last = self.history[-1].rated if self.history else 0
        if new.latest.rated > last * _GROWTH_BETWEEN_POINTS:
            new = replace(new, history=(*self.history, new.latest))
        finding = new.finding
        if finding.verdict == "worse":
            return new.ended("withdrawn", _WORSE)
        if finding.looks_worse:
            return new.ended("withdrawn", _LOOKS_WORSE)
        if finding.verdict == "better":
            return replace(new, state="better", reason=_BETTER)
        return new

    def ended(self, state: State, reason: str) -> "Rollout":
        if self.state == "better" and state != "withdrawn":
            reason += " It had been proven better."
        return replace(self, state=state, reason=reason)

    def status(self) -> dict[str, Any]:
        """Return what `acegit rollout status --json` prints."""
        finding = self.finding
        difference, *interval = (round(number, 4) for number in finding.score)
        answered, *answered_interval = (round(number, 4) for number in finding.answered)
        is_measured = self.treated.rated and self.control.rated
        return {
            "state": self.state,
            "reason": self.reason,
            "branch": self.branch,
            "commit": self.commit,
            "share": self.share,
            "difference": difference if is_measured else None,
            "interval": interval,
            "episodes": self.treated.episodes + self.control.episodes,
            "rated": self.latest.rated,
            "arms": {"branch": _arm(self.treated), "base": _arm(self.control)},
            "answer_rate": {
                "differs": finding.answers_differ,
                "difference": answered,
                "interval": answered_interval,
            },
        }


def _arm(tally: Tally) -> dict[str, Any]:
    score = round(tally.score.mean, 4) if tally.rated else None
    return {"episodes": tally.episodes, "rated": tally.rated, "score": score}


def sentences(status: dict[str, Any]) -> list[str]:
    """Say what a `status` shows. No sentence holds text from a user or a model."""
    said = ["There is no difference to show until both sides have a rated episode."]
    if status["difference"] is not None:
        low, high = status["interval"]
        said = [
            f"The branch changes the score by {status['difference']:+.3f} "
            f"(95% interval {low:+.3f} to {high:+.3f}, valid at every look)."
        ]
        if status["state"] == "running" and (low > 0 or high < 0):
            said.append(
                "That could still come from who answers. A verdict waits until the shares of good "
                "and of bad ratings among all episodes show it too."
            )
    answers = status["answer_rate"]
    if answers["differs"]:
        low, high = answers["interval"]
        said.append(
            "The branch changes how often, or how soon, people answer: the share of rated "
            f"episodes moves by {answers['difference']:+.1%} ({low:+.1%} to {high:+.1%}). "
            "That alone can move the score."
        )
    if status["reason"]:
        said.append(status["reason"])
    return said
