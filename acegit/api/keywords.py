"""Make the library's messages speak of keywords, where the command line has flags."""

import inspect
import logging
import re
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

from acegit.errors import AcegitError, InputError
from acegit.options import require_utf8

P = ParamSpec("P")
R = TypeVar("R")

_LOG = logging.getLogger("acegit")
# What stands in backticks is a command to type, or the user's own.
_FLAG = re.compile(r"`[^`]*`|(?<![\w-])--([a-z][a-z-]*[a-z])\b")


def in_keywords(text: str) -> str:
    """Rewrite `--label-column` as `label_column=`, for the flags that have a keyword."""
    from acegit.evaluate.tasks import TaskKeywords
    from acegit.learn.options import LearnOptions

    known = {*TaskKeywords.__annotations__, *LearnOptions.__annotations__, "data", "train"}

    def rewrite(found: re.Match[str]) -> str:
        keyword = (found[1] or "").replace("-", "_")
        return f"{keyword}=" if keyword in known else found[0]

    return re.sub(r"(?<=[a-z])= (?=\d)", "=", _FLAG.sub(rewrite, text))


def public(method: Callable[P, R]) -> Callable[P, R]:
    """Check a method's text arguments, and reword the errors that it raises."""

    @wraps(method)
    def reworded(*args: P.args, **keywords: P.kwargs) -> R:
        named = inspect.signature(method).bind(*args, **keywords).arguments
        for name, value in {**named, **keywords}.items():
            if name != "keywords":
                require_utf8(name, value, f"{name}=")
        try:
            return method(*args, **keywords)
        except InputError as error:
            error.cause = in_keywords(error.cause)
            error.args = error.source, error.line, error.cause
            raise
        except AcegitError as error:
            error.args = (in_keywords(str(error)),)
            raise

    return reworded


class Notices(list[str]):
    """Collects notices for a result, and logs each to the `acegit` logger."""

    def __call__(self, notice: str) -> None:
        self.append(in_keywords(notice))
        _LOG.info("%s", self[-1])
