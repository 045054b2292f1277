"""Moving a branch: by compare-and-swap, or by a fast-forward where it is checked out."""

import random
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from acegit.errors import GitError
from acegit.store.git.checkout import HalfWritten, fast_forward
from acegit.store.git.command import Git

_PATIENCE = 600
_LOCK_PATIENCE = 8
_UNFINISHED = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}


def advance(git: Git, branch: str | None, build: Callable[[str | None], str | None]) -> str | None:
    """Move `branch` (None is HEAD) to the commit that `build` makes from its tip.

    If someone else moves it first, `build` runs again on the new tip.
    """
    branch = branch or git.current_branch()
    ref = f"refs/heads/{branch}" if branch else "HEAD"
    if branch and (branch.startswith("-") or branch == "HEAD" or not _well_formed(git, ref)):
        raise GitError(f"{branch!r} is not a valid branch name")
    with write_lock(git):
        while True:
            checkout = _checkout_of(git, branch)
            tip = git.find(ref)
            commit = build(tip)
            if commit is None or _move(git, checkout, ref, tip, commit):
                return commit


def _well_formed(git: Git, ref: str) -> bool:
    plain = all(part.replace("-", "").replace("_", "").isalnum() for part in ref.split("/"))
    return plain or git.try_run("check-ref-format", ref) is not None


@contextmanager
def write_lock(git: Git) -> Iterator[None]:
    """Keep other writers out: two fast-forwards at once can corrupt a work tree's index."""
    from filelock import FileLock, Timeout

    git.state.mkdir(exist_ok=True)
    try:
        with FileLock(git.state / "write.lock").acquire(_PATIENCE, poll_interval=0.02):
            yield
    except Timeout as error:
        raise GitError(f"another acegit has been writing here for {_PATIENCE} s") from error


def _move(git: Git, checkout: Git | None, ref: str, tip: str | None, commit: str) -> bool:
    deadline = time.monotonic() + _LOCK_PATIENCE
    while True:
        try:
            if checkout is None:
                git.run("update-ref", "-m", "acegit", ref, commit, tip or "", to_the_end=True)
            elif git.find(ref) != tip or _head(checkout) != ref:
                return False
            else:
                fast_forward(checkout, tip, commit)
            return True
        except HalfWritten:
            raise
        except GitError as error:
            now = git.find(ref)
            if now != tip:
                return now is not None and git.is_ancestor(commit, now)
            if ".lock" not in str(error):
                raise GitError(f"nothing was changed, because git refused:\n{error}") from error
            if time.monotonic() > deadline and not _clear_dead_lock(git, ref):
                raise
            time.sleep(random.uniform(0.02, 0.2))


def _head(checkout: Git) -> str:
    branch = checkout.current_branch()
    return f"refs/heads/{branch}" if branch else "HEAD"


def _clear_dead_lock(git: Git, ref: str) -> bool:
    """Delete the lock of a run's branch. Git holds one only briefly, so it is from a crash."""
    lock = git.common_dir / f"{ref}.lock"
    if not ref.startswith("refs/heads/ace/") or not lock.exists():
        return False
    lock.unlink(missing_ok=True)
    return True


def _checkout_of(git: Git, branch: str | None) -> Git | None:
    """Return the work tree that has the branch checked out. Raise if git is busy with it."""
    linked = sorted(git.common_dir.glob("worktrees/*"))
    for folder in (git.common_dir, *linked):
        for name in ("rebase-merge/head-name", "rebase-apply/head-name"):
            if (folder / name).exists() and (folder / name).read_text() == f"refs/heads/{branch}\n":
                raise GitError(f"{branch} is being rebased; finish or abort that first")
    checkout = None
    if git.root and (branch is None or branch == git.current_branch()):
        checkout = git
    elif linked:
        for block in git.text("worktree", "list", "--porcelain").split("\n\n"):
            lines = block.split("\n")
            path = Path(lines[0].removeprefix("worktree "))
            if f"branch refs/heads/{branch}" in lines and path.is_dir():
                checkout = Git.open(path)
    for name, work in _UNFINISHED.items():
        if checkout and (checkout.git_dir / name).exists():
            raise GitError(f"a {work} is in progress in {checkout.root}; finish or abort it first")
    return checkout
