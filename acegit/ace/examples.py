"""A lesson's worked example, and lessons that only copy their task."""

import re
from collections.abc import Sequence
from dataclasses import replace
from os.path import commonprefix

from rapidfuzz import fuzz, utils

from acegit.ace.case import Case
from acegit.ace.schemas import THIS_TASK
from acegit.data.sample import Sample
from acegit.playbook.bullet import Entry
from acegit.playbook.delta import Add, Delta, Solved, Update
from acegit.playbook.render import render
from acegit.playbook.snapshot import Snapshot
from acegit.playbook.solved import solved_tasks, stored_words

_LONGEST_EXAMPLE = 700
_LONGEST_SOLVED = 2_000
_MOST_SOLVED = 1_000
_LONGEST_LEAD = 40
_ARROW = " -> "
_FEWEST_WORDS_OF_A_COPY = 10
_FEWEST_TO_SHARE = 3
# A figure with decimals or three digits is a result; a shorter one may be a class or a tier.
_RESULT = re.compile(r"-?(?:\d+\.\d+|\d{3,})")


class Examples:
    """Knows the instruction that all tasks share, and the tasks that are held out."""

    def __init__(self, samples: Sequence[Sample] = (), held_out: Sequence[Sample] = ()) -> None:
        self.instruction = _shared_instruction(samples)
        self._held_out = {_plain(sample.input) for sample in held_out}

    def attach(self, book: Snapshot, case: Case, asked: str, delta: Delta) -> Delta:
        """Give the delta's first new text the example that the Reflector `asked` for."""
        example = self._example(book, case, asked)
        operations = []
        for op in delta.operations:
            if isinstance(op, Add) and any(entry.example == example for entry in book.entries):
                op = replace(op, example="")
            elif isinstance(op, Add | Update):
                op = replace(op, example=example)
                example = ""
            operations.append(op)
        return replace(delta, operations=tuple(operations))

    def solved(self, book: Snapshot, case: Case) -> Solved | None:
        """Return the task with its right answer, if the playbook keeps it or has room to."""
        right = _right_answer(case)
        if book.settings.examples != "whole" or not right or not self._may_show(book, case):
            return None
        solved = Solved(case.own_part, right, self.instruction.strip()[-_LONGEST_LEAD:])
        if len(solved.task) + len(solved.answer) > _LONGEST_SOLVED:
            return None
        has_room = len(solved_tasks(book)) < _MOST_SOLVED
        return solved if has_room or is_kept(book, solved) else None

    def _may_show(self, book: Snapshot, case: Case) -> bool:
        is_held_out = _plain(case.sample.input) in self._held_out
        return not is_held_out and book.settings.examples != "none" and shows_examples(book)

    def _example(self, book: Snapshot, case: Case, asked: str) -> str:
        if not asked or not self._may_show(book, case):
            return ""
        if asked.strip(". ").lower() == THIS_TASK:
            asked = _solved_task(case) if book.settings.examples == "whole" else ""
        elif not case.right_answer:
            # It would be a guess or a replay of the failure, and an agent copies an example.
            return ""
        elif asked.rstrip().endswith(("(", "[", "{")):
            # A quotation mark in it ended the reply's string too early.
            return ""
        return asked if len(asked) <= _LONGEST_EXAMPLE else ""


def is_kept(book: Snapshot, solved: Solved) -> bool:
    words = stored_words(book, solved.task), stored_words(book, solved.answer)
    return any((one.task.split(), one.answer.split()) == words for one in solved_tasks(book))


def shows_task(case: Case, example: str) -> bool:
    """Whether the example is this very task with its right answer."""
    return bool(example) and example == _solved_task(case)


def copies_task(case: Case, rule: str) -> bool:
    """Whether the rule is little more than this task and its answer."""
    task, text = _plain(case.own_part), _plain(rule)
    if len(task.split()) >= _FEWEST_WORDS_OF_A_COPY and len(text) >= 0.8 * len(task):
        return fuzz.partial_ratio(task[:2000], text[:4000]) >= 90
    return False


def shows_examples(book: Snapshot) -> bool:
    """Whether the playbook's context template prints examples."""
    entry = Entry("gen-000000", "general", "A rule.", 0, 0, False)
    return render(book, [entry._replace(example="An example.")]) != render(book, [entry])


def gives_result_away(sample: Sample, rule: str) -> bool:
    """Whether the rule holds the number that this task was to calculate."""
    label = (sample.label or "").strip()
    if not _RESULT.fullmatch(label):
        return False
    return float(label) in figures(rule) - figures(sample.input)


def _solved_task(case: Case) -> str:
    """Return the task with its right answer, or an empty string if that is not known."""
    right = _right_answer(case)
    return f"{case.own_part}{_ARROW}{right}" if right else ""


def _right_answer(case: Case) -> str:
    """Return the label, or an answer that passed. One that tools led to may hold their results."""
    if case.sample.label or case.is_trace:
        return case.sample.label or ""
    best = case.better or case.trajectory
    return best.attempt.answer if best.score == 1 and not best.attempt.steps else ""


def _shared_instruction(samples: Sequence[Sample]) -> str:
    """Return the start that all tasks have, up to its last line break or colon."""
    inputs = list({sample.input for sample in samples})
    if len(inputs) < _FEWEST_TO_SHARE:
        return ""
    shared = commonprefix(inputs)  # noqa: RUF071
    return shared[: max(shared.rfind("\n"), shared.rfind(": ")) + 1]


def figures(text: str) -> set[float]:
    return {float(figure) for figure in re.findall(r"-?\d+(?:\.\d+)?", text.replace(",", ""))}


def _plain(text: str) -> str:
    return " ".join(utils.default_process(text).split())
