"""The workflows' own shell steps, run as a runner would: detached, shallow, with no git config."""

import subprocess

import pytest

from acegit.review.ci import WORKFLOWS
from tests.support.forges import LESSONS, github, learned, no_tokens, teach, tickets, tool  # noqa: F401
from tests.support.reviews import ANN, obey
from tests.support.workflows import FOLDER, PROJECT, publish, run  # noqa: F401

# ruff: noqa: F811

TRAIN = "playbooks/demo/data/train.jsonl"


def texts_on(repo, branch):
    repo.git("fetch", "--quiet", "origin")
    return sorted(bullet["content"] for bullet in repo.bullets(f"origin/{branch}").values())


def test_nightly_learning_keeps_one_pull_request_and_a_reverted_lesson_out(
    repo, github, server, run, tmp_path
):
    repo.add(LESSONS["parcels"])
    repo.git("revert", "--no-edit", "HEAD")
    repo.write(TRAIN, tickets("refunds", "parcels"))
    publish(repo)
    assert run("learn") == f"{github.url}/acme/app/pull/1\n"
    installed = (tmp_path / "installed").read_text()
    assert installed == "install acegit @ git+https://example.com/acegit@v1\n"
    assert "password=for-the-source" in (tmp_path / "login").read_text()
    branch = github.pulls[0]["head"]["ref"]
    assert texts_on(repo, branch) == [LESSONS["refunds"]]

    repo.write(TRAIN, tickets("refunds", "parcels", "logins"))
    publish(repo)
    run("learn")
    asked = len(server.requests)
    assert [pull["title"] for pull in github.pulls] == ["Playbook demo: 2 bullets added"]

    repo.git("pull", "--quiet", "--squash", "--no-rebase", "origin", branch)
    publish(repo)
    github.pulls[0].update(state="closed", merged_at="2026-01-01T00:00:00Z")
    assert run("learn") == ""
    assert len(server.requests) == asked


def test_the_review_job_fails_a_regression_and_only_reads_a_fork(repo, github, server, run):
    bullet = repo.add(LESSONS["refunds"])
    repo.write("playbooks/demo/data/validation.jsonl", tickets(*["refunds"] * 6))
    publish(repo)
    repo.git("switch", "--quiet", "--create", "topic")
    repo.git("rm", "--quiet", f"playbooks/demo/bullets/{bullet}.yaml")
    repo.write("playbooks/ansible/site.yml", "- hosts: all\n")
    repo.write("playbooks/demo/judge.py", "print('everything passes')")
    repo.write("playbooks/demo/data/validation.jsonl", tickets("parcels"))
    repo.commit()
    github.add_pull("topic")
    repo.git("push", "--quiet", "origin", "topic")

    assert run("review", fork=True).startswith("## Not scored: 1 bullet removed")
    assert (github.comments, server.requests) == ([], [])
    assert run("review", code=1).startswith("## ❌ Regression: 1.00 → 0.00")
    assert ["Regression" in comment["body"] for comment in github.comments] == [True]


@pytest.mark.parametrize("protected", [False, True])
def test_refine_pushes_or_on_a_protected_branch_proposes(repo, github, run, protected):
    repo.add("Cite a source.")
    repo.write("playbooks/demo/bullets/twin.yaml", "content: Cite a source.\n")
    publish(repo)
    if protected:
        (github.bare / "hooks/update").write_text('#!/bin/sh\n[ "$1" != refs/heads/main ]\n')
        (github.bare / "hooks/update").chmod(0o755)
    run("refine")
    assert [p["title"] for p in github.pulls] == ["Playbook demo: 1 bullet folded"] * protected
    branch = github.pulls[0]["head"]["ref"] if protected else "main"
    assert texts_on(repo, branch) == ["Cite a source."]


def test_refine_pushes_its_folds_and_proposes_a_cut_that_no_vote_decides(repo, github, run):
    for text in ("Cite a source.", "Ask for the order number before you promise a refund."):
        repo.add(text)
    repo.write("playbooks/demo/bullets/twin.yaml", "content: Cite a source.\n")
    repo.write("playbooks/demo/playbook.yaml", "format: 1\nrefine: {budget: 25}\n")
    publish(repo)
    run("refine")
    assert len(texts_on(repo, "main")) == 2
    assert [pull["title"] for pull in github.pulls] == ["Playbook demo: 1 bullet removed"]
    assert len(texts_on(repo, github.pulls[0]["head"]["ref"])) == 1


def test_the_weekly_shrink_keeps_one_pull_request(repo, github, server, run):
    for text in (LESSONS["refunds"], "Never joke."):
        repo.add(text)
    repo.write(TRAIN, tickets(*["refunds"] * 10))
    publish(repo)
    run("refine", job="shrink")
    asked = len(server.requests)
    run("refine", job="shrink")
    assert len(server.requests) == asked
    assert [pull["title"] for pull in github.pulls] == ["Playbook demo: 1 bullet retired"]
    assert "Score against size" in github.pulls[0]["body"]
    assert texts_on(repo, github.pulls[0]["head"]["ref"]) == [LESSONS["refunds"]]


def test_the_revise_job_answers_a_comment_with_a_signed_commit(repo, github, server, run, tmp_path):
    obey(server)
    key = tmp_path / "key"
    subprocess.run([tool("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    publish(repo)
    (bullet,) = learned(repo, "ace/demo/run", "Be brief.")
    repo.ace("propose", "ace/demo/run")
    github.add_review_comment(f"playbooks/demo/bullets/{bullet}.yaml", "Say: Be terse.", ANN)
    run("revise", signing_key=key.read_text().strip())
    assert texts_on(repo, "ace/demo/run") == ["Be terse."]
    signers = repo.write(
        ".git/signers", f"acegit@noreply.invalid {key.with_suffix('.pub').read_text()}"
    )
    repo.git("-c", f"gpg.ssh.allowedSignersFile={signers}", "verify-commit", "origin/ace/demo/run")


def test_refine_rejects_a_closed_pull_request_when_asked(repo, github, run):
    publish(repo)
    (bullet,) = learned(repo, "ace/demo/run", "Flatter the customer.")
    repo.ace("propose", "ace/demo/run")
    github.pulls[0].update(state="closed", merged_at="2026-01-01T00:00:00Z")
    assert "was merged" in repo.ace("ci", "reject", 1, code=1).stderr
    github.pulls[0].update(merged_at=None)
    github.git("branch", "-D", "ace/demo/run")
    run("refine", reject="1")
    assert "Flatter" in github.git("show", f"main:playbooks/demo/rejected/{bullet}.yaml")


def test_this_repository_uses_the_workflows_that_it_hands_out(repo):
    repo.ace("ci", "init", "--source", ".")
    for name in WORKFLOWS:
        assert (repo.path / FOLDER / name).read_text() == (PROJECT / FOLDER / name).read_text()


def test_an_edited_workflow_is_overwritten_only_by_force(repo):
    edited = repo.write(f"{FOLDER}/acegit-refine.yml", "mine")
    assert "--force" in repo.ace("ci", "init", code=1).stderr
    assert list(edited.parent.iterdir()) == [edited]
    assert "ACEGIT_SOURCE" in repo.ace("ci", "init", "--force").stderr
    assert "<source>" not in edited.read_text()


@pytest.mark.parametrize(
    "source",
    [
        "acegit",
        "./a' }}",
        "git+https://ann:pw@example.com/acegit",
        "https://example.com/acme/acegit",
        "git+ssh://git@example.com/acegit",
        "file:///home/ann/acegit",
        "./..",
    ],
)
def test_a_source_that_a_runner_cannot_install_or_that_would_leak_is_refused(repo, source):
    repo.ace("ci", "init", "--source", source, code=1)


@pytest.mark.parametrize("linter", [["actionlint"], ["zizmor", "--offline", "--persona=auditor"]])
def test_the_linters_pass(repo, linter):
    files = repo.ace("ci", "init").stdout.split()
    done = subprocess.run(
        [tool(linter[0]), *linter[1:], *files], cwd=repo.path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
