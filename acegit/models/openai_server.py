"""A model on any OpenAI-compatible server."""

import logging
import threading
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from acegit.errors import AcegitError, CallError, ModelError, PromptTooLong, Refusal, ReplyError
from acegit.models.base import Reply, Request, Usage
from acegit.models.completion import read_completion
from acegit.models.connection import Connection, TimeLeft
from acegit.models.cut_prompts import CutCheck
from acegit.models.endpoint import Endpoint
from acegit.models.request_body import refused_setting, request_body
from acegit.models.response import ServerResponse, at
from acegit.options import spell
from acegit.text import count_tokens, one_line

_LOG = logging.getLogger("acegit")
_UNNAMED = "the server's model"
_USUAL_MODEL = "gpt-4.1-mini"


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
        self._cut_check = CutCheck(self._connection)
        self._refused: dict[str, set[str]] = {}
        """By role, the fields and formats that the server turned down."""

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
        refused = dict.fromkeys(self._refused.get(request.role, ()), "")
        while True:
            body = {**(extra or {}), **request_body(self.name, request, refused)}
            response = self._connection.chat(body, left)
            if response.ok:
                break
            setting, fallback = refused_setting(response, body, request.parameters)
            if not fallback:
                raise self._failure(response, setting)
            refused[fallback] = response.cause
        # Kept only now: a fallback that did not help was a wrong guess at the server's meaning.
        self._keep_fallbacks(request.role, refused)
        sent = sum(count_tokens(message.content) for message in request.messages)
        check = Usage()
        if not self.embedded:
            check = self._cut_check.require_whole(response, body, sent, left)
        reply = read_completion(response.body, self._place, sent)
        return replace(reply, usage=reply.usage + check)

    def _keep_fallbacks(self, role: str, causes: Mapping[str, str]) -> None:
        """Leave these out of the role's later calls, and tell the user once."""
        with self._lock:
            known = self._refused.get(role, set())
            self._refused[role] = known | set(causes)
        for name, cause in causes.items():
            # `max_tokens` is only sent under another name.
            if name not in known and name != "max_tokens":
                said = one_line(self._connection.without_key(cause), 200)
                _LOG.warning(
                    f"note: {self._place} refused `{name}` for the {role}, "
                    f"whose calls now go without it: {said}"
                )

    def _failure(self, response: ServerResponse, setting: str | None) -> AcegitError:
        cause = one_line(self._connection.without_key(response.cause), 400)
        message = f"{self._place} answered {response.status}: {cause}"
        if response.out_of_credit:
            return ModelError(f"{message}\nThe account is out of credit, or at its spending limit.")
        if response.stated_window:
            self._learn_window(response.stated_window)
            return PromptTooLong(message)
        if response.flags_input:
            return Refusal(message)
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
