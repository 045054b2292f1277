"""Which bullets a sample votes on. One case has one vote on each text.

`cast_by` gives the votes that a sample asks for. When `learn/commit.py` commits it,
`for_landed_lessons` and `first_of_its_case` narrow them to those that count. A vote of zero counts
for nothing: it only notes the sample as one more source of the bullet.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from acegit.ace.case import Case
from acegit.playbook.delta import Delta, Operation, Vote
from acegit.playbook.sample_key import case_of
from acegit.playbook.snapshot import Snapshot
from acegit.text import short_hash


def cast_by(book: Snapshot, case: Case, delta: Delta) -> list[Vote]:
    """Return the sample's votes, at most one for each bullet.

    A solved task votes helpful on each bullet that it followed. Any other sample votes as the
    Reflector tagged the bullets, and on further bullets as the Curator asks. A trace has no vote
    on a bullet that it cannot have seen.
    """
    if case.solved:
        followed = case.trajectory.attempt.bullet_ids
        asked = [Vote(bullet_id, "helpful") for bullet_id in followed if book.find(bullet_id)]
    else:
        asked = [*_tags(delta), *(op for op in delta.operations if isinstance(op, Vote))]
    votes: dict[str, Vote] = {}
    for vote in asked:
        if vote.bullet_id not in case.unseen:
            votes.setdefault(vote.bullet_id, replace(vote, increment=min(vote.increment, 1)))
        elif vote.counter == "helpful" and vote in delta.operations:
            # The Curator found that the bullet says this trace's lesson already.
            votes.setdefault(vote.bullet_id, replace(vote, increment=0))
    return list(votes.values())


def _tags(delta: Delta) -> list[Vote]:
    """Return the Reflector's tags. If it found no cause, its blame is a guess and is dropped."""
    found = delta.reflection
    if found is None:
        return []
    return [tag for tag in found.votes if tag.counter == "helpful" or found.cause == "found"]


def pending_id(key: str) -> str:
    """Return the id under which a group's later Curators see this sample's lesson."""
    return f"new-{short_hash(key)[:6]}"


def for_landed_lessons(
    operations: Sequence[Operation], became: Mapping[str, str]
) -> tuple[Operation, ...]:
    """Turn a vote on a pending lesson into a vote of zero on the bullet that it became.

    The sample did not use that lesson, and only taught it again. `became` maps each pending id to
    its bullet's id, or to an empty string if the lesson was left out.
    """
    kept: list[Operation] = []
    for op in operations:
        if not isinstance(op, Vote) or op.bullet_id not in became:
            kept.append(op)
        elif became[op.bullet_id]:
            kept.append(Vote(became[op.bullet_id], "helpful", 0))
    return tuple(kept)


def first_of_its_case(
    book: Snapshot, key: str, operations: Sequence[Operation]
) -> tuple[Operation, ...]:
    """Drop the votes on each text that this case wrote, or has voted on before.

    A later epoch and an identical row are the same case. A rewritten bullet is a new text.
    """
    # A text is named by its bullet's id and its origin, which is the delta that wrote it.
    spent: set[tuple[str, str]] = set()
    for record in book.ledger.by_case.get(case_of(key), ()):
        spent.update((bullet_id, record.id) for bullet_id in (*record.added, *record.updated))
        for cast in record.votes:
            if cast.helpful or cast.harmful:
                spent.add((cast.bullet_id, cast.origin))

    def is_spent(vote: Vote) -> bool:
        bullet = book.find(vote.bullet_id)
        if bullet is None or not vote.increment:
            return False
        # The duplicates that were folded into it are the same text.
        twins = [book.folded[i].bullet for i in book.family(bullet.id) if i != bullet.id]
        return any((one.id, one.origin) in spent for one in (bullet, *twins))

    return tuple(op for op in operations if not (isinstance(op, Vote) and is_spent(op)))
