"""A server that refuses a prompt as too long, in the words that each kind of server uses."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from acegit.errors import CallError, PromptTooLong, ReplyError
from acegit.models.base import Message, Request
from acegit.models.choose import Models
from acegit.models.options import ModelOptions
from acegit.models.response import ServerResponse
from acegit.playbook.model_settings import ROLES
from acegit.playbook.settings import Settings
from tests.support.scripted import Http

REQUEST = Request("chat", (Message("user", "Hello?"),), {})
REFUSALS = {
    "OpenAI": "This model's maximum context length is 4096 tokens. However, your messages "
    "resulted in 8545 tokens. Please reduce the length of the messages.",
    "OpenAI, newer": "Input tokens exceed the configured limit of 4096 tokens. Your messages "
    "resulted in 8545 tokens.",
    "vLLM": "'max_tokens' or 'max_completion_tokens' is too large: 2000. This model's maximum "
    "context length is 4096 tokens and your request has 2104 input tokens (2000 > 4096 - 2104).",
    "vLLM, engine": "The decoder prompt (length 8545) is longer than the maximum model length "
    "of 4096.",
    "Anthropic": "prompt is too long: 8545 tokens > 4096 maximum",
    "Anthropic, with a reply limit": "input length and `max_tokens` exceed context limit: "
    "3545 + 2000 > 4096, decrease input length or `max_tokens` and try again",
    "llama.cpp": "request (8545 tokens) exceeds the available context size (4096 tokens), try "
    "increasing it",
    "LM Studio": "Trying to keep the first 8545 tokens when context the overflows. However, the "
    "model is loaded with context length of only 4096 tokens, which is not enough.",
    "LM Studio, n_keep": "The number of tokens to keep from the initial prompt is greater than "
    "the context length (n_keep: 8545 >= n_ctx: 4096).",
    "LM Studio, truncate": "Cannot truncate prompt with n_keep (8545) >= n_ctx (4096)",
    "Gemini": "The input token count (8545) exceeds the maximum number of tokens allowed (4096).",
    "Mistral": "Prompt contains 8545 tokens and 0 draft tokens, too large for model with 4096 "
    "maximum context length",
    "xAI": "This model's maximum prompt length is 4,096 but the request contains 8545 tokens.",
    "Together": "The input (8545 tokens) is longer than the model's context length (4096 tokens).",
}


def refusal(status, message, **more):
    return Http(status, {"error": {"message": message, **more}})


def choose(**keywords):
    return Models.choose(ModelOptions.build({"model": "m", **keywords}), Settings(), {}.get)


@pytest.mark.parametrize("message", REFUSALS.values(), ids=REFUSALS)
def test_the_limit_is_read_and_not_the_size_of_the_prompt(message):
    assert ServerResponse(400, json.dumps({"error": {"message": message}})).stated_window == 4096


@pytest.mark.parametrize("status", [400, 500])
def test_every_role_on_the_model_gets_the_window_with_one_notice(server, caplog, status):
    server.intercept = lambda _: refusal(status, "exceeds the available context size", n_ctx=4096)
    models = choose(judge_model="other", context_window={"curator": 2048})

    def call(_):
        with pytest.raises(PromptTooLong):
            models.of("generator").complete(REQUEST)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(call, range(4)))
    assert [models.of(role).window for role in ROLES] == [4096, 4096, 2048, None]
    assert len(server.requests) == 4
    assert ["4,096 tokens" in notice for notice in caplog.messages] == [True]


def test_a_refusal_without_a_limit_fails_only_its_sample(server):
    server.intercept = lambda _: refusal(400, "Your input exceeds the context window of this model")
    model = choose().of("generator")
    with pytest.raises(ReplyError):
        model.complete(REQUEST)
    assert model.window is None


def test_a_rate_limit_is_no_window(server):
    server.intercept = lambda _: refusal(429, "Slow down: context window of 4096 tokens a minute")
    model = choose().of("generator")
    with pytest.raises(CallError):
        model.complete(REQUEST)
    assert model.window is None
