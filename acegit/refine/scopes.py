"""The part of a refine that concerns a playbook's scopes."""

from collections.abc import Callable
from dataclasses import replace

from acegit.playbook.scope import Scope
from acegit.playbook.snapshot import Snapshot
from acegit.refine.promote import find_promotions, plans_for
from acegit.refine.results import ScopesRefined
from acegit.refine.rules import refine_by_votes
from acegit.store.branches import open_branch
from acegit.store.scopes import label, scopes_at, sweep_removed
from acegit.store.store import Store, new_stamp


def refine_scopes(
    store: Store, *, dry_run: bool, unreviewed: bool, notify: Callable[[str], None]
) -> ScopesRefined | None:
    """Refine each scope by its votes, and propose the lessons that several have.

    Returns None if the playbook has no scopes.
    """
    shared = store.read_with_rejections()
    if not shared.scopes:
        return None
    swept = None if dry_run else sweep_removed(store)
    if swept:
        notify(f"{swept[:12]} Deleted late lessons of removed scopes")
    lessons: dict[Scope, Snapshot] = {}
    subjects = {}
    stored = dict(shared.scopes.items())
    for scope in scopes_at(store, shared.commit):
        book = replace(stored[scope.key], settings=shared.settings, templates=shared.templates)
        change = refine_by_votes(book, new_stamp(book.ledger.latest))
        if change:
            subjects[label(scope)] = change.subject
            book = change.applied_to(book)
            if not dry_run:
                store.scoped(scope).write(refine_by_votes)
        lessons[scope] = book

    promotions = find_promotions(shared, lessons)
    branch = None
    if promotions and not unreviewed:
        branch = open_branch(store, f"ace/{store.name}/promote", ()).name
    if promotions and not dry_run:
        store.write_all(plans_for(promotions), branch)
    return ScopesRefined(subjects, tuple(promotions), branch)
