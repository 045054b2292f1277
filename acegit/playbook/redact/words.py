"""Text as a row of words, to find a phrase whatever its case, accents and spacing."""

# ruff: noqa: RUF001

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate

from acegit.playbook.redact.values import Span

# Thai, Lao, Burmese, Khmer, kana and Chinese have no spaces, and Korean joins its particles on.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u30fa\u3400-\u9fff\uac00-\ud7a3"
# Accents and vowel signs, which `\w` does not take for letters.
MARKS = "\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0970-\u0dff"
_IN_A_WORD = rf"(?:[^\W{UNSPACED}]|[{MARKS}])"
_NO_POSSESSIVE = r"(?!(?<=['\u2019])[sS]\b)"
_WORD = re.compile(rf"\d+|[{UNSPACED}]|{_NO_POSSESSIVE}(?:[^\W\d_{UNSPACED}]|[{MARKS}])+")
# An accent of no width, which fills a place in a text and belongs to no spelling.
PADDING = "\u034f"
# For quotations, `state_name`, `don't` and `3.5` are one word each.
_WHOLE_WORD = re.compile(rf"[{UNSPACED}]|{_IN_A_WORD}+(?:['\u2019.-]{_IN_A_WORD}+)*")
_WORDS_OF_A_QUOTATION = 8
_CHARACTERS_TO_A_WORD = 2
_RUSSIAN_ENDINGS = (
    "",
    "а",
    "у",
    "е",
    "ы",
    "и",
    "я",
    "ю",
    "ь",
    "й",
    "ом",
    "ем",
    "ой",
    "ей",
    "ым",
    "ия",
    "ию",
    "ии",
    "ий",
    "ая",
    "ого",
    "ому",
    "им",
    "ией",
    "ея",
    "ею",
    "еем",
    "ье",
    "ья",
    "ью",
)
_GERMAN_LETTERS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue"})
_UNSPACED = re.compile(f"[{UNSPACED}]")
_ACCENT = re.compile("[\u0300-\u036f]")
_PLAIN_LETTERS = str.maketrans("łøđ\u0131", "lodi")
_RUSSIAN_ENDING = re.compile(r"(?<=\w{3})(?:ого|ому|[аеиоуыяю]{1,2}[ймх]?|[ьй])$")


class Words:
    """The words of a text. In a script without spaces, each character counts as one."""

    def __init__(self, text: str) -> None:
        self.spans = [found.span() for found in _WORD.finditer(text)]
        self.words = [fold(text[start:end]) for start, end in self.spans]
        self.joined = "".join(self.words)
        offsets = accumulate(map(len, self.words), initial=0)
        self._word_at = {offset: index for index, offset in enumerate(offsets)}

    def find(self, key: str) -> Iterator[Span]:
        """Yield each place where whole words, joined together, spell the key."""
        offset = self.joined.find(key) if key else -1
        while offset >= 0:
            first = self._word_at.get(offset)
            after = self._word_at.get(offset + len(key))
            if first is not None and after is not None:
                yield self.spans[first][0], self.spans[after - 1][1]
            offset = self.joined.find(key, offset + 1)

    def has(self, key: str) -> bool:
        return any(self.find(key))


def key_of(phrase: str) -> str:
    """Return what all spellings of a phrase share: its letters and digits, folded."""
    if phrase.isascii() and phrase.isalnum():
        return phrase.lower()
    return "".join(map(fold, _WORD.findall(phrase)))


@lru_cache(maxsize=4096)
def fold(word: str) -> str:
    """Return the word in lower case, without accents, and with ASCII digits."""
    if word.isascii():
        return word.lower()
    if word.isdecimal():
        return "".join(str(int(digit)) for digit in word)
    bare = _ACCENT.sub("", unicodedata.normalize("NFKD", word))
    return unicodedata.normalize("NFC", bare).casefold().translate(_PLAIN_LETTERS)


def long_runs(text: str) -> Iterator[tuple[str, Span]]:
    """Yield every run of words that is just long enough to be a quotation: its key and place."""
    words = [word for word in _WHOLE_WORD.finditer(text) if key_of(word[0])]
    keys = [key_of(word[0]) for word in words]
    lengths = list(accumulate(map(_length, keys), initial=0.0))
    for first, word in enumerate(words):
        after = bisect_left(lengths, lengths[first] + _WORDS_OF_A_QUOTATION)
        if after < len(lengths):
            yield "".join(keys[first:after]), (word.start(), words[after - 1].end())


def count_words(text: str) -> float:
    return sum(map(_length, _WHOLE_WORD.findall(text)))


def _length(word: str) -> float:
    return 1 / _CHARACTERS_TO_A_WORD if is_unspaced(word) else 1


def spellings(name: str) -> set[str]:
    """Return the keys of one word of a name, as a sentence may inflect or spell it."""
    name = name.lower()
    if re.match("[а-яё]", name):
        forms = {name, *(_russian_stem(name) + ending for ending in _RUSSIAN_ENDINGS)}
    else:
        forms = {name, f"{name}s", name.translate(_GERMAN_LETTERS)}
    return set(map(key_of, forms))


def is_unspaced(word: str) -> bool:
    return bool(_UNSPACED.match(word))


def _russian_stem(word: str) -> str:
    """Return a word in lower case without the ending of its grammatical case."""
    return _RUSSIAN_ENDING.sub("", word.replace("ё", "е"))
