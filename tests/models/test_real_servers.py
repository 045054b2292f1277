"""llama.cpp's server and Ollama, each started here on loopback. Run with `pytest -m model`."""

import json
import os
import shutil
import socket
import subprocess
import time
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from http.client import HTTPConnection

import pytest

from acegit.errors import CallError, ModelError, ReplyError
from acegit.models.base import Message, Request
from acegit.models.choose import Models
from acegit.models.options import ModelOptions
from acegit.playbook.settings import Settings

pytestmark = pytest.mark.model

WINDOW = 2048
SCHEMA = {
    "type": "object",
    "properties": {"colour": {"enum": ["red", "blue"]}},
    "required": ["colour"],
    "additionalProperties": False,
}
STORY = Request("story", (Message("user", "Tell a long story."),), {})


def weights_for(program):
    if not shutil.which(program):
        pytest.skip(f"{program} is not on the PATH")
    pytest.importorskip("gguf")
    from acegit.models.embedded.download import gguf_file

    return gguf_file("HuggingFaceTB/SmolLM2-135M-Instruct")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def serving(command, port, ready, env=None):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(list(map(str, command)), env=env, **quiet) as child:
        try:
            for _ in range(600):
                assert child.poll() is None, f"{command[0]} did not start"
                with suppress(OSError), closing(HTTPConnection("127.0.0.1", port)) as probe:
                    probe.request("GET", ready)
                    if probe.getresponse().status == 200:
                        break
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            child.terminate()


@pytest.fixture(scope="module")
def llama():
    port = free_port()
    command = ["llama-server", "-m", weights_for("llama-server"), "--api-key", "sesame"]
    command += ["--host", "127.0.0.1", "--port", port, "-t", 1, "-np", 1, "-c", WINDOW]
    with serving(command, port, "/health") as url:
        yield url


@pytest.fixture(scope="module")
def ollama(tmp_path_factory):
    weights, port, home = weights_for("ollama"), free_port(), tmp_path_factory.mktemp("ollama")
    env = os.environ | {
        "HOME": str(home),
        "OLLAMA_MODELS": str(home / "models"),
        "OLLAMA_HOST": f"127.0.0.1:{port}",
        "OLLAMA_CONTEXT_LENGTH": str(WINDOW),
        "OLLAMA_NO_CLOUD": "1",
    }
    (home / "Modelfile").write_text(f"FROM {weights}\nPARAMETER num_thread 1\n")
    with serving(["ollama", "serve"], port, "/", env) as url:
        create = ["ollama", "create", "tiny", "-f", home / "Modelfile"]
        subprocess.run(create, env=env, check=True, capture_output=True)
        yield url


@pytest.fixture(params=["llama", "ollama"])
def url(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(autouse=True)
def _key(monkeypatch):
    monkeypatch.setenv("TINY_API_KEY", "sesame")


def model(url, **keywords):
    keywords = {"base_url": url, "api_key_env": "TINY_API_KEY", "timeout": 600, **keywords}
    return Models.choose(ModelOptions.build(keywords), Settings(), {}.get).of("generator")


def test_the_only_model_is_found_and_keeps_to_the_schema(url):
    reply = model(url).complete(Request("pick", (Message("user", "Pick a colour."),), SCHEMA))
    assert json.loads(reply.text)["colour"] in ("red", "blue")
    assert reply.usage.prompt_tokens > 4 and not reply.cut_off


def test_the_reply_limit_holds_and_seeded_trials_differ_but_repeat(url):
    teller = model(url, reply_format="text", reply_limit=16, seed=1)
    replies = [teller.complete(replace(STORY, trial=trial)) for trial in (0, 1, 2, 3, 3)]
    assert replies[0].cut_off and replies[0].usage.completion_tokens == 16
    assert len({reply.text for reply in replies[1:4]}) > 1
    assert replies[3].text == replies[4].text


def test_the_timeout_ends_a_call(url):
    with pytest.raises(CallError, match=r"no reply in 0\.05 s"):
        model(url, model="tiny", timeout=0.05, reply_format="text", reply_limit=64).complete(STORY)


def test_eval_runs(url, repo):
    repo.write("test.jsonl", '{"question": "What is 2 + 2?", "answer": "4"}')
    flags = ["--base-url", url, "--api-key-env", "TINY_API_KEY", "--timeout", 600, "--small-model"]
    result = json.loads(repo.ace("eval", "test.jsonl", "--json", *flags).stdout)
    assert result["errors"] == 0 and result["usage"]["completion_tokens"] > 0


TOO_LONG = Request("story", (Message("user", "1 " * WINDOW),), {})


def test_llama_cpp_refuses_a_long_prompt_and_a_wrong_key(llama, monkeypatch):
    with pytest.raises(ReplyError, match="context size"):
        model(llama).complete(TOO_LONG)
    monkeypatch.setenv("TINY_API_KEY", "barley")
    with pytest.raises(ModelError, match="Check TINY_API_KEY"):
        model(llama).complete(STORY)


def test_ollama_cannot_cut_a_long_prompt_unnoticed(ollama):
    with pytest.raises((ModelError, ReplyError), match=r"read only \d+ tokens|context"):
        model(ollama, reply_format="text", reply_limit=1).complete(TOO_LONG)


def test_ollama_cannot_drop_the_task_of_a_retry_unnoticed(ollama):
    def retry(task):
        turns = Message("user", task), Message("assistant", "?"), Message("user", "Once more.")
        return model(ollama, reply_format="text", reply_limit=1).complete(Request("x", turns, {}))

    assert retry("Name a colour.").cut_off
    with pytest.raises(ModelError, match=r"read only \d\d tokens"):
        retry(TOO_LONG.messages[0].content)


def test_ollama_names_a_missing_model_and_a_refused_effort(ollama):
    with pytest.raises(ModelError, match="Check --model"):
        model(ollama, model="absent").complete(STORY)
    with pytest.raises(ModelError, match="Change --reasoning-effort"):
        model(ollama, reasoning_effort="low", reply_limit=1).complete(STORY)
