"""List a playbook's scopes, find those that two commits differ in, and remove one."""

import shutil
from collections.abc import Iterable, Sequence

from acegit.playbook.change import Change
from acegit.playbook.scope import LONGEST_SCOPE, Scope
from acegit.store.commit_message import commit_message
from acegit.store.git import objects, refs
from acegit.store.git.objects import Item
from acegit.store.scope_lessons import REMOVED_FILE, SCOPE_NAME_FILE, SCOPES
from acegit.store.store import Store
from acegit.text import one_line

_REMOVED = {
    REMOVED_FILE: b"This scope was removed. Nothing here is served, and nothing is learned.\n",
    # If the folder vanished, git could take it for renamed, and move a late lesson elsewhere.
    "bullets/.keep": b"",
}


def scopes_at(store: Store, commit: str) -> list[Scope]:
    """Return the playbook's scopes by name, without the removed ones."""
    keys = store.reader.scopes_at(commit).keys() - removed_at(store, commit)
    return _named(store, commit, keys)


def removed_at(store: Store, commit: str) -> set[str]:
    """Return the keys of the scopes that were removed."""
    return set(_files(store, commit, REMOVED_FILE))


def changed_keys(store: Store, old: str, new: str) -> set[str]:
    """Return the keys of the scopes that differ between two commits."""
    before, after = store.reader.scopes_at(old), store.reader.scopes_at(new)
    return {key for key, _ in before.items() ^ after.items()}


def changed_scopes(store: Store, old: str, new: str) -> list[Store]:
    """Return a store for each scope that differs between two commits."""
    keys = changed_keys(store, old, new)
    return [store.scoped(scope) for scope in _named(store, new, keys)] if keys else []


def label(scope: Scope) -> str:
    """Return what to call a scope in a message."""
    return one_line(scope.name, 80) or scope.key


def _named(store: Store, commit: str, keys: Iterable[str]) -> list[Scope]:
    files = _files(store, commit, SCOPE_NAME_FILE)
    names = dict.fromkeys(keys, "")
    wanted = [key for key in names if key in files]
    found = objects.blobs(store.git, [files[key] for key in wanted], 4 * LONGEST_SCOPE + 1)
    for key, data in zip(wanted, found, strict=True):
        if isinstance(data, bytes):
            names[key] = data.decode(errors="replace").strip()
    return sorted(map(Scope._make, names.items()), key=lambda scope: (scope.name, scope.key))


def _files(store: Store, commit: str, name: str) -> dict[str, str]:
    """Return the blob of one file in each scope that has it, by key."""
    trees = store.reader.scopes_at(commit)
    found = objects.find_all(store.git, [f"{tree}:{name}" for tree in trees.values()])
    return {key: blob for key, blob in zip(trees, found, strict=True) if blob}


def remove(layers: Sequence[Store]) -> str | None:
    """Delete all that these scopes hold, in one commit. Return None if that was done before."""
    commit = _commit_removal(layers, "Remove a scope")
    for layer in layers:
        shutil.rmtree(layer.reader.cache.folder, ignore_errors=True)
    return commit


def sweep_removed(store: Store) -> str | None:
    """Delete the files that a late merge put into removed scopes. Return the commit, if any."""
    keys = removed_at(store, store.git.resolve("HEAD"))
    if not keys:
        return None
    stores = [store.scoped(Scope(key)) for key in sorted(keys)]
    return _commit_removal(stores, "Delete late lessons of removed scopes")


def _commit_removal(stores: Sequence[Store], subject: str) -> str | None:
    git = stores[0].git

    def build(tip: str | None) -> str | None:
        parent = tip or git.resolve("HEAD")
        present = objects.listing(git, parent, *(store.folder for store in stores), deep=True)
        files: dict[str, bytes | Item | None] = dict.fromkeys(present)
        for store in stores:
            for name, data in _REMOVED.items():
                path = f"{store.folder}/{name}"
                if path in present:
                    del files[path]
                else:
                    files[path] = data
        if not files:
            return None
        message = commit_message(stores[0].name, Change(subject))
        return objects.build_commit(git, objects.build_tree(git, parent, files), [parent], message)

    return refs.advance(git, None, build)


def branches_with(store: Store) -> list[str]:
    """Return the branches, local and remote, with unmerged commits that change this scope."""
    git = store.git
    head = git.resolve("HEAD")
    listing = ("for-each-ref", f"--no-merged={head}", "--format=%(refname)")
    found = []
    for ref in git.text(*listing, "refs/heads", "refs/remotes").splitlines():
        if git.text("rev-list", "-1", ref, f"^{head}", "--", store.folder):
            found.append(ref.split("/", 2)[2])
    return found


def scope_deltas(store: Store, commit: str) -> set[str]:
    """Return the deltas that the scopes have, have rejected, or once had."""
    book = store.read(commit)
    if not book.scopes:
        return set()
    known: set[str] = set()
    for lessons in book.scopes.values():
        known.update(lessons.ledger.stored, lessons.ledger.undone)
    deleted = ("log", "--no-renames", "--diff-filter=D", "--name-only", "--format=", commit)
    ledgers = f":(top,glob){store.folder}/{SCOPES}/*/ledger/*"
    for path in store.git.text(*deleted, "--", ledgers).split():
        known.add(path.rpartition("/")[2].removesuffix(".json"))
    return known
