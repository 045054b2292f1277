"""A scope: one customer or tenant, whose lessons no other gets."""

import hashlib
import re
import unicodedata
from typing import NamedTuple

from acegit.errors import UsageError

LONGEST_SCOPE = 200


class Scope(NamedTuple):
    key: str
    """A hash of the name. It names the scope's folder, so that the name is never a path."""
    name: str = ""
    """Empty if only the folder is known."""

    @classmethod
    def named(cls, name: str) -> "Scope":
        """Return the scope of this name. Case matters, since many ids differ in case alone.

        Raises:
            UsageError: The name is no text, is empty or is too long.
        """
        if not isinstance(name, str):
            raise UsageError(f"a scope's name must be text, not {type(name).__name__}")
        if len(name) > LONGEST_SCOPE:
            raise UsageError(f"a scope's name may have at most {LONGEST_SCOPE} characters")
        text = unicodedata.normalize("NFC", name).strip()
        if not text:
            raise UsageError("a scope's name must not be empty; for no scope, leave it out")
        digest = hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()
        return cls(digest[:24], text)


def is_scope_key(text: str) -> bool:
    return bool(re.fullmatch("[0-9a-f]{24}", text))
