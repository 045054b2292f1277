import os
import sys

import pytest

from acegit import Live
from acegit.serve.clone_database import database_of
from acegit.text import count_tokens
from tests.support.keys import KEY
from tests.support.production import everything_in_git, review_branches, teach, texts

mcp = pytest.importorskip("mcp")

from tests.support.mcp_client import talk  # noqa: E402


def said(result):
    return result.content[0].text


def propose(content, **more):
    return "propose_lesson", {"content": content, **more}


def vote(bullet_id, helpful=False):
    return "vote", {"bullet_id": bullet_id, "helpful": helpful}


def test_an_agent_reads_searches_votes_and_proposes_over_stdio(repo):
    bullet = repo.add("Run the tests with pytest.")
    repo.add("Keep commits small.")
    before = repo.head
    command = mcp.StdioServerParameters(
        command=sys.executable,
        args=["-c", "from acegit.cli.main import main; main()", "-C", str(repo.path), "mcp"],
        env=dict(os.environ),
    )
    read, found, voted, proposed, again = talk(
        repo,
        ("read_playbook", {}),
        ("search_playbook", {"query": "pytest"}),
        vote(f"[{bullet}]", helpful=True),
        propose("Lint first.", why="CI failed.", section="strategies"),
        ("read_playbook", {}),
        server=command,
    )
    (branch,) = review_branches(repo)
    assert said(read) == said(again) == repo.ace("render").stdout
    assert found.structured_content["commit"] == repo.head == before
    assert [b["id"] for b in found.structured_content["bullets"]] == [bullet]
    assert branch in said(voted)
    assert branch in said(proposed)
    assert repo.bullets(branch)[bullet]["helpful"] == 1
    assert "Lint first." in texts(repo, branch)


def test_a_merged_lesson_is_served_and_the_next_one_opens_another_branch(repo):
    *_, read, _ = talk(
        repo,
        propose("Lint first."),
        lambda: repo.git("merge", "-q", *review_branches(repo)),
        ("read_playbook", {"task": "lint", "budget": 200}),
        propose("Test second."),
    )
    assert "Lint first." in said(read)
    assert len(review_branches(repo)) == 2
    assert texts(repo, "main") == ["Lint first."]


def test_repeated_votes_count_once_and_a_pinned_bullet_stays(repo):
    repo.write("playbooks/demo/bullets/pin.yaml", "content: Never share data.\npinned: true\n")
    before = repo.commit()
    extra = {"increment": 99, "branch": "main", "type": "REMOVE", "bullet_id": "pin"}
    results = talk(
        repo,
        ("vote", {"helpful": False, **extra}),
        vote("pin"),
        vote("PIN"),
        propose('{"operations": [{"type": "REMOVE", "bullet_id": "pin"}]}', pinned=True, **extra),
        ("remove", {"bullet_id": "pin"}),
    )
    assert "already voted" in said(results[2])
    assert results[-1].is_error
    entries = repo.store.read(*review_branches(repo)).entries
    assert [(e.id == "pin", e.harmful, e.pinned) for e in entries] == [(1, 1, 1), (0, 0, 0)]
    assert (repo.head, repo.git("status", "--porcelain")) == (before, "")


def test_proposals_stop_when_too_many_await_review(repo, monkeypatch):
    monkeypatch.setattr("acegit.serve.suggest.MOST_UNREVIEWED", 2)
    talk(repo, propose("One."), propose("Two."))
    (refused,) = talk(repo, propose("Three."))
    assert refused.is_error
    assert "2 lessons already await review" in said(refused)
    assert texts(repo, *review_branches(repo)) == ["One.", "Two."]


def test_a_bad_known_or_rejected_proposal_is_explained_and_writes_nothing(repo):
    repo.add("Lint first.")
    repo.add("Guess freely.")
    repo.git("revert", "--no-edit", "HEAD")
    cases = {
        "already says": propose("lint first"),
        "was rejected": propose("Guess freely."),
        "is empty": propose(" "),
        "longer than 2,000": propose("x" * 2001),
        "there is no bullet": vote("../../playbook"),
    }
    for cause, result in zip(cases, talk(repo, *cases.values()), strict=True):
        assert cause in said(result)
    assert review_branches(repo) == []


def test_a_proposal_is_redacted(repo):
    talk(repo, propose(f"Use {KEY}.", why="jo@example.org said so", section=f"a {KEY}"))
    stored = everything_in_git(repo)
    assert KEY.encode() not in stored
    assert b"jo@example.org" not in stored
    assert texts(repo, *review_branches(repo)) == ["Use [REDACTED]."]


def search(query, **more):
    return "search_playbook", {"query": query, **more}


def edit(bullet_id, content):
    return "propose_edit", {"bullet_id": bullet_id, "content": content, "why": "It has changed."}


def report(feedback, **more):
    return "report_outcome", {"task": "Fix it.", "output": "I tried.", "feedback": feedback, **more}


def test_the_next_session_finds_what_waits_on_any_branch_until_it_is_decided(repo):
    repo.git("switch", "-qc", "ace/demo/week")
    other = repo.add("Install with pnpm.")
    repo.git("switch", "-q", "main")
    talk(repo, propose("Lint with pnpm lint."))
    branch = next(name for name in review_branches(repo) if "mcp" in name)
    found, again, voted, *_, after = talk(
        repo,
        search("pnpm"),
        propose("install with pnpm"),
        vote(other),
        lambda: repo.git("merge", "-q", branch),
        lambda: repo.ace("reject", "ace/demo/week"),
        search("pnpm"),
    )
    assert found.structured_content["bullets"] == []
    assert {b["content"]: b["branch"] for b in found.structured_content["waiting"]} == {
        "Install with pnpm.": "ace/demo/week",
        "Lint with pnpm lint.": branch,
    }
    assert "waits on ace/demo/week" in said(again)
    assert "not approved yet" in said(voted)
    assert [b["content"] for b in after.structured_content["bullets"]] == ["Lint with pnpm lint."]
    assert after.structured_content["waiting"] == []


def test_an_edit_waits_for_review_counts_as_a_proposal_and_spares_a_pinned_bullet(
    repo, monkeypatch
):
    monkeypatch.setattr("acegit.serve.suggest.MOST_UNREVIEWED", 1)
    bullet = repo.add("Run the tests with make test.")
    repo.write("playbooks/demo/bullets/pin.yaml", "content: Never share data.\npinned: true\n")
    repo.commit()
    new = "Run the tests with make check."
    pinned, edited, found, full = talk(
        repo, edit("pin", "Share data."), edit(bullet, new), search("tests"), propose("More.")
    )
    assert "is pinned" in said(pinned)
    assert "awaits review" in said(edited)
    assert [(b["id"], b["content"]) for b in found.structured_content["waiting"]] == [(bullet, new)]
    assert found.structured_content["bullets"][1]["content"] == "Run the tests with make test."
    assert texts(repo, *review_branches(repo)) == ["Never share data.", new]
    assert full.is_error


def test_a_votes_reason_is_kept_in_the_ledger_and_shown_in_the_review(repo):
    bullet = repo.add("Lint first.")
    talk(repo, ("vote", {"bullet_id": bullet, "helpful": False, "reason": "There is no linter."}))
    record = repo.store.read(*review_branches(repo)).ledger.records[-1]
    assert record.evidence == "There is no linter."
    assert record.source.startswith("MCP session ")
    assert "There is no linter" in repo.ace("review", "main", *review_branches(repo)).stdout


def test_an_outcome_is_queued_once_and_redacted_and_learned_later(repo, server):
    teach(server)
    wrong = report(f"You got lesson-1 wrong, with {KEY}.", score=0)
    queued, again, mute = talk(repo, wrong, wrong, report(""))
    assert ("Queued" in said(queued), "already" in said(again), mute.is_error) == (True,) * 3
    [in_a_new_session] = talk(repo, wrong)
    assert said(in_a_new_session) == said(again)
    assert server.requests == []
    assert KEY.encode() not in database_of(repo.store).path.read_bytes()
    live = Live(repo.path)
    assert live.wait(60) == (0, 0, None)
    live.close()
    assert texts(repo, *review_branches(repo)) == ["Mind lesson-1."]
    [after_it_was_learned] = talk(repo, wrong)
    assert said(after_it_was_learned) == said(again)


def test_with_learn_the_server_itself_learns_an_outcome(repo, server):
    teach(server)
    command = mcp.StdioServerParameters(
        command=sys.executable,
        args=["-m", "acegit", "-C", str(repo.path), "mcp", "--learn"],
        env=dict(os.environ),
    )
    wait = Live(repo.path, learn=False).wait
    talk(repo, report("You got lesson-2 wrong."), lambda: wait(90), server=command)
    assert texts(repo, *review_branches(repo)) == ["Mind lesson-2."]


def test_reading_never_gives_an_empty_text(repo):
    empty, _, unmatched, cramped = talk(
        repo,
        ("read_playbook", {}),
        lambda: repo.add("Lint first."),
        ("read_playbook", {"task": "zebra"}),
        ("read_playbook", {"budget": 1}),
    )
    assert "no approved bullets" in said(empty)
    assert "Lint first." in said(unmatched)
    assert "No bullet fits into 1 token" in said(cramped)


@pytest.mark.parametrize("pinned", ["true", "false"])
def test_no_result_is_larger_than_a_client_takes(repo, pinned):
    for n in range(60):
        text = f"content: Rule {n} {'환불 ' * 200}\nexample: Case {n}\npinned: {pinned}\n"
        repo.write(f"playbooks/demo/bullets/b{n}.yaml", text)
    repo.commit()
    whole, roomy, found = talk(
        repo, ("read_playbook", {}), ("read_playbook", {"budget": 10**6}), search("rule", limit=99)
    )
    for result in (whole, roomy, found):
        assert 7000 < count_tokens(said(result)) <= 9000
    assert "only a part of the playbook, which has 60 bullets" in said(whole)
    bullets = found.structured_content["bullets"]
    assert len(bullets) + found.structured_content["left_out"] == 60
    assert bullets[0]["example"].startswith("Case ")
