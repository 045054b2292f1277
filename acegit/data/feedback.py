"""Feedback as people log it: text, a score, a thumb or a test result."""

import json
import re
import unicodedata
from collections.abc import Mapping
from typing import NamedTuple

from acegit.data.rows import column_key
from acegit.options import spell

_GOOD = "up thumbs_up thumbsup 👍 pass passed success ok true yes good positive correct like"
_BAD = "down thumbs_down thumbsdown 👎 fail failed failure false no bad negative incorrect dislike"
_WORDS = dict.fromkeys(_GOOD.split(), 1.0) | dict.fromkeys(_BAD.split(), 0.0)
_SCORE = re.compile(r"([-+]?\d*[.,]?\d+(?:e[-+]?\d+)?)\s*(?:(%)|(?:/|of|out of)\s*([1-9]\d{0,8}))?")

SCORE_COLUMNS = ("score", "reward", "rating", "thumb", "thumbs", "passed", "success")
TEXT_COLUMNS = ("feedback", "test_result", "test_output")
EXIT_COLUMNS = ("exit_code", "exit_status", "returncode")
_INNER_TEXTS = ("text", "comment", "explanation", "message", "output", "stdout", "stderr")


class Unreadable(Exception):
    """A value that cannot be used. The caller knows the file and the line."""


class Feedback(NamedTuple):
    text: str | None = None
    score: float | None = None


def as_text(value: object) -> str:
    if value is None:
        return ""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    # JSON can spell half a surrogate pair, which nothing downstream can encode.
    return text.strip() if text.isascii() else text.encode("utf-8", "replace").decode().strip()


def read_feedback(
    cells: Mapping[str, object],
    top: float = 1,
    texts: tuple[str, ...] = TEXT_COLUMNS,
    scores: tuple[str, ...] = SCORE_COLUMNS,
) -> Feedback:
    """Return the feedback in these cells. `top` is the best score on the user's scale."""
    found = [_rating(cells[name], name, top) for name in scores if as_text(cells.get(name))]
    found += [_exit(cells[name], name) for name in EXIT_COLUMNS if as_text(cells.get(name))]
    found += [_remark(cells[name], name, top) for name in texts if as_text(cells.get(name))]
    return combined(found)


def combined(parts: list[Feedback]) -> Feedback:
    """Return every text, and the first score."""
    text = "\n".join(dict.fromkeys(part.text for part in parts if part.text))
    return Feedback(text or None, next((p.score for p in parts if p.score is not None), None))


def _remark(value: object, name: str, top: float) -> Feedback:
    if isinstance(value, list):
        return combined([_remark(item, name, top) for item in value if as_text(item)])
    if isinstance(value, dict):
        cells = {column_key(key): item for key, item in value.items()}
        failed = cells.get("failed")
        if type(failed) is int:
            # A test run's counts, where `passed` is no verdict.
            return Feedback(as_text(value), float(not failed and not cells.get("errors")))
        inner = read_feedback(cells, top, (*_INNER_TEXTS, *TEXT_COLUMNS, "status", "result"))
        used = {*_INNER_TEXTS, *TEXT_COLUMNS, *SCORE_COLUMNS, *EXIT_COLUMNS, "status", "result"}
        rest = {key: item for key, item in cells.items() if key not in used}
        return combined([inner, Feedback(as_text(rest) if rest else None)])
    if isinstance(value, int | float) or as_text(value) in ("0", "1", "-1", "+1"):
        return _rating(value, name, top)
    return Feedback(as_text(value), _WORDS.get(column_key(as_text(value))))


def _exit(value: object, name: str) -> Feedback:
    status = as_text(value).removesuffix(".0")
    if not re.fullmatch(r"-?\d{1,10}", status):
        raise Unreadable(f'`{name}` must be a whole number, not "{status[:40]}"')
    return Feedback(f"Exit status {status}.", float(int(status) == 0))


def _rating(value: object, name: str, top: float) -> Feedback:
    if isinstance(value, list) and len(value) == 1:
        [value] = value  # Langfuse exports each score's values as a list.
    if isinstance(value, dict):
        return _remark(value, name, top)
    if name == "passed" and type(value) is int and value > 1:
        raise Unreadable('`passed` must be true or false, or a share such as "3/5"')
    text = unicodedata.normalize("NFKC", as_text(value)).casefold().replace("\u2212", "-")
    if text in ("nan", "null", "none", "n/a", "na"):
        return Feedback()
    word = column_key(text)
    if word in _WORDS:
        return Feedback(None, _WORDS[word])
    number = _SCORE.fullmatch(text) if len(text) < 40 else None
    if not number:
        raise Unreadable(f'`{name}` must be a number, a thumb, pass or fail, not "{text[:40]}"')
    score = float(number[1].replace(",", ".")) / (100 if number[2] else float(number[3] or top))
    if score == -1:
        return Feedback(None, 0.0)
    if not 0 <= score <= 1:
        raise Unreadable(
            f"`{name}` is {text}, outside 0 to {top:g}; name the best possible one with "
            f"{spell('top_score')}"
        )
    return Feedback(None, score)
