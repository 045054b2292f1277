"""The samples of a run: their keys in the ledger, their shards, and which can teach."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from acegit.data import names
from acegit.data.columns import listed
from acegit.data.rows import column_key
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
            "no trace has `feedback` or a `score` to learn from"
            f"{_columns_left_out(samples)}. Name the column with "
            f"{spell('feedback_column')} or {spell('score_column')}, or have the traces judged "
            f"with {spell('judge')} or {spell('rubric')}.{_if_they_are_examples(samples)}"
        )
    unsure = [sample for sample in kept if sample.left_out and not has_signal(harness, sample)]
    if unsure:
        raise AcegitError(
            f"{unsure[0].place}: the tasks have no label and no feedback"
            f"{_columns_left_out(unsure)}. Name the correct answer with {spell('label_column')}. "
            f"If it takes code to tell, such as a test, pass {spell('judge')}: its `row` has every "
            f"column. To learn from the Reflector's opinion alone, pass {spell('unlabelled')}"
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


def _columns_left_out(samples: Sequence[Sample]) -> str:
    columns = next((sample.left_out for sample in samples if sample.left_out), ())
    return f", but these columns were left out: {listed(columns)}" if columns else ""


def _if_they_are_examples(traces: Sequence[Sample]) -> str:
    """Say how to take what the agent did for the correct answer, as in a fine-tuning file."""
    row = traces[0].row if traces else {}
    columns = {column_key(str(name)) for name in row}
    for name in (*names.OUTPUTS, *names.OTHER_OUTPUTS):
        if name in columns:
            return f" If `{name}` holds the correct answer, pass {spell('label_column', name)}"
    for name in (*names.MESSAGES, *names.OTHER_MESSAGES):
        if name in columns:
            return f" If each last reply is the correct one, pass {spell('label_column', name)}"
    return ""
