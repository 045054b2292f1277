"""The samples of a run: their keys in the ledger, their shards, and which can teach."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from acegit.data.sample import Sample
from acegit.errors import AcegitError
from acegit.evaluate.harness import Harness
from acegit.options import spell
from acegit.playbook.sample_key import sample_key


def sample_keys(samples: Iterable[Sample], epoch: int = 1) -> list[str]:
    """A key depends on a sample's content and on how many equal ones came before it.

    So two identical rows are two samples, and adding or moving rows renames none.
    """
    seen: Counter[str] = Counter()
    keys = []
    for sample in samples:
        digest = sample.digest
        seen[digest] += 1
        keys.append(sample_key(digest, seen[digest], epoch))
    return keys


def shard_of(sample: Sample, shards: int) -> int:
    """From 1. By content, so that adding rows moves none, and equal rows keep their keys."""
    return int(sample.digest, 16) % shards + 1


def has_signal(harness: Harness, sample: Sample) -> bool:
    """Whether anything says how the sample went: a label, a judge, feedback or a score."""
    return harness.can_judge(sample) or sample.feedback is not None or sample.score is not None


def learnable(
    harness: Harness, samples: Sequence[Sample], notify: Callable[[str], None]
) -> list[Sample]:
    """Return the samples without the traces that still wait for their feedback."""
    kept = [sample for sample in samples if sample.output is None or has_signal(harness, sample)]
    if not kept:
        raise AcegitError(
            "no trace has `feedback` or a `score` to learn from. Name the column with "
            f"{spell('feedback_column')} or {spell('score_column')}, or have the traces judged "
            f"with {spell('judge')} or {spell('rubric')}. If `output` holds the correct answer, "
            f"pass {spell('label_column', 'output')}"
        )
    waiting = len(samples) - len(kept)
    if waiting:
        notify(f"traces without feedback are left for a later run: {waiting} of {len(samples)}")
    unjudged = sum(not has_signal(harness, sample) for sample in kept)
    if unjudged:
        notify(
            f"{unjudged} of {len(kept)} tasks have no label ({spell('label_column')}) and no "
            "judge, so the Reflector has only its own opinion of them"
        )
    return kept
