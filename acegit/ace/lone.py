"""Stop paying for rules that add nothing to the solved tasks.

A failure is lone if nothing was found that sets a group of its kind apart, and the playbook keeps
its task with the right answer in any case. Its lesson gets one candidate. Once most such lessons of
a run have been left out, no more are written. Groups still get theirs.
"""

from acegit.ace.acceptance import accepts
from acegit.ace.case import Case
from acegit.ace.examples import Examples
from acegit.playbook.evidence import Evidence
from acegit.playbook.snapshot import Snapshot

_FEWEST_TO_JUDGE_BY = 6


class LoneLessons:
    def __init__(self, examples: Examples) -> None:
        self._examples = examples
        self._tested = self._kept = 0

    def is_lone(self, book: Snapshot, case: Case) -> bool:
        return not case.contrast.finding and self._examples.solved(book, case) is not None

    def note(self, book: Snapshot, case: Case, evidence: Evidence | None) -> None:
        if evidence and self.is_lone(book, case):
            self._tested += 1
            self._kept += accepts(evidence)

    def passes_over(self, book: Snapshot, case: Case) -> bool:
        do_not_pay = self._tested >= _FEWEST_TO_JUDGE_BY and 2 * self._kept < self._tested
        return do_not_pay and self.is_lone(book, case)
