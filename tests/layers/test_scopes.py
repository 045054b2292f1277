import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from acegit import Playbook, UsageError
from tests.support.classroom import jsonl
from tests.support.deltas import delta, update, vote
from tests.support.layers import data, extend, folder, put, teach_words, texts
from tests.support.repo import rename

RELEASE = "122daef"


def sent(word):
    return f"Send {word} to re{word}."


def learn(repo, *pairs, options=()):
    file = data(repo, *pairs)
    done = repo.ace("learn", file, "--scope-column", "customer", "--quick", "--json", *options)
    return json.loads(done.stdout)


def test_a_run_over_customers_is_one_branch_that_is_reviewed_merged_and_scored(repo, server):
    teach_words(server)
    pairs = [("acme", "anvil"), ("globex", "globe"), ("", "plain"), ("acme", "rocket")]
    run = learn(repo, *pairs)
    assert (run["learned"], run["bullets"]) == (4, 4)
    assert "deltas: 4, new bullets: 4" in repo.ace("branches").stdout
    held_out = data(repo, ("acme", "anvil"), ("globex", "anvil"), name="test.jsonl")
    scoring = ("--data", held_out, "--scope-column", "customer", "--no-contradictions")
    page = repo.ace("review", "main", run["branch"], *scoring).stdout
    assert "0.00 → 0.50" in page
    assert "## Scope acme: 2 bullets added" in page
    assert "Other files" not in page

    assert "In the scope globex" in repo.ace("merge", run["branch"], "--squash").stdout
    assert texts(repo) == [sent("plain")]
    assert texts(repo, scope="acme") == [sent("plain"), sent("anvil"), sent("rocket")]
    book = Playbook(repo.path)
    assert book.evaluate(held_out, scope_column="customer").scores == [1, 0]
    assert book.evaluate(held_out, scope="acme").scores == [1, 1]
    assert book.evaluate(held_out).scores == [0, 0]

    forgotten = repo.ace("learn", held_out, code=1).stderr
    assert "line 1: `customer` names the scope 'acme'" in forgotten

    assert "'globex'" in repo.ace("learn", held_out, "--scope", "acme", code=1).stderr
    repo.write("playbooks/demo/playbook.yaml", "learn: {scope_column: customer}\n")
    repo.commit()
    assert book.evaluate(held_out).scores == [1, 0]
    assert book.evaluate(held_out, scope="globex").scores == [0]

    assert book.learn(held_out, scope="globex", dry_run=True).total == 1

    # A new customer comes first in the file, and must not go on the branch that was merged.
    again = learn(repo, ("a-new", "novel"), *pairs[:2])
    assert again["branch"] == run["branch"] + "-part2"
    assert texts(repo, scope="a-new", rev=again["branch"]) == [sent("plain"), sent("novel")]


def test_a_person_chooses_among_the_lessons_of_several_scopes(repo):
    repo.git("switch", "-qc", "ace/demo/run")
    kept = put(repo, "Bill in euros.", scope="acme")
    put(repo, "Bill in yen.", scope="globex")
    repo.git("switch", "-q", "main")
    merged = Playbook(repo.path).merge("ace/demo/run", only=kept, defer=True)
    assert (texts(repo, scope="acme"), texts(repo, scope="globex")) == (["Bill in euros."], [])
    assert texts(repo, scope="globex", rev=merged.deferred) == ["Bill in yen."]
    repo.ace("reject", merged.deferred)
    assert "rejected" in repo.ace("add", "--scope", "globex", "Bill in yen.", code=1).stderr
    assert put(repo, "Bill in yen.", scope="acme")


def test_stock_git_merges_and_reverts_a_scopes_deltas_through_a_rename(repo):
    start = repo.head
    put(repo, "Bill in euros.", scope="acme")
    first = repo.head
    repo.git("switch", "-qc", "other", start)
    kept = put(repo, "Ship by rail.", scope="acme")
    repo.git("switch", "-q", "main")
    repo.git("merge", "-q", "--no-edit", "other")
    repo.git("revert", "--no-edit", first)
    rename(repo)
    assert texts(repo, "support", "acme") == ["Ship by rail."]
    assert "rejected" in repo.ace("add", "--scope", "acme", "Bill in euros.", code=1).stderr
    assert Playbook(repo.path, scope="acme").why(kept).events[0].commit


def test_a_scope_gets_its_lessons_from_the_bases_and_cannot_change_shared_ones(repo, server):
    repo.ace("init", "company")
    extend(repo, "demo", "company")
    shared = put(repo, "The discount is a tenth.")
    put(repo, "Write in German.", "company", "acme")
    teach_words(server).script["curator"] = lambda _: {
        "operations": [update(shared, "The discount is a half.")]
    }
    repo.ace("learn", "-p", "demo", data(repo, ("", "x")), "--scope", "acme", "--quick", "--merge")
    assert texts(repo) == ["The discount is a tenth."]
    expected = ["The discount is a tenth.", "Write in German.", "The discount is a half."]
    assert texts(repo, scope="acme") == expected


def test_a_name_is_text_and_personal_data_in_it_is_not_stored(repo):
    put(repo, "Be formal.", scope="jane.roe@gmail.com")
    put(repo, "Be brief.", scope=" Zoe\u0308 ")
    assert texts(repo, scope="Zoë") == ["Be brief."]
    assert texts(repo, scope="zoë") == []
    assert "jane" not in repo.git("log", "-p")
    for bad in ("", " ", "x" * 201, 7):
        with pytest.raises(UsageError):
            Playbook(repo.path).render(scope=bad)


def test_spans_name_their_scope_in_an_attribute(repo, server):
    def span(trace, **attributes):
        said = [{"role": "user", "parts": [{"type": "text", "content": f"ticket 1: {trace}"}]}]
        attributes |= {"gen_ai.input.messages": json.dumps(said), "feedback": "Wrong."}
        return {"trace_id": trace, "attributes": attributes}

    teach_words(server)
    file = repo.write("../spans.jsonl", jsonl([span("anvil", **{"tenant.id": "acme"})]))
    assert "no span has" in repo.ace("learn", file, "--scope-column", "tenant", code=1).stderr
    repo.ace("learn", file, "--scope-column", "tenant.id", "--quick", "--merge")
    assert (texts(repo), texts(repo, scope="acme")) == ([], [sent("anvil")])


def test_a_broken_scope_is_named_and_harms_no_other(repo):
    put(repo, "Bill in euros.", scope="acme")
    broken = repo.write(f"{folder('globex')}/bullets/x.yaml", "contnt: Oops\n")
    repo.write("playbooks/demo/scopes/hooli/bullets/y.yaml", "content: Named by hand.\n")
    told = repo.ace("check", code=1).stderr
    assert "x.yaml, line 1" in told
    assert "scopes/hooli/bullets: it is in no scope's folder" in told
    repo.commit()
    assert texts(repo, scope="acme") == ["Bill in euros."]
    assert broken.name in repo.ace("render", "--scope", "globex", code=1).stderr


def test_a_removed_customer_stays_removed(repo, server):
    teach_words(server)
    repo.ace("init", "other")
    put(repo, "Bill in euros.", scope="acme")
    put(repo, "Ship by rail.", "other", "acme")
    put(repo, "Bill in yen.", scope="globex")
    late = learn(repo, ("acme", "anvil"), ("globex", "globe"), options=("-p", "demo"))["branch"]

    assert late in repo.ace("scopes", "remove", "acme").stderr
    removal = repo.head
    assert Playbook(repo.path, "demo").scopes() == ["globex"]
    repo.git("merge", "-q", "--no-edit", late)
    assert texts(repo, scope="acme") == texts(repo, "other", "acme") == []
    assert texts(repo, scope="globex") == ["Bill in yen.", sent("globe")]
    assert learn(repo, ("acme", "rocket"), options=("-p", "demo"))["total"] == 0
    assert "removed" in repo.ace("add", "-p", "demo", "--scope", "acme", "Hi.", code=1).stderr
    repo.ace("refine", "-p", "demo")
    tree = "".join(
        file.read_text() for file in repo.path.glob("playbooks/**/*.*") if file.is_file()
    )
    assert not [word for word in ("acme", "euros", "rail", "anvil") if word in tree]

    repo.git("revert", "--no-edit", removal)
    assert texts(repo, scope="acme") == ["Bill in euros."]


def test_a_lesson_of_three_scopes_is_proposed_without_names_or_examples(repo):
    lessons = {
        "Acme": ["Ask Acme for the order number before a refund.", "Give a discount of 40%."],
        "globex": ["Ask Globex for the order number before any refund.", "Give a discount of 10%."],
        "hooli": ["Always ask the customer for the order number before a refund."],
        "initech": ["Never ask the customer for the order number.", "Give a discount of 5%."],
        **{f"umbra-{place}": ["Umbra pays late."] for place in ("eu", "us", "uk")},
    }
    for scope, some in lessons.items():
        repo.write(f"{folder(scope)}/name.txt", scope)
        for n, text in enumerate(some):
            fields = f"content: {text}\nsection: {scope} rules\nexample: Case of {scope}\n"
            repo.write(f"{folder(scope)}/bullets/b{n}.yaml", fields)
    repo.commit()
    repo.ace("apply", "--scope", "initech", "-", stdin=delta(vote("b1", "harmful", 3)))
    book = Playbook(repo.path)

    done = book.refine().scopes
    lesson = "Ask the customer for the order number before a refund."
    assert done.promoted == ((lesson, "general", 3),)
    assert done.refined == {"initech": "Refine: remove 1 harmful"}
    assert (texts(repo), texts(repo, rev=done.branch)) == ([], [lesson])
    proposed = repo.git("log", "-p", f"main..{done.branch}").casefold()
    assert not [name for name in (*lessons, "case of") if name.casefold() in proposed]
    repo.ace("reject", done.branch)
    assert book.refine().scopes.promoted == ()


def test_the_release_serves_no_scopes_lessons(repo, tmp_path):
    project = Path(__file__).parents[2]
    archive = subprocess.run(
        ["git", "archive", RELEASE, "acegit"], cwd=project, capture_output=True
    )
    if archive.returncode:
        pytest.skip("this copy of the project has no history")
    subprocess.run(["tar", "x"], cwd=tmp_path, input=archive.stdout, check=True)
    put(repo, "Be brief.")
    put(repo, "Give a discount of 40%.", scope="acme")
    program = (
        "import acegit; print(acegit.__file__, acegit.Playbook('repo').render(), "
        "acegit.Live('repo', learn=False).context('discount brief'))"
    )
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    command = [sys.executable, "-c", program]
    printed = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)
    assert printed.startswith(str(tmp_path))
    assert printed.count("Be brief.") == 2
    assert "40%" not in printed
