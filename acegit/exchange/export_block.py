"""A playbook as a marked block inside a Markdown file that people and agents also write in."""

import re
from collections.abc import Container, Sequence
from typing import NamedTuple

from acegit.errors import InputError
from acegit.exchange.front_matter import scope_of, split_globs
from acegit.playbook.bullet import Entry
from acegit.playbook.headings import BELOW
from acegit.playbook.ledger import Record
from acegit.playbook.render import sections
from acegit.playbook.snapshot import Snapshot
from acegit.playbook.visible import visible
from acegit.text import short_hash

EXAMPLE, SCOPE = "**Example:**", "**Only for:**"
LINE_BREAK = re.compile("(\r\n|[\n\r\x0b\x0c\x1c-\x1e\x85\u2028\u2029])")
_DEEPEST_HEADING = 5
_CHECKSUM = re.compile(r"^<!-- acegit:checksum (\w+).*\n", re.MULTILINE)
_ITEM = re.compile(r"- \[([^\s\]]+)\]\s(.*)", re.DOTALL)
# A list, a table or code, which Markdown knows as such only at the start of a line.
_NEEDS_OWN_LINE = re.compile(r"(?:(?:\d{1,9}[.)]|[-*+]) |```).*\n|.*\n[ :-]*+\|[ |:-]*+\n")
# Claude Code loads the file that `@path` names, unless that stands in code. Any word may be a file.
_CODE_OR_IMPORT = re.compile(r"```(?s:.*?)(?:```|\Z)|`[^`\n]*+`|(?<![^\s*\[])(@[\w~./-]*[\w/])")


class Block(NamedTuple):
    start: int
    end: int
    text: str
    """With its two markers."""

    @property
    def checksum(self) -> str | None:
        """What its writer recorded. A block from `export --format agents` has none."""
        found = _CHECKSUM.search(self.text)
        return found[1] if found else None


def write_block(
    book: Snapshot,
    entries: Sequence[Entry],
    scope: frozenset[str] = frozenset(),
    may_import: Container[str] | None = None,
) -> str:
    """Return the block. It has no counters: every vote would change a file that people review.

    Args:
        scope: The paths that the whole file is for. A bullet with other globs names its own.
        may_import: If given, only these bullets keep an `@path` outside of code.
    """
    parts = [f"{_marker('begin', book.name)}\n"]
    above: list[str] = []
    for name, bullets in sections(book, entries):
        if may_import is not None:
            name = _without_imports(name)
        titles = name.split(BELOW, _DEEPEST_HEADING - 1)
        for depth, title in enumerate(titles, 1):
            is_open = titles[:depth] == above[:depth] and depth < len(titles)
            if not is_open:
                parts.append(f"{'#' * (depth + 1)} {title}\n")
        lines = []
        for entry in bullets:
            text = item_text(entry, book.bullets[entry.id].globs, scope)
            if may_import is not None and entry.id not in may_import:
                text = _without_imports(text)
            gap = "\n" if _NEEDS_OWN_LINE.match(entry.content) else " "
            lines.append(f"- [{entry.id}]{hang(gap + text, '  ')}\n")
        parts.append("".join(lines))
        above = titles
    return "\n".join([*parts, f"{_marker('end', book.name)}\n"])


def _without_imports(text: str) -> str:
    return _CODE_OR_IMPORT.sub(lambda found: f"`{found[1]}`" if found[1] else found[0], text)


def item_text(entry: Entry, globs: str, scope: frozenset[str] = frozenset()) -> str:
    """Return a bullet's text with its example, and with its globs unless they are `scope`."""
    parts = [entry.content]
    if entry.example:
        parts.append(EXAMPLE + ("\n" if "\n" in entry.example else " ") + entry.example)
    if scope_of(globs) and scope_of(globs) != scope:
        parts.append(f"{SCOPE} " + ", ".join(f"`{glob}`" for glob in split_globs(visible(globs))))
    return "\n".join(parts)


def split_item(text: str) -> tuple[str, str, str]:
    """Return the content, the example and the globs of a text from `item_text`."""
    rest, marked, globs = text.rpartition(f"\n{SCOPE}")
    if not marked or "\n" in globs.strip():
        rest, globs = text, ""
    content, _, example = rest.partition(f"\n{EXAMPLE}")
    return content, example.strip(), ",".join(split_globs(globs))


def hang(text: str, indent: str) -> str:
    """Indent the further lines, so that none of them can pose as a bullet or a heading."""
    return LINE_BREAK.sub(rf"\1{indent}", text)


def checksum_of(block: str) -> str:
    """Hash a block, without the blank lines and line ends that editors change."""
    lines = (line.rstrip() for line in LINE_BREAK.split(_CHECKSUM.sub("", block, count=1)))
    return short_hash("\n".join(filter(None, lines)))[:8]


def with_checksum(block: str, name: str) -> str:
    marker, _, rest = block.partition("\n")
    advice = f"Written from playbooks/{name}; change the bullets there."
    return f"{marker}\n<!-- acegit:checksum {checksum_of(block)} {advice} -->\n{rest}"


def is_edited(block: Block, book: Snapshot) -> bool:
    """Return whether someone changed the block after it was written.

    Without a checksum, it counts as edited if it holds text that the playbook never had.
    """
    if block.checksum:
        return block.checksum != checksum_of(block.text)
    known = texts_ever(book)
    for part in re.split(r"\n(?=\S)", block.text.replace("\r\n", "\n").strip())[1:-1]:
        item = _ITEM.fullmatch(part)
        if item:
            text = split_item(item[2].replace("\n  ", "\n"))[0]
            if (item[1], " ".join(text.split())) not in known:
                return True
        elif not re.fullmatch(r"#{2,6} .*\s*", part):
            return True
    return False


def texts_ever(book: Snapshot) -> set[tuple[str, str]]:
    """Return every id with each text that it has or had, with single spaces."""
    bullets = [*book.bullets.values(), *(rejection.bullet for rejection in book.rejected.values())]
    pairs = [(bullet.id, bullet.content) for bullet in bullets]
    for record in book.ledger.records:
        pairs += texts_in(record)
    return {(bullet_id, " ".join(text.split())) for bullet_id, text in pairs}


def texts_in(record: Record) -> list[tuple[str, str]]:
    """Return the id and the text of each bullet that a record added, updated or folded."""
    folded = [(fold.bullet.id, fold.bullet.content) for fold in record.folds]
    return [*record.added.items(), *record.updated.items(), *folded]


def find_block(text: str, name: str, source: str) -> Block | None:
    """Return the playbook's block in a file.

    Raises:
        InputError: A marker is missing or doubled.
    """
    # Only at the start of a line, where no bullet's text can stand.
    pattern = rf"(?:^|(?<=\A\ufeff))<!-- acegit:(begin|end) {re.escape(name)} -->[ \t]*(?:\r?\n|\Z)"
    markers = list(re.finditer(pattern, text, re.MULTILINE))
    if not markers:
        return None
    if [marker[1] for marker in markers] != ["begin", "end"]:
        raise InputError(
            source,
            text.count("\n", 0, markers[-1].start()) + 1,
            f"there must be one {_marker('begin', name)} and, after it, one "
            f"{_marker('end', name)}; mend the markers and export again",
        )
    start, end = markers[0].start(), markers[1].end()
    return Block(start, end, text[start:end])


def place_block(block: str, name: str, existing: str, source: str) -> str:
    """Return the file with its block replaced, or appended. Every other character stays."""
    newline = newline_of(existing)
    block = re.sub("\r?\n", newline, block)
    old = find_block(existing, name, source)
    if old:
        return existing[: old.start] + block + existing[old.end :]
    if not existing:
        return block
    breaks = existing[len(existing.rstrip("\r\n")) :].count("\n")
    return existing + newline * max(0, 2 - breaks) + block


def newline_of(text: str) -> str:
    return "\r\n" if text.partition("\n")[0].endswith("\r") else "\n"


def exact_text(data: bytes, source: str) -> str:
    """Decode a file that will be written back, keeping its byte order mark and line ends."""
    try:
        text = data.decode()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(source, line, "this is not UTF-8 text; save it as UTF-8") from None
    if "\0" in text[:100]:
        raise InputError(source, 1, "this is not UTF-8 text; save it as UTF-8")
    if "\r" in text and "\n" not in text:
        raise InputError(source, 1, "its lines end in CR alone; save it with LF or CRLF")
    return text


def _marker(side: str, name: str) -> str:
    return f"<!-- acegit:{side} {name} -->"
