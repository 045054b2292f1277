"""Rollouts and withheld bullets in a clone, where the programs that serve also do the judging."""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any

from acegit.errors import AcegitError
from acegit.playbook.snapshot import Snapshot
from acegit.rollout.production import Production
from acegit.serve.choice import Offer
from acegit.serve.clone_database import database_of
from acegit.serve.database import Busy
from acegit.serve.experiments import Experiments
from acegit.store.store import Store

if TYPE_CHECKING:
    from acegit.serve.findings import Findings
    from acegit.serve.rollouts import Rollouts

_LOG = logging.getLogger("acegit")
POLL_SECONDS = 1.0


class CloneRollouts:
    """What `acegit rollout` does without `--url`."""

    def __init__(self, store: Store, rev: str = "HEAD") -> None:
        """A rollout that this starts is compared with `rev`."""
        self._store = store
        self._rev = rev
        self._database = database_of(store)
        self._experiments = Experiments(self._database, store.name)
        # Serving programs read the database only when this file has grown.
        self._signal = self._database.path.with_name("rollouts.changed")

    def start(self, branch: str, share: float, commit: str | None) -> dict[str, Any]:
        # Not HEAD itself, or a look at the branch with `git switch` would pass for its merge.
        checked_out = self._store.git.current_branch()
        ref = f"refs/heads/{checked_out}" if checked_out and self._rev == "HEAD" else self._rev
        self.rollouts.start(branch, share, self._store.read(ref), commit, ref)
        return self.status() or {}

    def stop(self) -> dict[str, Any]:
        self.rollouts.stop()
        return self.status() or {}

    def status(self) -> dict[str, Any] | None:
        """Judge the latest rollout, in case no program is running, and return its status."""
        latest = self._experiments.latest() if self._database.path.exists() else None
        if latest is None:
            return None
        base = self._store.read(self._store.git.find(latest.base) or "HEAD")
        self.rollouts.count()
        self.rollouts.offer(base)
        with self._signal.open("ab") as signal:
            signal.write(b".")
        try:
            self.publish(base)
        except AcegitError as error:
            _LOG.warning("the forge has not been told: %s", error)
        latest = self._experiments.latest()
        return latest.status() if latest else None

    def production(self, *, scores: bool) -> Production:
        if not self._database.path.exists():
            return Production()
        self.rollouts.count()
        return self._experiments.production(scores=scores)

    def signals(self) -> int:
        """Return a number that changes when a person starts or stops a rollout. 0 is never."""
        try:
            return self._signal.stat().st_size
        except OSError:
            return 0

    def publish(self, base: Snapshot) -> None:
        with suppress(Busy):
            self._findings.comment_on_rollouts()
            self._findings.propose_reverts(base)

    @cached_property
    def rollouts(self) -> "Rollouts":
        # Imported here: most programs never see a rollout.
        from acegit.serve.rollouts import Rollouts

        folders = ("refs/heads", "refs/remotes/origin", "refs/remotes")
        return Rollouts(Store(self._store.git, self._store.name), self._experiments, folders)

    @cached_property
    def _findings(self) -> "Findings":
        from acegit.review.forge.remote import Remote
        from acegit.serve.findings import Findings

        git = self._store.git.environment(GIT_TERMINAL_PROMPT="0")
        remote = Remote.named(git, None) if git.text("remote") else None
        return Findings(Store(git, self._store.name), self._experiments, remote, threading.RLock())


class RolloutFollower:
    """Gives `Live` its offer, and judges in a thread while there is something to judge.

    It is for one process: its locks and threads do not survive a fork.
    """

    def __init__(self, store: Store) -> None:
        self._clone = CloneRollouts(store)
        self._signals = 0
        self._offer: Offer | None = None
        self._loading = threading.Lock()
        self._closed = threading.Event()
        self._is_watching = False
        self._problem = ""

    def is_current(self) -> bool:
        return self._offer is not None and self._signals == self._clone.signals()

    def offer(self, base: Snapshot) -> Offer:
        is_stale = self._offer is None or self._offer.book is not base or not self.is_current()
        # One request loads the rollout; the others go on meanwhile.
        if is_stale and self._loading.acquire(blocking=False):
            try:
                self._load(base)
            finally:
                self._loading.release()
        last = self._offer
        return last if last and last.book is base else Offer(base)

    def close(self) -> None:
        self._closed.set()

    def _load(self, base: Snapshot) -> None:
        self._signals = self._clone.signals()
        offer = Offer(base)
        has_failed = False
        if self._signals:
            try:
                offer = self._clone.rollouts.offer(base)
            except (AcegitError, OSError) as error:
                self._warn(f"serving no rollout: {error}")
                has_failed = True
        self._offer = offer
        is_needed = offer.candidate or base.settings.withhold or has_failed
        if is_needed and not self._is_watching:
            self._is_watching = True
            for name, job in (("acegit-judge", self._judge), ("acegit-forge", self._publish)):
                threading.Thread(target=self._repeat, args=(job,), name=name, daemon=True).start()

    def _repeat(self, job: Callable[[Offer], None]) -> None:
        while not self._closed.wait(POLL_SECONDS):
            try:
                if self._offer:
                    job(self._offer)
            except (AcegitError, OSError) as error:
                self._warn(f"rollouts and withheld bullets are not kept current: {error}")
                self._closed.wait(10 * POLL_SECONDS)

    def _judge(self, offer: Offer) -> None:
        self._clone.rollouts.count()
        with self._loading:
            self._load((self._offer or offer).book)

    def _publish(self, offer: Offer) -> None:
        """Has a thread of its own, so that a slow forge does not delay a withdrawal."""
        self._clone.publish(offer.book)

    def _warn(self, problem: str) -> None:
        if problem != self._problem:
            _LOG.warning("%s", problem)
        self._problem = problem
