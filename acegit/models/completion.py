"""A chat completion, read as compatible servers really write it."""

from typing import Any

from acegit.errors import CallError
from acegit.models.base import Reply, Usage
from acegit.models.response import at
from acegit.models.usage import read_usage
from acegit.text import count_tokens, one_line, whole

_CUT_OFF = ("length", "max_tokens", "model_length")


def read_completion(body: Any, place: str, prompt_tokens: int) -> Reply:
    """Return the reply in a parsed response. `prompt_tokens` stands in for a missing count.

    Raises CallError if it is no completion.
    """
    choice = at(body, "choices", 0)
    message, finish = at(choice, "message"), at(choice, "finish_reason")
    if str(finish).startswith("content_filter"):
        refusal = f"the content filter of {place} withheld the reply"
        return Reply("", usage=_usage(body, prompt_tokens, ""), refusal=refusal)
    if not isinstance(message, dict):
        raise CallError(f"{place} did not answer with a chat completion")
    content = message.get("content")
    text = _joined(content, "text")
    refusal = message.get("refusal") or ("" if text else _joined(content, "refusal"))
    if (refusal and not text.strip()) or finish == "refusal":
        said = one_line(str(refusal or text), 200) or "no reason was given"
        usage = _usage(body, prompt_tokens, text)
        return Reply("", usage=usage, refusal=f"the model refused: {said}")
    if not text.strip() and finish not in _CUT_OFF:
        text = _json_in_reasoning(message)
    return Reply(text, finish in _CUT_OFF, _usage(body, prompt_tokens, text))


def _usage(body: Any, prompt_tokens: int, text: str) -> Usage:
    """Return the server's counts, with our estimates for those that it left out."""
    stated = read_usage(at(body, "usage")) or Usage()
    return Usage(
        calls=1,
        prompt_tokens=stated.prompt_tokens or prompt_tokens,
        cached_tokens=stated.cached_tokens,
        completion_tokens=stated.completion_tokens or count_tokens(text),
    )


def token_count(body: Any, *path: str) -> int:
    """Return a count from `usage`, or 0 if it is missing or no number."""
    return whole(str(at(body, "usage", *path))) or 0


def _joined(content: Any, kind: str) -> str:
    """Return the text of one kind of block. Mistral sends blocks, with its thinking among them."""
    blocks = content if isinstance(content, list) else [content]
    blocks = [{"text": block} if isinstance(block, str) else block for block in blocks]
    parts = (at(block, kind) for block in blocks if at(block, "type") in (kind, None))
    return "".join(part for part in parts if isinstance(part, str))


def _json_in_reasoning(message: dict[str, Any]) -> str:
    """Return the reply that LM Studio files as reasoning when a schema forbids a thinking block."""
    reasoning = message.get("reasoning_content") or message.get("reasoning")
    text = reasoning.strip() if isinstance(reasoning, str) else ""
    # JSON in the middle of a thought is only a draft. The reply is then empty, and is asked again.
    return text if text.startswith("{") and text.endswith("}") else ""
