"""Jinja, in a sandbox: templates arrive by pull request."""

import re
import traceback
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from itertools import islice

from jinja2 import StrictUndefined, Template, TemplateSyntaxError
from jinja2.exceptions import SecurityError

from acegit.errors import InputError
from acegit.playbook.template_sandbox import CHARACTERS_PER_STEP, LONGEST_TEXT, Sandbox, spend
from acegit.playbook.visible import visible

_SHORT_LINE = 500
# Every line break that a reader might honour, so that no bullet can pose as another.
_BREAK = re.compile("(\r\n|[\n\r\x0b\x0c\x1c-\x1e\x85\u2028\u2029])")


def hang(text: str) -> str:
    """Indent every line but the first."""
    if text.isprintable():
        return text
    if text.replace("\n", "").isprintable():
        return text.replace("\n", "\n\t")
    return _BREAK.sub("\\1\t", text)


def _counted_hang(text: str) -> str:
    if len(text) > _SHORT_LINE:
        spend(len(text) // CHARACTERS_PER_STEP)
    return hang(text)


def join_output(pieces: Iterable[str]) -> str:
    """Join what a template writes. Raises SecurityError past the limits on work and output."""
    kept: list[str] = []
    size = 0
    pieces = iter(pieces)
    while some := list(islice(pieces, 1000)):
        added = sum(map(len, some))
        spend(added // CHARACTERS_PER_STEP)
        size += added
        if size > LONGEST_TEXT:
            raise SecurityError(f"the output passed {LONGEST_TEXT:,} characters")
        kept += some
    return "".join(kept)


SANDBOX = Sandbox(undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
SANDBOX.filters["hang"] = _counted_hang
# Macros and `set` blocks collect their output through this.
SANDBOX.concat = join_output  # type: ignore[method-assign]
# The same tree must always give the same bytes.
del SANDBOX.filters["random"], SANDBOX.globals["lipsum"]


@lru_cache(maxsize=32)
def compile_template(name: str, source: str) -> Template:
    with blaming(name):
        return SANDBOX.compile_counted(visible(source))


def fill(name: str, source: str, variables: Mapping[str, object]) -> str:
    with blaming(name):
        return join_output(compile_template(name, source).generate(variables))


@contextmanager
def blaming(name: str) -> Iterator[None]:
    """Turn any error of the template `name` into an InputError with its line."""
    try:
        yield
    except InputError:
        raise
    except TemplateSyntaxError as error:
        raise InputError(name, error.lineno, error.message or "bad syntax") from error
    except Exception as error:  # A template is a program: it can raise anything.
        cause = "it is nested too deeply" if isinstance(error, RecursionError) else str(error)
        raise InputError(name, _line_of(error), cause) from error


def _line_of(error: Exception) -> int | None:
    line = None
    for frame, number in traceback.walk_tb(error.__traceback__):
        if frame.f_code.co_filename == "<template>":
            # Jinja corrects the lines of a whole template's traceback, but not those of one block.
            template = frame.f_globals.get("__jinja_template__")
            line = template.get_corresponding_lineno(number) if template else number
    return line
