"""Compare an answer with a label as text: plain words, formulas and lettered choices."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from string import ascii_uppercase

from acegit.data.choices import letters_in

_WRAPPING = " \t\n\"'`*「」『』«»"
_TYPOGRAPHY = str.maketrans(
    "\u2018\u2019\u201c\u201d\u201e\u2212\u2013\u2014\u2010\u2011\u2044。", '\'\'"""-----/.'
)
_RAISED = re.compile("[⁺⁻⁰¹²³⁴-⁹]+")
_FRACTION_SIGN = re.compile("(?<=\\d)(?=[¼-¾⅐-⅞])")
_LAST_LINE_MARK = re.compile(r"(?:^|\s)####[ \t]*([^\n#]+)\Z")
_LATEX = (
    (r"\\(?:left|right|displaystyle)(?![a-z])|\\[!,;()\[\]]|\\?\$", ""),
    (r"\\(?:text|textbf|mathrm|mathbf|mbox)\s*\{([^{}]*)\}", r" \1"),
    (r"\\[dt]frac", r"\\frac"),
    (r"\\frac\s*(?:(\w)|\{([^{}]*)\})\s*(?:(\w)|\{([^{}]*)\})", r"\\frac{\1\2}{\3\4}"),
    (r"\\sqrt\s*(\w)", r"\\sqrt{\1}"),
    (r"\^\s*(?:\\circ|\{\\circ\})", "°"),
    (r"([_^])\{(\w)\}", r"\1\2"),
    (r"\{,\}", ","),
    (r"\\%", "%"),
    (r"\\ |~", " "),
)
_FORMULA = re.compile(r"\\[a-zA-Z(\[!,$%]|\^|\{,\}|\A\$.*\$\Z")
_GROUPED = re.compile(r"(?<![\d,.(\[])\d{1,3}(?:,\d{3})++(?!\d|,\d)")
_INTRODUCTION = re.compile(
    r"(?:(?:the )?(?:correct |final |best )?(?:answer|option|choice)(?: is)?\b|答案[是为]?)[:* ]*",
    re.I,
)
_LETTER = re.compile(r"[(\[]?([a-z])[)\]]?", re.I)
_LETTER_AND_TEXT = re.compile(r"[(\[]?([a-z])(?:([)\]:、]|\.(?![a-z]\.)| -) ?| )(.+)", re.I)
_STATED = re.compile(
    r"(?:\b(?:answer|(?:correct|right|final|best|my) (?:option|choice))s?[* ]*(?:is\b|are\b|:)"
    r"|答案[是为:])[:* ]*",
    re.I,
)
_REASON = re.compile(r",? (?:because|since) |\n")
_MOST_STATEMENTS = 5
_MATH_LETTER = re.compile(r"\$+ ?(\(?[A-Za-z]\)?) ?\$+|\\[(\[] ?(\(?[A-Za-z]\)?) ?\\[)\]]")
_SECOND_LETTER = re.compile(r"^(?:or|and|[,/&]) ?\(?[A-Za-z]\b|(?:^| )(?:\(?[A-Z]\)|[A-Z]\. )")


def final_answer(text: str) -> str:
    """Return the result of a worked answer, after `####` or in `\\boxed{}`. Or else the text."""
    marked = _LAST_LINE_MARK.search(text.rstrip())
    if marked:
        text = marked[1]
    _, boxed, rest = text.rpartition("\\boxed{")
    if not boxed:
        return text
    depth = 1
    for brace in re.finditer("[{}]", rest):
        depth += 1 if brace[0] == "{" else -1
        if not depth:
            return rest[: brace.start()]
    return text


def plain_signs(text: str) -> str:
    """Replace typographic and full-width signs with ASCII's, without changing a value."""
    if text.isascii():
        return text
    # NFKC alone would turn 5² into 52, and 1½ into 11/2.
    text = _FRACTION_SIGN.sub(" ", _RAISED.sub(r"^\g<0>", text))
    return unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY)


def plain_latex(text: str) -> str:
    """Remove LaTeX's delimiters and spacing, and spell its fractions and roots in one way."""
    for pattern, replacement in _LATEX:
        text = re.sub(pattern, replacement, text)
    return text


def plain_text(text: str) -> str:
    """Return the text with single spaces, and without quotes around it or a closing full stop."""
    words = " ".join(plain_signs(text).split())
    return words.strip(_WRAPPING).removesuffix(".").strip(_WRAPPING) or words


def same_text(answer: str, label: str) -> bool:
    given, wanted = plain_text(answer), plain_text(label)
    if _FORMULA.search(given) or _FORMULA.search(wanted):
        # Spaces mean nothing in a formula, except between two numbers.
        given, wanted = (re.sub(r"(?<!\d) | (?!\d)", "", plain_latex(t)) for t in (given, wanted))
    return _comparable(given) == _comparable(wanted)


def _comparable(text: str) -> str:
    text = _GROUPED.sub(lambda number: number[0].replace(",", ""), text.casefold())
    return re.sub(r"(?<=\d) (?=[^\W\d]|%)", "", text)


def letter_of(label: str) -> str | None:
    """Return the capital letter of a label such as `B` or `(b)`."""
    found = _LETTER.fullmatch(plain_text(label))
    return found[1].upper() if found else None


def letters_with_text(text: str, choices: Mapping[str, str]) -> set[str]:
    """Return the letters of the choices that read `text`. Case counts where it tells them apart."""
    text = plain_text(text)
    equal = {letter for letter, choice in choices.items() if plain_text(choice) == text}
    return equal or {letter for letter, choice in choices.items() if same_text(text, choice)}


def picks(answer: str, letter: str, choices: Mapping[str, str]) -> bool:
    """Tell whether an answer picks this choice and no other, by its letter, its text or both."""
    named = letters_with_text(answer, choices)
    if named and not letter_of(answer):
        return letter in named
    for statement in statements(answer):
        if any(_picks(statement, other, choices) for other in choices or ascii_uppercase):
            return _picks(statement, letter, choices)
    return False


def statements(answer: str) -> Iterator[str]:
    """Yield the parts of an answer that may state a choice, from the one that counts most.

    Those are what follows each "the answer is", from the last, then the last line, then all of it.
    """
    answer = re.sub(r"\\(?:text|textbf|mathrm|mathbf)\{([^{}]*)\}", r"\1", answer).strip()
    for stated in reversed(list(_STATED.finditer(answer))[-_MOST_STATEMENTS:]):
        yield _without_math_marks(_REASON.split(answer[stated.end() :].strip(), maxsplit=1)[0])
    last_line = _without_math_marks(answer.rpartition("\n")[2])
    if letter_of(last_line) and not letters_in(answer):
        yield last_line
    yield _without_math_marks(answer)


def _without_math_marks(text: str) -> str:
    return plain_text(_MATH_LETTER.sub(lambda found: found[1] or found[2], text))


def _picks(text: str, letter: str, choices: Mapping[str, str]) -> bool:
    for _ in range(2):  # "The answer is option B"
        introduction = _INTRODUCTION.match(text)
        if introduction:
            text = plain_text(text[introduction.end() :])
    if letter_of(text):
        return letter_of(text) == letter
    named = letters_with_text(text, choices)
    if named:
        return letter in named
    found = _LETTER_AND_TEXT.fullmatch(text)
    if not found or found[1].upper() != letter:
        return False
    named = letters_with_text(found[3], choices)
    if named:
        return letter in named
    return bool(found[2]) and not _SECOND_LETTER.search(found[3])
