"""Which tasks are done once more at the end of a run, and what their votes count for."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from acegit.data.sample import Sample, source_of
from acegit.learn.step import Lesson
from acegit.learn.tryout import NOT_PROVEN, tipped
from acegit.playbook.delta import Operation, Vote
from acegit.playbook.ledger import Ledger
from acegit.playbook.sample_key import replayed


def to_replay(
    ledger: Ledger, samples: Mapping[str, Sample], begun: Collection[str]
) -> dict[str, Sample]:
    """Return the tasks that no lesson was shown to fix, and those that a kept lesson broke."""
    keys = {*samples, *map(replayed, samples)}
    records = [record for record in ledger.records if record.sample in keys]
    unfixed = {record.sample for record in records if record.evidence.startswith(NOT_PROVEN)}
    broken = {tipped(record.evidence) for record in records}
    return {
        replayed(key): sample
        for key, sample in samples.items()
        if key in unfixed or source_of(sample) in broken
        if replayed(key) not in begun and sample.output is None
    }


def without_repeated_votes(ledger: Ledger, lessons: Mapping[str, Lesson]) -> dict[str, Lesson]:
    """A replay is not one more task: it casts no vote that its task has cast already."""
    kept = dict(lessons)
    if any(key.endswith(replayed("")) for key in lessons):
        for record in ledger.records:
            if (key := replayed(record.sample)) in kept:
                cast = {(vote.bullet_id, bool(vote.harmful)) for vote in record.votes}
                kept[key] = _without(kept[key], cast)
    return kept


def _without(lesson: Lesson, cast: Collection[tuple[str, bool]]) -> Lesson:
    def new(op: Operation) -> bool:
        return not (isinstance(op, Vote) and (op.bullet_id, op.counter == "harmful") in cast)

    delta, found = lesson.delta, lesson.delta.reflection
    found = found and replace(found, votes=tuple(filter(new, found.votes)))
    operations = tuple(filter(new, delta.operations))
    return lesson._replace(delta=replace(delta, operations=operations, reflection=found))
