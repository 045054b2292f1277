"""The README's first command. A scripted model checks the steps here, not the learning."""

from tests.support.repo import Repo

FIRST = "2025-03-03_northgate_invoice.pdf"


def test_demo_runs_in_a_repository_of_its_own_and_resumes(repo, server):
    lesson = {"type": "ADD", "section": "routing", "content": "A lesson."}
    server.script["reflector"] = lambda _: {"key_insight": "A lesson."}
    server.script["curator"] = lambda _: {"operations": [lesson]}
    server.script["generator"] = lambda p: {"final_answer": FIRST if "A lesson." in p else "?"}
    head = repo.head
    shown = repo.ace("demo").stdout
    assert ":: A lesson." in shown and "Score: 0.00 with the empty playbook" in shown
    assert [b["content"] for b in Repo(repo.path / "acegit-demo").bullets().values()] == [
        "A lesson."
    ]
    lessons = len(server.prompts("curator"))
    assert repo.ace("demo").stdout == shown
    assert (len(server.prompts("curator")), repo.head) == (lessons, head)


def test_demo_leaves_a_folder_with_other_things_alone(repo):
    assert "holds other things" in repo.ace("demo", "playbooks", code=1).stderr
    assert "holds other things" in repo.ace("demo", ".", code=1).stderr
