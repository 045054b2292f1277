"""The context for a prompt: all of a playbook, or the part that a query and a budget leave."""

from acegit.errors import AcegitError
from acegit.playbook.render import CONTEXT, render
from acegit.playbook.snapshot import Snapshot
from acegit.store.store import Store


def context(
    store: Store,
    book: Snapshot,
    *,
    template: str = CONTEXT,
    budget: int | None = None,
    query: str | None = None,
    by_meaning: bool = False,
) -> str:
    """Return the text for a prompt. Pinned bullets are always in it, even past the budget."""
    if query is not None and not query.strip():
        query = None
    if by_meaning and (query is None or budget is None):
        raise AcegitError("choosing by meaning only ranks bullets: give a query and a budget")
    if query is None and budget is None:
        return render(book, None, template)
    # Imported here, so that rendering a whole playbook does not load the search.
    from acegit.playbook.select import by_worth, cut, matching, ranked

    if budget is None:
        return render(book, matching(book, query or ""), template)
    if query is None:
        best = by_worth(book)
    elif by_meaning:
        best = ranked(book, query, _closeness(store, book, query))
    else:
        best = ranked(book, query)
    return render(book, cut(book, best, budget, template), template)


def _closeness(store: Store, book: Snapshot, query: str) -> dict[str, float]:
    from acegit.models.embeddings import Embedder

    cosines = Embedder.choose(store.git.state).closeness(query, [e.content for e in book.entries])
    return {entry.id: cosine for entry, cosine in zip(book.entries, cosines, strict=True)}
