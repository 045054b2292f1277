"""Two playbooks learn on one branch, and each is reviewed by itself."""

import pytest

from acegit import Playbook
from tests.support.branches import both_ways


@pytest.fixture
def books(repo):
    Playbook.create(repo.path, "acme")
    return Playbook(repo.path, "demo"), Playbook(repo.path, "acme")


def learn(repo, *lessons):
    exists = repo.git("branch", "--list", "monday")
    repo.git("switch", "-q", *([] if exists else ["-c"]), "monday")
    for book, text in lessons:
        book.add(text)
    repo.git("switch", "-q", "main")


def texts(book):
    return [entry.content for entry in book.bullets()]


@both_ways
def test_each_merge_brings_only_its_own_playbook(repo, books, flags):
    demo, acme = books
    learn(repo, (demo, "Demo one."), (acme, "Acme one."), (demo, "Demo two."))
    said = repo.ace("merge", "-p", "demo", "monday", *flags).stderr
    assert (texts(demo), texts(acme)) == (["Demo one.", "Demo two."], [])
    assert "monday also changes acme" in said
    assert "Acme one" not in repo.git("log", "-p", "main")
    assert demo.merge("monday") is None
    acme.merge("monday")
    assert (texts(acme), acme.bullets(rejected=True)) == (["Acme one."], [])


def test_stock_revert_works_and_the_lesson_stays_out_when_the_branch_grows(repo, books):
    demo, acme = books
    learn(repo, (demo, "Wrong."), (acme, "Acme one."))
    demo.merge("monday")
    repo.git("revert", "--no-edit", "HEAD^2")
    learn(repo, (demo, "Right."))
    demo.merge("monday")
    assert (texts(demo), texts(acme)) == (["Right."], [])


def test_a_branch_that_merged_main_gives_all_its_lessons(repo, books):
    demo, acme = books
    learn(repo, (demo, "Early."), (acme, "Acme one."))
    demo.add("On main.")
    repo.git("switch", "-q", "monday")
    repo.git("merge", "-q", "--no-edit", "main")
    learn(repo, (demo, "Late."), (demo, "Unwanted."))
    unwanted = Playbook(repo.path, "demo", "monday").search("Unwanted")[0].id
    demo.merge("monday", except_=[unwanted])
    assert (texts(demo), texts(acme)) == (["Early.", "On main.", "Late."], [])
