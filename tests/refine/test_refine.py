import json

import pytest

from acegit.text import count_tokens
from tests.support.scripted import Http

SHORT = "Look up the order before a refund."
FULL = "Look up the order before a refund, and quote its date."
OPPOSITE = "Never look up the order before a refund."


def bring(repo, *texts, **fields):
    bullets = [{"id": f"tip-{n}", "content": text, **fields} for n, text in enumerate(texts, 1)]
    repo.ace("import", "-", stdin=json.dumps(bullets))


def refine(repo, *options):
    return json.loads(repo.ace("refine", "--json", *options).stdout)


def test_one_commit_gives_each_reason_and_a_second_run_changes_nothing(repo):
    bring(repo, "Be brief.", "be brief", "Guess the price.", helpful=1)
    before = repo.vote("tip-3", "harmful", 4)
    assert "(dry run) Refine: fold 1 repeated, remove 1" in repo.ace("refine", "--dry-run").stdout
    assert repo.head == before
    commit = refine(repo)["commit"]
    assert repo.git("rev-parse", "HEAD^") == before
    message = repo.git("log", "-1", "--format=%B")
    assert "Folded tip-2 into tip-1: the texts are equal" in message
    assert "Removed tip-3: harmful (helpful=1 harmful=4)" in message
    assert {i: b["helpful"] for i, b in repo.bullets().items()} == {"tip-1": 2}
    assert repo.ace("refine").stdout == "Nothing to refine.\n"
    assert repo.head == commit


def test_a_reverted_fold_is_not_made_again(repo):
    bring(repo, "Be brief.", "be brief", "BE BRIEF!")
    before = repo.ace("render").stdout
    repo.git("revert", "--no-edit", refine(repo)["commit"])
    assert repo.ace("render").stdout == before
    for options in (["--dry-run"], []):
        again = refine(repo, *options)
        assert (again["folded"], again["near"]) == ({}, [])


def test_a_survivor_that_a_person_deleted_takes_its_twin_along(repo):
    bring(repo, "Be brief.", "be brief")
    refine(repo)
    repo.git("rm", "playbooks/demo/bullets/tip-1.yaml")
    repo.commit()
    assert refine(repo)["restored"] == []


def test_near_pairs_are_only_listed_and_follow_the_playbook(repo):
    bring(repo, SHORT, FULL, "Sign with your name.")
    first = refine(repo)
    assert (first["commit"], [n["ids"] for n in first["near"]]) == (None, [["tip-1", "tip-2"]])
    new = repo.add("Sign with your full name.")
    repo.apply({"type": "REMOVE", "bullet_id": "tip-2", "reason": "Too long."})
    assert [n["ids"] for n in refine(repo)["near"]] == [["tip-3", new]]


def test_a_judges_folds_wait_for_review_and_traps_stay(repo, server):
    server.script["judge"] = lambda _: {"verdict": "duplicate"}
    bring(repo, SHORT, FULL, OPPOSITE, helpful=1)
    before = repo.head
    result = refine(repo, "--judge", "--model", "m")
    assert repo.head == before
    assert result["folded"] == {"tip-1": "tip-2"}
    assert [n["veto"] for n in result["near"]] == ["a negation differs"]
    assert repo.bullets(result["branch"])["tip-2"]["helpful"] == 2
    calls = len(server.prompts("judge"))
    assert result["branch"] in repo.ace("refine", "--judge", "--model", "m").stderr
    assert repo.git("rev-parse", result["branch"]) == result["commit"]
    assert refine(repo, "--judge", "--model", "m", "--no-review")["commit"] == repo.head
    assert len(server.prompts("judge")) == calls == 3


def test_a_contradiction_is_shown_and_not_folded(repo, server):
    server.script["judge"] = lambda _: '```json\n{"verdict": "Contradiction"}\n```'
    bring(repo, SHORT, OPPOSITE)
    assert "judged contradiction" in repo.ace("refine", "--judge", "--model", "m").stdout
    assert len(repo.bullets()) == 2


def test_a_judge_that_fails_folds_nothing_and_the_next_run_asks_only_the_rest(repo, server):
    bring(repo, SHORT, FULL, OPPOSITE)
    server.script["judge"] = lambda _: {"verdict": "perhaps"}
    assert "no verdict" in repo.ace("refine", "--judge", "--model", "m", code=1).stderr
    server.script["judge"] = lambda p: Http(400) if OPPOSITE in p else {"verdict": "distinct"}
    assert "no verdict: 2" in repo.ace("refine", "--judge", "--model", "m", code=1).stderr
    server.requests.clear()
    server.script["judge"] = lambda _: {"verdict": "distinct"}
    assert refine(repo, "--judge", "--model", "m")["folded"] == {}
    assert len(server.prompts("judge")) == 2


def test_model_options_without_a_judge_are_a_mistake(repo):
    assert "need --judge" in repo.ace("refine", "--model", "m", code=2).stderr


def test_a_servers_embeddings_find_a_paraphrase_and_are_cached(repo, server, monkeypatch):
    pytest.importorskip("numpy")
    monkeypatch.setenv("ACEGIT_EMBEDDING_MODEL", "vectors")

    def embed(body):
        rows = [[0, 3] if "Sign" in text else [2, 0.1] for text in body["input"]]
        return Http(200, {"data": [{"index": n, "embedding": r} for n, r in enumerate(rows)]})

    server.intercept = embed
    bring(repo, "Be brief.", "Sign with your name.", "Use few words.")
    assert refine(repo)["near"] == server.requests == []
    assert [n["ids"] for n in refine(repo, "--embeddings")["near"]] == [["tip-1", "tip-3"]]
    repo.add("Sign in blue.")
    shown = repo.ace("render", "--query", "Signature", "--budget", 20, "--embeddings").stdout
    assert "Sign " in shown and "brief" not in shown
    assert [body["input"] for body in server.requests[1:]] == [["Sign in blue."], ["Signature"]]
    server.intercept = lambda _: Http(200, {"data": []})
    repo.add("Smile.")
    assert "one vector for each text" in repo.ace("refine", "--embeddings", code=1).stderr


@pytest.mark.model
def test_the_local_model_chooses_by_meaning(repo):
    bring(repo, "Sign every letter with your name.", "Refunds take five days.")
    query = "When will I get my money back?"
    shown = repo.ace("render", "--query", query, "--budget", 22, "--embeddings").stdout
    assert "Refunds" in shown and "Sign" not in shown


def test_appworld_refined_to_half_and_reverted_renders_as_before(repo, shared_data):
    repo.ace("import", shared_data / "ace-appworld/appworld_online_trained_playbook.txt")
    before = repo.ace("render").stdout
    assert len(repo.bullets()) == 359
    half = count_tokens(before) // 2
    result = refine(repo, "--budget", half, "--no-review")
    assert len(result["folded"]) == 22
    assert 0.98 * half < count_tokens(repo.ace("render").stdout) <= half
    repo.git("revert", "--no-edit", "HEAD")
    assert repo.ace("render").stdout == before


def test_no_distinct_pair_of_real_bullets_is_folded(repo, shared_data):
    lines = (shared_data / "duplicate_pairs.jsonl").read_text("utf-8").splitlines()
    pairs = [pair for pair in map(json.loads, lines) if pair["label"] == "distinct"]
    bring(repo, *(pair[side] for pair in pairs for side in "ab"))
    refine(repo)
    book = repo.store.read()
    assert all(book.find(f"tip-{n}") != book.find(f"tip-{n + 1}") for n in range(1, 74, 2))


def test_a_reviewed_fold_merges_and_once_undone_is_not_judged_again(repo, server):
    server.script["judge"] = lambda _: {"verdict": "duplicate"}
    bring(repo, SHORT, FULL, helpful=1)
    result = refine(repo, "--judge", "--model", "m")
    repo.vote("tip-1")
    repo.ace("merge", result["branch"])
    assert {i: b["helpful"] for i, b in repo.bullets().items()} == {"tip-2": 3}
    repo.ace("revert", result["commit"])
    assert refine(repo, "--judge", "--model", "m")["folded"] == {}
    assert {i: b["helpful"] for i, b in repo.bullets().items()} == {"tip-1": 2, "tip-2": 1}
