"""Whether a ref may have moved, told from git's files in microseconds, without starting git."""

import os
import re
from collections.abc import Iterable

from acegit.store.git.command import Git

# Where git looks for a short name; see gitrevisions(7).
_PLACES = (
    "{}",
    "refs/{}",
    "refs/tags/{}",
    "refs/heads/{}",
    "refs/remotes/{}",
    "refs/remotes/{}/HEAD",
)
_PER_WORK_TREE = re.compile(r"[^/]*$|refs/(?:bisect|worktree|rewritten)/")
_LONGEST_CHAIN = 5


class RefFiles:
    def __init__(self, git: Git, revs: Iterable[str], folder: str | None = None) -> None:
        """`folder`, such as `refs/heads/ace`, adds whatever refs are directly in it."""
        self._own = str(git.git_dir)
        self._common = str(git.common_dir)
        names = [re.split("[~^]", rev)[0] for rev in revs]
        # `main@{upstream}` and `:/text` depend on more than refs.
        self._opaque = any("@{" in name or ":" in name or "\0" in name for name in names)
        self._refs = [
            self._path(place.format("HEAD" if name == "@" else name))
            for name in names
            for place in (("{}",) if name.startswith("refs/") else _PLACES)
        ]
        self._tables = [f"{home}/reftable/tables.list" for home in {self._own, self._common}]
        self._folder = folder and f"{self._common}/{folder}"

    def state(self) -> object:
        """Equal to an earlier state only if none of the refs has moved since."""
        if self._opaque:
            return object()
        # Contents rather than times: two moves can fall within one tick of the file system's clock.
        loose = [self._follow(path) for path in (*self._refs, *self._tables, *self._listed())]
        # Last, because git writes a ref here before it deletes the loose file.
        try:
            packed = os.stat(f"{self._common}/packed-refs")  # noqa: PTH116
        except OSError:
            return loose
        return loose, packed.st_ino, packed.st_size, packed.st_mtime_ns, packed.st_ctime_ns

    def _listed(self) -> list[str]:
        try:
            return sorted(entry.path for entry in os.scandir(self._folder)) if self._folder else []
        except OSError:
            return []

    def _follow(self, path: str) -> bytes:
        chain = text = _read(path)
        for _ in range(_LONGEST_CHAIN):
            if not text.startswith(b"ref:"):
                break
            text = _read(self._path(os.fsdecode(text[4:].strip())))
            chain += text
        return chain

    def _path(self, ref: str) -> str:
        return f"{self._own if _PER_WORK_TREE.match(ref) else self._common}/{ref}"


def _read(path: str) -> bytes:
    # Most of the places are empty, and asking is cheaper than an exception.
    if not os.access(path, os.R_OK):
        return b""
    try:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            return os.read(descriptor, 8192)
        finally:
            os.close(descriptor)
    except OSError:
        return b""
