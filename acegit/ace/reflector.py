"""The Reflector: what one case teaches, beside the cases that are like it and unlike it."""

from dataclasses import replace
from difflib import SequenceMatcher
from functools import partial

from acegit.ace.case import Case, Earlier
from acegit.ace.citations import living, split_policy
from acegit.ace.finding_text import described
from acegit.ace.known import Other, actions_of
from acegit.ace.profile import profile_for
from acegit.ace.prompt import ask, prompt, within_window
from acegit.ace.replies import read_reflection
from acegit.ace.transcript import abridge, errors_of, fit_steps
from acegit.errors import InputError
from acegit.models.base import Model, Request
from acegit.playbook.delta import Reflection
from acegit.playbook.snapshot import Snapshot
from acegit.text import shorten

_ANY_TASK = "(any task)"
_FEWEST_WORDS = 4
_MOST_WORDS = 300
_MOST_DIFFERENCES = 3
_MOST_ERRORS = 3
_MOST_PREREQUISITES = 5
_LONGEST_ERROR = 240
_TRANSCRIPTS = {"steps": "trace", "answer": "trace", "better": "other trial"}


def reflect(
    model: Model,
    book: Snapshot,
    case: Case,
    earlier: Earlier | None = None,
    *,
    may_guess: bool = False,
    hide_task: bool = False,
) -> tuple[Reflection, list[str]]:
    """Return the reflection, and a notice for each text that had to be shortened.

    A reflection that found no cause has no lesson, unless it `may_guess` because runs will test it.
    """
    ask_within = partial(_reflect, model, book, case, earlier, hide_task=hide_task)
    found, notices = within_window(model, ask_within)
    if found.cause == "found" or (found.cause == "unknown" and may_guess):
        return found, notices
    return replace(found, key_insight="", example=""), notices


def _reflect(
    model: Model,
    book: Snapshot,
    case: Case,
    earlier: Earlier | None,
    window: int | None,
    *,
    hide_task: bool,
) -> tuple[Reflection, list[str]]:
    profile = profile_for(model, book, "reflector")
    template, window = f"reflector{profile.suffix}", window or profile.usual_window
    attempt = case.trajectory.attempt
    policy, in_prompt = split_policy(book, attempt.policy or case.sample.policy)
    used = living(book, attempt.bullet_ids)
    if used:
        bullets = [entry for entry in book.entries if entry.id in used]
    else:
        bullets = profile.suspects(book, case, window)
        if in_prompt:
            bullets = [entry for entry in bullets if entry.id in in_prompt]
    variables, notices = _facts(case, policy, window)
    variables |= {
        "bullets": bullets,
        "cited": bool(used) or not bullets,
        "differences": _differences(attempt.answer, case.sample.label or ""),
        "errors": [
            (abridge(step, _LONGEST_ERROR), abridge(told, _LONGEST_ERROR))
            for step, told in errors_of(attempt.steps)[:_MOST_ERRORS]
        ],
        "earlier": earlier and earlier.reflection,
        "retried": earlier and earlier.answer and shorten(earlier.answer, 1000),
        "problem": earlier and earlier.problem,
        "alike": [_beside(other, window) for other in case.contrast.alike],
        "unlike": [_beside(other, window) for other in case.contrast.unlike],
        "counted": described(case),
        "prerequisites": case.contrast.prerequisites[:_MOST_PREREQUISITES],
        "made_up": book.settings.examples == "made-up",
    }
    if hide_task:
        variables |= {"task": case.instruction + _ANY_TASK, "own_part": _ANY_TASK}
    if attempt.steps and "steps" not in book.templates.get(f"{template}.j2", "steps"):
        # A playbook's own prompt may show only the reasoning.
        variables["reasoning"] = variables["steps"]

    def read(text: str, source: str) -> Reflection:
        found = read_reflection(text, source)
        if profile.longest_lesson and len(found.key_insight) >= profile.longest_lesson - 1:
            raise InputError(source, None, "`key_insight` is too long; write one short sentence")
        return found

    schema = profile.reflector_schema(book, case, [entry.id for entry in bullets])
    request = Request("reflector", prompt(book, template, variables), schema)
    return ask(model, book, request, read), notices


def _facts(case: Case, policy: str, window: int) -> tuple[dict[str, object], list[str]]:
    """Return the texts of a case, shortened so that together they fill half of the window."""
    done, sample, attempt = case.trajectory, case.sample, case.trajectory.attempt
    whole = {
        "task": sample.input,
        "policy": policy,
        "reasoning": attempt.reasoning,
        "steps": attempt.steps,
        "answer": attempt.answer,
        "label": sample.label or "",
        "expected": sample.expected,
        "feedback": done.feedback or sample.feedback or "",
        "better": "",
    }
    if case.better:
        whole["better"] = case.better.attempt.transcript
    # In characters, at four to a token.
    room = 2 * window
    facts: dict[str, object] = {}
    notices = []
    # The shortest first, so that what it leaves of its share goes to the longer ones.
    for index, (name, text) in enumerate(sorted(whole.items(), key=lambda item: len(item[1]))):
        cut = fit_steps if name in _TRANSCRIPTS else abridge
        shown = cut(text, room // (len(whole) - index))
        facts[name] = shown
        room -= len(shown)
        if shown != text:
            sizes = f"from {len(text):,} to {len(shown):,} characters"
            notices.append(f"the {_TRANSCRIPTS.get(name, name)} was shortened {sizes}")
    task = str(facts["task"])
    instruction = case.instruction if task.startswith(case.instruction) else ""
    facts["instruction"] = instruction.strip()
    facts["own_part"] = task.removeprefix(instruction).strip()
    facts["score"] = sample.score if done.score is None else round(done.score, 3)
    facts["label"] = facts["label"] or None
    return facts, notices


def _beside(other: Other, window: int) -> dict[str, str]:
    """Return another case in short. All of them together take about an eighth of the window."""
    sample, done, room = other.known.sample, other.done, window // 32
    feedback = ""
    if done and sample.label is None:
        errors = [told for _, told in errors_of(done.attempt.transcript)]
        feedback = "\n".join(filter(None, [*errors, done.feedback]))
    return {
        "task": abridge(other.known.task, room),
        "answer": abridge(actions_of(done), room) if done and sample.label is None else "",
        "label": abridge(sample.label or sample.expected, room),
        "feedback": shorten(feedback, room),
    }


def _differences(answer: str, label: str) -> list[tuple[str, str]]:
    """Return the runs of words in which a nearly right answer differs from the label.

    Models overlook small differences, such as one letter's case.
    """
    given, right = answer.split(), label.split()
    if not _FEWEST_WORDS <= len(right) <= _MOST_WORDS or len(given) > _MOST_WORDS:
        return []
    edits = SequenceMatcher(None, given, right, autojunk=False).get_opcodes()
    pairs = []
    for kind, start, end, right_start, right_end in edits:
        if kind != "equal":
            pairs.append((" ".join(given[start:end]), " ".join(right[right_start:right_end])))
    is_nearly_right = len(pairs) < len(edits) and len(pairs) <= _MOST_DIFFERENCES
    return pairs if is_nearly_right else []
