"""Keep one sample's identifiers and quotations out of what is learned from it."""

import re
from collections.abc import Iterable, Iterator, Sequence

from acegit.playbook.redact.values import Span
from acegit.playbook.redact.words import Words, is_unspaced, key_of

_QUOTATION_MARK = "[...]"
_WORDS_OF_A_QUOTATION = 8
_WORDS_OF_A_SHORT_RECORD = 3
_PATTERNS = {
    "number": re.compile(r"\b(?:[A-Z]{2}\d\d(?: ?[A-Z0-9]{4}){2,7}|\d(?:[ -]?\d){6,30})"),
    "name": re.compile(r"(?:name is|Mr\.?|Mrs\.?|Ms\.?) ([A-Z]\w+(?: [A-Z]\w+)?)"),
}


class PrivateText:
    """What is private in one sample, and so must not be stored."""

    def __init__(
        self,
        *,
        records: Sequence[str],
        remarks: Sequence[str] = (),
        public: Sequence[str] = (),
        named: Sequence[str] = (),
        allow: frozenset[str] = frozenset(),
    ) -> None:
        whole = "\n".join([*records, *remarks])
        shared = Words("\n".join(public))
        self._stand_ins = {}
        for kind, pattern in _PATTERNS.items():
            if kind not in allow:
                for value in pattern.findall(whole):
                    self._stand_ins[key_of(value)] = f"<{kind}>"
        for detail in named:
            if Words(whole).has(key_of(detail)):
                self._stand_ins.setdefault(key_of(detail), "<detail>")
        self._stand_ins = {k: v for k, v in self._stand_ins.items() if not shared.has(k)}
        quotable = _all_runs([*public, *remarks])
        self._runs = _all_runs(records) - quotable
        self._short = [
            words.joined
            for words in map(Words, records)
            if len(words.words) >= _WORDS_OF_A_SHORT_RECORD and not shared.has(words.joined)
        ]

    def mask(self, text: str) -> str:
        """Return the text with stand-ins for identifiers, and without long quotations."""
        words = Words(text)
        found = [(span, _QUOTATION_MARK) for run, span in _runs(words) if run in self._runs]
        for key, stand_in in self._stand_ins.items():
            found += [(span, stand_in) for span in words.find(key)]
        pieces, reached = [], 0
        for (start, end), mark in sorted(found):
            if start >= reached:
                pieces += [text[reached:start], mark]
            reached = max(reached, end)
        return "".join([*pieces, text[reached:]])

    def copies(self, text: str) -> bool:
        """Whether the text holds a long quotation of a record, or the whole of a short one."""
        words = Words(text)
        return any(run in self._runs for run, _ in _runs(words)) or any(map(words.has, self._short))


def _all_runs(texts: Iterable[str]) -> set[str]:
    return {run for text in texts for run, _ in _runs(Words(text))}


def _runs(words: Words) -> Iterator[tuple[str, Span]]:
    for first, word in enumerate(words.words):
        last = first + _WORDS_OF_A_QUOTATION * (2 if is_unspaced(word) else 1) - 1
        if last < len(words.words):
            span = words.spans[first][0], words.spans[last][1]
            yield " ".join(words.words[first : last + 1]), span
