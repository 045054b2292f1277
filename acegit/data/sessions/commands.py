"""Follow a failed shell command until the agent finds a way that works."""

import re
from dataclasses import dataclass, field

from acegit.data.sessions.events import LogEvent

_MOST_TRIES = 4
# When one of these fails, that is its answer; when it works, it has mended nothing.
_LOOKUPS = re.compile(
    r"(?:ls|cat|head|tail|grep|rg|find|fd|which|test|\[|diff|wc|echo|pwd|stat|file|tree|nl|sed -n"
    r"|sleep|command -v|git (?:status|diff|log|show|grep|ls-\w+|rev-parse))(?: |$)"
)
_MOVES = re.compile(r"^(?:cd [^&;\n]+(?:&&|;)\s*)+")
_MISUSE = re.compile(
    r"command not found|: not found|not recognized as|missing script|no rule to make target"
    r"|unknown (?:command|flag|option|task)|unrecognized (?:argument|option)|no module named",
    re.IGNORECASE,
)


@dataclass
class FailedCommand:
    """A command that failed, and the calls and results since."""

    command: LogEvent
    result: LogEvent
    since: list[LogEvent] = field(default_factory=list)

    @property
    def is_misuse(self) -> bool:
        """Whether the command itself was wrong, not the code that it ran."""
        return bool(_MISUSE.search(self.result.text))

    @property
    def is_stale(self) -> bool:
        return len(self.since) >= 2 * _MOST_TRIES

    def is_mended_by(self, command: str) -> bool:
        """Return whether a command that worked does the job of the one that failed."""
        if command == self.command.text:
            # With nothing run between, it was luck.
            return any(event.kind == "worked" for event in self.since)
        if self.is_misuse:
            # After an install, the command itself is still to come.
            return not re.search(r"\b(?:install|add|sync|ci)\b", command)
        before = _words(self.command.text)
        after = _words(command)
        old = set(before)
        new = set(after)
        if 2 * len(old & new) < max(min(len(old), len(new)), len(old | new) / 2):
            return False
        # The same program with other operands is the agent's next job.
        other_flags = any(word.startswith("-") for word in old ^ new)
        return old < new or before[:1] != after[:1] or other_flags


def is_lookup(command: str) -> bool:
    return bool(_LOOKUPS.match(_MOVES.sub("", command)))


def _words(command: str) -> list[str]:
    run = re.sub(r"\| *(?:head|tail|grep)\b.*", "", _MOVES.sub("", command))
    return [word for word in run.split() if word not in ("2>&1", "|", "&&", "git")]
