"""Ask a model whether a new lesson contradicts a bullet, or repeats a rejected lesson."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from acegit.errors import CallError, ModelError
from acegit.models.base import Model
from acegit.playbook.bullet import Bullet
from acegit.playbook.select import ranked
from acegit.playbook.snapshot import Snapshot
from acegit.refine.compare import verdicts
from acegit.text import counted

MOST_PINNED = 10
MOST_RELATED = 3
MOST_REJECTED = 2
MOST_PAIRS = 500


class BulletPair(NamedTuple):
    new: Bullet
    other: Bullet


@dataclass(frozen=True)
class PairFindings:
    """What a model said about the new lessons."""

    contradictions: tuple[BulletPair, ...] = ()
    copies: tuple[BulletPair, ...] = ()
    """Each with the rejected lesson that it rewords."""
    compared: int = 0
    skipped: int = 0
    """The pairs past the limit, and those whose call failed."""
    error: str = ""
    """Why the check is incomplete, if it is."""


class RelatedBullets:
    """Finds a text's closest bullets by their words, and with the embeddings extra by meaning."""

    def __init__(self, state: Path, notify: Callable[[str], None], *, embed: bool = True) -> None:
        self._state = state
        self._notify = notify
        self._embed = embed and find_spec("fastembed") is not None

    def closest(self, new: Bullet, group: Snapshot, most: int) -> list[str]:
        """Return the ids of the group's `most` bullets that are closest to `new`."""
        cosines = None
        if len(group.bullets) > most + 1:
            # Similar words miss the lesson that says the opposite in other words.
            cosines = self._cosines(new.content, group)
        others = (e.id for e in ranked(group, new.content, cosines) if e.id != new.id)
        return list(islice(others, most))

    def _cosines(self, text: str, group: Snapshot) -> Mapping[str, float] | None:
        if not self._embed:
            return None
        from acegit.models.embeddings import Embedder

        texts = [bullet.content for bullet in group.bullets.values()]
        try:
            cosines = Embedder.choose(self._state).closeness(text, texts)
        except ModelError as error:
            self._embed = False
            self._notify(f"note: related bullets are found by their words alone: {error}")
            return None
        return dict(zip(group.bullets, cosines, strict=True))


def pairs_to_compare(
    lessons: Sequence[Bullet],
    living: Sequence[Bullet],
    rejected: Sequence[Bullet],
    by: RelatedBullets,
) -> list[BulletPair]:
    """Return each lesson's pairs, with every lesson's closest first, in case the list is cut."""
    groups = (
        (_group([bullet for bullet in living if bullet.pinned]), MOST_PINNED),
        (_group([bullet for bullet in living if not bullet.pinned]), MOST_RELATED),
        (_group(rejected), MOST_REJECTED),
    )
    by_id = {bullet.id: bullet for bullet in (*rejected, *living)}
    ranked_pairs: list[tuple[int, BulletPair]] = []
    for group, most in groups:
        for new in lessons[:MOST_PAIRS]:
            for rank, other in enumerate(by.closest(new, group, most)):
                ranked_pairs.append((rank, BulletPair(new, by_id[other])))
    ranked_pairs.sort(key=lambda item: item[0])
    once: dict[frozenset[str], BulletPair] = {}
    for _, pair in ranked_pairs:
        once.setdefault(frozenset((pair.new.id, pair.other.id)), pair)
    return list(once.values())


def compare_lessons(
    state: Path,
    model: Model,
    base: Snapshot,
    lessons: Sequence[Bullet],
    living: Sequence[Bullet],
    rejected: Sequence[Bullet],
    notify: Callable[[str], None],
) -> PairFindings:
    """Compare the lessons with the others, using the prompt of `base`. Failures are counted."""
    pairs = pairs_to_compare(lessons, living, rejected, RelatedBullets(state, notify))
    asked = pairs[:MOST_PAIRS]
    if not asked:
        return PairFindings()
    notify(f"Checking {counted(len(asked), 'pair')} of bullets for contradictions")
    texts = [(pair.other.content, pair.new.content) for pair in asked]
    try:
        answers = verdicts(state, model, base, texts, notify)
    except (CallError, ModelError) as error:
        return PairFindings(skipped=len(pairs), error=str(error))

    rejected_ids = {bullet.id for bullet in rejected}
    contradictions = []
    copies = []
    errors = []
    for pair, verdict in zip(asked, answers, strict=True):
        if isinstance(verdict, CallError):
            errors.append(str(verdict))
        elif verdict == "contradiction" and pair.other.id not in rejected_ids:
            contradictions.append(pair)
        elif verdict == "duplicate" and pair.other.id in rejected_ids:
            copies.append(pair)
    compared = len(asked) - len(errors)
    if len(asked) < len(pairs):
        errors.append(f"the limit is {MOST_PAIRS} pairs")
    first_error = errors[0] if errors else ""
    skipped = len(pairs) - compared
    return PairFindings(tuple(contradictions), tuple(copies), compared, skipped, first_error)


def _group(bullets: Sequence[Bullet]) -> Snapshot:
    """Return the bullets without pins and votes, so that they are ranked by relevance alone."""
    return Snapshot("", bullets={b.id: Bullet(b.id, b.content, b.section) for b in bullets})
