"""The side of `Live` that does the service's work itself, on a clone."""

import logging
import os
import time
from collections.abc import Sequence

from acegit.models.options import ModelOptions
from acegit.serve.choice import Offer
from acegit.serve.clone_database import database_of
from acegit.serve.clone_rollouts import RolloutFollower
from acegit.serve.episodes import KEEP_DAYS, Episodes
from acegit.serve.follow import Follower
from acegit.serve.learner import Learning, Notify
from acegit.serve.parts import Part
from acegit.serve.queue import Backlog, Queue
from acegit.serve.review_branch import ReviewBranch
from acegit.serve.worker import QueueWorker
from acegit.store.store import Store

_LOG = logging.getLogger("acegit")


class ClonedPlaybook:
    """Follows a ref, keeps episodes in a SQLite file, and learns them in a thread."""

    def __init__(
        self,
        path: str | os.PathLike[str],
        name: str | None,
        rev: str,
        *,
        unreviewed: bool,
        models: ModelOptions | None,
    ) -> None:
        """Without `models`, episodes are only stored, for another process to learn."""
        self._store = Store.open(path, name, rev)
        self._rev = rev
        self._models = models
        self._unreviewed = unreviewed
        self._database = database_of(self._store)
        review_branch = ReviewBranch(self._store, rev, "live") if unreviewed else None
        self._follower = Follower(self._store, rev, _LOG.warning, review_branch)
        # By process, because a thread does not survive a fork.
        self._workers: dict[int, QueueWorker] = {}
        self._rollout_followers: dict[int, RolloutFollower] = {}

    def offer(self) -> Offer:
        book = self._follower.book()
        # The review branch is served to everybody already.
        return Offer(book) if self._unreviewed else self._rollouts().offer(book)

    def is_loaded(self) -> bool:
        return self._follower.is_current() and (self._unreviewed or self._rollouts().is_current())

    def send(self, parts: Sequence[Part]) -> int:
        Episodes(self._database).add(self._store.name, parts)
        return 0

    def wake(self) -> None:
        if self._models is None:
            return
        process = os.getpid()
        if process not in self._workers:
            store = Store(self._store.git, self._store.name)
            worker = clone_worker(store, self._rev, self._models, _LOG.info, _LOG.warning)
            self._workers.setdefault(process, worker)
        self._workers[process].wake()

    def backlog(self) -> Backlog:
        return Queue(self._database, self._store.name).backlog()

    def close(self) -> None:
        self._models = None
        worker = self._workers.get(os.getpid())
        if worker:
            worker.stop()
        self._rollouts().close()

    def _rollouts(self) -> RolloutFollower:
        process = os.getpid()
        if process not in self._rollout_followers:
            self._rollout_followers.setdefault(process, RolloutFollower(self._store))
        return self._rollout_followers[process]


def clone_worker(
    store: Store, rev: str, models: ModelOptions, notify: Notify, warn: Notify
) -> QueueWorker:
    """Return the worker that learns a clone's episodes onto its review branch."""
    database = database_of(store)

    def expire() -> None:
        before = time.time() - KEEP_DAYS * 86_400
        Episodes(database).expire(before, keep_waiting=True)

    queue = Queue(database, store.name)
    learning = Learning(queue, ReviewBranch(store, rev, "live"), models, notify, warn)
    return QueueWorker(learning, warn, hourly=expire)
