"""Review branches for tests."""

import json

import pytest

RUN = "ace/demo/run"
both_ways = pytest.mark.parametrize("flags", [(), ("--squash",)])


def on_branch(repo, *deltas, **fields):
    exists = repo.git("branch", "--list", RUN)
    repo.git("checkout", "-q", *([] if exists else ["-b"]), RUN)
    commits = [repo.apply(*operations, **fields) for operations in deltas]
    repo.git("checkout", "-q", "main")
    return commits


def waiting(repo):
    return [branch["branch"] for branch in json.loads(repo.ace("branches", "--json").stdout)]
