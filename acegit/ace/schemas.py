"""The JSON schema of each role's reply.

A server that follows a schema cannot invent an id. For a small model the schemas also limit
the length of each text, and never ask it to copy a lesson, which it would mangle.
"""

from collections.abc import Sequence

from acegit.models.base import Schema

TEXT: Schema = {"type": "string"}
THIS_TASK = "this task"
"""As a Reflector's `example`: the task itself with its right answer, copied by code."""
LONGEST_SMALL_LESSON = 320
"""In characters."""


def record(**properties: Schema) -> Schema:
    # Strict mode wants every key required and no others allowed.
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def one_of(*choices: str) -> Schema:
    return {"type": "string", "enum": list(choices)}


def _list(item: Schema, most: int | None = None) -> Schema:
    return {"type": "array", "items": item} | ({} if most is None else {"maxItems": most})


def _up_to(characters: int) -> Schema:
    return {"type": "string", "maxLength": characters}


def generator(*, small: bool) -> Schema:
    # No list of ids: it would change with each lesson, and a provider would miss its cache.
    if small:
        # Two forms, because llama.cpp puts a key that is not required after all the others.
        return {
            "anyOf": [record(final_answer=TEXT), record(working=_up_to(600), final_answer=TEXT)]
        }
    return record(reasoning=TEXT, bullet_ids=_list(TEXT), final_answer=TEXT)


def reflector(
    ids: Sequence[str], *, small: bool, custom: bool, answered: bool, steps: bool
) -> Schema:
    """A `custom` prompt gets only the keys that it can know of.

    `answered` says that the right answer is known, and can serve as the example.
    """
    tag = record(id=one_of(*ids) if ids else TEXT, tag=one_of("helpful", "harmful", "neutral"))
    cause = one_of("found", "unknown", "luck")
    if small:
        # Nothing reads these. Having written them, the model gives a rule that is more exact.
        notes = ("tools", "never_used") if steps else ("key_words",)
        return record(
            **{name: _up_to(80) for name in notes},
            reasoning=_up_to(400),
            cause=one_of("found") if answered else cause,
            key_insight=_up_to(LONGEST_SMALL_LESSON),
            example=one_of(THIS_TASK) if answered else _up_to(200),
            bullet_tags=_list(tag, min(2, len(ids))),
        )
    return record(
        reasoning=TEXT,
        error_identification=TEXT,
        root_cause_analysis=TEXT,
        correct_approach=TEXT,
        **({} if custom else {"cause": cause}),
        key_insight=TEXT,
        **({} if custom else {"example": TEXT}),
        bullet_tags=_list(tag),
    )


def curator(known: Sequence[str], editable: Sequence[str], *, custom: bool) -> Schema:
    """Offer votes on the `known` ids, and changes to the `editable` ones."""
    operations = [record(type=one_of("ADD"), section=TEXT, content=TEXT)]
    if known:
        counting = {"counter": one_of("helpful", "harmful"), "increment": {"type": "integer"}}
        operations += [record(type=one_of("UPDATE_COUNTER"), bullet_id=one_of(*known), **counting)]
    ids = one_of(*editable)
    if editable:
        operations += [record(type=one_of("UPDATE"), bullet_id=ids, content=TEXT)]
        operations += [record(type=one_of("REMOVE"), bullet_id=ids, reason=TEXT)]
    if len(editable) > 1 and not custom:
        operations += [record(type=one_of("MERGE"), bullet_id=ids, other_id=ids, content=TEXT)]
    return record(reasoning=TEXT, operations=_list({"anyOf": operations}))


def small_curator(
    sections: Sequence[str], known: Sequence[str], editable: Sequence[str], *, may_skip: bool
) -> Schema:
    """Offer one operation, whose text is the lesson as it stands."""
    operations = [record(type=one_of("ADD"), section=one_of(*sections))]
    if known:
        same = {"bullet_id": one_of(*known), "counter": one_of("helpful")}
        operations += [record(type=one_of("UPDATE_COUNTER"), **same)]
    if editable:
        operations += [record(type=one_of("UPDATE"), bullet_id=one_of(*editable))]
    one = {**_list({"anyOf": operations}, 1), "minItems": int(not may_skip)}
    return record(reasoning=_up_to(200), operations=one)
