"""Find the tasks that a playbook shows as examples. A right answer to those proves nothing."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise

from rapidfuzz.distance import Prefix

from acegit.data.sample import Sample
from acegit.errors import AcegitError
from acegit.evaluate.tasks import EvalSetup
from acegit.playbook.redact import Redactor
from acegit.playbook.snapshot import Snapshot
from acegit.playbook.solved import solved_tasks

_ARROW = re.compile(r" (?:->|→)\s")
_END_OF_INSTRUCTION = re.compile(r"\n|:(?=\s)")


def leaked_rows(samples: Sequence[Sample], books: Iterable[Snapshot]) -> set[int]:
    """Return the indexes of the samples that any of the playbooks has as an example."""
    rows_by_scope: dict[str, list[int]] = {}
    for row, sample in enumerate(samples):
        rows_by_scope.setdefault(sample.scope, []).append(row)
    leaked: set[int] = set()
    for book in books:
        for scope, rows in rows_by_scope.items():
            inputs = [samples[row].input for row in rows]
            leaked.update(rows[place] for place in _shown(inputs, book.in_scope(scope or None)))
    return leaked


def _shown(inputs: Sequence[str], book: Snapshot) -> set[int]:
    shown = _example_tasks(book)
    if not shown:
        return set()
    redactor = Redactor.of(book.settings)
    return _matching(inputs, shown) | _matching([redactor.text(text) for text in inputs], shown)


def without_leaked(setup: EvalSetup, books: Iterable[Snapshot]) -> EvalSetup:
    """Leave out the samples that any of the playbooks has as an example, and say so.

    Raises:
        AcegitError: No sample is left.
    """
    leaked = leaked_rows(setup.samples, books)
    report_leaked(setup, len(leaked))
    kept = [sample for row, sample in enumerate(setup.samples) if row not in leaked]
    return setup._replace(samples=kept)


def report_leaked(setup: EvalSetup, count: int) -> None:
    """Tell the user how many samples are left out. Raises AcegitError if that is all of them."""
    total = len(setup.samples)
    if count == total:
        raise AcegitError(
            f"every row of {setup.source} stands in the playbook as an example, so none is left "
            "to score; use rows that were not learned from"
        )
    if count:
        setup.harness.notify(
            f"{count} of {total} rows are left out of the score, "
            "because they stand in the playbook as examples"
        )


def _example_tasks(book: Snapshot) -> set[str]:
    """Return the solved tasks, and the TASK of each example `TASK -> ANSWER`.

    Either part of an example may hold an arrow itself.
    """
    tasks = {_plain(solved.task) for solved in solved_tasks(book)}
    for entry in book.entries:
        for arrow in _ARROW.finditer(entry.example):
            tasks.add(_plain(entry.example[: arrow.start()]))
    return tasks - {""}


def _matching(inputs: Sequence[str], shown: set[str]) -> set[int]:
    """Return the indexes of the inputs that are shown, whole or without a shared instruction."""
    shared = _shared_starts(inputs)
    found = set()
    for row, text in enumerate(inputs):
        instructions = _END_OF_INSTRUCTION.finditer(text, 0, shared[text])
        cuts = [0, *(instruction.end() for instruction in instructions)]
        if any(_plain(text[cut:]) in shown for cut in cuts):
            found.add(row)
    return found


def _shared_starts(inputs: Sequence[str]) -> dict[str, int]:
    """Map each input to the length of the longest start that it shares with another."""
    ordered = sorted(set(inputs))
    if len(ordered) == 1:
        # With nothing to compare it with, any start may be an instruction.
        return {ordered[0]: len(ordered[0])}
    lengths = dict.fromkeys(ordered, 0)
    for first, second in pairwise(ordered):
        length = Prefix.similarity(first, second)
        lengths[first] = max(lengths[first], length)
        lengths[second] = length
    return lengths


def _plain(text: str) -> str:
    return " ".join(text.casefold().split())
