"""Where a text holds an e-mail address, a phone number or a card number."""

import re
from collections.abc import Callable, Iterator, Mapping

from acegit.playbook.redact.values import Span

_LETTER = "A-Za-z0-9\u00c0-\u024f"
_EMAIL = re.compile(
    rf"(?<![{_LETTER}._%+-])(?<!://)[{_LETTER}._%+-]{{1,64}}+(?:'[{_LETTER}._+-]{{1,30}}+)?@"
    rf"(?:[{_LETTER}-]{{1,63}}+\.){{1,8}}[A-Za-z]{{2,24}}+(?![0-9(])"
)
_NOT_MAIL = re.compile(r"^git@|\.(?:png|jpe?g|gif|svg|webp|js|css|json|ya?ml|service)$")
_PHONE = re.compile(
    r"""(?<![\w+$€£#/-]) (?<!\d[.,:]) (?:
        \+[1-9]\d{0,2} (?:[ .-]?\(\d{1,4}\))? (?:[ .-]?\d{1,4}){2,6}
      | (?:1[ .-])? (?: \(\d{3}\)[ ]?\d{3}[ .-] | \d{3}-\d{3}- | \d{3}\.\d{3}\.
                      | [2-9]\d\d[ ][2-9]\d\d[ ] ) \d{4}
      | \(?0[1-9]\d{0,3}\)? [ -] \d{3,4} [ -]? \d{3,4}
      | 0[1-9] (?:[ .]\d\d){4}
      | 1[3-9]\d [ -] \d{4} [ -] \d{4}
    ) (?!\w|[.,:-]\d)""",
    re.ASCII | re.VERBOSE,
)
# Bare digits could be an amount or an id, so they need a word that says what they are.
_CALLED_A_PHONE = re.compile(
    r"(?:(?<![a-z])(?:(?:tele)?phone|mobile|cell|tel|fax|call|whatsapp|sms)(?![a-z])|전화|电话|手机)"
    r"(?:[ _]?(?:number|no|is|me|us|him|her|them|back|at|on)|번호|号码?|[는은是]){0,3}"
    r"[ \"'=:.#\uff1a]{0,5}(\d(?:[ -]?\d){6,14})(?!\w|[.,:-]\d)",
    re.ASCII | re.IGNORECASE,
)
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_CARD = re.compile(
    r"(?<![\w$€£-])(?<!\d[.,])(?=[3-6]|2[2-7])"
    r"(?:\d{14,19}|\d{4}([ -])\d{4}\1\d{4}\1\d{4}|\d{4}([ -])\d{6}\2\d{4,5})(?!\w|[.,-]\d)",
    re.ASCII,
)


def mark(kind: str) -> str:
    return f"[REDACTED-{kind.upper()}]"


def emails(text: str) -> Iterator[Span]:
    if "@" in text:
        yield from (m.span() for m in _EMAIL.finditer(text) if not _NOT_MAIL.search(m[0]))


def phones(text: str) -> Iterator[Span]:
    for found in _PHONE.finditer(text):
        is_amount = re.fullmatch(r"\+\d+(?:\.\d+|0000)|\+\d{1,3}(?:[ .]\d{3})*[ .]000", found[0])
        if 9 <= len(_digits(found[0])) <= 15 and not is_amount:
            yield found.span()
    yield from (m.span(1) for m in _CALLED_A_PHONE.finditer(text) if not _DATE.match(m[1]))


def cards(text: str) -> Iterator[Span]:
    for found in _CARD.finditer(text):
        digits = _digits(found[0])[::-1]
        if (sum(digits[::2]) + sum(sum(divmod(2 * d, 10)) for d in digits[1::2])) % 10 == 0:
            yield found.span()


def _digits(text: str) -> list[int]:
    return [int(char) for char in text if char.isdigit()]


FINDERS: Mapping[str, Callable[[str], Iterator[Span]]] = {
    "email": emails,
    "card": cards,
    "phone": phones,
}
