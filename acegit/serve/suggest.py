"""An agent's votes, lessons, edits and outcomes. They reach a review branch, and nothing else."""

import secrets
from collections.abc import Callable, Mapping
from dataclasses import replace

from acegit.ace.replies import delta_from
from acegit.errors import DeltaError
from acegit.playbook.apply import require_bullet
from acegit.playbook.bullet import Bullet
from acegit.playbook.delta import Delta, Vote
from acegit.playbook.redact import Redactor
from acegit.serve.clone_database import database_of
from acegit.serve.episodes import Episodes
from acegit.serve.outcome import outcome_key, outcome_part, read_outcome
from acegit.serve.queue import Queue
from acegit.serve.review_branch import NothingNew, ReviewBranch
from acegit.serve.waiting import WaitingLessons
from acegit.store.store import Store
from acegit.text import normalise

MOST_UNREVIEWED = 50
MOST_QUEUED = 200
LONGEST_TEXT = 2_000
LONGEST_OUTPUT = 20_000


class Suggestions:
    """One agent's session."""

    def __init__(self, store: Store, rev: str, wake: Callable[[], None] | None = None) -> None:
        """`wake` tells a learner of a new outcome."""
        self.waiting = WaitingLessons(store)
        self._review_branch = ReviewBranch(store, rev, "mcp")
        self._queue = Queue(database_of(store), store.name)
        self._scope = store.scope.name if store.scope else None
        self._wake = wake
        self._session = secrets.token_hex(6)
        self._source = f"MCP session {self._session}"

    def vote(self, bullet_id: str, helpful: bool, reason: str) -> str:
        """Cast a vote, once a session, so that no agent can vote a bullet out of the playbook."""
        _require_short(bullet_id=bullet_id, reason=reason)
        bullet = self._bullet(bullet_id)
        vote = Vote(bullet.id, "helpful" if helpful else "harmful")
        key = f"mcp-{self._session}-{bullet.id}"
        delta = Delta(reason, (vote,), sample=key, source=self._source, evidence=reason)
        if self._review_branch.land(delta) is None:
            return f"This session has already voted on {bullet.id}; nothing was changed."
        return f"The {vote.counter} vote on {bullet.id} awaits review on {self._branch()}."

    def propose(self, content: str, section: str, why: str) -> str:
        _require_short(content=content, section=section, why=why)
        waiting = self.waiting.now(self._review_branch.target().approved.commit)
        key = normalise(content)
        for twin in waiting.book.entries:
            if normalise(twin.content) == key:
                branch = waiting.branches[twin.id]
                return f"Nothing was changed: {twin.id} already says that, and waits on {branch}."
        return self._land({"type": "ADD", "section": section, "content": content}, why)

    def edit(self, bullet_id: str, content: str, why: str) -> str:
        _require_short(bullet_id=bullet_id, content=content, why=why)
        bullet = self._bullet(bullet_id)
        approved = self._review_branch.target().approved.bullets.get(bullet.id)
        if bullet.pinned and approved and not approved.pinned:
            raise DeltaError(
                f"{bullet.id} was written after {self._branch()} began; "
                "it can be edited once a person has merged or rejected that branch"
            )
        return self._land({"type": "UPDATE", "bullet_id": bullet.id, "content": content}, why)

    def report(self, task: str, output: str, feedback: str, score: float | None) -> str:
        """Queue an outcome, redacted, as `Live.report` does."""
        _require_short(task=task, feedback=feedback)
        _require_short(LONGEST_OUTPUT, output=output)
        clean = Redactor.of(self._review_branch.target().approved.settings).text
        sample = read_outcome(clean(task), clean(output), clean(feedback), score)
        backlog = self._queue.backlog()
        queued = backlog.waiting + backlog.failing
        if queued >= MOST_QUEUED:
            raise DeltaError(f"{queued} outcomes are queued; `acegit mcp --learn` learns them")
        # The key leaves the session out: an agent that reconnects still reports the same case.
        key = outcome_key(replace(sample, scope=self._scope or ""))
        outcome = outcome_part(key, replace(sample, source=self._source), scope=self._scope)
        if not Episodes(self._queue.database).add(self._queue.playbook, [outcome]):
            return f"That was already reported, as {key}; nothing was changed."
        if self._wake:
            self._wake()
            return f"Queued as {key}. Its lesson will go to a branch for review."
        return f"Queued as {key}, until `acegit mcp --learn` or a program's `Live` learns it."

    def _land(self, operation: Mapping[str, str], why: str) -> str:
        delta = delta_from({"reasoning": why, "operations": [operation]}, "the lesson")
        try:
            landed = self._review_branch.land(replace(delta, source=self._source), MOST_UNREVIEWED)
        except NothingNew as nothing:
            return f"Nothing was changed: {'; '.join(nothing.args)}."
        assert landed, "only a delta with a sample key can have landed before"
        (bullet_id,) = landed.change.bullets
        return f"{bullet_id} awaits review on {self._branch()}."

    def _bullet(self, bullet_id: str) -> Bullet:
        """Return the bullet that an agent names, unless it only waits on another branch."""
        bullet_id = bullet_id.strip("[] ").lower()
        target = self._review_branch.target()
        book = self._review_branch.book(target)
        if not book.find(bullet_id):
            branch = self.waiting.now(target.approved.commit).branches.get(bullet_id)
            if branch:
                raise DeltaError(
                    f"{bullet_id} is not approved yet; it waits for review on {branch}"
                )
        return require_bullet(book, bullet_id)

    def _branch(self) -> str:
        return self._review_branch.target().branch


def _require_short(most: int = LONGEST_TEXT, /, **texts: str) -> None:
    for name, text in texts.items():
        if len(text) > most:
            raise DeltaError(f"`{name}` is longer than {most:,} characters")
