"""Choose a context. Serving, scoring and learning all do it here, so that they agree.

The bullets come first, and are the same for every task while they fit, so a server can cache them.
The solved tasks that are nearest to the task follow, or without a task the latest.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

from acegit.playbook.bullet import Entry
from acegit.playbook.delta import Solved
from acegit.playbook.render import CONTEXT, render, template_path
from acegit.playbook.select import by_worth, cut, matching, ranked
from acegit.playbook.snapshot import Snapshot
from acegit.playbook.solved import nearest_solved
from acegit.playbook.templates import fill
from acegit.text import count_tokens

_SOLVED_TEMPLATE = "solved.j2"
_MOST_SOLVED = 12
_MOST_SOLVED_FOR_ALL_TASKS = 40
_MOST_SOLVED_TOKENS = 2_000
# Without a budget, a task gets every bullet up to this size, and past it those that match.
_LARGEST_WHOLE = 20_000

_WHOLE: "WeakKeyDictionary[Snapshot, dict[str, str]]" = WeakKeyDictionary()


class Chosen(NamedTuple):
    """A context, before it is rendered."""

    entries: Sequence[Entry]
    solved: Sequence[Solved] = ()
    """Nearest first."""

    def text(self, book: Snapshot, template: str = CONTEXT) -> str:
        if self.entries is book.entries:
            bullets = _whole(book, template)
        else:
            bullets = render(book, self.entries, template)
        return "\n".join(filter(None, [bullets, _solved_text(book, self.solved)]))


def choose(
    book: Snapshot,
    task: str | None = None,
    budget: int | None = None,
    *,
    template: str = CONTEXT,
    closeness: Mapping[str, float] | None = None,
    but_own: bool = False,
) -> Chosen:
    """Return what a task is shown. Pinned bullets are always in it, even past the budget.

    A task without a budget gets that of playbook.yaml. `but_own` is for scoring: the task is not
    shown its own answer.
    """
    task = task if task and task.strip() else ""
    if task:
        budget = budget or book.settings.budget
    solved = []
    # Another template may print JSON, to which nothing can be added.
    if template == CONTEXT:
        most = _MOST_SOLVED if task else _MOST_SOLVED_FOR_ALL_TASKS
        solved = nearest_solved(book, task, most, but_own=but_own)
        solved = _solved_within(book, solved, _MOST_SOLVED_TOKENS)
    if budget is None:
        is_whole = not task or _fits(book, _LARGEST_WHOLE, template)
        return Chosen(book.entries if is_whole else matching(book, task), solved)
    # Where both do not fit, the solved tasks get up to half of the budget.
    room = budget - _solved_size(book, _solved_within(book, solved, budget // 2))
    entries: Sequence[Entry] = book.entries
    if not _fits(book, room, template):
        best = ranked(book, task, closeness) if task else by_worth(book)
        entries = cut(book, best, room, template)
    if solved:
        left = budget - count_tokens(Chosen(entries).text(book, template))
        solved = _solved_within(book, solved, left)
    return Chosen(entries, solved)


def _fits(book: Snapshot, tokens: int, template: str) -> bool:
    return count_tokens(_whole(book, template)) <= tokens


def _whole(book: Snapshot, template: str) -> str:
    texts = _WHOLE.setdefault(book, {})
    if template not in texts:
        texts[template] = render(book, None, template)
    return texts[template]


def _solved_within(book: Snapshot, solved: list[Solved], tokens: int) -> list[Solved]:
    while solved and _solved_size(book, solved) > tokens:
        solved = solved[:-1]
    return solved


def _solved_size(book: Snapshot, solved: Sequence[Solved]) -> int:
    # One token for the blank line before them.
    return count_tokens(_solved_text(book, solved)) + 1 if solved else 0


def _solved_text(book: Snapshot, solved: Sequence[Solved]) -> str:
    if not solved:
        return ""
    path, source = template_path(book, _SOLVED_TEMPLATE), book.templates[_SOLVED_TEMPLATE]
    return fill(path, source, {"solved": solved})
