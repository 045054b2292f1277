"""A row's label: one correct answer, or a list of accepted ones."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from acegit.data.chat_logs import conversation_in, read_response
from acegit.data.feedback import Unreadable, as_text
from acegit.data.rows import DataRow, cell
from acegit.data.steps import reply_text
from acegit.options import spell

_FORMULA_ERRORS = ("#DIV/0!", "#N/A", "#NAME?", "#NUM!", "#REF!", "#VALUE!")
_COMMA_NUMBER = re.compile(r"-?(?:\d+|\d{1,3}(?:[.\s]\d{3})+)(?:,\d+)?%?")
_CATEGORY_COLUMN = re.compile(r"(?:.*[_.])?(?:labels?|ids|tags|class(?:es)?|categories)|\d+")
CATEGORIES = re.compile(r"(?:0|[1-9]\d?)(?:, ?(?:0|[1-9]\d?))+")
"""Several numbers that could each stand for a category."""


class Label(NamedTuple):
    text: str
    column: str
    answers: tuple[str, ...] = ()
    may_be_list: bool = False
    """Its comma was read as a decimal sign, but could part two categories."""

    @property
    def is_set(self) -> bool:
        return bool(CATEGORIES.fullmatch(self.text)) and names_categories(self.column)


def names_categories(column: str) -> bool:
    """Tell whether a column's name suggests categories, or is only a number and says nothing."""
    return bool(_CATEGORY_COLUMN.fullmatch(column))


def read_label(row: DataRow, columns: Sequence[str]) -> Label | None:
    """Return the label that these columns hold. Raises Unreadable if they differ."""
    labels = [_label(row, name) for name in columns if cell(row.cells, name) is not None]
    found = {label.text: label for label in labels if label.text}
    if len(found) > 1:
        names = " and ".join(f"`{label.column}`" for label in found.values())
        raise Unreadable(f"{names} differ; say which is the label with {spell('label_column')}")
    return next(iter(found.values()), None)


def best_target(row: DataRow) -> Label | None:
    """Return the label of a BIG-bench row, whose `target_scores` give each choice a score."""
    scores = row.cells.get("target_scores")
    if not isinstance(scores, dict):
        return None
    best = tuple(as_text(choice) for choice, score in scores.items() if score == 1)
    return Label(", ".join(best), "target_scores", best if len(best) > 1 else ()) if best else None


def _label(row: DataRow, column: str) -> Label:
    value = cell(row.cells, column)
    conversation = conversation_in(value)
    if conversation:
        return Label(reply_text(read_response(conversation)), column)
    text = ", ".join(map(as_text, value)) if isinstance(value, list) else as_text(value)
    listed = row.structure(value)
    spans = _answer_spans(listed)
    if spans is not None:
        text = ", ".join(spans)
        listed = spans
    # A list of numbers or of lists is one answer, such as a sorted array.
    if isinstance(listed, list) and all(isinstance(item, str) for item in listed):
        return Label(text, column, tuple(filter(None, map(as_text, listed))))
    checked = _checked(text, row, column)
    return Label(checked, column, may_be_list=checked != text and bool(CATEGORIES.fullmatch(text)))


def _answer_spans(value: object) -> list[str] | None:
    """Return the answers of SQuAD's and TriviaQA's objects."""
    texts: object = None
    if isinstance(value, dict) and "answer_start" in value:
        texts = value.get("text")
    elif isinstance(value, dict) and "value" in value and isinstance(value.get("aliases"), list):
        texts = [value["value"], *value["aliases"]]
    elif isinstance(value, list) and value and isinstance(value[0], dict):
        spans = [item for item in value if isinstance(item, dict) and "answer_start" in item]
        texts = [span.get("text") for span in spans] or None
    return list(dict.fromkeys(map(as_text, texts))) if isinstance(texts, list) else None


def _checked(label: str, row: DataRow, column: str) -> str:
    if label in _FORMULA_ERRORS:
        raise Unreadable(f"the label {label} is a spreadsheet's error; mend it or empty the cell")
    if not _COMMA_NUMBER.fullmatch(label) or not re.search(r"[.,\s]", label):
        return label
    decimal_comma = row.decimal_comma(column)
    if decimal_comma is None and re.fullmatch(r"-?\d{1,3},\d{3}", label):
        plain = label.replace(",", "")
        decimal = label.replace(",", ".")
        raise Unreadable(f"the label {label} can be read in two ways; write {plain} or {decimal}")
    if decimal_comma:
        return re.sub(r"[.\s]", "", label).replace(",", ".")
    return label
