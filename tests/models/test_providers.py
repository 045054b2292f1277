"""Replies in the shapes that providers document, and that their users report."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from acegit.errors import CallError, ModelError, ReplyError
from acegit.models.base import Message, Request
from acegit.models.completion import read_completion
from acegit.models.response import ServerResponse
from tests.support import scripted
from tests.support.classroom import jsonl, tasks, teach
from tests.support.model_calls import HELLO, call, choose, refusal
from tests.support.scripted import Http, completion, prompt_of

SHAPES = {
    "Gemini": lambda text: [{"error": {"code": 400, "message": text}}],
    "OpenRouter": lambda text: {
        "error": {
            "message": "Provider returned error",
            "metadata": {"raw": json.dumps({"error": {"message": text}})},
        }
    },
    "a string": lambda text: {"error": text},
    "bare text": lambda text: text,
    "detail": lambda text: {"detail": text},
    "FastAPI": lambda text: {"detail": [{"loc": ["body"], "msg": text}]},
}


def formats(server):
    return [body.get("response_format", {}).get("type") for body in server.requests]


def answer(server, finish="stop", **message):
    server.intercept = lambda _: Http(
        200, {"choices": [{"message": message, "finish_reason": finish}]}
    )


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
def test_the_cause_is_found_wherever_it_is(server, shape):
    server.intercept = lambda _: Http(400, shape("The moon is full."))
    with pytest.raises(CallError, match=r"answered 400: [^{]*The moon is full\.$"):
        call()
    refused = Http(400, shape("This model cannot give Json Output."))
    server.intercept = lambda body: refused if "response_format" in body else None
    assert call().text == "Hello."


def test_json_filed_as_reasoning_is_the_reply_but_a_draft_is_not(server):
    answer(server, content="", reasoning_content='{"a": 1}')
    assert call().text == '{"a": 1}'
    answer(server, content="", reasoning_content='Maybe {"a": 1}, or not.')
    assert call().text == ""
    answer(server, "length", content=None, reasoning='{"a": 1}')
    assert (call().text, call().cut_off) == ("", True)


def test_blocks_of_text_are_joined_without_the_thinking(server):
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}
    answer(server, content=[thinking, {"type": "text", "text": "{"}, {"type": "text", "text": "}"}])
    assert call().text == "{}"


@pytest.mark.parametrize(
    "reply",
    [
        refusal(402, "Insufficient Balance"),
        refusal(200, "Add credits", code=402),
        refusal(429, "No.", type="insufficient_quota", code="credit_balance_exhausted"),
        refusal(429, "No.", code="project_spend_limit_exceeded"),
        refusal(400, "Your credit balance is too low to access the API."),
    ],
)
def test_an_empty_account_stops_the_run_without_a_retry(server, reply):
    server.intercept = lambda _: reply
    with pytest.raises(ModelError, match="out of credit"):
        call()
    assert len(server.requests) == 1


def test_a_score_is_not_given_when_the_credit_ends_near_the_end(repo, server):
    teach(server).intercept = lambda _: refusal(402, "Empty") if server.requests[9:] else None
    repo.write("test.jsonl", jsonl(tasks(*["refund"] * 10)))
    assert "Score" not in repo.ace("eval", "test.jsonl", code=1).stdout


def test_a_flagged_input_fails_only_its_sample_and_is_not_echoed(server):
    metadata = {"reasons": ["violence"], "flagged_input": "private words"}
    server.intercept = lambda _: refusal(403, "Your input was flagged", metadata=metadata)
    with pytest.raises(ReplyError, match=r"403: Your input was flagged$"):
        call()
    for reply in (refusal(403, "Forbidden"), Http(400, SHAPES["Gemini"]("API key not valid."))):
        server.intercept = lambda _, reply=reply: reply
        with pytest.raises(ModelError, match="Check OPENAI_API_KEY"):
            call()


def test_an_error_inside_a_200_is_retried_and_shown(server):
    failures = [refusal(200, "Upstream fell over", code=502)] * 5
    server.intercept = lambda _: failures.pop() if failures else None
    with pytest.raises(CallError, match="Upstream fell over"):
        call()
    assert (call().text, len(server.requests)) == ("Hello.", 6)


def test_a_wait_in_the_body_is_kept(server):
    details = [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "40s"}]
    body = [{"error": {"code": 429, "message": "Quota exceeded", "details": details}}]
    assert ServerResponse(429, json.dumps(body)).asked_wait == 40
    server.intercept = lambda _: Http(429, body, {})
    with pytest.raises(CallError, match=r"wait of 40 s.*--timeout"):
        call(timeout=30)
    details[0]["retryDelay"] = "1.2s"
    opens = time.monotonic() + 1.2
    server.intercept = lambda _: Http(429, body, {}) if time.monotonic() < opens else None
    assert call().text == "Hello."
    assert len(server.requests) <= 3


def counting(server, count, **more):
    def reply(body):
        usage = {"prompt_tokens": count(len(prompt_of(body)))}
        return Http(200, completion("{}") | {"usage": usage, **more})

    server.intercept = reply


def long_request(characters):
    return Request("chat", (Message("user", "x" * characters),), {})


@pytest.mark.parametrize("window", [2048, 4096, 10_000, 131_072])
def test_a_prompt_cut_to_half_the_window_stops_the_run(server, window):
    counting(server, lambda _: window // 2 + 2)
    with pytest.raises(ModelError, match=f"read only {window // 2 + 2} tokens"):
        call(long_request(window * 4 + 40))


def test_ollama_is_tested_even_where_the_estimate_is_low(server):
    counting(server, lambda _: 2050, system_fingerprint="fp_ollama")
    with pytest.raises(ModelError, match="read only 2050"):
        call(long_request(5000))


def test_a_whole_prompt_that_happens_to_have_that_count_passes(server):
    counting(server, lambda characters: characters // 8)
    assert call(long_request(2050 * 8)).text == "{}"


@pytest.mark.parametrize(
    "error",
    [
        refusal(400, "Too long, with response_format schemas.", code="context_length_exceeded"),
        refusal(400, "We could not parse the JSON body of your request."),
    ],
)
def test_one_samples_failure_does_not_turn_schemas_off(server, error):
    model = choose(model="m").of("generator")
    server.intercept = lambda _: error
    with pytest.raises(CallError, match="answered 400"):
        model.complete(HELLO)
    server.intercept = lambda _: None
    model.complete(HELLO)
    assert formats(server)[-1] == "json_schema"
    assert len(server.requests) == (2 if "code" in error.body["error"] else 4)


def test_a_refusal_and_a_filter_are_named(server):
    answer(server, content=None, refusal="I cannot help.")
    with pytest.raises(ReplyError, match="the model refused: I cannot help"):
        call()
    answer(server, "content_filter", content='{"half')
    with pytest.raises(ReplyError, match="content filter"):
        call()


@pytest.mark.parametrize(
    "head",
    [
        b"HTTP/1.1 200 OK\r\nContent-Length: 9999\r\n\r\n",
        b"HTTP/1.1 500 No\r\nContent-Length: 9999\r\n\r\n",
        b"HTTP/1.1 200 OK\r\nEndless: ",
    ],
)
def test_the_timeout_ends_a_response_that_trickles(server, monkeypatch, head):
    done = threading.Event()

    def trickle(handler, reply):
        handler.wfile.write(head)
        while not done.wait(0.05):
            handler.wfile.write(b" ")

    monkeypatch.setattr(scripted._Handler, "_send", trickle)
    with ThreadPoolExecutor() as pool:
        error = pool.submit(call, timeout=0.3)
        try:
            assert "no reply in 0.3 s" in str(error.exception(60))
        finally:
            done.set()
    assert len(server.requests) <= 1


def test_odd_types_are_tolerated_or_named(server):
    usage = {"prompt_tokens": "12", "completion_tokens": "many", "prompt_tokens_details": 3}
    server.intercept = lambda _: Http(200, completion("12345678") | {"usage": usage})
    assert call().usage.tokens == 14
    server.intercept = lambda _: Http(200, {"choices": {"message": {"content": "{}"}}})
    with pytest.raises(CallError, match="did not answer with a chat completion"):
        call()


KEYS = st.sampled_from(["choices", "message", "content", "error", "code", "usage", "text", "type"])
ANY = st.recursive(
    st.none() | st.integers() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=8,
)


@given(ANY, ANY)
def test_no_shape_of_json_is_a_traceback(body, message):
    for shape in (body, {"choices": [{"message": {"content": message}}], "usage": body}):
        response = ServerResponse(200, json.dumps(shape))
        assert response.ok or (response.cause and response.complaint)
        try:
            assert isinstance(read_completion(shape, "here", 1).text, str)
        except CallError as error:
            assert "here" in str(error)


@pytest.mark.parametrize("path", ["", "/", "/chat/completions"])
def test_an_azure_query_stays_a_query(server, monkeypatch, path):
    paths, post = [], scripted._Handler.do_POST
    monkeypatch.setattr(scripted._Handler, "do_POST", lambda h: paths.append(h.path) or post(h))
    call(base_url=f"{server.url}{path}?api-version=2024-10-21")
    assert paths == ["/v1/chat/completions?api-version=2024-10-21"]
    assert server.headers[0]["api-key"] == "test-key"
