"""Labels that are SQL or program code, which only running them can really score."""

import re
from collections.abc import Sequence

from acegit.data.sample import Sample
from acegit.options import spell

_SQL = re.compile(
    r"\s*(?:select\s.{1,2000}?\sfrom\s|with\s+\w+\s+as\s*\(|insert\s+into\s"
    r"|update\s+\S+\s+set\s|delete\s+from\s|create\s+(?:table|view)\s)",
    re.IGNORECASE | re.DOTALL,
)
_CODE = re.compile(
    r"^[ \t]*(?:(?:def|func|fn|function) \w+ ?\(|class \w+[(:]|#include ?[<\"]"
    r"|public (?:class|static) |from [\w.]+ import \w|```\w)"
    r"|^[ \t]+return\b|\Areturn \S[^\n]{0,200}[^.\n]\Z",
    re.MULTILINE,
)
_SQL_TOKEN = re.compile(r"""'[^']*'|"[^"]*"|\w+|[^\s;]""")
_FENCE = re.compile(r"```\w*")
_ENOUGH = 200


def is_sql(label: str) -> bool:
    return bool(_SQL.match(label))


def same_sql(answer: str, label: str) -> bool:
    """Tell whether two queries differ only in spacing, case outside quotes, or a semicolon."""
    return _tokens(answer) == _tokens(label)


def _tokens(query: str) -> list[str]:
    tokens = _SQL_TOKEN.findall(_FENCE.sub("", query))
    return [token if token[0] in "'\"" else token.lower() for token in tokens]


def code_notice(samples: Sequence[Sample]) -> str | None:
    """Return a warning for a built-in scorer's user, if most labels are SQL or code."""
    labels = [sample.label for sample in samples[:_ENOUGH] if sample.label]
    queries = sum(map(is_sql, labels))
    programs = sum(bool(_CODE.search(label)) for label in labels)
    if max(queries, programs) * 2 <= len(labels):
        return None
    kind = "SQL" if queries >= programs else "code"
    return (
        f"the labels are {kind}, and {kind} needs a judge: a right answer that is written in "
        f"another way scores 0. Pass a {spell('judge')} that runs it, or a {spell('rubric')}"
    )
