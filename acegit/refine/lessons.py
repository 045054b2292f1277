"""The lessons of a branch, and the commits that keep some of them out of a merge."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from acegit.errors import UsageError
from acegit.playbook.apply import text_key
from acegit.playbook.bullet import Bullet, Rejection
from acegit.playbook.change import Change, Stamp
from acegit.playbook.ledger import Fold, Record
from acegit.playbook.redact import Redactor
from acegit.playbook.rewrite import losses, rewritten
from acegit.playbook.scope import Scope
from acegit.playbook.settings import PERSONAL_DATA
from acegit.playbook.snapshot import Snapshot
from acegit.store.rejections import rejected_wording
from acegit.text import counted, one_line

_LEFT_OUT = "A person left it out of a merge."
_PUT_OFF = "A person put it off until a later merge."


class BranchLesson(NamedTuple):
    """What a branch does to one bullet: adds, rewrites or removes it."""

    id: str
    before: Bullet | None
    after: Bullet | None
    records: tuple[Record, ...]
    """The branch's deltas that did it, oldest first. Empty for an edit by hand."""
    absorbed: tuple[Fold, ...]
    """The target's bullets that the branch folded into this one."""
    scope: Scope | None = None

    @property
    def text(self) -> str:
        bullet = self.after or self.before
        return bullet.content if bullet else ""


@dataclass(frozen=True)
class MergeChoices:
    """What a person decided, by bullet id. Every other lesson is merged as it is."""

    drop: Collection[str] = ()
    later: Collection[str] = ()
    edits: Mapping[str, str] = field(default_factory=dict)
    """New texts."""


def lessons_of(
    base: Snapshot, theirs: Snapshot, ours: Snapshot, scope: Scope | None = None
) -> list[BranchLesson]:
    """Return the lessons that `theirs` has gained since `base` and `ours` lacks, oldest first."""
    records: dict[str, list[Record]] = {}
    for record in theirs.ledger.records:
        if record.id not in base.ledger.stored:
            for bullet_id in {*record.added, *record.updated, *record.removed}:
                records.setdefault(bullet_id, []).append(record)
    absorbed: dict[str, list[Fold]] = {}
    for bullet_id, fold in theirs.folded.items():
        if bullet_id in base.bullets and (survivor := theirs.find(bullet_id)):
            absorbed.setdefault(survivor.id, []).append(
                fold._replace(bullet=base.bullets[bullet_id])
            )
    lessons = []
    for bullet_id in base.bullets.keys() | theirs.bullets.keys():
        before = base.bullets.get(bullet_id)
        after = theirs.bullets.get(bullet_id)
        now = ours.bullets.get(bullet_id)
        removed_here = before is not None and now is None
        if after in (before, now) or bullet_id in theirs.folded or removed_here:
            continue
        made_by = tuple(records.get(bullet_id, ()))
        folds = tuple(absorbed.get(bullet_id, ()))
        lessons.append(BranchLesson(bullet_id, before, after, made_by, folds, scope))
    return sorted(lessons, key=_age)


def _age(lesson: BranchLesson) -> tuple[str, str, str]:
    time = lesson.records[0].time if lesson.records else ""
    created = lesson.after.created if lesson.after else ""
    return time, created, lesson.id


def choose_by_id(
    lessons: Sequence[BranchLesson],
    only: Collection[str] | None,
    except_: Collection[str],
    defer: bool,
) -> MergeChoices:
    """Turn `--only`, `--except` and `--defer` into choices.

    Raises:
        UsageError: An id is not among the lessons.
    """
    known = [lesson.id for lesson in lessons]
    given = except_ if only is None else only
    named = {bullet_id.strip().strip("[]").lower() for bullet_id in given}
    unknown = sorted(named.difference(known))
    if unknown:
        raise UsageError(
            f"the branch has no lesson {one_line(', '.join(unknown), 200)}; "
            f"it has {one_line(', '.join(known), 400) or 'none'}"
        )
    left_out = named if only is None else set(known) - named
    return MergeChoices(later=left_out) if defer else MergeChoices(drop=left_out)


def leave_out(lessons: Sequence[BranchLesson], stamp: Stamp, *, reject: bool) -> Change:
    """Return the change that takes these lessons back, on top of their branch."""
    reason = _LEFT_OUT if reject else _PUT_OFF
    bullets: dict[str, Bullet | None] = {}
    rejected: dict[str, Rejection | None] = {}
    added: dict[str, str] = {}
    removed: dict[str, str] = {}
    for lesson in lessons:
        before, after = lesson.before, lesson.after
        bullets[lesson.id] = before
        restored = [fold.bullet for fold in lesson.absorbed]
        if before and not after:
            restored.append(before)
        for bullet in restored:
            bullets[bullet.id] = bullet
            added[bullet.id] = bullet.content
            rejected[bullet.id] = None
        if after and not before:
            removed[after.id] = reason
            if reject:
                rejected[after.id] = Rejection(after, reason)
        elif reject and after and before and text_key(after.content) != text_key(before.content):
            wording = rejected_wording(after)
            removed[wording.id] = reason
            rejected[wording.id] = Rejection(wording, reason)
    return Change(
        f"{'Reject' if reject else 'Defer'} {counted(len(lessons), 'lesson')}",
        "\n".join(f"{lesson.id}: {one_line(lesson.text, 200)}" for lesson in lessons),
        Record(stamp.id, stamp.at(), added=added, removed=removed),
        bullets,
        rejected,
    )


def reword(book: Snapshot, edits: Mapping[str, str], stamp: Stamp) -> Change:
    """Return a person's edits. A text that says something else starts without votes or example."""
    redactor = Redactor(frozenset(PERSONAL_DATA))
    texts = {bullet_id: redactor.text(text) for bullet_id, text in edits.items()}
    bullets = {}
    notices = []
    for bullet_id, text in texts.items():
        old = book.bullets[bullet_id]
        bullets[bullet_id] = rewritten(book, old, text, stamp.id)
        notices += losses(book, old, bullets[bullet_id])
    return Change(
        f"Edit {counted(len(texts), 'lesson')} before the merge",
        "\n".join(f"{bullet_id}: {one_line(text, 200)}" for bullet_id, text in texts.items()),
        Record(stamp.id, stamp.at(), updated=texts),
        bullets,
        notices=tuple(notices),
    )


def take_up(deferral: str, stamp: Stamp) -> Change:
    """Return the first change of the branch that holds deferred lessons.

    It cancels the record that removed them, so that a later `git revert` of one is a rejection.
    """
    record = Record(stamp.id, stamp.at(), undoes=(deferral,))
    return Change("Take up the deferred lessons", record=record)


def propose_again(lesson: BranchLesson, subject: str, reasoning: str, stamp: Stamp) -> Change:
    """Return a deferred lesson as a delta of its own, with its id, votes and evidence."""
    last = lesson.records[-1] if lesson.records else Record("", "")
    record = Record(
        stamp.id, stamp.at(), folds=lesson.absorbed, source=last.source, evidence=last.evidence
    )
    if lesson.after is None:
        record = record._replace(removed={lesson.id: last.removed.get(lesson.id, "")})
    elif lesson.before is None:
        record = record._replace(added={lesson.id: lesson.text})
    else:
        record = record._replace(updated={lesson.id: lesson.text})
    bullets: dict[str, Bullet | None] = {fold.bullet.id: None for fold in lesson.absorbed}
    bullets[lesson.id] = lesson.after
    return Change(subject or lesson.text, reasoning, record, bullets)
