"""Parts of episodes that wait in memory, until a thread has delivered them."""

import atexit
import logging
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from weakref import WeakSet

from acegit.errors import AcegitError
from acegit.serve.parts import Part

MOST_PARTS = 50_000
MOST_CHARACTERS = 100_000_000
_BATCH = 500
_GATHER_SECONDS = 0.1
_LONGEST_DELAY = 5.0
_SECONDS_AT_EXIT = 5.0
_LOG = logging.getLogger("acegit")


class Outbox:
    """One process's parts. If there are too many, the newest are dropped, with a warning."""

    def __init__(self, send: Callable[[Sequence[Part]], int]) -> None:
        """`send` stores a batch and returns how many parts were refused, or raises AcegitError."""
        self._send = send
        self._parts: deque[tuple[Part, int]] = deque()
        self._characters = 0
        self._added = self._delivered = 0
        self._dropped = 0
        """Since the last flush."""
        self._changed = threading.Condition()
        self._sending = threading.Lock()
        self._thread: threading.Thread | None = None
        self.error: str | None = None
        """Why the last delivery failed."""
        self.process = os.getpid()
        _OUTBOXES.add(self)

    def __len__(self) -> int:
        return len(self._parts)

    def put(self, part: Part) -> None:
        size = _size(part)
        with self._changed:
            if len(self._parts) >= MOST_PARTS or self._characters + size > MOST_CHARACTERS:
                self._dropped += 1
                if self._dropped % 10_000 == 1:
                    _LOG.warning("too much waits to be sent: %s parts dropped", self._dropped)
                return
            self._parts.append((part, size))
            self._characters += size
            self._added += 1
            if self._thread is None:
                self._thread = threading.Thread(target=self._run, name="acegit-send", daemon=True)
                self._thread.start()

    def deliver(self) -> None:
        """Send, in this thread, what waits now. Raises AcegitError."""
        goal = self._added
        with self._sending:
            while self._delivered < goal:
                with self._changed:
                    count = min(len(self._parts), _BATCH)
                    batch = [self._parts[index] for index in range(count)]
                refused = self._send([part for part, _ in batch])
                with self._changed:
                    for _, size in batch:
                        self._parts.popleft()
                        self._characters -= size
                    self._delivered += count
                    self._dropped += refused
                    self._changed.notify_all()

    def flush(self, timeout: float | None) -> bool:
        """Wait until what waits now is delivered, and return whether nothing is late or lost."""
        with self._changed:
            goal = self._added
            is_delivered = self._changed.wait_for(lambda: self._delivered >= goal, timeout)
            dropped = self._dropped
            self._dropped = 0
        return is_delivered and not dropped

    def close(self) -> None:
        """Give what waits a few seconds to leave."""
        self.flush(_SECONDS_AT_EXIT)
        if self._parts:
            _LOG.warning("%s parts of episodes were not stored: %s", len(self), self.error)

    def _run(self) -> None:
        """Deliver until nothing waits. The next part starts a new thread."""
        delay = _GATHER_SECONDS
        while True:
            time.sleep(delay)
            with self._changed:
                if not self._parts:
                    self._thread = None
                    return
            try:
                self.deliver()
            except AcegitError as error:
                if self.error is None:
                    _LOG.warning("episodes wait in memory, and will be sent again: %s", error)
                self.error = str(error)
                delay = min(2 * delay, _LONGEST_DELAY)
            else:
                self.error = None
                delay = _GATHER_SECONDS


_OUTBOXES: WeakSet[Outbox] = WeakSet()


@atexit.register
def _close_all() -> None:
    for outbox in list(_OUTBOXES):
        # A forked child inherits its parent's outbox, but not the thread that empties it.
        if outbox.process == os.getpid():
            outbox.close()


def _size(part: Part) -> int:
    """Return about how much memory a part holds."""
    return sum(len(value) for value in vars(part).values() if isinstance(value, str | tuple))
