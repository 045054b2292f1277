"""Bullet ids."""

import base64
import hashlib
import re
import unicodedata
from collections.abc import Container
from itertools import count

_CITED = re.compile(r"[a-z0-9][a-z0-9_-]*")


def new_id(section: str, seed: str, taken: Container[str]) -> str:
    """As random as its seed, which comes from a delta's random id."""
    prefix = re.sub("[^a-z0-9]", "", unicodedata.normalize("NFKD", section).lower())[:3] or "blt"
    for attempt in count():
        digest = hashlib.sha256(f"{seed}:{attempt}".encode()).digest()
        candidate = f"{prefix}-{base64.b32encode(digest).decode().lower()[:6]}"
        if candidate not in taken:
            return candidate
    raise AssertionError("unreachable")


def cited_ids(text: str, known: Container[str]) -> tuple[str, ...]:
    """The known ids that a text mentions, in order. An id that is a plain word needs brackets."""
    lower = text.lower()
    found = (word for word in dict.fromkeys(_CITED.findall(lower)) if word in known)
    return tuple(w for w in found if re.search(r"-\w*\d|-\w{6}$", w) or f"[{w}]" in lower)
