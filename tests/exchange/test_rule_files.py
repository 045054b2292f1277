"""An imported rule keeps its meaning."""

import json

import pytest

from acegit.exchange.detect import read_playbook
from acegit.exchange.front_matter import read_front_matter, without_braces
from tests.support.repo import BULLETS

REPEATED = """\
# Rules
## Server
### Tests
- Run the type checker
- Use fixtures
## Browser
### Tests
- Run the type checker
- run the type checker!
"""


def rules(repo):
    return [(b["section"], b["content"]) for b in repo.bullets().values()]


def found(text, name="rules.md"):
    return [(b.section, b.content) for _, b in read_playbook(text, name).found]


def test_a_rule_under_two_headings_stays_through_refine_and_a_second_import(repo):
    file = repo.write("rules.md", REPEATED)
    assert "it repeats line 8" in repo.ace("import", file).stderr
    head = repo.head
    repo.ace("refine")
    repo.ace("import", file)
    assert repo.head == head
    assert rules(repo) == [
        ("Server > Tests", "Run the type checker"),
        ("Server > Tests", "Use fixtures"),
        ("Browser > Tests", "Run the type checker"),
    ]
    repo.write("rules.md", REPEATED + "## Tools\n- Use fixtures\n")
    repo.ace("import", file)
    assert rules(repo)[3:] == [("Tools", "Use fixtures")]


def test_a_moved_or_rejected_repeat_is_not_imported_again(repo):
    file = repo.write("rules.md", REPEATED)
    repo.ace("import", file)
    _, moved, rejected = repo.bullets()
    repo.write(f"{BULLETS}/{moved}.yaml", "content: Use fixtures\nsection: Elsewhere\n")
    repo.commit()
    repo.ace("revert", rejected)
    head = repo.head
    assert f"rejected as {rejected}" in repo.ace("import", file).stderr
    assert repo.head == head


def test_learned_copies_fold_across_sections_but_not_into_a_prohibition(repo):
    repo.ace("import", "-", stdin="## Do\n- Ask first\n## Don't\n- Offer a discount\n")
    copies = [("a", "Ask first"), ("b", "ask first."), ("c", "Offer a discount")]
    copies.append(("d", "offer a discount"))
    for name, text in copies:
        fields = f"content: {text}\nsection: {name}\ncreated: 2090-01-01T00:00:00Z\n"
        repo.write(f"{BULLETS}/{name}.yaml", fields)
    repo.commit()
    repo.ace("refine")
    assert rules(repo) == [
        ("Do", "Ask first"),
        ("Don't", "Offer a discount"),
        ("c", "Offer a discount"),
    ]


def test_a_model_cannot_fold_rules_of_different_headings(repo, server):
    repo.ace("import", "-", stdin="## Do\n- Refund the order\n## Don't\n- Refund the order twice\n")
    server.script["judge"] = lambda _: {"verdict": "duplicate"}
    result = json.loads(repo.ace("refine", "--judge", "--model", "m", "--json").stdout)
    assert (result["folded"], result["near"][0]["veto"]) == (
        {},
        "they stand under different headings",
    )


@pytest.mark.parametrize(
    ("text", "section"),
    [
        ("# Billing\n## Never\n- X", "Billing > Never"),
        ("# AGENTS.md\n## A\n#### B\n### C\n- X", "A > C"),
        ("Billing\n===\n\nNever\n---\n- X", "Billing > Never"),
        ("## Refunds\n**Don't**\n- X", "Refunds > Don't"),
        ("# CLAUDE.md\n- X", "CLAUDE.md"),
    ],
)
def test_a_section_is_the_heading_behind_its_parents(text, section):
    assert found(text) == [(section, "X")]


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("Greet the customer\nNever guess a price\nSign every reply", 3),
        ("use pnpm\nnever push to main", 2),
        ("주소를 확인하세요\n가격을 추측하지 마세요", 2),
        ("Run the tests.\nKeep commits small.", 2),
        ("Run the tests.\nOtherwise the build breaks.", 1),
        ("Never do this:\nForce a push", 1),
        ("Every change that touches the storage layer needs a review by\nPlatform engineers.", 1),
        ("Each service of this repository talks, over a private socket, only\nPostgres.", 1),
        ("Keep functions short\nand name them well.", 1),
    ],
)
def test_lines_are_rules_only_where_each_stands_by_itself(text, count):
    assert len(found(f"---\nglobs: **/*\n---\n{text}", "a.mdc")) == count


@pytest.mark.parametrize(
    ("fields", "globs"),
    [
        ("globs: **/*.{ts,tsx}, docs/** # the web app", "**/*.{ts,tsx},docs/**"),
        ('globs: ["a/**", "b/*.py"]\nalwaysApply: false', "a/**,b/*.py"),
        ("description: >\n  Long\npaths:\n  - \"a/**\"\n  - 'b'\nother: 1", "a/**,b"),
        ("applyTo: '**/*.py'", "**/*.py"),
        ("globs: a/**\nalwaysApply: true", ""),
        ("description: x\nglobs:\nalwaysApply: false", ""),
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_each_tools_way_to_name_paths_is_read(fields, globs, newline):
    assert read_front_matter(f"---\n{fields}\n---\nText".replace("\n", newline)).globs == globs


@pytest.mark.parametrize("form", ["paper", "json", "skillbook", "agents"])
def test_examples_and_globs_survive_every_form(repo, form):
    fields = 'content: Quote it.\nexample: "a b\\nc"\nglobs: "*.{sh,bash},bin/**"\n'
    repo.write(f"{BULLETS}/sh-1.yaml", fields)
    repo.commit()
    ((_, bullet),) = read_playbook(repo.ace("export", "--format", form).stdout, "x").found
    assert (bullet.content, bullet.example) == ("Quote it.", "a b\nc")
    assert bullet.globs == "*.{sh,bash},bin/**"


def test_a_project_folder_gives_its_rule_files_with_their_paths(repo):
    repo.write("AGENTS.md", "- Be brief\n")
    (repo.path / "CLAUDE.md").symlink_to("AGENTS.md")
    repo.write("README.md", "- Not a rule\n")
    repo.write("web/AGENTS.md", "## Style\n- Be brief\n")
    repo.write("node_modules/x/AGENTS.md", "- Not ours\n")
    repo.write(".cursor/rules/sql.mdc", "---\nglobs: *.sql\n---\nBe brief\n")
    assert "skipped 1 file that no agent loads: README.md" in repo.ace("import", ".").stderr
    repo.ace("refine")
    assert {(b.section, b.globs) for b in repo.store.read().bullets.values()} == {
        ("general", ""),
        ("sql", "*.sql"),
        ("web > Style", "web/**"),
    }


def test_several_files_land_together_or_not_at_all(repo):
    repo.write("in/a.txt", "One\n")
    repo.write("in/b.json", '["Two"]')
    head = repo.head
    assert "c.json" in repo.ace("import", "in", repo.write("c.json", "["), code=1).stderr
    assert repo.head == head
    repo.ace("import", "in", "in/a.txt")
    assert rules(repo) == [("general", "One"), ("general", "Two")]


@pytest.mark.parametrize(
    ("description", "condition"),
    [
        ('"Only when cutting a release"', "Only when cutting a release"),
        (">\n  When cutting\n  a release", "When cutting a release"),
        ("", "the user asks for these rules"),
    ],
)
def test_a_rule_that_cursor_applies_at_times_keeps_its_condition(repo, description, condition):
    front = f"---\ndescription: {description}\nglobs:\nalwaysApply: false\n---\n"
    rule = repo.write(".cursor/rules/release.mdc", front + "# Release\n\n- Tag the commit.\n")
    for _ in range(2):
        repo.ace("import", rule)
    [bullet] = repo.bullets().values()
    assert bullet["section"] == f"release > Only if this applies: {condition} > Release"
    assert condition in repo.ace("export", "--format", "agents").stdout
    assert condition in repo.ace("render").stdout


def test_braces_are_expanded_up_to_a_limit():
    assert without_braces(["{a,b}/*.{c, d}", "{e}"]) == ["a/*.c", "a/*.d", "b/*.c", "b/*.d", "{e}"]
    assert len(without_braces(["{a,b}" * 50])) < 300
