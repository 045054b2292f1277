"""Which tasks are done once more at the end of a run, and what their votes count for."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

from acegit.data.sample import Sample
from acegit.learn.step import Lesson
from acegit.learn.tryout import NOT_PROVEN, tipped
from acegit.playbook.delta import Operation, Vote
from acegit.playbook.ledger import Ledger, Record
from acegit.playbook.sample_key import is_replay, replayed
from acegit.playbook.snapshot import Snapshot


def to_replay(
    ledger: Ledger, samples: Mapping[str, Sample], begun: Collection[str]
) -> dict[str, Sample]:
    """Return the tasks that no lesson was shown to fix, and those that a kept lesson broke."""
    keys = {*samples, *map(replayed, samples)}
    records = [record for record in ledger.records if record.sample in keys]
    # By the record's source, which is redacted like the evidence that names it.
    broken = {tipped(record.evidence) for record in records}
    due = {r.sample for r in records if r.evidence.startswith(NOT_PROVEN) or r.source in broken}
    return {
        replayed(key): sample
        for key, sample in samples.items()
        if key in due and replayed(key) not in begun and sample.output is None
    }


def without_repeated_votes(book: Snapshot, lessons: Mapping[str, Lesson]) -> dict[str, Lesson]:
    """A replay is not one more task: it casts no vote that its task has cast already."""
    kept = dict(lessons)
    if any(map(is_replay, lessons)):
        for record in book.ledger.records:
            if (key := replayed(record.sample)) in kept:
                kept[key] = _without(kept[key], set(_standing_votes(book, record)))
    return kept


def _standing_votes(book: Snapshot, record: Record) -> Iterator[Vote]:
    """Yield the record's votes, but for those on a text that has been rewritten since."""
    for cast in record.votes:
        bullet = book.bullets.get(cast.bullet_id)
        if bullet and bullet.origin == cast.origin:
            yield Vote(bullet.id, "harmful" if cast.harmful else "helpful", max(cast[2:]))


def _without(lesson: Lesson, cast: Collection[Vote]) -> Lesson:
    def new(op: Operation) -> bool:
        return not (isinstance(op, Vote) and replace(op, increment=min(op.increment, 1)) in cast)

    delta, found = lesson.delta, lesson.delta.reflection
    found = found and replace(found, votes=tuple(filter(new, found.votes)))
    operations = tuple(filter(new, delta.operations))
    return lesson._replace(delta=replace(delta, operations=operations, reflection=found))
