"""Have a model decide which of a person's messages in a coding session correct the agent."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path

from acegit.ace.loose_json import read_object
from acegit.ace.prompt import ask, prompt
from acegit.ace.schemas import one_of, record
from acegit.cache import Cache
from acegit.data.feedback import as_text
from acegit.data.sample import Sample
from acegit.data.sessions.read import FollowUp, follow_up_of
from acegit.errors import CallError, InputError
from acegit.models.base import Model, Request
from acegit.models.spend_limit import LimitReached
from acegit.parallel import CircuitBreaker, try_each
from acegit.playbook.snapshot import Snapshot
from acegit.text import count_tokens, counted, short_hash

_CORRECTING = ("complaint", "bug")
_KINDS = (*_CORRECTING, "task", "question", "reply")
_SCHEMA = record(kind=one_of(*_KINDS))
# In characters. A small model reads slowly, and people say first what is wrong.
_SMALL_MESSAGE = 240
_MOST_FAILURES = 5


class Corrections:
    """Asks about each message once, and keeps the verdict in the clone's cache."""

    def __init__(self, book: Snapshot, model: Model, model_identity: str, state: Path) -> None:
        self._book = book
        self._model = model
        self._model_identity = model_identity
        self._saved = Cache(state, "corrections", lasting=True)
        # The cache may be unwritable, and this run needs its own verdicts all the same.
        self._kinds: dict[str, str] = {}

    def undecided(self, samples: Sequence[Sample]) -> list[FollowUp]:
        """Return each message that has no verdict yet, once."""
        waiting = {}
        for sample in samples:
            follow_up = follow_up_of(sample)
            if follow_up and self.verdict(follow_up) is None:
                waiting[self._key(follow_up)] = follow_up
        return list(waiting.values())

    def cost(self, follow_ups: Sequence[FollowUp]) -> str:
        """Say how many calls and tokens it takes to ask about these messages."""
        tokens = 0
        for follow_up in follow_ups:
            messages = self._request(follow_up).messages
            tokens += sum(count_tokens(message.content) for message in messages)
        return f"{counted(len(follow_ups), 'call')}, about {tokens:,} tokens"

    def question(self, follow_up: FollowUp) -> str:
        """Return the part of the prompt that comes from the session."""
        return self._request(follow_up).messages[-1].content

    def decide(
        self, samples: Sequence[Sample], workers: int, notify: Callable[[str], None]
    ) -> None:
        """Ask about the messages that have no verdict. Raises ModelError if no call can work."""
        waiting = self.undecided(samples)
        if not waiting:
            return
        notify(f"asking the model which of your messages are corrections: {self.cost(waiting)}")
        results = try_each(self.ask, waiting, workers, CircuitBreaker(_MOST_FAILURES))
        try:
            errors = [result for result in results if isinstance(result, CallError)]
        except LimitReached as limit:
            notify(f"{limit}; the same command asks about the other messages")
            return
        if errors:
            notify(
                f"the model gave no verdict on {counted(len(errors), 'message')} ({errors[0]}); "
                "their wording decides in this run"
            )

    def ask(self, follow_up: FollowUp) -> None:
        """Ask about one message, and save the verdict. Raises CallError."""
        kind = ask(self._model, self._book, self._request(follow_up), _read_kind)
        key = self._key(follow_up)
        self._kinds[key] = kind
        self._saved.put(key, kind)

    def verdict(self, follow_up: FollowUp) -> bool | None:
        """Return whether the model took the message for a correction, if it has been asked."""
        key = self._key(follow_up)
        kind = self._kinds.get(key) or self._saved.get(key)
        if kind is None:
            return None
        return kind in _CORRECTING

    def kept(self, samples: Sequence[Sample]) -> list[Sample]:
        """Return the samples without the messages that correct nothing."""
        return [sample for sample in samples if self._counts(sample)]

    def _counts(self, sample: Sample) -> bool:
        follow_up = follow_up_of(sample)
        if not follow_up:
            return True
        verdict = self.verdict(follow_up)
        if verdict is None:
            return follow_up.sounds_like_correction
        return verdict

    def _request(self, follow_up: FollowUp) -> Request:
        variables = follow_up._asdict()
        if self._model.small:
            variables.update(message=follow_up.message[:_SMALL_MESSAGE], last_step="")
        return Request("correction", prompt(self._book, "correction", variables), _SCHEMA)

    def _key(self, follow_up: FollowUp) -> str:
        said = [follow_up.message, follow_up.last_step, follow_up.interrupted]
        return short_hash(json.dumps([self._model_identity, *said]))


def _read_kind(text: str, source: str) -> str:
    kind = as_text(read_object(text, source, ("kind",))["kind"]).lower()
    if kind not in _KINDS:
        raise InputError(source, None, f"`kind` must be one of {', '.join(_KINDS)}")
    return kind
