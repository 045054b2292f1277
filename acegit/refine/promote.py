"""Find the lessons that several scopes learned, and propose them for the shared playbook.

Only a wording goes up: no example, no reasoning, no source and no name. Each of its words is one
that several scopes use, so it holds nothing that is particular to one of them.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from acegit.playbook.apply import apply_delta, text_key
from acegit.playbook.bullet import DEFAULT_SECTION
from acegit.playbook.change import Change, Stamp
from acegit.playbook.delta import Add, Delta
from acegit.playbook.scope import Scope
from acegit.playbook.similarity import near_pairs, nearest
from acegit.playbook.snapshot import Snapshot
from acegit.playbook.terms import terms
from acegit.refine.fold_guards import reason_not_to_fold
from acegit.store.store import Plan

LEAST_SCOPES = 3
_STAND_IN = "the customer"
_IN_ANY_NAME = frozenset(terms("customer client tenant user account org team company"))


class Promotion(NamedTuple):
    """A lesson that several scopes have, in words that name none of them."""

    content: str
    section: str
    scopes: int
    """How many have it."""


@dataclass
class _Wording:
    text: str
    sections: dict[Scope, str] = field(default_factory=dict)
    """For each scope that has this wording, the heading that it stands under there."""


def find_promotions(shared: Snapshot, lessons: Mapping[Scope, Snapshot]) -> list[Promotion]:
    """Return the lessons to propose, given each scope's own bullets. The most common lead."""
    wordings = _wordings(lessons)
    alike: dict[str, list[str]] = {key: [key] for key in _in_common_words(wordings)}
    texts = {key: wording.text for key, wording in wordings.items()}
    for a, b, _ in near_pairs(texts, among=alike):
        for one, other in ((a, b), (b, a)):
            if one in alike:
                alike[one].append(other)

    decided = {entry.id: entry.content for entry in (*shared.entries, *shared.turned_down)}
    promotions = []
    covered: set[str] = set()
    # The wording that most scopes have goes first, and of those the shortest.
    for key in sorted(alike, key=lambda k: (-len(wordings[k].sections), len(texts[k]), k)):
        if key in covered:
            continue
        text = texts[key]
        same = [k for k in alike[key] if k not in covered and _agree(text, texts[k])]
        promotion = _promotion(text, [wordings[k] for k in same])
        if promotion is None:
            continue
        covered.update(same)
        if not any(_agree(text, decided[match.id]) for match in nearest(text, decided)):
            promotions.append(promotion)
    return sorted(promotions, key=lambda promotion: -promotion.scopes)


def _wordings(lessons: Mapping[Scope, Snapshot]) -> dict[str, _Wording]:
    """Return each distinct text by its key, with the scope's own name taken out."""
    wordings: dict[str, _Wording] = {}
    for scope, book in lessons.items():
        for entry in book.entries:
            if entry.harmful > entry.helpful or book.bullets[entry.id].globs:
                continue
            text = _without_name(entry.content, scope.name)
            wordings.setdefault(text_key(text), _Wording(text)).sections[scope] = entry.section
    return wordings


def _without_name(text: str, name: str) -> str:
    if not name or name.isdigit():
        return text
    text = re.sub(rf"(?<!\w){re.escape(name)}(?!\w)", _STAND_IN, text, flags=re.IGNORECASE)
    return text[0].upper() + text[1:] if text.startswith(_STAND_IN) else text


def _in_common_words(wordings: Mapping[str, _Wording]) -> list[str]:
    """Return the keys of the wordings whose every word enough scopes use somewhere."""
    users = _users_of_words(wordings.values())
    return [key for key, wording in wordings.items() if _is_common(wording.text, users)]


def _users_of_words(wordings: Iterable[_Wording]) -> dict[str, set[Scope]]:
    users: dict[str, set[Scope]] = {}
    for wording in wordings:
        for word in set(terms(wording.text)):
            users.setdefault(word, set()).update(wording.sections)
    return users


def _is_common(text: str, users: Mapping[str, set[Scope]]) -> bool:
    words = terms(text)
    return bool(words) and all(len(users.get(word, ())) >= LEAST_SCOPES for word in words)


def _agree(a: str, b: str) -> bool:
    return a == b or reason_not_to_fold(a, b) is None


def _promotion(text: str, same: Sequence[_Wording]) -> Promotion | None:
    """Return the promotion of `text`, if enough of the scopes that say the same back each word."""
    backing = []
    for wording in same:
        unnamed = {s: name for s, name in wording.sections.items() if not _names(text, s)}
        backing.append(_Wording(wording.text, unnamed))
    if not _is_common(text, _users_of_words(backing)):
        return None
    sections: dict[Scope, str] = {}
    for wording in backing:
        sections.update(wording.sections)
    [(section, count)] = Counter(sections.values()).most_common(1)
    # A heading may be particular to a customer too.
    if count < LEAST_SCOPES or any(_names(section, scope) for scope in sections):
        section = DEFAULT_SECTION
    return Promotion(text, section, len(sections))


def _names(text: str, scope: Scope) -> bool:
    """Whether the text holds a word of the scope's name, as "Acme" does for `acme-eu`."""
    telling = {word for word in terms(scope.name) if len(word) > 2} - _IN_ANY_NAME
    return not telling.isdisjoint(terms(text))


def plans_for(promotions: Sequence[Promotion]) -> list[Plan]:
    """Plan one delta for each, so that a reviewer can take or revert them one by one."""
    return [partial(_add, promotion) for promotion in promotions]


def _add(promotion: Promotion, book: Snapshot, stamp: Stamp) -> Change | None:
    add = Add(promotion.section, promotion.content)
    evidence = f"{promotion.scopes} scopes have this lesson."
    delta = Delta("It is not particular to one scope.", (add,), evidence=evidence)
    change = apply_delta(book, delta, stamp)
    return change if change.bullets else None
