"""What identifies someone in one sample, and where another text repeats it.

An identifier is found in the sample, where the words around it show what it is. A model may then
repeat it without those words, in another case or spacing, or only in part.
"""

import re
from collections.abc import Iterable, Iterator, Sequence

from acegit.playbook.redact import numbers, personal
from acegit.playbook.redact.addresses import addresses
from acegit.playbook.redact.names import NameFinder, looks_like_a_name, vocabulary_of
from acegit.playbook.redact.secrets import secrets
from acegit.playbook.redact.values import MARK, Span
from acegit.playbook.redact.vocabulary import Usually, Vocabulary
from acegit.playbook.redact.words import MARKS, Words, is_unspaced, key_of, spellings

# A number is repeated if this many of its digits are, in a row.
_DIGITS_IN_COMMON = 6
# People and models refer to a number of this length by its last four digits.
_DIGITS_OF_AN_ACCOUNT = 9
_SHORTEST_SECRET = 6
_LETTERS = re.compile(rf"(?:[^\W\d_]['\u2019])?(?:[^\W\d_]|[{MARKS}]){{2,}}")
_NAME = "<name>"


class Identifiers:
    """The arguments are those of `PrivateText`."""

    def __init__(
        self,
        records: Sequence[str],
        remarks: Sequence[str],
        public: Words,
        named: Sequence[str],
        allow: frozenset[str],
    ) -> None:
        self._public = public
        self._allow = allow
        self._names = NameFinder(records, remarks)
        # Each of these maps to a stand-in.
        self._phrases: dict[str, str] = {}
        self._only_if_capitalised: dict[str, str] = {}
        self._digits: dict[str, str] = {}
        self._birthdays: list[str] = []
        self._allowed: set[str] = set()

        for text in (*records, *remarks):
            self._add_secrets(text)
        for remark in remarks:
            self._read(remark, is_remark=True)
        for record in records:
            self._read(record, is_remark=False)
        self._add_details(named, records, remarks)

    def repeated_in(self, text: str) -> Iterator[tuple[Span, str]]:
        """Yield where the text repeats an identifier, and its stand-in. Spans may overlap."""
        # An e-mail address goes whole or stays whole, so that the Redactor still knows it.
        mailboxes = list(personal.emails(text))
        for start, end in mailboxes:
            if stand_in := self._phrases.get(key_of(text[start:end])):
                yield (start, end), stand_in
        text = _blanked(text, mailboxes)

        words = Words(text)
        for key, stand_in in self._phrases.items():
            for span in words.find(key):
                yield span, stand_in
        for key, stand_in in self._only_if_capitalised.items():
            for start, end in words.find(key):
                if text[start].isupper():
                    yield (start, end), stand_in
        for start, end in numbers.dates(text):
            if any(numbers.is_same_date(text[start:end], day) for day in self._birthdays):
                yield (start, end), "<date>"
        for number in numbers.NUMBER.finditer(text):
            for digits in _runs_of_digits(number[0]):
                if digits in self._digits:
                    yield number.span(), self._digits[digits]

    def _read(self, text: str, *, is_remark: bool) -> None:
        # For each text, because an agent may think in English about a ticket in German.
        vocabulary = vocabulary_of(text)
        for kind, value in self._find(text, vocabulary):
            stand_in = f"<{kind}>"
            if is_remark and kind in personal.FINDERS:
                # The Redactor's own mark, by which a lesson that needs the value is left out.
                stand_in = personal.mark(kind)
            self._add(kind, value, stand_in, vocabulary)

    def _find(self, text: str, vocabulary: Vocabulary) -> list[tuple[str, str]]:
        """Return the kind and the text of each identifier. What one finder takes, no other sees."""
        found: list[tuple[str, Span]] = []
        rest = text
        for kind, find in (
            ("email", personal.emails),
            ("date", numbers.dates),
            ("ip", numbers.ip_addresses),
            ("address", addresses),
            ("number", numbers.numbers),
        ):
            spans = list(find(rest))
            rest = _blanked(rest, spans)
            found += filter(None, (_classified(kind, text, span) for span in spans))
        # A short number, such as a ticket's, is no sign that a person is near.
        starts = sorted(start for _, (start, end) in found if end - start >= _DIGITS_OF_AN_ACCOUNT)
        found += [("name", span) for span in self._names.find(rest, vocabulary, starts)]
        return [(kind, text[start:end]) for kind, (start, end) in found]

    def _add(self, kind: str, value: str, stand_in: str, vocabulary: Vocabulary) -> None:
        key = key_of(value)
        if kind in self._allow:
            self._allowed.add(key)
            return
        if key in self._phrases or self._public.has(key):
            return
        if kind == "name":
            self._add_name(value, vocabulary)
            return
        self._phrases[key] = stand_in
        if kind == "date":
            self._birthdays.append(value)
        elif kind == "address":
            self._add_street(value, vocabulary)
        elif kind == "email":
            self._add_names_among(value.partition("@")[0], _NAME, vocabulary)
        else:
            self._add_number(value, stand_in, vocabulary)

    def _add_secrets(self, text: str) -> None:
        """Add the secrets, which the Redactor would miss where a model drops their label."""
        for start, end in secrets(text):
            key = key_of(text[start:end])
            if len(key) >= _SHORTEST_SECRET and not self._public.has(key):
                self._phrases[key] = MARK

    def _add_name(self, name: str, vocabulary: Vocabulary) -> None:
        parts = _LETTERS.findall(name)
        if is_unspaced(name):
            # In Japanese the first two characters are most often the surname.
            parts = [name, *parts, name[:2]] if len(name) > 3 else [name]
        elif len(parts) > 1:
            self._phrases[key_of(name)] = _NAME
        for part in parts or [name]:
            is_everyday = vocabulary.usually(part) in (Usually.STOP_WORD, Usually.COMMON_WORD)
            if part.islower() and is_everyday:
                continue
            target = self._only_if_capitalised if is_everyday else self._phrases
            if not self._public.has(key_of(part)):
                target.update(dict.fromkeys(spellings(part), _NAME))

    def _add_names_among(self, text: str, stand_in: str, vocabulary: Vocabulary) -> None:
        """Add the words of a login, an e-mail address or a detail that are no everyday words."""
        if stand_in == _NAME and "name" in self._allow:
            return
        for word in _LETTERS.findall(text):
            is_private = len(word) > 3 and not self._public.has(key_of(word))
            if is_private and looks_like_a_name(word, vocabulary):
                for spelling in spellings(word):
                    self._phrases.setdefault(spelling, stand_in)

    def _add_street(self, address: str, vocabulary: Vocabulary) -> None:
        """Add the street without its number, unless it is one everyday word."""
        street = max(re.split(r"[\d,]+", address), key=len)
        is_telling = len(street.split()) > 1 or looks_like_a_name(street.strip(), vocabulary)
        if is_telling and len(key_of(street)) > 6 and not self._public.has(key_of(street)):
            self._phrases.setdefault(key_of(street), "<address>")

    def _add_number(self, number: str, stand_in: str, vocabulary: Vocabulary) -> None:
        for digits in _runs_of_digits(number):
            self._digits.setdefault(digits, stand_in)
        digits = numbers.digits_of(number)
        last_four = digits[-4:]
        if len(digits) >= _DIGITS_OF_AN_ACCOUNT and not numbers.is_quantity(last_four):
            self._phrases.setdefault(last_four, "<number>")
        if "_" in number or "." in number:
            self._add_names_among(number, _NAME, vocabulary)

    def _add_details(
        self, named: Sequence[str], records: Sequence[str], remarks: Sequence[str]
    ) -> None:
        """Add what the Reflector named, if it is in the sample and is not the label itself."""
        if not named:
            return
        text = "\n".join([*records, *remarks])
        sample = Words(text)
        vocabulary = vocabulary_of(text)
        labels = {key_of(remark) for remark in remarks if len(remark.split()) == 1}
        for detail in named:
            key = key_of(detail)
            if key in labels or key in self._allowed or self._public.has(key):
                continue
            if sample.has(key) and vocabulary.usually(detail) is not Usually.STOP_WORD:
                self._phrases.setdefault(key, "<detail>")
                self._add_names_among(detail, "<detail>", vocabulary)


def _classified(kind: str, text: str, span: Span) -> tuple[str, Span] | None:
    """Return a finding under the kind that `allow` knows, or None if it identifies nobody."""
    start, end = span
    if kind == "date" and not numbers.is_birthday(text, span):
        return None
    if kind == "ip":
        return ("number", span) if numbers.is_public_address(text[start:end]) else None
    if kind == "number":
        # With the word before it, which may say that it is a phone's.
        around = text[max(0, start - 30) : end]
        for special in ("card", "phone"):
            if any(stop == len(around) for _, stop in personal.FINDERS[special](around)):
                return special, span
    return kind, span


def _blanked(text: str, spans: Iterable[Span]) -> str:
    """Return the text with the spans overwritten, and everything else in its place."""
    characters = list(text)
    for start, end in spans:
        characters[start:end] = "\0" * (end - start)
    return "".join(characters)


def _runs_of_digits(number: str) -> Iterator[str]:
    digits = numbers.digits_of(number)
    for start in range(len(digits) - _DIGITS_IN_COMMON + 1):
        run = digits[start : start + _DIGITS_IN_COMMON]
        # A round figure in a rule is no quotation of an account that has many zeros.
        if not run.endswith("000"):
            yield run
