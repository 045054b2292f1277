"""A playbook inside a running program: serve what was approved, learn from what happened."""

import asyncio
import os
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from acegit.errors import UsageError
from acegit.models.options import ModelOptions
from acegit.options import public, refuse_unknown
from acegit.serve.choice import Offer, choose, start_of
from acegit.serve.outbox import Outbox
from acegit.serve.outcome import (
    outcome_key,
    outcome_part,
    read_outcome,
    read_rating,
    read_trace,
    source_name,
)
from acegit.serve.parts import (
    LONGEST_TASK,
    EpisodeRequest,
    Feedback,
    Part,
    Trace,
    checked,
    new_episode_id,
)
from acegit.serve.queue import Backlog


class _Rendered(NamedTuple):
    text: str
    commit: str


class Context(_Rendered):
    """Text for a prompt, and the commit that it was rendered from."""

    text: str
    commit: str
    bullets: tuple[str, ...]
    """The ids of the bullets in the text."""
    _start: Callable[[], str]

    @cached_property
    def episode(self) -> str:
        """The id of this use of the context, for `report` and `feedback`."""
        return self._start()

    def __str__(self) -> str:
        return self.text

    def __getstate__(self) -> dict[str, object]:
        return {"bullets": self.bullets, "episode": self.episode}


class _Playbook(Protocol):
    """A playbook on a service, or in a clone."""

    def offer(self) -> Offer: ...

    def is_loaded(self) -> bool:
        """Whether `offer` would return at once."""

    def send(self, parts: Sequence[Part]) -> int:
        """Store the parts, and return how many of them were refused."""

    def wake(self) -> None:
        """Have the stored episodes learned."""

    def backlog(self) -> Backlog: ...

    def close(self) -> None: ...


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
        token: str | None = None,
        fallback: str | os.PathLike[str] | None = None,
        rev: str = "HEAD",
        unreviewed: bool = False,
        learn: bool = True,
        **models: Any,
    ) -> None:
        """Open the playbook `name` on a service, if `path` is a URL, or else in that clone.

        Args:
            token: The service's token, if it is not in ACEGIT_TOKEN.
            fallback: A saved reply to `GET /v1/playbooks/NAME?scopes=true`, for when the service
                is down.
            rev: In a clone, the branch or tag to follow.
            unreviewed: In a clone, follow the review branch instead while it is open.
            learn: In a clone, False only stores the outcomes, for another process to learn.
            models: In a clone, the keywords that choose a model, such as `model` and `base_url`.
        """
        refuse_unknown(models, ModelOptions)
        url = str(path)
        self._is_service = url.lower().startswith(("http://", "https://"))
        self._playbook: _Playbook
        # Imported here: a service's client runs without git, and a clone needs no HTTP.
        if self._is_service:
            from acegit.serve.client import Client, ServedPlaybook

            if rev != "HEAD" or unreviewed or not learn or models:
                raise UsageError("the service chooses the commit and the model: see `acegit serve`")
            if name is None:
                raise UsageError("name the playbook after the address: Live(url, name)")
            spare = Path(fallback) if fallback else None
            self._playbook = ServedPlaybook(Client(url, token), name, spare)
        else:
            from acegit.serve.clone import ClonedPlaybook

            if token or fallback:
                raise UsageError("token= and fallback= need an address that begins with https://")
            choice = ModelOptions.build(models)
            self._playbook = ClonedPlaybook(
                path, name, rev, unreviewed=unreviewed, models=choice if learn else None
            )
        # By process, because a thread does not survive a fork.
        self._outboxes: dict[int, Outbox] = {}

    def context(
        self,
        query: str | None = None,
        *,
        budget: int | None = None,
        user: str | int | None = None,
        scope: str | None = None,
        episode: str | int | None = None,
    ) -> Context:
        """Return the whole playbook, or what bears on `query` within `budget` tokens.

        This starts an episode. It never waits for the network.

        Args:
            user: Who is asking, so that their episodes can be deleted.
            scope: The customer or tenant. It gets its own lessons too, and teaches only those.
            episode: Your own id for the episode, such as a message's. Use each id once.
        """
        request = checked(
            EpisodeRequest,
            task=query and query[:LONGEST_TASK],
            id=new_episode_id() if episode is None else episode,
            budget=budget,
            user=user,
            scope=scope,
        )
        shown = choose(self._playbook.offer(), request)
        started = time.time()

        def start() -> str:
            self._outbox().put(start_of(request, shown, started))
            return request.id

        context = Context(shown.text, shown.commit)
        context.bullets = shown.bullets
        # A clone may be read-only, so it stores only the episodes whose id the program has.
        if self._is_service or episode is not None:
            context.episode = start()
        else:
            context._start = start
        return context

    async def acontext(
        self, query: str | None = None, *, budget: int | None = None, **keywords: Any
    ) -> Context:
        """Return what `context` does, without blocking the event loop."""
        is_whole = query is None and budget is None and keywords.get("scope") is None
        if is_whole and self._playbook.is_loaded():
            return self.context(**keywords)
        return await asyncio.to_thread(self.context, query, budget=budget, **keywords)

    def report(
        self,
        task: str | Sequence[object],
        output: object = None,
        *,
        episode: str | int | None = None,
        feedback: str | None = None,
        score: float | None = None,
        source: str | int | None = None,
        user: str | int | None = None,
        scope: str | None = None,
    ) -> str:
        """Say what the agent did, and perhaps how it went. It is safe to repeat a call.

        In a clone the report is on disk when this returns. A service gets it in the background.

        Args:
            task: Text, or OpenAI or Anthropic chat messages.
            output: Text, further messages, or the client's reply.
            episode: The context's `episode`. Then only the bullets that it showed get votes, and
                the feedback may come later.
            score: From 0 to 1; a thumb is True or False.
            source: Your own name for the case, such as a ticket's id. The commit, `why` and the
                review give it. All outcomes with one source have one vote on a bullet.
            user: As in `context`, for a report without an episode.
            scope: Likewise.

        Returns the episode's id or, without one, the key that the ledger record will have.

        Raises:
            InputError: The outcome is malformed, or has no episode, feedback or score.
        """
        if episode is None:
            sample = read_outcome(task, output, feedback, score)
            sample = replace(sample, source=source_name(source), scope=str(scope or ""))
            key = outcome_key(sample)
            self._send([outcome_part(key, sample, user, scope)])
            return key
        if user is not None or scope is not None:
            raise UsageError("an episode gets its user and scope from `context`")
        done = read_trace(task, output)
        trace = checked(
            Trace,
            id=episode,
            time=time.time(),
            task=done.input,
            output=done.output,
            policy=done.policy,
            source=source_name(source),
        )
        parts: list[Part] = [trace]
        if feedback or score is not None:
            parts.append(_feedback(episode, feedback, score))
        self._send(parts)
        return trace.id

    async def areport(
        self, task: str | Sequence[object], output: object = None, **keywords: Any
    ) -> str:
        """Do what `report` does, without blocking the event loop."""
        return await asyncio.to_thread(self.report, task, output, **keywords)

    def feedback(
        self, episode: str | int, *, score: float | None = None, feedback: str | None = None
    ) -> None:
        """Say how an episode went, from any process and days later. A later call replaces this.

        Raises:
            InputError: There is neither a score from 0 to 1 nor a text.
        """
        self._send([_feedback(episode, feedback, score)])

    async def afeedback(
        self, episode: str | int, *, score: float | None = None, feedback: str | None = None
    ) -> None:
        """Do what `feedback` does, without blocking the event loop."""
        await asyncio.to_thread(self.feedback, episode, score=score, feedback=feedback)

    def flush(self, timeout: float | None = None) -> bool:
        """Wait until all that this process has said so far is stored.

        Returns False after `timeout` seconds, or if something was dropped since the last call.
        """
        return self._outbox().flush(timeout)

    def wait(self, timeout: float | None = None) -> Backlog:
        """Wait until every queued outcome is learned or has failed, and return what is left."""
        start = time.monotonic()
        if not self.flush(timeout) and len(self._outbox()):
            return Backlog(0, len(self._outbox()), self._outbox().error or "it is not sent yet")
        self._playbook.wake()
        while True:
            backlog = self._playbook.backlog()
            timed_out = timeout is not None and time.monotonic() - start >= timeout
            if timed_out or not backlog.waiting:
                return backlog
            time.sleep(0.05)

    def close(self) -> None:
        """Send what waits in memory, and stop learning after the current group of outcomes."""
        self._outbox().close()
        self._playbook.close()

    def _send(self, parts: Sequence[Part]) -> None:
        outbox = self._outbox()
        for part in parts:
            outbox.put(part)
        if not self._is_service:
            outbox.deliver()
        self._playbook.wake()

    def _outbox(self) -> Outbox:
        process = os.getpid()
        if process not in self._outboxes:
            self._outboxes.setdefault(process, Outbox(self._playbook.send))
        return self._outboxes[process]


def _feedback(episode: str | int, text: str | None, score: float | None) -> Feedback:
    said = read_rating(text, score)
    return checked(Feedback, id=episode, time=time.time(), score=said.score, feedback=said.text)
