"""Which columns play which part in a file, and the notices that say so."""

import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from acegit.data import names
from acegit.data.evaluations import TraceScore, judged
from acegit.data.feedback import SCORE_COLUMNS, TEXT_COLUMNS, Feedback, Unreadable, as_text
from acegit.data.layout import Layout
from acegit.data.rows import DataRow, cell, column_key
from acegit.errors import UsageError
from acegit.options import spell
from acegit.playbook.scope import Scope
from acegit.text import counted, one_line

_MOST_NAMED = 12
_NAMING = re.compile("|".join([r"(?:.*_)?(?:id|uuid|idx|index)", "", r"unnamed:_0", *names.TIMES]))
_PARTS = ("input", "choices", "label", "output", "messages", "feedback", "score", "policy")


class Columns:
    """The column keys to look for, by part. It records those that a file's rows use."""

    def __init__(self, layout: Layout) -> None:
        single = (layout.label, layout.output, layout.feedback, layout.score, layout.scope)
        self.layout = layout
        self.top = layout.top_score
        self.named = [column_key(n) for n in (*layout.inputs, *layout.choices, *single) if n]
        self.inputs = tuple(map(column_key, layout.inputs)) or self.free(names.INPUTS)
        self.choices = tuple(map(column_key, layout.choices))
        self.scope = column_key(layout.scope or "")
        self.labels = self._named_or(layout.label, names.LABELS)
        self.outputs = self._named_or(layout.output, names.OUTPUTS)
        self.texts = self._named_or(layout.feedback, TEXT_COLUMNS)
        self.scores = self._named_or(layout.score, SCORE_COLUMNS)
        self.known = {
            *(self.inputs + self.labels + self.outputs + self.texts + self.scores),
            *(name.partition(".")[0] for name in self.named),
            *("messages", "request", "attributes", *names.SPANS, *names.EXPORTS, *names.WEAK),
        }
        self.remarks: Counter[str] = Counter()
        """What the user should know about how rows were read, with the number of rows."""
        self.evaluations: dict[str, None] = {}
        """The keys of the evaluations that traces had."""
        self._own: dict[str, str] = {}
        self._origins: dict[str, tuple[str, ...]] = {}
        self._taken: dict[str, dict[str, None]] = {part: {} for part in _PARTS}

    def free(self, usual: Iterable[str]) -> tuple[str, ...]:
        """Return the names that the user did not give to some part."""
        return tuple(name for name in usual if name not in self.named)

    def take(self, part: str, keys: Iterable[str]) -> None:
        for key in keys:
            self._taken.setdefault(part, {})[key] = None

    def scope_of(self, values: Iterable[object]) -> str:
        """Return the scope that a row's cell or a trace's spans name, or an empty string."""
        found = {as_text(value) for value in values} - {""}
        if len(found) > 1:
            raise Unreadable(f"it has {len(found)} different values for `{self.layout.scope}`")
        if not found:
            self.remarks[
                f"`{self.layout.scope}` is empty, which means no scope: shared by all"
            ] += 1
            return ""
        self.take("scope", [self.scope])
        try:
            return sys.intern(Scope.named(found.pop()).name)
        except UsageError as error:
            raise Unreadable(str(error)) from None

    def judge(self, evaluations: Sequence[TraceScore]) -> Feedback:
        """Return a trace's evaluations as feedback, and remark on it if they give no score."""
        wanted = column_key(self.layout.score) if self.layout.score else None
        said = judged(evaluations, wanted, self.top)
        self.evaluations |= dict.fromkeys(column_key(one.name) for one in evaluations)
        if evaluations and said.score is None:
            found = one_line(", ".join(sorted({one.name for one in evaluations})), 200)
            self.remarks[
                f"the evaluations ({found}) are kept as text, and give no score; "
                f"name the one that tells success with {spell('score_column')}"
            ] += 1
        return said

    def see(self, row: DataRow) -> None:
        """Note the columns that a sample's row fills, under the user's own names."""
        self._origins.update(row.origins)
        for name in row.original:
            key = column_key(str(name))
            if key not in self._own and is_filled(row.cells.get(key)):
                self._own[key] = str(name) or "(no name)"

    def notices(self) -> Iterator[str]:
        """Say which columns were taken and which were left out, and then each remark."""
        parts = []
        for part, keys in self._taken.items():
            if keys:
                own = [self._own.get(key, key) for key in self._as_given(keys)]
                parts.append(f"{part} from {listed(own)}")
        left = list(self._left_out().values())
        if parts:
            yield "; ".join([*parts, *([f"left out: {listed(left)}"] if left else [])])
        for remark, count in self.remarks.items():
            yield f"in {counted(count, 'sample')}, {remark}"

    def possible_signals(self) -> tuple[str, ...]:
        """Return the columns that were left out, without those that only name or date a row."""
        return tuple(name for key, name in self._left_out().items() if not _NAMING.fullmatch(key))

    def _left_out(self) -> dict[str, str]:
        used = {key for keys in self._taken.values() for key in self._as_given(keys)}
        used |= {key.partition(".")[0] for key in used}
        return {key: name for key, name in self._own.items() if key not in used}

    def _as_given(self, keys: Iterable[str]) -> list[str]:
        """Return the keys of the user's own columns that these cells come from."""
        given = [origin for key in keys for origin in self._origins.get(key, [key])]
        return list(dict.fromkeys(map(column_key, given)))

    def _named_or(self, name: str | None, usual: tuple[str, ...]) -> tuple[str, ...]:
        return (column_key(name),) if name else self.free(usual)


def filled(row: DataRow, keys: Iterable[str]) -> dict[str, object]:
    """Return the values of those of these columns that are not empty in the row."""
    found = {}
    for key in keys:
        if key in row.cells or key.partition(".")[0] in row.cells:
            value = cell(row.cells, key)
            if is_filled(value):
                found[key] = value
    return found


def is_filled(value: object) -> bool:
    return bool(as_text(value)) if isinstance(value, str) else value is not None


def column_names(row: DataRow) -> str:
    """Name a row's columns, and in place of a small object the paths to its values."""
    paths = []
    for name, value in row.original.items():
        if isinstance(value, dict) and 0 < len(value) <= _MOST_NAMED // 2:
            paths += [f"{name}.{key}" for key in value]
        else:
            paths.append(str(name))
    shown = ", ".join(repr(path[:40]) for path in paths[: 2 * _MOST_NAMED])
    return f"its columns are {shown}"


def listed(columns: Sequence[str]) -> str:
    shown = ", ".join(f"`{one_line(name, 40)}`" for name in columns[:_MOST_NAMED])
    more = len(columns) - _MOST_NAMED
    return f"{shown} and {more} more" if more > 0 else shown
