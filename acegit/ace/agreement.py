"""Where tasks cannot be run, count the recorded cases that agree and disagree with a lesson."""

from acegit.ace.case import Case
from acegit.ace.casebook import Casebook
from acegit.ace.features import words_of
from acegit.ace.finding_text import states
from acegit.ace.known import Other, actions_of
from acegit.playbook.evidence import Evidence
from acegit.text import normalise


def count_agreement(casebook: Casebook, case: Case, rules: str) -> Evidence:
    """Count the other cases that the rules speak of.

    One agrees if it has the same right answer, or the same outcome. One disagrees if it has
    another right answer, or if it did the same and only one of the two went well.
    """
    split, finding = casebook.split(case), case.contrast.finding
    if finding and not states(rules, finding):
        finding = None
    subject = set(words_of(rules)).intersection(casebook.vocabulary())
    subject.difference_update(words_of(case.right_answer))
    own_actions = normalise(actions_of(case.trajectory))

    def is_covered(other: Other) -> bool:
        if finding:
            return finding.covers(split.features(other))
        return bool(subject) and subject.issubset(other.known.words)

    def did_the_same(other: Other) -> bool:
        if finding and any(not c.feature.kind.startswith("task") for c in finding.conditions):
            return True
        return other.done is not None and normalise(actions_of(other.done)) == own_actions

    def contradicts(other: Other) -> bool:
        one_went_well = other.known.went_well or case.trajectory.score == 1
        return split.by_label or (one_went_well and did_the_same(other))

    against = list(filter(contradicts, split.unlike))
    if not finding and any(character.isdigit() for character in rules):
        # It may set a limit, and words cannot tell on which side of it a case is.
        against = []
    agree, disagree = sum(map(is_covered, split.alike)), sum(map(is_covered, against))
    return Evidence("counted", agree=agree, disagree=disagree)
