"""Find the number that a text gives as its answer, with its sign, scale word and unit."""

import re
import unicodedata
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

from acegit.evaluate.answers import plain_latex, plain_signs, plain_text

# An answer stands at the end, so a long text costs no more than a short one.
_TAIL = 2000
_SCALES = {
    "dozen": 12,
    "hundred": 100,
    "thousand": 10**3,
    "lakh": 10**5,
    "million": 10**6,
    "crore": 10**7,
    "billion": 10**9,
    "trillion": 10**12,
    "mn": 10**6,
    "bn": 10**9,
    "k": 10**3,
    "m": 10**6,
    "b": 10**9,
}
_CJK_SCALES = {
    sign: 10**power
    for signs, power in (
        ("十십", 1),
        ("百백", 2),
        ("千천", 3),
        ("万萬만", 4),
        ("亿億억", 8),
        ("兆조", 12),
    )
    for sign in signs
}
# 千米 and 千克 are units, and 조각 and 만큼 are words.
_CJK_SCALE = f"[{''.join(_CJK_SCALES)}](?![米克瓦卡각큼])"
_SMALL_NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve"
_DIGITS = (
    r"(?:\d{1,3}(?:,\d\d)*(?:,\d{3})+(?!\d)(?:\.\d+)?"  # 1,234.5 and 1,20,000
    r"|\d{1,3}(?:\.\d{3})+,\d+|\d{1,3}(?:\.\d{3}){2,}(?!\d)"  # 1.234,5 and 1.234.567
    r"|\d+(?:[.,]\d+)?|(?<![\w.])\.\d+)"
)
_NUMBER = re.compile(
    r"(?P<minus>(?<![A-Za-z\d)])-(?:[A-Z]{3} ?|Rs\.? ?)?|(?<!\d )\b(?i:minus|negative) |[负負])?"
    r"(?<![A-Za-z\d_^])(?:"
    r"(?:(?P<whole>\d+) )?(?P<over>\d+) ?/ ?(?P<under>0*[1-9]\d*)(?!\d|\.\d)"
    rf"|(?P<cjk>(?:{_DIGITS}(?:{_CJK_SCALE})+ ?)+(?:\d{{1,4}}(?!\d))?)"
    rf"|(?P<digits>{_DIGITS})"
    r"(?:(?:[eE]| ?(?:[x\xd7*·]|\\times|\\cdot) ?10\^\{?)(?P<power>[-+]?\d{1,3})(?!\d)\}?)?"
    r"(?P<scale>(?:[ -]?(?i:dozen|hundred|thousand|lakh|crore|[mb]illion|trillion|[mb]n)s?\b)+"
    r"|[kKMB]\b)?)"
)
_UNIT = re.compile(r" ?(%|°[CF]?|[^\W\d_]+(?:\^\d)?(?:/[^\W\d_]+(?:\^\d)?)?)")
_UNIT_NAMES = """% percent|° degree|°c celsius|°f fahrenheit|kg kilogram|g gram|mg milligram
|lb pound|km kilometer kilometre|m meter metre|cm centimeter centimetre|mm millimeter millimetre
|mi mile|ft foot feet|in inch inche|l liter litre|ml milliliter millilitre|h hr hour|min minute
|s sec second|usd dollar|eur euro|원 won"""
_UNITS = {name: names.split()[0] for names in _UNIT_NAMES.split("|") for name in names.split()}
# Beside these, a number is part of a formula, a range, a time, a date, a bound or a guess.
_JOINED_BEFORE = re.compile(
    r"(?:[\d)}] ?(?:[-+*/\xd7÷·x]|\\times|\\cdot|or|to|and|minus|plus) ?|\d[:.,]|[A-Za-z][-+/]"
    r"|(?<![A-Za-z])[A-Za-z] [-+*/] |\\[a-z]+ ?[-+] ?|[√±≠<≤≥]=? ?|(?<![-=])>=? ?|[_^][{(]?-?|\}\{"
    r"|\\(?:sqrt|frac|pm|[lg]eq?|neq?|log|ln|sin|cos|tan) ?[{(]?|\b(?:sqrt|log|ln|sin|cos|tan)\("
    r"|\b(?:not|(?:more|less|greater|fewer) than) )\Z"
)
_JOINED_AFTER = re.compile(
    r"\^|[:/]\d| ?(?:[π√]|pi\b|\\(?!n\b)[a-z])|[a-fijnp-rt-z]\b| ?[-+*/] ?(?:\\|[a-z]\b)"
)
_STATED = re.compile(r"\banswer(?: is\b|:)", re.I)
_SEVERAL = re.compile(r"[(\[{]?-?[\d./]+(?:[,;] ?-?[\d./]+| -?[\d./]+)+[)\]}]?")


class Quantity(NamedTuple):
    value: Fraction
    decimals: int | None
    """How many decimals were written. None for a fraction."""
    unit: str = ""
    currency: str = ""


def only_number(text: str) -> Quantity | None:
    """Return the number if the text holds nothing else, apart from a unit."""
    if len(text) > _TAIL:
        return None
    plain = re.sub(r" \([^\d()]*\)\Z", "", _plain(text))
    found = _NUMBER.match(plain)
    if not found:
        return None
    rest = plain[found.end() :]
    if rest and not _UNIT.fullmatch(rest):
        return None
    return _number(found, text)


def stated_number(text: str) -> Quantity | None:
    """Return the number after "the answer is", or else the last one outside brackets.

    Returns None if that number is only part of something, as in `2 + 3`, `1:30` or `4 or 5`.
    """
    number = only_number(text)
    if number:
        return number
    plain = _plain(text[-_TAIL:])
    if _SEVERAL.fullmatch(plain):
        return None
    *before, stated = _STATED.split(plain)
    first = _NUMBER.search(stated)
    if first and before and "=" not in stated:
        second = _NUMBER.search(stated, first.end())
        joined = second and _JOINED_BEFORE.search(stated[: second.start()])
        return None if joined else _number(first, text)
    for part in (re.sub(r"(?<=\s)\((?!or )[^()]*\)", "", plain), plain):
        found = list(_NUMBER.finditer(part))
        if found:
            return _number(found[-1], text)
    return None


def same_number(given: Quantity, wanted: Quantity) -> bool:
    """Compare to the wanted number's decimals, at least two. Units count if both have one."""
    if given.currency and wanted.currency and given.currency != wanted.currency:
        return False
    # Chinese, Japanese and Korean join the sentence's ending to the unit.
    unit = given.unit if given.unit.isascii() else given.unit[: len(wanted.unit)]
    if unit and wanted.unit and unit != wanted.unit:
        return False
    error = abs(given.value - wanted.value)
    if wanted.decimals is None:
        # A decimal may round a fraction, if it keeps two places and about two digits.
        places = given.decimals or 0
        close = error * 2 * 10**places <= 1 and error * 20 <= abs(wanted.value)
        return not error or (places >= 2 and close)
    if given.decimals is None and not wanted.decimals:
        return not error
    return bool(error * 2 * 10 ** max(2, wanted.decimals) <= 1)


def _plain(text: str) -> str:
    """Return the text with one spelling for signs and fractions, and no currency symbols."""
    text = plain_latex(plain_signs(text[-_TAIL:]))
    text = re.sub(r"(?:(?<=\d) ?)?\\frac\{(-?\d+)\}\{(\d+)\}", r" \1/\2", text)
    text = plain_text("".join(c for c in text if unicodedata.category(c) != "Sc"))
    text = re.sub(r"(?<![\w.])\*\*(?=\S)|(?<=\S)\*\*(?![\w(])|^Rs\.? ?", "", text)
    text = re.sub(r"^- (?=[\d./]+\Z)|(?<=[=:] )- (?=\d+/)", "-", text)
    words = _SMALL_NUMBERS.split()
    if text.casefold() in words:
        return str(words.index(text.casefold()))
    # An accountant's (5.00) and 5-.
    debit = re.fullmatch(r"\((\d+\.\d+|\d{1,3}(?:,\d{3})+(?:\.\d+)?)\)|(\d[\d.,]*)-", text)
    if debit:
        return "-" + (debit[1] or debit[2])
    spaced = r"(?<![\d.,])(?<!\d )\d{1,3}(?:[ ']\d{3})+(?![\d/]| \d)"
    return re.sub(spaced, lambda number: re.sub("[ ']", "", number[0]), text)


def _number(found: re.Match[str], original: str) -> Quantity | None:
    text, start, end = found.string, found.start(), found.end()
    if _JOINED_BEFORE.search(text, max(0, start - 20), start) or _JOINED_AFTER.match(text, end):
        return None
    decimals: int | None = 0
    if found["over"]:
        value = int(found["whole"] or 0) + Fraction(int(found["over"]), int(found["under"]) or 1)
        decimals = None
    elif found["cjk"]:
        value = _cjk_value(found["cjk"])
    else:
        written = _decimal(found["digits"], found["power"] or "0")
        value, decimals = Fraction(written), max(0, -int(written.as_tuple().exponent))
        for word in re.findall(r"[a-z]+", (found["scale"] or "").lower()):
            value, decimals = value * _SCALES[word.removesuffix("s")], 0
    if found["minus"]:
        value = -value
    return Quantity(value, decimals, _unit_at(text, end), _currency(original))


def _unit_at(text: str, position: int) -> str:
    """Return the usual spelling of the unit that begins here, or an empty string."""
    found = _UNIT.match(text, position)
    if not found:
        return ""
    word = found[1].casefold()
    singular = word.removesuffix("s")
    return _UNITS.get(word) or _UNITS.get(singular, singular)


def _currency(text: str) -> str:
    """Return the text's currency symbol, if it has exactly one."""
    symbols = {c for c in plain_signs(text[-_TAIL:]) if unicodedata.category(c) == "Sc"}
    return symbols.pop() if len(symbols) == 1 else ""


def _decimal(digits: str, power: str = "0") -> Decimal:
    if re.fullmatch(r"(?!0,)\d{1,3}(?:,\d\d)*(?:,\d{3})+(?:\.\d+)?", digits):
        digits = digits.replace(",", "")
    elif "," in digits or digits.count(".") > 1:
        digits = digits.replace(".", "").replace(",", ".")
    return Decimal(f"{digits}e{power}")


def _cjk_value(text: str) -> Fraction:
    """Add up a number such as 1억 2천만 or 3万5000, which counts in groups of four digits."""
    total = group = last = Fraction(0)
    for piece in re.findall(r"[\d.,]+|\S", text):
        scale = _CJK_SCALES.get(piece)
        if scale is None:
            last = Fraction(_decimal(piece))
        elif scale < 10**4:
            group += last * scale
            last = Fraction(0)
        elif group or last:
            total += (group + last) * scale
            group = last = Fraction(0)
        else:
            total *= scale
    return total + group + last
