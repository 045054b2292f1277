"""Find the known cases that a lesson speaks of, without running any.

Where tasks cannot be run, the count of those that agree and disagree is the lesson's evidence.
"""

from acegit.ace.case import Case
from acegit.ace.casebook import Casebook
from acegit.ace.features import words_of
from acegit.ace.finding_text import states
from acegit.ace.known import Known, Other, actions_of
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
    subject = _subject(casebook, case, rules)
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
    if not finding and _may_set_a_limit(rules):
        against = []
    agree, disagree = sum(map(is_covered, split.alike)), sum(map(is_covered, against))
    return Evidence("counted", agree=agree, disagree=disagree)


def tasks_spoken_of(casebook: Casebook, case: Case, rules: str) -> set[Known]:
    """Return the labelled tasks that the rules speak of, whatever their labels are."""
    finding, subject = case.contrast.finding, _subject(casebook, case, rules)
    if finding and case.contrast.by_label and states(rules, finding):
        found = [known for known in casebook.having(set()) if finding.covers(known.task_features)]
    elif subject and not _may_set_a_limit(rules):
        found = casebook.having(subject)
    else:
        found = []
    return {known for known in found if known.label}


def _subject(casebook: Casebook, case: Case, rules: str) -> set[str]:
    """Return the rules' words that tasks have too, without those of the answer."""
    return (set(words_of(rules)) & casebook.vocabulary()) - set(words_of(case.right_answer))


def _may_set_a_limit(rules: str) -> bool:
    """Words cannot tell on which side of a limit a case is."""
    return any(character.isdigit() for character in rules)
