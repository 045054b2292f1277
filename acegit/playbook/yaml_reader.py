"""YAML read as the text that was typed, with line numbers.

No scalar is given a type by its looks, so `content: no` is the word and `origin: 1e5` no number.
"""

import re
from collections.abc import Collection, Iterator
from difflib import get_close_matches
from typing import Any, NamedTuple

from acegit.errors import InputError
from acegit.text import whole

_DEEPEST = 10
_NULLS = ("", "~", "null", "Null", "NULL")
_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
# `#3` may be text that YAML is about to drop. `# a remark` is clearly a comment.
_CUT_AT_HASH = re.compile(r"[ \t]+#[^\s#]")
_USUAL_SLIPS = {
    r"^<{7} ": "a merge conflict was left unresolved here",
    r"^```": "a Markdown code fence was pasted in; delete the lines with ```",
    r"^ *(?:\w+:)?\xa0": "a no-break space was pasted in here; type a plain space",
}


class Node(NamedTuple):
    source: str
    line: int
    name: str
    value: "str | list[Node] | dict[str, Node] | None"
    cut: bool = False

    def error(self, cause: str) -> InputError:
        return InputError(self.source, self.line, cause)

    def _wrong(self, wanted: str) -> InputError:
        found = f'"{self.value[:40]}"' if isinstance(self.value, str) else "a list or a mapping"
        return self.error(f"{self.name} must be {wanted}, not {found}")

    def text(self) -> str:
        if self.cut:
            raise self.error(f'YAML would cut {self.name} at the "#"; put the text in quotes')
        if isinstance(self.value, list | dict):
            raise self.error(f"{self.name} must be text; put it in quotes, or under `|-`")
        return (self.value or "").encode("utf-8", "replace").decode().strip()

    def whole(self, least: int = 0) -> int:
        number = whole(self.value) if isinstance(self.value, str) else None
        if number is None or number < least:
            raise self._wrong("a whole number" + (f" of at least {least}" if least else ""))
        return number

    def flag(self) -> bool:
        if not isinstance(self.value, str) or self.value.lower() not in _FLAGS:
            raise self._wrong("true or false")
        return _FLAGS[self.value.lower()]

    def items(self) -> "list[Node]":
        if isinstance(self.value, dict):
            raise self.error(f"{self.name} must be a list")
        return self.value if isinstance(self.value, list) else [self]

    def fields(self, known: Collection[str], *, others: bool = False) -> "dict[str, Node]":
        """The keys that have a value. With `others`, unknown ones pass unless they are typos."""
        if isinstance(self.value, str) and ":\xa0" in self.value:
            raise self.error("a no-break space follows the `:`; type a plain space")
        if not isinstance(self.value, dict | None):
            raise self.error(f"{self.name} must hold lines like `{next(iter(known))}: ...`")
        for key, node in (self.value or {}).items():
            if key not in known:
                if close := get_close_matches(key, known, n=1, cutoff=0.8):
                    raise node.error(f"there is no key {node.name}; did you mean `{close[0]}`?")
                if not others:
                    raise node.error(f"there is no key {node.name}; use {', '.join(known)}")
        return {k: node for k, node in (self.value or {}).items() if node.value or node.cut}


def node_from(row: Any) -> Node:
    """Rebuild a node that was saved as JSON."""
    source, line, name, value, cut = row
    if isinstance(value, list):
        value = [node_from(item) for item in value]
    elif isinstance(value, dict):
        value = {key: node_from(item) for key, item in value.items()}
    return Node(source, line, name, value, cut)


def read_yaml(text: str, source: str) -> Node:
    from ruamel.yaml.error import YAMLError

    try:
        events = _events(text)
        found = [
            _node(next(events), events, text, source, "the file", 0)
            for event in events
            if type(event).__name__ == "DocumentStartEvent"
        ]
    except YAMLError as error:
        raise _syntax_error(error, text, source) from None
    documents = [node for node in found if node.value is not None]
    if len(documents) > 1:
        raise documents[1].error("a second YAML document starts here; keep one to a file")
    return documents[0] if documents else Node(source, 1, "the file", None)


def _events(text: str) -> Iterator[Any]:
    try:
        from _ruamel_yaml import CParser
    except ImportError:
        from ruamel.yaml import YAML

        yield from YAML(typ="safe", pure=True).parse(text)
    else:
        yield from iter(CParser(text).get_event, None)


def _node(event: Any, events: Iterator[Any], text: str, source: str, name: str, depth: int) -> Node:
    kind, line = type(event).__name__, event.start_mark.line + 1
    if event.anchor or event.tag:
        cause = f"YAML reads the `&`, `*` or `!` that starts {name} as markup; put it in quotes"
        raise InputError(source, line, cause)
    if depth > _DEEPEST:
        raise InputError(source, line, f"it is nested more than {_DEEPEST} deep")
    if kind == "ScalarEvent":
        cut = not event.style and bool(_CUT_AT_HASH.match(text, event.end_mark.index))
        null = not event.style and event.value in _NULLS
        return Node(source, line, name, None if null else event.value, cut)
    items: list[Node] = []
    fields: dict[str, Node] = {}
    for inner in events:
        if type(inner).__name__.endswith("EndEvent"):
            break
        item = _node(inner, events, text, source, name, depth + 1)
        if kind == "SequenceStartEvent":
            items.append(item)
            continue
        key = item.text().lower().replace("-", "_")
        if key in fields:
            raise item.error(f"`{key[:40]}` is given twice")
        value = _node(next(events), events, text, source, f"`{key[:40]}`", depth + 1)
        fields[key] = value._replace(line=item.line)
    return Node(source, line, name, items if kind == "SequenceStartEvent" else fields)


def _syntax_error(error: Exception, text: str, source: str) -> InputError:
    for pattern, cause in _USUAL_SLIPS.items():
        if found := re.search(pattern, text, re.MULTILINE):
            return InputError(source, text.count("\n", 0, found.start()) + 1, cause)
    if mark := getattr(error, "problem_mark", None):
        line = min(mark.line + 1, text.rstrip().count("\n") + 1)
    else:
        line = text.encode().count(b"\n", 0, getattr(error, "position", 0)) + 1
    problem = str(getattr(error, "problem", None) or getattr(error, "reason", None) or error)
    if "mapping values" in problem:
        problem = "text that holds `: ` must be in quotes, or under `|-`"
    elif "tab" in problem or text.split("\n")[line - 1].startswith("\t"):
        problem = "indent with spaces, not tabs"
    return InputError(source, line, f"not valid YAML: {problem}")
