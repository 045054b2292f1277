"""Renames, partial clones, full disks, and repositories that cannot take a commit."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from acegit import GitError
from tests.support.branches import RUN, on_branch
from tests.support.deltas import add, delta
from tests.support.repo import BULLETS, Repo, counts, is_refused, rename


def test_rejections_and_reasoning_outlive_two_renames(repo):
    repo.add("Bad")
    repo.git("revert", "--no-edit", "HEAD")
    rename(repo, "demo", "between")
    added = repo.apply(add("Good"), reasoning="It worked twice.")
    rename(repo, "between", "support")
    assert is_refused(repo, "Bad")
    (good,) = repo.bullets()
    (event,) = json.loads(repo.ace("why", good, "--json").stdout)["events"]
    assert (event["kind"], event["commit"]) == ("added", added)
    assert event["reasoning"] == "It worked twice."
    log = json.loads(repo.ace("log", "--json").stdout)
    assert [len(entry["changes"]["added"]) for entry in log] == [0, 1, 0, 0, 1, 0]
    repo.ace("revert", added)
    assert counts(repo) == {}


def test_a_run_from_before_a_rename_is_listed_explained_and_rejected(repo):
    repo.add("Old")
    on_branch(repo, [add("New")])
    rename(repo)
    assert RUN in repo.ace("branches").stdout
    assert f"proposed on {RUN}" in repo.ace("why", list(repo.bullets(RUN))[1]).stdout
    repo.ace("reject", RUN)
    assert is_refused(repo, "New") and repo.ace("branches").stdout == ""


def test_another_playbook_under_the_old_name_has_a_history_of_its_own(repo):
    repo.add("Kept")
    rename(repo)
    repo.ace("init", "demo")
    repo.ace("-p", "demo", "apply", "-", stdin=delta(add("Theirs")))
    repo.git("revert", "--no-edit", "HEAD")
    assert repo.ace("-p", "support", "list", "--rejected").stdout == ""
    assert "Theirs" not in repo.ace("-p", "support", "log").stdout
    rejected = repo.ace("-p", "demo", "list", "--rejected", "--json").stdout
    assert [entry["content"] for entry in json.loads(rejected)] == ["Theirs"]


def test_a_partial_clone_fetches_once_and_leaves_the_data(repo, tmp_path, monkeypatch):
    repo.write("playbooks/demo/data/train.jsonl", "{}\n")
    repo.commit()
    for number in range(3):
        repo.apply(add(f"One {number}"), add(f"Two {number}"))
    repo.git("config", "uploadpack.allowFilter", "true")
    clone = Repo(tmp_path / "partial")
    repo.git("clone", "-q", "--bare", "--filter=blob:none", repo.path.as_uri(), str(clone.path))
    monkeypatch.delenv("GIT_NO_LAZY_FETCH", raising=False)
    assert clone.bullets() == repo.bullets()
    assert len(list(clone.path.glob("objects/pack/*.pack"))) == 2
    data = repo.git("rev-parse", "HEAD:playbooks/demo/data/train.jsonl")
    assert f"?{data}" in clone.git("rev-list", "--objects", "--missing=print", "HEAD")


@pytest.mark.parametrize("fails_at", ["a file", "the branch"])
def test_a_fast_forward_that_stops_halfway_is_taken_back(repo, fails_at):
    old, gone = repo.add("Old"), repo.add("Gone")
    repo.write("app.py", "staged\n")
    repo.git("add", "app.py")
    if fails_at == "a file":
        # Git writes the bullets first, and then cannot write the record, as on a full disk.
        fault = repo.write(".git/info/attributes", "*.json filter=full\n")
        for key, value in {"smudge": "false", "clean": "cat", "required": "true"}.items():
            repo.git("config", f"filter.full.{key}", value)
    else:
        script = '#!/bin/sh\ntest "$1" != prepared || ! grep -q refs/heads/main\n'
        fault = repo.write(".git/hooks/reference-transaction", script)
        fault.chmod(0o755)
    update = {"type": "UPDATE", "bullet_id": old, "content": "Newer"}
    change = delta(add("New"), update, {"type": "REMOVE", "bullet_id": gone})
    assert "nothing was changed" in repo.ace("apply", "-", stdin=change, code=1).stderr
    assert repo.git("status", "--porcelain") == "A  app.py"
    fault.unlink()
    repo.ace("apply", "-", stdin=change)
    assert set(counts(repo)) == {"Newer", "New"}


def test_a_record_from_the_year_9999_is_named_by_check_and_by_a_write(repo):
    record = '{"id":"far","time":"9999-12-31T23:59:59.999999Z"}\n'
    repo.write("playbooks/demo/ledger/far.json", record)
    repo.commit()
    for told in (repo.ace("check", code=1), repo.ace("apply", "-", stdin=delta(add("A")), code=1)):
        assert "ledger/far.json, line 1: the record is dated in the year 9999" in told.stderr
    with pytest.raises(Exception, match="9999"):
        repo.store.require_writable()


def test_the_trial_commit_leaves_nothing_behind(repo):
    def files():
        return {p for p in (repo.path / ".git").rglob("*") if "acegit" not in p.parts}

    before = files()
    repo.store.require_writable()
    assert files() == before


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"commit.gpgSign": "true", "gpg.program": "false"}, "cannot sign"),
        ({"user.name": "<>"}, "set user.name"),
    ],
)
def test_what_would_fail_a_commit_is_named_beforehand(repo, config, message):
    for key, value in config.items():
        repo.git("config", key, value)
    with pytest.raises(GitError, match=message):
        repo.store.require_writable()


@pytest.mark.skipif(
    os.geteuid() == 0 and not shutil.which("setpriv"), reason="root writes anywhere"
)
@pytest.mark.parametrize("folder", ["objects", "refs/heads", "acegit/write.lock"])
def test_a_read_only_repository_is_named_beforehand(repo, folder):
    (repo.path / ".git" / folder).chmod(0o555)
    script = f"from acegit.store.store import Store; Store.open({str(repo.path)!r}, None)"
    as_user = ["setpriv", "--bounding-set=-dac_override"] * (os.geteuid() == 0)
    command = [*as_user, sys.executable, "-c", f"{script}.require_writable()"]
    assert "cannot be written to" in subprocess.run(command, capture_output=True, text=True).stderr


def test_diff_and_log_report_a_deleted_file_as_rejected(repo):
    bad = repo.add("Bad")
    repo.vote(bad)
    repo.git("rm", "-q", f"{BULLETS}/{bad}.yaml")
    repo.commit()
    found = json.loads(repo.ace("diff", "HEAD^", "--json").stdout)
    assert [entry["id"] for entry in found["rejected"]] == [bad]
    assert json.loads(repo.ace("log", "--json").stdout)[0]["changes"] == found
    # Added and deleted between the two revisions.
    assert f"x [{bad}] (rejected) Bad" in repo.ace("diff", "HEAD~3").stdout
    repo.apply(add("Other"))
    assert "rejected" not in repo.ace("diff", "HEAD^").stdout
