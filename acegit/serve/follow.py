"""The playbook of a running process: it follows a ref, and outlives a broken commit."""

import math
import os
import threading
import time
from collections.abc import Callable
from fnmatch import fnmatchcase
from typing import NamedTuple

from acegit.errors import AcegitError
from acegit.playbook.snapshot import Snapshot
from acegit.serve.choice import show
from acegit.serve.review_branch import TRUNKS, ReviewBranch
from acegit.store.git.command import Git
from acegit.store.git.ref_watch import RefFiles
from acegit.store.store import Store

_RETRY_SECONDS = 5.0


class _Loaded(NamedTuple):
    book: Snapshot
    refs: object
    """The state of the ref files when this was loaded."""
    retry_at: float = math.inf
    problem: str = ""
    """Why the newer commit could not be loaded."""


class Follower:
    """Keeps the playbook at `rev` in memory, and loads it again when the ref moves."""

    def __init__(
        self,
        store: Store,
        rev: str,
        notify: Callable[[str], None],
        review_branch: ReviewBranch | None = None,
    ) -> None:
        """With `review_branch`, follow that branch instead for as long as it is open."""
        self._store = store
        self._rev = rev
        self._notify = notify
        self._review_branch = review_branch
        if review_branch:
            self._refs = RefFiles(store.git, (rev, "HEAD", *TRUNKS), review_branch.folder)
        else:
            self._refs = RefFiles(store.git, (rev,))
        # By process: a forked child must not find the lock held by a thread that it lacks.
        self._locks: dict[int, threading.Lock] = {}
        self._loaded = self._load(None)
        if rev != "HEAD":
            _warn_if_fetch_skips(store.git, rev, notify)

    def is_current(self) -> bool:
        """Whether `book` would return at once. Git is not run."""
        loaded = self._loaded
        return self._refs.state() == loaded.refs and time.monotonic() < loaded.retry_at

    def book(self) -> Snapshot:
        if not self.is_current():
            lock = self._locks.setdefault(os.getpid(), threading.Lock())
            # One request loads the new commit; the others go on with the old one meanwhile.
            if lock.acquire(blocking=False):
                try:
                    self._loaded = self._reload(self._loaded)
                finally:
                    lock.release()
        return self._loaded.book

    def _reload(self, last: _Loaded) -> _Loaded:
        refs = self._refs.state()
        try:
            return self._load(last)
        except (AcegitError, OSError) as error:
            if str(error) != last.problem:
                self._notify(f"still serving {last.book.commit[:12]}: {error}")
            # The cause may pass without the ref moving: a fetch in progress, a full disk.
            retry_at = time.monotonic() + _RETRY_SECONDS
            return last._replace(refs=refs, retry_at=retry_at, problem=str(error))

    def _load(self, last: _Loaded | None) -> _Loaded:
        # The state first, so that a move while we read is seen by the next request.
        refs = self._refs.state()
        commit = self._commit_to_serve()
        if last and commit == last.book.commit:
            return _Loaded(last.book, refs)
        book = self._store.read(commit)
        show(book)  # A broken template must fail here, and not in a request.
        return _Loaded(book, refs)

    def _commit_to_serve(self) -> str:
        if self._review_branch:
            tip = self._review_branch.target().tip
            if tip:
                return tip
        return self._store.git.resolve(self._rev)


def _warn_if_fetch_skips(git: Git, rev: str, notify: Callable[[str], None]) -> None:
    """Warn if `rev` is a tag that `git fetch` would leave behind when it moves on the remote."""
    refspecs = git.try_run("config", "--get-all", "remote.origin.fetch")
    if refspecs is None:
        return
    ref = git.try_run("rev-parse", "--verify", "--symbolic-full-name", "--end-of-options", rev)
    if not ref or not ref.startswith("refs/tags/"):
        return
    for refspec in refspecs.splitlines():
        destination = refspec.partition(":")[2]
        if refspec.startswith("+") and fnmatchcase(ref, destination):
            return
    notify(
        f"{rev} is a tag, and `git fetch` does not move tags in this clone. To receive releases, "
        "run `git config --add remote.origin.fetch '+refs/tags/*:refs/tags/*'`"
    )
