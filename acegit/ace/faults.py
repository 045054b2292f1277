"""Compare how two attempts failed, by what the judge and the tools said."""

import re
from collections.abc import Sequence

from acegit.ace.transcript import TROUBLE, sides_of
from acegit.data.sample import Trajectory
from acegit.playbook.terms import terms

_LONGEST_ERROR = 300
_JOINED_WORDS = re.compile(r"(-{0,2})([^\W_]+(?:[-_=:][^\W_]+)+)")


def has_new_fault(attempt: Trajectory, earlier: Sequence[Trajectory]) -> bool:
    """Whether the attempt failed in a way that no earlier one did."""
    return all(_outcome(attempt) != _outcome(other) for other in earlier)


def got_past_fault(rule: str, old: Trajectory, new: Trajectory) -> bool:
    """Whether the rule speaks of the old attempt's fault, and the new attempt is rid of it."""
    gone = _fault(old) - _fault(new)
    return not gone.isdisjoint(terms(rule))


def misquoted(rule: str, done: Trajectory) -> list[str]:
    """Return what the judge and the tools said that the rule repeats with other punctuation."""
    told = "\n".join([done.feedback or "", *sides_of(done.attempt.steps).tools])
    found = []
    for start, name in _JOINED_WORDS.findall(rule):
        pattern = r"[\W_]{1,3}".join(re.findall(r"[^\W_]+", name))
        if name not in told and (quote := re.search(start + pattern, told)):
            found.append(quote[0])
    return found


def complaint(done: Trajectory, task: str) -> frozenset[str]:
    """Return the words by which two tasks' failures are the same, whatever the tasks name."""
    answer = done.attempt.answer
    if done.sample.label is not None:
        words = set(terms(done.sample.label)).difference(terms(answer))
        return frozenset(words.difference(terms(task)))
    sides = sides_of(done.attempt.steps or answer)
    errors = [text[:_LONGEST_ERROR] for text in sides.tools if TROUBLE.search(text)]
    told = (done.feedback or "").replace(answer, "")
    words = set(terms("\n".join([told, *errors]))).difference(terms(task))
    return frozenset(word for word in words if not word.isdigit())


def _outcome(done: Trajectory) -> frozenset[str]:
    if done.sample.label is None and not done.attempt.steps:
        # An agent that shows no steps may give a tool's error as its answer.
        return _fault(done).union(terms(done.attempt.answer))
    return _fault(done)


def _fault(done: Trajectory) -> frozenset[str]:
    """Return the words that the agent was told, without the echo of what it said itself."""
    sides = sides_of(done.attempt.steps)
    told = "\n".join([done.feedback or "", *sides.tools, *sides.user])
    for said in (*sides.calls, *sides.agent, done.attempt.answer):
        # An agent that only passes a tool's error on is not being echoed.
        if said not in sides.tools:
            told = re.sub(rf"(?<!\w){re.escape(said.strip())}(?!\w)", "", told)
    return frozenset(terms(told))
