"""The ledger: one record per delta, and what the records add up to."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import NamedTuple

from acegit.playbook.bullet import Bullet
from acegit.playbook.delta import Solved
from acegit.playbook.evidence import Evidence
from acegit.playbook.retirement import Retirement
from acegit.playbook.sample_key import case_of
from acegit.text import normalise, short_hash

NOTHING: Mapping[str, str] = MappingProxyType({})


class Cast(NamedTuple):
    """Votes for one text of one bullet. With no votes, the sample taught that text again."""

    bullet_id: str
    origin: str
    helpful: int
    harmful: int


class Fold(NamedTuple):
    bullet: Bullet
    """The bullet that was deleted, whole, so that it can come back if its survivor is lost."""
    into: str
    into_origin: str


class Record(NamedTuple):
    id: str
    time: str
    sample: str = ""
    score: float | None = None
    votes: tuple[Cast, ...] = ()
    added: Mapping[str, str] = NOTHING
    """Id to text, for new and restored bullets."""
    updated: Mapping[str, str] = NOTHING
    removed: Mapping[str, str] = NOTHING
    """Id to reason."""
    folds: tuple[Fold, ...] = ()
    apart: tuple[tuple[str, str], ...] = ()
    """Pairs whose fold a person undid, which must not be folded again."""
    undoes: tuple[str, ...] = ()
    """Deltas that no longer count, wherever their records are: loose, packed or on a branch."""
    source: str = ""
    """Where the sample came from: a file and row, or an id."""
    evidence: Evidence | str = ""
    """How its lesson did when it was tried, or in words the reason for the delta."""
    blamed: Mapping[str, str] = NOTHING
    """For each bullet with a harmful vote, the `text_hash` of what it said then."""
    solved: Solved | None = None
    """The sample's task with its right answer, if the playbook keeps those."""
    retirement: Retirement | None = None
    """Set if `shrink` removed the bullets."""


def text_hash(text: str) -> str:
    return short_hash(normalise(text))[:8]


class Totals(NamedTuple):
    """All that counting needs from the ledger."""

    votes: Mapping[tuple[str, str], tuple[int, int]]
    """(id, origin) to (helpful, harmful)."""
    folds: tuple[Fold, ...]


class Ledger:
    """Loads its records on first use: rendering needs only the totals, which may be cached."""

    def __init__(
        self, load: Callable[[], Iterable[Record]] = tuple, totals: Totals | None = None
    ) -> None:
        self._load = load
        self._totals = totals

    def plus(self, record: Record) -> "Ledger":
        stored = (*self.stored.values(), record)
        return Ledger(lambda: stored)

    def without_last(self) -> "Ledger":
        """Return the records that count, but for the last, which must not fold, undo or restore."""
        records, votes = self.records[:-1], dict(self.totals.votes)
        for cast in self.records[-1].votes:
            helpful, harmful = votes[cast[:2]]
            votes[cast[:2]] = helpful - cast.helpful, harmful - cast.harmful
        earlier = Ledger(lambda: records, Totals(votes, self.totals.folds))
        earlier.records = records
        return earlier

    @cached_property
    def stored(self) -> Mapping[str, Record]:
        """By delta id, so that a record that is both loose and packed counts once."""
        return {record.id: record for record in self._load()}

    @cached_property
    def records(self) -> tuple[Record, ...]:
        """The records that count, oldest first, each with the votes that count."""
        undone: set[str] = set()
        kept = []
        for record in sorted(self.stored.values(), key=lambda r: (r.time, r.id), reverse=True):
            if record.id not in undone:
                kept.append(record)
                undone.update(record.undoes)
        return tuple(_one_vote_per_sample(kept[::-1]))

    @property
    def totals(self) -> Totals:
        if self._totals is None:
            votes: dict[tuple[str, str], tuple[int, int]] = {}
            for record in self.records:
                for bullet_id, origin, helpful, harmful in record.votes:
                    before = votes.get((bullet_id, origin), (0, 0))
                    votes[bullet_id, origin] = before[0] + helpful, before[1] + harmful
            self._totals = Totals(votes, _standing_folds(self.records))
        return self._totals

    @cached_property
    def writers(self) -> Mapping[str, Sequence[Record]]:
        """For each bullet id, the records that added or updated it, oldest first."""
        found: dict[str, list[Record]] = {}
        for record in self.records:
            for bullet_id in (*record.added, *record.updated):
                found.setdefault(bullet_id, []).append(record)
        return found

    @cached_property
    def supporters(self) -> Mapping[str, Sequence[Record]]:
        """For each bullet id, the records whose source it helped, or that taught it again."""
        found: dict[str, list[Record]] = {}
        for record in self.records:
            for cast in record.votes if record.source else ():
                if cast.helpful or not cast.harmful:
                    found.setdefault(cast.bullet_id, []).append(record)
        return found

    @cached_property
    def blames(self) -> Mapping[tuple[str, str], Sequence[tuple[int, str]]]:
        """For each (id, origin), its harmful votes, each with the hash of the text that got it.

        A record that names no text blames the one that a delta last wrote, if any.
        """
        found: dict[tuple[str, str], list[tuple[int, str]]] = {}
        written: dict[str, str] = {}
        for record in self.records:
            for bullet_id, origin, _, harmful in record.votes:
                if not harmful:
                    continue
                text = record.blamed.get(bullet_id, "")
                if not text and bullet_id in written:
                    text = text_hash(written[bullet_id])
                found.setdefault((bullet_id, origin), []).append((harmful, text))
            written.update(record.added)
            written.update(record.updated)
        return found

    @cached_property
    def by_case(self) -> Mapping[str, Sequence[Record]]:
        """For each case, the records of all its repeats."""
        found: dict[str, list[Record]] = {}
        for record in self.records:
            if record.sample:
                found.setdefault(case_of(record.sample), []).append(record)
        return found

    @cached_property
    def samples(self) -> Mapping[str, float | None]:
        """The key and the score of every finished sample, also where its delta was undone."""
        return {record.sample: record.score for record in self.stored.values() if record.sample}

    @cached_property
    def undone(self) -> frozenset[str]:
        return frozenset(delta for record in self.records for delta in record.undoes)

    @cached_property
    def expected(self) -> Mapping[str, str]:
        """Id to text, for the bullets that a delta added and no later delta took away."""
        texts: dict[str, str] = {}
        for record in self.records:
            texts.update(record.added)
            texts.update({i: text for i, text in record.updated.items() if i in texts})
            for gone in (*record.removed, *(fold.bullet.id for fold in record.folds)):
                texts.pop(gone, None)
        return texts

    @cached_property
    def first_texts(self) -> Mapping[str, str]:
        """Id to the text that the bullet was added with."""
        return {i: text for record in reversed(self.records) for i, text in record.added.items()}

    @cached_property
    def dropped(self) -> frozenset[str]:
        """The bullets that a delta removed or folded and no later delta brought back."""
        ids: set[str] = set()
        for record in self.records:
            ids.difference_update(record.added)
            ids.update(record.removed, (fold.bullet.id for fold in record.folds))
        return frozenset(ids)

    @cached_property
    def latest(self) -> str:
        return max((record.time for record in self.stored.values()), default="")


def _standing_folds(records: Iterable[Record]) -> tuple[Fold, ...]:
    """Return the folds in order, without those of a bullet that came back afterwards."""
    folds: list[Fold] = []
    standing: dict[str, list[int]] = {}
    for record in records:
        for bullet_id in record.added if standing else ():
            standing.pop(bullet_id, None)
        for fold in record.folds:
            standing.setdefault(fold.bullet.id, []).append(len(folds))
            folds.append(fold)
    return tuple(folds[i] for i in sorted(i for indexes in standing.values() for i in indexes))


def _one_vote_per_sample(records: Sequence[Record]) -> Iterator[Record]:
    """Drop a vote if an earlier record of the same sample voted on that text or a folded twin.

    Runs that are open at the same time do not see each other, so each may learn one sample.
    """
    times = Counter(record.sample for record in records if record.sample and record.votes)
    if len(times) == times.total():
        yield from records
        return
    twins: dict[tuple[str, str], tuple[str, str]] = {}

    def lesson(text: tuple[str, str]) -> tuple[str, str]:
        while text in twins:
            text = twins[text]
        return text

    for fold in _standing_folds(records):
        gone = lesson((fold.bullet.id, fold.bullet.origin))
        if gone != (survivor := lesson((fold.into, fold.into_origin))):
            twins[gone] = survivor
    seen: set[tuple[str, bool, tuple[str, str]]] = set()
    for record in records:
        if times[record.sample] > 1:
            keys = [(record.sample, any(c[2:]), lesson(c[:2])) for c in record.votes]
            votes = zip(record.votes, keys, strict=True)
            record = record._replace(votes=tuple(cast for cast, key in votes if key not in seen))
            seen.update(keys)
        yield record
