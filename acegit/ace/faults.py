"""Compare how two attempts failed, by what the judge and the tools said."""

import re
from collections.abc import Sequence

from acegit.ace.transcript import error_words, errors_of, sides_of
from acegit.data.sample import Trajectory
from acegit.playbook.terms import terms

_JOINED_WORDS = re.compile(r"(?<![^\W_])[^\W_]+(?:[-_=:][^\W_]+)+")


def has_new_fault(attempt: Trajectory, earlier: Sequence[Trajectory]) -> bool:
    """Whether the attempt failed in a way that no earlier one did."""
    return all(_outcome(attempt) != _outcome(other) for other in earlier)


def got_past_fault(rule: str, old: Trajectory, new: Trajectory) -> bool:
    """Whether the rule speaks of the old attempt's fault, and the new attempt is rid of it.

    Errors are also compared on their own, since the call that cures one often answers in its words.
    Beside a right answer they alone count: feedback then changes with each new wrong answer.
    """
    gone = _errors(old) - _errors(new)
    if old.sample.label is None:
        gone |= _fault(old) - _fault(new)
    return not gone.isdisjoint(terms(rule))


def spelled_as_told(rule: str, done: Trajectory) -> str:
    """Give the rule's names the punctuation that they have in the feedback and the tools' words.

    A model may write "--log-level" for "--log level". The rule may also be right, and the error
    only echo the agent, so the result is a candidate to test.
    """
    told = "\n".join([done.feedback or "", *sides_of(done.attempt.steps).tools])

    def as_told(name: re.Match[str]) -> str:
        quote = re.search(r"[\W_]{1,3}".join(re.findall(r"[^\W_]+", name[0])), told)
        return quote[0] if quote and name[0] not in told else name[0]

    return _JOINED_WORDS.sub(as_told, rule)


def complaint(done: Trajectory, task: str) -> frozenset[str]:
    """Return the words by which two tasks' failures are the same, whatever the tasks name."""
    answer = done.attempt.answer
    if done.sample.label is not None:
        words = set(terms(done.sample.label)).difference(terms(answer))
        return frozenset(words.difference(terms(task)))
    errors = error_words(told for _, told in errors_of(done.attempt.transcript))
    feedback = terms((done.feedback or "").replace(answer, ""))
    return errors.union(word for word in feedback if not word.isdigit()).difference(terms(task))


def _outcome(done: Trajectory) -> frozenset[str]:
    if done.sample.label is None and not done.attempt.steps:
        # An agent that shows no steps may give a tool's error as its answer.
        return _fault(done).union(terms(done.attempt.answer))
    return _fault(done)


def _fault(done: Trajectory) -> frozenset[str]:
    sides = sides_of(done.attempt.steps)
    return _without_echo(done, [done.feedback or "", *sides.tools, *sides.user])


def _errors(done: Trajectory) -> frozenset[str]:
    return _without_echo(done, [told for _, told in errors_of(done.attempt.steps)])


def _without_echo(done: Trajectory, messages: Sequence[str]) -> frozenset[str]:
    """Return the words that the agent was told, without what it said itself."""
    sides, told = sides_of(done.attempt.steps), "\n".join(messages)
    for said in (*sides.calls, *sides.agent, done.attempt.answer):
        # An agent that only passes a tool's error on is not being echoed.
        if said not in sides.tools:
            told = re.sub(rf"(?<!\w){re.escape(said.strip())}(?!\w)", "", told)
    return frozenset(terms(told))
