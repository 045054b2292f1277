"""A team's week, on a real forge. The models are scripted: this shows plumbing, not learning."""

import base64
import re
import time
from types import SimpleNamespace
from urllib.request import urlopen

from tests.support.forges import LESSONS, api, gitea, learned, log_in, no_tokens, teach, tickets  # noqa: F401
from tests.support.reviews import obey

# ruff: noqa: F811


def texts(repo, rev="HEAD"):
    return sorted(bullet["content"] for bullet in repo.bullets(rev).values())


def id_of(repo, text, rev="HEAD"):
    return next(i for i, bullet in repo.bullets(rev).items() if bullet["content"] == text)


def test_two_branches_are_reviewed_merged_refined_and_rolled_back(repo, api, server, tmp_path):
    teach(server, LESSONS)
    veteran = repo.add("Read the whole ticket.")
    repo.git("push", "--quiet")

    def learn(branch, *words):
        (tmp_path / "data.jsonl").write_text(tickets(*words))
        return repo.ace("learn", tmp_path / "data.jsonl", "--branch", branch)

    learn("ace/demo/monday", "refunds", "parcels", "invoices")
    learn("ace/demo/tuesday", "logins", "refunds")
    (tmp_path / "held-out.jsonl").write_text(tickets(*["refunds", "parcels", "logins"] * 4))
    for number, day in enumerate(["monday", "tuesday"], 1):
        proposed = repo.ace("propose", f"ace/demo/{day}", "--data", tmp_path / "held-out.jsonl")
        assert proposed.stdout.endswith(f"/pulls/{number}\n")
    assert api("GET", "/pulls/1")["title"] == "Playbook demo: 3 bullets added; score 0.00 → 0.67"

    # A reviewer deletes a bullet on the forge, and the review follows.
    parcels = id_of(repo, LESSONS["parcels"], "ace/demo/monday")
    file = f"/contents/playbooks/demo/bullets/{parcels}.yaml"
    blob = api("GET", f"{file}?ref=ace/demo/monday")
    assert b"deliveries" in base64.b64decode(blob["content"])
    api("DELETE", file, {"branch": "ace/demo/monday", "sha": blob["sha"]})
    repo.ace("propose", "ace/demo/monday")
    assert api("GET", "/pulls/1")["title"] == "Playbook demo: 2 bullets added, 1 turned down"
    assert len(api("GET", "/pulls")) == 2

    # The squash is the hard case: main's history never holds the deleted file.
    api("POST", "/pulls/2/merge", {"Do": "merge"})
    api("POST", "/pulls/1/merge", {"Do": "squash", "delete_branch_after_merge": True})
    repo.git("pull", "--quiet", "--ff-only")
    assert repo.bullets()[veteran]["helpful"] == 5
    assert texts(repo).count(LESSONS["refunds"]) == 2

    repo.ace("refine")
    kept = ["Read the whole ticket.", *(LESSONS[w] for w in ("refunds", "logins", "invoices"))]
    assert texts(repo) == sorted(kept)
    assert repo.bullets()[veteran]["helpful"] == 5

    logins = f"playbooks/demo/bullets/{id_of(repo, LESSONS['logins'])}.yaml"
    repo.git("revert", "--no-edit", repo.git("log", "--format=%H", "--diff-filter=A", "--", logins))
    kept.remove(LESSONS["logins"])
    assert texts(repo) == sorted(kept)
    assert repo.bullets()[veteran]["helpful"] == 4
    repo.git("push", "--quiet")

    # The Curator offers both lessons again, and neither lands.
    asked = len(server.prompts("curator"))
    learn("ace/demo/friday", "parcels", "logins")
    assert len(server.prompts("curator")) > asked
    assert texts(repo, "ace/demo/friday") == sorted(kept)


def test_a_closed_pull_request_becomes_rejections_after_its_branch_is_gone(repo, api, monkeypatch):
    monkeypatch.delenv("GITEA_TOKEN")
    learned(repo, "ace/demo/run", "Flatter the customer.")
    repo.ace("propose", "ace/demo/run")
    assert "is still open" in repo.ace("ci", "reject", 1, code=1).stderr
    api("PATCH", "/pulls/1", {"state": "closed"})
    repo.git("push", "--quiet", "origin", ":ace/demo/run")
    repo.git("branch", "--quiet", "-D", "ace/demo/run")
    repo.ace("ci", "reject", 1)
    repo.apply({"type": "ADD", "section": "strategies", "content": "Flatter the customer."})
    assert texts(repo) == []


def test_a_first_push_that_gitea_has_not_noted_yet_is_waited_for(
    repo, api, gitea, tmp_path, monkeypatch
):
    learned(repo, "ace/demo/run", "Read the whole ticket.")
    repo.ace("propose", "ace/demo/run")
    waits = []

    def sleep(seconds):
        waits.append(seconds)
        gitea.take_for_empty(tmp_path.name, False)

    monkeypatch.setattr("acegit.review.forge.client.time", SimpleNamespace(sleep=sleep))
    # The queue may still hold the pushes, and would then put the mark right by itself.
    deadline = time.monotonic() + 60
    while not waits and time.monotonic() < deadline:
        gitea.take_for_empty(tmp_path.name, True)
        assert repo.ace("propose", "ace/demo/run").stdout.endswith("/pulls/1\n")
    assert waits == [1]


def test_model_text_does_nothing_on_the_forge(repo, api):
    api("POST", "/issues", {"title": "Unrelated"})
    text = "Ask @acme; fixes #1 [skip ci] <h1>Big</h1> ![x](https://example.com/x.png) :tada:"
    learned(repo, "ace/demo/run", text)
    repo.ace("propose", "ace/demo/run")
    for _ in range(2):
        repo.ace("review", "main", "ace/demo/run", "--comment", 2)
    (comment,) = api("GET", "/issues/2/comments")
    with urlopen(comment["html_url"]) as page:
        shown = re.findall("<li>(Ask .*?)<sub>", page.read().decode())
    assert len(shown) == 2
    assert all("<" not in line and "&lt;h1&gt;Big" in line for line in shown)
    description = api("GET", "/pulls/2")["body"]
    api("POST", "/pulls/2/merge", {"Do": "squash", "MergeMessageField": description})
    assert api("GET", "/issues/1")["state"] == "open"
    assert api("GET", "/issues/1/timeline") in (None, [])


def test_writers_comments_change_the_lessons_and_are_answered_once(repo, api, gitea, server):
    obey(server)
    ids = learned(repo, "ace/demo/run", "Be brief.", "Flatter the customer.", "Cite a source.")
    repo.ace("propose", "ace/demo/run")
    for user in ("ann", "bob"):
        gitea.new_user(user)
    api("PUT", "/collaborators/ann", {"permission": "write"})
    said = [("ann", "Say: Use two sentences."), ("ann", "Drop it."), ("bob", "Drop it.")]
    for bullet, (user, body) in zip(ids, said, strict=True):
        comment = {"path": f"playbooks/demo/bullets/{bullet}.yaml", "body": body, "new_position": 2}
        api("POST", "/pulls/1/reviews", {"event": "COMMENT", "comments": [comment]}, sudo=user)

    def replies():
        ours = (r["id"] for r in api("GET", "/pulls/1/reviews") if r["user"]["login"] == "acme")
        return [c for key in ours for c in api("GET", f"/pulls/1/reviews/{key}/comments")]

    assert "bob may not write here" in repo.ace("revise", "--pr", 1).stderr
    repo.git("fetch", "--quiet")
    assert texts(repo, "origin/ace/demo/run") == ["Cite a source.", "Use two sentences."]
    commits = repo.git("rev-list", "--reverse", "ace/demo/run..origin/ace/demo/run").split()
    for reply, bullet, commit in zip(replies(), ids[:2], commits, strict=True):
        assert (bullet in reply["path"], reply["position"]) == (True, 2)
        assert f"Done in {commit}" in reply["body"]
    assert "No comment" in repo.ace("revise", "--pr", 1).stderr
    assert (len(server.prompts("curator")), len(replies())) == (2, 2)
