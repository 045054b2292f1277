"""Compare an answer with a label that is a JSON object, or a list of them."""

import ast
import json
from contextlib import suppress

from acegit.evaluate.answers import same_text

_LONGEST = 200_000
_UNPARSED = (ValueError, SyntaxError, TypeError, MemoryError, RecursionError)


def label_object(label: str) -> object:
    """Return the object that a label is, or the list of objects. Any other label gives None."""
    if not label.lstrip("[ \n").startswith("{"):
        return None
    # A list's label holds its items with commas between them.
    return _parsed(label) or _parsed(f"[{label}]")


def states_object(answer: str, wanted: object) -> bool:
    """Tell whether an answer holds this value, with any order of keys, spacing or code fence."""
    for opening, closing in ("[]", "{}"):
        start = answer.find(opening)
        is_outermost = start >= 0 and not any(mark in answer[:start] for mark in "[{")
        if is_outermost:
            given = _parsed(answer[start : answer.rfind(closing) + 1])
            with suppress(RecursionError):
                return _same(given, wanted) or _same(given, [wanted])
    return False


def _parsed(text: str) -> object:
    """Read an object or a list, as JSON or as Python prints it."""
    if len(text) > _LONGEST:
        return None
    for parse in (json.loads, ast.literal_eval):
        with suppress(*_UNPARSED):
            value = parse(text)
            return value if isinstance(value, dict | list) else None
    return None


def _same(given: object, wanted: object) -> bool:
    if isinstance(given, dict) and isinstance(wanted, dict):
        return given.keys() == wanted.keys() and all(_same(given[k], wanted[k]) for k in wanted)
    if isinstance(given, list) and isinstance(wanted, list):
        return len(given) == len(wanted) and all(map(_same, given, wanted))
    if isinstance(given, str) and isinstance(wanted, str):
        return same_text(given, wanted)
    return given == wanted and isinstance(given, bool) == isinstance(wanted, bool)
