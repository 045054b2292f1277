"""Dynamic Cheatsheet: `<memory_item>` blocks under headings in capitals.

It looks like XML, but is text from a model, full of bare `<` and `&`.
"""

import re

from acegit.exchange.reading import Reading
from acegit.playbook.bullet import DEFAULT_SECTION, Bullet

_OPEN = "<memory_item>"
_CLOSE = "</memory_item>"
_FIRST = re.compile(rf"^[^\S\n]*+{_OPEN}", re.MULTILINE)
_TAG = re.compile(r"</?(?:description|example)>")
_COUNT = re.compile(r"^[* \xa0]*+Count:[* \xa0]*+(\d{1,15})[* \xa0]*+$", re.MULTILINE)
_FRAME = re.compile(r"</?cheatsheet>|```\w*|Version:.*|-{3,}")


def recognises(text: str) -> bool:
    return bool(_FIRST.search(text))


def read(text: str, source: str) -> Reading:
    reading = Reading()
    before, *items = text.split(_OPEN)
    section = _heading(before, 1, DEFAULT_SECTION, reading)
    line = 1 + before.count("\n")
    for item in items:
        inside, closed, after = item.partition(_CLOSE)
        if closed:
            # Models put the count on either side of the closing tag.
            counts = _COUNT.findall(inside) + _COUNT.findall(after)
            parts = [part.strip() for part in _TAG.split(_COUNT.sub("", inside))]
            content = "\n\n".join(filter(None, parts))
            used = int(counts[-1]) if counts else 0
            reading.take(f"line {line}", Bullet("", content, section, helpful=used))
            section = _heading(after, line + inside.count("\n"), section, reading)
        else:
            reading.skip(f"line {line}", f"an item with no {_CLOSE}", _TAG.sub("", inside))
        line += item.count("\n")
    return reading


def _heading(between: str, first_line: int, section: str, reading: Reading) -> str:
    for number, raw in enumerate(between.split("\n"), first_line):
        line = raw.strip()
        if not line or _FRAME.fullmatch(line) or _COUNT.match(line):
            continue
        if line.isupper() or line.startswith("#"):
            section = line.strip("#* ") or section
        else:
            reading.skip(f"line {number}", "text outside any item", line)
    return section
