"""Run branches: their names, and which of them are merged, rejected or still open."""

import hashlib
import json
import re
from collections.abc import Collection, Mapping
from pathlib import PurePath
from typing import NamedTuple

from acegit.errors import AcegitError
from acegit.options import spell
from acegit.playbook.ledger import Ledger, Record
from acegit.playbook.scope import Scope
from acegit.playbook.snapshot import Snapshot
from acegit.store.read import ROOT
from acegit.store.scopes import changed_keys, changed_scopes
from acegit.store.store import Store

_TRUNKS = ("main", "master")


class BranchState(NamedTuple):
    """What a person has done with a branch, as the reviewed playbook shows it."""

    finished: bool
    """It takes no more deltas: some or all of its own were merged, picked or rejected."""
    waiting: tuple[Record, ...]
    """Its deltas that nobody has decided on, oldest first. A finished branch may have some."""


def branch_state(store: Store, tip: str, book: Snapshot) -> BranchState:
    """Compare the branch at the commit `tip` with the reviewed playbook `book`.

    A squash, a cherry-pick or a rejection links no commits, so the ledger records decide.
    It counts the deltas of the playbook and of its scopes, since one branch may hold both.
    """
    store = store.shared
    fork = store.git.try_run("merge-base", book.commit, tip)
    if fork == tip:
        return BranchState(True, ())
    states = [_layer_state(store, tip, fork, store.read(book.commit) if book.scope else book)]
    for scope in changed_scopes(store, fork or book.commit, tip):
        if not scope.reader.is_removed(book.commit):
            states.append(_layer_state(scope, tip, fork, scope.read(book.commit)))
    waiting = sorted((r for state in states for r in state.waiting), key=lambda r: r.time)
    return BranchState(any(state.finished for state in states), tuple(waiting))


def is_finished(store: Store, tip: str, head: str) -> bool:
    """Return the `finished` of `branch_state`, without reading scopes that `head` left alone."""
    fork = store.git.try_run("merge-base", head, tip)
    if fork == tip:
        return True
    keys = {store.key}
    if fork:
        keys |= changed_keys(store, fork, tip) & changed_keys(store, fork, head)
    layers = [store.shared, *(store.scoped(Scope(key)) for key in keys if key)]
    return any(_layer_state(layer, tip, fork, layer.read(head)).finished for layer in layers)


def _layer_state(store: Store, tip: str, fork: str | None, book: Snapshot) -> BranchState:
    theirs = _ledger_at(store, tip)
    reviewed = reviewed_deltas(store, book)
    if fork:
        own = theirs.stored.keys() - _ledger_at(store, fork).stored.keys()
    else:  # A shallow clone cannot tell where the branch began.
        own = {record.id for record in theirs.records[-1:]}
    waiting = tuple(record for record in theirs.records if record.id not in reviewed)
    return BranchState(not own.isdisjoint(reviewed), waiting)


def reviewed_deltas(store: Store, book: Snapshot) -> set[str]:
    """Return the ids of the deltas that a person merged, rejected, or merged and then reverted."""
    return {*book.ledger.stored, *book.ledger.undone, *store.deleted.at(book).records}


def _ledger_at(store: Store, commit: str) -> Ledger:
    return store.reader.inspect(commit)[0].ledger if store.reader.exists(commit) else Ledger()


class UnmergedBranch(NamedTuple):
    branch: str
    deltas: int
    bullets: int
    time: str
    """When its last delta was made."""


def unmerged(store: Store, rev: str = "HEAD") -> list[UnmergedBranch]:
    """Return the runs, local and remote, that have deltas waiting, oldest first.

    A run is a branch under `ace/`, or any other that learned from a sample and is no trunk.
    """
    git = store.git
    book = store.read(rev)
    fields = "--format=%(objectname) %(refname) %(symref)"
    listed = git.text("for-each-ref", fields, "refs/heads", "refs/remotes").splitlines()
    refs = [line.split(" ") for line in listed]
    trunks = {*_TRUNKS, git.current_branch(), *(_branch_name(to) for _, _, to in refs if to)}
    # Most branches of an application never touch a ledger, and this asks without reading one.
    ledgers = ("--", f":(top,glob){ROOT}/**/ledger/*")
    found: dict[str, UnmergedBranch] = {}
    for tip, ref, symbolic in refs:
        named_as_run = _branch_name(ref).startswith("ace/")
        if tip in found or symbolic or (_branch_name(ref) in trunks and not named_as_run):
            continue
        if git.text("rev-list", "-1", tip, f"^{book.commit}", *ledgers):
            new = branch_state(store, tip, book).waiting
            if new and (named_as_run or any(record.sample for record in new)):
                lessons = sum(len(record.added) for record in new)
                found[tip] = UnmergedBranch(ref.split("/", 2)[2], len(new), lessons, new[-1].time)
    return sorted(found.values(), key=lambda branch: branch.time)


def _branch_name(ref: str) -> str:
    return ref.split("/", 3 if ref.startswith("refs/remotes/") else 2)[-1]


class RunBranch(NamedTuple):
    name: str
    """It need not exist yet."""
    finished: Mapping[str, float | None]
    """Sample keys, with their scores."""
    follows: str | None = None
    """The merged or rejected branch that this one takes over from."""


def default_branch(playbook: str, data: str, *settings: object) -> str:
    """Name a run's branch after the data's path, so that a log that grows keeps its branch."""
    stem = "-".join(re.findall("[a-z0-9]+", PurePath(data).stem.lower()))[:30].strip("-")
    digest = hashlib.sha256(json.dumps([data, *settings]).encode()).hexdigest()
    return f"ace/{playbook}/{stem or 'run'}-{digest[:6]}"


def open_branch(store: Store, name: str, keys: Collection[str]) -> RunBranch:
    """Return the branch that a run writes to: `name`, or after its merge `<name>-part2`."""
    git = store.git
    if name.startswith("-") or name == "HEAD" or not _is_valid(store, name):
        raise AcegitError(f"{name!r} cannot be the name of a branch")
    in_head = store.read().ledger.samples
    ref = f"refs/heads/{name}"
    _refuse_clash(store, ref)
    refs = git.text("for-each-ref", "--format=%(refname)", ref, f"{ref}-part*").split()
    parts = {}
    for candidate in refs:
        found = re.fullmatch(rf"{re.escape(ref)}(?:-part([0-9]+))?", candidate)
        if found:
            parts[int(found[1] or 1)] = candidate.removeprefix("refs/heads/")
    if not parts:
        return RunBranch(name, in_head)
    latest = parts[max(parts)]
    on_branch = store.read(f"refs/heads/{latest}").ledger.samples
    finished = {**in_head, **on_branch}
    # A branch that the user has just made for this run also has nothing that HEAD lacks.
    has_run = any(name.startswith("ace/") or key in keys for key in on_branch)
    tip = git.resolve(f"refs/heads/{latest}")
    if name.startswith("ace/") and store.reader.scopes_at(tip):
        has_run = True
    if has_run and latest != git.current_branch() and is_finished(store, tip, git.resolve("HEAD")):
        return RunBranch(f"{name}-part{max(parts) + 1}", finished, latest)
    return RunBranch(latest, finished)


def _is_valid(store: Store, name: str) -> bool:
    return store.git.try_run("check-ref-format", f"refs/heads/{name}") is not None


def _refuse_clash(store: Store, ref: str) -> None:
    """Raise if git cannot make this branch, before any model call is paid for."""
    for other in store.git.text("for-each-ref", "--format=%(refname)", "refs/heads").split():
        if other.startswith(f"{ref}/") or ref.startswith(f"{other}/"):
            names = [name.removeprefix("refs/heads/") for name in (ref, other)]
            raise AcegitError(f"git cannot have both {' and '.join(names)}; use {spell('branch')}")
