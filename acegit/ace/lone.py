"""Stop paying for rules that add nothing to the solved tasks.

A failure is lone if the playbook keeps its task with the right answer, and no counted condition
joins it to several others. Its lesson gets one candidate, and none while most lessons of solved
tasks are being left out.
"""

from acegit.ace.case import Case
from acegit.ace.examples import Examples
from acegit.playbook.evidence import Evidence
from acegit.playbook.snapshot import Snapshot

_SMALLEST_GROUP = 4
_FEWEST_TO_JUDGE_BY = 6
_RECENT_RECORDS = 200


def is_lone(examples: Examples, book: Snapshot, case: Case) -> bool:
    finding = case.contrast.finding
    is_in_group = finding is not None and finding.inside_in_group >= _SMALLEST_GROUP
    return not is_in_group and examples.solved(book, case) is not None


def lessons_pay(book: Snapshot) -> bool:
    """Whether half or more of the recent lessons of solved tasks were kept, or few were tested."""
    recent = book.ledger.records[-_RECENT_RECORDS:]
    tested = [one for one in recent if one.solved and isinstance(one.evidence, Evidence)]
    kept = [one for one in tested if one.added or one.updated]
    return len(tested) < _FEWEST_TO_JUDGE_BY or 2 * len(kept) >= len(tested)
