"""Choose the commit and the bullets of a new episode.

The service and `Live` both call `choose`. It reads nothing but its arguments, so that an episode
gets the same context on either side.
"""

import logging
from collections.abc import Container
from dataclasses import dataclass
from typing import NamedTuple
from weakref import WeakKeyDictionary

from acegit.errors import AcegitError
from acegit.playbook import context
from acegit.playbook.snapshot import Snapshot
from acegit.rollout.assign import gets_branch, unit_of, withheld
from acegit.serve.parts import EpisodeRequest, Start

_LOG = logging.getLogger("acegit")


class Candidate(NamedTuple):
    """What a rollout serves to its share of the traffic."""

    rollout: str
    share: float
    book: Snapshot


@dataclass(frozen=True, eq=False)
class Offer:
    """All that one playbook serves at a moment. `bundle.py` carries it to `Live(url)`."""

    book: Snapshot
    candidate: Candidate | None = None


class Shown(NamedTuple):
    """A context, and what it was made from."""

    text: str
    commit: str
    bullets: tuple[str, ...]
    rollout: str | None = None
    on_branch: bool = False
    withheld: tuple[str, ...] | None = None
    """None if the episode does not count towards any bullet's effect."""


_ALL_IDS: "WeakKeyDictionary[Snapshot, tuple[str, ...]]" = WeakKeyDictionary()


def choose(offer: Offer, request: EpisodeRequest) -> Shown:
    """Return the context of a new episode."""
    book, candidate = offer.book, offer.candidate
    on_branch = False
    if candidate:
        unit = unit_of(request.id, request.user)
        on_branch = gets_branch(candidate.rollout, candidate.share, unit)
        if on_branch:
            book = candidate.book
    # A scope has too little traffic to measure its own bullets by.
    measured = book.own.bullets
    book = in_scope(book, request.scope)
    # Both arms withhold alike, or that would be the difference between them.
    share = offer.book.settings.withhold
    if share:
        shown = _show_withholding(book, request, share, measured)
    else:
        shown = show(book, request.task, request.budget)
    if candidate is None:
        return shown
    left_out = None if on_branch else shown.withheld
    return shown._replace(rollout=candidate.rollout, on_branch=on_branch, withheld=left_out)


def in_scope(book: Snapshot, scope: str | None) -> Snapshot:
    """Return what a scope is served. If its files are broken, that is the shared playbook."""
    try:
        return book.in_scope(scope)
    except AcegitError as error:
        _LOG.warning("serving a scope without its own lessons: %s", error)
        return book


def _show_withholding(
    book: Snapshot, request: EpisodeRequest, share: float, measured: Container[str]
) -> Shown:
    """Leave bullets out after the choice. Nothing takes their room, so only they differ."""
    try:
        chosen = context.choose(book, request.task, request.budget)
        own = [entry for entry in chosen.entries if entry.id in measured]
        left_out = withheld(request.id, own, share)
        if left_out:
            chosen = chosen._replace(entries=[e for e in chosen.entries if e.id not in left_out])
        return rendered(book, chosen)._replace(withheld=tuple(sorted(left_out)))
    except AcegitError:
        return show(book, request.task, request.budget)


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
        rollout=shown.rollout,
        on_branch=shown.on_branch,
        withheld=shown.withheld,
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
