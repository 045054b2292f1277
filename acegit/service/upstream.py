"""The remote that the service follows. Fetching moves none of the clone's own branches or tags."""

import threading
import time

from acegit.errors import GitError
from acegit.review.forge.remote import Remote
from acegit.store.git.command import Git

_TAGS = "refs/acegit/tags"
# Nobody is there to type a password, and a stalled connection must not stop the following.
_UNATTENDED = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_HTTP_LOW_SPEED_LIMIT": "1",
    "GIT_HTTP_LOW_SPEED_TIME": "30",
}


class Upstream:
    def __init__(self, git: Git) -> None:
        self.remote = Remote.named(git.environment(**_UNATTENDED), None)
        self.branches = f"refs/remotes/{self.remote.name}"
        """The folder of refs that holds the remote's branches."""
        self.trunk = f"{self.branches}/HEAD"
        self.fetched_at = 0.0
        self.lock = threading.RLock()
        """Held by whoever talks to the remote: two git commands would fight over its refs."""

    def fetch(self) -> None:
        with self.lock:
            refspecs = (f"+refs/heads/*:{self.branches}/*", f"+refs/tags/*:{_TAGS}/*")
            self.remote.fetch("--prune", "--no-write-fetch-head", *refspecs)
            if not self.remote.git.find(self.trunk):
                default = f"{self.branches}/{self.remote.default_branch}"
                self.remote.git.run("symbolic-ref", self.trunk, default)
            self.fetched_at = time.time()

    def ref_of(self, rev: str | None) -> str:
        """Return the local ref that follows the remote's branch or tag, or its default branch."""
        candidates = [self.trunk]
        if rev:
            name = rev.removeprefix(f"{self.remote.name}/")
            candidates = [f"{self.branches}/{name}", f"{_TAGS}/{name}"]
        for ref in candidates:
            if self.remote.git.find(ref):
                return ref
        wanted = f"branch or tag {rev}" if rev else "default branch"
        raise GitError(f"{self.remote.name} has no {wanted}; push it first")

    def tips(self, prefix: str) -> dict[str, str]:
        """Return the commit of each fetched branch whose name begins so, newest first."""
        return tips(self.remote.git, self.branches, prefix)


def tips(git: Git, folder: str, prefix: str) -> dict[str, str]:
    fields = "--format=%(refname) %(objectname)"
    listed = git.text("for-each-ref", "--sort=-committerdate", fields, f"{folder}/{prefix}*")
    return dict(line.removeprefix(f"{folder}/").split(" ") for line in listed.splitlines())
