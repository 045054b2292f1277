"""The cases of a run, across its batches: which belong together, and which can test a lesson."""

import threading
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import chain, zip_longest
from typing import NamedTuple

from acegit.ace.case import Case
from acegit.ace.faults import complaint
from acegit.ace.features import Features
from acegit.ace.known import Contrast, Known, Other
from acegit.ace.prerequisites import count_prerequisites
from acegit.ace.separation import Finding, Row, separate
from acegit.data.sample import Sample, Trajectory, source_of
from acegit.playbook.bm25 import WordIndex

_MOST_KNOWN = 1_000
_MOST_ALIKE = 3
_MOST_UNLIKE = 2
_NEAREST = 8
# A label is taken for a slip if this many cases like it, and this share of them, have another.
_FEWEST_TO_OUTVOTE = 8
_SHARE_TO_OUTVOTE = 0.75


class Split(NamedTuple):
    """The other cases, nearest first, by how they turned out."""

    own: Known
    alike: list[Other]
    unlike: list[Other]
    by_label: bool

    def features(self, other: Other) -> Features:
        if self.by_label or other.done is None:
            return other.known.task_features
        if other.done is other.known.done:
            return other.known.features
        return other.known.features_of(other.done)


class Casebook:
    """Holds up to 1,000 cases, in memory only. The oldest make room for new ones."""

    def __init__(self, samples: Sequence[Sample], instruction: str) -> None:
        self._instruction = instruction
        self._known: dict[str, Known] = {}
        self._lock = threading.Lock()
        for sample in samples[:: 1 + len(samples) // (_MOST_KNOWN + 1)]:
            self._find(sample)

    def note(self, done: Trajectory) -> None:
        self._find(done.sample).note(done)

    def labels(self) -> set[str]:
        """Return the right answers that several cases share."""
        counts = Counter(known.label for known in self._all())
        return {label for label, count in counts.items() if label and count > 1}

    def vocabulary(self) -> set[str]:
        return {word for known in self._all() for word in known.words}

    def having(self, words: set[str]) -> list[Known]:
        return [known for known in self._all() if words.issubset(known.words)]

    def split(self, case: Case) -> Split:
        """Group by the right answer where others share it, and else by the fault or the success."""
        own, others = self._find(case.sample), self._nearest(case)
        if own.label and any(other.label == own.label for other in others):
            alike = [Other(other, None) for other in others if other.label == own.label]
            unlike = [Other(other, None) for other in others if other.label not in ("", own.label)]
            return Split(own, alike, unlike, by_label=True)
        if case.trajectory.score == 1:
            scored = [Other(k, k.done) for k in others if k.done and k.done.score is not None]
            alike = [other for other in scored if other.known.went_well]
            unlike = [other for other in scored if not other.known.went_well]
            return Split(own, alike, unlike, by_label=False)
        alike = _with_fault(complaint(case.trajectory, own.task), others)
        taken = {other.known for other in alike}
        unlike = []
        for other in others:
            # Without scores, all that tells outcomes apart is their feedback.
            differs = other.went_well or (case.score is None and other.done is not None)
            if differs and other not in taken:
                unlike.append(Other(other, other.done))
        return Split(own, alike, unlike, by_label=False)

    def contrast(self, case: Case) -> Contrast:
        """Choose the cases to show the Reflector, and count what sets the group apart."""
        split = self.split(case)
        own = split.features(Other(split.own, case.trajectory))
        rows = [Row(own, True, split.own.label)]
        rows += [Row(split.features(other), True, other.known.label) for other in split.alike]
        rows += [Row(split.features(other), False, other.known.label) for other in split.unlike]
        finding = separate(own, rows)
        alike, unlike = split.alike, split.unlike
        if finding:
            alike = [other for other in alike if finding.covers(split.features(other))]
        if finding or not split.by_label:
            # The least alike in words, so that they have little else in common.
            alike = alike[::-1]
        else:
            # One answer may stand for several kinds of task.
            nearest = self._nearest(case)[:_NEAREST]
            alike = [other for other in alike if other.known in nearest]
        if case.sample.label:
            # Every second one is held back, to test the lesson on.
            alike, unlike = alike[1::2], unlike[1::2]
        outvoted_by = None if finding or not case.right_answer else self._outvoting(case)
        shown = tuple(alike[:_MOST_ALIKE]), tuple(unlike[:_MOST_UNLIKE])
        recoveries = (known.recoveries for known in self._all())
        prerequisites = count_prerequisites(case.trajectory.attempt.transcript, recoveries)
        return Contrast(*shown, finding, split.by_label, outvoted_by, prerequisites)

    def to_probe(self, case: Case) -> list[Sample]:
        """Return a near task and the furthest, whose runs show how widely a fault occurs."""
        if len(self.split(case).alike) >= _MOST_ALIKE - 1:
            return []
        tasks = [known.sample for known in self._nearest(case) if known.sample.output is None]
        return [*tasks[1:2], *tasks[2:][-1:]]

    def for_tryout(
        self, case: Case, rules: str, spoken_of: Collection[Known], sources: Collection[str]
    ) -> list[Sample]:
        """Return the tasks that the Reflector was not shown, most informative first.

        Two kinds take turns. One is the cases `spoken_of` by the rules, whatever their labels, and
        then the group. Of the others, the `sources` of a bullet that the lesson changes come first.
        """
        contrast, split = case.contrast, self.split(case)
        shown = {other.known for other in (*contrast.alike, *contrast.unlike)}
        finding = contrast.finding
        group = {o.known for o in split.alike if not finding or finding.covers(split.features(o))}
        tasks = [
            k for k in self._nearest(case, rules) if k.sample.output is None and k not in shown
        ]
        group.update(spoken_of)
        inside = [known for known in tasks if known in group]
        inside.sort(key=lambda known: known not in spoken_of)
        outside = [known for known in tasks if known not in group]
        outside.sort(key=lambda known: source_of(known.sample) not in sources)
        return [known.sample for known in chain(*zip_longest(inside, outside)) if known]

    def _outvoting(self, case: Case) -> Finding | None:
        own = self._find(case.sample)
        others = [other for other in self._nearest(case) if other.label]
        near = Counter(other.label for other in others[:_NEAREST] if other.label != own.label)
        for label, _ in near.most_common(2):
            rows = [Row(known.task_features, known.label == label) for known in (own, *others)]
            found = separate(own.task_features, rows)
            if found is None or found.inside_in_group < _FEWEST_TO_OUTVOTE:
                continue
            # An exception has other cases of its own among them, which something sets apart.
            # A bound on a number may have been drawn to leave those out.
            words = [one for one in found.conditions if not one.is_numeric]
            topic = found._replace(conditions=tuple(words or found.conditions))
            inside = [known for known in (own, *others) if topic.covers(known.task_features)]
            rows = [Row(known.task_features, known.label == own.label) for known in inside]
            is_large_share = found.inside_in_group >= _SHARE_TO_OUTVOTE * found.inside
            if is_large_share and not separate(own.task_features, rows):
                return found
        return None

    def _nearest(self, case: Case, more_words: str = "") -> list[Known]:
        """Return the cases of other tasks, those that share most words with this one first."""
        own = case.sample.task_id or case.sample.input
        others = [k for k in self._all() if (k.sample.task_id or k.sample.input) != own]
        scores = WordIndex([k.words for k in others]).relevance(f"{case.own_part} {more_words}")
        return [others[n] for n in sorted(range(len(others)), key=lambda n: -scores[n])]

    def _all(self) -> list[Known]:
        with self._lock:
            return list(self._known.values())

    def _find(self, sample: Sample) -> Known:
        key = sample.digest
        with self._lock:
            if key not in self._known:
                if len(self._known) >= _MOST_KNOWN:
                    del self._known[next(iter(self._known))]
                self._known[key] = Known(sample, self._instruction)
            return self._known[key]


def _with_fault(fault: frozenset[str], others: Sequence[Known]) -> list[Other]:
    """Return the cases that met this very fault. If none did, one with half its words."""
    same = [Other(other, other.complaints[fault]) for other in others if fault in other.complaints]
    if same:
        return same
    similar = []
    for other in others:
        for theirs, done in other.complaints.items():
            if 2 * len(theirs & fault) >= len(theirs | fault):
                similar.append(Other(other, done))
                break
    return similar
