"""Tell the plainest contradiction by rule: one text is the other with its "never" turned round."""

import re

from acegit.playbook.terms import terms

_NEGATION = re.compile(r"\b(?:never|not|cannot|dont|\w+n['\u2019]t)\b", re.IGNORECASE)
_EMPHASIS = frozenset(terms("always must ever"))


def are_opposite(a: str, b: str) -> bool:
    """Whether the texts have the same words in the same order, but only one of them denies."""
    if bool(_NEGATION.search(a)) == bool(_NEGATION.search(b)):
        return False
    return _subject(a) == _subject(b)


def _subject(text: str) -> list[str]:
    return [word for word in terms(_NEGATION.sub(" ", text)) if word not in _EMPHASIS]
