"""The solved tasks that a playbook keeps, and those that are nearest to a new task.

Each is stored in the ledger record of its sample. So adding one edits no bullet's file, branches
merge without a conflict, and undoing the delta takes the task away.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import islice
from weakref import WeakKeyDictionary

from acegit.playbook.delta import Solved
from acegit.playbook.ledger import Record
from acegit.playbook.nearness import Nearness
from acegit.playbook.rewrite import same_words
from acegit.playbook.snapshot import Snapshot
from acegit.playbook.visible import visible


class _Index:
    def __init__(self, book: Snapshot) -> None:
        # Of two answers to one task, the later stands.
        latest = {task.task: task for layer in _layers(book) for task in _standing(layer)}
        # A model gets only what a reviewer can see.
        self.tasks = [Solved(*map(visible, task)) for task in latest.values()]
        self.leads = sorted({task.lead for task in self.tasks} - {""})

    @cached_property
    def nearness(self) -> Nearness:
        return Nearness(self.tasks)


_INDEXES: "WeakKeyDictionary[Snapshot, _Index]" = WeakKeyDictionary()


def solved_tasks(book: Snapshot) -> list[Solved]:
    """Return those that may be shown, oldest first. Only `learn: {examples: true}` has any."""
    return _index(book).tasks if book.settings.examples == "whole" else []


def nearest_solved(book: Snapshot, task: str, most: int, *, but_own: bool = False) -> list[Solved]:
    """Return the solved tasks that read most like this one, nearest first.

    With `but_own`, the task itself is not among them.
    """
    if not solved_tasks(book):
        return []
    index = _index(book)
    # The instruction that every task starts with says nothing about which is nearest.
    own_part = next((task.partition(lead)[2] for lead in index.leads if lead in task), task).strip()
    own = stored_words(book, own_part) if but_own else None
    ranked = index.nearness.ranked(own_part) if own_part else reversed(range(len(index.tasks)))
    others = (index.tasks[n] for n in ranked if not own or index.tasks[n].task.split() != own)
    return list(islice(others, most))


def stored_words(book: Snapshot, text: str) -> list[str]:
    """Return the words that a text has once it is stored, to compare it with a solved task."""
    # Imported here, because serving needs none of its patterns.
    from acegit.playbook.redact import Redactor

    return Redactor.of(book.settings).text(text).split()


def _index(book: Snapshot) -> _Index:
    if book not in _INDEXES:
        _INDEXES[book] = _Index(book)
    return _INDEXES[book]


def _layers(book: Snapshot) -> Iterator[Snapshot]:
    """Yield a scope's shared playbook, then the book. Another playbook's tasks are of no use."""
    for base in book.bases:
        if base.name == book.name:
            yield replace(base, bullets={**book.bullets, **base.bullets})
    yield book


def _standing(book: Snapshot) -> Iterator[Solved]:
    """Yield the solved tasks, but not those of a rule that a person has removed or reworded."""
    for record in book.ledger.records:
        if record.solved and not any(_is_overruled(book, i, record) for i in _rules_of(record)):
            yield record.solved


def _rules_of(record: Record) -> list[str]:
    """Return the bullets that the record's sample taught or followed."""
    followed = [cast.bullet_id for cast in record.votes if not cast.harmful]
    return [*record.added, *record.updated, *followed]


def _is_overruled(book: Snapshot, bullet_id: str, record: Record) -> bool:
    """Whether a person has removed the bullet, or changed what it says, since the record."""
    bullet = book.bullets.get(bullet_id)
    if bullet is None:
        # Learning and refining note what they drop. `git revert` and `git rm` do not.
        return bullet_id in book.rejected or bullet_id not in book.ledger.dropped
    writers = book.ledger.writers.get(bullet_id, ())
    learned = [one for one in writers if one.time <= record.time or one.sample]
    if not learned:
        return False
    text = {**learned[-1].added, **learned[-1].updated}[bullet_id]
    return text != bullet.content and not same_words(text, bullet.content)
