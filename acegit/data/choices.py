"""Multiple-choice tasks: their choices, and how their labels point at one."""

import re
from collections.abc import Collection, Mapping, Sequence
from string import ascii_uppercase, digits
from typing import NamedTuple

from acegit.data.feedback import as_text
from acegit.data.names import CHOICES
from acegit.data.rows import DataRow, cell
from acegit.text import whole

_ENOUGH_LABELS = 1000
_COLUMN = re.compile(r"(?:option|choice|ans|ending|op)_?([a-j\d])|([a-j])")
_OWN_LETTER = re.compile(r"\(?([A-Za-z])[).:]\s*")
_BETWEEN_LETTERS = re.compile(r"[\s,;&、]+(?:and\s)?")
_MARK = re.compile(r"(?<!\S)\(([A-Za-z])\)|^[ \t]*([A-Za-z])[).:](?!\w\.)", re.MULTILINE)


class AnswerChoices(NamedTuple):
    texts: tuple[str, ...]
    columns: tuple[str, ...]
    first: int | None = None
    """The number of the first choice, if the row shows it."""

    @property
    def have_letters(self) -> bool:
        return len(self.texts) <= len(ascii_uppercase)

    def listed(self) -> str:
        if not self.have_letters:
            return "\n".join(f"- {text}" for text in self.texts)
        return "\n".join(f"({a}) {b}" for a, b in zip(ascii_uppercase, self.texts, strict=False))


def read_choices(
    row: DataRow, named: Sequence[str], taken: Collection[str]
) -> AnswerChoices | None:
    """Return a row's choices: from the named columns, a list, or columns such as `A` to `D`.

    Columns that are `taken` for another part do not count.
    """
    if len(named) > 1:
        return _choices([cell(row.cells, name) for name in named], tuple(named))
    for name in named or (name for name in CHOICES if name not in taken):
        value = cell(row.cells, name)
        found = _from_value(row.structure(value), name) if value else None
        if found:
            return found
    columns = {}
    for key in row.cells:
        mark = _COLUMN.fullmatch(key)
        if mark and key not in taken:
            columns[mark[1] or mark[2]] = key
    marks = "".join(sorted(columns))
    # Two columns called `a` and `b` are more likely a sum's operands.
    enough = len(marks) > 2 or (len(marks) == 2 and "a" not in row.cells)
    in_order = any(order.startswith(marks) for order in ("abcdefghij", digits, digits[1:]))
    if named or not enough or not in_order:
        return None
    keys = tuple(columns[mark] for mark in marks)
    return _choices([row.cells[key] for key in keys], keys, marks[0])


def _from_value(value: object, name: str) -> AnswerChoices | None:
    marks: object = None
    if isinstance(value, Mapping) and name == "target_scores":
        value = list(value)
    elif isinstance(value, Mapping) and isinstance(value.get("text"), list):
        value, marks = value["text"], value.get("label")
    elif isinstance(value, Mapping) and all(len(key) == 1 for key in value):
        value, marks = [value[key] for key in sorted(value)], sorted(value)
    elif isinstance(value, list) and all(isinstance(v, dict) and "text" in v for v in value):
        value, marks = [v["text"] for v in value], [v.get("label") for v in value]
    if not isinstance(value, list) or any(isinstance(item, dict) for item in value):
        return None
    return _choices(value, (name,), marks[0] if isinstance(marks, list) and marks else None)


def _choices(
    values: Sequence[object], columns: tuple[str, ...], mark: object = None
) -> AnswerChoices | None:
    texts = [as_text(value) for value in values]
    while texts and not texts[-1]:
        texts.pop()
    if len(texts) < 2:
        return None
    own = list(filter(None, map(_OWN_LETTER.match, texts)))
    if (
        len(own) == len(texts)
        and "".join(found[1].upper() for found in own) == ascii_uppercase[: len(texts)]
    ):
        texts = [found.string[found.end() :] for found in own]
    return AnswerChoices(tuple(texts), columns, whole(as_text(mark)))


class LabelStyles:
    """Counts how a file's labels name a choice: by `letter`, by `text`, or by number.

    The styles `0` and `1` are numbers, counted from there. One row cannot show which style is
    meant, as its choices may be letters or numbers themselves.
    """

    def __init__(self) -> None:
        self._fits = dict.fromkeys(("letter", "text", "0", "1"), 0)
        self._labels = 0
        self._shows_first = False

    def add(self, label: str, choices: AnswerChoices) -> None:
        self._labels += 1
        self._shows_first = choices.first is not None
        for style in self._fits:
            if chosen(label, choices, style):
                self._fits[style] += 1

    def best(self) -> str:
        """Return the style of most labels, or "" if there is none."""
        style = max(self._fits, key=self._fits.__getitem__)
        return style if self._fits[style] * 2 > self._labels else ""

    def need_more(self) -> bool:
        """Return whether further rows might well change the best style."""
        if 0 < self._labels < _ENOUGH_LABELS:
            return True
        return self.best() == "0" and self._fits["0"] == self._fits["1"] and not self._shows_first


def chosen(label: str, choices: AnswerChoices, style: str) -> str | None:
    """Return the choice that a label names in this style: its letter, or else its text."""
    place = -1
    number = whole(label)
    if style == "text" and label in choices.texts:
        place = choices.texts.index(label)
    elif style == "letter" and re.fullmatch(r"\(?[A-Za-z][).]?", label):
        place = ascii_uppercase.index(label.strip("().").upper())
    elif style.isdigit() and number is not None:
        place = number - (int(style) if choices.first is None else choices.first)
    if not 0 <= place < len(choices.texts):
        return None
    return ascii_uppercase[place] if choices.have_letters else choices.texts[place]


def letters_in(text: str) -> set[str]:
    """Return the letters of a text that only lists some, such as `A, C` or `(a) and (c)`."""
    parts = _BETWEEN_LETTERS.split(text.strip(" .[]"))
    letters = [part.strip("()'\" ").upper() for part in parts if part]
    if all(len(letter) == 1 and letter in ascii_uppercase for letter in letters):
        return set(letters)
    return set()


def listed_choices(task: str) -> dict[str, str]:
    """Return the last list of lettered choices in a task's text, by capital letter."""
    marks: list[re.Match[str]] = []
    for mark in _MARK.finditer(task):
        place = ascii_uppercase.index((mark[1] or mark[2]).upper())
        # A line may mention "(a)" or "(C)" in passing, so a list that starts lines stays on them.
        starts_line = task[mark.start() - 1 : mark.start()] in ("", "\n")
        if marks and task[marks[0].start() - 1] == "\n" and not starts_line:
            continue
        if place in (0, len(marks)):
            marks = [*marks[:place], mark]
    if len(marks) < 2:
        return {}
    ends = [mark.start() for mark in marks[1:]]
    texts = [
        task[mark.end() : end].strip() for mark, end in zip(marks, [*ends, None], strict=False)
    ]
    if not any("\n" in text for text in texts[:-1]):
        texts[-1] = texts[-1].partition("\n")[0]
    return dict(zip(ascii_uppercase, texts, strict=False))
