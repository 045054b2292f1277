"""Fast-forward a checked-out branch, and take back what git wrote if it stops halfway."""

import contextlib
import os
from pathlib import Path

from acegit.errors import GitError
from acegit.store.git import objects
from acegit.store.git.command import Git
from acegit.store.git.objects import Edit

_FAST_FORWARD = (
    *("-c", "gc.auto=0", "-c", "maintenance.auto=false", "merge", "--quiet", "--ff-only"),
    *("--no-autostash", "--no-squash", "--no-verify-signatures", "--no-overwrite-ignore"),
)


class HalfWritten(GitError):
    """The branch did not move, and the work tree could not be put back."""


def fast_forward(git: Git, tip: str | None, commit: str) -> None:
    """Move HEAD from `tip` to `commit`, with the index and the work tree, or change nothing.

    Git refuses before it writes if the user's work is in the way. So a file that differs after
    a failure, such as a full disk, is one that git wrote, and held nothing of the user's.
    """
    root = git.root
    assert root
    if tip:
        edits = objects.edits(git, tip, commit)
    else:
        edits = [Edit(p, None, item) for p, item in objects.listing(git, commit, deep=True).items()]
    before = [_signature(root / edit.path) for edit in edits]
    try:
        git.run(*_FAST_FORWARD, commit, to_the_end=True)
    except GitError as error:
        written = [
            e for e, was in zip(edits, before, strict=True) if _signature(root / e.path) != was
        ]
        # If another git held the index or moved HEAD, the changes are its own.
        if written and "index.lock" not in str(error) and git.find("HEAD") == tip:
            _put_back(git, root, commit, written, error)
        raise


def _signature(file: Path) -> tuple[int, int, int] | None:
    try:
        found = file.lstat()
    except OSError:
        return None
    return found.st_ino, found.st_size, found.st_ctime_ns


def _put_back(git: Git, root: Path, commit: str, edits: list[Edit], cause: GitError) -> None:
    try:
        # Deleting comes first, because it makes room for the rest.
        for edit in edits:
            (root / edit.path).unlink(missing_ok=True)
            with contextlib.suppress(OSError):
                os.removedirs((root / edit.path).parent)
        # The index has moved only if it was the branch itself that could not be written.
        staged = objects.staged(git)
        moved = {e.path: e.before for e in edits if staged.get(e.path) != e.before}
        if moved:
            objects.update_index(git, moved, len(commit))
        old = "".join(f"{edit.path}\0" for edit in edits if edit.before)
        if old:
            git.run("checkout-index", "-z", "--stdin", stdin=os.fsencode(old), to_the_end=True)
    except (GitError, OSError) as error:
        listed = "".join(f"  {edit.path}\n" for edit in edits[:20])
        raise HalfWritten(
            f"no commit was made, because git failed:\n{cause}\n"
            f"These files may be missing or half written:\n{listed}"
            "When the cause is gone, `git restore --staged --worktree FILE` brings each back."
        ) from error
