"""JSON as models write it.

A repair library would close a cut-off reply and hand back half a bullet, and cannot know that
`\\frac` is LaTeX. So the few harmless slips are mended here, and `json` judges the rest.
"""

import json
import re

from acegit.errors import InputError

_DEEPEST = 50
_MOST_STARTS = 20
_TOKEN = re.compile(
    r"""(?P<text>"(?:[^"\\]++|\\.)*+")|(?P<open>")|(?P<comment>//[^\n]*|/\*.*?(?:\*/|\Z))"""
    r"""|(?P<comma>,(?=\s*+(?://[^\n]*+\s*+)*+[\]}]))|(?P<bracket>[\[\]{}])""",
    re.DOTALL,
)
_LATEX = (
    "bar|beta|begin|big|binom|boxed|bmod|frac|forall|floor|nabla|neq|notin|rangle|rceil|rfloor"
    "|rho|right|rightarrow|tau|tan|text|textbf|tfrac|theta|tilde|times|triangle"
)
# After a real \n or \t, "abla", "imes" or "ext{" hardly ever follow.
_ESCAPE = re.compile(
    rf"""\\(?:(?P<latex>(?:{_LATEX})(?![a-zA-Z])|[bf][a-z])|["\\/bfnrt]|u[0-9a-fA-F]{{4}}|(?P<bad>))"""
)
_START = re.compile(r"""\{\s*+(?:"|//|/\*|\}|\Z)""")


def read_object(
    text: str, source: str, keys: tuple[str, ...], *, alone: bool = False
) -> dict[str, object]:
    """The first JSON object in the text that has one of `keys`."""
    position = _after_thinking(text, source)
    problem = InputError(source, None, f"there is no JSON object with `{keys[0]}` in it")
    for _ in range(_MOST_STARTS):
        start = _START.search(text, position)
        if not start:
            break
        mended, position = _mend(text, start.start(), source)
        try:
            value = json.loads(mended, strict=False)
        except ValueError as error:
            line = text.count("\n", 0, start.start()) + getattr(error, "lineno", 1)
            problem = InputError(source, line, f"not valid JSON: {getattr(error, 'msg', error)}")
            continue
        found = {str(key).lower(): item for key, item in value.items()}
        if any(key in found for key in keys):
            if alone and (second := text.find(f'"{keys[0]}"', position)) >= 0:
                line = text.count("\n", 0, second) + 1
                raise InputError(source, line, "a second object stands here; give one at a time")
            return found
    raise problem


def _after_thinking(text: str, source: str) -> int:
    if text.lstrip().startswith(("{", "```")):
        return 0
    if end := re.search(r"</think(?:ing)?>", text):
        return end.end()
    if text.lstrip().startswith("<think"):
        raise InputError(source, None, "it is cut off in the middle of its thinking")
    return 0


def _mend(text: str, start: int, source: str) -> tuple[str, int]:
    """The object that opens at `start`, as strict JSON on the same lines, and where it ends."""
    pieces, depth, position = [], 0, start
    for token in _TOKEN.finditer(text, start):
        pieces.append(text[position : token.start()])
        position = token.end()
        if token["open"]:
            break
        if token["text"]:
            pieces.append(_ESCAPE.sub(_keep_backslash, token["text"]))
        elif token["comment"]:
            pieces.append("\n" * token["comment"].count("\n"))
        elif token["bracket"]:
            pieces.append(token["bracket"])
            depth += 1 if token["bracket"] in "[{" else -1
            if depth == 0:
                return "".join(pieces), position
            if depth > _DEEPEST:
                line = text.count("\n", 0, position) + 1
                raise InputError(source, line, f"it is nested more than {_DEEPEST} deep")
    line = text.rstrip().count("\n") + 1
    raise InputError(source, line, "it is cut off: the JSON object is never closed")


def _keep_backslash(escape: re.Match[str]) -> str:
    stray = escape["latex"] is not None or escape["bad"] is not None
    return "\\" + escape[0] if stray else escape[0]
