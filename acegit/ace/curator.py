"""The Curator: a reflection becomes operations, which code then checks."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from rapidfuzz import utils

from acegit.ace.case import Case, new_texts
from acegit.ace.examples import copies_task
from acegit.ace.profile import profile_for
from acegit.ace.prompt import ask, prompt, within_window
from acegit.ace.replies import read_curation
from acegit.ace.shown import section_names
from acegit.models.base import Model, Request
from acegit.playbook.bullet import Entry
from acegit.playbook.delta import Add, Delta, Operation, Reflection, Update, Vote, targets
from acegit.playbook.similarity import nearest
from acegit.playbook.snapshot import Snapshot
from acegit.playbook.terms import terms
from acegit.text import one_line, shorten

_TASK_CHARACTERS = 2_000


def curate(
    model: Model, book: Snapshot, case: Case, found: Reflection, pending: Sequence[Entry] = ()
) -> tuple[Delta, list[str]]:
    """Return the delta, and a notice for each operation that was changed, left out or is doubtful.

    `pending` holds the earlier lessons of the same group, which can be voted on like bullets.
    """
    if found.cause != "found" and not found.key_insight:
        cause = "bad luck" if found.cause == "luck" else "an unknown cause"
        return Delta(), [f"the Reflector puts it down to {cause}, so nothing is added"]
    if not (found.lesson or any(vote.counter == "harmful" for vote in found.votes)):
        return Delta(), []
    delta, notices = within_window(model, partial(_ask, model, book, case, found, pending))
    operations = []
    for op in delta.operations:
        if isinstance(op, Update):
            op = _checked(book, op, notices)
        elif isinstance(op, Add):
            op = _unless_pending(op, found, pending)
        operations.append(op)
    delta = replace(delta, operations=tuple(operations))
    return delta, [*notices, *_doubts(book, case, delta)]


def _ask(
    model: Model,
    book: Snapshot,
    case: Case,
    found: Reflection,
    pending: Sequence[Entry],
    window: int | None,
) -> tuple[Delta, list[str]]:
    profile, sections = profile_for(model, book, "curator"), section_names(book)
    choices = profile.curator_choices(book, case, found, pending, window or profile.usual_window)
    if choices is None:
        operations = (Add(sections[0], found.lesson),) if found.lesson else ()
        return Delta(operations=operations), []
    variables = {
        "task": shorten(case.sample.input, _TASK_CHARACTERS),
        "score": case.trajectory.score,
        "reflection": found,
        "bullets": choices.bullets,
        "complete": book.bullets.keys() <= {entry.id for entry in choices.bullets},
        "binding": {entry.id for entry in choices.bullets if book.binds(entry.id)},
        "rejected": choices.rejected,
        "sections": sections,
        "caps": book.settings.caps,
    }
    messages = prompt(book, f"curator{profile.suffix}", variables)
    request = Request("curator", messages, choices.schema)
    return ask(model, book, request, partial(read_curation, lesson=found.lesson))


def _checked(book: Snapshot, op: Update, notices: list[str]) -> Operation:
    """Turn a rewrite that would destroy a bullet, or that has none to change, into an ADD."""
    for bullet_id in targets(op):
        old = book.find(bullet_id)
        if old is None:
            section, fault = section_names(book)[0], "it names no bullet"
        elif not _shares_most_words(old.content, op.content):
            section, fault = old.section, f"the new text loses the subject of {old.id}"
        else:
            continue
        notices.append(f"an UPDATE is added as a new bullet, because {fault}")
        return Add(section, op.content, op.example)
    return op


def _shares_most_words(one: str, other: str) -> bool:
    fewer, more = sorted([set(terms(one)), set(terms(other))], key=len)
    return not fewer or 2 * len(fewer & more) > len(fewer)


def _unless_pending(op: Add, found: Reflection, pending: Sequence[Entry]) -> Operation:
    """Turn the copy of another sample's lesson into a vote, so that it takes no place of its own.

    A sample's own lesson stays, because the other sample's may yet be left out.
    """
    text = _words(op.content)
    if text not in _words(found.lesson):
        for entry in pending:
            if text in _words(entry.content):
                return Vote(entry.id, "helpful")
    return op


def _words(text: str) -> str:
    """Return the words in lower case, each between spaces."""
    return f" {' '.join(utils.default_process(text).split())} "


def _doubts(book: Snapshot, case: Case, delta: Delta) -> list[str]:
    notices = []
    for op in new_texts(delta):
        quoted = f'"{one_line(op.content, 60)}"'
        if copies_task(case, op.content):
            notices.append(f"{quoted} copies its task, and may teach nothing about others")
        rejected = {entry.id: entry.content for entry in book.turned_down}
        for match in nearest(op.content, rejected, 1):
            notices.append(f"{quoted} resembles {match.id}, which was rejected")
    return notices
