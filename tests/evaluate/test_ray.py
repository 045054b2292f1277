"""A real cluster on loopback, with acegit as a driver in a process of its own."""

import json
import os
import subprocess
import sys
from importlib.util import find_spec

import pytest

from tests.support.classroom import finished, jsonl, tasks, teach

HEAD = """
import sys, ray
ray.init("local", num_cpus=2, include_dashboard=False, object_store_memory=100_000_000)
print(ray.get_runtime_context().gcs_address, flush=True)
sys.stdin.read()
ray.shutdown()
"""
AGENT = """
import os, pathlib, signal, ray

def answer(context, task):
    assert ray.get_runtime_context().get_task_id(), "not on a worker"
    died = pathlib.Path(__file__).with_name("died")
    if "fraud" in task or ("login" in task and not died.exists()):
        died.touch()
        os.kill(os.getpid(), signal.SIGKILL)
    print("Noise.")
    return "alder" if "helpful=1 harmful=0 :: Send refund" in context else "maple"
"""


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    if not find_spec("ray"):
        pytest.skip("needs the extra `ray`")
    home = tmp_path_factory.mktemp("ray")
    # Without this file Ray asks the clouds' metadata addresses where it is, statistics or not.
    (home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    quiet = {
        "HOME": str(home),
        "RAY_USAGE_STATS_ENABLED": "0",
        # On any system, this keeps Ray on 127.0.0.1.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    }
    env = {k: v for k, v in os.environ.items() if not k.startswith("OPENAI_")} | quiet
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", HEAD], env=env, **pipes) as head:
        address = head.stdout.readline().strip()
        assert address.startswith("127.0.0.1:")

        def drive(repo, *arguments):
            command = [sys.executable, "-m", "acegit", "-C", repo.path, *arguments]
            done = subprocess.run(
                [*command, "--ray", address],
                env=os.environ | quiet,
                capture_output=True,
                text=True,
                timeout=300,
            )
            assert done.returncode == 0, done.stderr
            return done

        yield drive


def test_a_killed_worker_loses_no_sample_and_a_deadly_task_only_itself(repo, server, cluster):
    teach(server)
    repo.vote(repo.add("Send refund to alder."))
    repo.write("agent.py", AGENT)
    repo.write("train.jsonl", jsonl(tasks("refund", "login", "fraud")))
    options = "--agent", "agent.py:answer", "--batch", "3", "--branch", "run"
    done = cluster(repo, "learn", "train.jsonl", *options)
    assert (repo.path / "died").exists()
    assert "! train.jsonl, line 3: Ray: " in done.stderr
    assert "Noise" not in done.stdout
    assert len(finished(repo, "run")) == 2
    assert list(repo.store.read("run").ledger.samples.values()) == [1, 0]
    assert "Send login to birch." in repo.ace("render", "--rev", "run").stdout


def test_workers_call_the_drivers_model_without_its_key_and_are_counted(repo, server, cluster):
    teach(server)
    repo.add("Send refund to alder.")
    repo.write("test.jsonl", jsonl(tasks("refund", "login")))
    remote = json.loads(cluster(repo, "eval", "test.jsonl", "--json").stdout)
    assert "test-key" not in str(server.headers)
    assert remote == json.loads(repo.ace("eval", "test.jsonl", "--json").stdout)
    assert (remote["score"], remote["usage"]["calls"]) == (0.5, 2)


@pytest.mark.parametrize(
    ("flags", "code", "said"),
    [
        (["--ray", "local"], 1, "HOST:PORT or auto"),
        (["--ray", "auto", "--model", "local"], 1, "does not run on Ray"),
        (["--ray", "auto", "--max-calls", "9"], 2, "cannot hold"),
    ],
)
def test_what_ray_cannot_do_is_refused_first(repo, server, flags, code, said):
    repo.write("train.jsonl", jsonl(tasks("refund")))
    assert said in repo.ace("learn", "train.jsonl", *flags, code=code).stderr
