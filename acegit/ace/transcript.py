"""Take an agent's transcript apart by speaker, and shorten it to a model's window."""

import re
from bisect import bisect_right
from typing import NamedTuple

from acegit.text import shorten

TROUBLE = re.compile(
    r"error|exception|traceback|fail|fatal|panic|denied|refused|not found|timed? ?out|invalid", re.I
)
_LINE = 300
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


def steps_of(transcript: str) -> list[Sides]:
    """Return the steps in their order. Each has one text, under its speaker."""
    return [sides_of(step) for step in _STEP_START.split(transcript)]


def errors_of(transcript: str) -> list[tuple[str, str]]:
    """Return each distinct error of a tool, after the agent's step that met it."""
    errors: dict[str, str] = {}
    last_step = ""
    for sides in steps_of(transcript):
        for told in filter(TROUBLE.search, sides.tools):
            errors.setdefault(told, last_step)
        last_step = next(iter([*sides.calls, *sides.agent]), last_step)
    return [(step, told) for told, step in errors.items()]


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
