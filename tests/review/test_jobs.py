"""What the workflows do with the user's agent, and when GitHub gets in their way."""

from tests.support.forges import LESSONS, github, learned, no_tokens, tickets  # noqa: F401
from tests.support.repo import SETTINGS
from tests.support.reviews import ANN, obey
from tests.support.workflows import publish, run  # noqa: F401

# ruff: noqa: F811

TRAIN = "playbooks/demo/data/train.jsonl"
# The job's time is up as soon as the first lesson is committed.
AGENT = """
import os, signal, subprocess, time

def agent(context, task):
    assert "OPENAI_MODEL" not in os.environ
    if subprocess.check_output(["git", "for-each-ref", "refs/heads/ace"]):
        os.kill(os.getppid(), signal.SIGALRM)  # As the timer of `timeout` does.
        time.sleep(60)
    return "refunds-desk" if "Money owed" in context else "front-desk"
"""


def test_the_nightly_job_runs_the_users_agent_and_keeps_its_work(
    repo, github, server, run, tmp_path
):
    repo.write("playbooks/demo/mine.py", AGENT)
    repo.write("playbooks/demo/requirements.txt", "openai-agents\n")
    repo.write(SETTINGS, "agent: playbooks/demo/mine.py:agent\n")
    repo.write(TRAIN, tickets("refunds", "parcels"))
    publish(repo)
    said = "GitHub Actions is not permitted to create or approve pull requests."
    github.interruptions.append(("POST", 403, {}, {"message": said}))
    run("learn", code=1)
    assert "demo ran out of time" in run.log and "Settings > Actions > General" in run.log
    assert "install -r playbooks/demo/requirements.txt" in (tmp_path / "installed").read_text()
    asked = len(server.requests)

    repo.write(TRAIN, tickets("refunds"))
    publish(repo)
    run("learn")
    assert (len(server.requests), server.prompts("generator")) == (asked, [])
    assert [pull["title"] for pull in github.pulls] == ["Playbook demo: 1 bullet added"]
    assert len(github.git("branch", "--list", "ace/*").split()) == 1


def test_a_closed_pull_requests_branch_is_not_taken_up_again(repo, github):
    branch = "ace/demo/nightly-20260101-000000"
    learned(repo, branch, "Be brief.")
    repo.git("push", "--quiet", "origin", branch)
    assert repo.ace("ci", "branch", "learn").stdout.strip() == branch
    github.add_pull(branch)["state"] = "closed"
    assert repo.ace("ci", "branch", "learn").stdout.strip() != branch


def test_the_review_job_passes_at_once_if_no_playbook_changes(repo, github, run, tmp_path):
    publish(repo)
    repo.git("switch", "--quiet", "--create", "topic")
    repo.write("README.md", "Hello.")
    repo.commit()
    github.add_pull("topic")
    repo.git("push", "--quiet", "origin", "topic")
    assert run("review") == ""
    assert not (tmp_path / "installed").exists()


def test_praise_resolved_threads_and_closed_pull_requests_cost_no_call(repo, github, server):
    obey(server)
    (bullet,) = learned(repo, "ace/demo/run", "Be brief.")
    repo.ace("propose", "ace/demo/run")
    file = f"playbooks/demo/bullets/{bullet}.yaml"
    for text in ("LGTM", "Looks good to me, thanks! 👍🏽"):
        github.add_review_comment(file, text, ANN)
    github.resolved.add(github.add_review_comment(file, "Drop it.", ANN)["id"])
    assert "No comment" in repo.ace("revise", "--pr", 1).stderr

    github.add_review_comment(file, "Good. Say: Be terse.", ANN)
    github.add_review_comment(file, "Say: Be curt.", ANN)
    github.pulls[0]["state"] = "closed"
    assert "is closed" in repo.ace("revise", "--pr", 1).stderr
    assert server.requests == []

    github.pulls[0]["state"] = "open"
    repo.ace("revise", "--pr", 1)
    assert len(server.requests) == 2
    github.requests.clear()
    repo.ace("revise", "--pr", 1)
    assert [path for _, path, _ in github.requests].count("/api/v3/user") == 1
