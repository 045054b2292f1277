import json
import time

import pytest

from acegit import Live
from acegit.rollout.state import Rollout
from acegit.serve.client import Client, ServedPlaybook
from acegit.serve.episodes import Episodes
from acegit.serve.experiments import Experiments
from acegit.serve.parts import Feedback, Start
from acegit.service.schema import open_database
from tests.support.forges import github, learned, no_tokens  # noqa: F401
from tests.support.planted import add_all
from tests.support.service import eventually
from tests.support.traffic import BRANCH, share_with, status, visit, withhold

# ruff: noqa: F811


def test_a_worse_branch_is_withdrawn_and_its_pull_request_is_told(repo, github, serve, tmp_path):
    learned(repo, BRANCH, "Be rude.")
    repo.git("push", "-q", "origin", BRANCH)
    github.add_pull(BRANCH)
    service = serve(learn=False)
    url = "--url", service.url
    live = Live(service.url, "demo")
    assert share_with(live, "rude") == 0
    repo.ace("rollout", "start", BRANCH, "--share", 0.5, *url)
    assert "being rolled out" in repo.ace("rollout", "start", BRANCH, *url, code=1).stderr
    eventually(lambda: share_with(live, "rude"))
    for user in range(9000, 9006):
        assert service.start(user=user)["context"] == live.context("A question.", user=user).text
    saved = tmp_path / "fallback.json"
    saved.write_bytes(service.request("GET", "/v1/playbooks/demo").content)

    visit(live, 100, lambda text: "rude" not in text)
    eventually(lambda: not share_with(live, "rude"))
    found = status(repo, *url)
    assert (found["state"], found["difference"]) == ("withdrawn", -1)
    assert found["interval"][1] < 0
    eventually(lambda: github.comments and "withdrawn" in github.comments[0]["body"])
    assert len(github.comments) == 1 and "-1.000" in github.comments[0]["body"]
    live.close()
    service.close()
    # The file was saved during the rollout.
    restarted = ServedPlaybook(Client(service.url), "demo", saved)
    restarted.close()
    assert b"rude" in saved.read_bytes() and restarted.offer().candidate is None


def test_a_harmful_bullet_is_named_and_gets_one_revert(repo, github, serve):
    harmful, idle = add_all(repo, "Be rude.", "Be brief.")
    repo.ace("add", "Be honest.", "--pin")
    withhold(repo, 0.3)
    repo.git("push", "-q", "origin", "main")
    service = serve(learn=False)
    live = Live(service.url, "demo")
    contexts = visit(live, 300, lambda text: "rude" not in text)
    live.close()
    assert all("honest" in context.text for context in contexts)
    without = sum(harmful not in context.bullets for context in contexts)

    def worth(bullet_id):
        said = repo.ace("why", bullet_id, "--json", "--url", service.url).stdout
        return json.loads(said)["production"]

    found = worth(harmful)
    assert (found["effect"], found["verdict"], found["withheld"]) == (-1, "worse", without)
    assert found["shown"] == 300 - without
    assert worth(idle)["verdict"] == "unclear"
    (pull,) = eventually(lambda: github.pulls)
    assert harmful in pull["title"]
    repo.git("fetch", "-q")
    assert repo.store.read(f"origin/{pull['head']['ref']}").rejected.keys() == {harmful}
    assert harmful in repo.bullets("origin/main")


def test_bad_requests_start_nothing_and_a_merge_ends_a_rollout(repo, origin, serve):
    learned(repo, BRANCH, "Be rude.")
    service = serve(learn=False)
    url = "--url", service.url
    assert "push it first" in repo.ace("rollout", "start", BRANCH, *url, code=1).stderr
    repo.git("push", "-q", "origin", BRANCH)
    learned(repo, BRANCH, "Not pushed.")
    assert "push or fetch" in repo.ace("rollout", "start", BRANCH, *url, code=1).stderr
    for field, body in (("share", {"branch": BRANCH, "share": 1}), ("branch", {"branch": "main"})):
        reply = service.request("POST", "/v1/playbooks/demo/rollout", json=body)
        assert (reply.status_code, f"`{field}`" in reply.text) == (422, True)
    assert service.request("DELETE", "/v1/playbooks/demo/rollout").status_code == 409
    assert service.call("GET", "/playbooks/demo/rollout") is None

    service.call("POST", "/playbooks/demo/rollout", branch=BRANCH)
    repo.git("push", "-q", "--atomic", "origin", f"origin/{BRANCH}:main", f":{BRANCH}")
    eventually(lambda: service.call("GET", "/playbooks/demo/rollout")["state"] != "running")
    assert status(repo, *url)["state"] == "merged"


def test_feedback_counts_once_in_any_order_and_outlives_its_episode(database_url, tmp_path):
    database = open_database(database_url, tmp_path, tmp_path)
    episodes, experiments = Episodes(database), Experiments(database, "demo")
    experiments.start(Rollout("r1", BRANCH, "a" * 40, 0.5, 0))

    def add(*parts):
        episodes.add("demo", parts)
        experiments.count(lambda commit: None)
        return experiments.latest().treated

    def start(name, user=None, rollout="r1"):
        arm = {"rollout": rollout, "on_branch": True}
        return Start(id=name, time=1, commit="a" * 40, bullets=(), user=user, **arm)

    def thumb(name, score, at=2):
        return Feedback(id=name, time=at, score=score)

    assert add(thumb("early", 1)).episodes == 0
    add(start("early"), start("late"), start("silent"), start("old", rollout="r0"), thumb("old", 0))
    add(*(start(f"ann{n}", "ann") for n in range(4)), thumb("ann0", 1))
    add(thumb("late", 1), thumb("early", 1), thumb("ann1", 0), start("late"))
    tally = add(thumb("late", 0, at=3))
    assert (tally.episodes, tally.rated) == (7, 4)
    assert (tally.score.count, tally.score.mean) == (3, pytest.approx((1 + 0 + 0.5) / 3))
    assert (tally.answered.count, tally.answered.total) == (4, pytest.approx(2.5))
    (day,) = experiments.production(scores=True).scores
    assert (day.score.count, day.score.total) == (5, 2)
    episodes.expire(time.time() + 1)
    assert add() == tally
    database.close()
