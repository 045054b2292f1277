"""One question to a model: fill the role's template, read the reply, retry a bad one once."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache
from importlib.resources import files
from itertools import accumulate
from typing import TypeVar

from acegit.ace.messages import blocks_of, fill_messages
from acegit.errors import DeltaError, InputError, ReplyError
from acegit.models.base import Message, Model, Reply, Request
from acegit.playbook.bullet import Entry, cited_ids
from acegit.playbook.render import template_path
from acegit.playbook.select import ranked
from acegit.playbook.snapshot import Snapshot
from acegit.text import count_tokens, shorten

T = TypeVar("T")
_RENDERED_BULLET = re.compile(
    r"\[(?P<id>[\w.-]{1,100})\] helpful=\d+ harmful=\d+ ::.*(?:\n\t.*)*\n?"
)
_RENDERED = re.compile(r"\[[\w.-]{1,100}\] helpful=\d+ harmful=\d+ ::")

# What the embedded model may write, and room for the retry of a bad reply.
_ROOM_FOR_REPLY = 1200
# `count_tokens` is an estimate, and figures and ids take more tokens than prose.
_SAFE_SHARE = 0.7
# The id and the counters that stand before a bullet's text in a prompt.
_OVERHEAD = 40


@cache
def packaged_template(name: str) -> str:
    return (files("acegit") / "templates" / name).read_text(encoding="utf-8")


def is_custom(book: Snapshot, name: str) -> bool:
    """Whether the playbook's template says something other than the package's."""
    own = book.templates.get(name)
    return (
        own is not None and own.strip().splitlines() != packaged_template(name).strip().splitlines()
    )


def template_for(model: Model, book: Snapshot, role: str) -> str:
    """Return the role's template: the playbook's own, or else a short one for a small model."""
    return f"{role}_small" if model.small and not is_custom(book, f"{role}.j2") else role


def prompt(book: Snapshot, template: str, variables: Mapping[str, object]) -> tuple[Message, ...]:
    shared = {"name": book.name, "description": book.settings.description}
    return fill_messages(*_template(book, template), {**shared, **variables})


def prepare(book: Snapshot, template: str) -> None:
    """Compile it ahead of its first use."""
    blocks_of(*_template(book, template))


def _template(book: Snapshot, template: str) -> tuple[str, str]:
    name = f"{template}.j2"
    source = book.templates[name] if name in book.templates else packaged_template(name)
    return template_path(book, name), source


def fits_window(model: Model, messages: tuple[Message, ...]) -> bool:
    if model.window is None:
        return True
    size = sum(count_tokens(message.content) for message in messages)
    return size <= (model.window - _ROOM_FOR_REPLY) * _SAFE_SHARE


def ask(model: Model, book: Snapshot, request: Request, read: Callable[[str, str], T]) -> T:
    """`read` takes the reply and a name for it, and raises InputError or DeltaError."""
    source = f"the {request.role.title()}'s reply"

    def understand(reply: Reply) -> T:
        if reply.cut_off:
            raise InputError(source, None, "it is cut off at the model's length limit")
        try:
            return read(reply.text, source)
        except DeltaError as error:
            raise InputError(source, None, str(error)) from error

    reply = model.complete(request)
    try:
        return understand(reply)
    except InputError as error:
        said = Message("assistant", shorten(reply.text, 1500) or "(nothing)")
        complaint = prompt(book, "retry", {"problem": error.cause})
    try:
        again = replace(request, messages=(*request.messages, said, *complaint))
        return understand(model.complete(again))
    except InputError as error:
        raise ReplyError(str(error)) from error


def related(book: Snapshot, query: str, characters: int) -> list[Entry]:
    """Every bullet if they are few, and otherwise the closest. Oldest first."""
    sizes = accumulate(len(entry.content) + _OVERHEAD for entry in book.entries)
    if all(size <= characters for size in sizes):
        return list(book.entries)
    chosen = set()
    for entry in ranked(book, query):
        if (size := len(entry.content) + _OVERHEAD) <= characters:
            characters -= size
            chosen.add(entry.id)
    return [entry for entry in book.entries if entry.id in chosen]


def cited(book: Snapshot, text: str) -> tuple[str, ...]:
    """The bullets that an agent named. A playbook that a tool printed is no citation."""
    ids = cited_ids(_RENDERED.sub("", text), book.bullets.keys() | book.folded.keys())
    return tuple(dict.fromkeys(bullet.id for i in ids if (bullet := book.find(i))))


def split_policy(book: Snapshot, policy: str) -> tuple[str, set[str]]:
    """Take a rendered playbook out of a system message. Return the rest, and the bullets' ids."""
    ids = {found["id"] for found in _RENDERED_BULLET.finditer(policy)}
    rest = _RENDERED_BULLET.sub("", policy)
    if ids:
        rest = re.sub(r"(?m)^## .*\n*(?=^## |\Z)", "", rest)
    return rest.strip(), {bullet.id for bullet in map(book.find, ids) if bullet}
