import json

import pytest

from acegit import Playbook
from tests.support.deltas import add, delta, update, vote
from tests.support.layers import data, extend, put, teach_words, texts

NEVER = "Never promise a delivery date."


@pytest.fixture
def rule(repo):
    """The playbook `demo` extends `company`. This is the id of the company's pinned rule."""
    repo.ace("init", "company")
    extend(repo, "demo", "company")
    return put(repo, NEVER, "company", pin=True)


def test_bases_are_served_first_and_each_once(repo, rule):
    extend(repo, "sales", "company")
    extend(repo, "chat", "demo", "sales")
    for name in ("chat", "sales", "demo"):
        put(repo, f"A rule of {name}.", name)
    put(repo, "A later rule.", "company", section="tone")
    expected = [NEVER, "A later rule.", "A rule of demo.", "A rule of sales.", "A rule of chat."]
    assert texts(repo, "chat") == expected
    assert texts(repo, "company") == expected[:2]
    assert [entry.id for entry in Playbook(repo.path, "chat").search("delivery")] == [rule]


def test_equal_ids_in_two_layers_both_stay_and_equal_texts_are_served_once(repo, rule):
    for name in ("company", "demo"):
        repo.write(f"playbooks/{name}/bullets/str-00001.yaml", f"content: First of {name}.\n")
        repo.write(f"playbooks/{name}/bullets/{name}.yaml", "content: Be brief.\n")
    repo.commit()
    served = {entry.id: entry.content for entry in Playbook(repo.path, "demo").bullets()}
    assert served == {
        "company-str-00001": "First of company.",
        rule: NEVER,
        "str-00001": "First of demo.",
        "demo": "Be brief.",
    }


@pytest.mark.parametrize(
    ("base", "cause"),
    [
        ("demo", "line 2: `extends` makes a cycle: demo extends company extends demo"),
        ("compny", "line 2: it extends compny, but the playbooks here are: company, demo"),
        ("../demo", "line 2: `extends` takes names of playbooks"),
    ],
)
def test_a_cycle_or_a_missing_base_is_named(repo, rule, base, cause):
    extend(repo, "company", base)
    for command in ("render", "check"):
        told = repo.ace(command, "-p", "demo", code=1).stderr
        assert f"playbooks/company/playbook.yaml, {cause}" in told


def test_no_command_changes_an_inherited_bullet(repo, rule):
    loose = put(repo, "Greet by name.", "company")
    own = put(repo, "Quote the order number.")
    head = repo.head
    for command in (
        ["edit", loose, "--content", "Never greet."],
        ["revert", loose],
        ["fold", own, "--into", loose],
        ["apply", "-"],
    ):
        done = repo.ace(*command, "-p", "demo", stdin=delta(update(loose, "No.")), code=1)
        assert f"{loose} belongs to company" in done.stderr
    assert "already says" in repo.ace("add", "-p", "demo", "Greet by name", code=1).stderr
    assert repo.head == head


def test_votes_and_budgets_stay_in_their_own_layer(repo, rule):
    loose = put(repo, "Greet by name, " + "and warmly, " * 40, "company")
    put(repo, "Quote the order number.")
    repo.ace("apply", "-p", "demo", "-", stdin=delta(vote(loose, "harmful", 5)))
    assert Playbook(repo.path, "demo").refine(budget=60, no_review=True).commit is None
    harm = {
        name: next(e.harmful for e in Playbook(repo.path, name).bullets() if e.id == loose)
        for name in ("company", "demo")
    }
    assert harm == {"company": 0, "demo": 5}
    assert not repo.ace("check").stderr


def test_a_run_sees_the_base_and_neither_changes_nor_contradicts_it(repo, rule, server):
    loose = put(repo, "Greet by name.", "company")
    operations = [
        add("Always promise a delivery date."),
        add("Greet by name."),
        update(loose, "Greet by first name."),
        add("Send parcel to reparcel."),
    ]
    teach_words(server).script["curator"] = lambda _: {"reasoning": "", "operations": operations}
    start = repo.head
    repo.ace("learn", "-p", "demo", data(repo, ("", "parcel")), "--quick", "--merge")
    assert texts(repo) == [NEVER, "Greet by name.", "Send parcel to reparcel."]
    assert NEVER in server.prompts("generator")[0]
    assert f"{NEVER} (a rule from above" in server.prompts("curator")[0]
    assert repo.git("diff", "--name-only", start, "--", "playbooks/company") == ""


def test_a_change_to_a_base_is_reviewed_and_scored_in_what_extends_it(repo, rule, server):
    teach_words(server)
    repo.git("switch", "-qc", "change")
    put(repo, "Never quote the order number.", "company")
    for word in "abcdefgh":
        put(repo, f"Send {word}x to nowhere.", "company")
    repo.git("switch", "-q", "main")
    # Both are newer than the branch.
    extend(repo, "chat", "demo")
    put(repo, "Always quote the order number.")
    for word in "abcdefgh":
        put(repo, f"Send {word}x to re{word}x.", "chat")
    assert repo.ace("ci", "playbooks", "main", "change").stdout.split() == [
        "chat",
        "company",
        "demo",
    ]
    held_out = data(repo, *(("", f"{word}x") for word in "abcdefgh"))
    done = repo.ace("review", "main", "change", "--data", held_out, "--no-contradictions", code=1)
    company, chat, demo = done.stdout.split("\n---\n")
    assert "Regression: 1.00 → 0.00" in chat
    assert "in chat, which extends what changed" in done.stderr
    assert "May contradict" in demo
    assert "May contradict" not in company


def test_a_review_flags_a_lesson_against_a_pinned_rule_of_the_base(repo, rule):
    repo.git("switch", "-qc", "change")
    put(repo, "Always promise a delivery date.")
    page = Playbook(repo.path, "demo").review("main", "change").markdown
    assert "1 bullet added" in page
    assert "May contradict a pinned bullet of company" in page


def test_an_export_follows_a_change_to_its_base(repo, rule):
    repo.write("playbooks/demo/playbook.yaml", "extends: company\nexports: [AGENTS.md]\n")
    repo.commit()
    put(repo, "Greet by name.", "company")
    assert "Greet by name." in (repo.path / "AGENTS.md").read_text()
    exported = json.loads(repo.ace("export", "-p", "demo", "--format", "json").stdout)
    assert NEVER in json.dumps(exported)
    # Once the base has a block of its own in the file, its bullets stand there only.
    repo.write("playbooks/company/playbook.yaml", "exports: [AGENTS.md]\n")
    repo.commit()
    put(repo, "Be brief.", "company")
    assert (repo.path / "AGENTS.md").read_text().count("Greet by name.") == 1
