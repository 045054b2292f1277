"""Keep one sample's identifiers and quotations out of what is learned from it."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from acegit.playbook.redact.values import Span, replace_spans
from acegit.playbook.redact.words import PADDING, Words, count_words, long_runs

if TYPE_CHECKING:
    from acegit.playbook.redact.identifiers import Identifiers

_LEFT_OUT = "[...]"
_WORDS_OF_A_SHORT_RECORD = 3
_JSON_ESCAPE = re.compile(r"\\u(?![dD][89a-fA-F])([0-9a-fA-F]{4})|\\([nt\"])")
_ESCAPED = {"n": "\n", "t": "\t", '"': '"'}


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
        """Take a sample's texts. They are searched only when a text is first checked.

        Args:
            records: The sample's own texts: the task, tool results, the trace and the answer.
            remarks: Its feedback and label. A lesson may quote them, but not their identifiers.
            public: What all tasks share. Nothing that stands there is private.
            named: Details that the Reflector listed as personal.
            allow: The kinds of identifier that may stay.
        """
        self._records = [_unescaped(record) for record in records]
        self._remarks = [_unescaped(remark) for remark in remarks]
        self._public = [_unescaped(text) for text in public]
        self._named = named
        self._allow = allow

    def mask(self, text: str) -> str:
        """Return the text with stand-ins for identifiers, and without long quotations."""
        if not text:
            return text
        plain = _searchable(text)
        marks = [(span, _LEFT_OUT) for span in self._quotations(plain)]
        marks += self._identifiers.repeated_in(plain)
        return replace_spans(text, marks)

    def quotes(self, text: str) -> bool:
        """Whether the text holds a long quotation of a record."""
        return any(self._quotations(_searchable(text)))

    def copies(self, text: str) -> bool:
        """Whether the text holds a long quotation of a record, or the whole of a short one."""
        return self.quotes(text) or any(map(Words(_searchable(text)).has, self._whole_records))

    def _quotations(self, text: str) -> Iterator[Span]:
        for run, span in long_runs(text):
            if run in self._private_runs:
                yield span

    @cached_property
    def _identifiers(self) -> "Identifiers":
        # Imported here, because its patterns take a while to compile.
        from acegit.playbook.redact.identifiers import Identifiers

        public = Words("\n".join(self._public))
        return Identifiers(self._records, self._remarks, public, self._named, self._allow)

    @cached_property
    def _private_runs(self) -> set[str]:
        runs: set[str] = set()
        for record in self._records:
            runs.update(run for run, _ in long_runs(record))
        for text in (*self._public, *self._remarks):
            runs.difference_update(run for run, _ in long_runs(text))
        return runs

    @cached_property
    def _whole_records(self) -> list[str]:
        """The key of each record that is the sample's own, less an instruction at its start."""
        quotable = Words("\n".join([*self._public, *self._remarks]))
        keys = []
        for record in self._records:
            for instruction in self._public:
                record = record.removeprefix(instruction)
            key = Words(record).joined
            if count_words(record) >= _WORDS_OF_A_SHORT_RECORD and not quotable.has(key):
                keys.append(key)
        return keys


def _unescaped(text: str) -> str:
    """Undo the escapes of JSON, in which a tool's result writes `Müller` as `M\\u00fcller`."""

    def character(escape: re.Match[str]) -> str:
        return chr(int(escape[1], 16)) if escape[1] else _ESCAPED[escape[2]]

    return _JSON_ESCAPE.sub(character, text)


def _searchable(text: str) -> str:
    """Undo the escapes that a model copied, but pad them, so that every word keeps its place."""
    return _JSON_ESCAPE.sub(
        lambda escape: _unescaped(escape[0]).ljust(len(escape[0]), PADDING), text
    )
