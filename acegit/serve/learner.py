"""Learn a group of queued episodes, with the learner of `acegit learn`.

An episode leaves the queue only after its commit, and its key is in that commit's ledger
record. So a kill at any point loses nothing and doubles nothing.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple, Protocol

from acegit.ace.case import Proposal
from acegit.ace.loop import Learner
from acegit.data.sample import Sample
from acegit.errors import AcegitError, GitError, InputError, ModelError
from acegit.evaluate.harness import Harness
from acegit.models.choose import Models
from acegit.models.options import ModelOptions
from acegit.playbook.delta import Vote
from acegit.playbook.redact import Redactor
from acegit.playbook.snapshot import Snapshot
from acegit.serve.database import fork_guard
from acegit.serve.episode_sample import sample_of
from acegit.serve.episodes import Episode, Episodes
from acegit.serve.queue import Queue, Turn
from acegit.store.store import Committed, ScopeRemoved, Store
from acegit.text import counted, one_line

Notify = Callable[[str], None]

GROUP_SIZE = 8
_RECENT_CASES = 100
_PAUSE_SECONDS = 30.0
_GROUPS_BETWEEN_GC = 25
# A child born while git runs would hold git's pipes open, and the write lock with them.
_IN_GIT = fork_guard()


class Paused(AcegitError):
    """Learning must wait, for the next day or for a person. Nothing is wrong."""


class Destination(Protocol):
    """The branch that takes what is learned."""

    @property
    def store(self) -> Store: ...

    def scoped(self, scope: str) -> "Destination":
        """Return the same branch, for the lessons of one scope."""

    def current(self) -> Snapshot:
        """Return the playbook to learn from. Raises Paused, or ScopeRemoved."""

    def has_learned(self, key: str, book: Snapshot, *, retried: bool) -> bool: ...

    def land_group(
        self, proposals: Mapping[str, Proposal], seen: Snapshot
    ) -> list[Committed | None]:
        """Commit each proposal whose key is not learned yet, so that a kill cannot lose it."""


class _Taken(NamedTuple):
    turn: Turn
    episode: Episode
    sample: Sample


class Learning:
    """Takes a playbook's episodes from the queue to the review branch."""

    def __init__(
        self,
        queue: Queue,
        destination: Destination,
        choice: ModelOptions,
        notify: Notify,
        warn: Notify,
        daily_tokens: int | None = None,
        require_allowed: Callable[[], None] = lambda: None,
    ) -> None:
        """`require_allowed` is asked before each group, and may raise Paused."""
        self._require_allowed = require_allowed
        self._queue = queue
        self._destination = destination
        self._choice = choice
        self._notify = notify
        self._warn = warn
        self._daily_tokens = daily_tokens
        self._models: tuple[object, Models] | None = None
        # A store remembers the last commit that it read, and episodes name older ones.
        self._history = Store(destination.store.git, destination.store.name)
        self._groups = 0

    def learn_group(self) -> bool:
        """Learn the next group, and return whether there was one. Raises Busy."""
        if not self._queue.has_due():
            return False
        with self._queue.database.exclusive(f"learner-{self._queue.playbook}"):
            try:
                self._require_allowed()
                size = self._affordable()
                with _IN_GIT:
                    book = self._destination.current()
            except AcegitError as error:
                self._queue.pause(_PAUSE_SECONDS, _cause(error))
                raise
            turns = self._queue.take(size)
            failures: dict[Turn, Exception] = {}
            for scope, some in self._by_scope(turns).items():
                try:
                    failures |= self._learn_scope(book, scope, some)
                except Exception as error:  # Whatever one group sets off, the others must go on.
                    failures |= dict.fromkeys(some, error)
            self._queue.finish([turn for turn in turns if turn not in failures])
            self._record(failures)
        if self._groups % _GROUPS_BETWEEN_GC == 0:
            with _IN_GIT:
                self._destination.store.gc()
        self._groups += 1
        return True

    def _affordable(self) -> int:
        """Return how many episodes today's tokens are enough for, at today's cost of one."""
        if self._daily_tokens is None:
            return GROUP_SIZE
        today = self._queue.totals_today()
        each = today["tokens"] / max(today["learned"], 1)
        left = self._daily_tokens - today["tokens"]
        if left < max(each, 1):
            raise Paused(f"today's {self._daily_tokens:,} tokens are spent, until 00:00 UTC")
        if not each:
            return 1
        return min(GROUP_SIZE, int(left / each))

    def _by_scope(self, turns: Sequence[Turn]) -> dict[str | None, dict[Turn, Episode]]:
        """Group the episodes, since no prompt may hold those of two scopes."""
        groups: dict[str | None, dict[Turn, Episode]] = {}
        for turn in turns:
            episode = Episodes(self._queue.database).get(turn.id)
            if episode and episode.due is not None:
                groups.setdefault(episode.scope, {})[turn] = episode
        return groups

    def _learn_scope(
        self, shared: Snapshot, scope: str | None, episodes: Mapping[Turn, Episode]
    ) -> dict[Turn, Exception]:
        if scope is None:
            return self._learn(self._destination, shared, episodes)
        destination = self._destination.scoped(scope)
        try:
            with _IN_GIT:
                book = destination.current()
        except ScopeRemoved:
            self._notify(f"not learned: {counted(len(episodes), 'episode')} of a removed scope")
            return {}
        return self._learn(destination, book, episodes)

    def _learn(
        self, destination: Destination, book: Snapshot, episodes: Mapping[Turn, Episode]
    ) -> dict[Turn, Exception]:
        """Learn and commit the episodes, and return those that failed."""
        failures: dict[Turn, Exception] = {}
        group: dict[str, _Taken] = {}
        for turn, episode in episodes.items():
            try:
                key, sample = sample_of(self._queue.database, episode)
            except AcegitError as error:
                failures[turn] = error
                continue
            with _IN_GIT:
                if not destination.has_learned(key, book, retried=turn.tries > 0):
                    group[key] = _Taken(turn, episode, sample)
        if not group:
            return failures

        proposals = {}
        samples = {key: taken.sample for key, taken in group.items()}
        for key, result in self._propose(book, samples).items():
            taken = group[key]
            if isinstance(result, AcegitError):
                failures[taken.turn] = result
            elif self._queue.is_current(taken.turn):
                with _IN_GIT:
                    proposals[key] = self._as_seen_by(taken, result, book)
        if proposals:
            with _IN_GIT:
                landed = destination.land_group(proposals, book)
            for key, commit in zip(proposals, landed, strict=True):
                if commit:
                    told = "; ".join([commit.change.subject, *commit.change.notices])
                    self._notify(f"learned {group[key].sample.place}: {Redactor().text(told)}")
        return failures

    def _propose(
        self, book: Snapshot, samples: Mapping[str, Sample]
    ) -> dict[str, Proposal | AcegitError]:
        cases = self._with_recent(list(samples.values()))
        with _IN_GIT:
            models = self._models_for(book)
            harness = Harness.plain(models, book)
        # A local server answers one call at a time, and the others would only time out.
        workers = GROUP_SIZE if models.hosted else 1
        before = models.usage
        try:
            return Learner(harness, models, cases).learn_from(book, samples, workers)
        finally:
            self._queue.spend((models.usage - before).tokens)

    def _with_recent(self, group: Sequence[Sample]) -> list[Sample]:
        """Add the last episodes of the group's scope, for the learner to compare the group with."""
        database = self._queue.database
        cases = {sample.digest: sample for sample in group}
        scope = group[0].scope or None
        for episode in Episodes(database).recent(self._queue.playbook, scope, _RECENT_CASES):
            # One that cannot be read is reported in its own turn.
            with suppress(InputError):
                _, sample = sample_of(database, episode)
                cases.setdefault(sample.digest, sample)
        return list(cases.values())

    def _as_seen_by(self, taken: _Taken, proposal: Proposal, book: Snapshot) -> Proposal:
        """Drop the votes on texts that the episode was not shown."""
        # Without a source of its own, the key in the record names an outcome.
        delta = replace(proposal.delta, source=taken.sample.source)
        if taken.episode.commit is None:
            return proposal._replace(delta=delta)
        unseen = book.bullets.keys() - self._shown(taken.episode, book)
        operations = []
        for op in delta.operations:
            bullet = book.find(op.bullet_id) if isinstance(op, Vote) and op.increment else None
            if bullet is None or bullet.id not in unseen:
                operations.append(op)
        return proposal._replace(delta=replace(delta, operations=tuple(operations)))

    def _shown(self, episode: Episode, book: Snapshot) -> set[str]:
        """Return the bullets of `book` that still say what the episode was shown."""
        try:
            then = self._history.read(episode.commit or "").in_scope(episode.scope)
        except AcegitError as error:
            self._warn(f"episode {episode.id} has no votes: {error}")
            return set()
        shown = set()
        for bullet_id in then.bullets.keys() & episode.bullets:
            fold = book.folded.get(bullet_id)
            now = fold.bullet if fold else book.bullets.get(bullet_id)
            survivor = book.find(bullet_id)
            if now and survivor and now.content == then.bullets[bullet_id].content:
                shown.add(survivor.id)
        return shown

    def _record(self, failures: Mapping[Turn, Exception]) -> None:
        for turn, error in failures.items():
            self._warn(f"{turn.id} stays in the queue: {_cause(error)}")
            self._queue.fail(turn, _cause(error))
        for error in failures.values():
            if isinstance(error, ModelError | GitError):
                self._queue.pause(_PAUSE_SECONDS, _cause(error))
                return

    def _models_for(self, book: Snapshot) -> Models:
        settings = book.settings
        wanted = settings.models, settings.model_settings, settings.small
        if self._models is None or self._models[0] != wanted:
            config = self._destination.store.git.config
            self._models = wanted, Models.choose(self._choice, book.settings, config)
        return self._models[1]


def _cause(error: Exception) -> str:
    cause = str(error) if isinstance(error, AcegitError) else repr(error)
    return one_line(Redactor().text(cause[:5000]), 500)
