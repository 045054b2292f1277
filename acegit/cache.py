"""JSON under the git directory that can be deleted, or be unwritable, at any time."""

import contextlib
import json
import os
import threading
import zlib
from pathlib import Path
from typing import Any

# Raise the number whenever a file would be read differently than before.
_FOLDER = "cache-4"
# Users have scores and replies that they paid for under this name, so it never changes.
_LASTING_FOLDER = "cache-1"


class Cache:
    def __init__(self, state: Path, name: str, *, lasting: bool = False) -> None:
        """A `lasting` cache holds what was paid for, and is kept across releases."""
        self.folder = state / (_LASTING_FOLDER if lasting else _FOLDER) / name

    def get(self, key: str) -> Any:
        try:
            check, _, data = (self.folder / key).read_bytes().partition(b"\n")
            return json.loads(data) if int(check) == zlib.crc32(data) else None
        except (OSError, ValueError):
            return None

    def put(self, key: str, value: object) -> None:
        data = json.dumps(value, separators=(",", ":")).encode()
        partial = self.folder / f"{key}.{os.getpid()}.{threading.get_ident()}"
        with contextlib.suppress(OSError):
            self.folder.mkdir(parents=True, exist_ok=True)
            partial.write_bytes(b"%d\n%b" % (zlib.crc32(data), data))
            partial.replace(self.folder / key)
