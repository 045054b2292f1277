import json
import shlex

import pytest

from tests.support.planted import add_all, fillers, obedient, write_data
from tests.support.scripted import Http

WRONG = "Send refund to cedar."


@pytest.fixture
def run(repo, server):
    """Bisects from a good commit that has the rule for fraud and a few idle bullets."""
    server.script["generator"] = obedient()
    data = write_data(repo)

    def bisect(*options, code=0):
        return repo.ace("bisect", data, "--good", good, *options, code=code)

    bisect.useful = add_all(repo, "Send fraud to cedar.", *fillers(5))[0]
    good = repo.head
    bisect.json = lambda *options: json.loads(bisect("--json", *options).stdout)
    return bisect


def test_names_the_commit_and_its_bullet_and_touches_nothing(repo, server, run):
    server.script["generator"] = obedient(noise=0.1)
    for n in range(8):
        added = add_all(repo, *([WRONG] if n == 2 else fillers(1, 10 + n)))
        if n == 2:
            guilty, bullets = repo.head, added
    repo.write("draft.txt", "mine")
    before = repo.git("reflog", "--all"), repo.git("status", "--porcelain")
    found = run.json()
    assert (found["commit"], found["bullets"], found["drop"]) == (guilty, bullets, True)
    assert found["calls"] == len(server.requests) < 12 * 12
    assert (repo.git("reflog", "--all"), repo.git("status", "--porcelain")) == before


def test_finds_the_bullet_inside_a_squash_and_its_command_undoes_it(repo, run):
    repo.git("switch", "-qc", "lessons")
    add_all(repo, *fillers(9, 10))
    wrong = add_all(repo, WRONG, *fillers(9, 20))[0]
    repo.git("switch", "-q", "main")
    repo.ace("merge", "lessons", "--squash")
    told = run().stdout
    assert f"The score fell at {repo.head[:12]}" in told
    assert told.count("  added [") == 1
    assert f"added [{wrong}] {WRONG}" in told
    repo.ace(*shlex.split(told.splitlines()[-1])[1:])
    assert "There is no real drop" in run().stdout


def test_goes_into_a_merge(repo, run):
    repo.git("switch", "-qc", "lessons")
    wrong, guilty = add_all(repo, WRONG), repo.head
    add_all(repo, *fillers(2, 10))
    repo.git("switch", "-q", "main")
    repo.git("merge", "--no-ff", "-m", "Merge", "lessons")
    found = run.json()
    assert (found["commit"], found["merge"], found["bullets"]) == (guilty, repo.head, wrong)


def test_two_bullets_that_hide_each_other_are_both_named(repo, run):
    ids = add_all(repo, WRONG, "Send refund to birch.", *fillers(6, 10))
    assert sorted(run.json()["bullets"]) == sorted(ids[:2])


def test_of_two_bad_commits_one_is_named_at_a_time(repo, run):
    first, commit = add_all(repo, WRONG), repo.head
    add_all(repo, *fillers(1, 10))
    add_all(repo, "Send login to alder.")
    told = run().stdout
    assert commit[:12] in told
    assert told.endswith(f"acegit revert {first[0]}\n")
    assert "bisect again" in told


@pytest.mark.parametrize("kind", ["REMOVE", "UPDATE"])
def test_a_lost_or_spoilt_bullet_is_put_back(repo, run, kind):
    spoilt = {"content": "Send fraud to birch."} if kind == "UPDATE" else {}
    repo.apply({"type": kind, "bullet_id": run.useful, **spoilt})
    found = run.json()
    assert found["bullets"] == [run.useful]
    repo.ace(*shlex.split(found["revert"][0])[1:])
    assert repo.bullets()[run.useful]["content"] == "Send fraud to cedar."


def test_a_template_is_blamed_and_a_broken_commit_passed_over(repo, run):
    broken = repo.write("playbooks/demo/bullets/bad.yaml", "content: [")
    repo.commit()
    broken.unlink()
    repo.write("playbooks/demo/bullets/idle.yaml", "content: Smile.")
    repo.write("playbooks/demo/templates/context.j2", "Nothing.")
    commit = repo.commit()
    result = run("--json")
    found = json.loads(result.stdout)
    assert (found["commit"], found["bullets"]) == (commit, [])
    assert found["revert"] == [f"git revert {commit[:12]}"]
    assert "passed over" in result.stderr


def test_noise_alone_is_no_drop(repo, server, run):
    server.script["generator"] = obedient(noise=0.2)
    add_all(repo, *fillers(3, 10))
    found = run.json()
    assert (found["commit"], found["bullets"], found["drop"]) == (None, [], False)


def test_failed_calls_are_no_drop(repo, server, run):
    add_all(repo, "Poison.")
    fine = obedient()
    server.script["generator"] = lambda p: "?" if "Poison" in p and "refund" in p else fine(p)
    found = run.json()
    assert (found["commit"], found["errors"], found["bad"]["score"]) == (None, 4, 1)
    server.script["generator"] = lambda prompt: Http(400)
    assert "failed" in run(code=1).stderr


def test_refuses_a_good_commit_that_is_no_ancestor(repo, server, run):
    assert "is not an ancestor of HEAD~" in run("--bad", "HEAD~", code=1).stderr
    assert not server.requests
