"""The ACE paper's text: `## section`, then `[id] helpful=5 harmful=1 :: text`."""

import re
from collections.abc import Mapping

from acegit.errors import InputError
from acegit.exchange.export_block import LINE_BREAK, hang, item_text, split_item
from acegit.exchange.markdown import refuse_conflict
from acegit.exchange.reading import Reading, Sections
from acegit.playbook.bullet import DEFAULT_SECTION, Bullet
from acegit.text import whole

# Without counters, only a numbered or an acegit id opens a bullet: `[x] done` may be code.
_ID = r"[^\s\[\]]{1,120}-(?:\d{1,12}|[a-z2-7]{6})"
_START = re.compile(
    rf"[^\S\t\n]*+\[(?:(?P<counted>[^\[\]\n]{{1,140}})\](?=\s*+(?:helpful|harmful)\s*+=)"
    rf"|(?P<bare>{_ID})\](?=\s|$))\s*+",
    re.IGNORECASE,
)
_COUNTER = re.compile(r"(helpful|harmful|neutral)\s*+=\s*+([^\s:]*+)\s*+", re.IGNORECASE)
_HEADING = re.compile(r"[^\S\t\n]*+##+\s+(\S.*)")
_HUNG = re.compile(LINE_BREAK.pattern + "\t")


def recognises(text: str) -> bool:
    fenced = False
    for line in text.split("\n"):
        # A README may show the form in a code block, and a model may wrap all of it in one.
        fenced ^= line.startswith("```")
        if _START.match(line) and (not fenced or text.lstrip().startswith("```")):
            return True
    return False


def read(text: str, source: str) -> Reading:
    lines = text.rstrip().split("\n")
    if text.lstrip().startswith("```") and lines[-1] == "```":
        lines.pop()
    refuse_conflict(lines, source)
    starts = [n for n, line in enumerate(lines) if _START.match(line)]
    reading = Reading()
    section = _between(lines, 0, starts[0] if starts else len(lines), DEFAULT_SECTION, reading)
    for start, following in zip(starts, [*starts[1:], len(lines)], strict=False):
        end = _end_of_bullet(lines, start, following)
        bullet = _bullet(lines[start:end], source, start + 1)
        reading.take(f"line {start + 1}", bullet._replace(section=section))
        section = _between(lines, end, following, section, reading)
    return reading


def write(sections: Sections, bullets: Mapping[str, Bullet]) -> str:
    parts = []
    for name, entries in sections:
        lines = [f"## {name}\n"]
        for entry in entries:
            text = hang(item_text(entry, bullets[entry.id].globs), "\t")
            lines.append(
                f"[{entry.id}] helpful={entry.helpful} harmful={entry.harmful} :: {text}\n"
            )
        parts.append("".join(lines))
    return "\n".join(parts)


def _end_of_bullet(lines: list[str], start: int, following: int) -> int:
    """Return the line of the next heading. A `##` in a closed code block is none."""
    fences = [n for n in range(start + 1, following) if lines[n].lstrip(" ").startswith("```")]
    closes = dict(zip(fences[::2], fences[1::2], strict=False))
    n = start + 1
    while n < following and not _HEADING.match(lines[n]):
        n = closes.get(n, n) + 1
    return n


def _between(lines: list[str], start: int, end: int, section: str, reading: Reading) -> str:
    """Read the lines between two bullets, and return the section that is open after them."""
    headings = [n for n in range(start, end) if _HEADING.match(lines[n])]
    for n in range(start, end):
        heading = _HEADING.match(lines[n])
        if heading:
            section = heading[1].strip()
            if n != headings[-1] or end == len(lines):
                reading.skip(f"line {n + 1}", "an empty section", section)
        elif lines[n].strip():
            reading.skip(f"line {n + 1}", "text outside any bullet", lines[n])
    return section


def _bullet(lines: list[str], source: str, number: int) -> Bullet:
    first = lines[0]
    start = _START.match(first)
    assert start
    position = start.end()
    counts = {}
    while start["counted"] and (counter := _COUNTER.match(first, position)):
        count = whole(counter[2].removesuffix(","))
        if count is None:
            cause = f'`{counter[1]}` must be a whole number, not "{counter[2][:40]}"'
            raise InputError(source, number, cause)
        counts[counter[1].lower()] = count
        position = counter.end()
    if counts and not first.startswith("::", position):
        raise InputError(source, number, "`::` must stand between the counters and the text")
    content = "\n".join([first[position:].removeprefix("::"), *lines[1:]])
    example = globs = ""
    if all(line.startswith("\t") or not line.strip() for line in lines[1:]):
        content, example, globs = split_item(_HUNG.sub(r"\1", content))
    return Bullet(
        (start["counted"] or start["bare"]).strip(),
        content,
        helpful=counts.get("helpful", 0),
        harmful=counts.get("harmful", 0),
        example=example,
        globs=globs,
    )
