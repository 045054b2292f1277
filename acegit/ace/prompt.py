"""One question to a model: fill the role's template, read the reply, retry a bad one once."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache
from importlib.resources import files
from typing import TypeVar

from acegit.ace.messages import blocks_of, fill_messages
from acegit.ace.schemas import TEXT
from acegit.errors import DeltaError, InputError, PromptTooLong, ReplyError
from acegit.models.base import Message, Model, Reply, Request, Schema
from acegit.playbook.render import template_path
from acegit.playbook.snapshot import Snapshot
from acegit.text import count_tokens, shorten

T = TypeVar("T")

# What the embedded model may write, and room for the retry of a bad reply.
_ROOM_FOR_REPLY = 1200
# `count_tokens` is an estimate, and figures and ids take more tokens than prose.
_SAFE_SHARE = 0.7
_MOST_REFUSALS = 4


@cache
def packaged_template(name: str) -> str:
    return (files("acegit") / "templates" / name).read_text(encoding="utf-8")


def is_custom(book: Snapshot, name: str) -> bool:
    """Whether the playbook's template says something other than the package's."""
    own = book.templates.get(name)
    return (
        own is not None and own.strip().splitlines() != packaged_template(name).strip().splitlines()
    )


def explanation(book: Snapshot, name: str) -> dict[str, Schema]:
    """Return the first key of the reply to this template, for its schema.

    Some providers refuse a request for `reasoning`, which is what a playbook's own prompt asks for.
    """
    return {"reasoning" if is_custom(book, name) else "explanation": TEXT}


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


def tokens_past_window(window: int | None, messages: tuple[Message, ...]) -> int:
    """Return by how many tokens the messages are too long, or 0 if they leave room for a reply."""
    if window is None:
        return 0
    size = sum(count_tokens(message.content) for message in messages)
    return max(0, size - int((window - _ROOM_FOR_REPLY) * _SAFE_SHARE))


def within_window(model: Model, call: Callable[[int | None], T]) -> T:
    """Make a call whose prompt is built for a window, and shrink that while the server refuses.

    The first refusal may tell the real window. A later one shows that the estimate was too low.
    """
    window = model.window
    for _ in range(_MOST_REFUSALS):
        try:
            return call(window)
        except PromptTooLong:
            stated = model.window
            if stated is None:
                raise
            window = stated if window is None or stated < window else window * 2 // 3
    return call(window)


def ask(model: Model, book: Snapshot, request: Request, read: Callable[[str, str], T]) -> T:
    """Ask the model, and once more if its reply cannot be used.

    `read` takes the reply and a name for it, and raises InputError or DeltaError.
    """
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
