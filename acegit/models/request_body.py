"""The body of a chat request, and what to change in it when a server refuses a field."""

import re
from collections.abc import Container, Mapping
from typing import Any

from acegit.models.base import Request
from acegit.models.response import ServerResponse
from acegit.playbook.model_settings import REPLY_FORMATS, Parameters

_TRIAL_TEMPERATURE = 0.7
# For each setting: its field in the body, and the words by which servers refuse it.
_FIELDS = (
    ("temperature", "temperature", "temperature"),
    ("reasoning_effort", "reasoning_effort", "reasoning|think"),
    ("seed", "seed", r"\bseed\b"),
    ("reply_limit", "max_tokens", "max_?(?:output_?)?tokens"),
    ("reply_limit", "max_completion_tokens", "max_completion_tokens"),
    ("reply_format", "response_format", "response.?format|json|schema|structured|grammar"),
)


def request_body(model: str, request: Request, refused: Container[str]) -> dict[str, Any]:
    """Return the JSON body. `refused` holds the fields and formats that the server turned down."""
    stated = request.parameters
    messages = [{"role": m.role, "content": m.content} for m in request.messages]
    body: dict[str, Any] = {"model": model, "messages": messages}
    temperature = stated.temperature
    if temperature is None and "temperature" not in refused:
        temperature = 0
    if temperature == 0 and request.trial:
        temperature = _TRIAL_TEMPERATURE
    if temperature not in (None, "none"):
        body["temperature"] = temperature
    if stated.seed is not None:
        body["seed"] = stated.seed + request.trial
    if stated.reasoning_effort:
        body["reasoning_effort"] = stated.reasoning_effort
    if stated.reply_limit:
        # The older name first: OpenAI refuses it aloud, but Ollama ignores the newer in silence.
        name = "max_completion_tokens" if "max_tokens" in refused else "max_tokens"
        body[name] = stated.reply_limit
    form = stated.reply_format or next(form for form in REPLY_FORMATS if form not in refused)
    if form == "json_schema":
        schema = {"name": request.role, "strict": True, "schema": request.schema}
        body["response_format"] = {"type": form, "json_schema": schema}
    elif form == "json_object":
        body["response_format"] = {"type": form}
    return body


def refused_setting(
    response: ServerResponse, body: Mapping[str, Any], stated: Parameters
) -> tuple[str | None, str | None]:
    """Return the setting that a failed response complains of, and what to leave out next.

    What the user stated is never left out.
    """
    if response.status not in (400, 422, 501) or response.refuses_input:
        return None, None
    wants_newer_name = "max_completion_tokens" in response.complaint
    if stated.reply_limit and wants_newer_name and "max_completion_tokens" not in body:
        return "reply_limit", "max_tokens"
    for setting, field, words in _FIELDS:
        if field in body and re.search(words, response.complaint):
            if getattr(stated, setting) is not None:
                return setting, None
            if field == "response_format":
                return setting, body[field]["type"]
            if field == "temperature":
                return setting, field
    return None, None
