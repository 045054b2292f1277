"""Runs the GitHub workflows that acegit writes, against the stand-in for GitHub."""

import os
import re
import subprocess
import sysconfig
import tempfile
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from tests.support.forges import LESSONS, teach
from tests.support.github_standin import TOKEN

PROJECT = Path(__file__).parents[2]
FOLDER = ".github/workflows"
FORK = "github.event.pull_request.head.repo.full_name != github.repository"


@pytest.fixture
def run(repo, github, server, tmp_path):
    """Runs a workflow on the stand-in's main. Returns the job's summary."""
    teach(server, LESSONS)
    repo.ace("ci", "init", "--source", "git+https://example.com/acegit@v1")
    # The one thing that is not real: acegit is installed already.
    pip = tmp_path / "bin" / "pip"
    pip.parent.mkdir()
    pip.write_text(
        f'#!/bin/sh\necho "$@" >> {tmp_path}/installed\n'
        '[ "$2" = -r ] && exit\n'
        f"echo url=https://example.com/acegit | git credential fill > {tmp_path}/login\n"
    )
    pip.chmod(0o755)

    def run(name, code=0, **given):
        workflow = YAML(typ="safe").load(repo.path / FOLDER / f"acegit-{name}.yml")
        work = Path(tempfile.mkdtemp(dir=tmp_path))
        checkout = ["clone", "--quiet", "--depth=1", f"file://{github.bare}", str(work / "app")]
        repo.git(*checkout)
        repo.git("-C", str(work / "app"), "switch", "--quiet", "--detach")
        repo.git("-C", str(work / "app"), "branch", "--quiet", "-D", "main")
        repo.git("-C", str(work / "app"), "remote", "set-url", "origin", github.remote)
        fork = given.get("fork", False)
        context = {
            FORK: str(fork).lower(),
            "github.server_url": github.url,
            "github.token": TOKEN,
            "github.ref_name": "main",
            "github.event.pull_request.number": "1",
            "inputs.reject": given.get("reject", ""),
            "secrets.OPENAI_API_KEY": "" if fork else "test-key",
            "secrets.ACEGIT_SIGNING_KEY": given.get("signing_key", ""),
            "secrets.ACEGIT_SOURCE_TOKEN": "for-the-source",
            "secrets.ACEGIT_GITHUB_TOKEN || github.token": TOKEN,
            "vars.OPENAI_BASE_URL": server.url,
        }

        def value(found):
            default = re.search(r"\|\| '(.*)'$", found[1])
            if default or found[1] == "vars.OPENAI_MODEL":
                return default[1] if default else ""
            return context[found[1]]

        runner = {
            "PATH": f"{pip.parent}:{sysconfig.get_path('scripts')}:{os.environ['PATH']}",
            "HOME": str(work),
            "RUNNER_TEMP": str(work),
            "PYTHONPATH": str(PROJECT),
            "GIT_CONFIG_NOSYSTEM": "1",
            "GITHUB_SERVER_URL": github.url,
            "GITHUB_API_URL": f"{github.url}/api/v3",
            "GITHUB_OUTPUT": str(work / "output"),
            "GITHUB_STEP_SUMMARY": str(work / "summary"),
        }
        (work / "summary").touch()
        for step in (
            step for step in workflow["jobs"][given.get("job", name)]["steps"] if "run" in step
        ):
            if "steps.changes" in step.get("if", "") and not (work / "output").exists():
                continue
            env = {**workflow["env"], **step.get("env", {})}
            env = {key: re.sub(r"\$\{\{ (.*?) \}\}", value, text) for key, text in env.items()}
            shell = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
            done = subprocess.run(
                shell, cwd=work / "app", env=runner | env, capture_output=True, text=True
            )
            assert TOKEN not in done.stdout + done.stderr
            if done.returncode:
                break
        assert done.returncode == code, done.stdout + done.stderr
        assert TOKEN not in (work / "app/.git/config").read_text()
        run.log = done.stdout + done.stderr
        return (work / "summary").read_text()

    return run


def publish(repo):
    repo.git("add", "--all")
    repo.git("commit", "--quiet", "--allow-empty", "-m", "Publish")
    repo.git("push", "--quiet", "origin", "main")
