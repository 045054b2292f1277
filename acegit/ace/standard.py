"""The profile of a usual model, and of any prompt that a playbook brings itself."""

from collections.abc import Sequence

from acegit.ace import shown
from acegit.ace.case import Case, CuratorChoices
from acegit.ace.prompt import is_custom
from acegit.ace.schemas import ATTEMPT, CAUSE, TEXT, bullet_tag, list_of, one_of, record
from acegit.data.sample import Attempt, Sample
from acegit.models.base import Schema
from acegit.playbook.bullet import Entry
from acegit.playbook.delta import Reflection
from acegit.playbook.snapshot import Snapshot

_BULLET_CHARACTERS = 10_000
_MOST_PENDING = 16


class StandardProfile:
    suffix = ""
    usual_window = 48_000
    longest_lesson: int | None = None

    def generator_schema(self, book: Snapshot) -> Schema:
        return ATTEMPT

    def followed(
        self, book: Snapshot, shown: Sequence[Entry], sample: Sample, attempt: Attempt
    ) -> tuple[str, ...]:
        return attempt.bullet_ids

    def suspects(self, book: Snapshot, case: Case, window: int) -> list[Entry]:
        # The Generator says which bullets it followed. The user's agent seldom does.
        if case.is_trace or case.trajectory.attempt.steps:
            return shown.suspects(book, case, _room(window))
        return []

    def reflector_schema(self, book: Snapshot, case: Case, ids: Sequence[str]) -> Schema:
        keys = {
            "reasoning": TEXT,
            "error_identification": TEXT,
            "root_cause_analysis": TEXT,
            "correct_approach": TEXT,
            "cause": CAUSE,
            "key_insight": TEXT,
            "example": TEXT,
            "personal": list_of(TEXT),
            "bullet_tags": list_of(bullet_tag(ids)),
        }
        if is_custom(book, "reflector.j2"):
            # A playbook's own prompt explains only the keys of the paper.
            del keys["cause"], keys["example"], keys["personal"]
        return record(**keys)

    def curator_choices(
        self, book: Snapshot, case: Case, found: Reflection, pending: Sequence[Entry], window: int
    ) -> CuratorChoices:
        near = shown.related(book, found.lesson or case.sample.input, _room(window))
        wanted = {entry.id for entry in near} | {vote.bullet_id for vote in found.votes}
        stored = [entry for entry in book.entries if entry.id in wanted]
        bullets = [*stored, *shown.closest(found.lesson, pending, _MOST_PENDING)]
        known = [entry.id for entry in bullets]
        editable = [entry.id for entry in stored if not (entry.pinned or book.binds(entry.id))]
        schema = _curator_schema(known, editable, may_merge=not is_custom(book, "curator.j2"))
        return CuratorChoices(bullets, shown.turned_down(book, found.lesson), schema)


def _room(window: int) -> int:
    """Return how many characters the bullets may take: an eighth of the window, at most."""
    return min(_BULLET_CHARACTERS, window // 2)


def _curator_schema(known: Sequence[str], editable: Sequence[str], *, may_merge: bool) -> Schema:
    """Offer votes on the `known` ids, and changes to the `editable` ones."""
    operations = [record(type=one_of("ADD"), section=TEXT, content=TEXT)]
    if known:
        counting = {"counter": one_of("helpful", "harmful"), "increment": {"type": "integer"}}
        operations += [record(type=one_of("UPDATE_COUNTER"), bullet_id=one_of(*known), **counting)]
    ids = one_of(*editable)
    if editable:
        operations += [record(type=one_of("UPDATE"), bullet_id=ids, content=TEXT)]
        operations += [record(type=one_of("REMOVE"), bullet_id=ids, reason=TEXT)]
    if len(editable) > 1 and may_merge:
        operations += [record(type=one_of("MERGE"), bullet_id=ids, other_id=ids, content=TEXT)]
    return record(reasoning=TEXT, operations=list_of({"anyOf": operations}))
