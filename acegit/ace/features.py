"""What can be counted in a case: the words of its task and its answer, and its named numbers."""

import re
from collections.abc import Iterator
from statistics import fmean
from typing import Literal, NamedTuple

from acegit.playbook.terms import terms

_LONGEST_TEXT = 4_000
_FEWEST_LINES_OF_A_LIST = 3
_NUMBER = re.compile(
    r"""
    (?:(?P<before>[^\W\d_]{2,30}?)["']?(?P<between>[ :=]{0,3}))?
    (?<![A-Za-z0-9_.,])(?P<minus>(?<!\w)[-\u2212])?(?P<currency>[$€£¥])?
    (?<!\w-)(?P<figure>\d{1,15}(?:[.,]\d{1,17}){0,5})(?![\d-]|[.,]\d)
    (?P<unit>\ ?[%€]|\ ?[^\W\d_]{1,30})?
    """,
    re.VERBOSE,
)
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?")
_DECIMAL = re.compile(r"\d+(?:[.,]\d+)?")
# 1.200 is a thousand times larger in some countries than in others.
_AMBIGUOUS = re.compile(r"[1-9]\d{0,2}\.\d{3}")

Kind = Literal["task word", "answer word", "task number", "chosen number"]


class Feature(NamedTuple):
    """A `chosen number` stands on those lines of the task that the answer repeats."""

    kind: Kind
    name: str
    """A word's stem, or the words around a number, with N in its place."""


Features = dict[Feature, float]
"""A word that is there has the value 1."""


def task_features(task: str) -> Features:
    task = task[:_LONGEST_TEXT]
    features = {Feature("task word", word): 1.0 for word in words_of(task)}
    for name, values in _numbers(task).items():
        if len(values) == 1:
            features[Feature("task number", name)] = values[0]
    return features


def answer_features(task: str, answer: str) -> Features:
    answer = answer[:_LONGEST_TEXT]
    features = {Feature("answer word", word): 1.0 for word in words_of(answer)}
    chosen = _repeated_lines(task[:_LONGEST_TEXT], answer)
    for name, values in _numbers("\n".join(chosen)).items():
        features[Feature("chosen number", name)] = fmean(values)
    return features


def words_of(text: str) -> list[str]:
    """Return the stems of the words, without the numbers."""
    return [word for word in dict.fromkeys(terms(text)) if not word.isdigit()]


def as_written(stem: str, text: str) -> str:
    """Return the first word of the text that has this stem."""
    written = (word for word in re.findall(r"\w+", text) if terms(word) == (stem,))
    return next(written, stem)


def _numbers(text: str) -> dict[str, list[float]]:
    found: dict[str, list[float]] = {}
    for number in _NUMBER.finditer(text):
        value = _value(number["figure"])
        if value is not None:
            for name in _names(number):
                found.setdefault(name, []).append(-value if number["minus"] else value)
    return found


def _value(figure: str) -> float | None:
    if _THOUSANDS.fullmatch(figure):
        return float(figure.replace(",", ""))
    if _DECIMAL.fullmatch(figure) and not _AMBIGUOUS.fullmatch(figure):
        return float(figure.replace(",", "."))
    return None


def _names(number: re.Match[str]) -> Iterator[str]:
    """Name a number in each way, since either of its neighbours may differ from case to case."""
    before = f"{number['before']}{number['between']}".lower() if number["before"] else ""
    figure = f"{number['currency'] or ''}N"
    unit = (number["unit"] or "").lower()
    for name in dict.fromkeys([before + figure + unit, before + figure, figure + unit]):
        if name != "N":
            yield name


def _repeated_lines(task: str, answer: str) -> list[str]:
    """Where a task lists records or options, return those that the answer has most words of."""
    lines = task.splitlines()
    if len(lines) < _FEWEST_LINES_OF_A_LIST:
        return []
    said = set(words_of(answer))
    shared = [len(said.intersection(words_of(line))) for line in lines]
    most = max(shared)
    return [line for line, count in zip(lines, shared, strict=True) if count and count == most]
