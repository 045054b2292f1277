"""Whether a value looks like a secret, or like the name of one."""

import re
from collections.abc import Iterable

Span = tuple[int, int]

MARK = "[REDACTED]"

PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_PLACEHOLDER = re.compile(
    r"\w+://|\[REDACTED|\$[{(]|\$[A-Z_][A-Z0-9_]*$|\$[a-z_]+$|<[^>]*>?$|\{.*\}|\{+\s*[\w.]*$"
    r"|\[[\w ]*\]|%(?:s|\(\w+\)s|\w+%)$|[\W_]+$|[xX*.…]{3,}$"
    r"|[\w-]{0,12}(?:\.\.\.|…|\*\*\*|[xX]{4,})$"
)
CODE = re.compile(r"[A-Za-z_][\w.]*[\[(](?:$|[\w.]*(?:[\])]|$))|[A-Za-z_]+(?:\.[A-Za-z_]+)+$")
# What talk about passwords mentions: sha256, 2fa, 8-12, or a bullet's id.
TERM = re.compile(
    r"(?:(?:sha|md|aes|rsa|utf|base|argon|pbkdf|oauth|[hre]s|v)-?[\d.]+(?:id)?|2fa|\d{1,3}\+?"
    r"|\d{1,3}-\d{1,3}|[a-z]{3}-[a-z0-9]{5,6})(?:-[a-z]+)*$",
    re.IGNORECASE,
)
_NAME = re.compile(r"[A-Za-z_ -]+$")
_TALK = re.compile(
    r"pass(?:word|wd|phrase|code)?s?|pwd?|secret|token|key|apikey|cred(?:ential)?s?|your|here"
    r"|example|placeholder|value|input|str|string|text|none|null|nil|true|false|required|optional"
    r"|missing|invalid|incorrect|wrong|expired|empty|hidden|unknown|undefined|redacted",
    re.IGNORECASE,
)


def is_placeholder(value: str) -> bool:
    """Whether the value is a variable or a placeholder."""
    if _PLACEHOLDER.match(value):
        return True
    is_name = _NAME.match(value) and not is_opaque(value)
    return bool(is_name) and any(map(_TALK.fullmatch, PIECE.findall(value)))


def is_opaque(value: str) -> bool:
    """Whether the value looks random, unlike a name that a person or a program would choose."""
    if len(value) < 8 or CODE.match(value):
        return False
    pieces = PIECE.findall(value)
    digits = [piece for piece in pieces if piece.isdigit()]
    if len(digits) >= 2 or sum(map(len, digits)) >= 3:
        return True
    unbroken = max(map(len, pieces), default=0) >= 20 and len(set(value)) > 4
    return unbroken or (len(value) >= 16 and len(pieces) > 0.35 * len(value))


def replace_spans(text: str, marks: Iterable[tuple[Span, str]]) -> str:
    """Put each mark in the place of its span. Spans that overlap get the mark of the first."""
    pieces, reached = [], 0
    for (start, end), mark in sorted(marks, key=lambda item: (item[0][0], -item[0][1])):
        if start >= reached:
            pieces += [text[reached:start], mark]
        reached = max(reached, end)
    return "".join([*pieces, text[reached:]])
