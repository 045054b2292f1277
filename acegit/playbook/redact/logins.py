"""Passwords that a person typed beside a user's name, with no label: `admin / hunter2X9`."""

import re
from collections.abc import Iterator

from acegit.playbook.redact.values import CODE, PIECE, TERM, Span, is_placeholder

_NEARBY = 80
_LOGIN = re.compile(
    r"\b(?:(?:log|sign)(?:s|ged|ging|ed|ing)?[ -]?(?:in|on)(?:to)?|cred(?:ential)?s?"
    r"|auth(?:enticat\w+)?|user(?:name)?|account|connect as|ssh|password|pw"
    r"|anmeld\w{0,4}|einloggen|логин)\b",
    re.IGNORECASE,
)
_USER = r"(?<![\w.@/\\:-]) (?P<user>[A-Za-z][\w.@-]{1,60}+)"
_VALUE = r"[`\"']? (?P<value> [^\s`\"',;()<>\[\]{}/\\:=|]{5,64}+ ) (?![(\[/\\=]|:\S)"
_PAIR = re.compile(rf"{_USER} [`\"']? (?: : | [ ]?/[ ]? ) {_VALUE}", re.VERBOSE)
_AFTER_A_USER = re.compile(
    rf"""\b (?: (?:in|on|connect|authenticate) [ ] as | user(?:name)? :? | login : )
        [ ] [`"']? {_USER} [`"']? (?: ,? [ ] (?:with|and|using) | , ) [ ] {_VALUE}""",
    re.IGNORECASE | re.VERBOSE,
)
_AFTER_A_SHORT_LABEL = re.compile(
    rf"""\b (?: pw | pass(?=[:=]|[ ]is) | passwort | kennwort | wachtwoord | senha | contraseña
              | mot[ ]de[ ]passe | пароль )
        (?: [ ]?[:=] | [ ] (?:is|ist|lautet|est|es|é|\u2014) )? [ ]? {_VALUE}""",
    re.IGNORECASE | re.VERBOSE,
)
_ALONE = re.compile(rf"(?<!\S) {_VALUE}", re.VERBOSE)
# Not the # of an issue, nor the @ of an address.
_SYMBOL = re.compile(r"[!$%&*?^~]|#(?!\d+$)|@(?![\w-]+\.\w)")
_NOT_A_USER = re.compile(r"\.\w{1,4}$|(?:^|_)(?:id|ref|key|sha\d*|commit|local)$", re.IGNORECASE)


def login_passwords(text: str) -> Iterator[Span]:
    """Yield each password. The plainer it looks, the more the words around it must say."""
    for pattern in (_AFTER_A_USER, _AFTER_A_SHORT_LABEL):
        for found in pattern.finditer(text):
            if _may_be_a_password(_value(found)):
                yield _span(found)
    for found in _PAIR.finditer(text):
        if "@" not in found["user"] and _NOT_A_USER.search(found["user"]):
            continue
        after_a_login = _may_be_a_password(_value(found)) and _follows_a_login(found)
        if after_a_login or _looks_like_a_password(_value(found)):
            yield _span(found)
    for found in _ALONE.finditer(text):
        if _looks_like_a_password(_value(found)) and _is_near_a_login(found):
            yield _span(found)


def _value(found: re.Match[str]) -> str:
    """Return the value without what ends its sentence."""
    return found["value"].rstrip(".?")


def _span(found: re.Match[str]) -> Span:
    return found.start("value"), found.start("value") + len(_value(found))


def _may_be_a_password(value: str) -> bool:
    """Whether it mixes letters with digits or symbols, and is no version, term or placeholder."""
    has_more = re.search(r"\d", value) or _SYMBOL.search(value.rstrip("!"))
    if not (has_more and re.search("[A-Za-z]{2}", value) and value.isascii()):
        return False
    return not (TERM.match(value) or CODE.match(value) or is_placeholder(value) or "." in value)


def _looks_like_a_password(value: str) -> bool:
    """Whether it is more mixed than the names of products, functions and hashes are."""
    if len(value) < 8 or not _may_be_a_password(value) or re.search("[_-]|^0x", value):
        return False
    runs_of_digits = len(re.findall(r"\d+", value))
    if _SYMBOL.search(value):
        return runs_of_digits > 0
    has_both_cases = value not in (value.lower(), value.upper())
    return has_both_cases and (runs_of_digits >= 2 or len(PIECE.findall(value)) >= 6)


def _follows_a_login(found: re.Match[str]) -> bool:
    before = found.string[max(0, found.start() - _NEARBY // 2) : found.start()]
    return bool(_LOGIN.search(re.split(r"\n|\. ", before)[-1]))


def _is_near_a_login(found: re.Match[str]) -> bool:
    start, end = found.span()
    return bool(_LOGIN.search(found.string, max(0, start - _NEARBY), end + _NEARBY))
