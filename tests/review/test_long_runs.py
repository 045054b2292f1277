"""Runs that are more than one pull request can hold."""

from functools import partial

import pytest

from acegit.playbook.apply import apply_delta
from acegit.playbook.delta import Add, Delta, Remove, Vote
from acegit.review import condense
from tests.support.forges import github, no_tokens  # noqa: F401

# ruff: noqa: F811

BRANCH = "ace/demo/nightly-20200101-000000"


@pytest.fixture
def veteran(repo, github):
    bullet = repo.add("Read the whole ticket.")
    repo.git("push", "--quiet", "origin", "main")
    return bullet


@pytest.fixture
def small_limit(monkeypatch):
    monkeypatch.setattr(condense, "MOST_COMMITS", 4)


def night(repo, veteran, samples, every, branch=BRANCH):
    """Each sample votes for the veteran, and one in `every` also teaches a lesson."""

    def plan(n, book, stamp):
        lesson = [Add("strategies", f"Lesson {n}.")] * (n % every == 0)
        return apply_delta(
            book, Delta("", (Vote(veteran, "helpful"), *lesson), sample=f"s{n}"), stamp
        )

    repo.store.write_all([partial(plan, n) for n in samples], branch)


def squash(repo, github):
    pull = github.pulls[-1]
    repo.git("pull", "--quiet", "--squash", "--no-rebase", "origin", pull["head"]["ref"])
    repo.commit()
    repo.git("push", "--quiet", "origin", "main")
    pull.update(state="closed", merged_at="2026-01-01T00:00:00Z")


def delete_in_review(repo, text):
    bullet = next(i for i, b in repo.bullets(f"origin/{BRANCH}").items() if b["content"] == text)
    repo.git("switch", "--quiet", "--detach", f"origin/{BRANCH}")
    repo.git("rm", "--quiet", f"playbooks/demo/bullets/{bullet}.yaml")
    repo.commit()
    repo.git("push", "--quiet", "origin", f"HEAD:refs/heads/{BRANCH}")
    repo.git("switch", "--quiet", "main")
    return bullet


def lessons(repo):
    return sorted(
        int(b["content"][7:-1]) for b in repo.bullets().values() if "Lesson" in b["content"]
    )


def test_a_thousand_samples_fit_and_each_lesson_can_be_reverted(repo, github, veteran):
    night(repo, veteran, range(1000), every=13)
    whole = repo.git("rev-parse", BRANCH)
    repo.ace("propose", BRANCH)
    assert repo.git("rev-parse", BRANCH) == whole
    assert github.git("rev-list", "--count", f"main..{BRANCH}") == "78"
    assert len(github.git("diff", "--name-only", "main", BRANCH).split()) == 155
    assert "77 bullets added" in github.pulls[0]["title"]
    assert "up to date" in repo.ace("propose", BRANCH).stderr
    repo.git("merge", "--quiet", f"origin/{BRANCH}")
    assert repo.ace("render").stdout == repo.ace("render", "--rev", BRANCH).stdout
    repo.git("revert", "--no-edit", repo.git("log", "--format=%H", "--grep=^Lesson 130\\."))
    assert (130 in lessons(repo), repo.bullets()[veteran]["helpful"]) == (False, 999)
    repo.git("push", "--quiet", "origin", "main")
    assert "nothing to propose" in repo.ace("propose", BRANCH).stderr


def test_lessons_that_do_not_fit_follow_in_the_next_pull_request(
    repo, github, veteran, small_limit
):
    night(repo, veteran, range(10), every=2)
    repo.ace("propose", BRANCH)
    assert "The rest, 2 lessons in 4 commits," in github.pulls[0]["body"]
    delete_in_review(repo, "Lesson 2.")
    squash(repo, github)
    assert lessons(repo) == [0, 4]
    repo.ace("propose", BRANCH)
    squash(repo, github)
    assert (lessons(repo), repo.bullets()[veteran]["helpful"]) == ([0, 4, 6, 8], 10)
    assert "nothing to propose" in repo.ace("propose", BRANCH).stderr


def test_the_next_nights_take_up_what_waits(repo, github, veteran, small_limit):
    def fresh_job():
        repo.git("branch", "--quiet", "-D", BRANCH)
        return repo.ace("ci", "branch", "learn").stdout.strip()

    night(repo, veteran, range(8), every=2)
    repo.ace("propose", BRANCH)
    delete_in_review(repo, "Lesson 2.")
    assert fresh_job() == BRANCH
    assert len(repo.store.read(BRANCH).ledger.samples) == 8
    night(repo, veteran, range(8, 10), every=2)
    repo.ace("propose", BRANCH)
    squash(repo, github)
    following = fresh_job()
    repo.ace("propose", following)
    squash(repo, github)
    assert (lessons(repo), repo.bullets()[veteran]["helpful"]) == ([0, 4, 6, 8], 10)
    assert len(github.pulls) == 2


def test_a_reviewers_deletion_outlasts_the_runs_later_edit(repo, github, veteran, monkeypatch):
    monkeypatch.setattr(condense, "MOST_COMMITS", 6)
    night(repo, veteran, range(8), every=8)
    repo.ace("propose", BRANCH)
    bullet = delete_in_review(repo, "Lesson 0.")
    repo.store.write(lambda book, at: apply_delta(book, Delta("", (Remove(bullet),)), at), BRANCH)
    repo.ace("propose", BRANCH)
    assert bullet in repo.store.read_with_rejections(f"origin/{BRANCH}").rejected


def test_a_run_with_other_files_is_pushed_whole_with_a_warning(repo, github, veteran, small_limit):
    night(repo, veteran, range(6), every=2)
    repo.git("switch", "--quiet", BRANCH)
    repo.write("app.py", "")
    head = repo.commit()
    assert "pushed as it is" in repo.ace("propose", BRANCH).stderr
    assert github.git("rev-parse", BRANCH) == head
