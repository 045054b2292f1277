"""The built-in scorers: an answer and a label give a score from 0 to 1."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence

from acegit.data.choices import letters_in, listed_choices
from acegit.data.sample import Sample
from acegit.evaluate.answers import (
    final_answer,
    letter_of,
    letters_with_text,
    picks,
    plain_text,
    same_text,
    statements,
)
from acegit.evaluate.code_labels import is_sql, same_sql
from acegit.evaluate.numbers import only_number, same_number, stated_number
from acegit.evaluate.objects import label_object, states_object

Scorer = Callable[[str, str], float]

_SENTENCE = re.compile(r"(?:\b[^\W\d]{2,30} +[^\W\d]{2,30}\b.*?\d)|\A[^\W\d]+: ")
_LIST = re.compile(r"[^\s,]+(?:, ?[^\s,]+)+")


def exact(answer: str, label: str) -> float:
    """Give 1 for text that differs only in case, spacing, quotes or a closing full stop.

    Objects are compared by their keys and values, and SQL by its words and signs.
    """
    if same_text(answer, label):
        return 1.0
    wanted = label_object(label)
    if wanted:
        return float(states_object(answer, wanted))
    if is_sql(label):
        return float(same_sql(answer, label))
    answer, label = final_answer(answer), final_answer(label)
    letter = letter_of(label)
    return float(picks(answer, letter, {}) if letter else same_text(answer, label))


def numeric(answer: str, label: str) -> float:
    """Give 1 if the answer states the label's number. Other labels are compared as text."""
    result = final_answer(label)
    wanted = only_number(result)
    # In `March 3` or `6x - 5`, the number is not the whole answer. After some words, it is.
    if not wanted and _SENTENCE.search(result[-200:]):
        stated = stated_number(result)
        if stated:
            wanted = stated._replace(unit="")
    given = stated_number(final_answer(answer))
    if given and wanted:
        return float(same_number(given, wanted))
    return exact(answer, label)


def multi_label(answer: str, label: str) -> float:
    """Give the share of places at which two lists agree."""
    wanted = _items(label)
    given = _answer_items(answer, wanted)
    right = sum(a == b for a, b in zip(given, wanted, strict=False))
    return right / max(len(given), len(wanted)) if given or wanted else 1.0


def label_set(answer: str, label: str) -> float:
    """Give the share of all named labels that both lists hold, in any order."""
    wanted = set(_items(label))
    given = set(_answer_items(answer, wanted))
    return len(given & wanted) / len(given | wanted) if given or wanted else 1.0


SCORERS: dict[str, Scorer] = {
    "exact": exact,
    "numeric": numeric,
    "multi-label": multi_label,
    "label-set": label_set,
}


def score_answer(scorer: str, answer: str, sample: Sample) -> float:
    """Score an answer to a labelled sample with the built-in scorer of this name.

    `exact` and `numeric` take any one accepted answer, and a choice by its letter or its text.
    """
    score, label = SCORERS[scorer], sample.label or ""
    if score in (multi_label, label_set):
        return score(answer, label)
    choices = listed_choices(sample.input)

    def against(wanted: str) -> float:
        letter = letter_of(wanted)
        if letter and letter in choices:
            return float(picks(final_answer(answer), letter, choices))
        several = _several_choices(wanted, choices)
        if several:
            stated = filter(None, map(letters_in, statements(final_answer(answer))))
            return float(next(stated, None) == several)
        letters = letters_with_text(wanted, choices)
        picked = any(picks(final_answer(answer), letter, choices) for letter in letters)
        return float(picked) or score(answer, wanted)

    if sample.answers:
        return max(float(same_text(answer, label)), *map(against, sample.answers))
    return against(label)


def scorer_for(samples: Sequence[Sample]) -> str:
    """Return the name of the scorer that the labels call for."""
    labelled = figures = lists = sets = 0
    has_single = False
    for sample in samples:
        label = sample.label
        if label is None:
            continue
        labelled += 1
        if sample.is_set:
            sets += 1
        elif label.isdigit():
            has_single = True
        if label_object(label) or is_sql(label):
            continue
        if all(only_number(final_answer(text)) for text in sample.answers or [label]):
            figures += 1
        is_list = not sample.answers and _LIST.fullmatch(label.strip())
        if is_list and not _several_choices(label, listed_choices(sample.input)):
            lists += 1
    # Lists that all have several items may be in order, as one tag for each word is.
    if sets and has_single:
        return "label-set"
    # Not all: a column of figures often holds an `n/a`, which `numeric` compares as text.
    if figures > labelled * 2 / 3:
        return "numeric"
    if lists > labelled / 2:
        return "multi-label"
    return "exact"


def _several_choices(label: str, choices: Mapping[str, str]) -> set[str]:
    """Return the letters of a label that names two choices or more, such as `A,C`."""
    letters = letters_in(label)
    if len(letters) > 1 and letters <= choices.keys() and not letters_with_text(label, choices):
        return letters
    return set()


def _answer_items(answer: str, wanted: Collection[str]) -> list[str]:
    """Return an answer's items. "And" parts the last two, unless it is within a wanted item."""
    items = _items(answer)
    if not items or items[-1] in wanted:
        return items
    last = items.pop().removeprefix("and ")
    return items + ([last] if last in wanted else last.rsplit(" and ", 1))


def _items(text: str) -> list[str]:
    parts = re.split("[,;\n、\uff0c]", text.strip().removeprefix("[").removesuffix("]"))
    plain = (plain_text(re.sub(r"^\s*\d+[.)]\s+", "", part)).casefold() for part in parts)
    return list(filter(None, plain))
