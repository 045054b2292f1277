"""An offer as one JSON document: what `Live(url)` downloads, or starts from as a file."""

import json
from contextlib import suppress
from dataclasses import replace
from typing import Any

from pydantic import TypeAdapter

from acegit.errors import InputError
from acegit.playbook.bullet import Bullet, Rejection
from acegit.playbook.ledger import Ledger
from acegit.playbook.ledger_file import record_from, record_json
from acegit.playbook.settings import Settings
from acegit.playbook.snapshot import Snapshot
from acegit.serve.choice import Candidate, Offer, show

FORMAT = 1
_SETTINGS = TypeAdapter(Settings)
_NOT_FOR_SERVING = {"models", "model_settings", "exports"}


def write_bundle(offer: Offer, *, scopes: bool) -> bytes:
    """Return the offer, with the lessons of every scope or of none."""
    bundle = {"format": FORMAT, "book": _book_json(offer.book, scopes)}
    if offer.candidate:
        book = _book_json(offer.candidate.book, scopes)
        bundle["candidate"] = offer.candidate._asdict() | {"book": book}
    return json.dumps(bundle).encode()


def read_bundle(data: bytes, source: str) -> Offer:
    """Return an offer whose context can be rendered. Raises InputError."""
    try:
        bundle = json.loads(data)
        if bundle["format"] != FORMAT:
            raise InputError(source, None, "this is from a newer acegit; upgrade this one")
        candidate = None
        if "candidate" in bundle:
            fields = bundle["candidate"]
            candidate = Candidate(fields["rollout"], fields["share"], _book_from(fields["book"]))
            show(candidate.book)
        offer = Offer(_book_from(bundle["book"]), candidate)
        show(offer.book)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        cause = "this is not a playbook as `GET /v1/playbooks/NAME` returns it"
        raise InputError(source, None, cause) from None
    return offer


def _book_json(book: Snapshot, scopes: bool) -> dict[str, object]:
    """Return all that choosing and rendering read. The ledger ranks the bullets."""
    return {
        **_layer_json(book.own, scopes),
        "commit": book.commit,
        "templates": dict(sorted(book.templates.items())),
        "bases": [_layer_json(base, scopes) for base in book.bases],
    }


def _layer_json(book: Snapshot, scopes: bool) -> dict[str, object]:
    by_key = {}
    for key in book.scopes if scopes else ():
        # As on the service, a scope whose files are broken gets the shared playbook.
        with suppress(InputError):
            by_key[key] = _lessons_json(book.scopes[key])
    return {
        "name": book.name,
        "settings": _SETTINGS.dump_python(book.settings, mode="json", exclude=_NOT_FOR_SERVING),
        **_lessons_json(book),
        "scopes": dict(sorted(by_key.items())),
    }


def _lessons_json(book: Snapshot) -> dict[str, object]:
    return {
        "bullets": [bullet._asdict() for bullet in book.bullets.values()],
        "rejected": list(book.rejected),
        "ledger": [record_json(record) for record in book.ledger.stored.values()],
    }


def _book_from(data: Any) -> Snapshot:
    own = replace(_layer_from(data), commit=data["commit"], templates=data["templates"])
    return own.on_top_of([_layer_from(base) for base in data["bases"]])


def _layer_from(data: Any) -> Snapshot:
    name = data["name"]
    scopes = {key: _lessons_from(name, key, lessons) for key, lessons in data["scopes"].items()}
    settings = _SETTINGS.validate_python(data["settings"])
    return replace(_lessons_from(name, "", data), settings=settings, scopes=scopes)


def _lessons_from(name: str, scope: str, data: Any) -> Snapshot:
    records = [record_from(record) for record in data["ledger"]]
    return Snapshot(
        name,
        bullets={fields["id"]: _bullet(fields) for fields in data["bullets"]},
        ledger=Ledger(lambda: records),
        rejected={bullet_id: Rejection(Bullet(bullet_id, "")) for bullet_id in data["rejected"]},
        scope=scope,
    )


def _bullet(fields: dict[str, Any]) -> Bullet:
    # A newer service may know more fields.
    return Bullet(**{name: value for name, value in fields.items() if name in Bullet._fields})
