"""A session's episodes as redacted traces for the learner."""

import json
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import PurePath
from typing import NamedTuple

from acegit.data.sample import Sample
from acegit.data.sessions.episodes import Episode, cut
from acegit.data.sessions.events import LogEvent
from acegit.data.sessions.log import Log, Tool, records, tool_of
from acegit.data.steps import TraceStep, transcribe
from acegit.playbook.redact import Redactor
from acegit.text import counted, one_line, printable, short_hash, shorten

POLICY = (
    "This is part of a coding agent's session in one repository. Only a rule that will hold for "
    "later tasks in this repository is a lesson: a command, a tool, a convention, or how the user "
    "wants work done. The state of this one task is no lesson; if there is no such rule, add none."
)
_SPEAKERS = {
    "person": "user",
    "agent": "assistant",
    "worked": "tool result",
    "failed": "tool error",
    "refused": "tool error",
}
_AGENT_STEPS = ("agent", "command", "edit", "call")
_FEEDBACK = {
    "correction": "The user corrected the agent",
    "interruption": "The user interrupted the agent",
    "refusal": "The user refused the tool call",
}
# In characters.
_WIDTHS = {"worked": 150, "call": 200}
_STEP = 400
_REQUEST = 600
_WORDS = 1500
_COLOURS = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_UUID_LENGTH = 32


class FollowUp(NamedTuple):
    """What a person wrote once the agent had begun, redacted. It may be a correction."""

    message: str
    last_step: str
    interrupted: bool
    sounds_like_correction: bool
    """Going by its wording."""


@dataclass(frozen=True)
class SessionSample(Sample):
    """An episode. Its key comes from its place in the session, not from what is shown of it."""

    key: str = ""
    folder: str = ""
    """Where the agent was working, if the log says."""
    follow_up: FollowUp | None = None
    """The message, if this episode counts only when that corrects the agent."""

    @property
    def digest(self) -> str:
        return self.key


def follow_up_of(sample: Sample) -> FollowUp | None:
    return sample.follow_up if isinstance(sample, SessionSample) else None


def is_likely(sample: Sample) -> bool:
    """Return False for an episode whose message does not sound like a correction."""
    follow_up = follow_up_of(sample)
    return not follow_up or follow_up.sounds_like_correction


def read_log(log: Log, tool: Tool, name: str, notify: Callable[[str], None]) -> list[SessionSample]:
    """Return a log's episodes in order, unlikely ones too. `name` names the file in messages."""
    first = count = 0

    def skipped(line: int) -> None:
        nonlocal first, count
        first = first or line
        count = count + 1

    episodes = cut(tool.events(records(log, name, skipped=skipped)))
    samples = [_sample(episode, tool, name) for episode in episodes]
    if count:
        notify(
            f"{name}, line {first}: left out {counted(count, 'record')} "
            "(unfinished, not JSON, or over 20 MB)"
        )
    return samples


def read_named_log(
    log: Log, name: str, notify: Callable[[str], None], *, unlikely: bool = False
) -> list[Sample] | None:
    """Return the episodes of a file that the user named, or None if it is no session log."""
    tool = tool_of(log)
    if not tool:
        return None
    samples = [one for one in read_log(log, tool, name, notify) if unlikely or is_likely(one)]
    if not samples:
        notify(f"{name}: nothing in this {tool.name} session was corrected, refused or retried")
    return [*samples]


def first_likely(samples: list[Sample], limit: int | None) -> list[Sample]:
    """Return the first `limit` likely samples, with the unlikely ones that come before the next."""
    places = [place for place, sample in enumerate(samples) if is_likely(sample)]
    if limit is None or len(places) <= limit:
        return samples
    return samples[: places[limit]]


def without_copies(samples: Iterable[Sample]) -> list[Sample]:
    """Keep each episode once: a resumed session repeats its past in a new file."""
    seen: set[str] = set()
    kept = []
    for sample in samples:
        if isinstance(sample, SessionSample):
            if sample.key in seen:
                continue
            seen.add(sample.key)
        kept.append(sample)
    return kept


def _sample(episode: Episode, tool: Tool, name: str) -> SessionSample:
    last = episode.last
    origin = episode.last.origin

    def clean(text: str, width: int) -> str:
        if len(origin.folder) > 1:
            text = re.sub(rf"{re.escape(origin.folder)}(?![\w.-])", ".", text)
        return shorten(Redactor().text(printable(_COLOURS.sub("", text))), width)

    def step(event: LogEvent) -> TraceStep:
        text = clean(event.text, _WIDTHS.get(event.kind, _STEP))
        text = {"command": f"shell({text})", "refused": "refused"}.get(event.kind, text)
        return TraceStep(_SPEAKERS.get(event.kind, "tool call"), text or "(nothing)")

    if episode.cause == "recovery":
        failed, worked = (clean(episode.steps[at].text, _STEP) for at in (0, -2))
        feedback = f"This command failed: {failed}\nThen this one worked: {worked}"
    else:
        words = f" and said: {clean(last.text, _WORDS)}" if last.text else "."
        feedback = _FEEDBACK[episode.cause] + words
    follow_up = None
    if episode.cause in ("correction", "interruption"):
        acts = [event for event in episode.steps if event.kind in _AGENT_STEPS]
        last_step = step(acts[-1]).text if acts else ""
        interrupted = episode.cause == "interruption"
        follow_up = FollowUp(clean(last.text, _WORDS), last_step, interrupted, episode.is_likely)
    session = one_line(origin.session or PurePath(name).stem, 100)
    is_unique = len(origin.record) >= _UUID_LENGTH
    position = [origin.record] if is_unique else [session, origin.record or origin.line]
    key = short_hash(json.dumps([*position, origin.time, last.call, last.text]))
    return SessionSample(
        clean(episode.request, _REQUEST) or "(The log does not hold the request.)",
        output=transcribe([step(event) for event in episode.steps]),
        feedback=feedback,
        score=0.0,
        place=f"{name}, line {origin.line}",
        source=f"{tool.name} session {session}",
        policy=POLICY,
        task_id=key,
        time=origin.time,
        key=key,
        folder=origin.folder,
        follow_up=follow_up,
    )
