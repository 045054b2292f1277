import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from acegit.errors import InputError
from acegit.exchange.detect import READERS, read_playbook
from acegit.exchange.export import export
from acegit.exchange.export_block import place_block
from acegit.playbook.bullet import Bullet
from acegit.playbook.snapshot import Snapshot
from tests.support.texts import PIECES, TEXT

PAPER = """\
## Refunds
[ref-00009] helpful=5 harmful=1 :: Look up the order.
[ref-00002] To total a basket:
# plain comment
```python
## loud comment
[x] = prices
```
## 배송
[shp-00001] helpful=0 harmful=2 :: 주소를 확인하세요.
\t## not a heading
## Unused
"""
RULES = """\
---
description: House style
globs: src/**
---
# Style
Write plainly.

- Name things
  well.
  - Even tests.
* Run it:

  ```sh
  make
  ```

## 2. Releases
Never do these:

- Force a push
- Skip the log

<!-- a note to self -->

@docs/more.md

Tag a release like this.
```sh
# not a heading
git tag v1
```
"""
CHEATSHEET = """\
Version: 2.0

COUNTING
<memory_item>
<description>
Use \\binom{n}{k} if k < n & order is free.
</description>
<example>
\\binom{4}{2} = 6
</example>
</memory_item>
** Count: 3

<memory_item>
<description>Cut off here
"""


def read(text, name="file.txt"):
    reading = read_playbook(text, name)
    return [(b.section, b.content) for _, b in reading.found], "\n".join(reading.skipped)


@pytest.mark.parametrize("saved", [PAPER.encode(), PAPER.replace("\n", "\r\n").encode("utf-16")])
def test_ids_sections_counters_order_and_lines_survive(repo, saved):
    result = repo.ace("import", repo.write("in.txt", saved))
    assert 'line 12: skipped an empty section: "Unused"' in result.stderr
    fields = ("id", "section", "helpful", "harmful", "content")
    code = "To total a basket:\n# plain comment\n```python\n## loud comment\n[x] = prices\n```"
    assert [tuple(b[f] for f in fields) for b in repo.bullets().values()] == [
        ("ref-00009", "Refunds", 5, 1, "Look up the order."),
        ("ref-00002", "Refunds", 0, 0, code),
        ("shp-00001", "배송", 0, 2, "주소를 확인하세요.\n## not a heading"),
    ]


def test_a_rule_file_keeps_lists_with_their_lead_in_and_code_with_its_sentence():
    found, skipped = read(RULES)
    assert found == [
        ("Style", "Write plainly."),
        ("Style", "Name things\nwell.\n- Even tests."),
        ("Style", "Run it:\n\n```sh\nmake\n```"),
        ("Style > Releases", "Never do these:\n\n- Force a push\n- Skip the log"),
        ("Style > Releases", "Tag a release like this.\n```sh\n# not a heading\ngit tag v1\n```"),
    ]
    assert "no place for (description)" in skipped
    assert "line 23: skipped a comment" in skipped
    assert "line 25: skipped a reference" in skipped


def test_a_cheatsheet_keeps_its_latex_and_counts():
    reading = read_playbook(CHEATSHEET, "sheet.txt")
    text = "Use \\binom{n}{k} if k < n & order is free.\n\n\\binom{4}{2} = 6"
    assert [f.bullet for f in reading.found] == [Bullet("", text, "COUNTING", helpful=3)]
    assert reading.skipped == ['line 14: skipped an item with no </memory_item>: "Cut off here"']


@pytest.mark.parametrize(
    "text",
    ['["One.", "Two."]', '```json\n["One.", "Two."]\n```\n', "One.\n\nTwo.\n", "- One.\n- Two."],
)
def test_a_plain_list_in_any_dress(text):
    assert read(text) == ([("general", "One."), ("general", "Two.")], "")


def test_a_skillbook_leaves_out_the_inactive_and_keeps_its_decisions(repo):
    skills = {
        "old-00001": {"section": "tone", "content": "Be kind.", "helpful": 2, "justification": "W"},
        "old-00002": {"content": "Be rude.", "status": "invalid"},
        "new-00003": {"issue": "Cold replies", "insight": "be kind", "harmful_count": 1},
    }
    keep = {"old-00001,new-00003": {"decision": "KEEP"}}
    result = repo.ace(
        "import", "-", stdin=json.dumps({"skills": skills, "similarity_decisions": keep})
    )
    assert 'skipped an inactive skill: "Be rude."' in result.stderr
    repo.ace("refine")
    assert [(b.id, b.why, b.helpful, b.harmful) for b in repo.store.read().bullets.values()] == [
        ("new-00003", "Cold replies", 0, 1),
        ("old-00001", "W", 2, 0),
    ]


def test_a_second_import_adds_nothing_whatever_became_of_the_first(repo):
    texts = ["Same.", "same", "Edited.", "Removed.", "Deleted.", "Use password=hunter2Hunter2x"]
    file = repo.write("in.txt", "".join(f"[a-{n}] {text}\n" for n, text in enumerate(texts)))
    assert "line 6: a secret was redacted" in repo.ace("import", file).stderr
    assert len(repo.bullets()) == 6
    repo.ace("refine")
    repo.apply(
        {"type": "UPDATE", "bullet_id": "a-2", "content": "Better."},
        {"type": "REMOVE", "bullet_id": "a-3", "reason": "Wrong."},
    )
    repo.git("rm", "playbooks/demo/bullets/a-4.yaml")
    before = repo.commit()
    assert "it was rejected as a-4" in repo.ace("import", file).stderr
    assert repo.head == before


def test_a_reverted_import_does_not_return(repo):
    repo.ace("import", "-", stdin="Guess the price.")
    repo.git("revert", "--no-edit", "HEAD")
    assert "rejected" in repo.ace("import", "-", stdin="guess the price\nAsk.\nask").stderr
    assert [b["content"] for b in repo.bullets().values()] == ["Ask."]


def test_an_id_that_is_taken_or_unusable_is_replaced(repo):
    repo.ace("import", "-", stdin="[a-1] First.")
    text = "[a-1] Second.\n[../../x-1] Third.\n[B-2] Fourth.\n[b-2] Fifth."
    notes = repo.ace("import", "-", stdin=text).stderr
    assert "a-1 belongs to another text" in notes and "cannot name a file" in notes
    ids = {b["content"]: i for i, b in repo.bullets().items()}
    assert (len(ids), ids["First."], ids["Fourth."]) == (5, "a-1", "b-2")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("p.txt", "## S\n[a-1] helpful=many harmful=0 :: x", "line 2: `helpful` must be a whole"),
        ("p.txt", "[a-1] helpful=1 harmful=0 x", "line 1: `::` must stand"),
        ("l.json", '[\n"a",\n]', "not valid JSON"),
        ("l.json", "[" * 100_000, "nested too deeply"),
        ("l.json", '["a", 7]', "item 2: it must be an object, not 7"),
        ("l.json", '[{"content": "a", "harmful": -1}]', "item 1: `harmful` must be a whole"),
        ("s.json", '{"name": "x"}', "neither a skillbook"),
        ("s.json", '{"schema_version": "3", "skills": {}}', "up to `schema_version` 2"),
        ("s.json", '{"skills": {"a": "x", "a": "y"}}', 'the key "a" has two'),
        ("d.csv", "a,b\n1,2", "--format"),
        ("big.md", "- x\n" * 600_000, "limit of 2 MB"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_input_is_named_and_nothing_lands(repo, name, text, message):
    before = repo.head
    error = repo.ace("import", repo.write(name, text), code=1).stderr
    assert name in error and message in error
    assert repo.head == before


PIECES += ["helpful=1 ", "<memory_item>", "</memory_item>", "<!-- acegit:end demo -->", "---", "{"]


@given(st.lists(TEXT.map(str.strip).filter(bool), min_size=1, max_size=4))
def test_an_export_reads_back_the_same(texts):
    bullets = [Bullet(f"b-{n}", t, f"Part {n // 2}", helpful=n) for n, t in enumerate(texts)]
    book = Snapshot("demo", bullets={b.id: b for b in bullets})
    for form in ("paper", "json", "skillbook"):
        assert [f.bullet for f in read_playbook(export(book, form), "x").found] == bullets
    marked = export(book, "agents")
    assert place_block(marked, "demo", f"Mine.\n\n{marked}", "x") == f"Mine.\n\n{marked}"
    found = [f.bullet for f in read_playbook(marked, "AGENTS.md").found]
    assert [(b.id, b.content.split()) for b in found] == [
        (b.id, b.content.split()) for b in bullets
    ]


@given(TEXT, st.sampled_from([None, *READERS]))
def test_any_text_is_read_or_refused_with_a_message(text, form):
    try:
        assert all(found.bullet.content for found in read_playbook(text, "x", form).found)
    except InputError as error:
        assert error.cause


def test_the_block_is_replaced_and_the_rest_of_the_file_stays(repo):
    first = repo.add("Be brief.")
    file = repo.write("AGENTS.md", "\ufeff# Mine\r\nKeep é.")
    (repo.path / "CLAUDE.md").symlink_to("AGENTS.md")
    repo.ace("export", "--format", "agents", "-o", "CLAUDE.md")
    file.write_bytes(file.read_bytes() + b"After.\r\n")
    second = repo.add("Sign it.")
    repo.ace("export", "--format", "agents", "-o", "CLAUDE.md")
    assert file.read_bytes().decode() == (
        "\ufeff# Mine\r\nKeep é.\r\n\r\n<!-- acegit:begin demo -->\r\n\r\n## strategies\r\n\r\n"
        f"- [{first}] Be brief.\r\n- [{second}] Sign it.\r\n\r\n<!-- acegit:end demo -->\r\n"
        "After.\r\n"
    )


def test_a_block_with_no_end_is_left_alone(repo):
    file = repo.write("AGENTS.md", "Mine.\n<!-- acegit:begin demo -->\nAlso mine.\n")
    assert "line 2" in repo.ace("export", "--format", "agents", "-o", file, code=1).stderr
    assert file.read_text().endswith("Also mine.\n")


def test_a_skillbook_holds_the_votes_and_numbers_new_skills_past_ours(repo):
    repo.ace("import", "-", stdin="## Tone\n[context-00041] helpful=1 harmful=0 :: Be kind.")
    repo.vote("context-00041", increment=2)
    book = json.loads(repo.ace("export", "--format", "skillbook").stdout)
    assert (book["next_id"], book["sections"]) == (41, {"context": ["context-00041"]})
    assert book["skills"]["context-00041"]["helpful_count"] == 3


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("ace-appworld/appworld_initial_playbook.txt", 8),
        ("ace-appworld/appworld_multiline_playbook.txt", 17),
        ("ace-appworld/appworld_online_trained_playbook.txt", 359),
        ("ace-poc/final_playbook_v2.txt", 18),
        ("ace-framework/ace_grocery_skillbook.json", 9),
        ("ace-framework/skillbook_20260318_150822.json", 6),
        ("ace-framework/skillbook_empty.json", 0),
        ("ace-framework/skillbook_0.13.json", 4),
        ("dynamic-cheatsheet/aime_2024_cheatsheet.txt", 6),
        ("rules/agentsmd.AGENTS.md.txt", 8),
        ("rules/mcp-python-sdk.AGENTS.md.txt", 43),
    ],
)
def test_real_playbooks_are_read_whole(shared_data, name, count):
    assert len(read((shared_data / name).read_text("utf-8"), name)[0]) == count
