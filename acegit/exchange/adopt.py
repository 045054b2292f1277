"""`import --adopt`: a rule file becomes an export, and its rules move into the block."""

import io
import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any

from acegit.errors import InputError
from acegit.exchange.base import Reading
from acegit.exchange.sources import Source, topic_of
from acegit.playbook.export_block import newline_of
from acegit.playbook.export_settings import Export, reason_not_to_export
from acegit.playbook.front_matter import read_front_matter
from acegit.playbook.headings import BELOW, is_within
from acegit.playbook.settings_file import read_settings
from acegit.playbook.snapshot import Snapshot
from acegit.text import decode

_MAIN_IN_FOLDERS = (".claude/CLAUDE.md", ".github/copilot-instructions.md")
_LOADS_AGENTS_FILE = re.compile(r"(?<!\S)@(?:\.\.?/)?AGENTS\.md\b")
_RULER = re.compile(r" {0,3}([-*_])(?: *\1){2,}\s*")


def require_adoptable(source: Source) -> None:
    outside = "it must be a file inside the repository"
    if reason := reason_not_to_export(source.path) if source.path else outside:
        raise InputError(source.name, None, f"it cannot become an export: {reason}")


def topic_to_adopt(source: Source) -> str:
    """Return the section that keeps a file's rules apart, or "" if it is to hold every bullet."""
    if topic := topic_of(source.path):
        return topic
    is_main = "/" not in source.path or source.path in _MAIN_IN_FOLDERS
    # An agent that loads AGENTS.md through this file would read every bullet twice.
    alone = not _LOADS_AGENTS_FILE.search(source.text)
    return "" if is_main and alone else PurePosixPath(source.path).stem


def export_for(book: Snapshot, source: Source, ids: Collection[str]) -> Export:
    """Return the export that gives a file back its own rules, which are the bullets `ids`."""
    if not topic_to_adopt(source):
        return Export(source.path)
    own = set(ids)
    tops = dict.fromkeys(e.section.partition(BELOW)[0] for e in book.entries if e.id in own)
    others = {entry.section for entry in book.entries if entry.id not in own}
    shared = any(is_within(section, top) for section in others for top in tops)
    return Export(source.path, tuple(tops), only_here=not shared)


def with_exports(settings: bytes, exports: Sequence[Export], source: str) -> bytes:
    """Return `playbook.yaml` with these exports added. Its comments stay."""
    from ruamel.yaml import YAML

    yaml = YAML()
    yaml.width, yaml.preserve_quotes = 1 << 30, True
    yaml.indent(mapping=2, sequence=4, offset=2)
    text, out = decode(settings, source), io.StringIO()
    rows = [
        {"path": e.path, "sections": list(e.sections), "only_here": e.only_here} for e in exports
    ]
    rows = [{key: value for key, value in row.items() if value} for row in rows]
    document: Any = yaml.load(text) or {}
    if "exports" in document or text.lstrip().startswith("{"):
        old = document.get("exports") or []
        document["exports"] = old if isinstance(old, list) else [old]
        document["exports"].extend(rows)
        yaml.dump(document, out)
    else:
        out.write(text.rstrip("\n") + "\n\n")
        yaml.dump({"exports": rows}, out)
    data = out.getvalue().encode()
    read_settings(data, source)
    return data


def without_rules(text: str, reading: Reading, ids: Mapping[str, str], shown: set[str]) -> str:
    """Return a file without the rules that its block shows, and without their emptied headings.

    Args:
        ids: Each place in the file, to its bullet.
        shown: The bullets in the block.
    """
    mark = "\ufeff" * text.startswith("\ufeff")
    lines = re.findall(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", text.removeprefix(mark))
    gone = {n for place, i in ids.items() if i in shown for n in reading.lines[place]}
    if not gone:
        return text
    front = text.count("\n", 0, read_front_matter(text).end)
    kept = {n for span in reading.lines.values() for n in span} - gone
    titles = {n for heading in reading.headings for n in range(heading.start, heading.end)}
    blocks = _block_lines(lines)
    gone -= blocks
    free = set(range(front + bool(front), len(lines))) - kept - titles - blocks
    gone |= {n for n in free if _RULER.fullmatch(lines[n])}
    ends = [len(lines)] * 8
    for heading in reversed(reading.headings):
        below = range(heading.end, ends[heading.level])
        ends[heading.level :] = [heading.start] * (8 - heading.level)
        emptied = all(n in gone or n in blocks or not lines[n].strip() for n in below)
        if emptied and not heading.names_file:
            gone.update(range(heading.start, heading.end))
    rest: list[str] = []
    for n, line in enumerate(lines):
        # A blank line that followed a removed one would double the one before.
        if n not in gone and (line.strip() or n - 1 not in gone or (rest and rest[-1].strip())):
            rest.append(line)
        else:
            gone.add(n)
    result = "".join(rest).rstrip("\r\n")
    return mark + result + newline_of(text) * bool(result)


def without_blocks(text: str, name: str = "") -> str:
    """Blank the lines of one playbook's block, or of every block. Line numbers stay."""
    lines = text.split("\n")
    inside = _block_lines(lines, name)
    return "\n".join("" if n in inside else line for n, line in enumerate(lines))


def _block_lines(lines: Sequence[str], name: str = "") -> set[int]:
    inside: set[int] = set()
    start = None
    for n, line in enumerate(lines):
        if line.startswith(f"<!-- acegit:begin {name and name + ' '}"):
            start = n
        elif line.startswith("<!-- acegit:end ") and start is not None:
            inside.update(range(start, n + 1))
            start = None
    return inside
