"""What providers refuse, bill or drop."""

import json

import pytest

from acegit import Playbook
from acegit.errors import ModelError, ReplyError
from acegit.models.base import Message, Request
from tests.support.classroom import jsonl, tasks, teach
from tests.support.model_calls import HELLO, call, choose, refusal
from tests.support.scripted import Http, ScriptedServer, completion, prompt_of, role_of

REFUSED = Http(200, completion("", "x" * 400, finish="refusal"))
RETRY = Request(
    "chat",
    (Message("user", "Task. " * 50), Message("assistant", "?"), Message("user", "Again.")),
    {},
)


def test_a_refused_schema_is_announced_once_and_stays_on_for_other_roles(server, caplog):
    no = refusal(400, "Invalid schema: too many enum values.")
    server.intercept = lambda body: no if role_of(body) == "curator" else None
    models = choose(model="m")
    for role in ("curator", "curator", "reflector"):
        models.of(role).complete(Request(role, HELLO.messages, {}))
    forms = [body["response_format"]["type"] for body in server.requests]
    assert forms == ["json_schema", "json_object", "json_object", "json_schema"]
    [notice] = caplog.messages
    assert "`json_schema` for the curator" in notice and "too many enum values" in notice


@pytest.mark.parametrize("reply", [REFUSED, refusal(400, "Blocked.", code="content_filter")])
def test_repeated_refusals_stop_a_run(repo, server, reply):
    teach(server).intercept = lambda body: reply if role_of(body) == "reflector" else None
    repo.write("train.jsonl", jsonl(tasks(*["refund"] * 40)))
    assert "in a row" in repo.ace("learn", "train.jsonl", code=1).stderr
    assert len(server.prompts("reflector")) == 5


def test_a_row_of_refused_samples_does_not_hold_up_the_others(repo, server):
    teach(server).intercept = lambda body: REFUSED if ": fraud" in prompt_of(body) else None
    run = Playbook(repo.path).learn(tasks(*["fraud"] * 6, *["login"] * 10), quick=True)
    assert (len(run.failures), run.learned) == (6, 10)


def test_a_refusal_is_paid_for(server):
    server.intercept = lambda _: REFUSED
    models = choose(model="m")
    with pytest.raises(ReplyError):
        models.of("generator").complete(HELLO)
    assert (models.usage.calls, models.limit.tokens) == (1, 100)


@pytest.mark.parametrize("written", [20, 900])
def test_thinking_counts_once_wherever_it_is_stated(server, written):
    usage = {"prompt_tokens": 100, "completion_tokens": written, "total_tokens": 1000}
    server.intercept = lambda _: Http(200, completion("{}") | {"usage": usage})
    assert (call().usage.prompt_tokens, call().usage.completion_tokens) == (100, 900)


def test_an_empty_reply_after_thinking_is_asked_again(repo, server):
    empty = completion("")
    empty["choices"][0]["message"]["reasoning_content"] = "Let me see."
    replies = [Http(200, empty)]
    server.intercept = lambda _: replies.pop() if replies else None
    result = Playbook(repo.path).evaluate(tasks("refund"))
    assert (result.errors, len(server.requests)) == (0, 2)


def test_a_request_above_the_rate_limit_is_not_sent_again(server):
    said = "Request too large for m on tokens per min (TPM): Limit 30000, Requested 45000."
    server.intercept = lambda _: refusal(429, said, code="rate_limit_exceeded")
    with pytest.raises(ReplyError, match="Request too large"):
        call()
    assert len(server.requests) == 1


def reads(server, first_message, **more):
    def reply(body):
        read = prompt_of({"messages": body["messages"][first_message:]})
        return Http(200, completion("{}", read) | more)

    server.intercept = reply


@pytest.mark.parametrize("more", [{}, {"system_fingerprint": "fp_ollama"}])
def test_a_dropped_task_stops_the_run(server, more):
    reads(server, 1, **more)
    with pytest.raises(ModelError, match="read only 2 tokens"):
        call(RETRY)


@pytest.mark.parametrize(
    ("more", "calls"),
    [({"system_fingerprint": "fp_ollama"}, 3), ({"usage": {"prompt_tokens": 9}}, 4)],
)
def test_a_whole_conversation_is_tested_once(server, more, calls):
    reads(server, 0, **more)
    model = choose(model="m").of("generator")
    assert [model.complete(RETRY).text for _ in range(2)] == ["{}", "{}"]
    assert len(server.requests) == calls


def test_custom_headers_go_with_their_key(server, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "test-other")
    monkeypatch.setenv("OPENAI_ORG_ID", "test-org")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: one\nAuthorization: Bearer test-key")
    call(api_key_env="ANTHROPIC_API_KEY")
    assert server.headers[0]["x-team"] == "one"
    assert server.headers[0]["authorization"] == "Bearer test-other"
    assert "test-org" not in json.dumps(server.headers)

    other = ScriptedServer()
    try:
        call(base_url=other.url, api_key_env="ANTHROPIC_API_KEY")
        monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", "anthropic-workspace-id: two")
        call(base_url=other.url, api_key_env="ANTHROPIC_API_KEY")
    finally:
        other.close()
    assert "x-team" not in json.dumps(other.headers)
    assert other.headers[1]["anthropic-workspace-id"] == "two"

    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", "a secret")
    with pytest.raises(ModelError, match=r"^line 1 of ANTHROPIC_CUSTOM_HEADERS is not"):
        call(api_key_env="ANTHROPIC_API_KEY")
