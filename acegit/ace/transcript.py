"""Take an agent's transcript apart by speaker, and shorten it to a model's window."""

import re
from bisect import bisect_right
from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

from acegit.playbook.terms import terms
from acegit.text import shorten

TROUBLE = re.compile(
    r"error|exception|traceback|fail|fatal|panic|denied|refused|not found|timed? ?out|invalid", re.I
)
_LINE = 300
_LONGEST_ERROR = 300
_GAP = "[...]"
_SHORTEST_STEP = 200
_STEP_START = re.compile(r"\n(?=(?:user|assistant|tool \w+): )")


class Sides(NamedTuple):
    """The steps of a transcript, by who speaks."""

    user: list[str]
    agent: list[str]
    calls: list[str]
    """The agent's calls to tools."""
    tools: list[str]
    """What the tools answered."""


class Exchange(NamedTuple):
    step: str
    """The agent's call, or its words where it gives commands as text."""
    answers: list[str]
    """A log may give a result, an error and an exit code for one call."""

    @property
    def errors(self) -> list[str]:
        return [told for told in self.answers if TROUBLE.search(told)]


def sides_of(transcript: str) -> Sides:
    """Sort the steps by speaker. A text that names no speaker is the agent's."""
    sides = Sides([], [], [], [])
    for step in filter(None, _STEP_START.split(transcript)):
        speaker, _, text = step.partition(": ")
        if speaker == "user":
            sides.user.append(text)
        elif speaker == "tool call":
            sides.calls.append(text)
        elif re.fullmatch(r"tool \w+", speaker):
            sides.tools.append(text)
        else:
            sides.agent.append(step.removeprefix("assistant: "))
    return sides


def exchanges_of(transcript: str) -> list[Exchange]:
    """Return the steps that a tool answered. Calls made together are answered in their order."""
    exchanges: list[Exchange] = []
    waiting: deque[str] = deque()
    said, was_answered = "", False
    for sides in map(sides_of, _STEP_START.split(transcript)):
        if sides.user or (sides.calls and was_answered):
            # The log holds no answer to the calls that still wait.
            waiting.clear()
            was_answered = False
        waiting.extend(sides.calls)
        if sides.agent:
            said = sides.agent[0]
        for told in sides.tools:
            if waiting or said or not exchanges:
                exchanges.append(Exchange(waiting.popleft() if waiting else said, []))
            exchanges[-1].answers.append(told)
            said, was_answered = "", True
    return exchanges


def errors_of(transcript: str) -> list[tuple[str, str]]:
    """Return each distinct error of a tool, after the agent's step that met it."""
    errors: dict[str, str] = {}
    for exchange in exchanges_of(transcript):
        for told in exchange.errors:
            errors.setdefault(told, exchange.step)
    return [(step, told) for told, step in errors.items()]


def error_words(errors: Iterable[str]) -> frozenset[str]:
    """Return the words by which errors are the same, whatever numbers they give."""
    words = terms("\n".join(told[:_LONGEST_ERROR] for told in errors))
    return frozenset(word for word in words if not word.isdigit())


def fit_steps(transcript: str, width: int) -> str:
    """Cut the longest steps first, so that every step stays while there is room for a line each."""
    if len(transcript) <= width:
        return transcript
    steps = _STEP_START.split(transcript)
    sizes = list(map(len, steps))

    def total(longest: int) -> int:
        return sum(min(size, longest) + 1 for size in sizes)

    longest = bisect_right(range(1, width), width, key=total)
    if longest < _SHORTEST_STEP:
        return abridge(transcript, width)
    return "\n".join(abridge(step, longest) for step in steps)


def abridge(text: str, width: int) -> str:
    """At most `width` characters: the start, the end, and the lines between that tell of errors."""
    if len(text) <= width:
        return text
    head, tail = width // 6, width // 3
    room = width - head - tail - 2 * len(_GAP) - 4
    # From the start of a line, so that the cut takes no error in two.
    start = max(text.rfind("\n", 0, head) + 1, head - _LINE)
    troubles: dict[str, str] = {}
    position = start
    while found := TROUBLE.search(text, position, len(text) - tail + _LINE):
        near = max(position, found.start() - _LINE // 3)
        begin = max(text.rfind("\n", near, found.start()) + 1, near)
        excerpt = "\n".join(text[begin : begin + _LINE].split("\n")[:2])
        position = max(found.end(), begin + len(excerpt))
        # A retry loop repeats one error with other numbers.
        troubles.setdefault(re.sub(r"\d+", "", excerpt.partition("\n")[0]), excerpt)
    middle = f"\n{_GAP}\n".join(troubles.values())
    if len(middle) > room:
        middle = shorten(middle, max(room - 50, 1))
    return f"\n{_GAP}\n".join(filter(None, [text[:head], middle, text[-tail:]]))
