"""Token counts, in the words of each provider and agent framework."""

from acegit.models.base import Usage
from acegit.models.response import at
from acegit.text import whole

_CACHED = (
    "cached_tokens",
    "prompt_tokens_details.cached_tokens",  # OpenAI's chat completions
    "input_tokens_details.cached_tokens",  # OpenAI's responses
    "input_token_details.cache_read",  # LangChain
    "cache_read_tokens",  # Pydantic AI
    "cache_read_input_tokens",  # Anthropic
)


def read_usage(usage: object) -> Usage | None:
    """Return the counts in a parsed `usage` object, or None if it has none."""
    read = _count(usage, "prompt_tokens", "input_tokens")
    written = _count(usage, "completion_tokens", "output_tokens")
    total = _count(usage, "total_tokens", "tokens")
    calls = _count(usage, "calls", "requests")
    if read is None and written is None and total is None and calls is None:
        return None
    written = written or 0
    total = total or 0
    if read is None:
        read = max(0, total - written)
    elif at(usage, "prompt_tokens") is None:
        # Anthropic leaves these out of `input_tokens`.
        read += _count(usage, "cache_read_input_tokens") or 0
        read += _count(usage, "cache_creation_input_tokens") or 0
    # Gemini bills thinking as output, and counts it only in the total.
    written = max(written, total - read)
    return Usage(1 if calls is None else calls, read, _count(usage, *_CACHED) or 0, written)


def _count(usage: object, *paths: str) -> int | None:
    for path in paths:
        value = at(usage, *path.split("."))
        if value is not None:
            return whole(str(value))
    return None
