"""Finding and changing bullets by hand, without writing YAML."""

import json

import pytest

from acegit.playbook import search
from acegit.store.store import Store
from tests.support.deltas import add, vote
from tests.support.repo import BULLETS, counts, is_refused, reasons


def texts(repo, *command):
    return [entry["content"] for entry in json.loads(repo.ace(*command, "--json").stdout)]


def several(repo, *contents):
    repo.apply(*map(add, contents))
    return list(repo.bullets())[-len(contents) :]


def test_search_ranks_matches_and_leaves_out_the_rest(repo):
    both, _, flag, other = several(
        repo, "Refund a late parcel", "Ask before a refund", "Never push with -f", "Greet first"
    )
    repo.ace("edit", other, "--pin")
    assert texts(repo, "search", "late", "refunds") == [
        "Refund a late parcel",
        "Ask before a refund",
    ]
    assert texts(repo, "search", f"[{flag}]")[0] == "Never push with -f"
    assert texts(repo, "search", "with") == ["Never push with -f"]
    assert texts(repo, "search", "zebra") == []
    one = repo.ace("search", "late refund", "-n", "1")
    assert both in one.stdout and "best 1 of 2" in one.stderr
    assert "empty" in repo.ace("search", " ", code=2).stderr


def test_add_stores_text_as_it_is_and_refuses_what_is_known(repo):
    text = "no: 42 # {{ x }}\n- 둘째 줄"
    repo.ace("add", "-", "--section", "Rules", "--pin", "--example", "a -> b", stdin=f"{text}\r\n")
    ((bullet_id, bullet),) = repo.bullets().items()
    assert (bullet["content"], bullet["pinned"], bullet["example"]) == (text, True, "a -> b")
    assert "already says" in repo.ace("add", text, code=1).stderr
    assert f"much like {bullet_id}" in repo.ace("add", f"{text} too", "--section", "rules").stderr
    assert {b["section"] for b in repo.bullets().values()} == {"Rules"}
    repo.ace("revert", bullet_id)
    assert "was rejected" in repo.ace("add", text, code=1).stderr
    assert "empty" in repo.ace("add", " \u200b", code=2).stderr
    assert "longer than" in repo.ace("add", "x" * 50_001, code=1).stderr


def test_mending_a_typo_keeps_helpful_votes_and_comments_and_can_be_reverted(repo):
    repo.write(f"{BULLETS}/mine.yaml", "# Ask Support first.\ncontent: Teh rule\nowner: support\n")
    repo.commit()
    other = repo.add("Other")
    repo.apply(vote("mine"), vote("mine", "harmful"))
    repo.ace("edit", "mine", "--content", "The rule")
    assert counts(repo)["The rule"] == (1, 0)
    assert "# Ask Support first." in (repo.path / BULLETS / "mine.yaml").read_text()
    repo.ace("edit", "mine", other, "--section", "House rules", "--pin")
    assert texts(repo, "list", "--pinned", "--section", "house_rules") == ["The rule", "Other"]
    assert "changes nothing" in repo.ace("edit", other, "--pin").stderr
    repo.ace("revert", "HEAD")
    assert texts(repo, "list", "--pinned") == []
    kinds = [e["kind"] for e in json.loads(repo.ace("why", "mine", "--json").stdout)["events"]]
    assert kinds.count("edited") == 3


def test_a_wrong_edit_changes_nothing(repo):
    a, b = several(repo, "A", "B")
    head = repo.head
    for arguments, code, told in [
        ((a, "nope", "--pin"), 1, "no bullet nope"),
        ((a, "--content", "b."), 1, f"acegit fold {a} --into {b}"),
        ((a, b, "--content", "C"), 2, "one bullet at a time"),
        ((a, "--content", ""), 2, "must not be empty"),
        ((a, "--pin", "--unpin"), 2, "not both"),
        ((a,), 2, "say what to change"),
    ]:
        assert told in repo.ace("edit", *arguments, code=code).stderr
    assert repo.head == head


def test_a_secret_in_an_edit_does_not_reach_history(repo):
    secret = "ghp_" + "aB3dE6gH9" * 4
    assert "taken out" in repo.ace("edit", repo.add("A"), "--content", f"Use {secret}").stderr
    assert secret not in repo.git("log", "-p")


def test_revert_takes_several_targets_or_none(repo):
    a, b, _ = several(repo, "A", "B", "Kept")
    commit = repo.apply(add("C"))
    assert "nope is no bullet" in repo.ace("revert", a, "nope", code=1).stderr
    assert repo.head == commit
    repo.ace("revert", a, commit, f"[{b}]", a, "--reason", "Too vague.")
    assert set(counts(repo)) == {"Kept"} and is_refused(repo, "B")
    assert reasons(repo) == dict.fromkeys("ABC", "Too vague.")
    assert repo.ace("revert", a, commit).stderr.count("reverted already") == 2
    repo.ace("revert", a, "--reason", "Wrong, too.")
    assert "Rejected: Wrong, too." in repo.ace("why", a).stdout


def test_a_persons_fold_hands_on_the_votes_and_can_be_undone(repo):
    a, b = several(repo, "Greet first", "Say hello")
    repo.apply(vote(a), vote(b, increment=2))
    repo.ace("edit", a, "--pin")
    assert "is pinned" in repo.ace("fold", a, "--into", b, code=1).stderr
    repo.ace("fold", b, "--into", a)
    assert counts(repo) == {"Greet first": (3, 0)}
    assert f"folded into {a}" in repo.ace("edit", b, "--pin", code=1).stderr
    repo.ace("restore", b)
    assert counts(repo) == {"Greet first": (1, 0), "Say hello": (2, 0)}


def test_distinct_keeps_only_the_marked_pairs_from_folding(repo):
    for name in "abc":
        repo.write(f"{BULLETS}/{name}.yaml", "content: Same\n")
    repo.commit()
    repo.ace("distinct", "a", "b")
    repo.ace("distinct", "c", "a")
    assert "already" in repo.ace("distinct", "b", "a").stderr
    repo.ace("refine")
    assert list(repo.bullets()) == ["a", "b"]


def test_list_filters_and_is_whole_in_a_pipe(repo, monkeypatch):
    long = "Long " * 60 + "end"
    early, late, _ = several(repo, "Early", "Late", long)
    repo.vote(early)
    repo.vote(late, "harmful")
    assert texts(repo, "list", "--unused") == [long]
    monkeypatch.setattr(search, "RECENT_DELTAS", 1)
    assert texts(repo, "list", "--unused") == ["Early", long]
    assert long in repo.ace("list").stdout
    assert "there are: strategies" in repo.ace("list", "--section", "x", code=1).stderr


@pytest.mark.parametrize("command", ["add", "edit", "revert"])
def test_a_change_by_hand_refreshes_the_exports(repo, command):
    repo.write("playbooks/demo/playbook.yaml", "format: 1\nexports:\n  - path: AGENTS.md\n")
    repo.commit()
    old, _ = several(repo, "Old", "Kept")
    assert "AGENTS.md is stale" in repo.ace("check").stderr
    arguments = {"add": ["New"], "edit": [old, "--content", "New"], "revert": [old]}[command]
    assert "Refreshed AGENTS.md" in repo.ace(command, *arguments).stderr
    exported = (repo.path / "AGENTS.md").read_text()
    living = {entry.content for entry in Store.open(repo.path, None).read().entries}
    assert {text for text in ("Old", "Kept", "New") if text in exported} == living
    assert repo.ace("check").stderr == ""


def test_help_fits_one_screen_and_names_every_command(repo):
    from acegit.cli.main import main

    short, whole = repo.ace("--help").stdout, repo.ace("--help-all").stdout
    assert len(short.splitlines()) <= 24
    for name in main.list_commands(None):
        assert name in short.replace(",", " ").split() and f"\n  {name} " in whole
