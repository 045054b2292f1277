"""One git remote: its branches, and the forge behind it."""

from dataclasses import dataclass
from functools import cached_property

from acegit.errors import GitError
from acegit.review.forge.address import Address, parse_remote, without_login
from acegit.review.forge.client import Forge
from acegit.review.forge.http import ForgeError
from acegit.store.git.command import Git


@dataclass(frozen=True)
class Remote:
    git: Git
    name: str

    @classmethod
    def named(cls, git: Git, name: str | None) -> "Remote":
        """Return the remote of this name. Without a name, that is origin or the only one."""
        names = git.text("remote").split()
        name = name or (names[0] if len(names) == 1 else "origin")
        if name not in names:
            advice = f"there are {', '.join(names)}" if names else "add one with `git remote add`"
            raise GitError(f"there is no remote called {without_login(name)}; {advice}")
        return cls(git, name)

    @cached_property
    def address(self) -> Address | None:
        root = self.git.config("acegit.forgeUrl")
        if root and not root.startswith(("https://", "http://")):
            raise GitError("acegit.forgeUrl in git's config must begin with https:// or http://")
        return parse_remote(self.git.text("remote", "get-url", self.name), root)

    def forge(self) -> Forge:
        forge = Forge.at(self.git, self.address) if self.address else None
        if forge is None:
            raise UnknownForge(f"{self.name} is not on GitHub, Gitea or Forgejo")
        return forge

    @cached_property
    def default_branch(self) -> str:
        for line in self._run("ls-remote", "--symref", self.name, "HEAD").splitlines():
            if line.startswith("ref: refs/heads/"):
                return line.split()[1].removeprefix("refs/heads/")
        raise GitError(f"{self.name} has no default branch; push one first, or name it with --base")

    def fetch_branch(self, branch: str) -> str | None:
        """Fetch a branch and return its commit, or None if the remote has no such branch."""
        ref, copy = f"refs/heads/{branch}", f"refs/remotes/{self.name}/{branch}"
        if ref not in self._run("ls-remote", self.name, ref).split():
            return None
        self.fetch(f"+{ref}:{copy}")
        return self.git.resolve(copy)

    def fetch(self, *refspecs: str) -> None:
        """Fetch with all history: a merge base, and what was reverted, may lie anywhere in it."""
        depth = ["--unshallow"] if self.git.shallow else []
        self._run("fetch", "--quiet", "--no-tags", *depth, self.name, *refspecs)

    def branches(self, pattern: str) -> list[str]:
        listed = self._run("ls-remote", self.name, f"refs/heads/{pattern}").split()[1::2]
        return [ref.removeprefix("refs/heads/") for ref in listed]

    def push(self, commit: str, branch: str, replacing: str | None = None) -> None:
        """Fast-forward the branch, or overwrite it if it is still at the commit `replacing`."""
        lease = [f"--force-with-lease=refs/heads/{branch}:{replacing}"] if replacing else []
        self._run("push", "--quiet", *lease, self.name, f"{commit}:refs/heads/{branch}")

    def _run(self, *args: str) -> str:
        try:
            return self.git.text(*args)
        except GitError as error:
            raise GitError(without_login(str(error))) from None


class UnknownForge(ForgeError):
    """The remote is a folder, or a forge whose API acegit does not speak."""
