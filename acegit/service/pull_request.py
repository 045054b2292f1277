"""Keep one pull request current with the branch that the service learns on."""

from dataclasses import replace

from acegit.evaluate.tasks import TaskOptions
from acegit.review.forge.remote import UnknownForge
from acegit.review.options import ReviewOptions
from acegit.review.propose import publish
from acegit.review.reviewer import Reviewer
from acegit.serve.learner import Notify
from acegit.serve.queue import Queue
from acegit.service.shared_branch import branch_prefix
from acegit.service.upstream import Upstream
from acegit.store.branches import is_finished
from acegit.store.store import Store

TABLES = (
    """CREATE TABLE IF NOT EXISTS pull_requests (
        playbook TEXT PRIMARY KEY,
        branch TEXT NOT NULL,
        tip TEXT NOT NULL,  -- the commit that its description was written for
        url TEXT  -- NULL on a forge where a person has to open it
    )""",
)


class PullRequest:
    """Works from what was fetched, so any instance can catch up on what another one pushed."""

    def __init__(self, store: Store, upstream: Upstream, queue: Queue, notify: Notify) -> None:
        self._store = store
        self._upstream = upstream
        self._queue = queue
        self._notify = notify
        self._known: tuple[object, tuple[str, str] | None] = None, None

    def keep_current(self) -> None:
        """Open or update the pull request if the branch has moved. Raises Busy."""
        found = self._open_branch()
        if found is None or self._published()[:2] == found:
            return
        branch, tip = found
        with self._queue.database.exclusive(f"pull-request-{self._store.name}"):
            url = self._publish(branch, tip)
            with self._queue.database.transaction() as db:
                db.execute(
                    """INSERT INTO pull_requests VALUES (?, ?, ?, ?) ON CONFLICT (playbook)
                    DO UPDATE SET branch = excluded.branch, tip = excluded.tip, url = excluded.url
                    """,
                    (self._store.name, branch, tip, url),
                )

    def status(self) -> tuple[str | None, str | None]:
        """Return the branch that waits for review, and its pull request's address."""
        found = self._known[1]
        if found is None:
            return None, None
        branch, _, url = self._published()
        return found[0], url if branch == found[0] else None

    def _open_branch(self) -> tuple[str, str] | None:
        """Return the newest branch that nobody has merged or rejected, and its commit."""
        branches = self._upstream.tips(branch_prefix(self._store.name))
        trunk = self._store.git.resolve(self._upstream.trunk) if branches else ""
        if self._known[0] != (trunk, branches):
            found = None
            for branch, tip in branches.items():
                if not is_finished(self._store, tip, trunk):
                    found = branch, tip
                    break
            self._known = (trunk, branches), found
        return self._known[1]

    def _published(self) -> tuple[str, str, str | None]:
        with self._queue.database.transaction() as db:
            query = "SELECT branch, tip, url FROM pull_requests WHERE playbook = ?"
            row = db.execute(query, (self._store.name,)).fetchone()
        return row or ("", "", None)

    def _publish(self, branch: str, tip: str) -> str | None:
        remote = self._upstream.remote
        try:
            forge = remote.forge()
        except UnknownForge as unknown:
            if self._published()[0] != branch:
                self._notify(f"{branch} waits for review. {unknown}, so open its pull request")
            return None
        # Comparing lessons would spend tokens outside the daily limit. The CI review does it.
        options = ReviewOptions(contradictions=False)
        reviewer = Reviewer(remote.git, self._store.name, TaskOptions(), options)
        review = reviewer.review(remote.git.resolve(self._upstream.trunk), tip)
        totals = self._queue.totals()
        if totals["skipped"]:
            remark = (
                f"Learning did not keep up with the traffic. So far the service has learned "
                f"{totals['learned']:,} episodes, and skipped {totals['skipped']:,} at random."
            )
            review = replace(review, markdown=f"> {remark}\n\n{review.markdown}")
        return publish(forge, branch, remote.default_branch, review, self._notify).url
