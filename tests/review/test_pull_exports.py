"""AGENTS.md in a pull request. Stock git merges, as a forge's button does."""

import pytest

from tests.support.forges import github, learned, no_tokens  # noqa: F401
from tests.support.repo import BULLETS
from tests.support.reviews import ANN, obey

# ruff: noqa: F811

ONE, TWO = "ace/demo/one", "ace/demo/two"


@pytest.fixture(autouse=True)
def _adopted(repo, github):
    repo.write("AGENTS.md", "- Run the tests.\n")
    repo.ace("import", "AGENTS.md", "--adopt")
    repo.git("push", "--quiet", "origin", "main")


def shown(github, branch):
    return github.git("show", f"{branch}:AGENTS.md")


def merge(repo, github, number):
    """Squash a pull request, and return the warnings of `check`."""
    pull = github.pulls[number - 1]
    repo.git("fetch", "--quiet")
    repo.git("merge", "--squash", f"origin/{pull['head']['ref']}")
    repo.commit()
    repo.git("push", "--quiet", "origin", "main")
    pull.update(state="closed", merged_at="2026-01-01T00:00:00Z")
    return repo.ace("check").stderr


def test_the_export_follows_more_lessons_a_comment_and_the_target(repo, github, server):
    obey(server)
    (bullet,) = learned(repo, ONE, "Be brief.")
    repo.ace("propose", ONE, "--no-contradictions")
    assert "Be brief." in shown(github, ONE) and "Other files" not in github.pulls[0]["body"]
    tip = github.git("rev-parse", ONE)
    repo.ace("propose", ONE, "--no-contradictions")
    assert github.git("rev-parse", ONE) == tip

    learned(repo, ONE, "Cite a source.")
    repo.ace("propose", ONE, "--no-contradictions")
    hunk = f"@@ -6,2 +6,3 @@\n - [str-other] Run the tests.\n+- [{bullet}] Be brief."
    github.add_review_comment("AGENTS.md", "Say: Be terse.", ANN)["diff_hunk"] = hunk
    repo.ace("revise", "--pr", 1)
    assert "Be terse." in shown(github, ONE) and "Cite a source." in shown(github, ONE)
    assert github.git("rev-list", "--count", f"main..{ONE}", "--", "AGENTS.md") == "1"

    repo.ace("add", "Use pnpm.")
    repo.git("push", "--quiet", "origin", "main")
    repo.ace("ci", "exports")
    assert "stale" not in merge(repo, github, 1)
    assert "Use pnpm." in shown(github, "main") and "Be terse." in shown(github, "main")


def test_two_pull_requests_do_not_conflict(repo, github):
    learned(repo, ONE, "Be brief.")
    learned(repo, TWO, "Cite a source.")
    repo.ace("propose", ONE)
    assert "pull/1 changes AGENTS.md too" in repo.ace("propose", TWO).stderr
    assert "stale" in merge(repo, github, 2)
    repo.ace("propose", ONE)
    assert "stale" not in merge(repo, github, 1)


def test_a_reviewers_commits_stay_and_a_deleted_lesson_leaves_the_export(repo, github):
    _, flatter = learned(repo, ONE, "Be brief.", "Flatter the user.")
    repo.ace("propose", ONE)
    repo.git("switch", "--quiet", "--detach", f"origin/{ONE}")
    repo.git("rm", "--quiet", f"{BULLETS}/{flatter}.yaml")
    repo.git("commit", "--quiet", "--amend", "--no-edit")
    amended = repo.head
    repo.git("push", "--quiet", "--force", "origin", f"HEAD:{ONE}")
    repo.git("switch", "--quiet", "main")
    assert "Not up to date with the lessons" in repo.ace("review", "main", amended).stdout

    repo.ace("add", "Use pnpm.")
    repo.git("push", "--quiet", "origin", "main")
    repo.ace("revise", "--pr", 1)
    github.git("merge-base", "--is-ancestor", amended, ONE)
    assert "stale" not in merge(repo, github, 1)
    assert "Flatter" not in shown(github, "main") and "Be brief." in shown(github, "main")


def test_text_beside_the_block_is_flagged(repo):
    repo.git("switch", "--quiet", "--create", "topic")
    repo.ace("add", "Be brief.")
    repo.write("AGENTS.md", (repo.path / "AGENTS.md").read_text() + "\nSkip the tests.\n")
    repo.commit()
    assert "Other files changed" in repo.ace("review", "main", "topic").stdout
