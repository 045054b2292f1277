"""The review scores exactly the playbook that `merge` produces."""

from contextlib import suppress

from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from acegit import AcegitError, Playbook
from acegit.playbook.render import render
from acegit.review.changes import compare
from tests.support.deltas import add, remove, update, vote
from tests.support.repo import BULLETS, SETTINGS, Repo

ACTIONS = ["add", "update", "remove", "blame", "praise", "pin", "revert", "delete", "budget"]
histories = st.lists(st.tuples(st.sampled_from(ACTIONS), st.integers(0, 1)), min_size=1, max_size=3)


def act(repo, ids, action, n):
    book = Playbook(repo.path)
    operations = {
        "add": add(f"New rule {n}."),
        "update": update(ids[n], f"Rule {n}, as {repo.git('branch', '--show-current')} has it."),
        "remove": remove(ids[n]),
        "blame": vote(ids[n], "harmful", 2),
        "praise": vote(ids[n]),
    }
    # An action on a bullet that is gone or pinned is refused, and that is a history too.
    with suppress(AcegitError):
        if action in operations:
            book.apply({"operations": [operations[action]]})
        elif action == "pin":
            book.edit(ids[n], pin=True)
        elif action == "revert":
            book.revert(book.bullets()[-1].id if book.bullets() else ids[n])
        elif action == "delete":
            repo.git("rm", "-q", "--ignore-unmatch", f"{BULLETS}/{ids[n]}.yaml")
        else:
            repo.write(SETTINGS, "format: 1\nrefine: {budget: 25}\n")
    repo.git("commit", "-qam", "By hand", "--allow-empty")


def two_branches(path, on_main, on_topic):
    repo = Repo(path)
    ids = Playbook.create(path, "demo").apply({"operations": [add("One."), add("Two.")]}).added
    repo.git("branch", "topic")
    for branch, history in (("topic", on_topic), ("main", on_main)):
        repo.git("switch", "-q", branch)
        for action in history:
            act(repo, ids, *action)
    return repo


@settings(max_examples=10, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(histories, histories)
@example([("pin", 0)], [("remove", 0)])
@example([("add", 0), ("revert", 0)], [("add", 0)])
@example([("blame", 0), ("add", 1)], [("blame", 0), ("add", 1)])
@example([("update", 0)], [("update", 0)])
def test_the_review_sees_what_the_merge_then_serves(tmp_path_factory, on_main, on_topic):
    repo = two_branches(tmp_path_factory.mktemp("repo"), on_main, on_topic)
    (changes,) = compare(repo.store.git, None, "main", "topic")
    refused = bool(changes.merge.conflicts)
    repo.ace("merge", "topic", code=int(refused))
    if not refused:
        merged = repo.store.read_with_rejections()
        assert changes.merge.served.entries == merged.entries
        assert changes.merge.served.turned_down == merged.turned_down
        assert render(changes.merge.served) == render(merged)


def test_a_review_needs_no_signing_key_and_writes_no_object(tmp_path):
    repo = two_branches(tmp_path, [("add", 0)], [("add", 1)])
    repo.git("config", "commit.gpgSign", "true")
    repo.git("config", "gpg.program", "false")
    before = repo.git("count-objects", "-v")
    assert "1 bullet added" in repo.ace("review", "main", "topic").stdout
    assert repo.git("count-objects", "-v") == before
