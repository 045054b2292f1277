"""Put a finding into words, and compare a rule's words with it."""

import re

from acegit.ace.case import Case
from acegit.ace.examples import figures
from acegit.ace.features import as_written, words_of
from acegit.ace.known import Other, actions_of
from acegit.ace.separation import Condition, Finding
from acegit.ace.transcript import errors_of
from acegit.playbook.terms import terms


def described(case: Case) -> str:
    """Return the sentence that the Reflector is given, or "" if nothing was found."""
    contrast, finding = case.contrast, case.contrast.finding
    if finding is None:
        return ""
    texts = [case.own_part, actions_of(case.trajectory)]
    texts += [actions_of(other.done) for other in contrast.unlike if other.done]
    where = " and ".join(_worded(one, "\n".join(texts)) for one in finding.conditions)
    outcome = "went well" if case.trajectory.score == 1 else "went wrong in this way"
    if contrast.by_label:
        outcome = "have this correct answer"
    return (
        f"When {where}, {finding.inside_in_group} of {finding.inside} cases {outcome}. "
        f"Otherwise only {finding.outside_in_group} of {finding.outside} do."
    )


def states(rule: str, finding: Finding) -> bool:
    """Whether the rule names each of the finding's words, and each bound with what it bounds."""
    numbers, words = figures(rule), set(terms(rule))
    for condition in finding.conditions:
        names = {condition.feature.name}
        if condition.is_numeric:
            names = set(words_of(condition.feature.name.replace("N", " ")))
            if condition.bound not in numbers:
                return False
        if names and names.isdisjoint(words):
            return False
    return True


def _worded(condition: Condition, text: str) -> str:
    kind, name = condition.feature
    if not condition.is_numeric:
        part = "task" if kind == "task word" else "answer"
        return f'the {part} {condition.relation} the word "{as_written(name, text)}"'
    bound = f"{condition.bound:.12g}"
    number = re.sub("([$€£¥]?)N", rf"{condition.relation} \g<1>{bound}", name)
    if kind == "chosen number":
        return f'the answer goes by a line of the task that says "{number}"'
    return f'the task says "{number}"'


def count_narrow_words(case: Case, rule: str) -> int:
    """Count the words that the rule takes from this task, and that do not fit its group."""
    contrast, done = case.contrast, case.trajectory
    if not contrast.alike or done.score == 1:
        return 0
    errors = [told for _, told in errors_of(done.attempt.steps)]
    if _is_fault_of_any_task(case):
        shared = set.intersection(*map(_all_words, contrast.alike))
    elif contrast.finding and len(contrast.alike) > 1:
        # The group has a subject, which its tasks may put in different words.
        shared = {word for other in contrast.alike for word in other.known.words}
    else:
        return 0
    shared.update(terms("\n".join([case.right_answer, done.feedback or "", *errors])))
    own = set(words_of(case.own_part)) - shared
    return len(own.intersection(words_of(rule)))


def _is_fault_of_any_task(case: Case) -> bool:
    """Whether a word that one task of the group lacks can have no part in the group's fault.

    That is so if a tool refused them all, since it sees the call and not the task, or if no task
    went well. Traces are left out: a log may hold failures only, and no run tests the wider rule.
    """
    contrast = case.contrast
    if contrast.by_label or case.is_trace:
        return False
    return bool(errors_of(case.trajectory.attempt.steps)) or not contrast.unlike


def _all_words(other: Other) -> set[str]:
    return {*other.known.words, *words_of(actions_of(other.done) if other.done else "")}
