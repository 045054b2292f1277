"""What counts as the same text, and what a text costs."""

import re
import unicodedata

# Sentence punctuation only: where it ends a word or stands alone. Inside a word or a number
# (`1.5`, `a.b`, `!=`, `x[1:]`) and in front of one (`.5`, `!ok`, `-3`) it carries meaning.
_PUNCTUATION = re.compile(r"(?<![.,;:!?])[.,;:!?]+(?=[\s\"'`]|$)|[。、]|(?<=[^\W\d]),(?=[^\W\d])")
_QUOTES = re.compile(r"(?<![\d\"'`])[\"'`]|(?<=\d)`")
_TYPOGRAPHY = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014\u2010\u2011", "''\"\"----")
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_EMPHASIS = re.compile(r"(?<![\w*])\*\*(?=\w)([^*\n]{1,200})(?<=\S)\*\*(?![\w*])")
# Mb and MB, or mW and MW, are different units.
_UNIT = re.compile(r"(?<=\d) ?([kKmMGTP](?:i?[bB](?:ps|it)?|W|Wh|V|A|Hz|Pa|J)|[mM])\b")
_SIGNIFICANT = re.compile(r"(?<=\s)(?:\.\.?|\?|:|!)(?=\s+\S)|(?<=\d)!(?=\s*[=*/+-])|\"\"|''")
_NOT_ALPHANUMERIC = bytes(code for code in range(128) if not chr(code).isalnum())
# Code, where one letter's case or one mark is the lesson: -d and -D, %m and %M, ',' and `cd ..`.
_CODE = re.compile(
    r"(?<![\w-])-[A-Za-z]{1,4}\b|%[A-Za-z]\b|(?<= )\.\.?$"
    r"|(?<!\w)[\"'`][^\w\"'`]{1,4}[\"'`](?!\w)|(?<=\w)[?!](?=`)"
)
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def normalise(text: str) -> str:
    """The key under which two lessons are equal: case, spacing and punctuation fall away.

    Operators, numbers and units stay, so `x > 5` and `x < 5` never meet.
    """
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).translate(_TYPOGRAPHY).translate(_FULL_WIDTH)
    text = " ".join(text.split())
    kept = _UNIT.findall(text) + _SIGNIFICANT.findall(text) + _CODE.findall(text)
    words = _QUOTES.sub("", _PUNCTUATION.sub(" ", _EMPHASIS.sub(r"\1", text))).casefold().split()
    return "\0".join([" ".join(words) or text, *kept])


def fingerprint(text: str) -> bytes:
    """Equal for equal texts, and far cheaper than `normalise`: only a match needs that."""
    plain = text if text.isascii() else normalise(text).partition("\0")[0]
    return plain.encode("utf-8", "replace").lower().translate(None, _NOT_ALPHANUMERIC)


def count_tokens(text: str) -> int:
    """An estimate that is the same on every machine: four bytes of UTF-8 to a token."""
    return (len(text.encode("utf-8", "replace")) + 3) // 4


def printable(text: str) -> str:
    """Without the characters that steer a terminal or cannot be stored in a commit."""
    return _CONTROL.sub("\ufffd", text.replace("\r\n", "\n"))


def one_line(text: str, width: int) -> str:
    line = printable(" ".join(text.split()))
    return line if len(line) <= width else line[: width - 1].rstrip() + "…"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def shorten(text: str, width: int) -> str:
    """Keep the start and the end, where a task and its outcome usually stand."""
    if len(text) <= width:
        return text
    head = width // 3
    return (
        f"{text[:head]}\n[... {len(text) - width} characters left out ...]\n{text[head - width :]}"
    )
