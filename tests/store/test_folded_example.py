from tests.support.repo import BULLETS


def test_a_survivor_shows_the_example_of_a_folded_bullet_and_its_delta_still_reverts(repo):
    repo.add("Round up.")
    delta = repo.head
    repo.write(f"{BULLETS}/z.yaml", "content: round up\nexample: 2.1 is 3\ncreated: 2090-01-01\n")
    repo.commit()
    repo.ace("refine")
    assert [entry.example for entry in repo.store.read().entries] == ["2.1 is 3"]
    assert "**Example:** 2.1 is 3" in repo.ace("export", "--format", "agents").stdout
    assert "(example changed) Round up." in repo.ace("diff", "HEAD^").stdout
    assert "2.1 is 3" in repo.ace("why", next(iter(repo.bullets()))).stdout
    repo.git("revert", "--no-edit", delta)
