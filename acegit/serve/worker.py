"""The thread that learns a playbook's episodes. Of all that share a queue, one learns at a time."""

import math
import threading
import time
from collections.abc import Callable

from acegit.errors import AcegitError
from acegit.serve.database import Busy
from acegit.serve.learner import Learning, Notify

_IDLE_SECONDS = 0.5
_SECONDS_AFTER_ERROR = 5.0


class QueueWorker:
    def __init__(
        self, learning: Learning, warn: Notify, hourly: Callable[[], None] = lambda: None
    ) -> None:
        self._learning = learning
        self._warn = warn
        self._hourly = hourly
        self._wake = threading.Event()
        self._stopping = threading.Event()
        self._starting = threading.Lock()
        self._thread = threading.Thread(target=self._run, name="acegit-learner", daemon=True)

    def wake(self) -> None:
        with self._starting:
            if self._thread.ident is None:
                self._thread.start()
        self._wake.set()

    def stop(self, timeout: float | None = None) -> None:
        """Stop once the current group is learned."""
        self._stopping.set()
        self._wake.set()
        if self._thread.is_alive():
            self._thread.join(timeout)

    def _run(self) -> None:
        last_hourly = -math.inf
        problem = ""
        while not self._stopping.is_set():
            self._wake.clear()
            try:
                if time.monotonic() - last_hourly > 3600:
                    self._hourly()
                    last_hourly = time.monotonic()
                learned = self._learning.learn_group()
            except Busy:
                # Another process is learning, and will find our episodes too.
                self._stopping.wait(_IDLE_SECONDS)
            except (AcegitError, OSError) as error:
                if str(error) != problem:
                    self._warn(f"learning is paused: {error}")
                problem = str(error)
                self._stopping.wait(_SECONDS_AFTER_ERROR)
            else:
                problem = ""
                if not learned:
                    self._wake.wait(_IDLE_SECONDS)
