"""A server's HTTP response, and what it says went wrong. Every provider words that differently."""

import json
import math
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from functools import cached_property
from typing import Any

from acegit.text import whole

_CAUSE_KEYS = ("error", "errors", "message", "detail", "details", "msg", "metadata", "raw")
_DEEPEST = 12
_WAIT_IN_BODY = re.compile(r'retry_?delay\\*"?:\s*\\*"?(\d{1,9}(?:\.\d+)?)s', re.IGNORECASE)
_NO_CREDIT = re.compile(
    r"insufficient_quota|credit_balance_exhausted|_spend_limit_exceeded|billing_hard_limit"
    r"|credit balance is too low"
)
_BAD_KEY = re.compile(
    r"api_key_invalid|api key (?:not valid|expired)|(?:a valid|incorrect) api key"
)
_FLAGGED = re.compile(
    r"flagged|moderation|guardrail|content_filter|content_policy|content management policy"
)
_TOO_LONG = re.compile(
    r"context[ _](?:length|size|window)|prompt is too long|input token count|request too large"
)
# The ways in which servers state their limit when they refuse a prompt. N is the limit.
_STATED_LIMITS = (
    r"maximum (?:context|prompt) length is N",  # OpenAI, vLLM, OpenRouter, DeepSeek, xAI
    r"tokens > N maximum",  # Anthropic
    r"exceed context limit: \d+ \+ \d+ > N",  # Anthropic, with a reply limit
    r"context (?:size|length|window) (?:of only |of |is |\()N",  # llama.cpp, LM Studio, SGLang
    r"n_ctx:? \(?N",  # LM Studio
    r"maximum (?:model|allowed input) length of N",  # vLLM, OpenRouter
    r"input tokens exceed the configured limit of N",  # OpenAI
    r"maximum number of tokens allowed \(?N",  # Gemini
    r"token count is \d+ but model only supports up to N",  # Vertex AI
    r"model with N maximum context length",  # Mistral
    r"`max_new_tokens` must be <= N",  # Text Generation Inference
    r"range of input length should be \[1, N",  # Alibaba
)
_LIMIT = r"(\d{1,3}(?:,\d{3}){1,2}|\d{3,9})\b"


def at(value: Any, *path: str | int) -> Any:
    """Return the value at `path` in parsed JSON, or None if the JSON has another shape."""
    for step in path:
        if isinstance(value, dict):
            value = value.get(step)
        elif isinstance(value, list) and isinstance(step, int) and step < len(value):
            value = value[step]
        else:
            return None
    return value


@dataclass(frozen=True)
class ServerResponse:
    http_status: int
    text: str
    headers: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def body(self) -> Any:
        """The parsed JSON, or the text if it is not JSON."""
        return _parsed(self.text)

    @cached_property
    def status(self) -> int:
        """The HTTP status, or that of the error inside a 200, as OpenRouter sends it."""
        if self.http_status >= 300 or not self._inner_error:
            return self.http_status
        code = str(at(self._inner_error, "code"))
        return int(code) if re.fullmatch("[45][0-9][0-9]", code) else 502

    @property
    def _inner_error(self) -> Any:
        choice = at(self.body, "choices", 0)
        unexplained = at(choice, "finish_reason") == "error" and "the reply ended in an error"
        return at(self.body, "error") or at(choice, "error") or unexplained

    @property
    def ok(self) -> bool:
        return self.status < 300

    @cached_property
    def cause(self) -> str:
        """The server's own words for the error, on one line."""
        source = self._inner_error if self.http_status < 300 else self.body
        words = ": ".join(dict.fromkeys(_messages(source, 0))) or self.text
        return " ".join(words.split()) or "no reason was given"

    @cached_property
    def complaint(self) -> str:
        """The cause with the error's codes, in lower case, for matching."""
        error = at(self.body, "error") or self._inner_error or self.body
        codes = (at(error, key) for key in ("code", "type", "param"))
        return " ".join([self.cause, *(str(code) for code in codes if code)]).lower()

    @property
    def out_of_credit(self) -> bool:
        return self.status == 402 or (not self.ok and bool(_NO_CREDIT.search(self.complaint)))

    @cached_property
    def stated_window(self) -> int | None:
        """The server's limit in tokens, if it refused the prompt as too long and stated one."""
        if self.ok or self.status == 429:
            return None
        # llama.cpp has a field for it, and older versions have it nowhere else.
        if window := whole(str(at(self.body, "error", "n_ctx"))):
            return window
        for wording in _STATED_LIMITS:
            if found := re.search(wording.replace("N", _LIMIT), self.complaint):
                return int(found[1].replace(",", ""))
        return None

    @property
    def flags_input(self) -> bool:
        """Whether the provider's moderation turned this prompt down."""
        if self.status in (400, 403) and _FLAGGED.search(self.complaint):
            return True
        return bool(at(self.body, "error", "metadata", "reasons"))

    @property
    def refuses_input(self) -> bool:
        """Whether this one prompt was flagged or is too long, so that another may pass."""
        if self.stated_window or self.flags_input or self.status == 413:
            return True
        if self.status == 429:
            # The prompt alone is more than OpenAI allows this account in a minute.
            return "request too large" in self.complaint
        return self.status in (400, 422) and bool(_TOO_LONG.search(self.complaint))

    @property
    def refuses_key(self) -> bool:
        # Gemini answers a bad key with 400.
        return self.status in (401, 403) or bool(_BAD_KEY.search(self.complaint))

    @property
    def may_pass(self) -> bool:
        """Whether the same request may succeed later."""
        if self.refuses_input:
            return False
        passing = self.status in (408, 409, 429) or (self.status >= 500 and self.status != 501)
        return passing and not self.out_of_credit and self.headers.get("x-should-retry") != "false"

    @property
    def asked_wait(self) -> float | None:
        """The seconds that the server asks us to wait, from a header or from Gemini's body."""
        for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
            with suppress(ValueError):
                seconds = float(self.headers.get(name, "")) * unit
                if 0 <= seconds < math.inf:
                    return seconds
        with suppress(ValueError, OverflowError):
            until = parsedate_to_datetime(self.headers.get("retry-after", ""))
            return max(0.0, until.timestamp() - time.time())
        found = _WAIT_IN_BODY.search(self.text)
        return float(found[1]) if found else None


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _messages(value: Any, depth: int) -> Iterator[str]:
    """Yield each message in an error. A gateway nests its provider's error as a JSON string."""
    if isinstance(value, str) and isinstance(_parsed(value), dict | list):
        value = _parsed(value)
    if isinstance(value, str) and value:
        yield value
    elif depth < _DEEPEST and isinstance(value, list | dict):
        # FastAPI names the field that it refuses apart from its message.
        place = at(value, "loc")
        if isinstance(place, list):
            yield ".".join(map(str, place))
        for item in value if isinstance(value, list) else map(value.get, _CAUSE_KEYS):
            yield from _messages(item, depth + 1)
