"""The Reflector: what one trajectory teaches."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from typing import NamedTuple

from acegit.ace import schemas
from acegit.ace.fit import abridge, fit_steps
from acegit.ace.prompt import ask, is_custom, prompt, related, split_policy, template_for
from acegit.ace.replies import read_reflection
from acegit.data.sample import Trajectory
from acegit.errors import InputError
from acegit.models.base import Model, Request
from acegit.playbook.bullet import Entry
from acegit.playbook.delta import Reflection
from acegit.playbook.snapshot import Snapshot
from acegit.text import shorten

# In tokens, where the user has not said.
_USUAL_WINDOW, _SMALL_WINDOW = 48_000, 8_192
_SUSPECT_CHARACTERS, _SMALL_SUSPECT_CHARACTERS = 10_000, 600
_FEWEST_WORDS, _MOST_WORDS, _MOST_DIFFERENCES = 4, 300, 3


@dataclass(frozen=True)
class Case:
    """All that the Reflector is told about one sample."""

    trajectory: Trajectory
    better: Trajectory | None = None
    """A trial of the same task that scored higher."""
    unseen: Collection[str] = ()
    """The bullets that are newer than the trace, which it cannot have followed."""
    instruction: str = ""
    """The start that this task shares with all the others."""


class Earlier(NamedTuple):
    """The last round's reflection, and how its lesson did."""

    reflection: Reflection
    answer: str | None = None
    """What the task got with the lesson, if that was still wrong."""
    problem: str = ""


def reflect(
    model: Model, book: Snapshot, case: Case, earlier: Earlier | None = None
) -> tuple[Reflection, list[str]]:
    """Return the reflection, and a notice for each text that had to be shortened."""
    template = template_for(model, book, "reflector")
    small, done = template != "reflector", case.trajectory
    policy, in_prompt = split_policy(book, done.attempt.policy or done.sample.policy)
    bullets, cited = _bullets(book, case, in_prompt, small=small)
    variables, notices = _facts(model, case, policy)
    variables |= {
        "bullets": bullets,
        "cited": cited,
        "differences": _differences(done.attempt.answer, done.sample.label or ""),
        "earlier": earlier and earlier.reflection,
        "retried": earlier and earlier.answer and shorten(earlier.answer, 1000),
        "problem": earlier and earlier.problem,
    }
    if is_custom(book, f"{template}.j2") and variables["steps"]:
        # A prompt from before `steps` existed shows only the reasoning.
        known = "steps" in book.templates[f"{template}.j2"]
        variables["reasoning"] = variables["reasoning"] if known else variables["steps"]

    def read(text: str, source: str) -> Reflection:
        found = read_reflection(text, source)
        if small and len(found.key_insight) >= schemas.LONGEST_SMALL_LESSON - 1:
            raise InputError(source, None, "`key_insight` is too long; write one short sentence")
        if found.cause == "found":
            return found
        # With no cause, to blame a bullet is as much a guess as the lesson.
        votes = tuple(vote for vote in found.votes if vote.counter == "helpful")
        return replace(found, key_insight="", example="", votes=votes)

    schema = schemas.reflector(
        [entry.id for entry in bullets],
        small=small,
        custom=is_custom(book, "reflector.j2"),
        answered=done.sample.label is not None,
        steps=bool(variables["steps"]),
    )
    request = Request("reflector", prompt(book, template, variables), schema)
    return ask(model, book, request, read), notices


def _bullets(
    book: Snapshot, case: Case, in_prompt: set[str], *, small: bool
) -> tuple[list[Entry], bool]:
    """Return the bullets to tag, and whether the agent itself named them."""
    sample, attempt = case.trajectory.sample, case.trajectory.attempt
    if used := {bullet.id for bullet in map(book.find, attempt.bullet_ids) if bullet}:
        return [entry for entry in book.entries if entry.id in used], True
    # A small model copies a bullet that it is shown, in place of finding what that one missed.
    if sample.output is None and (small or not attempt.steps):
        return [], True
    # An agent of the user's seldom says which bullets it followed.
    room = _SMALL_SUSPECT_CHARACTERS if small else _SUSPECT_CHARACTERS
    near = related(book, f"{sample.input}\n{attempt.steps}\n{attempt.answer}", room)
    return [
        e for e in near if e.id not in case.unseen and (e.id in in_prompt or not in_prompt)
    ], False


def _facts(model: Model, case: Case, policy: str) -> tuple[dict[str, object], list[str]]:
    """Return the texts of a case, shortened so that together they fill half of the window."""
    done, better = case.trajectory, case.better
    sample, attempt = done.sample, done.attempt
    room = 2 * (model.window or (_SMALL_WINDOW if model.small else _USUAL_WINDOW))
    whole = {
        "task": sample.input,
        "policy": policy,
        "reasoning": attempt.reasoning,
        "steps": attempt.steps,
        "answer": attempt.answer,
        "label": sample.label or "",
        "expected": sample.expected,
        "feedback": done.feedback or sample.feedback or "",
        "better": (better.attempt.steps or better.attempt.answer) if better else "",
    }
    facts: dict[str, object] = {}
    notices = []
    # The shortest first, so that what it leaves of its share goes to the longer ones.
    for index, (name, text) in enumerate(sorted(whole.items(), key=lambda item: len(item[1]))):
        cut = fit_steps if name in ("steps", "answer", "better") else abridge
        facts[name] = shown = cut(text, room // (len(whole) - index))
        room -= len(shown)
        if shown != text:
            what = {"steps": "trace", "answer": "trace", "better": "other trial"}.get(name, name)
            notices.append(
                f"the {what} was shortened from {len(text):,} to {len(shown):,} characters"
            )
    task = str(facts["task"])
    instruction = case.instruction if task.startswith(case.instruction) else ""
    own_part = task.removeprefix(instruction).strip()
    facts |= {"instruction": instruction.strip(), "own_part": own_part}
    score = sample.score if done.score is None else round(done.score, 3)
    return facts | {"score": score, "label": facts["label"] or None}, notices


def _differences(answer: str, label: str) -> list[tuple[str, str]]:
    """Return the runs of words in which a nearly right answer differs from the label.

    Models overlook small differences, such as one letter's case.
    """
    given, right = answer.split(), label.split()
    if not _FEWEST_WORDS <= len(right) <= _MOST_WORDS or len(given) > _MOST_WORDS:
        return []
    edits = SequenceMatcher(None, given, right, autojunk=False).get_opcodes()
    pairs = [
        (" ".join(given[a:b]), " ".join(right[c:d]))
        for kind, a, b, c, d in edits
        if kind != "equal"
    ]
    return pairs if len(pairs) < len(edits) and len(pairs) <= _MOST_DIFFERENCES else []
