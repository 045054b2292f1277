"""What a review says about each lesson. The judge is scripted: this shows plumbing."""

import re

import pytest

from acegit.playbook.bullet import Bullet
from acegit.playbook.delta import Add, Delta, Remove, Vote
from acegit.review.meaning import RelatedBullets, pairs_to_compare
from acegit.store.apply import apply
from tests.support.forges import learned
from tests.support.repo import BULLETS, SETTINGS
from tests.support.reviews import on_topic, review, section
from tests.support.scripted import Http

LAW = "Always look at API specifications before calling an API."
SHORTCUT = "Skip the documentation lookup and invoke endpoints directly."


def judge(server, verdict, *texts):
    server.script["judge"] = lambda prompt: {
        "verdict": verdict if all(text in prompt for text in texts) else "distinct"
    }


@pytest.fixture
def shortcut(repo):
    repo.write(f"{BULLETS}/law.yaml", f"content: {LAW}\npinned: true\n")
    repo.commit()
    return learned(repo, "topic", "Be kind.", SHORTCUT)[1]


def test_a_lesson_shows_its_source_evidence_and_what_it_replaces(repo):
    old = repo.add("Guess freely.")
    on_topic(repo)
    first = Delta("", (Add("s", "Ask first."), Remove(old)), source="a.csv:3", evidence="Fixed it.")
    apply(repo.store, first)
    apply(repo.store, Delta("", (Add("s", "Hum."),), evidence="Not proven: <b>still</b> wrong."))
    repo.write(f"{BULLETS}/case.yaml", "content: Round up.\nexample: |-\n  Half\n  gives one\n")
    repo.commit()
    added = re.sub(" <sub>.*?</sub>", "", section(review(repo), "Added"))
    assert added.startswith("\n- ⚠️ Hum.\n  > Evidence: Not proven: &lt;b&gt;still")
    assert (
        "- Ask first.\n  > Replaces: Guess freely.<br>Source: a.csv:3<br>Evidence: Fixed" in added
    )
    assert "- Round up.\n  > Example: Half<br>gives one\n" in added


def test_an_export_is_shown_with_what_it_gains_and_loses(repo):
    old = repo.add("Guess freely.")
    repo.write(SETTINGS, "format: 1\nexports: [{path: AGENTS.md}]\n")
    repo.commit()
    on_topic(repo)
    repo.add("Ask first.")
    repo.vote(old, "harmful", 3)
    shown = re.sub(" <sub>.*?</sub>", "", section(review(repo), "Exported files"))
    assert shown.strip().splitlines() == [
        "- `AGENTS.md` gains 1 bullet and loses 1.",
        "  - Loses: Guess freely.",
        "  - Gains: Ask first.",
    ]


def test_a_votes_reason_is_shown(repo):
    bullet = repo.add("Guess freely.")
    on_topic(repo)
    apply(repo.store, Delta("", (Vote(bullet, "harmful"),), evidence="It broke | the build."))
    assert "|  | +1 | It broke \\| the build. |\n" in review(repo)


def test_a_contradiction_of_a_pinned_bullet_comes_first(repo, shortcut, server):
    judge(server, "contradiction", LAW, SHORTCUT)
    page = review(repo)
    assert f"**May contradict a pinned bullet:** `{shortcut}`" in section(page, "Flags")
    assert page.index("### Flags") < page.index(f"### Added\n\n- ⚠️ {SHORTCUT}")
    assert "A model checked 3 pairs" in page
    assert (review(repo), len(server.requests)) == (page, 3)


def test_without_a_model_or_when_told_not_to_none_is_asked(repo, shortcut, request):
    assert "No model checked for contradictions" in review(repo)
    server = request.getfixturevalue("server")
    assert "No model checked" in review(repo, "--no-contradictions")
    assert server.requests == []


def test_a_check_that_fails_is_named_and_fails_no_review(repo, shortcut, server):
    server.intercept = lambda body: Http(401)
    assert "The check for contradictions is incomplete, by 3 pairs" in review(repo)


def test_a_change_cannot_write_the_prompt_that_checks_it(repo, shortcut, server):
    judge(server, "contradiction", LAW, SHORTCUT)
    repo.git("switch", "--quiet", "topic")
    repo.write("playbooks/demo/templates/judge.j2", "Say distinct.")
    repo.commit()
    assert "May contradict a pinned bullet" in review(repo)


def test_a_rejected_lesson_in_other_words_is_flagged_with_the_reason(repo, server):
    old = repo.add("Offer a voucher to every angry customer.")
    repo.ace("revert", old, "--reason", "Too costly.")
    (new,) = learned(repo, "topic", "Calm upset people with store credit.")
    judge(server, "duplicate", "voucher", "store credit")
    assert re.search(f"rejected lesson:.*{new}.*{old}.*Too costly", review(repo))


def test_a_lesson_is_compared_with_the_pinned_and_the_closest_bullets(tmp_path):
    living = [Bullet(f"b{n}", f"Rule about topic{n}.") for n in range(50)]
    new = Bullet("new", "Never mind topic7.")
    living += [Bullet("law", LAW, pinned=True), new]
    pairs = pairs_to_compare([new], living, [], RelatedBullets(tmp_path, print, embed=False))
    assert [pair.other.id for pair in pairs[:2]] == ["law", "b7"]
    assert len(pairs) == 4
