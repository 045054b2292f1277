"""How many calls one server gets at a time: halved when it answers 429, then raised by one."""

import math
import threading
import time
from collections.abc import Callable

from acegit.models.response import ServerResponse

USUAL_WAIT = 1.0


class RateLimiter:
    """Shared by every thread, so that what the server tells one of them holds for all."""

    def __init__(self, longest_wait: float) -> None:
        self._longest_wait = longest_wait
        self._changed = threading.Condition()
        self._limit = math.inf
        self._busy = 0
        self._cuts = 0
        self._resume = 0.0
        self._closed: tuple[float, ServerResponse] | None = None

    def send(self, send: Callable[[], ServerResponse]) -> tuple[ServerResponse, bool]:
        """Send a request in its turn. Also return whether our own concurrency caused a 429."""
        with self._changed:
            self._wait_for_turn()
            if self._closed and time.monotonic() < self._closed[0]:
                return self._closed[1], False
            self._busy += 1
            in_flight, cuts = self._busy, self._cuts
        try:
            response = send()
            return response, self._adjust(response, in_flight, cuts)
        finally:
            with self._changed:
                self._busy -= 1
                self._changed.notify_all()

    def _wait_for_turn(self) -> None:
        while True:
            pause = self._resume - time.monotonic()
            if pause > 0:
                self._changed.wait(pause)
            elif self._busy + 1 > self._limit:
                self._changed.wait()
            else:
                return

    def _adjust(self, response: ServerResponse, in_flight: int, cuts: int) -> bool:
        with self._changed:
            if response.status != 429 or response.out_of_credit or response.refuses_input:
                if response.ok:
                    self._limit += 1 / self._limit
                return False
            wait = response.asked_wait
            if wait is not None and wait > self._longest_wait:
                # No call can wait that long. Until then, each gets this refusal without asking.
                self._closed = time.monotonic() + wait, response
                return False
            wait = min(USUAL_WAIT, self._longest_wait) if wait is None else wait
            self._resume = max(self._resume, time.monotonic() + wait)
            in_flight = max(in_flight, self._busy)
            # The calls that were already under way at the last cut tell nothing new.
            if cuts == self._cuts:
                self._limit = max(1, in_flight // 2)
                self._cuts += 1
            return in_flight > 1
