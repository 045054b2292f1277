"""A model on any OpenAI-compatible server."""

import logging
import threading
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from acegit.errors import AcegitError, CallError, ModelError, PromptTooLong, ReplyError
from acegit.models.base import Reply, Request, Usage
from acegit.models.completion import read_completion, token_count
from acegit.models.connection import Connection, TimeLeft
from acegit.models.endpoint import Endpoint
from acegit.models.request_body import refused_setting, request_body
from acegit.models.response import ServerResponse, at
from acegit.options import spell
from acegit.text import count_tokens, one_line

_LOG = logging.getLogger("acegit")
_UNNAMED = "the server's model"
_USUAL_MODEL = "gpt-4.1-mini"
_PADDING = "\n" + "1 " * 16


class ServerModel:
    small = False
    window: int | None = None

    def __init__(
        self,
        name: str,
        base_url: str | Endpoint,
        key: str | None,
        timeout: float,
        *,
        embedded: bool = False,
    ) -> None:
        """With no `name`, the server is asked for one. An Endpoint brings its own key."""
        endpoint = base_url if isinstance(base_url, Endpoint) else Endpoint(base_url, key)
        self.name = name or _UNNAMED
        self.base_url = endpoint.url
        self.embedded = embedded
        self._named = bool(name)
        self._connection = Connection(endpoint, timeout, embedded=embedded)
        self._place = self._connection.place
        self._lock = threading.Lock()
        self._fallbacks: frozenset[str] = frozenset()

    def resolve_name(self, left: TimeLeft | None = None) -> None:
        """Ask the server for its model, if the user named none."""
        with self._lock:
            if not self._named:
                self.name = self._only_model(left or TimeLeft(self._connection.timeout))
                self._named = True

    def _only_model(self, left: TimeLeft) -> str:
        listed = None
        # Many servers have no list. If this one is down, the first call will say so.
        with suppress(CallError):
            listed = at(self._connection.list_models(left).body, "data")
        names = [at(model, "id") for model in listed] if isinstance(listed, list) else []
        chat = [name for name in names if isinstance(name, str) and "embed" not in name.lower()]
        if len(chat) == 1:
            return chat[0]
        if chat and _USUAL_MODEL not in chat:
            some = one_line(", ".join(sorted(chat)), 300)
            raise ModelError(
                f"{self._place} has several models; pass {spell('model')} with one of: {some}"
            )
        return _USUAL_MODEL

    def complete(self, request: Request, extra: Mapping[str, object] | None = None) -> Reply:
        """Return the model's reply. `extra` holds further fields for the request's body.

        Raises CallError if this call failed, and ModelError if every call would.
        """
        left = TimeLeft(self._connection.timeout)
        self.resolve_name(left)
        fallbacks = self._fallbacks
        while True:
            body = {**(extra or {}), **request_body(self.name, request, fallbacks)}
            response = self._connection.chat(body, left)
            if response.ok:
                break
            setting, fallback = refused_setting(response, body, request.parameters)
            if not fallback:
                raise self._failure(response, setting)
            fallbacks |= {fallback}
        # Kept only now: a fallback that did not help was a wrong guess at the server's meaning.
        self._fallbacks |= fallbacks
        sent = sum(count_tokens(message.content) for message in request.messages)
        check = self._require_whole_prompt(response, body, sent, left)
        reply = read_completion(response.body, self._place, sent)
        return replace(reply, usage=reply.usage + check)

    def _failure(self, response: ServerResponse, setting: str | None) -> AcegitError:
        cause = one_line(self._connection.without_key(response.cause), 400)
        message = f"{self._place} answered {response.status}: {cause}"
        if response.out_of_credit:
            return ModelError(f"{message}\nThe account is out of credit, or at its spending limit.")
        if response.stated_window:
            self._learn_window(response.stated_window)
            return PromptTooLong(message)
        if response.refuses_input:
            return ReplyError(message)
        if response.refuses_key:
            return ModelError(f"{message}\n{self._connection.endpoint.key_hint()}")
        if response.status == 404 or 300 <= response.status < 400:
            return ModelError(
                f"{message}\nCheck {spell('model')} ({self.name}) and {spell('base_url')}."
            )
        if setting:
            flag = setting.replace("_", "-")
            return ModelError(f"{message}\nChange --{flag}, or `{setting}` in playbook.yaml.")
        wait = response.asked_wait or 0
        if response.status == 429 and wait >= 1:
            message += (
                f" (it asks for a wait of {wait:.0f} s; a call may take {spell('timeout')} in all)"
            )
        return CallError(message)

    def _learn_window(self, limit: int) -> None:
        """Take the limit that the server stated as the window, and tell the user once."""
        with self._lock:
            if self.window is not None and self.window <= limit:
                return
            self.window = limit
        if not self.embedded:
            _LOG.warning(
                f"note: {self._place} takes at most {limit:,} tokens for {self.name}, so prompts "
                "are shortened to fit, and may leave out bullets. Raise the server's context "
                "size to use them all."
            )

    def _require_whole_prompt(
        self, response: ServerResponse, body: Mapping[str, Any], sent: int, left: TimeLeft
    ) -> Usage:
        """Stop the run if the server cut the prompt in silence, as Ollama does.

        Only the token count shows it. `sent` is an estimate, so a suspicious count is tested: a
        longer prompt must get another count. Returns the tokens of that test.
        """
        read = token_count(response.body, "prompt_tokens")
        is_ollama = at(response.body, "system_fingerprint") == "fp_ollama"
        if not (_is_cut_size(read) and (is_ollama or sent > 1.25 * read)):
            return Usage()
        *earlier, last = body["messages"]
        longer = [*earlier, last | {"content": last["content"] + _PADDING}]
        limit = "max_completion_tokens" if "max_completion_tokens" in body else "max_tokens"
        again = 0
        with suppress(CallError):
            test = self._connection.chat({**body, "messages": longer, limit: 1}, left)
            again = token_count(test.body, "prompt_tokens")
        if again == read or (not again and sent > 1.5 * read):
            raise ModelError(
                f"{self._place} read only {read} tokens of a prompt of about {sent}. Raise the "
                "server's context size (for Ollama, OLLAMA_CONTEXT_LENGTH), state it with "
                f"{spell('context_window')}, or set a budget."
            )
        return Usage(prompt_tokens=again)


def _is_cut_size(tokens: int) -> bool:
    """Whether Ollama cuts prompts to this size: half a round window plus two, or a whole one."""
    half = any((tokens - extra) % step == 0 for extra in (2, 3) for step in (128, 250))
    whole = any(0 <= 2**power - tokens <= 8 for power in range(11, 19))
    return tokens >= 250 and (half or whole)
