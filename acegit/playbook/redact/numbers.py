"""Where a text holds a number or a date that identifies someone."""

# ruff: noqa: RUF001

import ipaddress
import re
from collections.abc import Iterator

from acegit.playbook.redact.values import Span

_DIGITS_OF_AN_IDENTIFIER = 7
_DIGITS_AFTER_A_CUE = 4
_LONGEST_CUE = 40
# A date before this year, in a record of today's work, is taken for a birthday.
_FIRST_RECENT_YEAR = 2015

_YEAR = r"(?:19|20)\d\d"
_DAY = r"[0-3]?\d(?:st|nd|rd|th|er|\.)?"
_MONTH = r"[^\W\d_]{3,10}\.?"
_DATE = re.compile(
    rf"""(?<![\d+])(?<!\d[-./]) (?:
        {_YEAR} ([-./]) [01]?\d \1 [0-3]?\d
      | [0-3]?\d ([-./]) [0-3]?\d \2 {_YEAR}
      | {_DAY} [ -] (?:of[ ]|de[ ])? {_MONTH} ,? [ -] (?:de[ ])? {_YEAR}
      | \b {_MONTH} [ ] {_DAY} ,? [ ] {_YEAR}
      | {_YEAR} [ ]?[年년][ ]? \d\d? [ ]?[月월][ ]? \d\d? [ ]?[日일号]?
      | (?P<short> [0-3]?\d ([./]) [0-3]?\d \4 \d\d )
    ) (?!\d|[-./]\d)""",
    re.VERBOSE,
)
_BIRTH = re.compile(
    r"birth|\bborn\b|\bd\.?o\.?b\b|\bgeb(?:\.|or|urt)|naissance|\bnée?\b|\bnac[ií]|\bnasc"
    r"|рожд|родил|\bд\.?р\b|出生|生日|生年|생년|생일",
    re.IGNORECASE,
)
_IP_ADDRESS = re.compile(
    r"(?<![\w.:])(?:(?:\d{1,3}\.){3}\d{1,3}|[0-9a-f]{1,4}(?::[0-9a-f]{0,4}){2,7})(?!\w|\.\d)",
    re.IGNORECASE,
)
# Groups of digits, with the letters that are joined to them: 123-45-6789, DE89 3704 0044, X12K45.
_GROUP = r"[A-Za-z]{0,40}+\d[A-Za-z\d]{0,80}+"
_SEPARATOR = r"(?:[-./ ]|\) ?| ?\(| [-A-Za-z] )"
NUMBER = re.compile(
    rf"(?<![A-Za-z\d])(?:\+|\((?=\d{{2,5}}\) ?\d))?"
    rf"{_GROUP}(?:{_SEPARATOR}{_GROUP}){{0,20}}+"
)
_CURRENCY_BEFORE = re.compile(r"(?:[$€£¥₽]|\b(?:usd|eur|gbp|chf)) ?$|\d,$", re.IGNORECASE)
_CURRENCY_AFTER = re.compile(r" ?(?:[$€£¥₽%元円원]|usd|eur|gbp|chf|dollar|руб)", re.IGNORECASE)
_QUANTITY = re.compile(
    rf"""\d{{1,6}}\.\d+ | \d+\.\d\d?                                     # a decimal
      | \d{{1,4}}0{{3,}} | \d{{1,3}} (?:[ .]\d{{3}})? (?:[ .]000)+      # a round figure
      | {_YEAR} (?:\W+{_YEAR})* | \d{{1,3}}00 \W+ \d{{1,3}}00           # years, or a range
      | \d\d? (?:[ ]\d\d?)* [ ]\d (?:[ ]\d\d?)*                         # a list of small numbers
      | v? \d\d? \. \d{{1,3}} \. \d{{1,5}}                              # a version""",
    re.VERBOSE,
)
_CUE = re.compile(
    r"""(?: (?<![a-z]) (?: ids? | no | nr | ref | pin | cvv | zip | ssn | ending | last[ _]four )
      | number | account | customer | member | patient | order | ticket | booking | reservation
      | confirmation | reference | passport | licen[cs]e | plate | post(?:al)?[ _]?code
      | nummer | konto | ausweis | reisepass | kennzeichen | numéro | número
      | номер | паспорт | заказ\w? | [#№号番] )
    (?: [\W_]{1,6} (?:is|in|with|ist|lautet|est|es) )? [\W_]{0,6} $""",
    re.IGNORECASE | re.VERBOSE,
)
_TECHNICAL = re.compile(
    r"\b(?:error|status|exit|port|version|model|cve|rfc|iso)\W{1,3}(?:number|no|code)?\W{0,3}$",
    re.IGNORECASE,
)
# A booking code such as UM3OG5, unlike a product's name such as RTX4090.
_MIXED_CODE = re.compile(r"(?=.*\d[A-Z])(?=.*[A-Z]\d)[A-Z\d]{6,}")
# A login such as ann_lee_1241.
_LOGIN = re.compile(r"\b[a-z]{2,30}+[._][a-z]{2,30}+[._]?\d{2,5}\b")


def dates(text: str) -> Iterator[Span]:
    """Yield every date that has a day, a month and a year."""
    for found in _DATE.finditer(text):
        if not found["short"] or "/" in found[0] or _near_birth(text, found.span()):
            yield found.span()


def is_birthday(text: str, span: Span) -> bool:
    year = re.search(_YEAR, text[slice(*span)])
    if year and int(year[0]) < _FIRST_RECENT_YEAR:
        return True
    return _near_birth(text, span)


def is_same_date(first: str, second: str) -> bool:
    """Whether two dates share their year and another number, in whatever order or language."""
    first_year, first_rest = _year_and_rest(first)
    second_year, second_rest = _year_and_rest(second)
    return first_year == second_year and (first_rest <= second_rest or second_rest <= first_rest)


def ip_addresses(text: str) -> Iterator[Span]:
    for found in _IP_ADDRESS.finditer(text):
        try:
            ipaddress.ip_address(found[0])
        except ValueError:
            continue
        yield found.span()


def is_public_address(address: str) -> bool:
    """Whether an IP address is on the internet, and so may be a person's."""
    return ipaddress.ip_address(address).is_global


def numbers(text: str) -> Iterator[Span]:
    """Yield each long number, and each short one that the words before it call an identifier."""
    for found in NUMBER.finditer(text):
        before = text[max(0, found.start() - _LONGEST_CUE) : found.start()]
        if _is_identifier(found[0], before) and not _CURRENCY_AFTER.match(text, found.end()):
            yield found.span()
    for found in _LOGIN.finditer(text):
        if _CUE.search(text[max(0, found.start() - _LONGEST_CUE) : found.start()]):
            yield found.span()


def digits_of(text: str) -> str:
    return "".join(str(int(digit)) for digit in re.findall(r"\d", text))


def is_quantity(number: str) -> bool:
    """Whether it is a decimal, a round figure, a year, a range, a list or a version."""
    return bool(_QUANTITY.fullmatch(number))


def _is_identifier(number: str, before: str) -> bool:
    digits = len(digits_of(number))
    if is_quantity(number) or _CURRENCY_BEFORE.search(before) or _TECHNICAL.search(before):
        return False
    if digits >= _DIGITS_OF_AN_IDENTIFIER or _MIXED_CODE.fullmatch(number):
        return True
    is_code = len(number) >= 6 and number.isalnum()
    if is_code and digits >= _DIGITS_OF_AN_IDENTIFIER - 2 and not number.isdecimal():
        return True
    return (is_code or digits >= _DIGITS_AFTER_A_CUE) and bool(_CUE.search(before))


def _near_birth(text: str, span: Span) -> bool:
    start, end = span
    return bool(_BIRTH.search(text[max(0, start - _LONGEST_CUE) : end + _LONGEST_CUE // 3]))


def _year_and_rest(date: str) -> tuple[int, set[int]]:
    figures = [int(figure) for figure in re.findall(r"\d+", date)]
    year = figures.pop(0) if figures[0] > 31 else figures.pop()
    return year % 100, set(figures)
