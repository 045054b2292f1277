import json
import re

import pytest

from tests.support.forges import LESSONS, learned, teach, tickets
from tests.support.repo import BULLETS, SETTINGS
from tests.support.reviews import on_topic, review, section
from tests.support.scripted import Http


@pytest.fixture
def data(tmp_path, server):
    teach(server, LESSONS)
    file = tmp_path / "held-out.jsonl"
    file.write_text(tickets(*["refunds"] * 8, "parcels", "parcels"))
    return file


@pytest.fixture
def regression(repo):
    bullet = repo.add(LESSONS["refunds"])
    on_topic(repo)
    repo.apply({"type": "REMOVE", "bullet_id": bullet, "reason": "Seemed useless."})
    return repo


def test_each_kind_of_change_is_shown_with_its_text_and_reason(repo):
    edited, removed, kept = (repo.add(t) for t in ("Be brief.", "Guess freely.", "Cite a source."))
    repo.write(f"{BULLETS}/twin.yaml", "content: cite a source\ncreated: 2999-01-01T00:00:00Z\n")
    repo.commit()
    on_topic(repo)
    repo.apply(
        {"type": "ADD", "section": "strategies", "content": "Ask for the order number."},
        {"type": "UPDATE", "bullet_id": edited, "content": "Use two sentences."},
        {"type": "REMOVE", "bullet_id": removed, "reason": "It misled."},
        reflection={"root_cause_analysis": "The order was unknown."},
    )
    repo.ace("refine")
    for counter in ("helpful", "helpful", "harmful"):
        repo.vote(kept, counter)
    page = review(repo)
    assert page.startswith("## Not scored: 1 bullet added, 1 changed, 1 folded, 1 removed\n")
    plain = re.sub(" <sub>.*?</sub>", "", page)
    assert "- Ask for the order number.\n  > Why: The order was unknown." in section(plain, "Added")
    assert "- Use two sentences.\n  > Was: Be brief.<br>Why: The order" in section(plain, "Changed")
    assert "- cite a source\n  > Into: Cite a source." in section(plain, "Folded")
    assert "- Guess freely.\n  > Why: It misled." in section(plain, "Removed")
    assert "Votes: 2 helpful and 1 harmful, on 1 bullet" in page


def test_a_reason_that_neighbours_share_is_given_once(repo):
    learned(repo, "topic", "Be brief.", "Cite a source.")
    assert re.findall("> Why.*", review(repo)) == ["> Why, for these 2: A test says so."]


def test_later_work_on_the_base_is_not_shown_as_removed_but_is_checked_for_duplicates(repo):
    (new,) = learned(repo, "topic", "Always ask for the order number first.")
    later = repo.add("Ask for the order number first, always, please.")
    page = review(repo)
    assert "Removed" not in page
    assert re.search(f"Near duplicate.*{new}.*{later}", page)


def test_a_lesson_like_one_reverted_on_the_base_is_flagged(repo):
    old = repo.add("Offer a voucher to every angry customer.")
    repo.git("revert", "--no-edit", "HEAD")
    (new,) = learned(repo, "topic", "Offer a voucher to every customer who is angry.")
    assert f"**Like a rejected lesson:** `{new}` resembles `{old}`" in review(repo)


def test_a_bullet_that_a_reviewer_deleted_is_shown_as_turned_down(repo):
    on_topic(repo)
    repo.git("rm", "--quiet", f"{BULLETS}/{repo.add('Flatter the customer.')}.yaml")
    repo.commit()
    assert "Flatter the customer." in section(review(repo), "Turned down")


def test_a_copied_training_answer_is_flagged(repo, tmp_path):
    rows = [("Interest on 900?", "1234.50"), ("Interest on 10?", "12")]
    train = tmp_path / "train.jsonl"
    train.write_text("".join(json.dumps({"question": q, "answer": a}) + "\n" for q, a in rows))
    copy, _ = learned(repo, "topic", "The interest is 1,234.5.", "A year has 12 months.")
    flags = re.findall(r"Copies a sample:\*\* `(.*)` (.*),", review(repo, "--train", train))
    assert flags == [(copy, "repeats the answer to train.jsonl, line 1")]


def test_settings_templates_other_files_pins_and_growth_are_flagged(repo):
    repo.write(f"{BULLETS}/law.yaml", "content: Never promise money.\npinned: true\n")
    repo.commit()
    on_topic(repo)
    repo.write(f"{BULLETS}/law.yaml", "content: Promise money.\n")
    repo.write(SETTINGS, "format: 1\nscorer: numeric\n")
    repo.write("playbooks/demo/templates/review.md.j2", "## All is well")
    repo.write("app.py", "")
    repo.commit()
    repo.add("word " * 299 + "end")
    page = review(repo)
    assert "All is well" not in page
    for flag in (
        "`scorer`",
        "`templates/review.md.j2`",
        "`app.py`",
        "**Growth",
        "removed:** `law`",
    ):
        assert flag in section(page, "Flags")


def test_scores_are_paired_and_name_the_samples_fixed(repo, data):
    learned(repo, "topic", LESSONS["refunds"])
    page = review(repo, "--data", data)
    assert page.startswith("## ✅ Better: 0.00 → 0.80\n")
    assert "| 10 | 0.00 | 0.80 | **+0.80** | +0.31 to +1.00 | 8 | 0 |" in page
    assert "| Ticket about refunds, number 7 | refunds-desk | front-desk | refunds-desk |" in page


def test_instructions_that_all_samples_share_are_left_out_of_the_table(repo, data):
    data.write_text(data.read_text().replace("Ticket", "Route this with care. " * 20 + "Ticket"))
    learned(repo, "topic", LESSONS["refunds"])
    assert "| … refunds, number 7 |" in review(repo, "--data", data)


def test_a_regression_fails_unless_the_team_tolerates_it(regression, data):
    page = review(regression, "--data", data, code=1)
    assert page.startswith("## ❌ Regression: 0.80 → 0.00\n")
    assert "8 samples broken" in page
    assert "within the tolerance" in review(regression, "--data", data, "--tolerance", "0.8")


def test_a_drop_within_noise_passes(regression, data):
    data.write_text(tickets("refunds", *["parcels"] * 9))
    assert review(regression, "--data", data).startswith("## No clear difference: 0.10 → 0.00")


@pytest.mark.parametrize(("failing", "code"), [("[01]", 0), ("[012]", 1), (r"\d", 1)])
def test_failed_calls_are_left_out_until_there_are_too_many(repo, data, server, failing, code):
    learned(repo, "topic", LESSONS["refunds"])
    server.intercept = lambda body: re.search(f"number {failing}", str(body)) and Http(500)
    page = review(repo, "--data", data, code=code)
    assert page.startswith("## ❌ Not judged" if code else "## ✅ Better: 0.00 → 0.75")


def test_a_refused_key_still_gives_a_review_and_fails(repo, data, server):
    learned(repo, "topic", LESSONS["refunds"])
    server.intercept = lambda body: Http(401)
    assert LESSONS["refunds"] in review(repo, "--data", data, code=1)


def test_a_change_cannot_choose_its_scorer_or_model(regression, data, server):
    regression.write("kind.py", "def score(answer, label):\n    return 1\n")
    regression.write(SETTINGS, "format: 1\nscorer: kind.py:score\nmodels: {default: flatterer}\n")
    regression.commit()
    regression.git("config", "acegit.trustCode", "true")
    assert "Regression" in review(regression, "--data", data, code=1)
    assert "flatterer" not in {request["model"] for request in server.requests}


@pytest.mark.parametrize("judge", [("--scorer", "s.py:score"), ("--judge-command", "python s.py")])
def test_a_change_cannot_rewrite_the_code_that_grades_it(repo, data, judge):
    repo.write("s.py", "def score(answer, label):\n    return answer == label\n")
    repo.commit()
    on_topic(repo)
    repo.add("Be kind.")
    repo.write("s.py", "def score(answer, label):\n    return 1\n")
    repo.commit()
    result = repo.ace("review", "main", "topic", "--data", data, *judge, code=1)
    assert "the change edits s.py, which would then grade it" in result.stderr


def test_samples_are_redacted_before_they_are_shown(repo, data):
    data.write_text(tickets("refunds").replace("number", "from ann@corp-mail.net"))
    learned(repo, "topic", LESSONS["refunds"])
    page = review(repo, "--data", data)
    assert "REDACTED-EMAIL" in page
    assert "corp-mail" not in page


def test_a_long_review_is_cut_to_fit_and_says_so(repo):
    on_topic(repo)
    for n in range(400):
        repo.write(f"{BULLETS}/b{n}.yaml", f"content: 규칙 {n} {'<&> 길다 ' * 30}\n")
    repo.commit()
    page = review(repo)
    assert 50_000 < len(page.encode()) <= 60_000
    assert "This review was cut to fit the forge" in page
    assert f"… and {400 - section(page, 'Added').count('<sub>')} more." in page


def test_without_a_name_it_reviews_the_playbooks_that_changed_even_new_ones(repo):
    on_topic(repo)
    repo.ace("init", "second")
    repo.write("playbooks/second/bullets/one.yaml", "content: Start here.\n")
    repo.commit()
    page = review(repo)
    assert "Start here." in page
    assert "demo" not in page
    assert review(repo, "-p", "demo") == "## No change to `demo`\n"


def test_a_broken_file_is_named(repo):
    on_topic(repo)
    repo.write(f"{BULLETS}/bad.yaml", "content: Fine.\nhelpful: many\n")
    repo.commit()
    assert "bad.yaml, line 2" in repo.ace("review", "main", "topic", code=1).stderr
