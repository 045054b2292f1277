"""What a word usually is: a name, an everyday word or neither. The lists load on first use."""

# ruff: noqa: RUF001

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from enum import Enum, auto
from functools import cache

_FULL_DICTIONARIES = ("en", "de", "es", "fr", "it", "nl", "pt")
_DICTIONARIES = (*_FULL_DICTIONARIES, "ru")
# Further down the lists of English words, many are foreign names.
_COMMON_ENGLISH_WORDS = 8000
# The dictionaries count words in film subtitles, where few names come this often.
_COUNT_OF_A_COMMON_WORD = 2000
_PATRONYMIC = re.compile(r"\w{2,}(?:[ое]вич\w{0,2}|(?:[ое]вн|иничн)[аеуы])")
_GAELIC_SURNAME = re.compile(r"(?:mc|o'(?!clock))[a-z]{3}")
_LATIN = re.compile("[a-z]")
_RUSSIAN_SURNAME = re.compile(r"\w{2,}(?:(?:[оеё]в|[иы]н)(?:а|ой|у|ым)?|[сц]к(?:ий|ая)|енко)")


class Usually(Enum):
    STOP_WORD = auto()
    COMMON_WORD = auto()
    RARE_WORD = auto()
    UNKNOWN = auto()
    NAME_OR_WORD = auto()
    GIVEN_NAME = auto()
    SURNAME = auto()
    PATRONYMIC = auto()


# A listed name that comes this often, as "mark" and "price" do, is an everyday word too.
_COUNT_OF_A_NAME_OR_WORD = {Usually.GIVEN_NAME: 15_000, Usually.SURNAME: 3000}


class Vocabulary:
    """English, and the language that some words seem to be in."""

    def __init__(self, words: Iterable[str]) -> None:
        self._language = _language_of(words)
        self.is_english = self._language == "en"

    def usually(self, word: str) -> Usually:
        lower = word.lower()
        count = _dictionary(self._language).get(lower, 0)
        if not self.is_english:
            if lower in _stop_words()[self._language]:
                return Usually.STOP_WORD
            if count >= _COUNT_OF_A_COMMON_WORD:
                return Usually.COMMON_WORD
        if name := _english_names().get(lower):
            return Usually.NAME_OR_WORD if count >= _COUNT_OF_A_NAME_OR_WORD[name] else name
        if lower in _stop_words()["en"]:
            return Usually.STOP_WORD
        if _GAELIC_SURNAME.match(lower):
            return Usually.SURNAME
        if lower in _common_english() or count >= _COUNT_OF_A_COMMON_WORD:
            return Usually.COMMON_WORD if self.is_english else Usually.RARE_WORD
        if _PATRONYMIC.fullmatch(lower):
            return Usually.PATRONYMIC
        if _RUSSIAN_SURNAME.fullmatch(lower) and (word.istitle() or not count):
            return Usually.SURNAME
        # Without a full dictionary, most words are unknown, so only a capital makes that count.
        has_dictionary = self._language in _FULL_DICTIONARIES and _LATIN.search(lower)
        if count or not (has_dictionary or word[:1].isupper()):
            return Usually.RARE_WORD
        return Usually.UNKNOWN


def load_english() -> None:
    """Load the lists that nearly every text needs, which takes a few tenths of a second."""
    _stop_words()
    _dictionary("en")
    _english_names()
    _common_english()


def _language_of(words: Iterable[str]) -> str:
    """Return the language that has the most of these words as stop words. English wins a tie."""
    distinct = {word.lower() for word in words}
    hits: Counter[str] = Counter()
    for language in (*_DICTIONARIES, *_stop_words()):
        hits[language] = len(distinct & _stop_words().get(language, set()))
    return hits.most_common(1)[0][0]


@cache
def _stop_words() -> Mapping[str, set[str]]:
    import stopwordsiso

    return {name: stopwordsiso.stopwords(name) for name in sorted(stopwordsiso.langs())}


@cache
def _dictionary(language: str) -> Mapping[str, int]:
    from spellchecker import SpellChecker

    if language not in _DICTIONARIES:
        return {}
    return SpellChecker(language=language).word_frequency.dictionary


@cache
def _english_names() -> Mapping[str, Usually]:
    """Return the words that are more often names than not: zxcvbn puts each word on one list."""
    from zxcvbn.frequency_lists import FREQUENCY_LISTS as lists

    given = dict.fromkeys(lists["female_names"] + lists["male_names"], Usually.GIVEN_NAME)
    return given | dict.fromkeys(lists["surnames"], Usually.SURNAME)


@cache
def _common_english() -> frozenset[str]:
    from zxcvbn.frequency_lists import FREQUENCY_LISTS as lists

    written = lists["english_wikipedia"][:_COMMON_ENGLISH_WORDS]
    spoken = lists["us_tv_and_film"][:_COMMON_ENGLISH_WORDS]
    return frozenset(written + spoken)
