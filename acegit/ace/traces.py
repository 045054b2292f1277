"""Read a recorded trace as a case."""

from collections.abc import Collection, Sequence

from acegit.ace.case import Case, Runner
from acegit.ace.citations import split_policy
from acegit.data.sample import Sample, Trajectory
from acegit.playbook.snapshot import Snapshot


class Traces:
    """Knows the best recorded trial of each task, and the bullets that the traces could see."""

    def __init__(
        self, runner: Runner, samples: Sequence[Sample], served: Collection[str] | None
    ) -> None:
        self._runner, self._served = runner, served
        self._best: dict[str, Sample] = {}
        scored = [s for s in samples if s.output is not None and s.score is not None]
        for trace in sorted(scored, key=lambda trace: trace.score or 0):
            self._best[trace.task_id or trace.input] = trace

    def read(self, book: Snapshot, trace: Sample) -> Case:
        done = self._runner.score_trace(book, trace)
        return Case(done, done.score, self._better(book, done), self._unseen(book, done))

    def _better(self, book: Snapshot, done: Trajectory) -> Trajectory | None:
        best = self._best.get(done.sample.task_id or done.sample.input)
        if best is None or done.score is None or (best.score or 0) <= done.score:
            return None
        return self._runner.score_trace(book, best)

    def _unseen(self, book: Snapshot, done: Trajectory) -> set[str]:
        """Return the bullets that came after the trace or during this run, unless it names them."""
        trace = done.sample
        unseen = set()
        for bullet in book.bullets.values():
            is_newer = trace.time and bullet.created > trace.time
            is_of_this_run = self._served is not None and bullet.id not in self._served
            if is_newer or is_of_this_run:
                unseen.add(bullet.id)
        _, in_prompt = split_policy(book, trace.policy)
        return unseen - in_prompt - set(done.attempt.bullet_ids)
