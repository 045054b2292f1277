"""Learns queued outcomes in a thread. Of the processes that share a queue, one learns at a time.

An outcome leaves the queue only after its commit, and its key is in that commit's ledger
record. So a kill at any point loses nothing and doubles nothing.
"""

import threading
from collections.abc import Callable
from dataclasses import replace

from filelock import FileLock, Timeout

from acegit.ace.loop import Learner
from acegit.errors import AcegitError, GitError, ModelError
from acegit.evaluate.harness import Harness
from acegit.models.choose import Models
from acegit.models.options import ModelOptions
from acegit.playbook.redact import Redactor
from acegit.playbook.snapshot import Snapshot
from acegit.serve.queue import Turn, fork_guard, queue_of
from acegit.serve.review_branch import ReviewBranch
from acegit.store.store import Store
from acegit.text import one_line

_IDLE_SECONDS = 0.5
_PAUSE_SECONDS = 30.0
# On a busy service the queue may never be empty.
_TIDY_AFTER = 200
# A child born while git runs would hold git's pipes open, and the write lock with them.
_IN_GIT = fork_guard()


class QueueWorker:
    def __init__(
        self,
        store: Store,
        rev: str,
        choice: ModelOptions,
        notify: Callable[[str], None],
        warn: Callable[[str], None],
    ) -> None:
        self._review_branch, self._queue = ReviewBranch(store, rev, "live"), queue_of(store)
        self._choice, self._notify, self._warn = choice, notify, warn
        self._models: tuple[object, Models] | None = None
        self._wake, self._stopping = threading.Event(), threading.Event()
        self._starting = threading.Lock()
        self._thread = threading.Thread(target=self._run, name="acegit-learner", daemon=True)

    def wake(self) -> None:
        with self._starting:
            if self._thread.ident is None:
                self._thread.start()
        self._wake.set()

    def stop(self) -> None:
        """Stop once the current outcome is learned."""
        self._stopping.set()
        self._wake.set()
        if self._thread.is_alive():
            self._thread.join()

    def _run(self) -> None:
        while not self._stopping.is_set():
            self._wake.clear()
            try:
                self._drain()
            except Timeout:
                # Another process is learning, and will find our outcomes too.
                self._stopping.wait(_IDLE_SECONDS)
            except (AcegitError, OSError) as error:
                self._warn(f"learning is paused: {error}")
                self._stopping.wait(_PAUSE_SECONDS)
            else:
                self._wake.wait(_IDLE_SECONDS)

    def _drain(self) -> None:
        if not self._queue.backlog().waiting:
            return
        learned = 0
        with FileLock(self._queue.folder / "learner.lock", timeout=0):
            while not self._stopping.is_set() and (turn := self._queue.take()):
                learned += self._try(turn)
                if learned == _TIDY_AFTER:
                    break
        if learned:
            with _IN_GIT:
                self._review_branch.store.gc()

    def _try(self, turn: Turn) -> bool:
        try:
            self._learn(turn)
        except Exception as error:  # Whatever one outcome sets off, the others must go on.
            cause = str(error) if isinstance(error, AcegitError) else repr(error)
            cause = one_line(Redactor().text(cause[:5000]), 500)
            self._warn(f"{turn.key} stays in the queue: {cause}")
            self._queue.fail(turn, cause)
            if isinstance(error, ModelError | GitError):
                self._queue.pause(_PAUSE_SECONDS, cause)
            return False
        self._queue.finish(turn.key)
        return True

    def _learn(self, turn: Turn) -> None:
        with _IN_GIT:
            # The last try may have died after its commit, and the branch may be gone by now.
            if turn.tries and self._review_branch.ever_landed(turn.key):
                return
            target = self._review_branch.target()
            book = self._review_branch.book(target)
            # Another clone may have learned it, or this one before its queue was deleted.
            if turn.key in book.ledger.samples or turn.key in target.approved.ledger.samples:
                return
            harness = Harness.plain(self._models_for(book), book)
        sample = self._queue.read(turn.key)
        proposal = Learner(harness, harness.models).learn_one(book, sample)
        # Without a source of its own, the key in the record names the outcome.
        delta = replace(proposal.delta, sample=turn.key, source=sample.source)
        with _IN_GIT:
            landed = self._review_branch.land(delta)
        if landed:
            told = (landed.change.subject, *proposal.notices, *landed.change.notices)
            self._notify(f"{turn.key} is {landed.commit[:12]}: {Redactor().text('; '.join(told))}")

    def _models_for(self, book: Snapshot) -> Models:
        settings = book.settings
        wanted = settings.models, settings.model_settings, settings.small
        if self._models is None or self._models[0] != wanted:
            config = self._review_branch.store.git.config
            self._models = wanted, Models.choose(self._choice, book.settings, config)
        return self._models[1]
