"""Each role's own address, key and request parameters."""

import json
import os
import pickle
from dataclasses import replace
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from acegit import Playbook
from acegit.errors import InputError, ModelError, UsageError
from acegit.models.choose import Models
from acegit.models.endpoint import choose_endpoint
from acegit.models.options import ModelOptions
from acegit.playbook.model_settings import ModelSettings
from acegit.playbook.settings import Settings
from acegit.playbook.settings_file import read_settings, read_tree, settings_from
from acegit.playbook.yaml_reader import node_from
from tests.support.classroom import jsonl, tasks, teach
from tests.support.model_calls import HELLO, refusal
from tests.support.scripted import Http, ScriptedServer, role_of


@pytest.fixture
def other(monkeypatch):
    monkeypatch.setenv("OTHER_API_KEY", "test-other")
    monkeypatch.setenv("OPENAI_ORG_ID", "test-org")
    second = teach(ScriptedServer())
    yield second
    second.close()


def written(models):
    return read_settings(f"models: {json.dumps(models)}".encode(), "playbook.yaml")


def model(models=None, role="generator", trusted=None, **keywords):
    choice = pickle.loads(pickle.dumps(ModelOptions.build({"model": "m", **keywords})))
    return Models.choose(choice, written(models), {"acegit.trustedUrl": trusted}.get).of(role)


def sent(server, *keys):
    return [tuple(map(body.get, keys)) for body in server.requests]


def test_a_role_has_its_own_server_key_and_parameters(repo, server, other):
    teach(server)
    reflector = {"model": "big", "base_url": other.url, "api_key_env": "OTHER_API_KEY"}
    reflector |= {"reply_format": "json_schema", "reasoning_effort": "high", "temperature": 1}
    models = {"default": "small", "seed": 5, "reflector": reflector}
    repo.write("playbooks/demo/playbook.yaml", f"models: {json.dumps(models)}")
    repo.write("train.jsonl", jsonl(tasks("refund")))
    repo.commit()
    repo.git("config", "acegit.trustedUrl", f"https://elsewhere.example/v1 {other.url}")
    repo.ace("learn", "train.jsonl", "--reply-limit", "900", "--reply-limit", "reflector=4000")
    keys = "model", "reasoning_effort", "max_tokens"
    assert set(sent(other, *keys, "temperature", "seed")) == {("big", "high", 4000, 1, 5)}
    assert set(sent(server, *keys)) == {("small", None, 900)}
    assert set(map(role_of, other.requests)) == {"reflector"}
    assert other.headers[0]["authorization"] == "Bearer test-other"
    assert "test-org" not in str(other.headers) and "test-other" not in str(server.headers)


def test_python_takes_the_same_settings_and_the_cache_tells_them_apart(repo, server):
    teach(server)
    book = Playbook(repo.path)
    for temperature in (None, 0.5, {"generator": 0.5, "curator": 1}, 0.6):
        book.evaluate(tasks("refund"), cache=repo.path / "kept", temperature=temperature)
    assert sent(server, "temperature") == [(0,), (0.5,), (0.6,)]


def test_a_flag_outranks_the_file_and_a_role_outranks_the_default(server):
    models = {"default": {"seed": 1, "temperature": 0.1}, "generator": {"seed": 2}}
    model(models).complete(HELLO)
    model(models, seed=3).complete(HELLO)
    model(models, seed={"default": 3, "generator": 0}, temperature="none").complete(HELLO)
    assert sent(server, "seed", "temperature") == [(2, 0.1), (3, 0.1), (0, None)]


def test_trials_can_differ_under_a_fixed_seed_and_temperature_zero(server):
    for trial in range(3):
        model(seed=7, temperature=0).complete(replace(HELLO, trial=trial))
    assert sent(server, "seed", "temperature") == [(7, 0), (8, 0.7), (9, 0.7)]


@pytest.mark.parametrize(
    ("key", "value", "said"),
    [
        ("temperature", 0.3, "Unsupported value: 'temperature'"),
        ("reply_format", "json_object", "response_format is unavailable"),
        ("reasoning_effort", "low", "this model does not support thinking"),
        ("seed", 1, 'Unknown name "seed"'),
        ("reply_limit", 10**6, "max_tokens is too large"),
    ],
)
def test_a_stated_parameter_is_never_dropped(server, key, value, said):
    server.intercept = lambda _: refusal(400, said)
    with pytest.raises(ModelError, match=f"Change --{key.replace('_', '-')}"):
        model(**{key: value}).complete(HELLO)
    assert len(server.requests) == 1


def test_the_reply_limit_takes_the_name_that_the_server_wants(server):
    wrong = refusal(400, "'max_tokens' is not supported. Use 'max_completion_tokens' instead.")
    server.intercept = lambda body: wrong if "max_tokens" in body else None
    limited = model(reply_limit=50)
    limited.complete(HELLO), limited.complete(HELLO)
    assert sent(server, "max_completion_tokens") == [(None,), (50,), (50,)]


def test_a_stated_window_reaches_the_role(server):
    assert model({"judge": {"context_window": 4096}}, "judge").window == 4096
    assert model({"judge": {"context_window": 4096}}).window is None
    assert model(model="local", context_window=100_000).window == 8192


def test_a_variable_that_the_file_names_goes_to_no_unvouched_address(server, other):
    for name in ("OTHER_API_KEY", "OPENAI_API_KEY"):
        own = {"base_url": f"{other.url}?api-version=1", "api_key_env": name}
        for models in (own, {"generator": own}, {"default": own}):
            model(models).complete(HELLO)
            model(models, api_key_env=name).complete(HELLO)
    assert len(other.headers) == 12 and "test-" not in str(other.headers)
    other.intercept = lambda _: Http(401)
    with pytest.raises(ModelError, match=r"No key was sent.*acegit\.trustedUrl"):
        model(own).complete(HELLO)


def test_a_key_stays_with_the_address_that_it_was_named_for(server, other):
    model(base_url={"generator": other.url}).complete(HELLO)
    assert "test-" not in str(other.headers)
    own = {"base_url": other.url, "api_key_env": "OTHER_API_KEY"}
    model({"generator": own}, base_url=server.url).complete(HELLO)
    assert server.headers[0]["authorization"] == "Bearer test-key"


def test_a_redirect_does_not_take_the_key_along(server, other):
    server.intercept = lambda _: Http(307, headers={"location": f"{other.url}/chat/completions"})
    with pytest.raises(ModelError, match="answered 307"):
        model(api_key_env="OTHER_API_KEY").complete(HELLO)
    assert other.requests == []


def test_an_empty_variable_is_named_before_any_request(server):
    with pytest.raises(ModelError, match="ABSENT_API_KEY is not set"):
        model(api_key_env="ABSENT_API_KEY").complete(HELLO)
    assert server.requests == []


def layer(*urls):
    names = st.sampled_from([None, "OPENAI_API_KEY", "A_API_KEY"])
    return st.builds(ModelSettings, st.sampled_from([None, *urls]), names)


@given(layer("http://own"), layer("http://all"), *[layer("http://all", "http://bad")] * 2)
def test_no_mix_of_settings_gives_an_unvouched_address_a_key(a, b, c, d):
    with patch.dict(os.environ, OPENAI_API_KEY="k", A_API_KEY="k"):
        endpoint = choose_endpoint([a, b, c, d], "http://bad.example")
    vouched = endpoint.url in (a.base_url, b.base_url, "https://api.openai.com/v1")
    assert endpoint.trusted == vouched and (vouched or not endpoint.key)


@pytest.mark.parametrize(
    ("lines", "said"),
    [
        ("temperature: hot", 'line 3: `temperature` must be a number from 0 to 2, or none, not "h'),
        ("temprature: 1", "did you mean `temperature`"),
        ("context_window: 8k", "whole number of at least 2048"),
        ("api_key_env: GITHUB_TOKEN", "must end in _API_KEY"),
        ("api_key_env: sk-pasted", "and not a key$"),
    ],
)
def test_a_bad_setting_names_its_line(lines, said):
    with pytest.raises(InputError, match=said):
        read_settings(f"models:\n  curator:\n    {lines}\n".encode(), "playbook.yaml")


def test_a_bad_flag_is_a_usage_error(repo):
    assert "no role 'critic'" in repo.ace("eval", "x", "--seed", "critic=1", code=2).stderr
    with pytest.raises(UsageError, match="--temperature must be a number"):
        ModelOptions.build({"temperature": float("nan")})


def test_settings_survive_the_cache():
    text = b"models: {default: a, seed: 0, judge: {model: b, temperature: 0.5}}\nsections: [x, y]"
    cached = node_from(json.loads(json.dumps(read_tree(text, "playbook.yaml"))))
    assert settings_from(cached) == read_settings(text, "playbook.yaml") != Settings()


def test_only_sampling_makes_a_new_run():
    def identity(**keywords):
        return ModelOptions.build(keywords).identity(Settings())

    assert ModelOptions.build({"base_url": "http://a"}) == ModelOptions(
        base_url={"default": "http://a"}
    )
    assert identity() == identity(api_key_env="K", reply_format="text", context_window=4096)
    assert len({identity(), identity(seed=0), identity(temperature={"curator": 1})}) == 3
