"""How a lesson did when it was tested, and the sentences that say so."""

from typing import Literal, NamedTuple, get_args

from acegit.text import counted

Result = Literal[
    "helped",
    "got-past-fault",
    "copies-task",
    "no-help",
    "luck",
    "call-failed",
    "repeats-answer",
    "repeats-left-out",
    "has-rival",
    "counted",
    "outvoted",
]
RESULTS = get_args(Result)

_NOT_PROVEN = "Not proven"
_OWN_TASK: dict[Result, str] = {
    "helped": "it helped its own task{how} (score {before:.2g} to {after:.2g}).",
    "got-past-fault": "its own task got past the fault{how}, but still fails.",
    "copies-task": "it copies its own task.",
    "no-help": "it did not help its own task{how} (score {before:.2g} to {after:.2g}).",
    "luck": "its own task also passes with a meaningless bullet.",
    "call-failed": "it made its own task fail.",
    "repeats-answer": "it only repeats the answer.",
    "repeats-left-out": "it repeats a lesson of its batch that was left out.",
    "has-rival": "a pinned bullet, or a better lesson of its batch, speaks of the same case.",
    "counted": "of the other recorded cases, {agree} agree and {disagree} disagree.",
    "outvoted": "{disagree} cases like this one have another answer, so its label may be wrong.",
}


class Evidence(NamedTuple):
    """The test of one delta's lessons."""

    result: Result
    """What the lessons did for the task that they came from. `counted` if it cannot be run."""
    before: float = 0
    after: float = 0
    """That task's score without and with the lessons."""
    lessons: int = 1
    """How many lessons were tried together."""
    failing: int = 0
    fixed: int = 0
    """Of the other cases, how many fail without the lessons, and how many of those gain."""
    passing: int = 0
    broken: tuple[str, ...] = ()
    """How many score without the lessons, and the sources of those that lose."""
    agree: int = 0
    disagree: int = 0
    """For a trace, the other recorded cases that bear the lessons out, and those that do not.

    For a task, `disagree` counts the failing cases that the lessons lead to a wrong answer.
    """
    solved_suffices: bool = False
    """Its task is kept with its answer, and of the cases that the lessons name, it fixes none."""
    overturns: int = 0
    """The helpful votes, less the harmful, of what the lessons remove or reverse."""

    def __str__(self) -> str:
        how = f" as one of {self.lessons} lessons" if self.lessons > 1 else ""
        own = _OWN_TASK[self.result].format(how=how, **self._asdict())
        sentences = [f"{_NOT_PROVEN}: {own}" if is_unproven(self) else own[0].upper() + own[1:]]
        others = [f"fixes {self.fixed} of {self.failing}"] if self.failing else []
        if self.passing:
            sources = f" ({', '.join(self.broken)})" if self.broken else ""
            others.append(f"breaks {len(self.broken)} of {self.passing}{sources}")
        if self.disagree and self.result not in ("counted", "outvoted"):
            others.append(f"misleads {self.disagree}")
        if others:
            sentences.append(f"On other cases it {', '.join(others)}.")
        if self.solved_suffices:
            sentences.append("Its task is kept with its answer, which does as much.")
        if self.overturns:
            sentences.append(f"It overturns {counted(self.overturns, 'helpful vote')}.")
        return " ".join(sentences)


def is_unproven(evidence: Evidence | str) -> bool:
    """Whether the lesson was tested, and was not borne out by cases other than its own."""
    if isinstance(evidence, Evidence):
        return evidence.fixed + evidence.agree <= len(evidence.broken) + evidence.disagree
    # Release 0.1.0 stored only the sentence.
    return evidence.startswith(_NOT_PROVEN)
