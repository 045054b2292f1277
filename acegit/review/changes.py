"""What a branch did to a playbook, as a reviewer needs to see it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from acegit.playbook.bullet import Bullet, Rejection, Votes
from acegit.playbook.diff import Difference, diff
from acegit.playbook.ledger import Record
from acegit.playbook.snapshot import Snapshot
from acegit.refine.preview import MergePreview


class Edited(NamedTuple):
    old: Bullet
    new: Bullet


class Folded(NamedTuple):
    bullet: Bullet
    into: Bullet


class Removed(NamedTuple):
    bullet: Bullet
    reason: str


@dataclass(frozen=True)
class Changes:
    base: Snapshot
    """The target's tip: the source of the settings, and of what has been rejected."""
    before: Snapshot
    """The merge base, so that the target's later work does not show as removed."""
    after: Snapshot
    merge: MergePreview
    """What merging `after` into `base` gives."""
    paths: tuple[str, ...] = ()
    """Every file that differs, in the whole repository."""
    reasons: Mapping[str, str] = field(default_factory=dict)
    """By delta id, why a delta rewrote a bullet. The bullet's file keeps its first reason."""

    @property
    def folder(self) -> str:
        return f"playbooks/{self.after.name}/"

    @property
    def lesson_folders(self) -> tuple[str, ...]:
        return tuple(f"{self.folder}{name}/" for name in ("bullets", "ledger", "rejected"))

    @property
    def touched(self) -> bool:
        return any(path.startswith(self.folder) for path in self.paths)

    @cached_property
    def records(self) -> list[Record]:
        known = self.before.ledger.stored
        return [record for record in self.after.ledger.records if record.id not in known]

    @cached_property
    def undone(self) -> list[Record]:
        counted = {record.id for record in self.after.ledger.records}
        return [record for record in self.before.ledger.records if record.id not in counted]

    @cached_property
    def added(self) -> list[Bullet]:
        return [self.after.bullets[entry.id] for entry in self._difference.added]

    @cached_property
    def edited(self) -> list[Edited]:
        """Any edit of a bullet's file: one to its counts is as much a reviewer's business."""
        both = (e.id for e in self.after.entries if e.id in self.before.bullets)
        pairs = (Edited(self.before.bullets[i], self.after.bullets[i]) for i in both)
        return [pair for pair in pairs if pair.old != pair.new]

    @cached_property
    def folded(self) -> list[Folded]:
        old, new = self.before.bullets, self.after.bullets
        return [Folded(old[entry.id], new[into]) for entry, into in self._difference.folded]

    @cached_property
    def removed(self) -> list[Removed]:
        reasons = {i: reason for record in self.records for i, reason in record.removed.items()}
        reasons |= {i: r.reason for i, r in self.after.rejected.items() if r.reason}
        gone = (entry.id for entry in self._difference.removed)
        return [Removed(self.before.bullets[i], reasons.get(i, "")) for i in gone]

    @cached_property
    def turned_down(self) -> list[Bullet]:
        """Lessons that the target never had, and after this change will not learn."""
        texts = self.after.ledger.expected
        struck = {i: Bullet(i, texts[i]) for r in self.records for i in r.added if i in texts}
        struck |= {i: rejection.bullet for i, rejection in self.after.rejected.items()}
        known = (self.after.bullets, self.before.bullets, self.before.rejected)
        return [bullet for i, bullet in struck.items() if not any(i in ids for ids in known)]

    @cached_property
    def rejected(self) -> Mapping[str, Rejection]:
        """All that a person turned down, on the base or on this branch."""
        here = {b.id: self.after.rejected.get(b.id, Rejection(b)) for b in self.turned_down}
        return {**self.base.rejected, **here}

    @cached_property
    def written(self) -> Mapping[str, str]:
        """Id to text, for every text that is new."""
        rewritten = (new for old, new in self.edited if old.content != new.content)
        return {bullet.id: bullet.content for bullet in (*self.added, *rewritten)}

    @cached_property
    def votes(self) -> Mapping[str, Votes]:
        """The new votes for each living bullet, the most harmful first."""
        sums: dict[str, Votes] = {}
        for record in self.records:
            for cast in record.votes:
                if (cast.helpful or cast.harmful) and (bullet := self.after.find(cast.bullet_id)):
                    so_far = sums.get(bullet.id, Votes())
                    sums[bullet.id] = so_far.plus(Votes(cast.helpful, cast.harmful))
        return dict(sorted(sums.items(), key=lambda item: (-item[1].harmful, -item[1].helpful)))

    @cached_property
    def vote_reasons(self) -> Mapping[str, list[str]]:
        """What voters said about each bullet, the reasons for harmful votes first."""
        said = [
            (cast, str(record.evidence))
            for record in self.records
            if record.evidence and not (record.added or record.updated or record.removed)
            for cast in record.votes
            if cast.helpful or cast.harmful
        ]
        reasons: dict[str, dict[str, None]] = {}
        for cast, reason in sorted(said, key=lambda item: not item[0].harmful):
            if bullet := self.after.find(cast.bullet_id):
                reasons.setdefault(bullet.id, {})[reason] = None
        return {i: list(texts) for i, texts in reasons.items()}

    @cached_property
    def _difference(self) -> Difference:
        return diff(self.before, self.after)
