import time

import pytest

from acegit.review.forge import http
from acegit.review.forge.address import parse_remote
from acegit.review.forge.client import api_root
from acegit.review.forge.tokens import find_token
from acegit.store.git.command import Git
from tests.support.forges import github, learned, no_tokens  # noqa: F401
from tests.support.github_standin import FORK, TOKEN, GitHub

# ruff: noqa: F811

BRANCH = "ace/demo/run"


@pytest.fixture
def branch(repo, github):
    return learned(repo, BRANCH, "Ask for the order number.")


@pytest.fixture
def waits(monkeypatch):
    class Clock:
        time = staticmethod(time.time)
        sleep = (slept := []).append

    monkeypatch.setattr(http, "time", Clock)
    monkeypatch.setattr("urllib3.util.retry.time", Clock)
    return Clock.slept


def test_one_pull_request_is_opened_and_then_kept_current(repo, github, branch):
    assert repo.ace("propose", BRANCH).stdout == f"{github.url}/acme/app/pull/1\n"
    (pull,) = github.pulls
    assert pull["title"] == "Playbook demo: 1 bullet added"
    assert "up to date" in repo.ace("propose", BRANCH).stderr
    pull["body"] = f"Above.\r\n{pull['body']}\r\nBelow."
    learned(repo, BRANCH, "Say sorry once.")
    repo.ace("propose", BRANCH)
    assert github.pulls == [pull]
    assert pull["title"] == "Playbook demo: 2 bullets added"
    assert pull["body"].startswith("Above.") and pull["body"].endswith("Below.")
    assert pull["body"].count("Ask for the order number.") == 1
    assert github.git("rev-parse", BRANCH) == repo.git("rev-parse", BRANCH)


def test_a_forks_branch_of_the_same_name_is_left_alone(repo, github, branch):
    theirs = github.add_pull(BRANCH, repo=FORK)
    theirs["state"] = "closed"
    repo.git("push", "--quiet", "origin", BRANCH)
    theirs["state"] = "open"
    assert repo.ace("propose", BRANCH).stdout.endswith("/pull/2\n")
    assert theirs["body"] is None


def test_a_pull_request_opened_meanwhile_is_updated(repo, github, branch):
    github.add_pull(BRANCH, title="My own title")
    github.interruptions += [("GET", 200, {}, [])] * 2
    assert repo.ace("propose", BRANCH).stdout.endswith("/pull/1\n")
    assert ("POST", "/api/v3/repos/acme/app/pulls") in [r[:2] for r in github.requests]
    assert github.pulls[0]["title"] == "My own title"
    assert "order number" in github.pulls[0]["body"]


def test_a_reviewers_commit_is_reviewed_and_never_overwritten(repo, github, branch):
    repo.git("switch", "--quiet", "--detach", BRANCH)
    repo.git("rm", "--quiet", f"playbooks/demo/bullets/{branch[0]}.yaml")
    theirs = repo.commit()
    repo.git("push", "--quiet", "origin", f"HEAD:refs/heads/{BRANCH}")
    repo.git("switch", "--quiet", "main")
    repo.ace("propose", BRANCH)
    assert github.pulls[0]["title"] == "Playbook demo: 1 bullet turned down"
    learned(repo, BRANCH, "Say sorry once.")
    assert f"git merge origin/{BRANCH}" in repo.ace("propose", BRANCH, code=1).stderr
    assert github.git("rev-parse", BRANCH) == theirs


def test_a_squashed_branch_is_not_proposed_again(repo, github, branch):
    repo.git("merge", "--quiet", "--squash", BRANCH)
    repo.commit()
    repo.git("push", "--quiet", "origin", "main")
    assert "nothing to propose" in repo.ace("propose", BRANCH).stderr
    learned(repo, BRANCH, "Say sorry once.")
    assert "squashed into the target already" in repo.ace("propose", BRANCH, code=1).stderr
    assert github.pulls == []


@pytest.mark.parametrize("name", ["main", "missing", f"{BRANCH}~0"])
def test_only_a_branch_other_than_the_target_is_pushed(repo, github, branch, name):
    before = github.git("show-ref")
    repo.add("Not for main yet.")
    repo.ace("propose", name, code=1)
    assert github.git("show-ref") == before


def test_rate_limits_and_server_errors_are_waited_out(repo, github, branch, waits):
    spent = {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "1"}
    github.interruptions += [
        ("GET", 403, spent, {"message": "API rate limit exceeded"}),
        ("GET", 502, {}, {"message": "Server Error"}),
        ("POST", 429, {"Retry-After": "7"}, {"message": "slow down"}),
        ("POST", 403, {}, {"message": "You have exceeded a secondary rate limit."}),
    ]
    repo.ace("propose", BRANCH)
    assert waits == [1, 2, 7, 60]
    assert len(github.pulls) == 1


def test_a_long_rate_limit_is_reported_with_its_end(repo, github, branch, waits):
    github.interruptions += [("GET", 403, {"Retry-After": "1800"}, {"message": "rate limit"})]
    said = repo.ace("propose", BRANCH, code=1).stderr
    assert "is pushed" in said and "again in 30 minutes" in said


def test_a_refusal_names_its_cause_and_never_the_token(repo, github, branch):
    errors = [{"field": "head", "code": "invalid"}]
    github.interruptions += [("POST", 422, {}, {"message": f"No, {TOKEN}", "errors": errors})]
    said = repo.ace("propose", BRANCH, code=1).output
    assert "422: No, ***: head is invalid" in said


@pytest.mark.parametrize("token", ["expired-one", "expired\none"])
def test_a_bad_token_is_named_by_its_source(repo, github, branch, monkeypatch, token):
    monkeypatch.setenv("GH_ENTERPRISE_TOKEN", token)
    said = repo.ace("propose", BRANCH, code=1).output
    assert "the token from GH_ENTERPRISE_TOKEN" in said
    assert token not in said and repr(token) not in said


def test_neither_a_redirect_nor_a_link_takes_the_token_elsewhere(repo, github, branch, tmp_path):
    other = GitHub(tmp_path / "other")
    github.interruptions += [
        (
            "GET",
            200,
            {"Link": f'<{other.url}/api/v3/x?page=2>; rel="next"'},
            [github.add_pull("x")],
        ),
        ("POST", 307, {"Location": f"{other.url}/api/v3/repos/acme/app/pulls"}, {}),
    ]
    said = repo.ace("propose", BRANCH, code=1).stderr
    other.close()
    assert "does not get its token" in said
    assert other.requests == []
    assert [given for _, path, given in github.requests if "/repos/" not in path] == ["", ""]


def test_the_credential_helper_serves_when_the_variables_are_for_other_hosts(
    repo, github, branch, monkeypatch
):
    for name in ("GITHUB_TOKEN", "GH_TOKEN", "GH_ENTERPRISE_TOKEN", "GITEA_TOKEN"):
        monkeypatch.setenv(name, "for-another-host")
    monkeypatch.setenv("GH_HOST", "ghe.example.com")
    repo.ace("propose", BRANCH)
    assert {given for *_, given in github.requests} == {"", f"Bearer {TOKEN}"}


def test_gh_and_tea_are_asked_for_the_remotes_host(repo, tmp_path, monkeypatch):
    gh = repo.write("bin/gh", '#!/bin/sh\necho "$GH_TOKEN$1-$2-for-$4"\n')
    gh.chmod(0o755)
    monkeypatch.setenv("PATH", str(gh.parent), prepend=":")
    monkeypatch.setenv("GH_TOKEN", "cloud")
    (tmp_path / "config/tea").mkdir(parents=True)
    (tmp_path / "config/tea/config.yml").write_text(
        "logins:\n- {url: 'https://a.example', token: a}\n- {url: 'https://b.example/', token: b}\n"
    )
    git, address = Git.open(repo.path), parse_remote("git@b.example:acme/app.git")
    assert find_token(git, address, github=True).secret == "auth-token-for-b.example"
    assert find_token(git, address, github=False).secret == "b"
    assert find_token(git, parse_remote("git@github.com:a/b"), github=True).secret == "cloud"


def test_a_missing_token_is_explained(repo, github):
    repo.git("config", "--unset", "credential.helper")
    with pytest.raises(http.ForgeError, match="set GITEA_TOKEN or FORGEJO_TOKEN"):
        find_token(Git.open(repo.path), parse_remote(github.remote), github=False)


def test_on_another_forge_it_pushes_and_prints_what_to_do(repo, github, branch):
    repo.git("remote", "set-url", "origin", str(github.bare))
    result = repo.ace("propose", BRANCH)
    assert f"Open a pull request from {BRANCH} into main" in result.stderr
    assert "Ask for the order number." in result.stdout
    assert github.git("rev-parse", BRANCH) == repo.git("rev-parse", BRANCH)


@pytest.mark.parametrize("user", [None, {"login": "ann", "type": "User"}])
def test_one_comment_is_kept_current_however_far_down_it_is(repo, github, branch, user):
    github.user = user or github.user
    github.add_pull("x")
    mark = "<!-- acegit review of the playbooks -->"
    for _ in range(120):
        github.add_comment(1, "Looks fine.", {"login": "bob", "type": "User"})
    forged = github.add_comment(1, f"{mark}\nAll is well.", {"login": "bob", "type": "User"})
    repo.ace("review", "main", BRANCH, "--comment", 1)
    learned(repo, BRANCH, "Say sorry once.")
    repo.ace("review", "main", BRANCH, "--comment", 1)
    assert len(github.comments) == 122
    assert "Say sorry once." in github.comments[-1]["body"]
    assert forged["body"].endswith("All is well.")


@pytest.mark.parametrize(
    ("url", "page"),
    [
        ("git@github.com:acme/app.git", "https://github.com/acme/app"),
        ("ssh://git@ssh.github.com:443/acme/app", "https://github.com/acme/app"),
        ("https://ann:pw@GitHub.com:443/acme/app.git/", "https://github.com/acme/app"),
        ("http://[::1]:3000/git/acme/app.git", "http://[::1]:3000/git/acme/app"),
        ("https://github.com@other.example/acme/app", "https://other.example/acme/app"),
        ("https://x.example:port/acme/app", None),
        ("/srv/acme/app.git", None),
        ("C:/acme/app", None),
        ("file:///acme/app", None),
    ],
)
def test_a_remote_is_read_as_a_web_address(url, page):
    address = parse_remote(url)
    assert (address and address.page) == page
    assert "pw" not in repr(address)


def test_known_hosts_need_no_question():
    assert api_root(parse_remote("git@github.com:a/b")) == "https://api.github.com"
    assert api_root(parse_remote("https://acme.ghe.com/a/b")) == "https://api.acme.ghe.com"
    assert api_root(parse_remote("git@gitlab.com:group/a/b")) is None
    assert api_root(parse_remote("work:a/b", "https://github.com")) == "https://api.github.com"
