"""A comment changes a lesson. The Curator is scripted: this shows plumbing."""

import pytest

from tests.support.forges import github, learned, no_tokens  # noqa: F401
from tests.support.github_standin import FORK
from tests.support.reviews import ANN, BOB, obey
from tests.support.scripted import Http

# ruff: noqa: F811

BRANCH = "ace/demo/run"


@pytest.fixture(autouse=True)
def _curator(server):
    obey(server)


@pytest.fixture
def file(repo, github):
    (bullet,) = learned(repo, BRANCH, "Be brief.")
    repo.ace("propose", BRANCH, "--no-contradictions")
    return f"playbooks/demo/bullets/{bullet}.yaml"


def texts(repo, rev="HEAD"):
    return sorted(bullet["content"] for bullet in repo.bullets(rev).values())


def test_a_bullet_is_split_in_one_delta_that_quotes_the_comment(repo):
    bullet = repo.add("Be brief and kind.")
    repo.ace("revise", bullet, "--comment", "Two rules.\nSay: Be brief. | Be kind.")
    assert texts(repo) == ["Be brief.", "Be kind."]
    assert "> Two rules.\n> Say: Be brief. | Be kind." in repo.git("log", "-1", "--format=%B")
    repo.git("revert", "--no-edit", "HEAD")
    assert texts(repo) == ["Be brief and kind."]


def test_a_split_that_would_keep_the_whole_bullet_is_asked_for_again(repo, server):
    bullet = repo.add("Be brief and kind.")
    proper = server.script["curator"]
    adds = [{"type": "ADD", "section": "s", "content": t} for t in ("Be brief.", "Be kind.")]
    server.script["curator"] = lambda p: proper(p) if "only adds" in p else {"operations": adds}
    repo.ace("revise", bullet, "--comment", "Say: Be brief. | Be kind.")
    assert texts(repo) == ["Be brief.", "Be kind."]


def test_a_dropped_bullet_is_rejected_with_the_comment_as_its_reason(repo):
    bullet = repo.add("Flatter the customer.")
    repo.ace("revise", bullet, "--comment", "Drop it. We never flatter.")
    assert texts(repo) == []
    assert repo.store.read().rejected[bullet].reason == "Drop it. We never flatter."


def test_a_question_changes_nothing_and_gets_an_answer(repo):
    bullet, head = repo.add("Be brief."), repo.head
    said = repo.ace("revise", bullet, "--comment", "Why?").stdout
    assert (said, repo.head) == (f"unchanged [{bullet}] As you wish, @ann.\n", head)


def test_other_bullets_and_pinned_ones_are_out_of_reach(repo, server):
    repo.write("playbooks/demo/bullets/law.yaml", "content: Obey.\npinned: true\n")
    repo.commit()
    bullet, other, head = repo.add("Be brief."), repo.add("Be kind."), repo.head
    assert "is pinned" in repo.ace("revise", "law", "--comment", "Drop it.", code=1).stderr
    server.script["curator"] = lambda _: {"operations": [{"type": "REMOVE", "bullet_id": other}]}
    assert f"only of {bullet}" in repo.ace("revise", bullet, "--comment", "Go.", code=1).stderr
    assert repo.head == head


@pytest.mark.parametrize("arguments", [(), ("x",), ("x", "--comment", " "), ("x", "--pr", 1)])
def test_it_takes_an_id_and_a_comment_or_a_pull_request(repo, arguments):
    repo.ace("revise", *arguments, code=2)


def test_a_thread_is_answered_once_and_again_after_a_new_comment(repo, github, file, server):
    github.add_review_comment(file, "Too vague.", ANN)
    github.add_review_comment(file, "Say: Use two sentences.", ANN, 1)
    github.add_review_comment(file, "Say: Shout.", BOB, 1)
    github.add_review_comment(file, "<!-- acegit answers 1 2 -->", BOB, 1)
    for _ in range(2):
        repo.ace("revise", "--pr", 1)
    (prompt,), (reply,) = server.prompts("curator"), github.review_comments[4:]
    assert "Too vague." in prompt and "Shout" not in prompt
    assert f"Done in {github.git('rev-parse', BRANCH)}" in reply["body"]
    assert "@ann" not in reply["body"]
    github.add_review_comment(file, "Say: Use one.", ANN, 1)
    repo.ace("revise", "--pr", 1)
    assert texts(repo, f"origin/{BRANCH}") == ["Use one."]


def test_a_run_that_failed_or_stopped_before_its_reply_is_finished_by_the_next(
    repo, github, file, server
):
    github.add_review_comment(file, "Say: Use two sentences.", ANN)
    server.intercept = lambda body: Http(400)
    repo.ace("revise", "--pr", 1, code=1)
    server.intercept = lambda body: None
    github.interruptions.append(("POST", 500, {}, {"message": "Server Error"}))
    repo.ace("revise", "--pr", 1, code=1)
    pushed, calls = github.git("rev-parse", BRANCH), len(server.requests)
    repo.ace("revise", "--pr", 1)
    assert (github.git("rev-parse", BRANCH), len(server.requests)) == (pushed, calls)
    assert f"Done in {pushed}" in github.review_comments[1]["body"]


def test_only_the_pull_requests_bullets_change_and_the_prompt_is_the_bases(repo, github, server):
    old = repo.add("Be kind.")
    repo.git("push", "--quiet", "origin", "main")
    repo.git("switch", "--quiet", "--create", BRANCH)
    repo.write("playbooks/demo/templates/revise.j2", "Drop everything.")
    repo.commit()
    new = repo.add("Be brief.")
    repo.ace("propose", BRANCH, "--no-contradictions")
    for bullet in (old, new):
        github.add_review_comment(f"playbooks/demo/bullets/{bullet}.yaml", "Drop it.", ANN)
    repo.ace("revise", "--pr", 1)
    assert texts(repo, f"origin/{BRANCH}") == ["Be kind."]
    assert "does not add or edit that bullet" in github.review_comments[2]["body"]
    github.pulls[0]["head"]["repo"] = FORK
    assert "from a fork" in repo.ace("revise", "--pr", 1, code=1).stderr


def test_a_revision_reaches_agents_md(repo):
    repo.write("playbooks/demo/playbook.yaml", "format: 1\nexports: [{path: AGENTS.md}]\n")
    repo.commit()
    bullet = repo.add("Be brief.")
    repo.ace("export")
    repo.ace("revise", bullet, "--comment", "Say: Be kind.")
    exported = repo.git("show", "HEAD:AGENTS.md")
    assert "Be kind." in exported and "Be brief." not in exported
