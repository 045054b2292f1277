"""Each new or rewritten bullet, with what the ledger says about where it came from."""

from collections.abc import Container
from dataclasses import dataclass, field

from acegit.playbook.bullet import Bullet
from acegit.playbook.evidence import Evidence, is_unproven
from acegit.review.changes import Changes


@dataclass
class ReviewedLesson:
    bullet: Bullet
    old: Bullet | None = None
    reason: str = ""
    """Why it was rewritten."""
    sources: list[str] = field(default_factory=list)
    evidence: Evidence | str = ""
    replaces: list[Bullet] = field(default_factory=list)
    """The bullets that its delta removed, and those folded into it."""
    needs_person: bool = False


def lessons(changes: Changes, flagged: Container[str]) -> list[ReviewedLesson]:
    """Return the lessons: the flagged first, then the unproven, then the rest, oldest first."""
    found = {bullet.id: ReviewedLesson(bullet) for bullet in changes.added}
    found |= {new.id: ReviewedLesson(new, old) for old, new in changes.edited}
    gone = {bullet.id: bullet for bullet, _ in changes.removed}
    for record in changes.records:
        written = [found[i] for i in (*record.added, *record.updated) if i in found]
        for lesson in written:
            lesson.evidence, lesson.reason = record.evidence, changes.reasons.get(record.id, "")
            lesson.replaces += [gone[i] for i in record.removed if i in gone]
        # A vote of zero says that another sample taught the same lesson.
        again = [v.bullet_id for v in record.votes if not (v.helpful or v.harmful)]
        for lesson in (*written, *(found[i] for i in again if i in found)):
            if record.source and record.source not in lesson.sources:
                lesson.sources.append(record.source)
    for bullet, into in changes.folded:
        if into.id in found:
            found[into.id].replaces.append(bullet)
    for i, lesson in found.items():
        lesson.needs_person = i in flagged or is_unproven(lesson.evidence)
    return sorted(found.values(), key=lambda x: (x.bullet.id not in flagged, not x.needs_person))
