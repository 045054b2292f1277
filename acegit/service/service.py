"""A running service: its playbooks, and the threads that follow, learn and tidy."""

import logging
import threading
import time
from collections.abc import Callable
from pathlib import Path

from acegit.errors import AcegitError
from acegit.models.options import ModelOptions
from acegit.playbook.snapshot import Snapshot
from acegit.serve import spans
from acegit.serve.choice import Offer
from acegit.serve.database import Busy
from acegit.serve.episodes import Episodes
from acegit.serve.experiments import Experiments
from acegit.serve.findings import Findings
from acegit.serve.follow import Follower
from acegit.serve.learner import Destination, Learning, Paused
from acegit.serve.queue import Queue
from acegit.serve.review_branch import ReviewBranch
from acegit.serve.rollouts import Rollouts
from acegit.serve.worker import QueueWorker
from acegit.service.options import ServeOptions
from acegit.service.pull_request import PullRequest
from acegit.service.schema import open_database
from acegit.service.shared_branch import SharedBranch, branch_prefix
from acegit.service.upstream import Upstream
from acegit.store.git.command import Git
from acegit.store.git.ref_watch import RefFiles
from acegit.store.read import names_in
from acegit.store.store import Store

LOG = logging.getLogger("acegit")
_SECONDS_BETWEEN_EXPIRIES = 60.0
_SECONDS_TO_STOP = 5.0


class Served:
    """One playbook of a service. A store is for one thread, so each job here has its own."""

    def __init__(self, service: "Service", name: str) -> None:
        git, upstream = service.git, service.upstream
        self.name = name
        self.queue = Queue(service.database, name)
        self._follower = Follower(Store(git, name), service.rev, LOG.warning)
        self.offer = Offer(self._follower.book())
        self._history = Store(git, name)
        self._reading_history = threading.Lock()
        self.pull_request: PullRequest | None = None
        destination: Destination = ReviewBranch(Store(git, name), service.rev, "service")
        if upstream:
            destination = SharedBranch(Store(git, name), upstream)
            self.pull_request = PullRequest(Store(git, name), upstream, self.queue, LOG.info)
        learning = Learning(
            self.queue,
            destination,
            service.models,
            LOG.info,
            LOG.warning,
            service.options.daily_tokens,
            self._require_no_rollout,
        )
        self.worker = QueueWorker(learning, LOG.warning)
        self.rollouts, self.findings = _experimenters(service, name)
        self._judging = threading.Lock()

    def refresh(self) -> None:
        """Serve the commit that the ref names now."""
        book = self._follower.book()
        if book is not self.offer.book:
            self.offer = Offer(book)
            LOG.info("serving %s at %s", self.name, book.commit[:12])

    def judge(self) -> None:
        """Count the new feedback, and serve the rollout that is active afterwards, if any."""
        with self._judging:
            self.rollouts.count()
            offer = self.rollouts.offer(self.offer.book)
            if offer.book is self.offer.book:
                self.offer = offer

    def _require_no_rollout(self) -> None:
        """Keep the branch still during its rollout, so that what is merged is what was tried."""
        rollout = self.rollouts.experiments.latest()
        if rollout and rollout.is_active and branch_prefix(self.name) in rollout.branch:
            raise Paused(f"{rollout.branch} is being rolled out; merge it, or stop the rollout")

    def book_at(self, commit: str) -> Snapshot:
        candidate = self.offer.candidate
        if candidate and candidate.book.commit == commit:
            return candidate.book
        with self._reading_history:
            return self._history.read(commit)


def _experimenters(service: "Service", name: str) -> tuple[Rollouts, Findings]:
    experiments = Experiments(service.database, name)
    upstream = service.upstream
    stores = Store(service.git, name), Store(service.git, name)
    if upstream is None:
        rollouts = Rollouts(stores[0], experiments, ["refs/heads"])
        return rollouts, Findings(stores[1], experiments, None, threading.RLock())
    folders = upstream.branches, "refs/remotes"
    rollouts = Rollouts(stores[0], experiments, folders, upstream.fetch, upstream.trunk)
    return rollouts, Findings(stores[1], experiments, upstream.remote, upstream.lock)


class Service:
    def __init__(
        self, folder: Path, only: str | None, options: ServeOptions, models: ModelOptions
    ) -> None:
        """Open the repository and the database. With `only`, serve just that playbook."""
        self.options = options
        self.models = models
        self.git = Git.open(folder)
        self.upstream = Upstream(self.git) if self.git.text("remote") else None
        self.rev = self._ref_to_serve()
        self._only = only
        names = self._names()
        if only or not names:
            # For its error, which lists the playbooks that there are.
            Store.open(folder, only, self.rev)
        default = self.git.state / "service" / "episodes.sqlite"
        self.database = open_database(options.database, folder, default)
        self.episodes = Episodes(self.database)
        self.playbooks = {name: Served(self, name) for name in names}
        self._stopping = threading.Event()
        self._threads: list[threading.Thread] = []
        self._spans_checked_until = 0.0
        self._refs = RefFiles(self.git, [self.rev])
        self._listed_at: object = None

    def start(self) -> None:
        poll = self.options.poll
        if self.upstream:
            self.every(poll, "fetching", self.upstream.fetch)
        self.every(poll / 4, "following", self._follow)
        self.every(poll / 4, "judging", self._judge)
        self.every(poll, "publishing", self._publish_findings)
        self.every(poll, "sampling", self._bound_backlogs)
        self.every(poll, "proposing", self._keep_pull_requests)
        self.every(_SECONDS_BETWEEN_EXPIRIES, "expiring", self._expire)

    def stop(self) -> None:
        """Stop soon. A group that is still being learned stays in the queue."""
        self._stopping.set()
        deadline = time.monotonic() + _SECONDS_TO_STOP
        for thread in self._threads:
            thread.join(max(deadline - time.monotonic(), 0))
        for served in self.playbooks.values():
            served.worker.stop(max(deadline - time.monotonic(), 0))
        self.database.close()

    def every(self, seconds: float, doing: str, job: Callable[[], None]) -> None:
        """Repeat a job in a thread of its own. A failure is logged once, and tried again."""

        def repeat() -> None:
            problem = ""
            delay = seconds
            while not self._stopping.is_set():
                try:
                    job()
                    problem = ""
                    delay = seconds
                except Busy:
                    pass  # Another instance is doing it.
                except Exception as error:  # Whatever it is, the service must go on.
                    if str(error) != problem:
                        is_bug = not isinstance(error, AcegitError | OSError)
                        LOG.warning("%s failed: %s", doing, error, exc_info=is_bug)
                    problem = str(error)
                    delay = min(2 * delay, 8 * seconds)
                self._stopping.wait(delay)

        thread = threading.Thread(target=repeat, name=f"acegit-{doing}", daemon=True)
        self._threads.append(thread)
        thread.start()

    def _ref_to_serve(self) -> str:
        if self.upstream is None:
            return self.options.rev or "HEAD"
        try:
            self.upstream.fetch()
        except AcegitError as error:
            if not self.git.find(self.upstream.trunk):
                raise
            LOG.warning("serving what was fetched earlier: %s", error)
        return self.upstream.ref_of(self.options.rev)

    def _names(self) -> list[str]:
        if self._only:
            return [self._only]
        return names_in(self.git, self.git.resolve(self.rev))

    def _follow(self) -> None:
        for served in self.playbooks.values():
            served.refresh()
            if self.options.learn:
                served.worker.wake()
        refs = self._refs.state()
        if refs != self._listed_at:
            for name in self._names():
                if name not in self.playbooks:
                    # A new dictionary, because other threads are reading the old one.
                    self.playbooks = {**self.playbooks, name: Served(self, name)}
            self._listed_at = refs

    def _judge(self) -> None:
        for served in self.playbooks.values():
            served.judge()

    def _publish_findings(self) -> None:
        for served in self.playbooks.values():
            served.findings.comment_on_rollouts()
            served.findings.propose_reverts(served.offer.book)

    def _bound_backlogs(self) -> None:
        most = self.options.backlog
        for served in self.playbooks.values():
            skipped = served.queue.sample_down(most)
            if skipped:
                LOG.warning(
                    "%s: learning does not keep up, so %s episodes were skipped at random",
                    served.name,
                    skipped,
                )

    def _keep_pull_requests(self) -> None:
        for served in self.playbooks.values():
            if served.pull_request:
                served.pull_request.keep_current()

    def _expire(self) -> None:
        now = time.time()
        self.episodes.expire(now - self.options.keep_days * 86_400)
        before = now - spans.UNCLAIMED_SECONDS
        spans.expire_unclaimed(self.database, self._spans_checked_until, before)
        self._spans_checked_until = before
