"""The one rule that decides whether a lesson that was tried is kept.

`tryout` gathers the evidence, and decides nothing. A lesson that cannot be tried has no evidence,
and is kept for a person to review. Those are the lessons of traces, of tasks without a score, and
of `--quick` runs. Before any of this, `privacy` drops a lesson that may not be stored.
"""

from acegit.playbook.evidence import Evidence


def accepts(evidence: Evidence) -> bool:
    """Keep a lesson that does no harm, and that gains something.

    The gain is progress on its own task, or else an example with a known right answer.
    """
    if evidence.broken or evidence.after < evidence.before:
        return False
    if evidence.result in ("helped", "got-past-fault", "copies-task"):
        return True
    return evidence.result == "no-help" and evidence.solved_example
