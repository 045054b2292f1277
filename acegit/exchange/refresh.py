"""Keep the files that `exports:` names current, in a commit of their own."""

import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from acegit.errors import AcegitError, InputError
from acegit.exchange.export_block import exact_text, find_block, is_edited
from acegit.exchange.export_file import export_text, export_warnings
from acegit.playbook.change import Change
from acegit.playbook.export_settings import Export
from acegit.playbook.snapshot import Snapshot
from acegit.store.commit_message import commit_message
from acegit.store.git import objects, refs
from acegit.store.git.command import Git
from acegit.store.git.objects import Item
from acegit.store.layers import dependents
from acegit.store.store import Committed, Store
from acegit.text import refuse_if_larger

LARGEST = 50_000_000


class Refreshed(NamedTuple):
    commit: str | None = None
    """None if no file had to change."""
    paths: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    problems: tuple[str, ...] = ()
    """One for each export that was left as it is."""

    def committed(self) -> Committed:
        assert self.commit
        return Committed(self.commit, _change(self.paths))


def _change(paths: Iterable[str]) -> Change:
    return Change(f"Refresh {', '.join(paths)}")


class _Update(NamedTuple):
    committed: str
    in_work_tree: str | None = None
    """Set if the file has uncommitted changes: the same block, with those around it."""


def keep_current(store: Store, notify: Callable[[str], None]) -> tuple[str, ...]:
    """Refresh the exports after a command changed the bullets, and return their paths.

    It never fails, since the command's own work has landed. It does nothing on a run's branch,
    where a changed export would conflict with other runs. The exports of the playbooks that
    extend this one hold its bullets, so they are refreshed too.
    """
    if store.scope:
        return ()
    paths = _keep_current(store, notify)
    for name in dependents(store.git, store.name, "HEAD"):
        paths += _keep_current(Store(store.git, name), notify)
    return paths


def _keep_current(store: Store, notify: Callable[[str], None]) -> tuple[str, ...]:
    try:
        if not store.read().settings.exports:
            return ()
        branch = store.git.current_branch() or ""
        if _is_run(store.git, branch):
            notify(f"{branch} is a run's branch, so the exports are refreshed when it is merged")
            return ()
        done = refresh_exports(store)
    except AcegitError as error:
        notify(f"warning: the exports are stale; run `acegit export`: {error}")
        return ()
    if done.commit:
        notify(f"{done.commit[:12]} Refreshed {', '.join(done.paths)}")
    for warning in (*done.problems, *done.warnings):
        notify(f"warning: {warning}")
    return done.paths


def _is_run(git: Git, branch: str) -> bool:
    """Return whether a branch is named like a run, or was learned on since the default branch."""
    if branch.startswith("ace/"):
        # The refine workflow works on `ace/refine-…` where the default branch takes no push.
        return not branch.startswith("ace/refine-")
    remote = git.try_run("symbolic-ref", "-q", "refs/remotes/origin/HEAD") or ""
    if branch in ("", "main", "master", remote.removeprefix("refs/remotes/origin/")):
        return False
    defaults = [ref for ref in (remote, "refs/heads/main", "refs/heads/master") if git.find(ref)]
    learned = ("rev-list", "-1", "--first-parent", "--grep=^Ace-Model: ", "HEAD", "--not")
    return bool(defaults and git.text(*learned, *defaults, "--"))


def refresh_exports(
    store: Store,
    *,
    uncommitted: bool = False,
    overwrite: bool = False,
    texts: Mapping[str, str] | None = None,
) -> Refreshed:
    """Commit a current block in each export of the current branch.

    Args:
        uncommitted: Also refresh a file with uncommitted changes. Those stay uncommitted.
        overwrite: Also replace a block that was edited by hand.
        texts: By path, the text to start from in place of the file's. It is committed whole.
            Each path must have passed `require_rewritable`.
    """
    git = store.git
    result = Refreshed()

    def build(tip: str | None) -> str | None:
        nonlocal result
        book = store.read_with_rejections(tip or "HEAD")
        updates: dict[str, _Update] = {}
        warnings = []
        problems = []
        for export in book.settings.exports:
            try:
                old = committed_text(git, book.commit, export.path)
                if texts and export.path in texts:
                    text = export_text(book, export, texts[export.path])
                    update = _Update(text, text)
                else:
                    update = _update(git, book, export, old, uncommitted, overwrite)
            except InputError as error:
                problems.append(str(error))
                continue
            warnings += export_warnings(book, export, update.committed)
            if update.committed != old or update.in_work_tree is not None:
                updates[export.path] = update
        files = {path: _stage(git, book.commit, path, update) for path, update in updates.items()}
        before = objects.listing(git, book.commit, *files) if files else {}
        files = {path: item for path, item in files.items() if item != before.get(path)}
        commit = None
        if files:
            message = commit_message(store.name, _change(files))
            tree = objects.build_tree(git, book.commit, files)
            commit = objects.build_commit(git, tree, [book.commit], message)
        result = Refreshed(commit, tuple(files), tuple(warnings), tuple(problems))
        return commit

    refs.advance(git, None, build)
    return result


def _update(
    git: Git, book: Snapshot, export: Export, old: str, uncommitted: bool, overwrite: bool
) -> _Update:
    path = export.path
    _require_plain_file(git, path)
    status = _status(git, path)
    local = local_text(git, path) if status else None
    if not overwrite:
        for text in (old, local or ""):
            require_unedited(book, path, text)
    new = export_text(book, export, old)
    new_local = None if local is None else export_text(book, export, local)
    if not status or (new == old and (new_local == local or not uncommitted)):
        return _Update(new)
    if not uncommitted:
        cause = "it is stale, but has uncommitted changes; `acegit export` refreshes it around them"
        raise InputError(path, None, cause)
    _require_one_version(path, status)
    return _Update(new, new if new_local is None else new_local)


def require_rewritable(git: Git, commit: str, path: str) -> None:
    """Raise unless the work tree's version of this file can be rewritten and committed."""
    committed_text(git, commit, path)
    local_text(git, path)
    status = _status(git, path)
    if status == "!!":
        raise InputError(path, None, "git ignores it, and an export is committed")
    _require_one_version(path, status)


def _require_one_version(path: str, status: str) -> None:
    """Raise if the index holds a version that is neither committed nor in the work tree."""
    if status and status[0] not in " ?!" and status[1] != " ":
        cause = "it has both staged and unstaged changes; commit it, and run the command again"
        raise InputError(path, None, cause)


def require_unedited(book: Snapshot, path: str, text: str) -> None:
    """Raise if someone edited the playbook's block in this text."""
    block = find_block(text, book.name, path)
    if block and is_edited(block, book):
        raise InputError(
            path,
            text.count("\n", 0, block.start) + 1,
            "the block was edited by hand, so it is left as it is; `acegit export --take-edits` "
            "takes the edit into the bullets, and `acegit export --force` discards it",
        )


def _stage(git: Git, tip: str, path: str, update: _Update) -> Item:
    """Store the new file, and put it in place if uncommitted changes would make git refuse."""
    mode = objects.listing(git, tip, path).get(path, Item(objects.FILE_MODES[0], "")).mode
    # Text from the work tree has the line ends of `core.autocrlf`, which git must take out.
    filters = f"--path={path}" if update.committed == update.in_work_tree else "--no-filters"
    blob = git.run("hash-object", "-w", "--stdin", filters, stdin=update.committed.encode())
    item = Item(mode, blob.decode().strip())
    if git.root and update.in_work_tree is not None:
        (git.root / path).parent.mkdir(parents=True, exist_ok=True)
        replace_file(git.root / path, update.in_work_tree)
        # A fast-forward leaves a file alone if the index already holds the new version.
        git.run("update-index", "--add", "--cacheinfo", f"{item.mode},{item.id},{path}")
    return item


def replace_file(file: Path, text: str) -> None:
    """Write a file whole or not at all: a full disk must not cost the user the rest of it."""
    partial = file.with_name(f".{file.name}.{os.getpid()}.acegit")
    try:
        with partial.open("xb") as stream:
            stream.write(text.encode())
        if file.exists():
            partial.chmod(file.stat().st_mode)
        partial.replace(file)
    finally:
        partial.unlink(missing_ok=True)


def committed_text(git: Git, tree: str, path: str) -> str:
    """Return a file of a commit or a tree, or "" if there is none.

    Raises:
        InputError: The path is, or leads through, something else: a link or a submodule.
    """
    item = None
    for step in [*map(str, reversed(PurePosixPath(path).parents[:-1])), path]:
        item = objects.listing(git, tree, step).get(step)
        if item is None:
            return ""
        if item.mode not in (objects.FILE_MODES if step == path else (objects.TREE,)):
            raise _not_plain(path)
    assert item
    (data,) = objects.blobs(git, [item.id], LARGEST)
    if isinstance(data, int):
        refuse_if_larger(data, LARGEST, path)
    assert isinstance(data, bytes)
    return exact_text(data, path)


def local_text(git: Git, path: str) -> str | None:
    """Return a file of the work tree, or None if there is none."""
    _require_plain_file(git, path)
    if git.root is None or not (git.root / path).exists():
        return None
    return file_text(git.root / path, path)


def file_text(file: Path, source: str) -> str:
    """Return a file that will be written back, with its byte order mark and its line ends."""
    refuse_if_larger(file.stat().st_size, LARGEST, source)
    return exact_text(file.read_bytes(), source)


def _require_plain_file(git: Git, path: str) -> None:
    if git.root:
        file = git.root / path
        if os.path.realpath(file) != str(file) or (file.exists() and not file.is_file()):
            raise _not_plain(path)


def _not_plain(path: str) -> InputError:
    cause = "an export must be a plain file, and is never written through a link or a submodule"
    return InputError(path, None, cause)


def _status(git: Git, path: str) -> str:
    """Return git's two letters for a file that differs from HEAD, or ""."""
    if git.root is None:
        return ""
    options = ("--no-optional-locks", "--literal-pathspecs", "status", "--porcelain", "--ignored")
    return git.text(*options, "--no-renames", "-uall", "--", path)[:2]


def check_exports(git: Git, tree: str, book: Snapshot) -> list[str]:
    """Return a warning for each export in the tree that is stale, edited or too large."""
    warnings = []
    for export in book.settings.exports:
        try:
            old = committed_text(git, tree, export.path)
            require_unedited(book, export.path, old)
            new = export_text(book, export, old)
        except InputError as error:
            warnings.append(str(error))
            continue
        if new != old:
            warnings.append(f"{export.path} is stale; `acegit export` refreshes it")
        warnings += export_warnings(book, export, new)
    return warnings
