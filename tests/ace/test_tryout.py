"""Tasks whose tool names one fault at a time. The roles are scripted."""

import re

import pytest

from acegit import Playbook
from acegit.playbook.evidence import Evidence
from tests.support.classroom import tasks

FLAGS = ["--team ops", "--confirm", "--region eu"]
ROWS = [{"question": f"Deploy {name}."} for name in ("web", "mail", "shop")]


def tool(command, needs):
    return next((f"Error: {flag} is missing" for flag in needs if flag not in command), "Done.")


def command_for(context, task):
    return " ".join([task, *re.findall(r"Always pass (.*)\.", context)])


def harness(way, needs):
    """The fault reaches the learner as feedback, a tool's result, the answer or a crash."""

    def agent(context, task):
        command = command_for(context, task)
        result = tool(command, needs)
        if way == "crash" and result != "Done.":
            raise RuntimeError(result)
        if way == "steps":
            said = [("user", task), ("assistant", command), ("tool", result)]
            messages = [{"role": role, "content": content} for role, content in said]
            return {"final_answer": command, "messages": messages}
        return result if way == "answer" else command

    def judge(task, answer, *_):
        if way == "answer":
            return answer == "Done."
        passed = tool(answer, needs) == "Done."
        return (passed, f"{answer}: {tool(answer, needs)}") if way == "feedback" else passed

    return {"agent": agent, "judge": judge}


@pytest.fixture
def book(repo, server):
    def reflector(prompt):
        return {"key_insight": f"Always pass {re.findall('(--[a-z ]*) is missing', prompt)[-1]}."}

    server.script["reflector"] = reflector
    server.script["curator"] = lambda _: {"operations": [{"type": "ADD"}]}
    return Playbook(repo.path)


def rules(repo):
    return [entry.content for entry in repo.store.read("run").entries]


def first_evidence(repo):
    return repo.store.read("run").ledger.records[0].evidence


@pytest.mark.parametrize("way", ["feedback", "steps", "answer", "crash"])
@pytest.mark.parametrize(("faults", "batch"), [(2, 1), (3, 3)])
def test_lessons_that_only_work_together_are_kept_together(repo, book, way, faults, batch):
    keywords = harness(way, FLAGS[:faults])
    book.learn(ROWS, branch="run", batch=batch, **keywords)
    assert rules(repo) == [f"Always pass {flag}." for flag in FLAGS[:faults]]
    assert first_evidence(repo)[:4] == ("helped", 0, 1, faults)
    book.merge("run")
    assert book.evaluate([{"question": "Deploy search."}], **keywords).score == 1


@pytest.mark.parametrize("way", ["feedback", "steps"])
def test_a_lesson_that_gets_past_its_fault_is_kept_though_the_next_fails(repo, server, book, way):
    lessons = iter(["Always pass --team ops.", "Always pass --sure."])
    server.script["reflector"] = lambda _: {"key_insight": next(lessons, "")}
    book.learn(ROWS[:1], branch="run", **harness(way, FLAGS[:2]))
    assert rules(repo) == ["Always pass --team ops."]
    assert first_evidence(repo) == Evidence("got-past-fault")


def test_a_fault_is_past_though_the_call_that_cures_it_answers_in_its_words(repo, server, book):
    def agent(context, task):
        said = [("assistant", "print"), ("tool", "Error: load the paper tray.")]
        if "paper" in context:
            said = [("assistant", "load"), ("tool", "The paper tray is loaded."), said[0]]
            said.append(("tool", "Error: no ink."))
        messages = [{"role": role, "content": content} for role, content in said]
        return {"final_answer": "It does not work.", "messages": messages}

    lessons = iter(["First load the paper tray."])
    server.script["reflector"] = lambda _: {"key_insight": next(lessons, "")}
    book.learn(ROWS[:1], branch="run", agent=agent, judge=lambda *_: 0)
    assert rules(repo) == ["First load the paper tray."]
    assert first_evidence(repo) == Evidence("got-past-fault")


def slips_on_the_first_flag(context, task):
    """With one lesson for the second flag, it forgets the first. A reminder brings it back."""
    is_distracted = "--confirm" in context and "Remember" not in context
    return task if is_distracted or "--team ops" not in context else f"{task} --team ops"


@pytest.mark.parametrize("third", ["Remember --team ops.", "Always pass --team ops."])
def test_a_slip_back_to_an_earlier_fault_is_no_progress(repo, server, book, third):
    book.learn(ROWS[:1], branch="first", **harness("feedback", FLAGS[:1]))
    book.merge("first")
    lessons = iter(["Always pass --confirm.", third])
    server.script["reflector"] = lambda _: {"key_insight": next(lessons, "")}
    keywords = harness("feedback", FLAGS[:2]) | {"agent": slips_on_the_first_flag}
    book.learn(ROWS[1:2], branch="run", **keywords)
    assert len(server.prompts("reflector")) > 2
    assert rules(repo) == ["Always pass --team ops."]


@pytest.mark.parametrize(
    ("written", "error", "right"),
    [
        ("--team-ops", "it needs --team ops", "--team ops"),
        ("--team_ops", "it needs --team=ops", "--team=ops"),
        ("--dry-run", "there is no --dry_run", "--dry-run"),
    ],
)
def test_a_name_is_kept_in_the_spelling_that_works(repo, server, book, written, error, right):
    server.script["reflector"] = lambda _: {"key_insight": f"Always pass {written}."}
    book.learn(
        ROWS[:1],
        branch="run",
        agent=lambda context, task: " ".join(["deploy", *re.findall(r"pass (.*)\.", context)]),
        judge=lambda task, answer, *_: (right in answer, f"Error: {error}"),
    )
    assert rules(repo) == [f"Always pass {right}."]


def test_feedback_that_only_echoes_another_wrong_answer_is_no_progress(repo, server, book):
    server.script["reflector"] = lambda _: {"key_insight": "Never answer oak."}
    book.learn(
        tasks("refund"),
        branch="run",
        agent=lambda context, task: "elm" if "Never" in context else "oak",
        judge=lambda task, answer, *_: (0, f"{answer} is wrong"),
        rounds=1,
    )
    assert (rules(repo), len(server.prompts("reflector"))) == ([], 1)


def test_a_curator_that_repeats_a_batchs_lessons_loses_none_of_its_own(repo, server, book):
    def curator(prompt):
        own = re.search(r"Key insight: (.*)", prompt)[1]
        repeats = re.findall(r":: (Send .*)", prompt)[:5]
        return {"operations": [{"type": "ADD", "content": text} for text in [*repeats, own]]}

    server.script["curator"] = curator
    server.script["reflector"] = lambda prompt: {
        "key_insight": f"Send {re.findall(r'topic[0-9]+', prompt)[-1]} to alder."
    }
    rows = [{"question": f"topic{n}", "answer": "alder"} for n in range(20)]

    def agent(context, task):
        return "alder" if f"Send {task} to" in context else "oak"

    book.learn(rows, branch="run", batch=10, agent=agent)
    assert rules(repo) == [f"Send topic{n} to alder." for n in range(20)]


def test_a_useless_lesson_on_the_way_to_the_solution_is_not_kept(repo, server, book):
    lessons = iter(["Always pass --team ops.", "Always pass --sure.", "Always pass --confirm."])
    server.script["reflector"] = lambda _: {"key_insight": next(lessons)}
    book.learn(ROWS[:1], branch="run", **harness("feedback", FLAGS[:2]))
    assert rules(repo) == ["Always pass --team ops.", "Always pass --confirm."]


def test_a_lesson_that_names_the_fault_but_leaves_it_is_no_progress(repo, server, book):
    server.script["reflector"] = lambda _: {"key_insight": "Always pass --team dev."}
    book.learn(ROWS[:1], branch="run", **harness("steps", FLAGS[:2]))
    assert rules(repo) == []


def test_a_task_that_any_bullet_breaks_blocks_no_lesson(repo, server, book):
    def agent(context, task):
        if "refund" in task:
            return "oak" if context.strip() else "alder"
        return "birch" if "birch" in context else "oak"

    server.script["reflector"] = lambda _: {"key_insight": "A login ticket goes to birch."}
    book.learn(tasks("refund", "login"), branch="run", agent=agent)
    assert rules(repo) == ["A login ticket goes to birch."]


def test_a_later_lesson_of_a_task_is_respelled_too(repo, server, book):
    lessons = iter(["Always pass --confirm.", "Always pass --team-ops."])
    server.script["reflector"] = lambda _: {"key_insight": next(lessons)}
    book.learn(ROWS[:1], branch="run", **harness("feedback", ["--confirm", "--team ops"]))
    assert rules(repo) == ["Always pass --confirm.", "Always pass --team ops."]


@pytest.mark.parametrize(
    ("label", "written", "stored"),
    [
        ({"answer": "Deploy web. --confirm"}, "ship --confirm", "ship --confirm"),
        ({"answer": "Deploy web. --confirm"}, "release({", ""),
        ({}, "ship --confirm", ""),
    ],
    ids=["whole", "broken off", "no right answer"],
)
def test_which_made_up_examples_are_stored(repo, server, book, label, written, stored):
    reply = {"key_insight": "Always pass --confirm.", "example": written}
    server.script["reflector"] = lambda _: reply
    book.learn([ROWS[0] | label], branch="run", **harness("feedback", ["--confirm"]))
    assert [entry.example for entry in repo.store.read("run").entries] == [stored]


@pytest.mark.parametrize(("second", "kept"), [("Name the table towns.", 1), ("", 0)])
def test_another_wrong_answer_is_no_progress_towards_a_right_one(repo, server, book, second, kept):
    def agent(context, task):
        if "towns" in context:
            return "towns"
        return "cities" if "column" in context else "city"

    def judge(task, answer, *_):
        return answer == "towns", "No such column." if answer == "city" else "It gave 3 rows."

    lessons = iter(["Check each column first.", second])
    server.script["reflector"] = lambda _: {"key_insight": next(lessons, "")}
    rows = [{"question": "Which table lists places?", "answer": "towns"}]
    book.learn(rows, branch="run", agent=agent, judge=judge)
    assert rules(repo) == [second] * kept
