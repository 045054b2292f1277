"""Jinja, in a sandbox: templates arrive by pull request."""

import re
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from itertools import islice
from operator import is_
from typing import Any

from jinja2 import StrictUndefined, Template, TemplateSyntaxError, nodes
from jinja2.exceptions import SecurityError
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment

from acegit.values.bullet import Entry
from acegit.values.chat import Message
from acegit.values.errors import InputError

_LONGEST_OUTPUT = 200_000_000
_LARGEST_PRODUCT = 1_000_000
_ENTRY_FIELDS = frozenset(Entry._fields)
# Every line break that a reader might honour, so that no bullet can pose as another.
_BREAK = re.compile("(\r\n|[\n\r\x0b\x0c\x1c-\x1e\x85\u2028\u2029])")


class _Sandbox(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset(("*", "**"))

    def getattr(self, obj: Any, attribute: str) -> Any:
        # The sandbox's own checks would be most of the cost of rendering a large playbook.
        if type(obj) is Entry and attribute in _ENTRY_FIELDS:
            return getattr(obj, attribute)
        return super().getattr(obj, attribute)

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        sizes = [len(x) if hasattr(x, "__len__") else abs(x) for x in (left, right)]
        if operator == "**":
            too_large = sizes[0] > _LARGEST_PRODUCT or sizes[1] > 64
        else:
            repeats = hasattr(left, "__len__") or hasattr(right, "__len__")
            too_large = sizes[0] * sizes[1] > (_LARGEST_PRODUCT if repeats else 10**100)
        if too_large:
            raise SecurityError(f"the result of `{operator}` would be too large")
        return super().call_binop(context, operator, left, right)


def _hang(text: str) -> str:
    return text if text.isprintable() else _BREAK.sub("\\1\t", text)


_SANDBOX = _Sandbox(undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
_SANDBOX.filters["hang"] = _hang
# The same tree must always give the same bytes.
del _SANDBOX.filters["random"], _SANDBOX.globals["lipsum"]


@lru_cache(maxsize=32)
def compile_template(name: str, source: str) -> Template:
    with _blaming(name):
        return _SANDBOX.from_string(source)


def fill(name: str, source: str, variables: Mapping[str, object]) -> str:
    with _blaming(name):
        return _join(compile_template(name, source).generate(variables))


def fill_messages(name: str, source: str, variables: Mapping[str, object]) -> tuple[Message, ...]:
    """Blocks become messages, in order: `system`, then any named `user…` or `assistant…`.

    A template without such blocks is one user message.
    """
    messages = []
    with _blaming(name):
        for block in blocks_of(name, source):
            for role in ("system", "user", "assistant"):
                if block.name.startswith(role) and (text := block.fill(variables)):
                    messages.append(Message(role, text))
    return tuple(messages) or (Message("user", fill(name, source, variables).strip()),)


class _Block:
    """Remembers its last text: the block that holds the playbook is the same for every task."""

    def __init__(self, template: Template, node: nodes.Block) -> None:
        self.name = node.name
        self._template = template
        self._reads = {found.name for found in node.find_all(nodes.Name)}
        self._last: tuple[list[object], str] | None = None

    def fill(self, variables: Mapping[str, object]) -> str:
        values = [variables.get(name, self) for name in self._reads]
        if (last := self._last) and all(map(is_, values, last[0])):
            return last[1]
        render = self._template.blocks[self.name]
        text = _join(render(self._template.new_context(dict(variables)))).strip()
        # Through `self` a block reads what others read, and a list may change in place.
        if "self" not in self._reads and not any(isinstance(v, list | dict) for v in values):
            self._last = values, text
        return text


@lru_cache(maxsize=32)
def blocks_of(name: str, source: str) -> list[_Block]:
    template = compile_template(name, source)
    return [_Block(template, node) for node in _SANDBOX.parse(source).find_all(nodes.Block)]


def _join(pieces: Iterator[str]) -> str:
    kept, size = [], 0
    while some := list(islice(pieces, 100)):
        size += sum(map(len, some))
        if size > _LONGEST_OUTPUT:
            raise SecurityError(f"the output passed {_LONGEST_OUTPUT:,} characters")
        kept += some
    return "".join(kept)


@contextmanager
def _blaming(name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except TemplateSyntaxError as error:
        raise InputError(name, error.lineno, error.message or "bad syntax") from error
    except Exception as error:  # A template is a program: it can raise anything.
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == "<template>"]
        cause = "it is nested too deeply" if isinstance(error, RecursionError) else str(error)
        raise InputError(name, lines[-1] if lines else None, cause) from error
