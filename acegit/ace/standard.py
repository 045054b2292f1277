"""The profile of a usual model, and of any prompt that a playbook brings itself.

Its schemas are the same in every call, and list no ids: a provider compiles each new schema, and
misses its prompt cache. Code checks the ids in a reply.
"""

from collections.abc import Sequence

from acegit.ace import shown
from acegit.ace.case import Case, CuratorChoices
from acegit.ace.prompt import explanation, is_custom
from acegit.ace.schemas import CAUSE, TEXT, attempt_schema, bullet_tag, list_of, one_of, record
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

    def generator_schema(self, book: Snapshot, sample: Sample) -> Schema:
        return attempt_schema(**explanation(book, "generator.j2"))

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
            **explanation(book, "reflector.j2"),
            "error_identification": TEXT,
            "root_cause_analysis": TEXT,
            "correct_approach": TEXT,
            "cause": CAUSE,
            "key_insight": TEXT,
            "example": TEXT,
            "personal": list_of(TEXT),
            "bullet_tags": list_of(bullet_tag(())),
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
        schema = _curator_schema(book)
        return CuratorChoices(bullets, shown.turned_down(book, found.lesson), schema)


def _room(window: int) -> int:
    """Return how many characters the bullets may take: an eighth of the window, at most."""
    return min(_BULLET_CHARACTERS, window // 2)


def _curator_schema(book: Snapshot) -> Schema:
    counting = {"counter": one_of("helpful", "harmful"), "increment": {"type": "integer"}}
    operations = [
        record(type=one_of("ADD"), section=TEXT, content=TEXT),
        record(type=one_of("UPDATE_COUNTER"), bullet_id=TEXT, **counting),
        record(type=one_of("UPDATE"), bullet_id=TEXT, content=TEXT),
        record(type=one_of("REMOVE"), bullet_id=TEXT, reason=TEXT),
    ]
    if not is_custom(book, "curator.j2"):
        operations.append(record(type=one_of("MERGE"), bullet_id=TEXT, other_id=TEXT, content=TEXT))
    return record(**explanation(book, "curator.j2"), operations=list_of({"anyOf": operations}))
