"""The lessons of a batch, drawn side by side from one snapshot.

Each sample has its own Reflector and Curator call: one Curator call for many lessons drops some.
Each Curator sees the batch's earlier lessons, so that one topic gives one bullet.
"""

import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from typing import TypeVar

from acegit.ace.prompt import prepare
from acegit.data.sample import Sample
from acegit.errors import AcegitError, CallError, InputError
from acegit.evaluate.harness import Harness
from acegit.learn.commit import pending_id
from acegit.learn.step import Learner, Lesson, Reflected
from acegit.models.base import Usage
from acegit.parallel import in_parallel
from acegit.playbook.bullet import DEFAULT_SECTION, Entry
from acegit.playbook.ledger import Ledger
from acegit.playbook.select import ranked
from acegit.playbook.snapshot import Snapshot

T = TypeVar("T")
Drawn = Lesson | AcegitError
_ROLE_CALLS = 2
_SECONDS_TO_SEND = 0.25


class Batches:
    def __init__(self, harness: Harness, learner: Learner, workers: int, *, quick: bool) -> None:
        self._harness, self._learner, self._workers, self._quick = harness, learner, workers, quick
        self._lessons = 0
        self._cost = Usage()
        self._counters: dict[tuple[str, str], tuple[int, int]] = {}

    def size(self, wanted: int, first: Sample, attempts: int) -> int:
        """Return how many samples the spend limit lets us finish. Raises LimitReached.

        `attempts` more tasks will be run before the batch can land.
        """
        harness, cost = self._harness, self._cost
        limit, reserved = harness.models.limit, attempts * harness.calls
        if not cost.calls or not self._lessons:
            runs = harness.trials + (not self._quick) if first.output is None else 0
            return limit.affords(wanted, (_ROLE_CALLS + runs * harness.calls, 0), (reserved, 0))
        each = cost.calls / self._lessons, cost.tokens / self._lessons
        return limit.affords(wanted, each, (reserved, reserved * cost.tokens / cost.calls))

    def draw(self, book: Snapshot, samples: Mapping[str, Sample]) -> dict[str, Drawn]:
        """Return each sample's lesson by its key, or the error that it met."""
        before, learner = self._harness.models.usage, self._learner
        prompted = self._with_steady_counters(book)
        preparing = threading.Timer(_SECONDS_TO_SEND, _get_ready, [book])
        preparing.daemon = True
        preparing.start()
        try:
            first = self._each(
                list(samples), lambda key: learner.reflect(book, prompted, samples[key])
            )
        finally:
            preparing.cancel()
        reflected = {key: done for key, done in first.items() if isinstance(done, Reflected)}
        earlier: dict[str, list[Entry]] = {}
        pending: list[Entry] = []
        for key, done in reflected.items():
            earlier[key] = list(pending)
            if done.found and done.found.key_insight:
                pending.append(
                    Entry(pending_id(key), DEFAULT_SECTION, done.found.key_insight, 0, 0, False)
                )
        second = self._each(
            list(reflected),
            lambda key: learner.curate(book, prompted, reflected[key], earlier[key]),
        )
        self._lessons += sum(isinstance(result, Lesson) for result in second.values())
        self._cost += self._harness.models.usage - before
        return {key: e if isinstance(e, AcegitError) else second[key] for key, e in first.items()}

    def _each(self, keys: list[str], call: Callable[[str], T]) -> dict[str, T | AcegitError]:
        """An error takes the place of its own sample's result. After a fatal one, none starts."""
        fatal: list[AcegitError] = []

        def guarded(key: str) -> T | AcegitError:
            try:
                return fatal[0] if fatal and len(keys) > self._workers else call(key)
            except AcegitError as error:
                fatal.extend([error] * is_fatal(error))
                return error

        return dict(zip(keys, in_parallel(guarded, keys, self._workers), strict=True))

    def _with_steady_counters(self, book: Snapshot) -> Snapshot:
        """Show the Generator each bullet with the counters that it first had in this run.

        Otherwise every vote would change the prompt's start, and the server's cache would miss.
        """
        if self._harness.own_agent:
            return book
        bullets = {}
        for entry in book.entries:
            bullet = book.bullets[entry.id]
            now = entry.helpful, entry.harmful
            helpful, harmful = self._counters.setdefault((bullet.id, bullet.origin), now)
            bullets[entry.id] = bullet._replace(helpful=helpful, harmful=harmful)
        return replace(book, commit="", bullets=bullets, ledger=Ledger())


def _get_ready(book: Snapshot) -> None:
    """Prepare what the later steps need, while the first calls are out."""
    for role in ("reflector", "curator"):
        # A broken template is reported by the sample that needs it.
        with suppress(InputError):
            prepare(book, role)
    ranked(book, "")
    for needed_to_write in ("filelock", "ruamel.yaml"):
        import_module(needed_to_write)


def is_fatal(drawn: Drawn) -> bool:
    return isinstance(drawn, AcegitError) and not isinstance(drawn, CallError)
