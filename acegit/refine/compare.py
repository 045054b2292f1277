"""Ask a model whether two bullets are duplicates, contradict each other, or are distinct.

Each verdict is cached as it arrives, so a stopped run resumes.
"""

import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal, get_args

from acegit.ace.loose_json import read_object
from acegit.ace.prompt import ask, explanation, prompt, tokens_past_window
from acegit.ace.schemas import one_of, record
from acegit.cache import Cache
from acegit.errors import CallError, InputError
from acegit.models.base import Message, Model, Request
from acegit.parallel import USUAL_CONCURRENCY, try_each
from acegit.playbook.snapshot import Snapshot

PairVerdict = Literal["duplicate", "contradiction", "distinct"]
VERDICTS: tuple[PairVerdict, ...] = get_args(PairVerdict)


def compare_pair(model: Model, book: Snapshot, a: str, b: str) -> PairVerdict:
    choice = one_of(*VERDICTS)
    # Each token of the embedded model's reply costs as much as many of its prompt.
    first = {} if model.small else explanation(book, "judge.j2")
    schema = record(**first, verdict=choice)
    messages = question(model, book, a, b)
    # Never shortened: the difference might be in the part that was left out.
    if tokens_past_window(model.window, messages):
        raise CallError("the two bullets do not fit into the model's window")
    return ask(model, book, Request("judge", messages, schema), _read)


def question(model: Model, book: Snapshot, a: str, b: str) -> tuple[Message, ...]:
    return prompt(book, "judge", {"a": a, "b": b, "small": model.small})


def _read(text: str, source: str) -> PairVerdict:
    said = str(read_object(text, source, ("verdict",))["verdict"]).strip().lower()
    for verdict in VERDICTS:
        if said == verdict:
            return verdict
    raise InputError(source, None, f"`verdict` must be one of {', '.join(VERDICTS)}")


def verdicts(
    state: Path,
    model: Model,
    book: Snapshot,
    pairs: Sequence[tuple[str, str]],
    notify: Callable[[str], None],
) -> list[PairVerdict | CallError]:
    """Return a verdict or an error for each pair of texts. Raises when the calls keep failing."""
    cache = Cache(state, f"{book.name}/verdicts", lasting=True)

    def decide(pair: tuple[str, str]) -> PairVerdict:
        asked = repr((model.name, question(model, book, *pair)))
        key = hashlib.sha256(asked.encode()).hexdigest()[:32]
        verdict: PairVerdict | None = cache.get(key)
        if verdict is None:
            verdict = compare_pair(model, book, *pair)
            cache.put(key, verdict)
        return verdict

    found: list[PairVerdict | CallError] = []
    for result in try_each(decide, pairs, 1 if model.embedded else USUAL_CONCURRENCY):
        found.append(result)
        if len(found) % 10 == 0:
            notify(f"Compared {len(found)} of {len(pairs)} pairs")
    if found and all(isinstance(result, CallError) for result in found):
        raise CallError(f"the model gave no verdict, and nothing was changed: {found[-1]}")
    return found
