"""Differences that forbid a fold, whatever a model says.

Small models, like embeddings, overlook a "never", a number or an order. A wrong veto only
leaves two bullets where one would do; a wrong fold loses a lesson.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Container

from acegit.exchange.front_matter import scope_of
from acegit.playbook.bullet import Bullet
from acegit.playbook.headings import section_key
from acegit.playbook.terms import terms

_NEGATION = re.compile(
    r"\b(?:not|no|never|none|nor|neither|nothing|without|avoid\w*|cannot|dont|unless|except"
    r"|forbid\w*|refrain)\b|n['\u2019]t\b|[不别没沒勿无無禁않못없]|금지|마세요|마십시오|말[고것아]|ない|ません"
)
_SPELLED = "zero one two three four five six seven eight nine ten eleven twelve"
_NUMBERS = {word: str(n) for n, word in enumerate(_SPELLED.split())} | {"once": "1", "twice": "2"}
_UNITS = (
    r"%|ms|s|sec|second|min|minute|h|hour|day|week|month|year|[kmgt]i?b|[kcm]?m|[km]?g|m?l|lb"
    r"|cent|dollar|euro|usd|eur"
)
_NUMBER = re.compile(
    rf"((?:(?<!\w)[-$€£])?\d+(?:[.,:]\d+)*|\b(?:{'|'.join(_NUMBERS)})\b)"
    rf"(?: ?({_UNITS})s?(?!\w)|([\u3400-\u9fff\uac00-\ud7a3]))?"
    r"|([<>!=]=|(?<![-=])[<>]|[≤≥≠]|(?<= )[-+*/](?= ))"
)
_SEQUENCE = re.compile(r"\b(before|after|then|than|over|instead|from|to|into|by|not)\b|->|→")
_OPPOSITES = (
    "before after|first last|ascending descending|oldest newest|earliest latest|start end"
    "|min max|minimum maximum|least most|lowest highest|lower higher|less more|below above"
    "|under over|down up|true false|include exclude|inclusive exclusive|enable disable"
    "|allow deny|accept reject|add remove|increase decrease|sent received|sender receiver"
    "|left right|public private|required optional"
)
_UNSPACED_OPPOSITES = (
    "오름 내림|이전 이후|이상 이하|최소 최대|升序 降序|之前 之后|以上 以下|最小 最大"
)
_DENYING_PREFIXES = ("in", "un", "non", "dis", "im", "de", "a")
# Where a letter's case, or a longer name, makes it another thing: options, formats, units.
_EXACT = re.compile(r"(?<![\w-])--?[A-Za-z][\w-]*|%[A-Za-z]\b|(?<=\d) ?[kKmMGT]i?[bBW]\w*")
_SAME_WORDS = 0.8


def reason_to_keep_place(bullet: Bullet, survivor: Bullet, imported: Container[str]) -> str | None:
    """Return why `bullet` would lose meaning where `survivor` stands, or None.

    A Curator picks a section loosely, so learned bullets fold across sections. The heading of a
    rule in `imported` was written by a person, and is part of the rule.
    """
    if scope_of(bullet.globs) != scope_of(survivor.globs):
        return "they are for different paths"
    if section_key(bullet.section) == section_key(survivor.section):
        return None
    denying = survivor.id in imported and _NEGATION.search(survivor.section.casefold())
    return "they stand under different headings" if bullet.id in imported or denying else None


def reason_not_to_fold(a: str, b: str) -> str | None:
    """Return why the two texts may not be folded, or None."""
    exact_a, exact_b = ({word.strip() for word in _EXACT.findall(text)} for text in (a, b))
    if exact_a - exact_b and exact_b - exact_a:
        return "an option or a unit differs"
    a, b = (unicodedata.normalize("NFKC", text).casefold() for text in (a, b))
    if _negations_differ(a, b):
        return "a negation differs"
    if _numbers_differ(a, b):
        return "a number or an operator differs"
    if _order_differs(a, b):
        return "an order differs"
    if _opposed(a, b):
        return "they use opposite words"
    return None


def _negations_differ(a: str, b: str) -> bool:
    """Return whether only one denies anything, or one denies what the other affirms."""
    (denied_a, denied_b), (words_a, words_b) = map(_denied, (a, b)), map(terms, (a, b))
    if bool(denied_a) != bool(denied_b):
        return True
    return bool((denied_a - denied_b) & set(words_b) or (denied_b - denied_a) & set(words_a))


def _denied(text: str) -> set[str]:
    following = (terms.__wrapped__(text[m.end() : m.end() + 40]) for m in _NEGATION.finditer(text))
    return {words[0] if words else "" for words in following}


def _numbers_differ(a: str, b: str) -> bool:
    """Return whether neither text has all of the other's numbers, in the same order."""
    fewer, more = sorted(map(_numbers, (a, b)), key=len)
    remaining = iter(more)
    return not all(number in remaining for number in fewer)


def _numbers(text: str) -> list[str]:
    return [_NUMBERS.get(n, n) + "".join(rest) for n, *rest in _NUMBER.findall(text)]


def _order_differs(a: str, b: str) -> bool:
    """Return whether the same words come in another order, or swap sides of "before"."""
    words_a, words_b = terms(a), terms(b)
    shared = set(words_a) & set(words_b)
    alike = len(shared) >= _SAME_WORDS * len({*words_a, *words_b})
    # A word that a longer text merely uses once more has not moved.
    in_a, in_b = Counter(words_a), Counter(words_b)
    fixed = {word for word in shared if in_a[word] == in_b[word]}
    if alike and [w for w in words_a if w in fixed] != [w for w in words_b if w in fixed]:
        return True
    sides_a, sides_b = _sides(a), _sides(b)
    return any(
        (left - right) & (sides_b[link][1] - sides_b[link][0])
        and (right - left) & (sides_b[link][0] - sides_b[link][1])
        for link, (left, right) in sides_a.items()
        if link in sides_b
    )


def _sides(text: str) -> dict[str, tuple[set[str], set[str]]]:
    """Map each word that sets an order to the few words on its left and on its right."""
    sides: dict[str, tuple[set[str], set[str]]] = {}
    for link in _SEQUENCE.finditer(text):
        left, right = sides.setdefault(link[0], (set(), set()))
        left.update(terms.__wrapped__(text[max(0, link.start() - 60) : link.start()])[-3:])
        right.update(terms.__wrapped__(text[link.end() : link.end() + 60])[:3])
    return sides


def _opposed(a: str, b: str) -> bool:
    words_a, words_b = set(terms(a)), set(terms(b))
    only_a, only_b = words_a - words_b, words_b - words_a
    for one, other in ((only_a, only_b), (only_b, only_a)):
        if any(prefix + word in other for word in one for prefix in _DENYING_PREFIXES):
            return True
    pairs = [
        *(terms(pair) for pair in _OPPOSITES.split("|")),
        *(pair.split() for pair in _UNSPACED_OPPOSITES.split("|")),
    ]
    return any(only_a.intersection(pair) and only_b.intersection(pair) for pair in pairs)
