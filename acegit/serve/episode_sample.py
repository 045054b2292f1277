"""An episode as the learner takes it."""

from datetime import UTC, datetime

from acegit.data.feedback import Unreadable
from acegit.data.sample import Sample
from acegit.errors import InputError
from acegit.playbook.change import stored_time
from acegit.serve.database import Database
from acegit.serve.episodes import Episode
from acegit.serve.outcome import outcome_key
from acegit.serve.spans import trace_of


def sample_of(database: Database, episode: Episode) -> tuple[str, Sample]:
    """Return a complete episode's key in the ledger, and its trace. Raises InputError."""
    place = episode.outcome_key or f"episode {episode.id}"
    if episode.output is None:
        try:
            trace = trace_of(database, episode.id)
        except Unreadable as error:
            raise InputError(place, None, f"its spans cannot be read: {error}") from None
    else:
        trace = Sample(episode.trace_task or "", output=episode.output, policy=episode.policy or "")
    task = trace.input or episode.task
    if not task:
        raise InputError(place, None, "neither its start nor its trace has a task")
    source = episode.source or ""
    if not source and not episode.outcome_key:
        source = place
    happened = datetime.fromtimestamp(episode.started or episode.traced or 0, UTC)
    sample = Sample(
        task,
        output=trace.output or "",
        feedback=episode.feedback,
        score=episode.score,
        place=place,
        source=source,
        policy=trace.policy,
        time=stored_time(happened),
        scope=episode.scope or "",
    )
    return episode.outcome_key or outcome_key(sample), sample
