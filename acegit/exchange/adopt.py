"""`import --adopt`: a rule file becomes an export, and its rules move into the block."""

import io
import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any

from acegit.errors import InputError
from acegit.exchange.export_block import newline_of
from acegit.exchange.reading import Heading, Reading
from acegit.exchange.sources import Source, topic_of
from acegit.playbook.export_settings import Export, reason_not_to_export
from acegit.playbook.headings import BELOW, is_within
from acegit.playbook.settings_file import read_settings
from acegit.playbook.snapshot import Snapshot
from acegit.text import decode

_MAIN_IN_FOLDERS = (".claude/CLAUDE.md", ".github/copilot-instructions.md")
_LOADS_AGENTS_FILE = re.compile(r"(?<!\S)@(?:\.\.?/)?AGENTS\.md\b")


def require_adoptable(source: Source) -> None:
    reason: str | None = "it must be a file inside the repository"
    if source.path:
        reason = reason_not_to_export(source.path)
    if reason:
        raise InputError(source.name, None, f"it cannot become an export: {reason}")


def topic_to_adopt(source: Source) -> str:
    """Return the section that keeps a file's rules apart, or "" if it is to hold every bullet."""
    topic = topic_of(source.path)
    if topic:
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
    yaml.width = 1 << 30
    yaml.preserve_quotes = True
    yaml.indent(mapping=2, sequence=4, offset=2)
    text = decode(settings, source)
    out = io.StringIO()
    rows = []
    for export in exports:
        row = {"path": export.path, "sections": [*export.sections], "only_here": export.only_here}
        rows.append({key: value for key, value in row.items() if value})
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
    mark = "\ufeff" if text.startswith("\ufeff") else ""
    lines = re.findall(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", text.removeprefix(mark))
    gone: set[int] = set()
    for place, bullet_id in ids.items():
        if bullet_id in shown:
            gone.update(reading.lines[place])
    if not gone:
        return text
    blocks = _block_lines(lines)
    gone = (gone | set(reading.rulers)) - blocks
    _add_emptied_headings(gone, lines, reading.headings, blocks)
    result = "".join(_without_lines(lines, gone)).rstrip("\r\n")
    if result:
        result += newline_of(text)
    return mark + result


def _add_emptied_headings(
    gone: set[int], lines: Sequence[str], headings: Sequence[Heading], blocks: set[int]
) -> None:
    later: list[Heading] = []
    for heading in reversed(headings):
        # A heading's text ends at the next heading that is not below it.
        while later and later[-1].level > heading.level:
            later.pop()
        below = range(heading.end, later[-1].start if later else len(lines))
        later.append(heading)
        emptied = all(n in gone or n in blocks or not lines[n].strip() for n in below)
        if emptied and not heading.names_file:
            gone.update(range(heading.start, heading.end))


def _without_lines(lines: Sequence[str], gone: set[int]) -> list[str]:
    """Return the other lines, without the blank lines that would then be doubled."""
    rest: list[str] = []
    after_removed = False
    for number, line in enumerate(lines):
        after_text = bool(rest and rest[-1].strip())
        is_doubled = after_removed and not after_text and not line.strip()
        after_removed = number in gone or is_doubled
        if not after_removed:
            rest.append(line)
    return rest


def without_blocks(text: str, name: str = "") -> str:
    """Blank the lines of one playbook's block, or of every block. Line numbers stay."""
    lines = text.split("\n")
    inside = _block_lines(lines, name)
    return "\n".join("" if n in inside else line for n, line in enumerate(lines))


def _block_lines(lines: Sequence[str], name: str = "") -> set[int]:
    inside: set[int] = set()
    begin = f"<!-- acegit:begin {name} " if name else "<!-- acegit:begin "
    start = None
    for n, line in enumerate(lines):
        if line.startswith(begin):
            start = n
        elif line.startswith("<!-- acegit:end ") and start is not None:
            inside.update(range(start, n + 1))
            start = None
    return inside
