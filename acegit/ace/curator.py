"""The Curator: a reflection becomes operations, which code then checks."""

from collections.abc import Sequence
from dataclasses import replace

from rapidfuzz import fuzz, process, utils

from acegit.ace import schemas
from acegit.ace.prompt import ask, is_custom, prompt, related, template_for
from acegit.ace.replies import read_curation
from acegit.ace.subject import same_case, shares_subject
from acegit.data.sample import Trajectory
from acegit.models.base import Model, Request
from acegit.playbook.bullet import DEFAULT_SECTION, Entry
from acegit.playbook.delta import Add, Delta, Operation, Reflection, Update, targets
from acegit.playbook.similarity import NEAR, nearest
from acegit.playbook.snapshot import Snapshot
from acegit.text import one_line, shorten

_BULLET_CHARACTERS = 10_000
_TASK_CHARACTERS = 2_000
_MOST_SECTIONS = 50
_MOST_REJECTED = 10
_MOST_PENDING = 16
_FEW = 3


def curate(
    model: Model,
    book: Snapshot,
    trajectory: Trajectory,
    found: Reflection,
    pending: Sequence[Entry] = (),
) -> tuple[Delta, list[str]]:
    """Return the delta, and a notice for each operation that was changed or left out.

    `pending` holds the earlier lessons of the same batch, which can be voted on like bullets.
    """
    lesson = found.key_insight or found.correct_approach
    template = template_for(model, book, "curator")
    small, sections = template != "curator", section_names(book)
    blamed = {vote.bullet_id for vote in found.votes if vote.counter == "harmful"}
    if small:
        # A bullet with helpful votes or a solved task is right about something, which a rewrite
        # would lose.
        editable = [
            e for e in book.entries if e.id in blamed and not (e.pinned or e.helpful or e.example)
        ]
        if trajectory.sample.output is None:
            # A task that has just failed with the playbook shows that no bullet says enough.
            rivals = [entry for entry in pending if same_case(entry.content, lesson)]
        else:
            rivals = [*pending, *book.entries]
        known = _closest(lesson, [entry for entry in rivals if entry.id not in blamed], _FEW, NEAR)
        rejected = turned_down(book, lesson, NEAR)[:_FEW]
        if not (editable or known or rejected or sections[1:]):
            return Delta(operations=(Add(sections[0], lesson),) if lesson else ()), []
        bullets = [*editable, *known]
        schema = schemas.small_curator(
            sections, _ids(known), _ids(editable), may_skip=bool(rejected)
        )
    else:
        room = model.window // 2 if model.window else _BULLET_CHARACTERS
        wanted = {*_ids(related(book, lesson or trajectory.sample.input, room))}
        wanted.update(vote.bullet_id for vote in found.votes)
        stored = [entry for entry in book.entries if entry.id in wanted]
        bullets = [*stored, *_closest(lesson, pending, _MOST_PENDING, 0)]
        rejected = turned_down(book, lesson, 0)
        loose = [entry.id for entry in stored if not entry.pinned]
        schema = schemas.curator(_ids(bullets), loose, custom=is_custom(book, "curator.j2"))
    variables = {
        "task": shorten(trajectory.sample.input, _TASK_CHARACTERS),
        "score": trajectory.score,
        "reflection": found,
        "bullets": bullets,
        "complete": book.bullets.keys() <= set(_ids(bullets)),
        "rejected": rejected,
        "sections": sections,
        "caps": book.settings.caps,
    }
    request = Request("curator", prompt(book, template, variables), schema)
    delta, notices = ask(model, book, request, lambda text, at: read_curation(text, at, lesson))
    checked = tuple(_checked(book, op, sections[0], notices) for op in delta.operations)
    return replace(delta, operations=checked), notices


def section_names(book: Snapshot) -> list[str]:
    names = dict.fromkeys((*book.settings.sections, *(entry.section for entry in book.entries)))
    return list(names)[:_MOST_SECTIONS] or [DEFAULT_SECTION]


def turned_down(book: Snapshot, lesson: str, likeness: int) -> list[str]:
    """Return the rejected lessons that are nearest to this one, each with the reason given."""
    return [
        shorten(entry.content, 500) + (f" (Reason: {one_line(reason, 300)})" if reason else "")
        for entry in _closest(lesson, book.turned_down, _MOST_REJECTED, likeness)
        for reason in [book.rejected[entry.id].reason]
    ]


def like_rejected(book: Snapshot, text: str) -> str | None:
    """Return the id of a rejected lesson that this text may be a rewording of."""
    near = nearest(text, {entry.id: entry.content for entry in book.turned_down}, 1)
    return near[0].id if near else None


def _checked(book: Snapshot, op: Operation, section: str, notices: list[str]) -> Operation:
    """Turn a rewrite that would destroy a bullet, or that has none to change, into an ADD."""
    if not isinstance(op, Update):
        return op
    for bullet_id in targets(op):
        old = book.find(bullet_id)
        if old is None or not shares_subject(book, old.content, op.content):
            fault = f"the new text loses the subject of {old.id}" if old else "it names no bullet"
            notices.append(f"an UPDATE is added as a new bullet, because {fault}")
            return Add(old.section if old else section, op.content, op.example)
    return op


def _closest(lesson: str, entries: Sequence[Entry], most: int, likeness: int) -> list[Entry]:
    near = process.extract(
        lesson,
        [entry.content for entry in entries],
        scorer=fuzz.token_set_ratio,
        processor=utils.default_process,
        limit=most,
        score_cutoff=likeness,
    )
    return [entries[index] for _, _, index in near]


def _ids(entries: Sequence[Entry]) -> list[str]:
    return [entry.id for entry in entries]
