"""The endings of a sample's key in the ledger, for when the sample is learned again."""

import re

_REPLAY = "+replay"


def in_epoch(key: str, epoch: int) -> str:
    return f"{key}@{epoch}" if epoch > 1 else key


def replayed(key: str) -> str:
    return key + _REPLAY


def is_replay(key: str) -> bool:
    return key.endswith(_REPLAY)


def first_key(key: str) -> str:
    """Return the key that the sample had before any later epoch or replay."""
    return re.split("[@+]", key)[0]
