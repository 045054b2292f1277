"""From session logs to a current AGENTS.md, on a real forge. The model is scripted."""

from datetime import UTC, datetime

import pytest

from tests.support import session_logs as logs
from tests.support.forges import api, gitea, github, no_tokens  # noqa: F401
from tests.support.workflows import publish, run  # noqa: F401

# ruff: noqa: F811

LESSON = "Install packages with pnpm, never with npm."


@pytest.fixture
def adopted(repo):
    repo.write("AGENTS.md", "# AGENTS.md\n\n## Tests\n\n- Run the tests before a commit.\n")
    repo.ace("import", "AGENTS.md", "--adopt")
    return repo


def test_a_correction_reaches_agents_md_and_leaves_it_with_a_revert(
    adopted, api, server, tmp_path, monkeypatch
):
    repo, now = adopted, datetime.now(UTC).isoformat()
    for variable in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "CURSOR_DATA_DIR"):
        monkeypatch.setenv(variable, str(tmp_path / variable))
    log = tmp_path / "CLAUDE_CONFIG_DIR/projects/shop/s1.jsonl"
    log.parent.mkdir(parents=True)
    log.write_bytes(logs.lines(logs.claude_code(logs.PNPM, folder=repo.path, time=now)))
    add = {"type": "ADD", "section": "Packages", "content": LESSON}
    server.script.update(
        reflector=lambda _: {"reasoning": "It ran npm.", "key_insight": LESSON, "bullet_tags": []},
        curator=lambda _: {"reasoning": "", "operations": [add]},
    )

    def on_the_forge():
        repo.git("push", "--quiet")
        repo.git("fetch", "--quiet", "origin", "main")
        return repo.git("show", "FETCH_HEAD:AGENTS.md")

    before = on_the_forge()
    repo.ace("learn", "--sessions", "--since", "7d", "--branch", "week")
    assert "we use pnpm here" in server.prompts("reflector")[0]
    repo.ace("propose", "week")
    assert "`AGENTS.md` gains 1 bullet" in api("GET", "/pulls/1")["body"]
    assert repo.git("diff", "main", "week", "--", "AGENTS.md") == ""

    api("POST", "/pulls/1/merge", {"Do": "merge"})
    repo.git("pull", "--quiet", "--ff-only")
    assert LESSON in on_the_forge() and "stale" not in repo.ace("check").stderr

    lesson = repo.git("log", "--format=%H", "--no-merges", "--grep=^Ace-Added: pac-")
    repo.git("revert", "--no-edit", lesson)
    assert "AGENTS.md is stale" in repo.ace("check").stderr
    repo.ace("export")
    assert on_the_forge() == before and "stale" not in repo.ace("check").stderr


@pytest.mark.parametrize("protected", [False, True])
def test_the_refine_workflow_refreshes_after_a_revert(adopted, github, run, protected):
    repo = adopted
    repo.add(LESSON)
    repo.ace("export")
    repo.git("revert", "--no-edit", "HEAD^")
    publish(repo)
    if protected:
        (github.bare / "hooks/update").write_text('#!/bin/sh\n[ "$1" != refs/heads/main ]\n')
        (github.bare / "hooks/update").chmod(0o755)
    assert LESSON in github.git("show", "main:AGENTS.md")
    run("refine")
    branch = github.pulls[0]["head"]["ref"] if protected else "main"
    assert LESSON not in github.git("show", f"{branch}:AGENTS.md")
