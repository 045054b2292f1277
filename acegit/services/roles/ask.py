"""One question to a model: fill the role's template, read the reply, retry a bad one once."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TypeVar

from acegit.rules.render import template_path
from acegit.rules.templates import fill_messages
from acegit.rules.text import shorten
from acegit.values.chat import Message, Model, Request, Schema
from acegit.values.errors import DeltaError, InputError, ReplyError
from acegit.values.snapshot import Snapshot

T = TypeVar("T")


def prompt(book: Snapshot, role: str, variables: Mapping[str, object]) -> tuple[Message, ...]:
    name = f"{role}.j2"
    shared = {"name": book.name, "description": book.settings.description}
    return fill_messages(template_path(book, name), book.templates[name], {**shared, **variables})


def ask(
    model: Model,
    book: Snapshot,
    role: str,
    variables: Mapping[str, object],
    schema: Schema,
    read: Callable[[str, str], T],
) -> T:
    request = Request(role, prompt(book, role, {"small": model.small, **variables}), schema)
    source = f"the {role.title()}'s reply"
    for last_try in (False, True):
        reply = model.complete(request)
        try:
            if reply.cut_off:
                raise InputError(source, None, "it is cut off at the model's length limit")
            return read(reply.text, source)
        except (InputError, DeltaError) as error:
            if last_try:
                problem = error if isinstance(error, InputError) else f"{source}: {error}"
                raise ReplyError(str(problem)) from error
            said = Message("assistant", shorten(reply.text, 1500) or "(nothing)")
            complaint = prompt(book, "retry", {"problem": getattr(error, "cause", str(error))})
            request = replace(request, messages=(*request.messages, said, *complaint))
    raise AssertionError("unreachable")
