"""What a person wrote in a rule file, or in its block, comes back as they wrote it."""

import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from acegit.exchange.detect import read_playbook
from acegit.exchange.order import by_section, in_this_order
from acegit.playbook.bullet import Bullet
from acegit.playbook.render import sections
from acegit.playbook.snapshot import Snapshot
from acegit.refine.rules import refine
from acegit.store.store import new_stamp
from acegit.text import count_tokens

RULES = "## Release\n\n- Build\n- Tag\n- Push\n\n## Style\n\n- Be brief\n"
STEPS = "1. Run the tests\n2. Bump the version\n3. Run the tests\n4. Tag it"
TABLE = "| Task | Command |\n|---|---|\n| Test | `make test` |\n| Lint | `make lint` |"


def adopt(repo, text=RULES):
    """Adopt a file, and return the line of each bullet by its text."""
    repo.write("AGENTS.md", text)
    repo.ace("import", "AGENTS.md", "--adopt")
    return {b["content"]: f"- [{i}] {b['content']}\n" for i, b in repo.bullets().items()}


def exported(repo):
    return (repo.path / "AGENTS.md").read_text()


def edit(repo, old, new):
    assert old in exported(repo)
    repo.write("AGENTS.md", exported(repo).replace(old, new))


def shown(repo):
    book = repo.store.read()
    return [entry.content for _, entries in sections(book, book.entries) for entry in entries]


@pytest.mark.parametrize("tag", ["skip-ci", "no-verify", "wip", "RFC-2119", "ops-12"])
def test_a_word_in_brackets_is_part_of_the_rule(repo, tag):
    lines = adopt(repo, f"## Git\n\n- [{tag}] is for docs\n- Tag\n")
    edit(repo, lines["Tag"], f"{lines['Tag']}- [{tag}] needs a reason\n")
    repo.ace("export", "--take-edits")
    assert shown(repo) == [f"[{tag}] is for docs", "Tag", f"[{tag}] needs a reason"]


@pytest.mark.parametrize(
    "order",
    [
        ["Push", "Build", "Tag"],
        ["Tag", "Push", "Build"],
        ["Build", "Test", "Lint", "Tag", "Push"],
        ["Test", "Push", "Tag", "Build"],
    ],
)
def test_moved_and_inserted_lines_stay_where_they_were_put(repo, order):
    lines = adopt(repo)
    voted = next(iter(repo.bullets()))
    repo.vote(voted)
    typed = "".join(lines.get(text, f"- {text}\n") for text in order)
    edit(repo, lines["Build"] + lines["Tag"] + lines["Push"], typed)
    repo.ace("export", "--take-edits")
    assert shown(repo) == [*order, "Be brief"]
    assert sorted(order, key=lambda text: exported(repo).index(f"] {text}\n")) == order
    assert repo.bullets()[voted]["helpful"] == 1
    assert repo.git("status", "--porcelain") == ""


def test_a_moved_section_stays_moved_unless_the_settings_order_it(repo):
    lines = adopt(repo)
    style = f"## Style\n\n{lines['Be brief']}\n"
    edit(repo, style, "")
    edit(repo, "## Release", style + "## Release")
    repo.ace("export", "--take-edits")
    assert shown(repo) == ["Be brief", "Build", "Tag", "Push"]

    repo.write("playbooks/demo/playbook.yaml", "sections: [Style]\nexports: [AGENTS.md]\n")
    repo.commit()
    edit(repo, style, "")
    edit(repo, "<!-- acegit:end", style + "<!-- acegit:end")
    assert "`sections:` in playbook.yaml" in repo.ace("export", "--take-edits", code=1).stderr


@pytest.mark.parametrize("fresh_clone", [False, True])
def test_a_move_in_a_file_written_with_output_is_an_edit_too(repo, fresh_clone):
    first, second = (f"- [{repo.add(text)}] {text}\n" for text in ("Build", "Tag"))
    command = ("export", "--format", "agents", "-o", "AGENTS.md")
    repo.ace(*command)
    edit(repo, first + second, second + first)
    if fresh_clone:
        shutil.rmtree(repo.path / ".git" / "acegit")
    assert "edited by hand" in repo.ace(*command, code=1).stderr
    repo.ace(*command, "--take-edits")
    assert shown(repo) == ["Tag", "Build"] and second + first in exported(repo)


@given(st.data())
def test_any_order_can_be_stored(data):
    times = st.sampled_from(["", *(f"2026-01-01T00:00:00.00000{n}Z" for n in range(4))])
    drawn = data.draw(st.lists(st.tuples(st.sampled_from("abc"), times), max_size=8))
    bullets = [Bullet(f"b{n}", "x", name, created=time) for n, (name, time) in enumerate(drawn)]
    before = [bullet.id for bullet in sorted(bullets, key=lambda bullet: bullet.age)]
    typed = data.draw(st.permutations(bullets))
    book = Snapshot("demo", bullets={b.id: b for b in in_this_order(typed, before)})
    stored = [entry.id for _, entries in sections(book, book.entries) for entry in entries]
    assert stored == [bullet.id for group in by_section(typed).values() for bullet in group]


def test_a_conflict_in_the_block_is_no_rule(repo):
    lines = adopt(repo)
    repo.git("switch", "-qc", "side")
    edit(repo, "] Tag", "] Tag it")
    repo.commit()
    repo.git("switch", "-q", "main")
    edit(repo, "] Tag", "] Sign the tag")
    head = repo.commit()
    with pytest.raises(AssertionError, match="CONFLICT"):
        repo.git("merge", "side")
    conflicted = exported(repo)
    repo.git("merge", "--abort")
    repo.write("AGENTS.md", conflicted)
    line = conflicted.split("\n").index("<<<<<<< HEAD") + 1
    said = repo.ace("export", "--take-edits", code=1).stderr
    assert f"AGENTS.md, line {line}: this is a marker of a merge conflict" in said
    assert (repo.head, exported(repo), len(lines)) == (head, conflicted, len(repo.bullets()))


@pytest.mark.parametrize("item", ["- ", "", "[a-00001] "])
def test_a_file_with_a_conflict_is_not_imported(repo, item):
    text = f"{item}One\n<<<<<<< HEAD\n{item}Two\n=======\n{item}Three\n>>>>>>> side\n"
    assert "line 2: this is a marker" in repo.ace("import", "-", stdin=text, code=1).stderr


def test_a_rule_may_show_a_conflict_as_code(repo):
    rule = "Never commit this:\n\n```\n<<<<<<< HEAD\n```"
    lines = adopt(repo, f"{rule}\n\n- Tag\n")
    edit(repo, lines["Tag"], "")
    repo.ace("export", "--take-edits")
    assert shown(repo) == [rule]


def test_a_bullet_that_was_indented_under_another_is_not_rejected(repo):
    lines = adopt(repo)
    edit(repo, lines["Tag"], "  " + lines["Tag"])
    assert "stands inside another bullet" in repo.ace("export", "--take-edits", code=1).stderr


@pytest.mark.parametrize(
    "whole",
    [
        STEPS,
        TABLE,
        "1. Build:\n```sh\nmake\n```\n2. Wait.\n\nIt takes an hour.\n\n3. Ship:\n```\nship\n```",
        "1. Build\n```\nmake\n```\n1. Ship",
        "To release:\n\n1. Build\n\n```\nmake\n```\n\n2. Ship",
        "Step 1: Build.\nStep 2: Ship.",
    ],
)
def test_a_procedure_or_a_table_is_one_bullet(whole):
    reading = read_playbook(f"## Release\n\n{whole}\n\nBe brief.\n\n1. One\n2. More\n", "a.md")
    assert [b.content for _, b in reading.found] == [whole, "Be brief.", "1. One\n2. More"]


def test_an_adopted_procedure_and_table_still_read_as_such_and_can_be_edited(repo):
    adopt(repo, f"## Release\n\n{STEPS}\n\n## Commands\n\n{TABLE}\n")
    page = MarkdownIt("commonmark").enable("table").render(exported(repo))
    assert (page.count("<ol>"), page.count("<li>Run the tests"), page.count("<tr>")) == (1, 2, 3)
    edit(repo, "  4. Tag it", "  4. Sign it\n  5. Tag it")
    repo.ace("export", "--take-edits")
    assert shown(repo) == [STEPS.replace("4. Tag it", "4. Sign it\n5. Tag it"), TABLE]


def test_a_budget_drops_what_a_person_wrote_last(repo):
    adopt(repo, f"## Release\n\n{STEPS}\n")
    repo.ace("add", "Ask the release manager before anything goes out on a Friday.")
    repo.write("playbooks/demo/bullets/law.yaml", "content: Never promise a date to a customer.\n")
    repo.commit()
    by_people = set(shown(repo))
    budget = count_tokens(repo.ace("render").stdout) + 1
    repo.vote(repo.add("Helpful."), increment=5)
    repo.add("Untried.")
    for query in ((), ("--query", "unrelated")):
        context = repo.ace("render", "--budget", budget, *query).stdout
        assert all(text.split("\n")[0] in context for text in by_people)
        assert "Helpful." not in context and "Untried." not in context
    book = repo.store.read()
    refined = refine(book, new_stamp(book.ledger.latest), budget=budget).applied_to(book)
    assert {entry.content for entry in refined.entries} == by_people


def test_a_persons_rule_that_the_votes_condemn_loses_that_place(repo):
    adopt(repo, "- Wrong.\n")
    budget = count_tokens(repo.ace("render").stdout) + 2
    repo.vote(next(iter(repo.bullets())), "harmful", 3)
    repo.add("Right.", "general")
    assert repo.ace("render", "--budget", budget).stdout.endswith(":: Right.\n")
