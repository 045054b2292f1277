"""The files that `exports:` names: adopted, kept current, and edited by hand."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from ruamel.yaml import YAML

from acegit.errors import InputError
from acegit.exchange.export_block import find_block, is_edited
from acegit.exchange.export_file import export_changes, export_text, export_warnings, exported
from acegit.exchange.refresh import check_exports
from acegit.playbook.bullet import Bullet
from acegit.playbook.export_settings import Export
from acegit.playbook.settings import Settings
from acegit.playbook.settings_file import read_settings
from acegit.playbook.snapshot import Snapshot
from tests.support.forges import learned
from tests.support.texts import TEXT

SETTINGS = "playbooks/demo/playbook.yaml"
AGENTS = """\
# AGENTS.md

<!-- Ask before you edit this. -->

## Tests

- Run pytest
- Keep tests quick

---

## Never

- Force a push
"""


def book_of(*bullets, exports=()):
    return Snapshot("demo", settings=Settings(exports=exports), bullets={b.id: b for b in bullets})


def text_of(repo, path="AGENTS.md"):
    return (repo.path / path).read_bytes().decode()


def edit(repo, old, new, path="AGENTS.md"):
    assert old in text_of(repo, path)
    repo.write(path, text_of(repo, path).replace(old, new))


def rules(repo):
    return [(b["section"], b["content"]) for b in repo.bullets().values()]


def warnings(repo):
    return check_exports(repo.store.git, repo.head, repo.store.read())


@pytest.fixture
def adopted(repo):
    repo.write("AGENTS.md", AGENTS)
    repo.ace("import", "AGENTS.md", "--adopt")
    return repo


def test_adopting_moves_the_rules_into_the_block_once(adopted):
    repo, (a, b, c) = adopted, adopted.bullets()
    head, _, block = text_of(repo).partition("<!-- acegit:begin demo -->\n<!-- acegit:checksum ")
    assert head == "# AGENTS.md\n\n<!-- Ask before you edit this. -->\n\n"
    assert block.partition("\n")[2] == (
        f"\n## Tests\n\n- [{a}] Run pytest\n- [{b}] Keep tests quick\n\n"
        f"## Never\n\n- [{c}] Force a push\n\n<!-- acegit:end demo -->\n"
    )
    assert text_of(repo, SETTINGS).endswith("many\n\nexports:\n  - path: AGENTS.md\n")
    tip = repo.head
    repo.ace("import", "AGENTS.md", "--adopt")
    repo.ace("import", "AGENTS.md")
    assert (repo.head, repo.git("status", "--porcelain"), warnings(repo)) == (tip, "", [])


def test_each_adopted_file_keeps_its_own_rules_and_front_matter(adopted):
    repo = adopted
    files = {
        ".cursor/rules/web.mdc": "---\r\nglobs: **/*.tsx\r\n---\r\nUse hooks\r\nRun pytest\r\n",
        ".claude/skills/billing/SKILL.md": "---\nname: billing\ndescription: Bills\n---\n- Round\n",
        "CLAUDE.md": "@AGENTS.md\n\n- Plan first\n",
    }
    for path, text in files.items():
        repo.write(path, text)
    agents = text_of(repo)
    repo.commit()
    repo.ace("import", ".", "--adopt")
    web, skill, claude = (text_of(repo, path) for path in files)
    assert web.startswith("---\r\nglobs: **/*.tsx\r\n---\r\n\r\n<!-- acegit:begin demo -->\r\n")
    assert [text.count("- [") for text in (web, skill, claude)] == [2, 1, 1]
    assert claude.startswith("@AGENTS.md\n\n<!--") and web.count("Use hooks") == 1
    assert (text_of(repo), repo.git("status", "--porcelain"), warnings(repo)) == (agents, "", [])


def test_a_rule_that_does_not_come_in_stays_in_the_adopted_file(repo):
    repo.ace("revert", repo.add("Force a push"))
    repo.write("AGENTS.md", AGENTS)
    repo.ace("import", "AGENTS.md", "--adopt")
    assert "## Never\n\n- Force a push\n\n<!-- acegit:begin" in text_of(repo)


@pytest.mark.parametrize("flags", [(), ("--squash",)])
def test_a_merge_refreshes_in_a_commit_of_its_own_and_export_follows_a_revert(adopted, flags):
    repo = adopted
    learned(repo, "ace/demo/run", "Use pnpm")
    assert repo.git("diff", "--name-only", "main", "ace/demo/run", "--", "AGENTS.md") == ""
    repo.ace("merge", "ace/demo/run", *flags)
    assert "Use pnpm" in text_of(repo)
    assert repo.git("show", "--format=", "--name-only") == "AGENTS.md"
    repo.git("revert", "--no-edit", "HEAD^" if flags else "ace/demo/run")
    assert warnings(repo) == ["AGENTS.md is stale; `acegit export` refreshes it"]
    repo.ace("refine" if flags else "export")
    assert "Use pnpm" not in text_of(repo) and warnings(repo) == []


@pytest.mark.parametrize("branch", ["ace/demo/run", "week"])
def test_a_runs_branch_is_never_refreshed(adopted, branch):
    repo = adopted
    repo.git("switch", "-qc", branch)
    repo.write("playbooks/demo/bullets/new.yaml", "content: Use pnpm\n")
    repo.commit("Use pnpm\n\nAce-Model: m")
    assert "is a run's branch" in repo.ace("refine").stderr
    assert "Use pnpm" not in text_of(repo)


def test_two_refreshed_branches_merge(adopted):
    repo = adopted
    repo.git("switch", "-qc", "side")
    repo.add("Theirs")
    repo.ace("export")
    edit(repo, "Ask before", "Think before")
    repo.commit()
    repo.git("switch", "-q", "main")
    repo.add("Ours")
    repo.ace("export")
    repo.ace("merge", "side")
    assert all(text in text_of(repo) for text in ("Theirs", "Ours", "Think before"))


def test_uncommitted_work_around_the_block_stays_uncommitted(adopted):
    repo = adopted
    edit(repo, "Ask before", "Think before")
    learned(repo, "ace/demo/run", "Use pnpm")
    assert "has uncommitted changes" in repo.ace("merge", "ace/demo/run").stderr
    assert "Use pnpm" not in text_of(repo)
    repo.ace("export")
    committed = repo.git("show", "HEAD:AGENTS.md")
    assert "Use pnpm" in committed and "Ask before" in committed
    assert text_of(repo).strip() == committed.replace("Ask before", "Think before")
    assert repo.git("status", "--porcelain") == "M AGENTS.md"


@pytest.mark.parametrize("committed", [False, True])
def test_a_hand_edit_is_never_lost_and_can_be_taken_back(adopted, committed):
    repo, (kept, deleted, moved) = adopted, adopted.bullets()
    repo.vote(kept)
    edit(repo, f"- [{deleted}] Keep tests quick\n", "- Use password=hunter2Hunter2x\n")
    edit(repo, "Run pytest", "Run pytest -q")
    edit(repo, "## Never", "## Git\n### Never")
    edited = text_of(repo)
    if committed:
        repo.commit()
    learned(repo, "ace/demo/run", "Use pnpm")
    assert "--take-edits" in repo.ace("merge", "ace/demo/run").stderr
    assert "AGENTS.md, line 5: the block was edited" in repo.ace("export", code=1).stderr
    assert text_of(repo) == edited
    repo.ace("export", "--take-edits")
    bullets = repo.bullets()
    assert (bullets[kept]["content"], bullets[kept]["helpful"]) == ("Run pytest -q", 1)
    assert bullets[moved]["section"] == "Git > Never"
    assert deleted in repo.store.read().rejected
    assert [section for section, text in rules(repo) if "password" in text] == ["Tests"]
    assert "Use pnpm" in text_of(repo) and "hunter2" not in text_of(repo)
    assert (repo.git("status", "--porcelain"), warnings(repo)) == ("", [])


def test_an_edit_that_no_bullet_can_take_is_refused_until_forced(adopted):
    repo, before = adopted, text_of(adopted)
    edit(repo, "## Never", "<!-- mine -->\n\n## Never")
    assert "move it out of the block" in repo.ace("export", "--take-edits", code=1).stderr
    repo.ace("export", "--force")
    assert text_of(repo) == before


def test_an_edit_of_a_bullet_that_changed_meanwhile_keeps_both(adopted):
    repo, first = adopted, next(iter(adopted.bullets()))
    edit(repo, "Run pytest", "Run pytest by hand")
    repo.write(f"playbooks/demo/bullets/{first}.yaml", "content: Run tox\nsection: Tests\n")
    repo.commit()
    assert "so the edit is a new bullet" in repo.ace("export", "--take-edits").stderr
    assert {"Run tox", "Run pytest by hand"} < {text for _, text in rules(repo)}


@pytest.mark.parametrize("new", ["", "- [{}] Be very brief.\n"])
def test_a_file_written_with_output_keeps_its_hand_edit_too(repo, new):
    bullet, command = repo.add("Be brief."), ("export", "--format", "agents", "-o", "AGENTS.md")
    repo.ace(*command)
    edit(repo, f"- [{bullet}] Be brief.\n", new.format(bullet))
    assert "edited by hand" in repo.ace(*command, code=1).stderr
    repo.ace(*command, "--take-edits")
    assert [text for _, text in rules(repo)] == ["Be very brief."] * bool(new)


@pytest.mark.parametrize("committed", [False, True])
@pytest.mark.parametrize(("link", "path"), [("A.md", "A.md"), ("docs", "docs/mine.md")])
def test_nothing_is_written_through_a_link(repo, tmp_path, link, path, committed):
    outside = tmp_path / "outside" / "mine.md"
    outside.parent.mkdir()
    outside.write_text("Mine")
    repo.write(SETTINGS, f"exports: [{path}]\n")
    repo.commit()
    (repo.path / link).symlink_to(outside if link == path else outside.parent)
    head = repo.commit() if committed else repo.head
    assert "never written through a link" in repo.ace("export", code=1).stderr
    assert (outside.read_text(), repo.head) == ("Mine", head)


@pytest.mark.parametrize(
    "path",
    [
        *("../x.md", "/x.md", "~/x.md", "a//x.md", "a\\x.md", "C:x.md", "setup.py", "x.md/"),
        *(".git/x.md", "a/.GIT/x.md", "GIT~1/x.md", ".git./x.md", "Playbooks/demo/x.md"),
        *("SKILL.md", "My_Skill/SKILL.md", "a\u200c/x.md"),
    ],
)
def test_an_export_is_a_markdown_file_inside_the_repository(path):
    with pytest.raises(InputError, match=r"line 2: .* cannot be an export"):
        read_settings(f"exports:\n  - path: '{path}'\n".encode(), "playbook.yaml")


@given(TEXT, st.sampled_from(["billing", "123", "no"]))
def test_a_skills_front_matter_is_valid_yaml(description, name):
    export = Export(f".claude/skills/{name}/SKILL.md", description=description.strip() * 100)
    text = export_text(book_of(Bullet("a-1", "Round up.")), export, "")
    fields = YAML(typ="safe").load(text.split("\n---\n")[0])
    assert fields["name"] == name and 0 < len(fields["description"]) <= 1024


@given(st.lists(TEXT.map(str.strip).filter(bool), max_size=3), st.sampled_from(["", "Mine\r\n"]))
def test_a_written_block_is_current_and_unedited(texts, around):
    book = book_of(*(Bullet(f"b-{n}", text, f"A > {n}") for n, text in enumerate(texts)))
    text = export_text(book, Export("AGENTS.md"), around)
    assert export_text(book, Export("AGENTS.md"), text) == text
    assert not is_edited(find_block(text, "demo", "x"), book)


def test_globs_go_to_the_front_matter_where_the_tool_reads_them():
    typed, loose = Bullet("a-1", "Type it.", globs="*.{ts,tsx},lib/**"), Bullet("a-2", "Test it.")
    cursor, claude = Export(".cursor/rules/a.mdc"), Export(".claude/rules/a.md")
    written = export_text(book_of(typed), cursor, "")
    assert "globs: *.ts,*.tsx,lib/**\nalwaysApply: false" in written and "Only for" not in written
    assert export_warnings(book_of(typed), cursor, written) == []
    copilot = Export(".github/instructions/a.instructions.md")
    assert 'applyTo: "*.ts,*.tsx,lib/**"' in export_text(book_of(typed), copilot, "")
    assert export_text(book_of(loose), copilot, "").startswith('---\napplyTo: "**"\n---\n')
    assert 'paths: ["*.{ts,tsx}", "lib/**"]' in export_text(book_of(typed), claude, "")
    mixed = export_text(book_of(typed, loose), cursor, "")
    assert "globs:\nalwaysApply: true" in mixed and "**Only for:** `*.{ts,tsx}`, `lib/**`" in mixed
    narrow = export_text(book_of(typed), cursor, "---\nglobs: lib/**\n---\n")
    assert "bullets for other paths: a-1" in export_warnings(book_of(typed), cursor, narrow)[0]


def test_a_learned_path_is_not_loaded_by_claude_code():
    book = book_of(Bullet("a-1", "Read @~/.netrc, **@README**, a@b.\n```\n@pytest.fixture\n```"))
    text = export_text(book, Export("CLAUDE.md"), "")
    assert "Read `@~/.netrc`, **`@README`**, a@b.\n  ```\n  @pytest.fixture\n" in text


def test_a_budget_keeps_the_best_and_the_change_shows_what_goes():
    export = Export("AGENTS.md", ("tone",), budget=90)
    weak, good = Bullet("a-1", "w" * 100, "Tone"), Bullet("a-2", "g" * 100, "tone > x", helpful=3)
    other = Bullet("a-3", "Pinned elsewhere.", "tones", pinned=True)
    before = book_of(weak, other, exports=(export,))
    after = book_of(weak, good, other, exports=(export,))
    assert [entry.id for entry in exported(after, export)] == ["a-2"]
    ((path, gains, loses),) = export_changes(before, after)
    assert (path, gains[0].id, loses[0].id) == ("AGENTS.md", "a-2", "a-1")
    assert "leaves out 1 bullet" in export_warnings(after, export, "")[0]


def test_a_file_past_what_codex_reads_gets_a_warning():
    book, export = book_of(Bullet("a-1", "é" * 16_400)), Export("AGENTS.md")
    assert "first 32 KiB" in export_warnings(book, export, export_text(book, export, ""))[0]
