"""Parts for the JSON schemas of replies."""

from collections.abc import Sequence

from acegit.models.base import Schema

TEXT: Schema = {"type": "string"}
CAUSE: Schema = {"type": "string", "enum": ["found", "unknown", "luck"]}
THIS_TASK = "this task"
"""As a Reflector's `example`: the task itself with its right answer, copied by code."""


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


def list_of(item: Schema, **limits: int) -> Schema:
    return {"type": "array", "items": item, **limits}


def bullet_tag(ids: Sequence[str]) -> Schema:
    bullet_id = one_of(*ids) if ids else TEXT
    return record(id=bullet_id, tag=one_of("helpful", "harmful", "neutral"))


def attempt_schema(**explanation: Schema) -> Schema:
    return record(**explanation, bullet_ids=list_of(TEXT), final_answer=TEXT)
