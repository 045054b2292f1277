import json

import pytest

from tests.support.classroom import generator, jsonl, tasks, teach, topic_of
from tests.support.scripted import Http, ScriptedServer


@pytest.fixture(autouse=True)
def _data(repo, server):
    teach(server)
    repo.write("test.jsonl", jsonl(tasks("refund", "login", "fraud")))


def evaluated(repo, *flags, code=0):
    return json.loads(
        repo.ace("eval", "test.jsonl", "--json", "--cache", "kept", *flags, code=code).stdout
    )


def test_the_same_request_is_paid_for_once_and_any_other_anew(repo, server):
    repo.add("Send refund to alder.")
    first, again = evaluated(repo), evaluated(repo)
    assert (first["usage"]["calls"], again["usage"]["calls"], len(server.requests)) == (3, 0, 3)
    assert again["samples"] == first["samples"]
    assert evaluated(repo, "--model", "other")["usage"]["calls"] == 3
    elsewhere = teach(ScriptedServer())
    try:
        assert evaluated(repo, "--base-url", elsewhere.url)["usage"]["calls"] == 3
    finally:
        elsewhere.close()
    repo.add("Send login to birch.")
    assert evaluated(repo)["score"] == pytest.approx(2 / 3)


def test_failures_prompts_and_keys_are_not_kept_and_damage_is_a_miss(repo, server):
    broken = {"login": Http(400), "fraud": "No JSON."}
    server.script["generator"] = lambda p: broken.get(topic_of(p)) or generator(p)
    assert evaluated(repo, code=1)["errors"] == 2
    [file] = (repo.path / "kept").glob("*/*/*")
    assert "test-key" not in file.read_text() and "ticket" not in file.read_text()
    assert repo.git("status", "--porcelain") == "?? test.jsonl"
    broken.clear()
    assert evaluated(repo)["usage"]["calls"] == 2
    file.write_text(file.read_text()[:-9])
    assert evaluated(repo)["usage"]["calls"] == 1


def test_a_review_reuses_the_replies_for_its_base(repo, server):
    base = repo.head
    evaluated(repo)
    repo.add("Send refund to alder.")
    repo.ace("review", base, "HEAD", "--data", "test.jsonl", "--cache", "kept")
    assert len(server.requests) == 6


def test_a_cache_is_refused_where_it_cannot_be_or_would_mislead(repo):
    result = repo.ace("eval", "test.jsonl", "--cache", "test.jsonl", code=1)
    assert "cannot be the cache's folder" in result.stderr
    assert "No such option" in repo.ace("learn", "test.jsonl", "--cache", "kept", code=2).stderr
    assert "--cache" not in repo.ace("learn", "--help").stdout
