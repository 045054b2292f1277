"""A person's decisions: remove a lesson for good, undo deltas, turn a branch down, restore."""

from collections.abc import Mapping, Sequence

from acegit.errors import AcegitError
from acegit.playbook.apply import require_bullet, text_key
from acegit.playbook.bullet import Bullet, Rejection
from acegit.playbook.change import Change, Stamp
from acegit.playbook.ledger import Record
from acegit.playbook.snapshot import Snapshot
from acegit.store.rejections import DELETED, REVERTED, rejected_wording
from acegit.text import counted, one_line


def revert_bullet(book: Snapshot, bullet_id: str, reason: str, stamp: Stamp) -> Change:
    """Reject one bullet, which must be in the playbook."""
    require_bullet(book, bullet_id)
    change = revert_bullets(book, [bullet_id], reason, stamp)
    assert change
    return change


def revert_bullets(book: Snapshot, ids: Sequence[str], reason: str, stamp: Stamp) -> Change | None:
    """Reject these bullets. One that is rejected already takes the new reason, if there is one."""
    draft = _Undo(book, stamp, reason or "A person reverted it.")
    # Survivors first, so that a twin that is named with its pinned survivor is no obstacle.
    for bullet_id in sorted(ids, key=lambda i: i not in book.bullets):
        old = book.rejected.get(bullet_id)
        if book.find(bullet_id):
            draft.remove(bullet_id)
        elif reason and old and old.reason != reason:
            draft.turn_down(old.bullet)
    named = [r.bullet for i, r in draft.rejected.items() if r and (i in ids or i in draft.bullets)]
    if len(named) == 1:
        return draft.change(f"Revert {named[0].id}: {one_line(named[0].content, 80)}")
    return draft.change(f"Revert {counted(len(named), 'bullet')}") if named else None


def revert_deltas(
    book: Snapshot,
    records: Sequence[Record],
    before: Snapshot,
    after: Snapshot | None,
    subject: str,
    reason: str,
    stamp: Stamp,
) -> Change | None:
    """Undo these deltas, whatever has happened to their bullets since.

    `before` is the playbook that they were applied to. With `after`, what a person edited
    by hand between the two is undone as well.
    """
    draft = _Undo(book, stamp, reason or "A person reverted its commit.")
    counting = {record.id for record in book.ledger.records}
    records = [record for record in records if record.id in counting]
    draft.undoes = [record.id for record in records]
    touched = [i for r in records for i in (*r.added, *r.updated, *r.removed)]
    touched += [fold.bullet.id for record in records for fold in record.folds]
    edited = _edited(before, after) if after else []
    for bullet_id in dict.fromkeys([*touched, *edited]):
        old = before.bullets.get(bullet_id)
        now = book.bullets.get(bullet_id)
        left = after.bullets.get(bullet_id) if after else None
        rewritten = any(bullet_id in record.updated for record in records)
        if old is None:
            if left or any(bullet_id in record.added for record in records):
                draft.remove(bullet_id)
        elif now is None:
            # Bring back what these deltas took away, not what went later for its own reasons.
            if not left and not (rewritten and after is None):
                draft.restore(old)
        elif now != old and (now == left or now.origin in draft.undoes):
            draft.rewrite(now, old._replace(pinned=now.pinned) if now != left else old)
        elif now.content != old.content and (left or rewritten):
            draft.notices.append(f"{bullet_id} has been rewritten since, and stays as it is")
    newly_rejected = after.rejected.keys() - before.rejected.keys() if after else set()
    for bullet_id in newly_rejected:
        # A delta also saves what an earlier `git revert` removed, and that stays rejected.
        if bullet_id in book.rejected and any(bullet_id in r.removed for r in records):
            draft.rejected[bullet_id] = None
    return draft.change(subject) if draft.undoes or draft.bullets else None


def reject_branch(
    book: Snapshot, base: Snapshot, branch: Snapshot, name: str, reason: str, stamp: Stamp
) -> Change | None:
    draft = _Undo(book, stamp, reason or f"A person turned down {name}.")
    offered = [r.bullet for i, r in branch.rejected.items() if i not in base.rejected]
    for bullet in branch.bullets.values():
        old = base.bullets.get(bullet.id)
        if old is None:
            offered.append(bullet)
        elif text_key(old.content) != text_key(bullet.content):
            offered.append(rejected_wording(bullet))
    living = {text_key(bullet.content) for bullet in book.bullets.values()}
    for bullet in offered:
        known = book.find(bullet.id) or bullet.id in book.rejected
        if not known and text_key(bullet.content) not in living:
            # A lesson that was rejected on the branch itself keeps its own reason.
            earlier = None if bullet.id in branch.bullets else branch.rejected.get(bullet.id)
            own = earlier.reason if earlier and earlier.reason not in (DELETED, REVERTED) else ""
            draft.turn_down(bullet, own)
    settled = book.ledger.stored.keys() | book.ledger.undone | base.ledger.stored.keys()
    draft.undoes = sorted(branch.ledger.stored.keys() - settled - {""})
    count = len(draft.rejected)
    subject = f"Reject {name}: {counted(count, 'lesson')}"
    return draft.change(subject) if draft.undoes or count else None


def restore_bullet(
    book: Snapshot, bullet_id: str, lost: Mapping[str, Bullet], stamp: Stamp
) -> Change:
    """Bring back what a person rejected, a rule removed or refine folded, with its votes."""
    if bullet_id in book.bullets:
        raise AcegitError(f"{bullet_id} is in the playbook already")
    gone = book.rejected.get(bullet_id) or book.folded.get(bullet_id)
    bullet = gone.bullet if gone else lost.get(bullet_id)
    if bullet is None:
        raise AcegitError(
            f"{book.name} never had a bullet {one_line(bullet_id, 60)}; "
            "`acegit list --rejected` shows the rejected ones"
        )
    draft = _Undo(book, stamp, "")
    draft.restore(bullet)
    for twin in book.turned_down:
        if text_key(twin.content) == text_key(bullet.content):
            draft.rejected[twin.id] = None
    if book.is_harmful(bullet) and not bullet.pinned:
        draft.notices.append(
            f"its votes will have refine remove {bullet_id} again; pin it to keep it"
        )
    return draft.change(f"Restore {bullet_id}: {one_line(bullet.content, 80)}")


def _edited(before: Snapshot, after: Snapshot) -> list[str]:
    ids = before.bullets.keys() | after.bullets.keys()
    return sorted(i for i in ids if before.bullets.get(i) != after.bullets.get(i))


class _Undo:
    def __init__(self, book: Snapshot, stamp: Stamp, reason: str) -> None:
        self.book = book
        self.stamp = stamp
        self.reason = reason
        self.bullets: dict[str, Bullet | None] = {}
        self.rejected: dict[str, Rejection | None] = {}
        self.added: dict[str, str] = {}
        self.removed: dict[str, str] = {}
        self.apart: list[tuple[str, str]] = []
        self.undoes: list[str] = []
        self.lines: list[str] = []
        self.notices: list[str] = []

    def remove(self, bullet_id: str) -> None:
        """Reject a bullet, or if it was folded, the survivor that now holds its lesson."""
        bullet = self.book.find(bullet_id)
        if bullet is None or bullet.id in self.bullets:
            return
        if bullet.pinned and bullet.id != bullet_id:
            raise AcegitError(
                f"{bullet_id} was folded into {bullet.id}, which is pinned; "
                f"to remove that, run `acegit revert {bullet.id}`"
            )
        if bullet.id != bullet_id:
            self.notices.append(f"{bullet_id} was folded into {bullet.id}, so that one is removed")
        self.bullets[bullet.id] = None
        self.turn_down(bullet)
        # The same data would teach the first wording again.
        first = self.book.ledger.first_texts.get(bullet.id, bullet.content)
        if text_key(first) != text_key(bullet.content):
            self.turn_down(rejected_wording(Bullet(bullet.id, first)))

    def turn_down(self, bullet: Bullet, reason: str = "") -> None:
        self.rejected[bullet.id] = Rejection(bullet, reason or self.reason)
        self.removed[bullet.id] = one_line(reason or self.reason, 300)
        self.lines.append(f"Rejected {bullet.id}: {one_line(bullet.content, 200)}")

    def restore(self, bullet: Bullet) -> None:
        self.bullets[bullet.id] = bullet
        self.added[bullet.id] = bullet.content
        first = Bullet(bullet.id, self.book.ledger.first_texts.get(bullet.id, bullet.content))
        for rejected_id in {bullet.id, rejected_wording(first).id} & self.book.rejected.keys():
            self.rejected[rejected_id] = None
        survivor = self.book.find(bullet.id)
        if survivor:
            self.apart.append((bullet.id, survivor.id))
        self.lines.append(f"Restored {bullet.id}: {one_line(bullet.content, 200)}")

    def rewrite(self, now: Bullet, old: Bullet) -> None:
        self.bullets[old.id] = old
        if text_key(now.content) != text_key(old.content):
            self.turn_down(rejected_wording(now))
        self.lines.append(f"Put {old.id} back to: {one_line(old.content, 200)}")

    def change(self, subject: str) -> Change:
        record = Record(
            self.stamp.id,
            self.stamp.at(),
            added=self.added,
            removed=self.removed,
            apart=tuple(self.apart),
            undoes=tuple(self.undoes),
        )
        body = "\n\n".join(filter(None, [self.reason, "\n".join(self.lines)]))
        return Change(subject, body, record, self.bullets, self.rejected, notices=(*self.notices,))
