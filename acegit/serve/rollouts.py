"""Run one playbook's rollouts: start, serve, judge and end them. For a service and for a clone."""

import logging
import secrets
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache

from acegit.errors import AcegitError
from acegit.playbook.render import render
from acegit.playbook.snapshot import Snapshot
from acegit.playbook.solved import solved_tasks
from acegit.refine.preview import preview_merge
from acegit.rollout.state import Rollout, State
from acegit.serve.choice import Candidate, Offer, show
from acegit.serve.experiments import Experiments, RolloutConflict
from acegit.store.branches import branch_state
from acegit.store.store import Store
from acegit.text import one_line

_LOG = logging.getLogger("acegit")
_MOST_BATCHES = 20


class CannotServe(AcegitError):
    """The branch cannot be rolled out, or no longer."""

    def __init__(self, reason: str, state: State = "stopped") -> None:
        super().__init__(reason)
        self.state = state


class Rollouts:
    """Any thread may call it."""

    def __init__(
        self,
        store: Store,
        experiments: Experiments,
        folders: Sequence[str],
        fetch: Callable[[], None] | None = None,
        trunk: str = "HEAD",
    ) -> None:
        """A branch is looked for in these `folders` of refs, which `fetch` brings up to date."""
        self.experiments = experiments
        self._store = store
        self._folders = folders
        self._fetch = fetch
        self._trunk = trunk
        self._using_store = threading.Lock()
        self._offer: Offer | None = None
        self._book_at = lru_cache(maxsize=4)(store.read)

    def start(
        self, branch: str, share: float, base: Snapshot, commit: str | None, ref: str = ""
    ) -> Rollout:
        """Serve the branch's tip to a share of the traffic.

        With `commit`, the tip must be that. `ref` names `base`, in a clone.
        """
        tip = self._tip(branch, fetch=True)
        if tip is None:
            where = " on the remote; push it first" if self._fetch else ""
            raise CannotServe(f"there is no branch {one_line(branch, 100)}{where}")
        if commit not in (None, tip):
            raise CannotServe(
                f"{branch} is at {tip[:12]} for the service, and at {commit[:12]} in your clone; "
                "push or fetch, so that the commit that you read is the one that is served"
            )
        rollout = Rollout(secrets.token_hex(8), branch, tip, share, time.time(), ref)
        try:
            self._candidate(rollout, base)
        except CannotServe as error:
            raise CannotServe(f"{branch} cannot be rolled out. {error}") from None
        self.experiments.start(rollout)
        return rollout

    def stop(self) -> Rollout:
        self.count()
        stopped = self.experiments.end("stopped", "A person stopped it.")
        if stopped is None:
            raise RolloutConflict(f"no rollout of {self._store.name} is running")
        return stopped

    def count(self) -> bool:
        """Count the new episodes and their feedback, and return whether there were any."""
        for batch in range(_MOST_BATCHES):
            if not self.experiments.count(self._readable):
                return batch > 0
        return True

    def offer(self, base: Snapshot) -> Offer:
        """Return what to serve now. A rollout whose branch is merged or gone ends here."""
        rollout = self.experiments.latest()
        last = self._offer
        candidate = None
        if rollout and rollout.is_active and self._is_base_of(rollout, base):
            try:
                if last and last.book is base and last.candidate:
                    candidate = last.candidate
                if candidate is None or candidate.rollout != rollout.id:
                    candidate = self._candidate(rollout, base)
                self._require_branch(rollout)
            except CannotServe as error:
                candidate = None
                if self.experiments.end(error.state, str(error), only=rollout.id):
                    _LOG.info("the rollout of %s has ended. %s", rollout.branch, error)
        if last is None or last.book is not base or last.candidate is not candidate:
            last = self._offer = Offer(base, candidate)
        return last

    def _is_base_of(self, rollout: Rollout, book: Snapshot) -> bool:
        return not rollout.base or self._store.git.find(rollout.base) == book.commit

    def _candidate(self, rollout: Rollout, base: Snapshot) -> Candidate:
        """Return the playbook as it would be after a merge into `base`.

        The branch alone would lack what the base has gained since, such as a revert.
        """
        store = self._store
        if not store.git.find(rollout.commit):
            # Another instance started the rollout, and this one has not fetched since.
            self._tip(rollout.branch, fetch=True)
        if not store.git.find(rollout.commit):
            raise CannotServe("The branch was rewritten, and its commit is gone.")
        with self._using_store:
            ours = store.read_with_rejections(base.commit)
            if not store.reader.exists(rollout.commit):
                raise CannotServe("The branch does not have this playbook.")
            theirs = store.read_with_rejections(rollout.commit)
            if branch_state(store, rollout.commit, ours).finished:
                if (ours.ledger.undone - ours.ledger.stored.keys()) & theirs.ledger.stored.keys():
                    raise CannotServe("The branch was rejected.")
                raise CannotServe("The branch was merged.", "merged")
            merge = preview_merge(store, ours, theirs)
        if merge.conflicts:
            raise CannotServe("The branch conflicts with what is served.")
        served = replace(merge.served, commit=rollout.commit)
        show(served)  # A broken template must fail here, and not in a request.
        if _contents(served) == _contents(base) and not merge.scopes:
            raise CannotServe("All that the branch changes is served already.", "merged")
        return Candidate(rollout.id, rollout.share, served)

    def _require_branch(self, rollout: Rollout) -> None:
        if self._tip(rollout.branch, fetch=False) or self._tip(rollout.branch, fetch=True):
            return
        # A forge deletes a branch with its merge, which may not be served yet.
        latest = self._readable(self._store.git.find(rollout.base or self._trunk) or "")
        if latest:
            self._candidate(rollout, latest)
        raise CannotServe("The branch was deleted.")

    def _tip(self, branch: str, *, fetch: bool) -> str | None:
        if fetch and self._fetch:
            self._fetch()
        for folder in self._folders:
            # Unlike rev-parse, show-ref takes no expression such as `main~1`.
            tip = self._store.git.try_run("show-ref", "--verify", "--hash", f"{folder}/{branch}")
            if tip:
                return tip
        return None

    def _readable(self, commit: str) -> Snapshot | None:
        with self._using_store:
            try:
                return self._book_at(commit)
            except AcegitError:
                return None


def _contents(book: Snapshot) -> object:
    """Return all that decides a context."""
    return render(book), book.entries, book.settings, book.templates, solved_tasks(book)
