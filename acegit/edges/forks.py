"""Servers fork their workers, and a child inherits every lock and open file as it stands."""

import os
import threading


def fork_guard() -> threading.Lock:
    """A lock that a fork waits for, so that no child is born in the middle of what it guards.

    Import first whatever the guarded code uses: the hooks of a fork run newest first, and
    `filelock` and `logging` freeze themselves in theirs.
    """
    lock = threading.Lock()
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(
            before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release
        )
    return lock
