"""The profile of a small model, as measured on SmolLM3-3B.

Its prompts are short, and show worked cases. Its schemas limit the length of each text, and never
ask it to copy a lesson, which it would mangle. Its lessons start "When ...", and the words of that
condition say what a bullet is about.
"""

import re
from collections.abc import Sequence
from os.path import commonprefix

from acegit.ace import shown
from acegit.ace.case import Case, CuratorChoices
from acegit.ace.prompt import is_custom
from acegit.ace.schemas import (
    CAUSE,
    TEXT,
    THIS_TASK,
    attempt_schema,
    bullet_tag,
    list_of,
    one_of,
    record,
)
from acegit.ace.transcript import errors_of
from acegit.data.sample import Attempt, Sample
from acegit.models.base import Schema
from acegit.playbook.bullet import Entry
from acegit.playbook.delta import Reflection
from acegit.playbook.select import best_matches
from acegit.playbook.similarity import NEAR
from acegit.playbook.snapshot import Snapshot
from acegit.playbook.terms import terms

_CONDITION = re.compile(r"(?:when|if|for|before|after)\b[^,:]+|[^:.]{1,90}(?=: )", re.IGNORECASE)
_LONGEST_LESSON = 320
_LONGEST_EXAMPLE = 700
_SUSPECT_CHARACTERS = 600
_MOST_COMPARED = 200
_MOST_KEY_WORDS = 100
_FEW = 3


class SmallProfile:
    suffix = "_small"
    usual_window = 8_192
    longest_lesson: int | None = _LONGEST_LESSON

    def generator_schema(self, book: Snapshot, sample: Sample) -> Schema:
        if is_custom(book, "generator_small.j2"):
            return attempt_schema(reasoning=TEXT)
        if not any(map(str.isdigit, sample.input)):
            # Left the choice, it writes at length about tasks that have nothing to calculate.
            return record(final_answer=TEXT)
        # Two forms, because llama.cpp puts a key that is not required after all the others.
        with_working = record(working=_up_to(600), final_answer=TEXT)
        return {"anyOf": [record(final_answer=TEXT), with_working]}

    def followed(
        self, book: Snapshot, shown: Sequence[Entry], sample: Sample, attempt: Attempt
    ) -> tuple[str, ...]:
        """Return the best match that is about the task.

        What the model itself cites is no guide: it mostly names the id next to the right one.
        """
        for entry in best_matches(book, sample.input)[:_FEW]:
            if entry in shown and _is_about(book, entry.content, sample.input):
                return (entry.id,)
        return ()

    def suspects(self, book: Snapshot, case: Case, window: int) -> list[Entry]:
        # It copies a bullet that it is shown, in place of finding what that one missed.
        if not case.is_trace:
            return []
        return shown.suspects(book, case, _SUSPECT_CHARACTERS)

    def reflector_schema(self, book: Snapshot, case: Case, ids: Sequence[str]) -> Schema:
        cause = CAUSE if case.sample.label is None else one_of("found")
        return record(
            **_notes(case, is_shown_bullets=bool(ids)),
            reasoning=_up_to(400),
            cause=cause,
            key_insight=_up_to(_LONGEST_LESSON),
            example=_example_schema(book, case),
            bullet_tags=list_of(bullet_tag(ids), maxItems=min(2, len(ids))),
        )

    def curator_choices(
        self, book: Snapshot, case: Case, found: Reflection, pending: Sequence[Entry], window: int
    ) -> CuratorChoices | None:
        blamed = {vote.bullet_id for vote in found.votes if vote.counter == "harmful"}
        editable = []
        for entry in book.entries:
            # A bullet with helpful votes or an example is right about something.
            if entry.id in blamed and not (entry.pinned or entry.helpful or entry.example):
                editable.append(entry)
        if case.is_trace:
            rivals = [*pending, *book.entries]
        else:
            # A task that has just failed with the playbook shows that no bullet says enough.
            rivals = [entry for entry in pending if _same_case(entry.content, found.lesson)]
        rivals = [entry for entry in rivals if entry.id not in blamed]
        known = shown.closest(found.lesson, rivals, _FEW, NEAR)
        rejected = shown.turned_down(book, found.lesson, NEAR)[:_FEW]
        sections = shown.section_names(book)
        if not (editable or known or rejected or len(sections) > 1):
            return None
        schema = _curator_schema(sections, known, editable, may_skip=bool(rejected))
        return CuratorChoices([*editable, *known], rejected, schema)


def _notes(case: Case, *, is_shown_bullets: bool) -> dict[str, Schema]:
    """Nothing reads these keys. Having written them, the model gives a more exact rule."""
    steps, note = case.trajectory.attempt.steps, _up_to(80)
    if steps:
        return {"demanded": note} if errors_of(steps) else {"tools": note, "never_used": note}
    words = dict.fromkeys(re.findall(r"[^\W_]+", case.own_part))
    if is_shown_bullets and not case.contrast.finding and 0 < len(words) <= _MOST_KEY_WORDS:
        # Or it takes a bullet's key words for the task's, and gives that bullet another answer.
        word = f"({'|'.join(words)})"
        note = {"type": "string", "pattern": f"^{word}([ -]{word}){{0,3}}$"}
    return {"key_words": note}


def _example_schema(book: Snapshot, case: Case) -> Schema:
    if case.sample.label is None:
        return one_of("")
    if book.settings.examples != "made-up":
        return one_of(THIS_TASK)
    return _up_to(_LONGEST_EXAMPLE)


def _curator_schema(
    sections: Sequence[str], known: Sequence[Entry], editable: Sequence[Entry], *, may_skip: bool
) -> Schema:
    """Offer one operation, whose text is the lesson as it stands."""
    operations = [record(type=one_of("ADD"), section=one_of(*sections))]
    if known:
        ids = one_of(*(entry.id for entry in known))
        vote = record(type=one_of("UPDATE_COUNTER"), bullet_id=ids, counter=one_of("helpful"))
        operations.append(vote)
    if editable:
        ids = one_of(*(entry.id for entry in editable))
        operations.append(record(type=one_of("UPDATE"), bullet_id=ids))
    one = list_of({"anyOf": operations}, maxItems=1, minItems=0 if may_skip else 1)
    return record(reasoning=_up_to(200), operations=one)


def _up_to(characters: int) -> Schema:
    return {"type": "string", "maxLength": characters}


def _is_about(book: Snapshot, bullet: str, text: str) -> bool:
    """Whether the text has half of the words that say when the bullet applies.

    Words that most other bullets have too are passed over.
    """
    others = [set(terms(e.content)) for e in book.entries[-_MOST_COMPARED:] if e.content != bullet]
    words = set(_condition(bullet))
    rare = {word for word in words if 2 * sum(word in other for other in others) <= len(others)}
    subject = rare or words
    return 2 * len(subject.intersection(terms(text))) >= len(subject)


def _same_case(one: str, other: str) -> bool:
    """Whether two lessons may apply to the same tasks. An opening that both have does not count."""
    first, second = _condition(one), _condition(other)
    opening = len(commonprefix([first, second]))  # noqa: RUF071
    fewer, more = sorted([set(first[opening:]), set(second[opening:])], key=len)
    return 2 * len(fewer & more) >= len(fewer)


def _condition(bullet: str) -> list[str]:
    found = _CONDITION.match(bullet)
    words = terms(found[0]) if found else ()
    return list(words or terms(bullet))
