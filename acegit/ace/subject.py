"""What a bullet is about, by its words."""

import re
from os.path import commonprefix

from acegit.playbook.snapshot import Snapshot
from acegit.playbook.terms import terms

_CONDITION = re.compile(r"(?:when|if|for|before|after)\b[^,:]+|[^:.]{1,90}(?=: )", re.IGNORECASE)
_MOST_COMPARED = 200


def shares_subject(book: Snapshot, bullet: str, text: str) -> bool:
    """Whether the text has half of the words that say when the bullet applies.

    Words that most other bullets have too are passed over.
    """
    subject = set(_condition(bullet))
    others = [set(terms(e.content)) for e in book.entries[-_MOST_COMPARED:] if e.content != bullet]
    common = {word for word in subject if 2 * sum(word in other for other in others) > len(others)}
    subject = subject - common or subject
    return 2 * len(subject.intersection(terms(text))) >= len(subject)


def same_case(one: str, other: str) -> bool:
    """Whether two lessons may apply to the same tasks. An opening that both have does not count."""
    first, second = _condition(one), _condition(other)
    opening = len(commonprefix([first, second]))  # noqa: RUF071
    fewer, more = sorted(({*first[opening:]}, {*second[opening:]}), key=len)
    return 2 * len(fewer & more) >= len(fewer)


def _condition(bullet: str) -> list[str]:
    condition = _CONDITION.match(bullet)
    return [*terms(condition[0] if condition else bullet)] or [*terms(bullet)]
