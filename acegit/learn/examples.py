"""A lesson's worked example, and lessons that only copy their task."""

import re
from collections.abc import Sequence
from dataclasses import replace
from os.path import commonprefix

from rapidfuzz import fuzz, utils

from acegit.ace.reflector import Case
from acegit.ace.schemas import THIS_TASK
from acegit.data.sample import Sample, Trajectory
from acegit.playbook.bullet import Entry
from acegit.playbook.delta import Add, Delta, Update
from acegit.playbook.render import render
from acegit.playbook.snapshot import Snapshot

_LONGEST_EXAMPLE = 700
_ARROW = " -> "
_FEWEST_WORDS_OF_A_COPY = 10
_FEWEST_TO_SHARE = 3
# A figure with decimals or three digits is a result; a shorter one may be a class or a tier.
_RESULT = re.compile(r"-?(?:\d+\.\d+|\d{3,})")


class Examples:
    """Knows the instruction that all tasks share, and the tasks that are held out."""

    def __init__(self, samples: Sequence[Sample] = (), held_out: Sequence[Sample] = ()) -> None:
        inputs = list({sample.input for sample in samples})
        shared = commonprefix(inputs) if len(inputs) >= _FEWEST_TO_SHARE else ""  # noqa: RUF071
        self.instruction = shared[: max(shared.rfind("\n"), shared.rfind(": ")) + 1]
        self._held_out = {_plain(sample.input) for sample in held_out}

    def own_part(self, sample: Sample) -> str:
        """Return the task without the instruction that every task has."""
        return sample.input.removeprefix(self.instruction).strip()

    def attach(self, book: Snapshot, case: Case, asked: str, delta: Delta) -> Delta:
        """Give the first new text the example that the Reflector `asked` for, if allowed."""
        example = self._text(case, asked)
        allowed = book.settings.examples != "none" and shows_examples(book)
        if not allowed or _plain(case.trajectory.sample.input) in self._held_out:
            example = ""
        # A second lesson from one task has no example to be kept for, so it must prove itself.
        shown = any(entry.example == example for entry in book.entries)
        operations = []
        for op in delta.operations:
            if isinstance(op, Add) and shown:
                op = replace(op, example="")
            elif isinstance(op, Add | Update):
                op, example = replace(op, example=example), ""
            operations.append(op)
        return replace(delta, operations=tuple(operations))

    def shows(self, sample: Sample, example: str) -> bool:
        """Whether the example is this task with an answer."""
        return example.startswith(self.own_part(sample) + _ARROW)

    def copies_task(self, sample: Sample, rule: str) -> bool:
        """Whether the rule is little more than this task and its answer."""
        task, text = _plain(self.own_part(sample)), _plain(rule)
        if len(task.split()) >= _FEWEST_WORDS_OF_A_COPY and len(text) >= 0.8 * len(task):
            return fuzz.partial_ratio(task[:2000], text[:4000]) >= 90
        return False

    def _text(self, case: Case, asked: str) -> str:
        if asked.strip(". ").lower() == THIS_TASK:
            sample, better = case.trajectory.sample, case.better
            right = sample.label or (better and better.score == 1 and better.attempt.answer)
            asked = f"{self.own_part(sample)}{_ARROW}{right}" if right else ""
        return asked if len(asked) <= _LONGEST_EXAMPLE else ""


def with_real_steps(delta: Delta, won: Trajectory) -> Delta:
    """Put an agent's steps to success in the place of an example that the model made up."""
    steps = won.attempt.steps
    if won.sample.label is not None or won.score != 1 or not 0 < len(steps) <= _LONGEST_EXAMPLE:
        return delta
    operations = (
        replace(op, example=steps) if isinstance(op, Add | Update) and op.example else op
        for op in delta.operations
    )
    return replace(delta, operations=tuple(operations))


def shows_examples(book: Snapshot) -> bool:
    """Whether the playbook's context template prints examples."""
    entry = Entry("gen-000000", "general", "A rule.", 0, 0, False)
    return render(book, [entry._replace(example="An example.")]) != render(book, [entry])


def gives_result_away(sample: Sample, rule: str) -> bool:
    """Whether the rule holds the number that this task was to calculate."""
    label = (sample.label or "").strip()
    if not _RESULT.fullmatch(label):
        return False
    said, given = (
        {float(figure) for figure in re.findall(r"-?\d+(?:\.\d+)?", text.replace(",", ""))}
        for text in (rule, sample.input)
    )
    return float(label) in said - given


def _plain(text: str) -> str:
    return " ".join(utils.default_process(text).split())
