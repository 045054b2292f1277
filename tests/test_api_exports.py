import pytest

from acegit import AcegitError, Playbook
from tests.support.forges import learned


def test_a_program_adopts_a_file_merges_part_of_a_run_and_takes_an_edit(repo):
    file, book = repo.write("AGENTS.md", "- Be brief\n"), Playbook(repo.path)
    assert len(book.import_(file, adopt=True).added) == 1
    kept, _ = learned(repo, "ace/demo/run", "Use pnpm", "Use npm")
    merged = book.merge("ace/demo/run", only=kept, defer=True)
    assert (merged.exports, merged.deferred) == (("AGENTS.md",), "ace/demo/run-later")
    assert book.export() is None
    file.write_text(file.read_text().replace("pnpm", "bun"))
    with pytest.raises(AcegitError, match="edited by hand"):
        book.export()
    assert book.export(take_edits=True) == repo.head
    assert f"[{kept}] helpful=0 harmful=0 :: Use bun" in book.export(format="paper")
