"""Learning in the service, with a remote that several instances share."""

import threading
from contextlib import nullcontext

from acegit.service.postgres import Postgres
from tests.support.forges import api, gitea, no_tokens  # noqa: F401
from tests.support.production import keys, review_branches, texts
from tests.support.service import eventually

# ruff: noqa: F811


def clone(origin, name):
    origin.git("clone", "-q", "--bare", ".", f"../{name}")
    return origin.path.parent / name


def lessons(*numbers):
    return [f"Mind lesson-{number}." for number in numbers]


def test_a_release_and_a_rollback_are_served_without_a_restart(repo, origin, serve):
    first = repo.head
    repo.git("push", "-q", "origin", "main:refs/tags/production")
    trunk = serve(clone(origin, "one"), learn=False)
    tagged = serve(clone(origin, "two"), learn=False, rev="production")
    repo.add("Check the date.")
    repo.git("push", "-q")
    eventually(lambda: trunk.start()["commit"] == repo.head)
    assert tagged.start()["commit"] == first
    for commit in (repo.head, first):
        repo.git("push", "-qf", "origin", f"{commit}:refs/tags/production")
        eventually(lambda: tagged.start()["commit"] == commit)  # noqa: B023
    repo.ace("init", "second")
    repo.git("push", "-q")
    eventually(lambda: trunk.request("GET", "/v1/playbooks/second").ok)


def test_two_instances_that_both_learn_an_episode_commit_it_once(
    origin, server, serve, postgres, monkeypatch
):
    # As after a restart of the database, which frees the lock of an instance that still learns.
    monkeypatch.setattr(Postgres, "exclusive", lambda *_: nullcontext())
    monkeypatch.setattr("acegit.serve.queue._FIRST_DELAY", 0)
    both_asked = threading.Barrier(2)

    def meet(body):
        if len(server.requests) <= 2:
            both_asked.wait(60)

    server.intercept = meet
    url = postgres.new_database()
    one, two = (serve(clone(origin, name), database=url) for name in ("one", "two"))
    episode = one.start()["id"]
    two.finish(episode, "You got lesson-1 wrong.")
    one.settled()
    two.tell(2)
    assert one.settled()["learned"] == 2
    one.close(), two.close()
    (branch,) = review_branches(origin)
    assert (texts(origin, branch), len(keys(origin, branch))) == (lessons(1, 2), 2)


def test_an_episode_is_done_only_when_the_remote_has_it(repo, origin, serve, monkeypatch):
    monkeypatch.setattr("acegit.serve.learner._PAUSE_SECONDS", 0)
    monkeypatch.setattr("acegit.serve.queue._FIRST_DELAY", 0.2)
    hook = origin.write("hooks/pre-receive", "#!/bin/sh\necho No pushes today.; exit 1\n")
    hook.chmod(0o755)
    repo.add("Not pushed yet.")
    service = serve()
    service.tell(1)
    assert "No pushes today." in eventually(lambda: service.status()["error"])
    hook.unlink()
    eventually(lambda: service.status()["learned"])
    assert texts(origin, *review_branches(origin)) == lessons(1)


def test_learning_stops_at_the_daily_limit_and_the_backlog_is_bounded(
    server, serve, monkeypatch, caplog
):
    monkeypatch.setattr("acegit.serve.learner._PAUSE_SECONDS", 0.05)
    monkeypatch.setattr("acegit.serve.worker._SECONDS_AFTER_ERROR", 0.05)
    service = serve(daily_tokens=100, backlog=2)
    service.tell(1)
    assert service.settled()["tokens_today"] > 100
    for number in range(2, 7):
        service.tell(number)
    eventually(lambda: service.status()["skipped"] == 3)
    assert "100 tokens are spent" in eventually(lambda: service.status()["error"])
    assert "skipped at random" in caplog.text
    assert len(server.prompts("reflector")) == 1
    monkeypatch.setattr("acegit.serve.queue._today", lambda: "tomorrow")
    eventually(lambda: service.status()["learned"] == 2)


def test_a_full_branch_waits_for_a_person(origin, server, serve, monkeypatch):
    monkeypatch.setattr("acegit.service.shared_branch.MOST_UNREVIEWED", 1)
    service = serve()
    service.tell(1)
    service.settled()
    service.tell(2)
    assert "is full; merge or reject it" in eventually(lambda: service.status()["error"])
    assert len(server.prompts("reflector")) == 1


def test_a_branch_gets_no_further_lesson_during_its_rollout(origin, serve, monkeypatch):
    monkeypatch.setattr("acegit.serve.learner._PAUSE_SECONDS", 0.05)
    monkeypatch.setattr("acegit.serve.worker._SECONDS_AFTER_ERROR", 0.05)
    service = serve()
    service.tell(1)
    branch = eventually(lambda: service.status()["branch"])
    service.call("POST", "/playbooks/demo/rollout", branch=branch, share=0.5)
    service.tell(2)
    assert "is being rolled out" in eventually(lambda: service.status()["error"])
    assert texts(origin, branch) == lessons(1)
    service.call("DELETE", "/playbooks/demo/rollout")
    eventually(lambda: texts(origin, branch) == lessons(1, 2))


def test_the_reflector_compares_an_episode_with_earlier_ones_of_its_scope(
    server, serve, database_url
):
    service = serve(database=database_url)
    server.script["reflector"] = lambda _: {"key_insight": ""}
    for thing, scope in (("kettle", None), ("toaster", "acme"), ("lamp", None)):
        episode = service.start(f"Can I return my {thing}?", scope=scope)["id"]
        service.finish(episode, "Returns need a receipt.")
        service.settled()
    _, theirs, last = server.prompts("reflector")
    assert ("kettle" in last, "toaster" in last, "kettle" in theirs) == (True, False, False)


def test_one_pull_request_stays_current_and_the_next_follows_its_merge(repo, api, serve):
    service = serve()
    service.tell(1)
    assert eventually(lambda: service.status()["pull_request"]).endswith("/pulls/1")
    service.tell(2)
    eventually(lambda: "2 bullets added" in api("GET", "/pulls/1")["title"])
    api("POST", "/pulls/1/merge", {"Do": "squash", "delete_branch_after_merge": True})
    eventually(lambda: "Mind lesson-2." in service.start()["context"])
    service.tell(3)
    eventually(lambda: (service.status()["pull_request"] or "").endswith("/pulls/2"))
    (pull,) = api("GET", "/pulls?state=open")
    assert "1 bullet added" in pull["title"]
