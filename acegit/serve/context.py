"""The context for a prompt: all of a playbook, or the part that a query and a budget leave."""

from typing import TYPE_CHECKING

from acegit.errors import AcegitError
from acegit.playbook.render import CONTEXT, render
from acegit.playbook.snapshot import Snapshot

if TYPE_CHECKING:  # `Live(url)` runs where there is no git.
    from acegit.store.store import Store


def context(
    store: "Store",
    book: Snapshot,
    *,
    template: str = CONTEXT,
    budget: int | None = None,
    query: str | None = None,
    by_meaning: bool = False,
) -> str:
    """Return the text for a prompt. Pinned bullets are always in it, even past the budget."""
    closeness = None
    if by_meaning:
        if query is None or not query.strip() or budget is None:
            raise AcegitError("choosing by meaning only ranks bullets: give a query and a budget")
        closeness = _closeness(store, book, query)
    if query is None and budget is None and book.settings.examples != "whole":
        return render(book, None, template)
    # Imported here, so that rendering a whole playbook does not load the search.
    from acegit.playbook.context import choose

    return choose(book, query, budget, template=template, closeness=closeness).text(book, template)


def _closeness(store: "Store", book: Snapshot, query: str) -> dict[str, float]:
    from acegit.models.embeddings import Embedder

    cosines = Embedder.choose(store.git.state).closeness(query, [e.content for e in book.entries])
    return {entry.id: cosine for entry, cosine in zip(book.entries, cosines, strict=True)}
