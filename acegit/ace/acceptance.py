"""The one rule that decides whether a lesson is kept.

`own_task`, `tryout` and `agreement` gather the evidence, and decide nothing. A lesson of a
`--quick` run, or of a task without a score, has no evidence, and is kept for a person to review.
Before any of this, `privacy` drops a lesson that may not be stored.
"""

from math import sqrt

from acegit.playbook.evidence import Evidence

_OWN_CASE_GAINS = ("helped", "got-past-fault", "copies-task", "counted")
_MANY = 2


def accepts(evidence: Evidence) -> bool:
    """Keep a lesson that helps its own case, and more cases than it harms.

    One case alone does not overturn a bullet that several support.
    """
    if not helps_own_case(evidence):
        return False
    return margin(evidence) >= (_MANY if evidence.overturns >= _MANY else 1)


def helps_own_case(evidence: Evidence) -> bool:
    return evidence.result in _OWN_CASE_GAINS and evidence.after >= evidence.before


def margin(evidence: Evidence) -> int:
    """Return by how many the cases for the lesson outnumber those against it."""
    return _gains(evidence) - _losses(evidence)


def is_clear(evidence: Evidence) -> bool:
    """Whether no more cases need be tried: none changed, or the margin is past its noise.

    The noise is one standard error of a sign test over the cases that changed.
    """
    if not (evidence.fixed or evidence.broken):
        return True
    return abs(margin(evidence)) > sqrt(_gains(evidence) + _losses(evidence))


def _gains(evidence: Evidence) -> int:
    own_case = 0 if evidence.needless else 1
    return own_case + evidence.fixed + evidence.agree


def _losses(evidence: Evidence) -> int:
    return len(evidence.broken) + evidence.disagree
