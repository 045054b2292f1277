"""Find out whether a server cut a prompt without saying so, as Ollama does.

Only the token count shows it, and our own count is an estimate. So a suspicious count is tested:
the same prompt with some padding must get another count.
"""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from acegit.errors import CallError, ModelError
from acegit.models.base import Usage
from acegit.models.completion import token_count
from acegit.models.connection import Connection, TimeLeft
from acegit.models.response import ServerResponse, at
from acegit.options import spell

_PADDING = "\n" + "1 " * 16


class CutCheck:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._longest_whole = 0
        """The longest conversation that was tested and found whole, by our estimate."""

    def require_whole(
        self, response: ServerResponse, body: Mapping[str, Any], sent: int, left: TimeLeft
    ) -> Usage:
        """Raise ModelError if the prompt was cut. Returns the tokens that the test took."""
        read = token_count(response.body, "prompt_tokens")
        is_ollama = at(response.body, "system_fingerprint") == "fp_ollama"
        if not read or not (is_ollama or sent > 1.25 * read):
            return Usage()
        turns = [n for n, message in enumerate(body["messages"]) if message["role"] != "system"]
        counts = []
        is_cut = False
        if _is_cut_size(read):
            counts.append(self._count_with_padding(body, -1, left))
            is_cut = counts[0] == read or (not counts[0] and sent > 1.5 * read)
        if not is_cut and len(turns) > 1 and sent > self._longest_whole:
            # Ollama first drops whole messages, the oldest first. On a retry, that is the task.
            counts.append(self._count_with_padding(body, turns[0], left))
            if counts[-1] == read:
                # Some servers state the same count for every prompt.
                counts.append(self._count_with_padding(body, -1, left))
                is_cut = counts[-1] != read
            if not is_cut:
                self._longest_whole = sent
        if is_cut:
            raise ModelError(
                f"{self._connection.place} read only {read} tokens of a prompt of about {sent}. "
                "Raise the server's context size (for Ollama, OLLAMA_CONTEXT_LENGTH), state it "
                f"with {spell('context_window')}, or set a budget."
            )
        return Usage(prompt_tokens=sum(counts))

    def _count_with_padding(self, body: Mapping[str, Any], index: int, left: TimeLeft) -> int:
        """Return the server's count for the prompt with one message made longer, or 0."""
        messages = list(body["messages"])
        messages[index] = messages[index] | {"content": messages[index]["content"] + _PADDING}
        limit = "max_completion_tokens" if "max_completion_tokens" in body else "max_tokens"
        with suppress(CallError):
            test = self._connection.chat({**body, "messages": messages, limit: 1}, left)
            return token_count(test.body, "prompt_tokens")
        return 0


def _is_cut_size(tokens: int) -> bool:
    """Whether Ollama cuts prompts to this size: half a round window plus two, or a whole one."""
    half = any((tokens - extra) % step == 0 for extra in (2, 3) for step in (128, 250))
    whole = any(0 <= 2**power - tokens <= 8 for power in range(11, 19))
    return tokens >= 250 and (half or whole)
