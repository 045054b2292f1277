"""The front matter of a rule file, and the paths that it limits the rules to.

It is read line by line, because Cursor writes `globs: **/*.ts`, which is not valid YAML.
"""

import re
from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

_FRONT_MATTER = re.compile(
    r"\ufeff?\s*+---[ \t]*+\r?\n(?=(?:(?:#.*+)?\r?\n)*+[\w-]++:)((?s:.*?))\n---[ \t]*+\r?$", re.M
)
_FIELD = re.compile(r"^([\w-]++):(.*+(?:\n(?:[ \t-].*+|(?=\n)))*+)", re.MULTILINE)
_REMARK = re.compile(r"(?:^|(?<=\s))#.*")
_GLOB = re.compile(r"(?:\{[^{}\n]{0,200}+\}|[^,\n])++")
SCOPE_KEYS = ("globs", "paths", "applyTo")
"""Cursor's, Claude Code's and Copilot's."""
_EVERYWHERE = {"**", "**/*"}
_BRACES = re.compile(r"\{([^{}]*,[^{}]*)\}")
_MOST_EXPANDED = 200


class FrontMatter(NamedTuple):
    fields: dict[str, str]
    """The values as they were typed."""
    end: int
    """The offset just after the closing `---`. It is 0 if the file has no front matter."""

    @property
    def always(self) -> bool:
        """Whether Cursor applies the rule everywhere, whatever its `globs` say."""
        return _REMARK.sub("", self.fields.get("alwaysApply", "")).strip().lower() == "true"

    @property
    def globs(self) -> str:
        """The paths that the rules are for, separated by commas. Empty means everywhere."""
        typed = (_REMARK.sub("", self.fields.get(key, "")).strip() for key in SCOPE_KEYS)
        value = next((value for value in typed if value not in ("", "null", "~")), "")
        if value.startswith("[") and value.endswith("]"):
            value = value[1:-1]
        value = re.sub(r"^[ \t]*+- ", "", value, flags=re.MULTILINE)
        return "" if self.always else ",".join(split_globs(value))

    @property
    def condition(self) -> str:
        """When Cursor applies a rule that is neither for every task nor for certain paths."""
        if "alwaysApply" not in self.fields or self.always or self.globs:
            return ""
        described = re.sub(r"\A[>|][-+]?\s", "", self.fields.get("description", ""))
        return " ".join(described.split()).strip("\"'") or "the user asks for these rules"


def read_front_matter(text: str) -> FrontMatter:
    found = _FRONT_MATTER.match(text)
    if not found:
        return FrontMatter({}, 0)
    fields = _FIELD.findall(found[1].replace("\r", ""))
    return FrontMatter({key: value.strip() for key, value in fields}, found.end())


def split_globs(globs: str) -> list[str]:
    """Split at commas and line breaks, but not inside `{ts,tsx}`."""
    stripped = (glob.strip().strip("\"'`") for glob in _GLOB.findall(globs))
    return list(dict.fromkeys(filter(None, stripped)))


def without_braces(globs: Iterable[str]) -> list[str]:
    """Write `*.{ts,tsx}` as `*.ts` and `*.tsx`, for the tools that split at every comma."""
    done: list[str] = []
    waiting = deque(globs)
    while waiting:
        glob = waiting.popleft()
        found = _BRACES.search(glob)
        if not found or len(done) + len(waiting) >= _MOST_EXPANDED:
            done.append(glob)
            continue
        for choice in reversed(found[1].split(",")):
            waiting.appendleft(glob[: found.start()] + choice.strip() + glob[found.end() :])
    return list(dict.fromkeys(done))


def scope_of(globs: str) -> frozenset[str]:
    """Return the globs as a set, which is empty if they match every file."""
    found = frozenset(without_braces(split_globs(globs)))
    return frozenset() if found & _EVERYWHERE else found
