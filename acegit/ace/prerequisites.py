"""Find the tools that must be called before another, from how agents got past its errors."""

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

from acegit.ace.transcript import error_words, exchanges_of

_FEWEST_CASES = 2
_MOST_BETWEEN = 5
_TOOL = re.compile(r"[\w.-]{1,100}(?=\()")


class Call(NamedTuple):
    tool: str
    text: str
    """With its arguments."""
    error: frozenset[str]
    """The words of the error that it met. Empty if it worked."""


class Recovery(NamedTuple):
    """A call met an error, and when it was made again, that error was gone."""

    tool: str
    error: frozenset[str]
    between: frozenset[str]
    """The other tools that were called in between, and worked."""


class Prerequisite(NamedTuple):
    tool: str
    first: str
    """The tool that must be called before it."""
    cases: int


def calls_of(transcript: str) -> list[Call]:
    calls = []
    for exchange in exchanges_of(transcript):
        if tool := _TOOL.match(exchange.step):
            calls.append(Call(tool[0], exchange.step, error_words(exchange.errors)))
    return calls


def recoveries_in(transcript: str) -> set[Recovery]:
    calls, found = calls_of(transcript), set()
    last_made: dict[str, int] = {}
    for index, call in enumerate(calls):
        start = last_made.get(call.text, index)
        last_made[call.text] = index
        error = calls[start].error
        if error and error != call.error and index - start - 1 <= _MOST_BETWEEN:
            worked = {other.tool for other in calls[start:index] if not other.error}
            found.add(Recovery(call.tool, error, frozenset(worked - {call.tool})))
    return found


def count_prerequisites(
    transcript: str, cases: Iterable[Collection[Recovery]]
) -> tuple[Prerequisite, ...]:
    """Return what the tools that failed in this transcript need, by the recoveries of all cases.

    A tool is needed if it was called in every recovery from one error. So an error that passes by
    itself, such as a timeout, gives none once a plain retry has got past it.
    """
    failed = {call.tool for call in calls_of(transcript) if call.error}
    always: dict[tuple[str, frozenset[str]], frozenset[str]] = {}
    seen_in: dict[tuple[str, frozenset[str]], set[int]] = {}
    for number, recoveries in enumerate(cases if failed else ()):
        for tool, error, between in recoveries:
            if tool in failed:
                always[tool, error] = always.get((tool, error), between) & between
                seen_in.setdefault((tool, error), set()).add(number)
    support: dict[tuple[str, str], set[int]] = {}
    for (tool, error), numbers in seen_in.items():
        if len(numbers) >= _FEWEST_CASES:
            for first in always[tool, error]:
                support.setdefault((tool, first), set()).update(numbers)
    return tuple(Prerequisite(*pair, len(support[pair])) for pair in sorted(support))
