"""Text as a row of words, to find a phrase whatever its case, accents and spacing."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate

from acegit.playbook.redact.values import Span

# Thai, Lao, Burmese, Khmer, kana and Chinese have no spaces, and Korean joins its particles on.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u30fa\u3400-\u9fff\uac00-\ud7a3"
# Accents and vowel signs, which `\w` does not take for letters.
MARKS = "\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0970-\u0dff"
_WORD = re.compile(rf"\d+|[{UNSPACED}]|(?:[^\W\d_{UNSPACED}]|[{MARKS}])+")
_UNSPACED = re.compile(f"[{UNSPACED}]")
_ACCENT = re.compile("[\u0300-\u036f]")
_PLAIN_LETTERS = str.maketrans("łøđ\u0131", "lodi")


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


def is_unspaced(word: str) -> bool:
    return bool(_UNSPACED.match(word))
