"""Options that are declared once, for the command line, Python and the reference.

An option is a field of a frozen dataclass that inherits `Options`:

    epochs: int = option(Count(most=1000), "Passes over the data.", default=1)

This gives the flag `--epochs`, the keyword `epochs=`, their bounds and their help.
"""

import dataclasses
import inspect
import math
import re
from collections.abc import Callable, Iterable, Mapping
from contextvars import ContextVar
from functools import wraps
from numbers import Integral, Real
from typing import Any, ClassVar, NamedTuple, ParamSpec, TypeVar

from acegit.errors import UsageError
from acegit.text import one_line

P = ParamSpec("P")
R = TypeVar("R")
SomeOptions = TypeVar("SomeOptions", bound="Options")

# The headings under which the help and the reference list options, in this order.
DATA = "Data"
AGENT = "Your agent and judge"
MODELS = "Models"
RUN = "The run"
CHECKS = "Checks"
GROUPS = (DATA, AGENT, MODELS, RUN, CHECKS)

_CALLED_FROM_PYTHON = ContextVar("called_from_python", default=False)
# Python reads each byte of an argument that is not UTF-8 as one of these.
_SURROGATE = re.compile("[\ud800-\udfff]")
# A file's name may be in any encoding.
_FILE_ARGUMENTS = ("directory", "folder", "path", "paths", "file", "files", "output", "template")
# These are file names too, or rows and JSON that their readers check.
_DATA_ARGUMENTS = ("data", "train", "validation", "gate", "cache", "delta")


class Value:
    """What an option takes. This class takes anything, and its subclasses check."""

    repeats = False
    """Whether the flag may be given several times."""

    def __init__(self, metavar: str = "") -> None:
        self.metavar = metavar

    def parse(self, typed: Any) -> object:
        """Convert what was typed on the command line to what a program would pass."""
        return typed

    def check(self, value: Any) -> object:
        """Return the value to store. Raise ValueError, saying what it must be, if it is wrong."""
        return value


class Switch(Value):
    def check(self, value: Any) -> bool:
        if value not in (True, False):
            raise ValueError(f"must be True or False, not {value!r}")
        return bool(value)


class Text(Value):
    def check(self, value: Any) -> str:
        if not isinstance(value, str):
            raise ValueError(f"must be text, not {type(value).__name__}")
        return value


class Texts(Text):
    """One text or several, stored as a tuple."""

    repeats = True

    def check(self, value: Any) -> Any:
        if isinstance(value, str) or not isinstance(value, Iterable):
            value = [value]
        return tuple(Text.check(self, item) for item in value)


class Count(Value):
    """A whole number from 1."""

    def __init__(self, metavar: str = "N", most: float = math.inf) -> None:
        super().__init__(metavar)
        self.most = most

    def parse(self, typed: str) -> object:
        try:
            return int(typed)
        except ValueError:
            return typed

    def check(self, value: Any) -> int:
        if isinstance(value, Integral) and 1 <= int(value) <= self.most:
            return int(value)
        limit = "" if self.most == math.inf else f" to {self.most:,}"
        raise ValueError(f"must be a whole number from 1{limit}, not {value!r}")


class Amount(Value):
    """A number above 0, or with `zero` from 0."""

    def __init__(self, metavar: str, most: float = math.inf, *, zero: bool = False) -> None:
        super().__init__(metavar)
        self.most = most
        self.zero = zero

    def parse(self, typed: str) -> object:
        try:
            return float(typed)
        except ValueError:
            return typed

    def check(self, value: Any) -> float:
        if isinstance(value, Real):
            number = float(value)
            if 0 < number <= self.most or (self.zero and number == 0):
                return number
        least = "at least 0" if self.zero else "above 0"
        limit = "" if self.most == math.inf else f" and at most {self.most:,}"
        raise ValueError(f"must be {least}{limit}, not {value!r}")


class Option(NamedTuple):
    """The declaration of one option. `option` describes the fields."""

    takes: Value
    help: str
    default: object
    otherwise: str
    group: str
    main: bool
    keyword: str
    commands: tuple[str, ...]

    @property
    def flag(self) -> str:
        return _flag(self.keyword)

    @property
    def default_text(self) -> str:
        """What holds if the option is not given, or "" if that needs no saying."""
        if isinstance(self.default, int | float) and not isinstance(self.takes, Switch):
            return f"{self.default:g}"
        return self.otherwise


def option(
    takes: Value,
    help: str,
    *,
    default: object = None,
    otherwise: str = "",
    group: str = "",
    main: bool = False,
    keyword: str = "",
    commands: tuple[str, ...] = (),
) -> Any:
    """Declare a field of an `Options` class as an option.

    Args:
        otherwise: Tells the reader what happens if the default is None.
        group: Its heading, if not the `GROUP` of the class.
        main: Show it in `--help`, and not only in `--help-all`.
        keyword: Its name for the user, if not the name of the field.
        commands: Only these commands have the flag.
    """
    declaration = Option(takes, help, default, otherwise, group, main, keyword, commands)
    return dataclasses.field(default=default, metadata={"option": declaration})


@dataclasses.dataclass(frozen=True)
class Options:
    """A set of options, which checks its values when it is made. None means "not given".

    A field whose `default_factory` is another `Options` class includes that class's options.
    """

    GROUP: ClassVar[str]

    def __post_init__(self) -> None:
        for name, declaration in self._own().items():
            value = getattr(self, name)
            if value is None:
                value = declaration.default
            else:
                try:
                    value = declaration.takes.check(value)
                except ValueError as error:
                    raise UsageError(f"{spell(declaration.keyword)} {error}") from None
            object.__setattr__(self, name, value)

    @classmethod
    def declared(cls) -> list[Option]:
        """Return the options of this class, and of those that it includes."""
        found = list(cls._own().values())
        for included in cls._included().values():
            found += included.declared()
        return found

    @classmethod
    def build(cls: type[SomeOptions], given: Mapping[str, object], **fields: Any) -> SomeOptions:
        """Make the options from the keywords in `given` that belong to this class.

        `fields` are the values of the fields that are not options.
        """
        for name, declaration in cls._own().items():
            fields[name] = given.get(declaration.keyword)
        for name, included in cls._included().items():
            fields[name] = included.build(given)
        return cls(**fields)

    def allow_only_one(self, *names: str) -> None:
        """Raise UsageError if more than one of these options is given."""
        given = [spell(name) for name in names if getattr(self, name) is not None]
        if len(given) > 1:
            raise UsageError(f"give only one of {' and '.join(given)}")

    @classmethod
    def _own(cls) -> dict[str, Option]:
        own = {}
        for field in dataclasses.fields(cls):
            declaration = field.metadata.get("option")
            if declaration:
                own[field.name] = declaration._replace(
                    keyword=declaration.keyword or field.name, group=declaration.group or cls.GROUP
                )
        return own

    @classmethod
    def _included(cls) -> dict[str, type["Options"]]:
        included: dict[str, type[Options]] = {}
        for field in dataclasses.fields(cls):
            factory = field.default_factory
            if isinstance(factory, type) and issubclass(factory, Options):
                included[field.name] = factory
        return included


def refuse_unknown(keywords: Mapping[str, object], *classes: type[Options]) -> None:
    """Raise TypeError, as Python would, for a keyword that none of the classes declares."""
    known: set[str] = set()
    for options in classes:
        known.update(declaration.keyword for declaration in options.declared())
    for keyword in keywords:
        if keyword not in known:
            raise TypeError(f"unexpected keyword argument {keyword!r}")


def spell(keyword: str, value: object = "") -> str:
    """Name an option in a message as this user writes it: `--max-calls 5` or `max_calls=5`."""
    if _CALLED_FROM_PYTHON.get():
        return f"{keyword}={'' if value == '' else repr(value)}"
    return f"{_flag(keyword)} {value}".rstrip()


def public(method: Callable[P, R]) -> Callable[P, R]:
    """Mark a method of the Python API: its text is checked, and its messages name keywords."""

    @wraps(method)
    def checked(*args: P.args, **keywords: P.kwargs) -> R:
        positional = inspect.signature(method).bind_partial(*args).arguments
        for name, value in {**positional, **keywords}.items():
            require_utf8(name, value, f"{name}=")
        token = _CALLED_FROM_PYTHON.set(True)
        try:
            return method(*args, **keywords)
        finally:
            _CALLED_FROM_PYTHON.reset(token)

    return checked


def require_utf8(name: str, value: object, shown_as: str) -> None:
    """Raise UsageError if the argument `name` is, or holds, text that is not valid UTF-8."""
    if name in _FILE_ARGUMENTS or name in _DATA_ARGUMENTS:
        return
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list | tuple | set):
        for item in value:
            require_utf8(name, item, shown_as)
    elif isinstance(value, str) and _SURROGATE.search(value):
        raise UsageError(f'{shown_as} is not UTF-8 text: "{one_line(value, 60)}"; convert it first')


def _flag(keyword: str) -> str:
    return f"--{keyword.replace('_', '-')}"
