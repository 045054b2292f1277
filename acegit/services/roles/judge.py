"""The judge of near pairs: do two bullets say the same, the opposite, or different things?"""

from typing import Literal, get_args

from acegit.formats.loose_json import read_object
from acegit.services.roles.ask import ask, fits_window, prompt
from acegit.services.roles.schemas import TEXT, one_of, record
from acegit.values.chat import Message, Model, Request
from acegit.values.errors import CallError, InputError
from acegit.values.snapshot import Snapshot

Verdict = Literal["duplicate", "contradiction", "distinct"]
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)


def judge(model: Model, book: Snapshot, a: str, b: str) -> Verdict:
    choice = one_of(*VERDICTS)
    # Each token of the embedded model's reply costs as much as many of its prompt.
    schema = record(verdict=choice) if model.small else record(reasoning=TEXT, verdict=choice)
    messages = question(model, book, a, b)
    # Never shortened: the difference might be in the part that was left out.
    if not fits_window(model, messages):
        raise CallError("the two bullets do not fit into the model's window")
    return ask(model, book, Request("judge", messages, schema), _read)


def question(model: Model, book: Snapshot, a: str, b: str) -> tuple[Message, ...]:
    return prompt(book, "judge", {"a": a, "b": b, "small": model.small})


def _read(text: str, source: str) -> Verdict:
    said = str(read_object(text, source, ("verdict",))["verdict"]).strip().lower()
    for verdict in VERDICTS:
        if said == verdict:
            return verdict
    raise InputError(source, None, f"`verdict` must be one of {', '.join(VERDICTS)}")
