"""A server with a small window, which states its limit when it refuses a prompt."""

import pytest

from acegit import Playbook
from tests.support.classroom import tasks, teach
from tests.support.deltas import add
from tests.support.scripted import Http, prompt_of


@pytest.mark.parametrize("characters_to_a_token", [4, 2])
def test_every_role_fits_its_prompt_to_the_stated_limit(
    repo, server, caplog, characters_to_a_token
):
    def refuse_long(body):
        size = len(prompt_of(body)) // characters_to_a_token
        message = (
            f"This model's maximum context length is 4096 tokens. However, you requested {size}."
        )
        return Http(400, {"error": {"message": message}}) if size > 4096 else None

    teach(server).intercept = refuse_long
    repo.apply(*(add(f"Rule {n} is about {'something else ' * 30}.") for n in range(80)))
    long_trace = {"input": "ticket 5: fraud", "output": "Words. " * 9000, "score": 0}
    run = Playbook(repo.path).learn([*tasks("refund", "login"), long_trace], branch="run")
    assert (run.learned, run.failures, run.bullets) == (3, [], 83)
    assert sum("4,096" in notice for notice in caplog.messages) == 1
