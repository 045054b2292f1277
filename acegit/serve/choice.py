"""Choose the commit and the bullets of a new episode.

The service and `Live` both call `choose`. It reads nothing but its arguments, so that an episode
gets the same context on either side.
"""

import logging
from dataclasses import dataclass
from typing import NamedTuple
from weakref import WeakKeyDictionary

from acegit.errors import AcegitError
from acegit.playbook import context
from acegit.playbook.snapshot import Snapshot
from acegit.serve.parts import EpisodeRequest, Start

_LOG = logging.getLogger("acegit")


@dataclass(frozen=True, eq=False)
class Offer:
    """All that one playbook serves at a moment. `bundle.py` carries it to `Live(url)`."""

    book: Snapshot


class Shown(NamedTuple):
    """A context, and what it was made from."""

    text: str
    commit: str
    bullets: tuple[str, ...]


_ALL_IDS: "WeakKeyDictionary[Snapshot, tuple[str, ...]]" = WeakKeyDictionary()


def choose(offer: Offer, request: EpisodeRequest) -> Shown:
    """Return the context of a new episode."""
    return show(offer.book, request.task, request.budget)


def start_of(request: EpisodeRequest, shown: Shown, time: float) -> Start:
    """Return the record of a choice. Both sides of it are checked already."""
    return Start.model_construct(
        id=request.id,
        time=time,
        commit=shown.commit,
        bullets=shown.bullets,
        task=request.task,
        scope=request.scope,
        user=request.user,
    )


def show(book: Snapshot, query: str | None = None, budget: int | None = None) -> Shown:
    """Return the whole playbook, or what bears on `query` within `budget` tokens."""
    try:
        return rendered(book, context.choose(book, query, budget))
    except AcegitError as error:
        whole = rendered(book, context.choose(book))
        _LOG.warning("serving the whole playbook, because a part of it fails: %s", error)
        return whole


def rendered(book: Snapshot, chosen: context.Chosen) -> Shown:
    if chosen.entries is not book.entries:
        return Shown(chosen.text(book), book.commit, tuple(entry.id for entry in chosen.entries))
    if book not in _ALL_IDS:
        _ALL_IDS[book] = tuple(entry.id for entry in book.entries)
    return Shown(chosen.text(book), book.commit, _ALL_IDS[book])
