"""The three roles' replies, and a delta file, read into values."""

import json
import re
from collections.abc import Mapping

from acegit.ace.loose_json import read_object
from acegit.data.sample import Attempt
from acegit.errors import InputError
from acegit.playbook.delta import Add, Delta, Operation, Reflection, Remove, Update, Vote
from acegit.playbook.visible import visible
from acegit.text import LONGEST_BULLET, whole

_LARGEST_INCREMENT = 1_000_000
_PASTED = re.compile(r"\s*(?:\[[\w.-]+\]\s*)?helpful=\d+,?\s+harmful=\d+\s*::\s*")
_PASTED_ID = re.compile(r"\s*\[[a-z0-9]{1,4}-(?:(?=[a-z]*\d)[a-z0-9]{6}|\d{5})\]\s+")
_REFLECTION_TEXTS = (
    "key_insight",
    "error_identification",
    "root_cause_analysis",
    "correct_approach",
)


class _Unusable(Exception):
    pass


def read_attempt(text: str, source: str) -> Attempt:
    reply = read_object(text, source, ("final_answer",))
    if reply["final_answer"] is None:
        raise InputError(source, None, "`final_answer` is null")
    cited = reply.get("bullet_ids") or []
    ids = cited if isinstance(cited, list) else _text(cited).split(",")
    return Attempt(
        _text(reply["final_answer"]),
        _reasoning(reply),
        tuple(dict.fromkeys(map(_id, ids))),
    )


def read_reflection(text: str, source: str) -> Reflection:
    try:
        return _reflection(read_object(text, source, ("key_insight",)))
    except _Unusable as error:
        raise InputError(source, None, str(error)) from None


def read_delta(text: str, source: str, *, alone: bool = False) -> Delta:
    """With `alone`, a second delta in the text is an error, where a model's echo would pass."""
    return delta_from(read_object(text, source, ("operations",), alone=alone), source, text)


def read_curation(text: str, source: str, lesson: str) -> tuple[Delta, list[str]]:
    """Read a Curator's reply, with a notice for each operation that cannot be used.

    An operation that gives no `content` takes the lesson as the Reflector wrote it.
    """
    reply = read_object(text, source, ("operations",))
    if not isinstance(listed := reply["operations"], list):
        raise InputError(source, None, "`operations` must be a list")
    operations, notices = [], []
    for number, item in enumerate(listed, 1):
        try:
            fields = _mapping(item, "an operation")
            operations.append(_operation({**fields, "content": fields.get("content") or lesson}))
        except _Unusable as error:
            notices.append(f"the Curator's operation {number} is left out: {error}")
    return Delta(_reasoning(reply), tuple(operations)), notices


def delta_from(reply: Mapping[str, object], source: str, text: str = "") -> Delta:
    """`text` is where the reply was read from; it only serves to find an error's line."""
    listed = reply.get("operations")
    if not isinstance(listed, list | tuple):
        raise InputError(source, _line(text, "operations", 0), "`operations` must be a list")
    operations = []
    for index, item in enumerate(listed):
        try:
            operations.append(_operation(_mapping(item, "an operation")))
        except _Unusable as error:
            line = _line(text, "type", index)
            raise InputError(source, line, f"operation {index + 1}: {error}") from None
    try:
        given = reply.get("reflection")
        reflection = None if given is None else _reflection(_mapping(given, "`reflection`"))
    except _Unusable as error:
        raise InputError(source, _line(text, "reflection", 0), str(error)) from None
    return Delta(_reasoning(reply), tuple(operations), reflection)


def _reflection(reply: Mapping[str, object]) -> Reflection:
    tags = reply.get("bullet_tags") or []
    if isinstance(tags, Mapping):
        tags = [{"id": key, "tag": value} for key, value in tags.items()]
    if not isinstance(tags, list | tuple):
        raise _Unusable("`bullet_tags` must be a list of {id, tag}")
    votes = []
    for item in tags:
        tag = _mapping(item, "a bullet tag")
        word = _text(tag.get("tag")).lower()
        if word != "neutral":
            votes.append(
                _vote(_bullet_id(tag), word, 1, "`tag` must be helpful, harmful or neutral")
            )
    texts = {key: _text(reply.get(key)) for key in _REFLECTION_TEXTS}
    texts["reasoning"] = _reasoning(reply)
    cause = _text(reply.get("cause")).lower()
    cause = cause if cause in ("unknown", "luck") else "found"
    listed = reply.get("personal")
    personal = tuple(map(_text, listed)) if isinstance(listed, list) else ()
    example = _text(reply.get("example"))
    return Reflection(**texts, votes=tuple(votes), cause=cause, example=example, personal=personal)


def _operation(item: Mapping[str, object]) -> Operation:
    kind = _text(item.get("type")).upper()
    section, example = _text(item.get("section")), _text(item.get("example"))
    pinned = item.get("pinned") or False
    if not isinstance(pinned, bool):
        raise _Unusable("`pinned` must be true or false")
    if len(example) > LONGEST_BULLET:
        raise _Unusable(f"`example` is longer than {LONGEST_BULLET:,} characters")
    if kind == "ADD":
        return Add(section, _content(item), example, pinned)
    if pinned:
        raise _Unusable("only ADD takes `pinned`; use `acegit edit ID --pin`")
    if kind == "UPDATE":
        return Update(_bullet_id(item), _content(item), example, section)
    if kind == "MERGE":
        if not (other := _id(item.get("other_id"))):
            raise _Unusable("it names no `other_id`")
        return Update(_bullet_id(item), _content(item), example, section, other)
    if kind == "REMOVE":
        return Remove(_bullet_id(item), _text(item.get("reason")))
    if kind == "UPDATE_COUNTER":
        given = item.get("increment")
        increment = 1 if given is None else whole(_text(given))
        if increment is None or increment > _LARGEST_INCREMENT:
            raise _Unusable(
                f"`increment` must be a whole number from 0 to {_LARGEST_INCREMENT:,}, "
                f"not {_text(given)[:30]!r}"
            )
        counter = _text(item.get("counter")).lower()
        return _vote(_bullet_id(item), counter, increment, "`counter` must be helpful or harmful")
    raise _Unusable(
        f"`type` must be ADD, UPDATE_COUNTER, UPDATE, MERGE or REMOVE, not {kind[:30]!r}"
    )


def _reasoning(reply: Mapping[str, object]) -> str:
    return _text(reply.get("reasoning") or reply.get("explanation") or reply.get("working"))


def _vote(bullet_id: str, word: str, increment: int, rule: str) -> Vote:
    if word not in ("helpful", "harmful"):
        raise _Unusable(f"{rule}, not {word[:30]!r}")
    return Vote(bullet_id, "helpful" if word == "helpful" else "harmful", increment)


def _content(item: Mapping[str, object]) -> str:
    if not isinstance(item.get("content"), str):
        raise _Unusable("`content` must be text")
    content = visible(_text(item["content"])).strip()
    while pasted := _PASTED.match(content[:200]) or _PASTED_ID.match(content[:200]):
        content = content[pasted.end() :]
        if len(content) > LONGEST_BULLET:
            break
    if not content:
        raise _Unusable("`content` is empty")
    if len(content) > LONGEST_BULLET:
        raise _Unusable(f"`content` is longer than {LONGEST_BULLET:,} characters")
    return content


def _bullet_id(item: Mapping[str, object]) -> str:
    if found := _id(item.get("bullet_id") or item.get("id")):
        return found
    raise _Unusable("it names no `bullet_id`")


def _id(value: object) -> str:
    return _text(value).strip("[] ").lower()


def _mapping(value: object, what: str) -> Mapping[str, object]:
    if not isinstance(value, Mapping):
        raise _Unusable(f"{what} must be an object")
    return {str(key).lower(): item for key, item in value.items()}


def _text(value: object) -> str:
    if isinstance(value, list) and not any(isinstance(item, list | dict) for item in value):
        return ", ".join(map(_text, value))
    if not isinstance(value, str):
        value = "" if value is None else json.dumps(value, ensure_ascii=False, default=str)
    # JSON can spell half of a surrogate pair, which no file can hold.
    return value.encode("utf-8", "replace").decode().strip()


def _line(text: str, key: str, index: int) -> int | None:
    places = [found.start() for found in re.finditer(rf'(?i)"{key}"\s*:', text)]
    return text.count("\n", 0, places[index]) + 1 if index < len(places) else None
