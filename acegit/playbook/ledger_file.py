"""`ledger/<delta-id>.json`, and the packs that `compact` makes of them."""

import json
from collections.abc import Iterable
from datetime import datetime
from typing import Any

from acegit.errors import InputError
from acegit.playbook.bullet import Bullet
from acegit.playbook.change import stored_time
from acegit.playbook.delta import Solved
from acegit.playbook.evidence import RESULTS, Evidence
from acegit.playbook.ledger import NOTHING, Cast, Fold, Record
from acegit.playbook.retirement import Retirement, Size
from acegit.text import decode

_BULLET_TYPES = (str, str, str, str, str, str, int, int, bool, str, str)


def write_record(record: Record) -> bytes:
    # One line per record: git would take two similar multi-line records for a rename.
    return f"{_line(record)}\n".encode()


def write_pack(records: Iterable[Record]) -> bytes:
    # The leading space keeps git from seeing a loose record's line in the pack.
    return ("[\n" + ",\n".join(f" {_line(record)}" for record in records) + "\n]\n").encode()


def _line(record: Record) -> str:
    return json.dumps(record_json(record), ensure_ascii=False, separators=(",", ":"))


def record_json(record: Record) -> dict[str, object]:
    folds = [{**f._asdict(), "bullet": f.bullet._asdict()} for f in record.folds]
    solved = record.solved and record.solved._asdict()
    fields = {**record._asdict(), "folds": folds, "solved": solved}
    if isinstance(record.evidence, Evidence):
        known = record.evidence._asdict()
        fields["evidence"] = {key: value for key, value in known.items() if value}
    if record.retirement:
        fields["retirement"] = record.retirement._asdict()
    return {key: value for key, value in fields.items() if value or value == 0}


def record_from(data: Any) -> Record:
    """Trusts its input: `read_records` is the one that checks."""
    get = data.get
    return Record(
        data["id"],
        data["time"],
        get("sample", ""),
        get("score"),
        tuple(map(Cast._make, get("votes", ()))),
        get("added", NOTHING),
        get("updated", NOTHING),
        get("removed", NOTHING),
        tuple(map(_fold, data["folds"])) if "folds" in data else (),
        tuple((one, other) for one, other in data["apart"]) if "apart" in data else (),
        tuple(get("undoes", ())),
        get("source", ""),
        _evidence(get("evidence", "")),
        get("blamed", NOTHING),
        Solved(**data["solved"]) if "solved" in data else None,
        _retirement(data["retirement"]) if "retirement" in data else None,
    )


def _evidence(data: Any) -> Evidence | str:
    if isinstance(data, str):
        return data
    return Evidence(**{**data, "broken": tuple(data.get("broken", ()))})


def _retirement(data: Any) -> Retirement:
    sizes = [Size(int(count), int(tokens), float(score)) for count, tokens, score in data["sizes"]]
    low, high, untouched = float(data["low"]), float(data["high"]), bool(data["untouched"])
    return Retirement(str(data["model"]), int(data["rows"]), tuple(sizes), low, high, untouched)


def _fold(data: Any) -> Fold:
    return Fold(Bullet(**data["bullet"]), data["into"], data["into_origin"])


def read_records(data: bytes, source: str) -> list[Record]:
    try:
        found = json.loads(decode(data, source))
    except (ValueError, RecursionError) as error:
        cause = f"not valid JSON: {getattr(error, 'msg', 'too deep or too long')}"
        raise InputError(source, getattr(error, "lineno", 1), cause) from None
    records = []
    for line, item in enumerate(found, 2) if isinstance(found, list) else [(1, found)]:
        try:
            records.append(_checked(record_from(item)))
        except (AttributeError, KeyError, TypeError, ValueError, OverflowError):
            cause = "this is not a ledger record; records are never edited, so restore it from git"
            raise InputError(source, line, cause) from None
    return records


def _checked(record: Record) -> Record:
    texts = [record.id, record.sample, *record.undoes, *(i for pair in record.apart for i in pair)]
    texts += [record.source, *record.blamed.values(), *(record.solved or ())]
    texts += [*record.added.values(), *record.updated.values(), *record.removed.values()]
    texts += [text for fold in record.folds for text in fold[1:]]
    sound = (
        all(type(text) is str for text in texts)
        and type(record.score) in (int, float, type(None))
        and all(tuple(map(type, cast)) == (str, str, int, int) for cast in record.votes)
        and all(min(cast.helpful, cast.harmful) >= 0 for cast in record.votes)
        and (isinstance(record.evidence, str) or _is_sound(record.evidence))
        and all(tuple(map(type, fold.bullet)) == _BULLET_TYPES for fold in record.folds)
    )
    if not sound:
        raise TypeError
    return record._replace(time=stored_time(datetime.fromisoformat(record.time)))


def _is_sound(evidence: Evidence) -> bool:
    numbers = [v for k, v in evidence._asdict().items() if k not in ("result", "broken")]
    return (
        evidence.result in RESULTS
        and all(type(number) in (int, float, bool) for number in numbers)
        and all(type(source) is str for source in evidence.broken)
    )
