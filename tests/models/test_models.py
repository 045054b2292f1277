"""Choosing a model, and talking to servers as they really behave."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from acegit.errors import CallError, InputError, ModelError
from acegit.models.base import Message, Request
from acegit.playbook.model_settings import ROLES, ModelSettings
from acegit.playbook.settings import Settings
from tests.support import scripted
from tests.support.model_calls import HELLO, call, choose, refusal
from tests.support.scripted import Http, ScriptedServer, completion


@pytest.fixture
def other():
    second = ScriptedServer()
    yield second
    second.close()


def at_address(url):
    return Settings(model_settings={"default": ModelSettings(base_url=url)})


def test_with_nothing_set_every_role_is_the_embedded_model():
    models = choose()
    assert {models.of(role).name for role in ROLES} == {"local:HuggingFaceTB/SmolLM3-3B"}
    assert models.of("judge").small


def test_flags_outrank_the_playbook_which_outranks_the_environment(server, monkeypatch):
    monkeypatch.setenv("OPENAI_MODEL", "env")
    settings = Settings(models={"reflector": "written"})

    def names(**flags):
        return [choose(settings, **flags).of(role).name for role in ROLES]

    assert names() == ["env", "written", "env", "env"]
    assert names(model="flag", judge="wise") == ["flag", "flag", "flag", "wise"]
    assert names(generator="local:a/b")[:2] == ["local:a/b", "written"]


def test_the_playbook_can_name_the_roles_that_are_small(repo, server):
    def small_roles(**flags):
        models = choose(repo.store.read().settings, **flags)
        return [role for role in ROLES if models.of(role).small]

    repo.write("playbooks/demo/playbook.yaml", "small_model: [generator, judge]\n")
    repo.commit()
    assert small_roles() == ["generator", "judge"]
    assert (small_roles(small=True), small_roles(small=False)) == (list(ROLES), [])
    repo.write("playbooks/demo/playbook.yaml", "small_model:\n- generator\n- teacher\n")
    repo.commit()
    message = r'playbook.yaml, line 3.*lists generator.*not "teacher"'
    with pytest.raises(InputError, match=message):
        small_roles()


def test_a_model_name_without_a_server_says_what_to_set():
    with pytest.raises(ModelError, match="no server for the model big: set OPENAI_API_KEY"):
        choose(model="big")


@pytest.mark.parametrize("address", ["localhost:11434", "ftp://x", "http://", "http://x:port"])
def test_a_malformed_address_is_refused(address):
    with pytest.raises(ModelError, match="is not a server's address"):
        choose(base_url=address)


def test_without_a_name_the_servers_only_model_is_taken(server):
    model = choose().of("generator")
    model.complete(HELLO)
    assert server.requests[0]["model"] == model.name == "scripted"


def test_a_server_with_several_models_needs_a_name(server, monkeypatch):
    listing = Http(200, {"data": [{"id": "b"}, {"id": "a"}, {"id": "an-embedder"}]})
    monkeypatch.setattr(scripted._Handler, "do_GET", lambda self: self._send(listing))
    with pytest.raises(ModelError, match=r"several models; pass --model with one of: a, b$"):
        call(model=None)


def test_a_server_without_a_list_gets_the_usual_name(server, monkeypatch):
    monkeypatch.setattr(scripted._Handler, "do_GET", lambda self: self._send(Http(404)))
    call(model=None)
    assert server.requests[0]["model"] == "gpt-4.1-mini"


def test_an_address_from_the_playbook_gets_nothing_of_the_users(server, other, monkeypatch):
    monkeypatch.setenv("OPENAI_ORG_ID", "test-org")
    monkeypatch.setenv("OPENAI_PROJECT_ID", "test-project")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway: test-token")
    assert call(settings=at_address(other.url)).text == "Hello."
    assert "test-" not in str(other.headers)
    assert server.requests == []


@pytest.mark.parametrize("way", ["flag", "git config", "environment"])
def test_an_address_that_the_user_vouches_for_gets_the_key(server, other, monkeypatch, way):
    if way == "environment":
        monkeypatch.setenv("OPENAI_BASE_URL", other.url)
    call(
        settings=at_address(other.url + "/"),
        base_url=other.url if way == "flag" else None,
        config={"acegit.trustedUrl": other.url} if way == "git config" else None,
    )
    assert other.headers[0]["authorization"] == "Bearer test-key"


def test_refused_options_are_dropped_and_stay_dropped(server):
    def picky(body):
        if "temperature" in body:
            return refusal(400, "Unsupported value: 'temperature'")
        return refusal(400, "response_format is unavailable") if "response_format" in body else None

    server.intercept = picky
    model = choose(model="m").of("generator")
    assert [model.complete(HELLO).text for _ in range(2)] == ["Hello.", "Hello."]
    formats = [body.get("response_format", {}).get("type") for body in server.requests]
    assert formats == ["json_schema", "json_schema", "json_object", None, None]


def test_a_busy_server_is_asked_again(server):
    failures = [Http(429), Http(503)]
    server.intercept = lambda _: failures.pop() if failures else None
    assert call().text == "Hello."
    assert len(server.requests) == 3


def test_a_server_that_keeps_failing_fails_one_call(server):
    server.intercept = lambda _: Http(500)
    with pytest.raises(CallError, match="answered 500"):
        call()
    assert len(server.requests) == 4


def test_a_silent_server_times_out(server):
    done = threading.Event()
    server.intercept = lambda _: done.wait(30) and None
    with pytest.raises(CallError, match=r"no reply in 0\.05 s"):
        call(timeout=0.05)
    done.set()


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (refusal(401, "Bad key test-key"), r"Bad key \[key\]\nCheck OPENAI_API_KEY"),
        (refusal(404, "No such model"), r"Check --model \(m\)"),
        (refusal(429, "No credit", code="insufficient_quota"), "No credit"),
    ],
)
def test_a_failure_that_every_call_would_meet_stops_the_run(server, reply, said):
    server.intercept = lambda _: reply
    with pytest.raises(ModelError, match=said):
        call()


@pytest.mark.parametrize("body", ["<html>Sign in</html>", {}, {"choices": [{}]}, [1]])
def test_an_answer_that_is_no_completion_fails_the_call(server, body):
    server.intercept = lambda _: Http(200, body)
    with pytest.raises(CallError, match="did not answer with a chat completion"):
        call()


def test_content_and_usage_may_be_missing(server):
    server.intercept = lambda _: Http(200, {**completion(None, finish="length"), "usage": None})
    reply = call()
    assert (reply.text, reply.cut_off, reply.usage.prompt_tokens) == ("", True, 3)


def test_a_server_that_cuts_prompts_silently_is_caught(server):
    server.intercept = lambda _: Http(200, completion("{}", "x" * 4 * 4096))
    with pytest.raises(ModelError, match="read only 4096 tokens"):
        call(Request("chat", (Message("user", "word " * 8000),), {}))


def test_usage_adds_up_over_roles_and_threads(server):
    models = choose(model="m", judge="other")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda role: models.of(role).complete(HELLO), ROLES * 3))
    assert (models.usage.calls, models.usage.tokens) == (12, 36)


def test_without_the_extra_the_error_says_how_to_get_a_model(monkeypatch):
    monkeypatch.setattr("acegit.models.embedded.model.find_spec", lambda name: None)
    with pytest.raises(ModelError, match=r"OPENAI_API_KEY.*\[local\]"):
        call(model=None)
