"""The last commit of a pull request, which brings files such as AGENTS.md up to date.

It is derived, and only ever on the remote. Whenever the lessons or the target change, it is taken
off and made again, so the run below it still merges and reverts with stock git.
"""

import re
from collections.abc import Callable, Mapping

from acegit.errors import GitError, InputError
from acegit.exchange.adopt import without_blocks
from acegit.exchange.export_file import export_text
from acegit.exchange.refresh import committed_text, require_unedited
from acegit.playbook.snapshot import Snapshot
from acegit.store.commit_message import inert
from acegit.store.git import objects, refs
from acegit.store.git.command import Git
from acegit.store.git.objects import Item
from acegit.store.read import names_in
from acegit.store.store import Store

Notify = Callable[[str], None]

_TRAILER = re.compile(r"^Ace-Exports: ([0-9a-f]+) ([0-9a-f]+)$", re.MULTILINE)


def below_exports(git: Git, tip: str) -> str:
    """Return the run that this export commit was made for, or `tip` if it is another commit."""
    tree, _, message = git.text(
        "log", "-1", "--no-show-signature", "--format=%T%n%B", tip
    ).partition("\n")
    found = _TRAILER.search(message)
    # The trailer names its own tree, so a commit that a person amended is never taken off.
    if found and found[2] == tree and git.find(found[1]) and git.is_ancestor(found[1], tip):
        return found[1]
    return tip


def with_exports(git: Git, tip: str, target: str, notify: Notify) -> str:
    """Return a tip whose exports merge into `target` cleanly, and are current afterwards.

    Raises:
        GitError: The branch conflicts with the target in some other file.
    """
    if not export_paths(git, tip):
        return tip
    run = below_exports(git, tip)
    with refs.write_lock(git):
        merged = _merged(git, run, target)
        wanted = _refreshed(git, merged, merged, notify)
        if _gives(git, tip, target, wanted):
            return tip
        if _gives(git, run, target, wanted):
            return run
        # Without need, a merge commit would only be in the reviewer's way.
        stands_alone = not changed_since_fork(git, target, run) & wanted.keys()
        start = run if stands_alone and _refreshed(git, run, run) == wanted else merged
        files = {}
        for path, text in wanted.items():
            if text != committed_text(git, start, path):
                files[path] = _stored(git, start, path, text)
        tree = objects.build_tree(git, start, files)
        subject = inert(f"Refresh {', '.join(files or wanted)}")
        message = f"{subject}\n\nAce-Exports: {run} {tree}\n"
        return objects.build_commit(git, tree, [start], message)


def export_paths(git: Git, commit: str) -> set[str]:
    return {export.path for book in _books(git, commit) for export in book.settings.exports}


def changed_exports(git: Git, tip: str, target: str) -> set[str]:
    """Return the exports that a pull request from `tip` into `target` changes."""
    paths = export_paths(git, tip)
    return paths & changed_since_fork(git, tip, target) if paths else paths


def derived_exports(git: Git, fork: str, tip: str) -> set[str]:
    """Return the exports that differ from those of `fork` in nothing but a current block."""
    texts = _refreshed(git, tip, fork)
    return {path for path, text in texts.items() if text == committed_text(git, tip, path)}


def stale_exports(git: Git, tip: str) -> set[str]:
    texts = _refreshed(git, tip, tip)
    return {path for path, text in texts.items() if text != committed_text(git, tip, path)}


def _books(git: Git, commit: str) -> list[Snapshot]:
    """Return the playbooks that have exports."""
    stores = [Store(git, name) for name in names_in(git, commit)]
    return [s.read_with_rejections(commit) for s in stores if s.read(commit).settings.exports]


def changed_since_fork(git: Git, side: str, other: str) -> set[str]:
    """Return the paths that `side` has changed since it parted from `other`."""
    return {edit.path for edit in objects.edits(git, git.merge_base(side, other), side)}


def _refreshed(git: Git, commit: str, over: str, notify: Notify = lambda _: None) -> dict[str, str]:
    """Return the text of each export of `commit`, written into the files of the commit `over`."""
    texts: dict[str, str] = {}
    for book in _books(git, commit):
        for export in book.settings.exports:
            try:
                old = texts.get(export.path) or committed_text(git, over, export.path)
                require_unedited(book, export.path, old)
                texts[export.path] = export_text(book, export, old)
            except InputError as error:
                notify(f"warning: {error}")
    return texts


def _gives(git: Git, tip: str, target: str, wanted: Mapping[str, str]) -> bool:
    """Whether a stock merge of the two leaves these texts, with no conflict in them."""
    ours, theirs = changed_since_fork(git, tip, target), changed_since_fork(git, target, tip)
    for path, text in wanted.items():
        sides = [side for side, paths in ((tip, ours), (target, theirs)) if path in paths]
        if any(committed_text(git, side, path) != text for side in sides or [target]):
            return False
    return True


def _merged(git: Git, run: str, target: str) -> str:
    """Return a commit with the changes of both, merged file by file."""
    fork = git.merge_base(run, target)
    if fork == target:
        return run
    theirs = {edit.path: edit.after for edit in objects.edits(git, fork, target)}
    files = {}
    for path, _, after in objects.edits(git, fork, run):
        if path not in theirs or theirs[path] == after:
            files[path] = after
        elif not _only_blocks_differ(git, fork, run, path):
            raise GitError(f"the target has changed {path} too")
    tree = objects.build_tree(git, target, files)
    return objects.build_commit(git, tree, [run, target], "Merge the target, for its exports\n")


def _only_blocks_differ(git: Git, fork: str, run: str, path: str) -> bool:
    """Whether the run changed this file only by an export, on which someone then committed."""
    if path not in _refreshed(git, run, run):
        return False
    old, new = (without_blocks(committed_text(git, side, path)) for side in (fork, run))
    return old.split() == new.split()


def _stored(git: Git, commit: str, path: str, text: str) -> Item:
    old = objects.listing(git, commit, path).get(path)
    blob = git.run("hash-object", "-w", "--stdin", "--no-filters", stdin=text.encode())
    return Item(old.mode if old else objects.FILE_MODES[0], blob.decode().strip())
