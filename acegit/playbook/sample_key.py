"""The endings of a sample's key in the ledger, for when one case is learned again."""

import re

# An identical row's number or a report's digest, then an epoch.
# Release 0.1.0 also stored keys that end in `+replay`.
_ENDINGS = re.compile(r"(?:\.\d{1,9}|\.[0-9a-f]{16})?(?:@\d+)?(?:\+replay)?$")


def sample_key(digest: str, copy: int, epoch: int) -> str:
    """Return the key of a case's n-th identical row in an epoch. Both count from 1."""
    key = digest
    if copy > 1:
        key += f".{copy}"
    if epoch > 1:
        key += f"@{epoch}"
    return key


def case_of(key: str) -> str:
    """Return the part of a key that all repeats of its case share."""
    return _ENDINGS.sub("", key, count=1)
