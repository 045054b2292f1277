import asyncio
import re
import subprocess
from pathlib import Path

import pytest

from acegit.errors import AcegitError
from acegit.serve.live import Live
from tests.support.repo import Repo


def test_the_context_is_what_render_prints_and_names_its_commit(repo):
    repo.add("Check the date.")
    live = Live(repo.path)
    assert live.context() == (repo.ace("render").stdout, repo.head)
    assert f"{live.context()}" == live.context().text
    assert asyncio.run(live.acontext()) == live.context()


@pytest.mark.parametrize("kind", ["tag", "annotated tag", "branch", "symbolic"])
def test_a_moved_ref_is_seen_forwards_and_back_whether_packed_or_loose(repo, kind):
    first = repo.head
    repo.add("Check the date.")
    second = repo.head
    move = {
        "tag": ("tag", "-f", "production"),
        "annotated tag": ("tag", "-fam", "Release", "production"),
        "branch": ("branch", "-f", "production"),
        "symbolic": ("branch", "-f", "release"),
    }[kind]
    repo.git(*move, first)
    if kind == "symbolic":
        repo.git("symbolic-ref", "refs/heads/production", "refs/heads/release")
    live = Live(repo.path, rev="production")
    assert live.context().commit == first
    for commit, pack in ((second, False), (first, True), (second, True), (first, False)):
        repo.git(*move, commit)
        if pack:
            repo.git("pack-refs", "--all")
        assert live.context().commit == commit
        assert ("Check the date." in live.context().text) == (commit == second)


def test_a_linked_work_tree_follows_its_own_head(repo, tmp_path):
    repo.git("worktree", "add", "-q", "-b", "side", str(tmp_path / "side"))
    side, live = Repo(tmp_path / "side"), Live(tmp_path / "side")
    repo.add("Only on main.")
    side.add("Only on the side.")
    assert live.context().commit == side.head
    side.git("checkout", "-q", "--detach", "main")
    assert live.context().commit == repo.head


def test_a_fetch_moves_a_bare_clone_and_a_remote_branch(repo, tmp_path):
    repo.git("clone", "-q", "--mirror", ".", str(tmp_path / "bare"))
    repo.git("clone", "-q", ".", str(tmp_path / "clone"))
    lives = [Live(tmp_path / "bare"), Live(tmp_path / "clone", rev="origin/main")]
    repo.add("Check the date.")
    for name in ("bare", "clone"):
        Repo(tmp_path / name).git("fetch", "-q")
    assert [live.context().commit for live in lives] == [repo.head] * 2


def test_an_unmoved_ref_starts_no_process(repo, monkeypatch):
    live, head = Live(repo.path), repo.head
    monkeypatch.delattr(subprocess.Popen, "_execute_child")
    assert live.context().commit == live.context("date", budget=100).commit == head


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("templates/context.j2", "{% for"),
        ("bullets/bad.yaml", "content: ["),
        ("playbook.yaml", "["),
    ],
)
def test_the_last_good_context_outlives_a_broken_commit(repo, caplog, path, text):
    repo.add("Check the date.")
    live = Live(repo.path)
    good = live.context()
    repo.write(f"playbooks/demo/{path}", text)
    repo.commit()
    assert live.context() == live.context() == good
    (warning,) = caplog.messages
    assert f"still serving {good.commit[:12]}" in warning
    assert path in warning
    with pytest.raises(AcegitError, match=path):
        Live(repo.path)
    repo.git("revert", "--no-edit", "HEAD")
    assert live.context() == (good.text, repo.head)


def test_the_last_good_context_outlives_a_deleted_ref_or_playbook(repo):
    repo.git("tag", "production")
    by_tag, by_head, good = Live(repo.path, rev="production"), Live(repo.path), repo.head
    repo.git("tag", "-d", "production")
    repo.git("rm", "-rq", "playbooks")
    repo.commit()
    assert by_tag.context().commit == by_head.context().commit == good


def test_a_task_gets_every_bullet_until_they_are_too_many(repo):
    repo.add("Refunds take five days.")
    repo.add("Parcels go by sea.")
    assert "Parcels" in Live(repo.path).context("refunds").text
    for n in range(3):
        repo.add(f"Filler{n}" + " filler" * 4_000)
    text = asyncio.run(Live(repo.path).acontext("refunds")).text
    assert "five days" in text
    assert "Parcels" not in text


def release_commands():
    """The shell blocks of the guide's section on releases, in order."""
    page = Path(__file__).parents[2] / "docs/guides/live-on-a-clone.md"
    guide = page.read_text(encoding="utf-8")
    section = guide.partition("## Release and roll back")[2].partition("\n## ")[0]
    return re.findall(r"(?s)```sh\n(.*?)```", section)


def shell(commands, clone):
    subprocess.run(["bash", "-ec", commands], cwd=clone.path, check=True, capture_output=True)


@pytest.fixture
def deployed(repo, tmp_path):
    """A server's clone of the origin to which `repo` has pushed its first release."""
    repo.git("clone", "-q", "--bare", ".", str(tmp_path / "origin"))
    repo.git("remote", "add", "origin", str(tmp_path / "origin"))
    shell(release_commands()[0], repo)
    repo.git("clone", "-q", str(tmp_path / "origin"), str(tmp_path / "server"))
    return Repo(tmp_path / "server")


def test_the_guides_release_and_rollback_reach_a_running_server(repo, deployed, caplog):
    release, set_up, fetch, roll_back = release_commands()
    shell(set_up, deployed)
    live = Live(deployed.path, rev="production")
    first = repo.head
    repo.add("Check the date.")
    shell(release, repo)
    assert live.context().commit == first
    shell(fetch, deployed)
    assert live.context() == (repo.ace("render").stdout, repo.head)
    shell(roll_back, repo)
    shell(fetch, deployed)
    assert live.context().commit == first
    assert caplog.messages == []


def test_a_server_that_would_miss_releases_says_so(deployed, caplog):
    Live(deployed.path, rev="origin/main")
    assert caplog.messages == []
    Live(deployed.path, rev="production")
    [warning] = caplog.messages
    assert release_commands()[1].strip() in warning
