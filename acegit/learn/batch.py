"""Learn a batch of samples from one playbook, within the spend limit and the prompt cache."""

import threading
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from weakref import WeakKeyDictionary

from acegit.ace.case import Proposal
from acegit.ace.loop import Learner
from acegit.ace.prompt import prepare
from acegit.data.sample import Sample, Trajectory
from acegit.errors import AcegitError, InputError
from acegit.evaluate.harness import Harness
from acegit.models.base import Usage
from acegit.models.spend_limit import LimitReached
from acegit.playbook.ledger import Ledger, Totals
from acegit.playbook.redact.vocabulary import load_english
from acegit.playbook.select import ranked
from acegit.playbook.snapshot import Snapshot

_ROLE_CALLS = 2
_MOST_ROLE_CALLS = 5
_RUNS_OF_A_TEST = 12
_SECONDS_TO_SEND = 0.25


class Batches:
    """Knows what a sample has cost so far."""

    def __init__(self, harness: Harness, learner: Learner, workers: int, *, quick: bool) -> None:
        self._harness, self._learner, self._workers, self._quick = harness, learner, workers, quick
        self._learned = 0
        self._cost = Usage()

    def size(self, wanted: int, first: Sample, attempts: int) -> int:
        """Return how many samples the spend limit lets us finish. Raises LimitReached.

        `attempts` more tasks will be run before the batch can land.
        """
        harness, cost = self._harness, self._cost
        limit, reserved = harness.models.limit, attempts * harness.calls
        if cost.calls and self._learned:
            each = cost.calls / self._learned, cost.tokens / self._learned
            return limit.affords(wanted, each, (reserved, reserved * cost.tokens / cost.calls))
        runs = 0
        if first.output is None:
            runs = harness.trials if self._quick else harness.trials + 1
        size = limit.affords(wanted, (_ROLE_CALLS + runs * harness.calls, 0), (reserved, 0))
        if first.output is None and not self._quick:
            # The first samples are those that fail, and a batch that is cut off is lost whole.
            tested = _MOST_ROLE_CALLS + (runs + _RUNS_OF_A_TEST) * harness.calls
            try:
                return limit.affords(size, (tested, 0), (reserved, 0))
            except LimitReached:
                return 1
        return size

    def learn(
        self, book: Snapshot, samples: Mapping[str, Sample]
    ) -> dict[str, Proposal | AcegitError]:
        """Return each sample's proposal by its key, or the error that it met."""
        before = self._harness.models.usage
        preparing = threading.Timer(_SECONDS_TO_SEND, _get_ready, [book])
        preparing.daemon = True
        preparing.start()
        try:
            results = self._learner.learn_from(book, samples, self._workers)
        finally:
            preparing.cancel()
        self._learned += sum(isinstance(result, Proposal) for result in results.values())
        self._cost += self._harness.models.usage - before
        return results


class SteadyCounters:
    """Runs tasks, and shows the Generator each bullet's counters as they first were in this run.

    Otherwise every vote would change the prompt's start, and the server's cache would miss.
    """

    def __init__(self, harness: Harness) -> None:
        self._harness, self.trials = harness, harness.trials
        self._counters: dict[tuple[str, str], tuple[int, int]] = {}
        self._shown: WeakKeyDictionary[Snapshot, Snapshot] = WeakKeyDictionary()
        self._lock = threading.Lock()

    def attempt(self, book: Snapshot, sample: Sample, trial: int = 0) -> Trajectory:
        if self._harness.own_agent:
            return self._harness.attempt(book, sample, trial)
        with self._lock:
            if book not in self._shown:
                self._shown[book] = self._steady(book)
        return self._harness.attempt(self._shown[book], sample, trial)

    def score_trace(self, book: Snapshot, trace: Sample) -> Trajectory:
        return self._harness.score_trace(book, trace)

    def _steady(self, book: Snapshot) -> Snapshot:
        bullets = {}
        for entry in book.entries:
            bullet = book.bullets[entry.id]
            now = entry.helpful, entry.harmful
            helpful, harmful = self._counters.setdefault((bullet.id, bullet.origin), now)
            steady = bullet._replace(helpful=helpful, harmful=harmful, example=entry.example)
            bullets[entry.id] = steady
        # The records stay, for their solved tasks. Their votes are in the bullets now.
        ledger = Ledger(lambda: book.ledger.stored.values(), Totals({}, ()))
        return replace(book, commit="", bullets=bullets, ledger=ledger)


def _get_ready(book: Snapshot) -> None:
    """Prepare what the later stages need, while the first calls are out."""
    for role in ("reflector", "curator"):
        # A broken template is reported by the sample that needs it.
        with suppress(InputError):
            prepare(book, role)
    ranked(book, "")
    load_english()
    for needed_to_write in ("filelock", "ruamel.yaml"):
        import_module(needed_to_write)
