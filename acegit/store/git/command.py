"""The one module that runs git.

It uses GitPython's command layer only: the object layer fails on SHA-256, reftable and index v4,
and is not thread-safe.
"""

import os
import re
import subprocess
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from acegit.errors import GitError

try:
    from git.cmd import Git as _Command
except ImportError as error:
    raise GitError("acegit needs git, and there is none on the PATH") from error

# Hooks inherit these. They describe the hook's repository, which may not be the one we were given.
_LOCATORS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")


class NoRepository(GitError):
    pass


class Git:
    def __init__(
        self, root: Path | None, git_dir: Path, common_dir: Path, env: Mapping[str, str]
    ) -> None:
        self.root = root
        """The top of the work tree; None in a bare repository."""
        self.git_dir = git_dir
        self.common_dir = common_dir
        self.state = common_dir / "acegit"
        """acegit's own folder: caches, locks and queues. Git never commits or pushes it."""
        self._env = env
        self._command = _Command(root or git_dir)

    @classmethod
    def open(cls, path: str | os.PathLike[str]) -> "Git":
        folder = Path(path).absolute()
        if not folder.is_dir():
            raise NoRepository(f"there is no folder {folder}")
        asked = ("--absolute-git-dir", "--git-common-dir", "--is-inside-work-tree", "--show-cdup")
        found = _outside_any_hook(folder, "rev-parse", *asked)
        if found.returncode and b"not a git repository" in found.stderr:
            raise NoRepository(f"{folder} is not in a git repository; `acegit init NAME` makes one")
        if found.returncode:
            raise GitError(_complaint(found.stderr))
        own, common, inside, up = [*os.fsdecode(found.stdout).split("\n"), ""][:4]
        git_dir = Path(own)
        common_dir = (folder / common).resolve()
        root = (folder.resolve() / up).resolve() if inside == "true" else None
        if root is None and git_dir.name == ".git" and (git_dir / "index").exists():
            root = git_dir.parent
        ours = (git_dir, root or git_dir, git_dir / "index", common_dir)
        inherited = any(name in os.environ for name in _LOCATORS)
        env = dict(zip(_LOCATORS, map(str, ours), strict=True)) if inherited else {}
        return cls(root, git_dir, common_dir, env)

    @classmethod
    def create(cls, folder: Path) -> "Git":
        folder.mkdir(parents=True, exist_ok=True)
        named = _outside_any_hook(folder, "config", "init.defaultBranch").stdout.strip()
        made = _outside_any_hook(folder, "init", "-q", *([] if named else ["-b", "main"]))
        if made.returncode:
            raise GitError(_complaint(made.stderr))
        return cls.open(folder)

    def environment(self, **variables: str) -> "Git":
        """The same repository, with these variables set for its commands."""
        return Git(self.root, self.git_dir, self.common_dir, {**self._env, **variables})

    def run(self, *args: str, stdin: bytes = b"", to_the_end: bool = False) -> bytes:
        """With `to_the_end`, git finishes even if we are killed, and so leaves no lock behind."""
        status, out, err = self._execute(args, stdin, to_the_end)
        if status:
            raise GitError(_complaint(err or out) or f"git {args[0]} exited with {status}")
        return out

    def text(self, *args: str) -> str:
        return self.run(*args).decode(errors="replace").removesuffix("\n")

    def try_run(self, *args: str) -> str | None:
        """The output, or None if git says no."""
        status, out, _ = self._execute(args, b"", False)
        return None if status else out.decode(errors="replace").removesuffix("\n")

    def _execute(
        self, args: tuple[str, ...], stdin: bytes, to_the_end: bool
    ) -> tuple[int, bytes, bytes]:
        handle = self._command.execute(
            [self._command.GIT_PYTHON_GIT_EXECUTABLE, *args],
            istream=subprocess.PIPE,
            as_process=True,
            env=self._env,
            start_new_session=to_the_end,
        )
        assert handle.proc
        try:
            out, err = handle.proc.communicate(stdin)
        except KeyboardInterrupt:
            if to_the_end:
                handle.proc.wait()
            raise
        return handle.proc.returncode, out, err

    def find(self, rev: str) -> str | None:
        if "\0" in rev:
            return None
        return self.try_run("rev-parse", "-q", "--verify", "--end-of-options", f"{rev}^{{commit}}")

    def resolve(self, rev: str) -> str:
        commit = self.find(rev)
        if commit:
            return commit
        if rev == "HEAD":
            raise GitError("the repository has no commit yet; `acegit init NAME` makes a playbook")
        raise GitError(f"there is no branch, tag or commit {rev!r}")

    def current_branch(self) -> str | None:
        ref = self.try_run("symbolic-ref", "-q", "HEAD")
        return ref and ref.removeprefix("refs/heads/")

    def is_ancestor(self, older: str, newer: str) -> bool:
        return older == newer or self.try_run("merge-base", "--is-ancestor", older, newer) == ""

    def merge_base(self, one: str, other: str) -> str:
        base = self.try_run("merge-base", one, other)
        if base:
            return base
        hint = "; this clone is shallow, so run `git fetch --unshallow`" if self.shallow else ""
        raise GitError(f"{one[:12]} and {other[:12]} share no history{hint}")

    @property
    def shallow(self) -> bool:
        return (self.common_dir / "shallow").exists()

    @cached_property
    def partial(self) -> bool:
        """Whether this clone was made with `--filter`, and fetches files as they are read."""
        return any((self.common_dir / "objects/pack").glob("*.promisor"))

    def config(self, key: str) -> str | None:
        return self._config.get(key.lower())

    def config_flag(self, key: str) -> bool:
        return is_true(self.config(key))

    @cached_property
    def _config(self) -> Mapping[str, str]:
        items = (item.partition("\n") for item in self.text("config", "-z", "--list").split("\0"))
        return {key.lower(): value if has_value else "true" for key, has_value, value in items}


def _outside_any_hook(folder: Path, *args: str) -> "subprocess.CompletedProcess[bytes]":
    # GitPython can add to the environment, but not take away from it.
    env = {name: value for name, value in os.environ.items() if name not in _LOCATORS}
    command = [str(_Command.GIT_PYTHON_GIT_EXECUTABLE), *args]
    return subprocess.run(command, cwd=folder, env=env | {"LC_ALL": "C"}, capture_output=True)


def _complaint(output: bytes) -> str:
    lines = output.decode(errors="replace").strip().splitlines()
    told = [line.removeprefix("fatal: ").removeprefix("error: ") for line in lines[:12]]
    return "\n".join(line for line in told if not line.startswith("hint:"))


def is_true(value: str | None) -> bool:
    """Read a boolean of git's config: a word for yes, or a number other than 0."""
    return bool(re.fullmatch("true|yes|on|-?0*[1-9][0-9]*", value or "", re.IGNORECASE))
