"""Rule files: AGENTS.md, CLAUDE.md, Cursor rules, skills.

A list item or a paragraph is a bullet. A numbered list or a table is one bullet, whole.
"""

import re
from collections.abc import Container
from itertools import pairwise
from typing import NamedTuple

from acegit.errors import InputError
from acegit.exchange.export_block import split_item
from acegit.exchange.front_matter import SCOPE_KEYS, FrontMatter, read_front_matter
from acegit.exchange.reading import Heading, Reading
from acegit.playbook.bullet import DEFAULT_SECTION, Bullet
from acegit.playbook.headings import BELOW
from acegit.text import one_line, refuse_if_larger

_LARGEST = 2_000_000
_LONGEST_TITLE = 120
_SIGN = re.compile(r"^ {0,3}(?:#{1,6}\s|[-*+]\s|\d{1,9}[.)]\s|```|---|===)", re.MULTILINE)
_MARKER = re.compile(r" *+[-*+](?:[ \t]{1,4}|$)")
_HARD_SPACE = re.compile(r"^( *+(?:#{1,6}|[-*+]|\d{1,9}[.)]))\xa0", re.MULTILINE)
_CONFLICT = re.compile(r"(?:<{7}|\|{7}|>{7})(?: |$)")
# Outside a block, `[skip-ci]` and `[RFC-2119]` are text. Only the paper's ids are unmistakable.
_PAPER_ID = re.compile(r"\[([a-z_-]{1,90}-0\d{4})\](?:\s|$)")
# Inside a block an id may be any name, but `[x]` is a ticked box.
_ID_IN_BLOCK = re.compile(r"\[(?!x\])([a-z0-9][a-z0-9_.-]{0,99})\](?:\s|$)")
_INCLUDE = re.compile(r"@[\w~./-]+")
_BOLD_LINE = re.compile(r"(\*\*|__)([^*_]{0,79}[^*_.!:\uff1a\s])\1")
_BOLD_LEVEL = 7
_CODE = ("fence", "code_block")
_LISTS = ("bullet_list", "ordered_list")
# A title of only these words names the file, and adds nothing to its rules.
_FILE_TITLE = re.compile(
    r"(?:\W|agents?|claude|codex|gemini|copilot|cursor|md|ai|coding|code|rules|guidelines|guide"
    r"|instructions|repository|repo|project|development|for|this|the)*+",
    re.IGNORECASE,
)
# Editors wrap a paragraph at a width between these two.
_NARROWEST = 55
_WIDEST = 125
_SENTENCE_END = re.compile(r"[.!?。\uff01\uff1f][*_`\"')]*$")
_UNFINISHED = re.compile(
    r"(?:[,;:(\\、\uff0c\uff1a-][*_]*|\b(?:an?|the|and|or|of|to|for|with|by|from|as|is|are|use))$"
)
_DEPENDENT = re.compile(
    r"[*_]*(?:it|its|this|that|these|those|they|otherwise|then|but|so|and|or|instead|however"
    r"|except|unless|because|if (?:not|so|it)|for example|e\.g|step \d+)\b|[\s(|]",
    re.IGNORECASE,
)


class _Item(NamedTuple):
    start: int
    end: int
    id: str
    text: str


class _Passage(NamedTuple):
    """A heading, paragraph, list, table or piece of code, or several that belong together."""

    kind: str
    """markdown-it's name for it, or `marker`, `comment`, `joined` or `led_list`."""
    start: int
    end: int
    items: list[_Item]
    """Those of a list without numbers."""
    title: str = ""
    level: int = 0


def recognises(text: str) -> bool:
    return bool(_SIGN.search(text))


def read(text: str, source: str, ids: Container[str] | None = None) -> Reading:
    """Read the rules. Each one's section is its heading, behind that heading's parents.

    Args:
        ids: If given, any other `[name]` at the start of an item in a block is part of its text.

    Raises:
        InputError: The file is too large, or has a merge conflict.
    """
    refuse_if_larger(len(text), _LARGEST, source)
    reading = Reading(is_rule_file=True)
    front = read_front_matter(text)
    reading.condition = front.condition
    _skip_unused_fields(reading, front)
    text = "\n" * text.count("\n", 0, front.end) + _HARD_SPACE.sub(r"\1 ", text[front.end :])
    lines = text.split("\n")
    passages = _parse(lines, ids)
    for passage in passages:
        if passage.kind != "fence":
            refuse_conflict(lines[passage.start : passage.end], source, passage.start + 1)
    above: list[Heading] = []
    for passage in _join_lead_ins(_join_steps(passages, lines), lines):
        if passage.kind == "heading":
            heading = _heading(passage)
            reading.headings.append(heading)
            above = [parent for parent in above if parent.level < heading.level]
            above.append(heading)
        elif passage.kind == "marker":
            above = []
        elif passage.kind == "hr":
            reading.rulers.append(passage.start)
        else:
            _take(reading, passage, lines, Bullet("", "", _section(above), globs=front.globs))
    return reading


def refuse_conflict(lines: list[str], source: str, first: int = 1) -> None:
    """Raise if a line is one of git's conflict markers. The lines are numbered from `first`."""
    for number, line in enumerate(lines, first):
        if _CONFLICT.match(line):
            raise InputError(source, number, "this is a marker of a merge conflict; resolve it")


def _skip_unused_fields(reading: Reading, front: FrontMatter) -> None:
    used = ["alwaysApply"]
    if front.globs:
        used += SCOPE_KEYS
    if front.condition:
        used.append("description")
    unused = [key for key, value in front.fields.items() if value and key not in used]
    if unused:
        reading.skip("line 1", f"front matter that a bullet has no place for ({', '.join(unused)})")


def _heading(passage: _Passage) -> Heading:
    title = one_line(re.sub(r"^\d+[.)]\s+", "", passage.title), _LONGEST_TITLE)
    names_file = passage.level == 1 and bool(_FILE_TITLE.fullmatch(title))
    return Heading(passage.start, passage.end, passage.level, title, names_file)


def _section(above: list[Heading]) -> str:
    if len(above) > 1 and above[0].names_file:
        above = above[1:]
    return BELOW.join(heading.title for heading in above if heading.title) or DEFAULT_SECTION


def _take(reading: Reading, passage: _Passage, lines: list[str], blank: Bullet) -> None:
    """Add a passage's rules to the reading. `blank` has their section and globs."""
    own = lines[passage.start : passage.end]
    if passage.kind == "bullet_list":
        for item in passage.items:
            reading.take_lines(item.start, item.end, _bullet(item, blank))
    elif passage.kind == "comment":
        reading.skip(f"line {passage.start + 1}", "a comment", "\n".join(own))
    elif passage.kind == "paragraph" and _is_one_rule_per_line(own):
        for number, line in enumerate(own, passage.start):
            _take_text(reading, number, number + 1, blank._replace(content=line))
    else:
        _take_text(reading, passage.start, passage.end, blank._replace(content="\n".join(own)))


def _is_one_rule_per_line(lines: list[str]) -> bool:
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


def _take_text(reading: Reading, start: int, end: int, bullet: Bullet) -> None:
    if all(_INCLUDE.fullmatch(word) for word in bullet.content.split()):
        reading.skip(f"line {start + 1}", "a reference to another file", bullet.content)
    else:
        reading.take_lines(start, end, bullet)


def _bullet(item: _Item, blank: Bullet) -> Bullet:
    if not item.id:
        return blank._replace(content=item.text)
    content, example, globs = split_item(item.text)
    return blank._replace(id=item.id, content=content, example=example, globs=globs or blank.globs)


def _parse(lines: list[str], ids: Container[str] | None) -> list[_Passage]:
    from markdown_it import MarkdownIt

    # Only the blocks are wanted: a bullet is cut from the source, so its text stays as written.
    parser = MarkdownIt("commonmark").enable("table").disable(["inline", "reference"])
    tokens = parser.parse("\n".join(lines))
    passages: list[_Passage] = []
    in_block = False
    for index, token in enumerate(tokens):
        if not token.map:
            continue
        start, end = token.map
        if token.level == 1 and passages[-1].kind == "bullet_list":
            passages[-1].items.append(_item(lines, start, end, in_block, ids))
        if token.level > 0:
            continue
        passage = _Passage(token.type.removesuffix("_open"), start, end, [])
        body = "\n".join(lines[start:end]).strip()
        if passage.kind == "heading":
            passage = passage._replace(title=tokens[index + 1].content, level=int(token.tag[1]))
        elif body.startswith("<!-- acegit:") and body.endswith("-->"):
            passage = passage._replace(kind="marker")
            in_block = not body.startswith("<!-- acegit:end")
        elif body.startswith("<!--") and body.endswith("-->"):
            passage = passage._replace(kind="comment")
        passages.append(passage)
    return passages


def _item(
    lines: list[str], start: int, end: int, in_block: bool, ids: Container[str] | None
) -> _Item:
    marker = _MARKER.match(lines[start])
    width = marker.end() if marker else 0
    indent = re.compile(rf"\t| {{0,{width}}}")
    rest = [indent.sub("", line, count=1) for line in lines[start + 1 : end]]
    text = "\n".join([lines[start][width:], *rest])
    pattern = _ID_IN_BLOCK if in_block else _PAPER_ID
    found = pattern.match(text)
    if found and (ids is None or found[1] in ids):
        return _Item(start, end, found[1], text[found.end() :])
    return _Item(start, end, "", text)


def _join_steps(passages: list[_Passage], lines: list[str]) -> list[_Passage]:
    """Make one list of numbered steps that have code or remarks between them."""
    joined: list[_Passage] = []
    first = None  # The place in `joined` of the list that a later one may continue.
    for passage in passages:
        if passage.kind == "ordered_list" and first is not None:
            restarts = re.match(r" *[01][.)]", lines[passage.start])
            if not restarts or all(between.kind in _CODE for between in joined[first + 1 :]):
                joined[first:] = [joined[first]._replace(end=passage.end)]
                continue
        if passage.kind == "ordered_list":
            first = len(joined)
        elif _stands_apart(passage):
            first = None
        joined.append(passage)
    return joined


def _join_lead_ins(passages: list[_Passage], lines: list[str]) -> list[_Passage]:
    """Keep code with the text before it, and a list with its lead-in.

    Without "Never do these:", each item under it would say the opposite of what was meant.
    For the same reason, a line in bold above a list is a heading.
    """
    joined = passages[:1]
    for passage in passages[1:]:
        before = joined[-1]
        if before.kind in ("paragraph", "ordered_list", "joined") and not _stands_apart(passage):
            last_line = lines[before.end - 1]
            leads_in = last_line.rstrip("*_ \t\xa0").endswith((":", "\uff1a"))
            if leads_in or passage.kind in _CODE:
                kind = "led_list" if passage.kind == "bullet_list" else "joined"
                joined[-1] = before._replace(kind=kind, end=passage.end)
                continue
        if before.kind == "paragraph" and passage.kind in _LISTS:
            bold = _BOLD_LINE.fullmatch(lines[before.start].strip())
            if bold and before.end == before.start + 1:
                joined[-1] = before._replace(kind="heading", title=bold[2], level=_BOLD_LEVEL)
        joined.append(passage)
    return joined


def _stands_apart(passage: _Passage) -> bool:
    """Return whether a passage can never be part of the rule before it."""
    return passage.kind in ("heading", "hr", "marker") or any(item.id for item in passage.items)
