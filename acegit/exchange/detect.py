"""Which form a file has. Its content decides; its name only settles a doubt."""

import json
import re
from collections.abc import Callable

from acegit.errors import InputError
from acegit.exchange import cheatsheet, lists, markdown, paper, skillbook
from acegit.exchange.reading import Reading

LARGEST = 50_000_000
_MOST_BULLETS = 100_000
_JSON = re.compile(r"""\s*+(?://|/\*|\{|\[\s*+(?:["'{\[\]]|//|/\*|\Z))""")
_JSON_FENCE = re.compile(r"\s*+```(?:json)?\s*+(?=\{|\[\s*+[{\x22])")
_COLOUR = re.compile(r"\x1b\[[0-9;]{0,20}m")
_OTHER_KINDS = (".csv", ".tsv", ".yaml", ".yml", ".toml", ".xml", ".html", ".rtf", ".pdf")


def read_playbook(text: str, source: str, form: str | None = None) -> Reading:
    text = _COLOUR.sub("", text)
    # A list that was copied from a chat comes in a code fence.
    fence = _JSON_FENCE.match(text)
    if fence and text.rstrip().endswith("```") and text.count("\n```") <= 1:
        text = "\n" * fence[0].count("\n") + text[fence.end() :].rstrip().removesuffix("```")
    reading = READERS[form or _form_of(text, source)](text, source)
    if len(reading.found) > _MOST_BULLETS:
        raise InputError(source, None, f"it holds more than the limit of {_MOST_BULLETS:,} bullets")
    return reading


def _form_of(text: str, source: str) -> str:
    name = source.lower()
    if _JSON.match(text) or name.endswith(".json"):
        return "json"
    if "\n<!-- acegit:begin " in f"\n{text}":
        return "markdown"
    if paper.recognises(text):
        return "paper"
    if cheatsheet.recognises(text):
        return "cheatsheet"
    if name.endswith(_OTHER_KINDS):
        raise InputError(
            source,
            None,
            f"this kind of file is not read as a playbook; if it is one of {', '.join(READERS)}, "
            "say so with --format",
        )
    named = name.endswith((".md", ".mdc", ".markdown"))
    return "markdown" if named or markdown.recognises(text) else "lines"


def _read_json(text: str, source: str) -> Reading:
    def unique(pairs: list[tuple[str, object]]) -> dict[str, object]:
        found: dict[str, object] = {}
        for key, value in pairs:
            if key in found and found[key] != value:
                raise InputError(source, None, f'the key "{key[:100]}" has two different values')
            found[key] = value
        return found

    try:
        value = json.loads(text, strict=False, object_pairs_hook=unique)
    except RecursionError:
        raise InputError(source, None, "it is nested too deeply") from None
    except ValueError as error:
        cause = f"not valid JSON: {_fault(error, text)}"
        raise InputError(source, getattr(error, "lineno", None), cause) from None
    if isinstance(value, list):
        return lists.read_array(value, source)
    return skillbook.read(value if isinstance(value, dict) else {}, source)


def _fault(error: ValueError, text: str) -> str:
    if not isinstance(error, json.JSONDecodeError):
        return "a number is too long"
    if not text.strip():
        return "the file is empty"
    if text.startswith(("//", "/*", "#"), error.pos):
        return "it cannot hold comments"
    if text.startswith(("]", "}"), error.pos) and text[: error.pos].rstrip().endswith(","):
        return "there is a comma after the last item"
    return error.msg


READERS: dict[str, Callable[[str, str], Reading]] = {
    "paper": paper.read,
    "json": _read_json,
    "cheatsheet": cheatsheet.read,
    "markdown": markdown.read,
    "lines": lists.read_lines,
}
