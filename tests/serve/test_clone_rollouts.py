import pytest

from acegit import Live, Playbook
from tests.support.forges import learned
from tests.support.planted import add_all
from tests.support.repo import SETTINGS
from tests.support.service import eventually
from tests.support.traffic import BRANCH, share_with, status, visit, withhold


@pytest.fixture
def live(repo, monkeypatch):
    monkeypatch.setattr("acegit.serve.clone_rollouts.POLL_SECONDS", 0.5)
    opened = Live(repo.path, learn=False)
    yield opened
    opened.close()


def test_a_better_branch_is_served_as_it_would_be_merged_until_it_is(repo, live):
    old = repo.add("Be slow.")
    learned(repo, BRANCH, "Be kind.")
    repo.ace("rollout", "start", BRANCH, "--share", 0.5)
    assert 0.15 < share_with(live, "kind") < 0.85

    learned(repo, BRANCH, "Nobody has read this.")
    repo.ace("revert", old)
    assert share_with(live, "slow") == share_with(live, "Nobody") == 0
    visit(live, 60, lambda text: "kind" in text)
    repo.git("switch", "-q", BRANCH)
    found = status(repo)
    repo.git("switch", "-q", "main")
    assert (found["state"], found["rated"], found["difference"]) == ("better", 60, 1)
    assert 0.15 < eventually(lambda: share_with(live, "kind")) < 0.85

    repo.ace("merge", BRANCH, "--squash")
    assert share_with(live, "kind") == 1
    assert status(repo)["state"] == "merged"


def test_a_serving_program_withdraws_a_worse_branch_and_a_person_stops_another(repo, live):
    learned(repo, BRANCH, "Be rude.")
    assert "no rollout" in repo.ace("rollout", "status", code=1).stderr
    repo.ace("rollout", "start", BRANCH, "--share", 1, code=2)
    repo.ace("rollout", "start", BRANCH, "--share", 0.5)
    visit(live, 60, lambda text: "rude" not in text)
    eventually(lambda: not share_with(live, "rude"))
    assert status(repo)["state"] == "withdrawn"

    repo.ace("rollout", "start", BRANCH, "--share", 0.5)
    assert eventually(lambda: share_with(live, "rude")) and status(repo)["rated"] == 0
    assert repo.ace("rollout", "stop").stdout.startswith("stopped")
    eventually(lambda: not share_with(live, "rude"))


def test_shrink_follows_production_where_its_rows_say_otherwise(repo, live):
    harmful, helpful, _ = add_all(repo, "Be rude.", "Be kind.", "Be brief.")
    withhold(repo, 0.5)
    visit(live, 80, lambda text: 0.5 * ("rude" not in text) + 0.5 * ("kind" in text))
    assert "proven harmful" in repo.ace("why", harmful).stdout
    eventually(lambda: repo.git("branch", "--list", f"ace/demo/harmful-{harmful}-*"))
    rows = [{"question": f"ticket {n}", "answer": "yes"} for n in range(10)]
    result = Playbook(repo.path).shrink(rows, agent=lambda context, task: "yes")
    assert result.kept == (helpful,) and harmful not in result.untouched
    repo.ace("edit", harmful, "--content", "Be polite.")
    assert "production" not in repo.ace("why", harmful).stdout


@pytest.mark.parametrize("share", ["0.6", "5%", "-0.1", "nan"])
def test_a_share_to_withhold_that_is_not_small_is_refused(repo, share):
    repo.write(SETTINGS, f"format: 1\nproduction:\n  withhold: {share}\n")
    assert "line 3" in repo.ace("check", code=1).output
