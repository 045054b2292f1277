"""Tell a paragraph that was wrapped from rules that were typed one to a line."""

import re
from collections.abc import Sequence
from itertools import pairwise

# No editor wraps below the first or above the second of these widths.
_NARROWEST, _WIDEST = 55, 125
_SENTENCE_END = re.compile(r"[.!?。\uff01\uff1f][*_`\"')]*$")
_UNFINISHED = re.compile(
    r"(?:[,;:(\\、\uff0c\uff1a-][*_]*|\b(?:an?|the|and|or|of|to|for|with|by|from|as|is|are|use))$"
)
_DEPENDENT = re.compile(
    r"[*_]*(?:it|its|this|that|these|those|they|otherwise|then|but|so|and|or|instead|however"
    r"|except|unless|because|if (?:not|so|it)|for example|e\.g|step \d+)\b|[\s(|]",
    re.IGNORECASE,
)


def is_one_rule_per_line(lines: Sequence[str]) -> bool:
    """Return whether every line of a paragraph stands by itself. In doubt it stays whole."""
    lines = [line.rstrip() for line in lines]
    width = max(map(len, lines))
    for line, following in pairwise(lines):
        if _UNFINISHED.search(line[-20:]) or _DEPENDENT.match(following):
            return False
        if following[:1].islower() and not lines[0][:1].islower():
            return False
        no_room = len(line) + 1 + len(following.partition(" ")[0]) > max(width, _NARROWEST)
        if no_room and width <= _WIDEST and not _SENTENCE_END.search(line[-20:]):
            return False
    return True
