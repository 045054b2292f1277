"""Text: decoding, size limits, equality, token counts and shortening."""

import codecs
import hashlib
import re
import unicodedata

from acegit.errors import InputError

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
LONGEST_BULLET = 50_000
LARGEST_PLAYBOOK_FILE = 1_000_000
LARGEST_DELTA = 50_000_000
LARGEST_DATA = 500_000_000

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
# Lower-case only, because two ids must be two files on every file system.
_ID = re.compile(r"[a-z0-9][a-z0-9_.-]{0,99}")
# Windows takes these for devices, whatever the extension, and git there refuses to check them out.
_DEVICE = re.compile(r"(?:con|prn|aux|nul|com[0-9]|lpt[0-9])(?:\.|$)")


def normalise(text: str) -> str:
    """Return the key by which lessons are compared: it ignores case, spacing and punctuation.

    Operators, numbers and units stay, so `x > 5` and `x < 5` differ.
    """
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).translate(_TYPOGRAPHY).translate(_FULL_WIDTH)
    text = " ".join(text.split())
    kept = _UNIT.findall(text) + _SIGNIFICANT.findall(text) + _CODE.findall(text)
    words = _QUOTES.sub("", _PUNCTUATION.sub(" ", _EMPHASIS.sub(r"\1", text))).casefold().split()
    return "\0".join([" ".join(words) or text, *kept])


def fingerprint(text: str) -> bytes:
    """Return a cheap key that equal lessons share. Confirm a match with `normalise`."""
    plain = text if text.isascii() else normalise(text).partition("\0")[0]
    return plain.encode("utf-8", "replace").lower().translate(None, _NOT_ALPHANUMERIC)


def count_tokens(text: str) -> int:
    """Estimate the tokens, the same on every machine: four bytes of UTF-8 to a token."""
    return (len(text.encode("utf-8", "replace")) + 3) // 4


def printable(text: str) -> str:
    """Replace the characters that steer a terminal or cannot be stored in a commit."""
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


def encoding_of(data: bytes) -> str:
    """Return the encoding that a byte order mark names, or else UTF-8."""
    return next((name for mark, name in _MARKS if data.startswith(mark)), "utf-8")


def decode(data: bytes, source: str, encoding: str | None = None) -> str:
    """UTF-8, or what a byte order mark says. Other encodings cannot be told apart safely."""
    chosen = encoding or encoding_of(data)
    try:
        text = data.decode(chosen)
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise InputError(source, line, f"this is not {chosen} text; save it as UTF-8") from None
    except LookupError:
        raise InputError(source, None, f"there is no encoding called {chosen}") from None
    if "\0" in text[:100]:
        raise InputError(source, 1, "this is binary, or UTF-16 without a mark; save it as UTF-8")
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def refuse_if_larger(size: int, limit: int, source: str) -> None:
    if size > limit:
        raise InputError(source, None, f"it is larger than the limit of {limit // 10**6} MB")


def whole(text: str) -> int | None:
    found = re.fullmatch(r"\+?([0-9]{1,15})(?:\.0+)?", text.strip())
    return int(found[1]) if found else None


def is_id(text: str) -> bool:
    """Whether a stored bullet or playbook may have this name."""
    return bool(_ID.fullmatch(text)) and ".." not in text and not text.endswith((".", ".lock"))


def is_new_id(text: str) -> bool:
    """Whether a new bullet or playbook may have this name: an id that Windows can check out."""
    return is_id(text) and not _DEVICE.match(text)


def short_hash(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "replace")).hexdigest()[:16]
