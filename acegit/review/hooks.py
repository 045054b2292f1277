"""Installing the git hooks, beside whatever hooks are there."""

import re
import shutil
import sysconfig
from collections.abc import Callable
from importlib.resources import files
from pathlib import Path

from acegit.errors import AcegitError
from acegit.store.git.command import Git

_OURS = b"# acegit hook:"
_KEPT = ".before-acegit"
# Hook managers such as husky and overcommit find their work by the name of the running file.
_KNOWS_ITS_NAME = re.compile(rb"\$\{?0|BASH_SOURCE|__file|argv\[0\]|PROGRAM_NAME|lefthook|\x00")
_COMMANDS = {"pre-commit": "acegit check --staged", "pre-push": "acegit check --rev HEAD"}


def install_hooks(git: Git, notify: Callable[[str], None]) -> None:
    """Install both hooks. If another tool owns one's place, install the other and then raise."""
    folder = Path(git.text("rev-parse", "--path-format=absolute", "--git-path", "hooks"))
    if folder.exists() and not folder.is_dir():
        raise AcegitError(f"core.hooksPath is {folder}, which turns hooks off; unset it first")
    folder.mkdir(parents=True, exist_ok=True)
    program = shutil.which("acegit", path=sysconfig.get_path("scripts"))
    if program:
        git.run("config", "--local", "acegit.program", program)
    taken = []
    for name, command in _COMMANDS.items():
        if not _install(git, folder / name, notify):
            taken.append(f"  {folder / name}: have it run `{command}`")
    if taken:
        raise AcegitError(
            "left these as they are, because moving them could break them "
            "(with pre-commit, use the hook ids acegit-check and acegit-check-push):\n"
            + "\n".join(taken)
        )


def _install(git: Git, path: Path, notify: Callable[[str], None]) -> bool:
    present = path.read_bytes() if path.is_file() else b""
    kept = path.with_name(path.name + _KEPT)
    if path.is_symlink():
        return _OURS in present
    if path.exists() and _OURS not in present:
        tracked = git.try_run("ls-files", "--error-unmatch", "--", str(path)) is not None
        if tracked or kept.exists() or _KNOWS_ITS_NAME.search(present):
            return False
        path.rename(kept)
        notify(f"kept the existing {path.name} as {kept.name}; it runs first")
    path.write_bytes(files("acegit").joinpath("assets", "hooks", path.name).read_bytes())
    path.chmod(0o755)
    notify(f"installed {path}")
    return True
