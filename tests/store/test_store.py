"""Promises 1 to 4, against stock git."""

import shutil
import subprocess
import sys

import pytest

from acegit import AcegitError, Playbook
from acegit.playbook.apply import apply_delta
from acegit.playbook.change import Change
from acegit.playbook.delta import Add, Delta
from acegit.store.store import Store
from tests.support.deltas import add, delta, vote
from tests.support.repo import BULLETS, Repo, counts


def test_stock_revert_keeps_later_votes(repo):
    old = repo.add("Old")
    commit = repo.apply(add("New"), vote(old, "harmful"))
    new = next(i for i in repo.bullets() if i != old)
    for _ in range(3):
        repo.apply(vote(old), vote(new))
    repo.git("revert", "--no-edit", commit)
    assert counts(repo) == {"Old": (3, 0)}


@pytest.mark.parametrize("how", [("merge", "--no-edit"), ("rebase",)])
def test_branches_join_with_stock_git_and_lose_no_vote(repo, how):
    shared = repo.add("Shared")
    repo.git("checkout", "-qb", "side")
    repo.apply(add("Side", "a new section"), vote(shared))
    repo.git("checkout", "-q", "main")
    repo.apply(add("Main"), vote(shared), vote(shared, "harmful", 2))
    repo.git(*how, "side")
    assert counts(repo) == {"Shared": (2, 2), "Side": (0, 0), "Main": (0, 0)}


def test_rejecting_the_last_bullet_does_not_move_a_branchs_new_bullets(repo):
    only = repo.add("A lesson that is long enough to look like a rename.\n" * 5 + "End.")
    repo.git("checkout", "-qb", "side")
    repo.add("Side")
    repo.git("checkout", "-q", "main")
    repo.ace("revert", only)
    repo.git("merge", "--no-edit", "side")
    assert counts(repo) == {"Side": (0, 0)}


def test_every_kind_of_clone_renders_the_same_bytes(repo, tmp_path):
    first = repo.add("첫째 줄\nsecond line", "전략")
    repo.apply(vote(first), add("Another"))
    repo.git("tag", "-a", "v1", "-m", "v1")
    expected = repo.ace("render").stdout_bytes
    assert (
        f"## 전략\n[{first}] helpful=1 harmful=0 :: 첫째 줄\n\tsecond line\n".encode() in expected
    )
    for name, options in {
        "bare": ["--bare"],
        "shallow": ["--depth=1"],
        "crlf": ["--config=core.autocrlf=true"],
    }.items():
        repo.git("clone", "-q", *options, repo.path.as_uri(), str(tmp_path / name))
        assert Repo(tmp_path / name).ace("render").stdout_bytes == expected
    repo.add("Later")
    assert repo.ace("render", "--rev", "v1").stdout_bytes == expected


def test_a_damaged_or_missing_cache_changes_nothing(repo):
    repo.vote(repo.add("One"))
    expected = repo.ace("render").stdout
    files = list((repo.path / ".git/acegit").glob("cache-*/demo/*"))
    assert files
    for file in files:
        file.write_bytes(file.read_bytes().replace(b"One", b"Two")[:-1])
    assert repo.ace("render").stdout == expected
    shutil.rmtree(repo.path / ".git/acegit")
    assert repo.ace("render").stdout == expected


def test_staged_and_unstaged_work_is_left_alone(repo):
    mine = repo.add("Mine")
    repo.write("app.py", "staged\n")
    repo.git("add", "app.py")
    repo.write("app.py", "unstaged\n")
    repo.write(f"{BULLETS}/{mine}.yaml", "content: Half edited\n")
    repo.git("config", "merge.autoStash", "true")
    before = repo.git("status", "--porcelain"), repo.git("diff"), repo.git("diff", "--cached")
    repo.apply(add("Theirs"), vote(mine))
    assert before == (
        repo.git("status", "--porcelain"),
        repo.git("diff"),
        repo.git("diff", "--cached"),
    )
    assert "app.py" not in repo.git("show", "--stat")
    shown = repo.ace("render")
    assert "uncommitted" in shown.stderr and "Half edited" not in shown.stdout


def test_a_delta_that_would_overwrite_an_edit_is_refused_whole(repo):
    mine = repo.add("Mine")
    file = repo.write(f"{BULLETS}/{mine}.yaml", "content: Half edited\n")
    head = repo.head
    update = {"type": "UPDATE", "bullet_id": mine, "content": "Theirs"}
    assert mine in repo.ace("apply", "-", stdin=delta(add("New"), update), code=1).stderr
    assert (repo.head, file.read_text()) == (head, "content: Half edited\n")
    assert list(file.parent.iterdir()) == [file]


def test_init_in_an_unborn_repository_keeps_what_is_staged(tmp_path):
    repo = Repo(tmp_path)
    repo.git("init", "-q", "-b", "trunk")
    repo.write("app.py", "x\n")
    repo.git("add", "app.py")
    repo.ace("init", "demo")
    assert repo.git("status", "--porcelain") == "A  app.py"
    assert repo.git("branch", "--show-current") == "trunk"
    assert "already exists" in repo.ace("init", "demo", code=1).stderr


@pytest.mark.parametrize("work", ["merge", "rebase"])
def test_a_write_is_refused_while_git_is_busy(repo, work):
    for branch, text in (("side", "a"), ("other", "b")):
        repo.git("checkout", "-qb", branch, "main")
        repo.write("file", text)
        repo.commit()
    assert subprocess.run(["git", work, "side"], cwd=repo.path, capture_output=True).returncode
    assert work in repo.ace("apply", "-", stdin=delta(add("New")), code=1).stderr
    with pytest.raises(AcegitError, match=work):
        repo.store.write(lambda *_: Change("Nothing"), "other")


def test_a_branch_in_a_linked_work_tree_is_advanced_there(repo, tmp_path):
    repo.git("worktree", "add", "-q", "-b", "side", str(tmp_path / "linked"))
    repo.store.write(lambda *_: Change("Note", files={"note.txt": b"hi"}), "side")
    linked = Repo(tmp_path / "linked")
    assert (linked.path / "playbooks/demo/note.txt").read_text() == "hi"
    linked.add("From the linked tree")
    assert (linked.git("status", "--porcelain"), repo.bullets()) == ("", {})


def test_a_write_starts_again_when_stock_git_moves_the_branch(repo):
    seen = []

    def plan(book, stamp):
        if not seen:
            repo.git("commit", "-q", "--allow-empty", "-m", "Sneaked in")
        seen.append(book.commit)
        return Change("Mine", files={"note.txt": b"hi"})

    repo.store.write(plan)
    assert repo.git("log", "-2", "--format=%s").split("\n") == ["Mine", "Sneaked in"]
    assert len(seen) == 2


def test_a_lock_that_a_crash_left_on_a_run_branch_is_cleared(repo, monkeypatch):
    monkeypatch.setattr("acegit.store.git.refs._LOCK_PATIENCE", 0)
    repo.write(".git/refs/heads/ace/demo/run.lock", "")
    landed = repo.store.write(lambda *_: Change("Resumed"), "ace/demo/run")
    assert repo.git("rev-parse", "ace/demo/run") == landed.commit


@pytest.mark.parametrize(
    "setup",
    [
        ("checkout", "-q", "--detach"),
        ("config", "core.autocrlf", "true"),
        ("update-index", "--index-version", "4"),
        ("config", "core.splitIndex", "true"),
        ("config", "merge.ff", "false"),
        ("config", "merge.verifySignatures", "true"),
        ("config", "branch.main.mergeOptions", "--squash"),
    ],
)
def test_common_git_setups_work(repo, setup):
    repo.git(*setup)
    repo.vote(repo.add("One\ntwo"))
    assert counts(repo) == {"One\ntwo": (1, 0)}
    assert repo.git("status", "--porcelain") == ""


def test_sha256_and_no_identity(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "none"))
    repo = Repo(tmp_path)
    repo.git("init", "-q", "--object-format=sha256")
    repo.ace("init", "demo")
    repo.ace("revert", repo.add("Gone"))
    repo.add("Kept")
    assert (len(repo.head), counts(repo)) == (64, {"Kept": (0, 0)})


@pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="needs ssh-keygen")
def test_commits_are_signed_if_the_config_says_so(repo, tmp_path):
    subprocess.run(
        ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / "k"], check=True
    )
    repo.git("config", "gpg.format", "ssh")
    repo.git("config", "user.signingKey", str(tmp_path / "k"))
    repo.git("config", "commit.gpgSign", "true")
    repo.add("Signed")
    assert "BEGIN SSH SIGNATURE" in repo.git("cat-file", "commit", "HEAD")


def test_another_repositorys_hook_variables_are_not_followed(repo, tmp_path, monkeypatch):
    other = Repo(tmp_path / "other")
    other.ace("init", "other")
    head = other.head
    with monkeypatch.context() as patch:
        patch.setenv("GIT_DIR", str(other.path / ".git"))
        patch.setenv("GIT_INDEX_FILE", str(other.path / ".git/index"))
        Playbook.open(repo.path).apply({"operations": [add("Here")]})
    assert (counts(repo), other.head) == ({"Here": (0, 0)}, head)
    assert repo.git("status", "--porcelain") == other.git("status", "--porcelain") == ""


def test_sixteen_writers_lose_nothing(repo):
    shared = repo.add("Shared")
    command = [sys.executable, "-m", "acegit", "-C", repo.path, "apply"]
    files = [repo.write(f"../{n}.json", delta(add(f"Lesson {n}"), vote(shared))) for n in range(16)]
    writers = [subprocess.Popen([*command, file], stdout=subprocess.DEVNULL) for file in files]
    assert [writer.wait() for writer in writers] == [0] * 16
    assert counts(repo) == {"Shared": (16, 0)} | {f"Lesson {n}": (0, 0) for n in range(16)}
    assert repo.git("status", "--porcelain") == repo.git("fsck", "--strict") == ""


def test_a_revision_is_never_taken_for_an_option(repo):
    assert "no branch, tag or commit" in repo.ace("render", "--rev=--output=x", code=1).stderr
    with pytest.raises(AcegitError, match="not a valid branch"):
        repo.store.write(lambda *_: Change("x"), "-d")


def test_several_playbooks_need_a_choice(repo):
    repo.ace("init", "second")
    assert "demo, second" in repo.ace("list", code=1).stderr
    repo.ace("-p", "second", "apply", "-", stdin=delta(add("Mine")))
    assert "Mine" in repo.ace("render", "-p", "second").stdout
    assert Store.open(repo.path / "playbooks/second/bullets", None).name == "second"


def test_the_api_follows_head_or_stays_pinned(repo):
    book, pinned = Playbook.open(repo.path, "demo"), Playbook.open(repo.path, rev="main")
    applied = book.apply({"reasoning": "Because.", "operations": [add("One"), add("one.")]})
    assert (applied.commit, len(applied.notices)) == (repo.head, 1)
    assert [(b.id, b.content) for b in book.bullets()] == [(applied.added[0], "One")]
    assert (book.render(), pinned.render()) == (repo.ace("render").stdout, "")
    assert book.apply(delta(add("ONE"))).commit is None
    with pytest.raises(AcegitError, match="pinned"):
        pinned.apply(delta(add("Two")))


def test_help_imports_nothing_heavy():
    script = (
        "import sys; from acegit.cli.main import main\n"
        "main(['--help'], standalone_mode=False)\n"
        "print({'git', 'openai', 'jinja2', 'ruamel', 'rapidfuzz', 'numpy'} & set(sys.modules))"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert "learn" in printed and printed.endswith("set()\n")


def test_every_command_has_help(repo):
    from acegit.cli.main import main

    for name in main.list_commands(None):
        assert repo.ace(name, "--help").stdout.startswith("Usage:")


def test_a_batch_lands_in_order_in_one_move(repo):
    def lesson(text):
        return lambda book, stamp: apply_delta(book, Delta("", (Add("s", text),)), stamp)

    plans = [lesson("One"), lambda *_: None, lesson("one."), lesson("Two")]
    first, skipped, twin, last = repo.store.write_all(plans, "ace/demo/run")
    assert list(counts(repo, "ace/demo/run")) == ["One", "Two"]
    assert (skipped, twin.change.bullets) == (None, {})
    assert repo.git("rev-list", "main..ace/demo/run").split() == [last[0], twin[0], first[0]]
    assert len(repo.git("reflog", "ace/demo/run").splitlines()) == 1
    assert repo.git("for-each-ref", "refs/acegit") == repo.git("fsck", "--strict") == ""
