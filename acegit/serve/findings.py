"""Take what production has shown to the forge: a rollout's evidence, and reverts of harm."""

import logging
import time
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from functools import partial
from importlib.resources import files

from jinja2 import Environment, StrictUndefined

from acegit.evaluate.tasks import TaskOptions
from acegit.playbook.change import Change, Stamp
from acegit.playbook.snapshot import Snapshot
from acegit.review import markdown
from acegit.review.forge.client import Forge
from acegit.review.forge.remote import Remote, UnknownForge
from acegit.review.options import ReviewOptions
from acegit.review.propose import publish
from acegit.review.reviewer import Reviewer
from acegit.rollout.production import Production, text_key
from acegit.rollout.state import Rollout, sentences
from acegit.rollout.worth import Worth
from acegit.serve.experiments import Experiments
from acegit.store.store import Store
from acegit.store.undo import revert_bullet

_LOG = logging.getLogger("acegit")
_SECONDS_BETWEEN_SEARCHES = 60.0
"""For the pull request of a branch that has none yet."""


class Findings:
    """Works from the database, so any instance can finish what another one began."""

    def __init__(
        self,
        store: Store,
        experiments: Experiments,
        remote: Remote | None,
        using_remote: AbstractContextManager[object],
    ) -> None:
        """`using_remote` is held while git talks to the remote."""
        self._store = store
        self._experiments = experiments
        self._remote = remote
        self._using_remote = using_remote
        self._next_search: dict[tuple[str, str], float] = {}

    def comment_on_rollouts(self) -> None:
        """Keep one comment for each rollout on its branch's pull request. Raises Busy."""
        if self._remote is None:
            return
        # Two, because a person may start the next before the last one's end is told.
        for rollout in self._experiments.rollouts()[:2]:
            news = f"{rollout.state} {rollout.finding.answers_differ}"
            said, pull = self._published(rollout.id)
            if said == news or time.monotonic() < self._next_search.get((rollout.id, news), 0):
                continue
            with self._experiments.database.exclusive(f"findings-{self._store.name}"):
                with suppress(UnknownForge):
                    pull = self._comment(self._remote.forge(), rollout, pull)
                if pull:
                    self._note(rollout.id, news, pull)
                self._next_search[rollout.id, news] = time.monotonic() + _SECONDS_BETWEEN_SEARCHES

    def propose_reverts(self, book: Snapshot) -> None:
        """Propose, once, to revert each unpinned bullet that is proven harmful. Raises Busy."""
        if not book.settings.withhold:
            return
        for bullet_id, worth in Production(self._experiments.worth()).worth_in(book.own).items():
            key = text_key(bullet_id, book.bullets[bullet_id].content)
            if worth.verdict != "worse" or book.bullets[bullet_id].pinned:
                continue
            with self._experiments.database.exclusive(f"findings-{self._store.name}"):
                if not self._published(key)[0]:
                    self._note(key, "proposed", self._propose(book, bullet_id, worth))

    def _comment(self, forge: Forge, rollout: Rollout, number: int | None) -> int | None:
        """Return the pull request's number, or None if the branch has no open one."""
        if number is None:
            pull = forge.open_pull_of(rollout.branch)
            if pull is None:
                return None
            number = pull.number
        mark = f"<!-- acegit rollout {rollout.id} -->"
        forge.keep_comment(number, mark, _evidence(self._store.name, rollout))
        return number

    def _propose(self, book: Snapshot, bullet_id: str, worth: Worth) -> int | None:
        """Make the branch that reverts a bullet, and return its pull request's number, if any."""
        key = text_key(bullet_id, book.bullets[bullet_id].content)
        branch = f"ace/{book.name}/harmful-{key}"
        plan = partial(_revert, bullet_id, key, worth)
        _LOG.warning("%s is proven harmful; the branch %s reverts it", bullet_id, branch)
        if self._remote is None:
            self._store.write(plan, branch, book.commit)
            return None
        remote = self._remote
        with self._using_remote:
            trunk = remote.fetch_branch(remote.default_branch) or book.commit
            tip = remote.fetch_branch(branch)
            if tip is None:
                built = self._store.build(plan, trunk)
                if built is None:
                    return None
                tip = built.commit
                remote.push(tip, branch)
        try:
            forge = remote.forge()
        except UnknownForge:
            return None
        options = ReviewOptions(contradictions=False)
        review = Reviewer(remote.git, book.name, TaskOptions(), options).review(trunk, tip)
        title = markdown.defuse(f"Playbook {book.name}: revert {bullet_id}, proven harmful")
        text = f"{_harm(worth)}\n\n{review.markdown}"
        review = replace(review, title=title, markdown=text)
        return publish(forge, branch, remote.default_branch, review, _LOG.info).number

    def _published(self, subject: str) -> tuple[str, int | None]:
        with self._experiments.database.transaction() as db:
            query = "SELECT said, pull FROM published_findings WHERE playbook = ? AND subject = ?"
            row = db.execute(query, (self._store.name, subject)).fetchone()
        return row or ("", None)

    def _note(self, subject: str, said: str, pull: int | None) -> None:
        with self._experiments.database.transaction() as db:
            db.execute(
                """INSERT INTO published_findings VALUES (?, ?, ?, ?)
                ON CONFLICT (playbook, subject)
                DO UPDATE SET said = excluded.said, pull = excluded.pull""",
                (self._store.name, subject, said, pull),
            )


def _revert(bullet_id: str, key: str, worth: Worth, book: Snapshot, stamp: Stamp) -> Change | None:
    bullet = book.bullets.get(bullet_id)
    # What is served may be an older tag.
    if bullet is None or bullet.pinned or text_key(bullet_id, bullet.content) != key:
        return None
    return revert_bullet(book, bullet_id, f"Its effect in production was {worth}.", stamp)


def _harm(worth: Worth) -> str:
    return (
        f"**Episodes went better without this bullet.** It was withheld at random from "
        f"{worth.withheld:,} rated episodes, and shown to {worth.shown:,}. It changes the score by "
        f"{worth.effect:+.3f} (95% interval {worth.low:+.3f} to {worth.high:+.3f}, for all bullets "
        "at once). It is served until you merge this."
    )


def _evidence(playbook: str, rollout: Rollout) -> str:
    jinja = Environment(undefined=StrictUndefined, trim_blocks=True)
    jinja.filters["code"] = markdown.code
    source = files("acegit").joinpath("assets", "rollout.md.j2").read_text(encoding="utf-8")
    status = rollout.status()
    return jinja.from_string(source).render(
        playbook=playbook, status=status, active=rollout.is_active, sentences=sentences(status)
    )
