"""Where a text holds a piece of a postal address: a street and number, a flat, or a postcode."""

import re
from collections.abc import Iterator

from acegit.playbook.redact.values import Span

_WORD = r"[^\W\d_][\w'.-]{0,40}+"
_CAPITALISED = rf"(?-i:[A-ZÀ-ÞА-Я]){_WORD}"
_NOT_A_STREET = r"(?!(?:the|a|an|of|on|in|at|to|for|from|and|or|per|days?|times)\b)"
_HOUSE = r"\d{1,5}[a-z]?(?:[-/]\d{1,4})?\b"
_FLAT = r"\b(?:apt|apartment|suite|flat|whg|кв|квартира)\.?[ ]\#?\d{1,5}[a-z]?\b"
_US_POSTCODE = r"\b[a-z]{2}[ ]\d{5}(?:-\d{4})?\b"
_UK_POSTCODE = r"\b[a-z]{1,2}\d[a-z\d]?[ ]\d[abd-hjlnp-uw-z]{2}\b"
_TOWN = rf"(?:{_WORD}[ ]){{0,2}}{_WORD}"

# Each pattern's groups are the pieces, which a model may repeat apart.
_PATTERNS = (
    # 12 Mill Road
    rf"""\b({_HOUSE},?[ ](?:{_NOT_A_STREET}{_WORD}[ ]){{1,3}}
        (?:street|road|avenue|lane|boulevard|crescent|terrace|st|rd|ave|ln|blvd)\b)""",
    # Words that only capitals make a street.
    rf"""\b({_HOUSE},?[ ](?:{_CAPITALISED}[ ]){{1,3}}
        (?-i:Drive|Way|Court|Place|Close|Square|Park|Circle|Gardens|Highway|Parkway|Dr|Ct)\b)""",
    rf"""(?:\baddress(?:[ ]is)?|\bliv(?:e|es|ing)[ ]at|\bmoved[ ]to)\W{{1,4}}
        ({_HOUSE},?(?:[ ]{_NOT_A_STREET}{_WORD}){{2}})""",
    # Any street, before a town and a postcode.
    rf"""\b({_HOUSE}(?:[ ]{_NOT_A_STREET}{_WORD}){{1,3}}?) (?:,?[ ]{_FLAT})? [,\n][ ]?
        ({_TOWN} ,?[ ] (?:{_US_POSTCODE}|{_UK_POSTCODE}))""",
    rf"\b({_WORD}[ ]{_HOUSE}) [,\n][ ]? (\d{{5}}[ ]{_WORD})",
    # Lindenstraße 5, Berliner Allee 5
    rf"""\b((?:{_WORD}[ ](?=(?:stra(?:ß|ss)e|allee|platz|weg)\b))?[\w-]{{0,40}}
        (?:stra(?:ß|ss)e|str\.|weg|(?<!arbeits)platz|allee|gasse|damm|ufer|straat|laan|gatan|vej)
        [ ]{_HOUSE}) (?:[,\n]?[ ]?(\d{{4,5}}[ ]{_WORD}))?""",
    # 5 rue Victor Hugo, Calle Mayor 5
    rf"""\b({_HOUSE},?[ ](?:rue|avenue|boulevard|chemin|impasse)
        (?:[ ](?:de|du|des|la))*[ ]{_WORD}(?:[ ]{_CAPITALISED})?)""",
    rf"""\b((?:calle|avenida|paseo|rua|viale|piazza|ulica|(?-i:Via))
        (?:[ ]{_WORD}){{1,4}},?[ ]{_HOUSE})""",
    # ул. Лесная, д. 5 к. 2
    rf"""\b((?:(?:ул|пер|пр|просп|ш|бул|наб|алл|пл)\.|улиц\w|переул\w+|проспект\w?|шоссе|бульвар)
        (?:[ ]?[\w.-]{{1,30}}+){{1,3}}?,?[ ](?:д\.|дом)?[ ]?{_HOUSE}
        (?:,?[ ](?:к|корп|стр)\.[ ]?{_HOUSE})?)""",
    r"([\u4e00-\u9fff]{2,12}(?:路|街|道|巷)\d{1,5}[号號])",
    r"([\u4e00-\u9fff]{2,12}\d{1,2}(?:丁目|-)\d{1,3}(?:番地?|-)\d{1,3}号?)",
    r"([가-힣]{1,4}[시구군][ ][가-힣\d]{1,12}[로길][ ]?\d{1,4}(?:-\d{1,3})?)",
    rf"({_FLAT})",
    rf"(?-i:(?=[A-Z]))({_UK_POSTCODE})",
    rf",[ ](?-i:(?=[A-Z]{{2}}))({_US_POSTCODE})",
    # A field of a tool's result.
    r"""\b(?:(?:[a-z]{1,20}_)?(?:address|street)(?:_?line)?_?\d?|adresse|anschrift)["']:[ ]?["']
        ((?=[^"'\n]{0,80}\d)(?=[^"'\n]{0,80}[ ])[^"'\n]{5,160})["']""",
)
_ADDRESSES = tuple(re.compile(pattern, re.IGNORECASE | re.VERBOSE) for pattern in _PATTERNS)


def addresses(text: str) -> Iterator[Span]:
    for pattern in _ADDRESSES:
        for found in pattern.finditer(text):
            for group in range(1, pattern.groups + 1):
                if found[group]:
                    yield found.start(group), found.start(group) + len(found[group].rstrip("."))
