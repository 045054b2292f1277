"""Cut a session into episodes: the few steps that led up to a piece of feedback.

An episode ends with its feedback and depends on nothing later. So when a log grows, the episodes
that it had stay as they were.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from acegit.data.sessions.commands import FailedCommand, is_lookup
from acegit.data.sessions.corrections import is_correction, only_resumes
from acegit.data.sessions.events import LogEvent
from acegit.text import shorten

Cause = Literal["correction", "interruption", "refusal", "recovery"]

_STEPS = 8
_OPEN_CALLS = 50
# Far more than is sent, so that no secret near a text's ends is cut before it is redacted.
_LONGEST_TEXT = 12_000
_SHORTEST_REQUEST = 20
# A "commit it" often comes between an edit and the complaint about it.
_MESSAGES_ON_AN_EDIT = 2


class Episode(NamedTuple):
    cause: Cause
    request: str
    """What the person had asked for."""
    steps: tuple[LogEvent, ...]
    last: LogEvent
    """The person's words, a refusal without any, or the result of the command that worked."""
    is_likely: bool = True
    """False for a message whose wording shows no correction. A model may still find one in it."""


def cut(events: Iterable[LogEvent]) -> Iterator[Episode]:
    cutter = _Cutter()
    for event in events:
        yield from cutter.take(event._replace(text=shorten(event.text, _LONGEST_TEXT)))


class _Cutter:
    def __init__(self) -> None:
        self.request = ""
        self.steps: deque[LogEvent] = deque(maxlen=_STEPS)
        self.calls: dict[str, LogEvent] = {}
        self.has_acted = False
        """Whether the agent has done anything since the person last spoke."""
        self.messages_since_edit = _MESSAGES_ON_AN_EDIT
        self.halt: LogEvent | None = None
        """A refusal or an interruption that waits for the person's reason."""
        self.failure: FailedCommand | None = None

    def take(self, event: LogEvent) -> Iterator[Episode]:
        if event.kind == "person":
            yield from self._hear(event)
        elif event.kind == "stopped":
            self.halt = self.halt or (event if self.has_acted else None)
        elif event.kind == "refused":
            yield from self._refused(event)
        elif event.kind in ("worked", "failed"):
            yield from self._result(event)
        elif event.kind != "start":
            self._act(event)

    def _hear(self, said: LogEvent) -> Iterator[Episode]:
        halt = self.halt
        self.halt = None
        self.failure = None
        cause: Cause | None = None
        if halt and halt.kind == "refused" and only_resumes(said.text):
            yield self._episode("refusal", halt)
        elif halt and not only_resumes(said.text):
            cause = "refusal" if halt.kind == "refused" else "interruption"
        elif self.steps and self._corrects(said):
            cause = "correction"
        if cause:
            yield self._episode(cause, said)
        elif self.steps and not self._is_repeat(said) and not said.text.startswith("/"):
            yield self._episode("correction", said)._replace(is_likely=False)
        if not self.request or (not cause and len(said.text) >= _SHORTEST_REQUEST):
            self.request = said.text
        if self.steps:
            self.steps.append(said)
        self.has_acted = False
        self.messages_since_edit += 1

    def _corrects(self, said: LogEvent) -> bool:
        after_edit = self.messages_since_edit < _MESSAGES_ON_AN_EDIT
        return not self._is_repeat(said) and is_correction(said.text, after_edit=after_edit)

    def _is_repeat(self, said: LogEvent) -> bool:
        return self.steps[-1].kind == "person" and self.steps[-1].text == said.text

    def _refused(self, refusal: LogEvent) -> Iterator[Episode]:
        call = self.calls.pop(refusal.call, None)
        # The other calls of a batch are refused with the first, for the same reason.
        if not self.has_acted or (self.halt and self.halt.kind == "refused" and not refusal.text):
            return
        if call and call not in self.steps:
            self.steps.append(call)
        self.steps.append(refusal._replace(text=""))
        self.halt = None if refusal.text else refusal
        if refusal.text:
            yield self._episode("refusal", refusal)
            self.has_acted = False

    def _act(self, event: LogEvent) -> None:
        self.has_acted = True
        self.steps.append(event)
        if event.kind != "agent":
            self.calls[event.call] = event
            if len(self.calls) > _OPEN_CALLS:
                del self.calls[next(iter(self.calls))]
        if event.kind == "edit":
            self.messages_since_edit = 0
            # A test that passes once the code is changed tells of this task only.
            self.failure = self.failure if self.failure and self.failure.is_misuse else None

    def _result(self, result: LogEvent) -> Iterator[Episode]:
        call = self.calls.pop(result.call, None)
        is_command = call is not None and call.kind == "command" and not is_lookup(call.text)
        # What the agent read is left out: it is long, and the likeliest place for a secret.
        if is_command or result.kind == "failed":
            self.steps.append(result)
        if call is None or not is_command:
            return
        if self.halt and self.halt.kind == "refused" and call.origin.line > self.halt.origin.line:
            # The agent went on by itself, so no reason will come.
            yield self._episode("refusal", self.halt)
            self.halt = None
        failure = None if self.failure and self.failure.is_stale else self.failure
        if failure and result.kind == "worked" and failure.is_mended_by(call.text):
            steps = (failure.command, failure.result, *failure.since, call, result)
            yield Episode("recovery", self.request, steps, result)
            failure = None
        elif failure:
            failure.since += [call, result]
        elif result.kind == "failed":
            failure = FailedCommand(call, result)
        self.failure = failure

    def _episode(self, cause: Cause, last: LogEvent) -> Episode:
        return Episode(cause, self.request, tuple(self.steps), last)
