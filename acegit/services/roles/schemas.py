"""The JSON schema of each role's reply.

A server gets the same plain schema on every call, which is what its cache and its strict mode
want. For the embedded model a schema is a grammar, so it also rules out the slips that a small
model makes: invented ids, endless prose, a lesson mangled on its way into a bullet.
"""

from collections.abc import Sequence

from acegit.values.chat import Schema

TEXT: Schema = {"type": "string"}
_MOST_CHOICES = 200


def record(**properties: Schema) -> Schema:
    # Strict mode wants every key required and no others allowed.
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def one_of(*choices: str) -> Schema:
    return {"type": "string", "enum": list(choices)} if len(choices) <= _MOST_CHOICES else TEXT


def _list(item: Schema, most: int | None = None) -> Schema:
    return {"type": "array", "items": item} | ({} if most is None else {"maxItems": most})


def _sentences(most: int) -> Schema:
    """Whole sentences, so that the limit never falls in the middle of one."""
    sentence = r'([^"\\.\n]|\.[^"\\ \n])+\.'
    return {"type": "string", "pattern": f"^{sentence}( {sentence}){{0,{most - 1}}}$"}


def generator(small: bool, ids: Sequence[str]) -> Schema:
    cited = _list(one_of(*ids) if ids else TEXT, min(len(ids), 2)) if small else _list(TEXT)
    return record(reasoning=TEXT, bullet_ids=cited, final_answer=TEXT)


def reflector(small: bool, ids: Sequence[str]) -> Schema:
    tag = record(
        id=one_of(*ids) if small and ids else TEXT, tag=one_of("helpful", "harmful", "neutral")
    )
    return record(
        reasoning=TEXT,
        error_identification=TEXT,
        root_cause_analysis=TEXT,
        correct_approach=TEXT,
        key_insight=TEXT,
        bullet_tags=_list(tag, len(ids) if small else None),
    )


def curator() -> Schema:
    operations = [
        record(type=one_of("ADD"), section=TEXT, content=TEXT),
        record(
            type=one_of("UPDATE_COUNTER"),
            bullet_id=TEXT,
            counter=one_of("helpful", "harmful"),
            increment={"type": "integer"},
        ),
        record(type=one_of("UPDATE"), bullet_id=TEXT, content=TEXT),
        record(type=one_of("REMOVE"), bullet_id=TEXT, reason=TEXT),
    ]
    return record(reasoning=TEXT, operations=_list({"anyOf": operations}))
