"""How a lesson did when it was tried, and the sentence that says so."""

from typing import Literal, NamedTuple, get_args

from acegit.text import counted

Result = Literal[
    "helped",
    "got-past-fault",
    "copies-task",
    "no-help",
    "call-failed",
    "repeats-answer",
    "repeats-left-out",
]
RESULTS = get_args(Result)

_NOT_PROVEN = "Not proven"
_SENTENCES: dict[Result, str] = {
    "helped": "Helped its own task{how} (score {before:.2g} to {after:.2g}).",
    "got-past-fault": "Not proven: its own task got past the fault{how}, but still fails.",
    "copies-task": "Not proven: it copies its own task.",
    "no-help": "Not proven: it did not help its own task{how} (score {before:.2g} to {after:.2g}).",
    "call-failed": "Not proven: it made its own task fail.",
    "repeats-answer": "Not proven: it only repeats the answer.",
    "repeats-left-out": "Not proven: it repeats a lesson of its batch that was left out.",
}


class Evidence(NamedTuple):
    """The tryout of one delta's lessons."""

    result: Result
    """What the lessons did for the task that they came from."""
    before: float = 0
    after: float = 0
    """That task's score without and with the lessons."""
    lessons: int = 1
    """How many lessons were tried together."""
    solved_example: bool = False
    """Whether the example is the task with its right answer. The task is tried without it."""
    related: int = 0
    """How many tasks that had passed were run with the lessons."""
    broken: tuple[str, ...] = ()
    """The sources of those that fail because of them."""

    def __str__(self) -> str:
        if self.broken:
            return f"{_NOT_PROVEN}: it broke a task that passed ({', '.join(self.broken)})."
        how = ""
        if self.lessons > 1:
            how += f" as one of {self.lessons} lessons"
        if self.solved_example:
            how += " without its example"
        sentence = _SENTENCES[self.result].format(how=how, before=self.before, after=self.after)
        if self.related:
            sentence += f" {counted(self.related, 'related task')} tried, none broken."
        return sentence


def is_unproven(evidence: Evidence | str) -> bool:
    """Whether the lesson was tried, and was not shown to help."""
    if isinstance(evidence, Evidence):
        return evidence.result != "helped" or bool(evidence.broken)
    # Release 0.1.0 stored only the sentence.
    return evidence.startswith(_NOT_PROVEN)
