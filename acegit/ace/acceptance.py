"""The one rule that decides whether a lesson is kept.

`own_task`, `tryout` and `agreement` gather the evidence, and decide nothing. A lesson of a
`--quick` run, of a task without a score, or of a trace with no others to count has no evidence, and
is kept for a person to review.

Before any of this, `privacy` drops a lesson that may not be stored.
"""

from math import sqrt

from acegit.playbook.evidence import Evidence

_OWN_CASE_GAINS = ("helped", "got-past-fault", "copies-task", "counted")
_WELL_SUPPORTED = 2
_LEAD_TO_OVERTURN = 2


def accepts(evidence: Evidence) -> bool:
    """Keep a lesson that helps its own case, and more cases than it harms.

    One case alone does not overturn a bullet that several support.
    """
    if not helps_own_case(evidence):
        return False
    if evidence.overturns >= _WELL_SUPPORTED:
        return margin(evidence) >= _LEAD_TO_OVERTURN
    return margin(evidence) > 0


def helps_own_case(evidence: Evidence) -> bool:
    return evidence.result in _OWN_CASE_GAINS and evidence.after >= evidence.before


def margin(evidence: Evidence) -> int:
    """Return by how many the cases for the lesson outnumber those against it."""
    return _gains(evidence) - _losses(evidence)


def is_clear(evidence: Evidence) -> bool:
    """Whether no more cases need be tried: none changed, or chance hardly explains the margin.

    That takes more than one standard error of a sign test over the cases that changed.
    """
    if not (evidence.fixed or _losses(evidence)):
        return True
    return abs(margin(evidence)) > sqrt(_gains(evidence) + _losses(evidence))


def _gains(evidence: Evidence) -> int:
    own_case = 0 if evidence.solved_suffices else 1
    return own_case + evidence.fixed + evidence.agree


def _losses(evidence: Evidence) -> int:
    return len(evidence.broken) + evidence.disagree
