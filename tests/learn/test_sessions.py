import hashlib
import json
from datetime import UTC, datetime, timedelta

import pytest

from acegit import Playbook
from tests.support.keys import KEY
from tests.support.production import review_branches, texts
from tests.support.session_logs import PNPM, claude_code, codex, cursor, gemini, lines

RULE = "Use pnpm, never npm."


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """The tools' folders are the test's own, never the developer's."""
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "CURSOR_DATA_DIR"):
        monkeypatch.delenv(name, raising=False)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "home"))

    def write(relative, records):
        path = tmp_path / "home" / relative
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(lines(records))
        return path

    return write


@pytest.fixture
def taught(server):
    add = {"type": "ADD", "section": "tools", "content": RULE}
    server.script["reflector"] = lambda _: {"reasoning": "npm.", "key_insight": RULE}
    server.script["curator"] = lambda _: {"reasoning": "", "operations": [add]}
    return server


def listed(repo, *options):
    result = repo.ace("learn", "--dry-run", "--json", *options)
    return [s["source"].split(",")[0] for s in json.loads(result.stdout)["dry_run"]["samples"]]


def test_only_this_repositorys_sessions_are_found(repo, home, server, tmp_path):
    root = repo.path.resolve()
    repo.git("worktree", "add", "-q", str(tmp_path / "tree"))
    repo.git("init", "-q", "vendored")
    folders = {
        "root": root,
        "inside": root / "src" / "gone",
        "tree": tmp_path / "tree",
        "sibling": f"{root}-old",
        "parent": tmp_path,
        "nested": root / "vendored",
    }
    for name, folder in folders.items():
        home(f".claude/projects/any/{name}.jsonl", claude_code(PNPM, name, folder))
        home(f".codex/sessions/2026/03/01/rollout-{name}.jsonl", codex(PNPM, name, folder))
        digest = hashlib.sha256(str(folder).encode()).hexdigest()
        home(f".gemini/tmp/{digest}/chats/session-1.jsonl", gemini(PNPM, name))
        slug = "-".join("".join(c if c.isalnum() else " " for c in str(folder)).split())
        home(f".cursor/projects/{slug}/agent-transcripts/{name}/{name}.jsonl", cursor(PNPM))
    named = home(".gemini/tmp/repo/chats/session-1.jsonl", gemini(PNPM, "inside"))
    (named.parents[1] / ".project_root").write_text(str(folders["inside"]))
    moved = [*claude_code(PNPM[:1], "moved", root), *claude_code(PNPM, "moved", f"{root}-old")]
    home(".claude/projects/any/moved.jsonl", moved)
    tools = ("Claude Code", "Codex", "Gemini CLI", "Cursor")
    expected = {f"{tool} session {name}" for tool in tools for name in ("root", "inside", "tree")}
    assert set(listed(repo, "--sessions")) == expected - {"Cursor session inside"}


def test_the_tools_variables_and_since_are_followed(repo, home, server, monkeypatch):
    recent = (datetime.now(UTC) - timedelta(days=2)).isoformat()
    old = home("c/projects/any/old.jsonl", claude_code(PNPM, "old", repo.path, "2020-01-01T10:00Z"))
    new = home("x/archived_sessions/new.jsonl", codex(PNPM, "new", repo.path, recent))
    assert "found no session" in repo.ace("learn", "--sessions").stderr
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(old.parents[2]))
    monkeypatch.setenv("CODEX_HOME", str(new.parents[1]))
    both = ["Claude Code session old", "Codex session new"]
    assert listed(repo, "--sessions") == listed(repo, "--sessions", "--since", "2019-12-30") == both
    assert listed(repo, "--sessions", "--since", "7d") == both[1:]
    assert listed(repo, "--sessions", "--since", "12h") == []
    assert listed(repo, old.parents[3], "--since", "1w") == both[1:]
    for wrong in ("soon", "7", "9" * 30 + "d"):
        assert "--since takes" in repo.ace("learn", "--sessions", "--since", wrong, code=2).stderr
    assert "--sessions" in repo.ace("learn", code=2).stderr


def test_a_dry_run_shows_the_text_and_the_address_and_sends_nothing(repo, home, server):
    steps = [*PNPM[:3], ("user", f"No, use pnpm with {KEY}")]
    home(".claude/projects/any/a.jsonl", claude_code(steps, "a", repo.path))
    repo.write("tasks.jsonl", '{"question": "2 + 2?", "answer": "4"}\n')
    shown = repo.ace("learn", "tasks.jsonl", "--sessions", "--dry-run", "--model", "m").stdout
    assert "Task: 2 + 2?" in shown
    assert "No, use pnpm with [REDACTED]" in shown
    assert f"m at {server.url} (generator, reflector, curator)" in shown
    listing = Playbook(repo.path).learn(sessions=True, dry_run=True).dry_run
    assert listing.tokens == listing.samples[0].tokens > 0
    assert server.requests == review_branches(repo) == []


def test_a_session_that_grows_teaches_only_its_new_part(repo, home, taught):
    home(".claude/projects/any/a.jsonl", claude_code(PNPM, "a", repo.path))
    repo.ace("learn", "--sessions")
    taught.requests.clear()
    more = [("agent", "Added it."), ("user", f"Don't commit {KEY}.")]
    home(".claude/projects/any/a.jsonl", claude_code([*PNPM, *more], "a", repo.path))
    assert len(listed(repo, "--sessions")) == 1
    run = Playbook(repo.path).learn(sessions=True, since="2020-01-01")
    assert (run.learned, run.finished, review_branches(repo)) == (1, 2, [run.branch])
    assert all("Don't commit [REDACTED]" in prompt for prompt in taught.prompts("reflector"))
    assert KEY not in json.dumps(taught.requests)
    assert listed(repo, "--sessions") == []


def test_one_correction_in_five_sessions_is_one_bullet_with_five_sources(repo, home, taught):
    for name in "abcde":
        home(f".claude/projects/any/{name}.jsonl", claude_code(PNPM, name, repo.path))
    repo.ace("learn", "--sessions", "--branch", "week", "--batch", "3")
    assert texts(repo, "week") == [RULE]
    repo.ace("merge", "week", "--squash")
    why = repo.ace("why", *repo.bullets()).stdout
    assert all(f"Claude Code session {name}" in why for name in "abcde")


def test_a_folder_and_stdin_are_read_and_a_calm_session_costs_no_call(repo, server):
    repo.write("logs/a/one.jsonl", lines(codex(PNPM)))
    repo.write("logs/notes.md", "Not data.")
    assert listed(repo, "logs", "logs/a/one.jsonl") == ["Codex session s1"]
    assert "notes.md" in repo.ace("learn", "logs", "--dry-run").stderr
    calm = repo.ace("learn", "-", stdin=lines(claude_code(PNPM[:3])))
    assert "nothing in this Claude Code session" in calm.stderr
    assert server.requests == review_branches(repo) == []


MILD = "The lock file has two versions of it now."
TALK = [*PNPM[:3], ("user", MILD), ("agent", "Fixed."), ("user", "No rush. Never mind the docs.")]


def test_the_model_says_what_is_a_correction_and_is_asked_once(repo, home, taught):
    taught.script["correction"] = lambda prompt: {"kind": "bug" if MILD in prompt else "reply"}
    steps = [*TALK, ("agent", "Anything else?"), ("user", "No, stop here.")]
    home(".claude/projects/any/a.jsonl", claude_code(steps, "a", repo.path))
    shown = repo.ace("learn", "--sessions", "--dry-run").stdout
    assert "(3 calls, about " in shown
    assert MILD in shown
    run = Playbook(repo.path).learn(sessions=True)
    [reflected] = taught.prompts("reflector")
    assert f"said: {MILD}" in reflected
    assert run.usage.calls == len(taught.requests)
    assert Playbook(repo.path).learn(sessions=True).learned == 0
    assert len(taught.prompts("correction")) == 3


def test_wording_decides_where_the_model_gives_no_verdict(repo, home, taught):
    taught.script["correction"] = lambda _: {"kind": "sonnet"}
    steps = [*PNPM, ("agent", "Done."), ("user", "Thanks, now commit it.")]
    home(".claude/projects/any/a.jsonl", claude_code(steps, "a", repo.path))
    run = Playbook(repo.path).learn(sessions=True)
    assert run.learned == 1
    assert any("no verdict on 2 messages" in notice for notice in run.notices)


def test_the_questions_count_towards_the_limit_and_leave_other_projects_out(repo, home, taught):
    home(".claude/projects/any/a.jsonl", claude_code(TALK, "a", repo.path))
    elsewhere = [*PNPM[:3], ("user", "Another client's secret.")]
    moved = [*claude_code(PNPM[:1], "b", repo.path), *claude_code(elsewhere, "b", "/elsewhere")]
    home(".claude/projects/any/b.jsonl", moved)
    Playbook(repo.path).learn(sessions=True, max_calls=1)
    assert len(taught.requests) == 1
    assert Playbook(repo.path).learn(sessions=True).learned == 2
    assert len(taught.prompts("correction")) == 2
    assert "Another client" not in json.dumps(taught.requests)
