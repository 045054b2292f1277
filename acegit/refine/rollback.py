"""Revert, reject and restore: find what the person means, then commit their decision."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from acegit.errors import AcegitError
from acegit.playbook.apply import require_own
from acegit.playbook.change import Change, Stamp
from acegit.playbook.diff import diff
from acegit.playbook.snapshot import Snapshot
from acegit.refine.curate import commit_by_hand, typed_id
from acegit.store import history, undo
from acegit.store.scopes import changed_keys, changed_scopes
from acegit.store.store import Committed, Plan, Store
from acegit.text import one_line


class Reverted(NamedTuple):
    commits: list[Committed]
    notices: list[str]
    """One for each target that was reverted already."""


def revert_all(store: Store, targets: Sequence[str], reason: str = "") -> Reverted:
    """Revert bullets, deltas and commits in one move of the branch, or none of them.

    Each delta and commit gets a commit of its own, in the order given; the bullets share the last.
    """
    book = store.read_with_rejections()
    plans: list[Plan] = []
    bullets: list[str] = []
    idle: dict[str, bool] = {}

    def noting(target: str, plan: Plan) -> Plan:
        def run(book: Snapshot, stamp: Stamp) -> Change | None:
            change = plan(book, stamp)
            idle[target] = change is None
            return change

        return run

    for target in dict.fromkeys(targets):
        name = typed_id(target)
        require_own(book, name)
        if book.find(name) or name in book.rejected:
            bullets.append(name)
            idle[target] = not book.find(name) and reason in ("", book.rejected[name].reason)
        elif name in book.ledger.dropped:
            raise AcegitError(f"{name} is no longer in the playbook; `acegit why {name}` says why")
        elif name in book.ledger.stored:
            found = history.delta_commits(store, book.commit, [name]).get(name)
            plan = _revert_commit(store, found.id if found else book.commit, reason, name)
            plans.append(noting(target, plan))
        elif commit := store.git.find(target):
            plans.append(noting(target, _revert_commit(store, commit, reason)))
        else:
            shown = one_line(target, 60)
            raise AcegitError(f"{shown} is no bullet, delta or commit of {store.name}")
    plans.append(lambda book, stamp: undo.revert_bullets(book.own, bullets, reason, stamp))
    done = commit_by_hand(store, plans)
    return Reverted(done, [f"{target} is reverted already." for target in idle if idle[target]])


def _revert_commit(store: Store, commit: str, reason: str, only: str = "") -> Plan:
    parent = store.git.find(f"{commit}^")
    if parent is None or not store.reader.exists(parent):
        cause = "is the first that this clone has" if store.git.shallow else "created the playbook"
        raise AcegitError(f"{commit[:12]} {cause}; revert its bullets by their ids")
    before, after = store.reader.read(parent), store.reader.read(commit)
    records = [r for r in after.ledger.records if r.id not in before.ledger.stored]
    records = [record for record in records if only in ("", record.id)]
    changed = diff(before, after)
    if not records and before.bullets == after.bullets:
        way = "use git revert"
        if changed_keys(store, parent, commit) - {store.key}:
            way = "it changes a scope, so give its name with --scope"
        raise AcegitError(f"{commit[:12]} changes no bullet or vote of {after.title}; {way}")
    if not store.git.is_ancestor(commit, "HEAD") and not (
        records and all(record.id in store.read().ledger.stored for record in records)
    ):
        raise AcegitError(
            f"{commit[:12]} was never merged here; `acegit reject` turns a branch down"
        )
    title = store.git.text("show", "-s", "--no-show-signature", "--format=%s", commit)
    subject = f"Revert delta {only}" if only else f'Revert "{title}"'

    def plan(book: Snapshot, stamp: Stamp) -> Change | None:
        edits = None if only else after
        change = undo.revert_deltas(book.own, records, before, edits, subject, reason, stamp)
        kept = [f"{file} was changed too, and is left as it is" for file in changed.files if edits]
        return change and replace(
            change,
            body=f"{change.body}\n\nThis undoes {'part of ' * bool(only)}commit {commit}.",
            notices=(*change.notices, *kept),
        )

    return plan


def reject(store: Store, branch: str, reason: str = "", *, name: str = "") -> list[Committed]:
    """Save a branch's lessons as rejected, on the current branch.

    Returns a commit for the playbook and for each scope that had something left to reject.
    """
    source = store.git.resolve(branch)
    head = store.git.resolve("HEAD")
    base = store.git.merge_base(head, source)
    if base == source:
        raise AcegitError(f"{name or branch} is merged already; use `acegit revert`")
    layers = [store.shared, *changed_scopes(store, base, source)]
    living = [layer for layer in layers if not layer.reader.is_removed(head)]
    done = [_reject_in(layer, base, source, name or branch, reason) for layer in living]
    return [landed for landed in done if landed]


def _reject_in(store: Store, base: str, source: str, name: str, reason: str) -> Committed | None:
    before = store.read_with_rejections(base) if store.reader.exists(base) else Snapshot(store.name)
    after = store.read_with_rejections(source)
    return store.write(
        lambda book, stamp: undo.reject_branch(book.own, before.own, after.own, name, reason, stamp)
    )


def restore(store: Store, bullet_id: str) -> Committed:
    """Bring back a bullet that was rejected, removed or folded."""

    def plan(book: Snapshot, stamp: Stamp) -> Change:
        return undo.restore_bullet(
            book.own, typed_id(bullet_id), store.deleted.at(book).bullets, stamp
        )

    (done,) = commit_by_hand(store, [plan])
    return done
