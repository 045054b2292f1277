"""Remove a customer: the lessons of its scope from git, and its episodes from the databases."""

from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import quote

from acegit.errors import AcegitError
from acegit.playbook.scope import Scope
from acegit.serve.clone_database import database_of
from acegit.serve.episodes import Episodes
from acegit.store import scopes
from acegit.store.store import Store


class Removal(NamedTuple):
    """What removing a scope did."""

    commit: str | None
    """None if it was removed already."""
    playbooks: tuple[str, ...]
    branches: tuple[str, ...]
    """The unmerged branches that hold lessons of it. No merge brings those back."""
    episodes: int


def remove_scope(stores: Sequence[Store], name: str, url: str | None = None) -> Removal:
    """Remove a scope from these playbooks, from this clone's episodes and from the service's.

    Raises:
        AcegitError: Nothing here has such a scope, so its name may be mistyped.
    """
    scope = Scope.named(name)
    episodes = _delete_episodes(stores, scope, url)
    layers = [store.scoped(scope) for store in stores]
    waiting = {layer: scopes.branches_with(layer) for layer in layers}
    has_lessons = [one for one in layers if waiting[one] or one.key in one.reader.scopes_at("HEAD")]
    if not has_lessons and not episodes:
        label = scopes.label(scope)
        raise AcegitError(f"there is no scope {label!r}; `acegit scopes list` shows them")
    # Also where it has no lessons yet, or the next run over the old logs would learn some.
    commit = scopes.remove(layers)
    branches = dict.fromkeys(branch for some in waiting.values() for branch in some)
    return Removal(commit, tuple(store.name for store in stores), tuple(branches), episodes)


def _delete_episodes(stores: Sequence[Store], scope: Scope, url: str | None) -> int:
    count = 0
    if url:
        from acegit.serve.client import Client

        reply = Client(url).call("DELETE", f"/v1/episodes?scope={quote(scope.name, safe='')}")
        count += int(reply.json()["deleted"])
    for store in stores:
        database = database_of(store)
        if database.path.exists():
            count += Episodes(database).delete(scope=scope.name)
    return count
