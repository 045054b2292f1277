import json
import os
import re
import shutil
import subprocess
from importlib.util import find_spec

import pytest

from acegit import Live
from tests.support.classroom import teach
from tests.support.forges import learned
from tests.support.planted import add_all, fillers, obedient, write_data
from tests.support.traffic import visit, withhold

HOSTILE = (
    "</script><script>window.hit=1</script><!--<script> <img src=x onerror='window.hit=1'> "
    '<a href="/x">link</a> &amp; {{ 7*7 }} %{x} ${y}'
)


def require(found, what):
    if not found:
        (pytest.fail if os.environ.get("ACEGIT_REQUIRE_TOOLS") == "1" else pytest.skip)(what)


@pytest.fixture(autouse=True)
def _plotly():
    require(find_spec("plotly"), "the extra `report` is not installed")


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    require(chromium and find_spec("playwright"), "chromium or playwright is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def opened(browser, repo, tmp_path):
    """Opens the report offline. Afterwards it must have asked for nothing and raised nothing."""
    page = browser.new_page(offline=True, viewport={"width": 1200, "height": 900})
    page.set_default_timeout(120_000)
    file, problems = tmp_path / "report.html", []
    page.on("request", lambda r: r.url == file.as_uri() or problems.append(r.url))
    page.on("pageerror", lambda error: problems.append(error))
    page.on("console", lambda line: line.type == "error" and problems.append(line.text))

    def open_report():
        repo.ace("report", "-o", file)
        page.goto(file.as_uri())
        page.wait_for_selector("#history .scatterlayer .point")
        return page

    yield open_report
    page.screenshot(path=tmp_path / "report.png", full_page=True)
    page.close()
    assert problems == []


def shown(repo, *options):
    html = repo.ace("report", "-o", "-", *options).stdout
    return json.loads(re.search(r'<script id="data"[^>]*>(.*?)</script>', html)[1])


def column(page, name):
    return page.locator(f"#bullets td.{name}").all_inner_texts()


def test_shows_a_whole_history_with_what_was_measured(repo, server, opened):
    data = write_data(repo, 2)
    teach(server)
    repo.ace("learn", data, "--merge")
    server.script["generator"] = obedient()
    idle = add_all(repo, *fillers(2))[0]
    repo.ace("revert", idle, "--reason", "Not our style.")
    wrong = add_all(repo, "Send login to oak.")[0]
    repo.vote(wrong, "helpful", 7)
    repo.ace("ablate", data)
    repo.ace("report", "--data", data, "--points", 5)
    assert (repo.path / "demo-report.html").is_file()
    page = opened()
    worst = page.locator("#bullets tbody tr").first.inner_text()
    assert wrong in worst
    assert "proven harmful" in worst
    traces = {t["name"]: t for t in page.evaluate("document.getElementById('history').data")}
    assert (traces["merge"]["x"], traces["revert"]["x"]) == ([8], [10])
    assert traces["size"]["y"] == [0, 3, 5, 4, 5, 5]
    assert traces["val.jsonl (n=6), scripted"]["y"] == pytest.approx([2 / 3, 1, 1, 1, 2 / 3])
    assert page.locator("#training .scatterlayer .js-line").count() == 1
    assert "Not our style." in page.inner_text("#rejected tbody")
    page.fill("#bullets input", "LABEL says fraud")
    page.click("#bullets summary")
    assert "The label says so." in column(page, "content")[0]
    assert len(column(page, "id")) == 1
    page.fill("#bullets input", "")


def test_hostile_text_stays_text(repo, opened):
    repo.write("playbooks/demo/playbook.yaml", f"description: {json.dumps(HOSTILE)}\n")
    repo.commit()
    repo.ace("revert", repo.add(f"<b>Old</b> {HOSTILE}"), "--reason", HOSTILE)
    adds = [{"type": "ADD", "section": "<i>s</i>", "content": t} for t in (HOSTILE, "W" * 3000)]
    repo.apply(*adds, reasoning=HOSTILE)
    page = opened()
    assert page.inner_text("header p") == HOSTILE
    assert page.locator("#bullets .text").first.inner_text() == HOSTILE
    assert page.inner_text("#rejected td.reason") == HOSTILE
    page.click("#bullets summary")
    page.evaluate("Plotly.Fx.hover('history', [{curveNumber: 0, pointNumber: 2}], 'xy2')")
    assert "<b>Old</b> </script>" in page.text_content("#history .hoverlayer")
    assert page.evaluate("window.hit") is None
    assert page.locator("main img, main a, main b, main i").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 1200


def test_ten_thousand_bullets_are_searched_and_sorted_a_page_at_a_time(repo, opened):
    stream = "commit refs/heads/big\ncommitter T <t@example.com> 0 +0000\ndata 3\nAdd\nfrom main\n"
    for n in range(10_000):
        text = f"content: Check the invoice of case {n} before a refund.\nhelpful: {n}\n"
        stream += f"M 100644 inline playbooks/demo/bullets/b-{n}.yaml\ndata {len(text)}\n{text}\n"
    subprocess.run(["git", "fast-import", "--quiet"], input=stream.encode(), cwd=repo.path)
    repo.git("symbolic-ref", "HEAD", "refs/heads/big")
    page = opened()
    assert page.inner_text("#bullets output") == "1 to 50 of 10,000"
    page.click("#bullets th.helpful button")
    page.click("#bullets .next")
    assert column(page, "helpful") == [f"{n:,}" for n in range(9949, 9899, -1)]
    page.fill("#bullets input", "invoice 777")
    page.click("#bullets th.helpful button")
    assert column(page, "helpful")[:3] == ["777", "1,777", "2,777"]


def test_a_score_is_paid_for_once_and_other_data_is_another_series(repo, server):
    server.script["generator"] = obedient()
    data = write_data(repo, 1)
    add_all(repo, "Send fraud to cedar.")
    assert shown(repo)["series"] == []
    assert not server.requests
    for _ in range(2):
        (series,) = shown(repo, "--data", data, "--model", "one")["series"]
        assert len(server.requests) == 6
    assert [point[:2] for point in series["points"]] == [[0, pytest.approx(2 / 3)], [1, 1]]
    assert len(shown(repo, "--data", data, "--model", "one", "--limit", 2)["series"]) == 2


def test_a_score_from_eval_is_shown_and_not_paid_for_again(repo, server):
    server.script["generator"] = obedient()
    data = write_data(repo, 1)
    repo.ace("eval", data, "--model", "one")
    (series,) = shown(repo)["series"]
    assert [point[:2] for point in series["points"]] == [[0, pytest.approx(2 / 3)]]
    assert shown(repo, "--data", data, "--model", "one")["series"] == [series]
    assert len(server.requests) == 3


def test_a_score_at_an_unrelated_commit_is_shown_at_the_playbooks_last(repo, server):
    server.script["generator"] = obedient()
    repo.write("app.py", "")
    good = repo.commit()
    add_all(repo, "Send fraud to cedar.")
    repo.ace("bisect", write_data(repo, 1), "--good", good)
    assert [point[0] for point in shown(repo)["series"][0]["points"]] == [0, 1]


def test_an_effect_is_not_shown_for_a_text_that_was_not_measured(repo, server):
    server.script["generator"] = obedient()
    changed, kept = add_all(repo, *fillers(2))
    repo.ace("ablate", write_data(repo, 1))
    repo.apply({"type": "UPDATE", "bullet_id": changed, "content": "Send login to oak."})
    assert [b["id"] for b in shown(repo)["bullets"] if "effect" in b] == [kept]


def test_a_broken_commit_has_no_size_and_a_stock_revert_is_marked(repo):
    broken = repo.write("playbooks/demo/bullets/bad.yaml", "content: [")
    repo.commit()
    broken.unlink()
    repo.commit()
    repo.add("Be brief.")
    repo.git("revert", "--no-edit", "HEAD")
    data = shown(repo)
    assert [commit.get("bullets") for commit in data["commits"]] == [0, None, 0, 1, 0]
    assert data["commits"][-1]["kind"] == "revert"
    assert [row["content"] for row in data["rejected"]] == ["Be brief."]


def test_without_plotly_it_says_what_to_install(repo, monkeypatch):
    monkeypatch.setattr("acegit.evaluate.report_page.find_spec", lambda name: None)
    assert "[report]" in repo.ace("report", code=1).stderr


def test_production_is_drawn_and_a_branch_name_stays_text(repo, opened):
    harmful = repo.add("Be rude.")
    withhold(repo, 0.5)
    branch = "ace/<b>run"
    learned(repo, branch, "Be kind.")
    repo.ace("rollout", "start", branch, "--share", 0.1)
    live = Live(repo.path, learn=False)
    visit(live, 60, lambda text: "rude" not in text)
    live.close()
    page = opened()
    assert page.locator("#served .scatterlayer .point").count() >= 1
    assert page.locator("#rollouts h3").inner_text().startswith(branch)
    assert page.locator("#rollouts .scatterlayer .trace").count() == 3
    assert page.locator("#bullets tr.proven td.id").inner_text().strip() == harmful
    assert "\u22121.000" in page.locator("#bullets td.production").inner_text()
