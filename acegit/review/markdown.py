"""Text from a model or a data file, made into text and nothing more in a forge's Markdown.

Escapes stop markup. They do not stop a forge, which looks for names, issue numbers and
`[skip ci]` in the rendered text, and in the raw text when a description becomes the message of a
squash. A zero-width space inside each of those does.
"""

import re

from acegit.text import one_line, printable

_GAP = "\u200b"
_ACTS = re.compile(
    r"""
    @ | [#!](?=\d) | gh-(?=\d)              # people, mail addresses, issues
    | :(?=//) | www(?=\.) | :(?=[\w+-]{1,40}:)  # addresses, emoji
    | \[(?=\s{0,9}(?:skip|no|ci|actions)) | \*(?=no_ci) | skip(?=-checks)
    | (?<![^\s])/(?=[a-z])                  # commands for bots, such as /approve
    | -(?=by:)                              # Co-authored-by and its kin
    """,
    re.IGNORECASE | re.VERBOSE,
)
_MARKUP = re.compile(r"[\\`*\[\]|~$#]|(?<![^\W_])_|_(?![^\W_])")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
_BLOCK_START = re.compile(r"^(\d{1,9}(?=[.)])|(?=[-+=:]))")
_PLAIN_NAME = re.compile(r"[\w./-]+", re.ASCII)


def defuse(text: str) -> str:
    """Keep mentions and links from acting, where Markdown is not read, as in a title."""
    return _ACTS.sub(rf"\g<0>{_GAP}", text)


def inline(text: str, width: int = 300) -> str:
    """Return one escaped line, for a sentence, a heading or a table's cell."""
    return _escape(one_line(text, width))


def lines(text: str, width: int) -> str:
    """Return escaped text that keeps its line breaks."""
    shown = text if len(text) <= width else text[: width - 1].rstrip() + "…"
    parts = (" ".join(line.split()) for line in printable(shown).splitlines())
    return "<br>".join(_escape(part) for part in parts if part)


def code(name: str) -> str:
    """Return an id or a file's name as code. An unusual name is shown as plain text."""
    if _PLAIN_NAME.fullmatch(name) and len(name) <= 200 and "skip-checks" not in name:
        return f"`{name}`"
    return inline(name, 200)


def _escape(line: str) -> str:
    escaped = _MARKUP.sub(r"\\\g<0>", defuse(line)).translate(_ENTITIES)
    return _BLOCK_START.sub(r"\1\\", escaped)
