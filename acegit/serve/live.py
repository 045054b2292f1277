"""A playbook inside a running program: serve what was approved, learn from what happened."""

import asyncio
import logging
import os
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from acegit.models.options import ModelOptions
from acegit.options import public, refuse_unknown
from acegit.serve.follow import Context, Follower
from acegit.serve.learner import QueueWorker
from acegit.serve.outcome import outcome_key, read_outcome
from acegit.serve.queue import Backlog, queue_of
from acegit.serve.review_branch import ReviewBranch
from acegit.store.store import Store
from acegit.text import one_line

_LOG = logging.getLogger("acegit")
# The ledger keeps less, but only after redaction, which must see a secret whole.
_LONGEST_SOURCE = 2_000


class Live:
    """Serves a playbook to a running program, and learns from the outcomes that it reports.

    Make one for the life of the program. Threads, tasks and forked workers may all share it.
    """

    @public
    def __init__(
        self,
        path: str | os.PathLike[str] = ".",
        name: str | None = None,
        *,
        rev: str = "HEAD",
        unreviewed: bool = False,
        learn: bool = True,
        **models: Any,
    ) -> None:
        """Follow the branch or tag `rev`, or with `unreviewed` the review branch while it is open.

        With `learn=False`, outcomes are only queued, for another process to learn. `models`
        are the keywords that choose a model, such as `model` and `base_url`.
        """
        refuse_unknown(models, ModelOptions)
        self._choice = ModelOptions.build(models)
        self._rev = rev
        self._learns = learn
        self._store = Store.open(path, name, rev)
        self._queue = queue_of(self._store)
        review_branch = ReviewBranch(self._store, rev, "live") if unreviewed else None
        self._follower = Follower(self._store, rev, _LOG.warning, review_branch)
        # By process, because a thread does not survive a fork.
        self._learners: dict[int, QueueWorker] = {}

    def context(self, query: str | None = None, *, budget: int | None = None) -> Context:
        """Return the whole playbook, or what bears on `query` within `budget` tokens."""
        return self._follower.context(query, budget)

    async def acontext(self, query: str | None = None, *, budget: int | None = None) -> Context:
        """Return what `context` does, without blocking the event loop."""
        if query is None and budget is None:
            whole = self._follower.cached_context()
            if whole is not None:
                return whole
        return await asyncio.to_thread(self.context, query, budget=budget)

    def report(
        self,
        task: str | Sequence[object],
        output: object = None,
        *,
        feedback: str | None = None,
        score: float | None = None,
        source: str | int | None = None,
    ) -> str:
        """Queue an outcome on disk, and return the key that its ledger record will have.

        It is safe to repeat a call: an equal outcome has the same key, and is learned once.

        Args:
            task: Text, or OpenAI or Anthropic chat messages.
            output: Text, further messages, or the client's reply.
            score: From 0 to 1; a thumb is True or False.
            source: Your own name for the case, such as a ticket's id. The commit, `why` and the
                review give it. All outcomes with one source have one vote on a bullet.

        Raises:
            InputError: The outcome is malformed, or has neither feedback nor a score.
        """
        sample = read_outcome(task, output, feedback, score)
        if source is not None:
            sample = replace(sample, source=one_line(str(source), _LONGEST_SOURCE))
        key = outcome_key(sample)
        self._queue.put(key, sample)
        self._wake()
        return key

    async def areport(
        self,
        task: str | Sequence[object],
        output: object = None,
        *,
        feedback: str | None = None,
        score: float | None = None,
        source: str | int | None = None,
    ) -> str:
        """Do what `report` does, without blocking the event loop."""
        return await asyncio.to_thread(
            self.report, task, output, feedback=feedback, score=score, source=source
        )

    def wait(self, timeout: float | None = None) -> Backlog:
        """Wait until every queued outcome is learned or has failed, and return what is left."""
        self._wake()
        start = time.monotonic()
        while True:
            backlog = self._queue.backlog()
            timed_out = timeout is not None and time.monotonic() - start >= timeout
            if timed_out or not backlog.waiting:
                return backlog
            time.sleep(0.05)

    def close(self) -> None:
        """Stop learning, after the current outcome. The others stay in the queue."""
        self._learns = False
        learner = self._learners.get(os.getpid())
        if learner:
            learner.stop()

    def _wake(self) -> None:
        if not self._learns:
            return
        process = os.getpid()
        if process not in self._learners:
            store = Store(self._store.git, self._store.name)
            learner = QueueWorker(store, self._rev, self._choice, _LOG.info, _LOG.warning)
            self._learners.setdefault(process, learner)
        self._learners[process].wake()
