"""The words that a text is found by, in scripts with and without spaces."""

import re
import unicodedata
from functools import lru_cache

# Thai, Lao, kana, Han and Hangul. Korean has spaces, but glues particles to its words.
_UNSPACED = "\u0e00-\u0eff\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7a3\U00020000-\U0003134f"
# Python does not count the vowel signs of Indic scripts as letters.
_INDIC = "\u0900-\u0963\u0966-\u0dff"
_RUN = re.compile(rf"([{_UNSPACED}]+)|((?:[^\W_{_UNSPACED}]|[{_INDIC}])+)")
_HUMP = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z])")
_ACCENT = re.compile("[\u0300-\u036f]")
_ENDING = re.compile(r"(?<=...)(?:(?<![su])s|ies|ied|ed|ings?|ions?|e|es|y)$")
_COMMON = frozenset(
    """a about all am an and any are as at be been but by can could did do does for from has have
    how i if in into is it its me my of on or our s should so t than that the their them then there
    these they this those to was we were what when where which who why will with would you
    your""".split()  # noqa: SIM905
)


@lru_cache(maxsize=1 << 17)
def terms(text: str) -> tuple[str, ...]:
    """Stems of words, the parts of identifiers, and pairs of characters where words run on."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text)))
    found: list[str] = []
    for run, word in _RUN.findall(text):
        found += _pieces(run) if run else _stems(word)
    return tuple(found)


def _pieces(run: str) -> list[str]:
    # A word of one character: any in Chinese, and in Korean the one before a particle.
    singles = [c for c in run if "\u3400" <= c <= "\u9fff"] or [run[0]]
    return [run[i : i + 2] for i in range(len(run) - 1)] + singles


@lru_cache(maxsize=1 << 17)
def _stems(word: str) -> tuple[str, ...]:
    parts = [part.casefold() for part in _HUMP.split(word)]
    whole = [word.casefold()] if len(parts) > 1 else []
    return tuple(_stem(part) for part in (*whole, *parts) if part not in _COMMON)


def _stem(word: str) -> str:
    stem = _ENDING.sub("", word)
    # "skipped" and "skip" must meet, so "call" and "called" both lose a letter.
    return stem[:-1] if len(stem) > 3 and stem[-1] == stem[-2] and stem.isalpha() else stem
