"""Bullets that remember one sample instead of teaching a rule."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from acegit.data.sample import Sample

_WORD = re.compile(r"\d+(?:[.,]\d+)*|[^\W\d_]+")
_QUOTE = 8
"""This many words in a row are a quotation, not a coincidence."""
_LONG_ANSWER = 4

Phrase = tuple[str, ...]


class Copy(NamedTuple):
    bullet_id: str
    sample: Sample
    answer: bool
    """True if it is the answer that was copied, False if the input."""


def copies(texts: Mapping[str, str], samples: Sequence[Sample]) -> list[Copy]:
    """Return the texts that copy a sample, with one finding for each.

    A phrase counts only if one sample has it. What several share is a class name or the
    boilerplate of the task, and a bullet may well speak of either.
    """
    holders: dict[Phrase, set[str]] = {}
    for bullet_id, text in texts.items():
        words = _words(text)
        for size in (1, *range(_LONG_ANSWER, _QUOTE + 1)):
            for phrase in _runs(words, size):
                holders.setdefault(phrase, set()).add(bullet_id)
    sources: dict[Phrase, dict[str, tuple[Sample, bool]]] = {}
    for sample in samples:
        in_answer = _distinctive_phrases(sample.label or "")
        in_input = _runs(_words(sample.input), _QUOTE)
        for answer, phrases in ((True, in_answer), (False, in_input)):
            for phrase in phrases:
                if phrase in holders:
                    sources.setdefault(phrase, {}).setdefault(sample.input, (sample, answer))
    found: dict[str, Copy] = {}
    for phrase, by_input in sources.items():
        if len(by_input) == 1:
            ((sample, answer),) = by_input.values()
            for bullet_id in holders[phrase]:
                if bullet_id not in found or (answer and not found[bullet_id].answer):
                    found[bullet_id] = Copy(bullet_id, sample, answer)
    return [found[bullet_id] for bullet_id in texts if bullet_id in found]


def _distinctive_phrases(label: str) -> Iterator[Phrase]:
    """Yield the parts of an answer that nobody would write by chance."""
    words = _words(label)
    if len(words) >= _LONG_ANSWER:
        yield from _runs(words, min(len(words), _QUOTE))
    elif len(words) == 1 and len(re.sub(r"\D", "", words[0]).strip("0")) >= 3:
        yield (words[0],)


def _words(text: str) -> list[str]:
    words = (word.replace(",", "") for word in _WORD.findall(text.casefold()))
    return [word.rstrip("0").removesuffix(".") if "." in word else word for word in words]


def _runs(words: Sequence[str], size: int) -> Iterator[Phrase]:
    return (tuple(words[start : start + size]) for start in range(len(words) - size + 1))
