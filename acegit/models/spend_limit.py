"""The most calls and tokens that a run may spend."""

import math
import threading

from acegit.errors import ModelError
from acegit.models.base import Usage
from acegit.options import spell


class LimitReached(ModelError):
    """The run has reached a limit that the user set. Nothing is wrong."""


class SpendLimit:
    """Calls are counted as they start, so never overshoot. Tokens are known only afterwards."""

    def __init__(self, calls: int | None = None, tokens: int | None = None) -> None:
        self._most_calls = calls or math.inf
        self._most_tokens = tokens or math.inf
        self.calls = self.tokens = 0
        self._lock = threading.Lock()

    def start_call(self) -> None:
        """Count a call that is about to be made. Raises LimitReached."""
        with self._lock:
            self._require(self.calls < self._most_calls, self.tokens < self._most_tokens)
            self.calls += 1

    def end_call(self, usage: Usage) -> None:
        """Count its tokens, and the further calls that an agent made within it."""
        with self._lock:
            self.calls += usage.calls - 1
            self.tokens += usage.tokens

    def affords(self, wanted: int, each: tuple[float, float], besides: tuple[float, float]) -> int:
        """How many of `wanted` samples can be finished, from costs in (calls, tokens).

        Raises LimitReached if none can. With no tokens to go by, one goes ahead to find out.
        """
        by_calls = (self._most_calls - self.calls - besides[0]) / max(each[0], 1)
        by_tokens = (self._most_tokens - self.tokens - besides[1]) / max(each[1], 1)
        self._require(by_calls >= 1, by_tokens >= 1)
        if not each[1] and self._most_tokens < math.inf:
            return 1
        return int(min(wanted, by_calls, by_tokens))

    def _require(self, has_calls: bool, has_tokens: bool) -> None:
        if not has_calls:
            raise LimitReached(f"{spell('max_calls', self._most_calls)} allows no more")
        if not has_tokens:
            raise LimitReached(f"{spell('max_tokens', self._most_tokens)} allows no more")
