"""How a lesson is tried, what it carries, and which votes count. The roles are scripted."""

import json
import re

import pytest

from acegit import Playbook
from acegit.evaluate.report import overview
from tests.support.classroom import RULE, generator, jsonl, reflector, tasks, teach, topic_of

ADD = {"operations": [{"type": "ADD"}]}


@pytest.fixture
def book(repo, server):
    teach(server)
    return Playbook(repo.path)


@pytest.fixture
def whole_examples(repo):
    repo.write("playbooks/demo/playbook.yaml", "learn:\n  examples: true\n")
    repo.commit()


def learned(repo, rev="run"):
    return [(e.content, e.example) for e in repo.store.read(rev).entries]


def evidence(repo):
    return [str(record.evidence) for record in repo.store.read("run").ledger.records]


def with_example(prompt):
    return {**reflector(prompt), "example": "this task"}


def trace(topic, score=0, **more):
    return {"input": f"ticket 1: {topic}", "output": f"Sent, for {score}.", "score": score, **more}


def test_source_and_evidence_reach_the_commit_and_survive_a_squash(repo, server, book):
    topics = "refund", "refund", "login", "login"
    rows = [{**row, "case": f"C-{n}"} for n, row in enumerate(tasks(*topics))]
    book.learn(rows, branch="run", id_column="case")
    said = "It helped its own task (score 0 to 1). On other cases it fixes 1 of 1, breaks 0 of 1."
    message = repo.git("log", "-1", "--format=%B", "run~1")
    assert "The label says so." in message and f"Source: C-2\n\nEvidence: {said}" in message
    book.merge("run", squash=True)
    repo.git("branch", "-D", "run")
    shown = repo.ace("why", book.bullets()[1].id).stdout
    assert said in shown and "C-2" in shown


def test_a_solved_task_costs_one_call_and_votes(repo, server, book):
    repo.add("Send refund to alder.")
    assert book.learn(tasks("refund"), branch="run").usage.calls == 1
    assert repo.store.read("run").entries[0].helpful == 1


def test_a_lesson_that_does_not_help_is_left_out(repo, server, book):
    server.script["reflector"] = lambda _: {"key_insight": "LESSON Send refund to oak."}
    run = book.learn(tasks("refund"), branch="run")
    assert (run.learned, learned(repo)) == (1, [])
    assert evidence(repo)[0] == "Not proven: it did not help its own task (score 0 to 0)."
    assert book.learn(tasks("refund"), branch="run").usage.calls == 0


def test_quick_tries_nothing(repo, server, book):
    server.script["reflector"] = lambda _: {"key_insight": "LESSON Send refund to oak."}
    assert book.learn(tasks("refund"), branch="run", quick=True).usage.calls == 3
    assert learned(repo) == [("Send refund to oak.", "")]


@pytest.mark.parametrize("harm", ["wrong", "crash"])
def test_a_lesson_that_breaks_a_task_that_passed_is_left_out(repo, book, harm):
    def agent(context, task):
        if "login" in task:
            return "birch" if "Send login" in context else "maple"
        return "alder" if "Send login" not in context else "oak" if harm == "wrong" else 1 / 0

    book.learn(tasks("refund", "login"), branch="run", agent=agent)
    assert learned(repo) == []
    assert "breaks 1 of 1 (the data, line 1)" in evidence(repo)[1]


def test_a_second_round_hears_how_the_first_lesson_did(repo, server, book):
    useless = {"key_insight": "LESSON Send refund to oak."}
    server.script["reflector"] = lambda p: reflector(p) if "Your earlier lesson" in p else useless
    book.learn(tasks("refund"), branch="run", rounds=5)
    assert learned(repo) == [("Send refund to alder.", "")]
    assert "With it, the answer was: oak" in server.prompts("reflector")[1]


@pytest.mark.usefixtures("whole_examples")
def test_an_example_is_no_proof_of_its_rule(repo, server, book):
    server.script["reflector"] = lambda _: {"key_insight": "Think.", "example": "this task"}
    server.script["curator"] = lambda _: ADD
    server.script["generator"] = lambda p: {"final_answer": "alder" if "-> alder" in p else "oak"}
    book.learn(tasks("refund"), branch="run")
    assert learned(repo) == []
    assert evidence(repo)[0].startswith("Not proven: it did not help its own task")
    assert "Task: ticket 0: refund\nAnswer: alder" in repo.ace("render", "--rev", "run").stdout


@pytest.mark.usefixtures("whole_examples")
def test_an_example_is_redacted_and_drops_the_instruction_that_all_tasks_share(repo, server, book):
    server.script["reflector"] = with_example
    rows = [{**r, "question": f"Route it.\n{r['question']} kim@shop.org"} for r in tasks(*RULE)]
    book.learn(rows, branch="run")
    assert learned(repo)[0][1] == "ticket 0: refund [REDACTED-EMAIL] -> alder"
    assert "kim@shop.org" not in repo.git("log", "-p", "run")


@pytest.mark.parametrize("reason", ["validation", "gate", "setting", "template"])
@pytest.mark.usefixtures("whole_examples")
def test_there_is_no_example_where_it_must_not_or_cannot_be(repo, server, book, reason):
    server.script["reflector"] = with_example
    if reason == "setting":
        repo.write("playbooks/demo/playbook.yaml", "learn:\n  examples: false\n")
    if reason == "template":
        own = "{% for b in bullets %}[{{ b.id }}] {{ b.content }}{% endfor %}"
        repo.write("playbooks/demo/templates/context.j2", own)
    repo.write("other.txt", "")
    repo.commit()
    held_out = {reason: tasks("refund")} if reason in ("validation", "gate") else {}
    run = book.learn(tasks("refund"), branch="run", **held_out)
    assert learned(repo) == [("Send refund to alder.", "")]
    assert any("bullet.example" in notice for notice in run.notices) == (reason == "template")


def test_a_rule_that_copies_its_task_or_a_rejected_lesson_is_flagged(repo, server, book):
    task = "A guest booked 2 rooms under code 5521 and asks for a late check-out on Sunday"
    book.revert(repo.add("Always send every refund straight to the alder queue."))
    texts = [f'When the task is "{task}", answer oak.', "Send every refund to the alder queue."]
    server.script["generator"] = lambda _: {"final_answer": "elm"}
    server.script["reflector"] = lambda _: {"key_insight": "Two."}
    server.script["curator"] = lambda _: {
        "operations": [{"type": "ADD", "content": t} for t in texts]
    }
    steps = []
    book.learn([{"question": task, "answer": "oak"}], quick=True, on_step=steps.append)
    assert "copies its task" in steps[0].notices[0] and "was rejected" in steps[0].notices[1]


def test_the_result_of_a_calculation_is_no_lesson(repo, server, book):
    server.script["reflector"] = lambda _: {"key_insight": "Answer 0.20."}
    server.script["curator"] = lambda _: ADD
    server.script["generator"] = lambda p: {"final_answer": "0.2" if "Answer 0.2" in p else "5"}
    book.learn([{"question": "What share is 1 of 5?", "answer": "0.2"}], branch="run")
    assert learned(repo) == []


def test_an_unknown_cause_adds_nothing_and_asks_no_curator(repo, server, book):
    server.script["reflector"] = lambda p: {**reflector(p), "cause": "unknown"}
    assert book.learn([trace("refund")], branch="run").usage.calls == 1
    assert learned(repo) == []


def test_a_batch_gives_one_bullet_for_a_topic_with_every_source(repo, server, book):
    def careful(prompt):
        if same := re.search(rf"\[(\S+)\].*Send {topic_of(prompt)}", prompt):
            vote = {"type": "UPDATE_COUNTER", "bullet_id": same[1], "counter": "helpful"}
            return {"operations": [vote]}
        return {"operations": [{"type": "ADD"}]}

    wording = iter(range(9))
    server.script["reflector"] = lambda p: {
        "key_insight": f"Send {topic_of(p)} on, {next(wording)}."
    }
    server.script["curator"] = careful
    topics = "refund", "login", "refund", "refund", "refund"
    rows = [trace(topic, case=f"C-{n}") for n, topic in enumerate(topics)]
    book.learn(rows, branch="run", batch=4, id_column="case")
    result = repo.store.read("run")
    assert [(e.content[:10], e.helpful) for e in result.entries] == [
        ("Send refun", 0),
        ("Send login", 0),
    ]
    assert set(result.sources(result.entries[0].id)) == {"C-0", "C-2", "C-3", "C-4"}


def test_a_trace_votes_only_on_bullets_that_it_could_have_seen(repo, server, book):
    repo.add("Send fraud to cedar.")

    def tags_all(prompt):
        tags = [{"id": e.id, "tag": "harmful"} for e in repo.store.read(tip()).entries]
        return {"key_insight": f"LESSON Send {topic_of(prompt)} to oak.", "bullet_tags": tags}

    def tip():
        return "run" if repo.git("branch", "--list", "run") else "HEAD"

    server.script["reflector"] = tags_all
    old = trace("fraud", timestamp="2020-01-01T00:00:00Z")
    book.learn([trace("refund"), trace("login"), old], branch="run")
    assert [e.harmful for e in repo.store.read("run").entries] == [2, 0, 0, 0]


def test_a_failed_trial_is_shown_beside_one_that_passed(repo, server, book):
    answers = iter(["oak", "alder", "alder", "oak"])
    server.script["generator"] = lambda _: {"final_answer": next(answers)}
    run = book.learn(tasks("refund"), branch="run", trials=2)
    assert re.search(r"(?s)Answer given: oak.*did better.*alder", server.prompts("reflector")[0])
    assert run.scores == [[0.5]]
    assert [body["temperature"] > 0 for body in server.requests[:2]] == [False, True]


def test_recorded_trials_of_one_task_are_shown_together(server, book):
    book.learn([trace("refund", 0), trace("login", 1), trace("refund", 1)], branch="run")
    shown = ["did better" in prompt for prompt in server.prompts("reflector")]
    assert shown == [True, False, False]


def test_the_curator_can_merge_two_bullets_and_a_revert_brings_both_back(repo, server, book):
    one, other = repo.add("Refunds go to alder."), repo.add("Large refunds need a manager.")
    repo.vote(one, "helpful", 2)
    repo.vote(other, "helpful", 3)
    text = "Refunds go to alder, and large refunds need a manager."
    merge = {"type": "MERGE", "bullet_id": one, "other_id": other, "content": text}
    server.script["curator"] = lambda _: {"operations": [merge]}
    before = book.bullets()
    book.merge(book.learn([trace("refund")]).branch)
    assert [(e.id, e.content, e.helpful) for e in book.bullets()] == [(one, text, 5)]
    assert repo.store.read().bullets[one].why == "A test says so."
    book.revert(repo.store.read().bullets[one].origin)
    assert book.bullets() == before


def crashes_with_the_lesson(context, task):
    if "Send refund" in context and "ticket 1" in task:
        raise KeyError(task)
    return generator(f"{context}\n{task}")["final_answer"]


def test_a_lesson_that_crashes_the_agent_on_validation_is_not_the_best(repo, book):
    repo.add("Send fraud to cedar.")
    held_out = tasks("fraud", "fraud", start=10) + tasks("fraud", "fraud", start=20)
    run = book.learn(tasks("refund"), agent=crashes_with_the_lesson, validation=held_out)
    assert [point[1:] for point in run.validation] == [(0, 1, 4, 0), (1, 0.5, 4, 2)]
    assert run.best_commit is None


def test_a_lesson_that_crashes_the_agent_does_not_pass_the_gate(repo, book):
    held_out = tasks("fraud", start=10) + tasks("refund", "refund", start=20)
    run = book.learn(tasks("refund"), branch="run", agent=crashes_with_the_lesson, gate=held_out)
    assert (run.gate[0].failed, run.gate[0].passed, learned(repo)) == (1, False, [])


def test_a_slip_that_does_not_come_again_passes_the_gate(repo, book):
    repo.add("Send fraud to cedar.")
    slips = iter(["oak"])

    def agent(context, task):
        answer = generator(f"{context}\n{task}")["final_answer"]
        return next(slips, answer) if "Send refund" in context and "fraud" in task else answer

    book.learn(tasks("refund"), branch="run", agent=agent, gate=tasks("fraud", "fraud", start=10))
    assert len(learned(repo)) == 2


def test_patience_ends_the_epochs_and_the_curve_is_printed_and_drawn(repo, server, book):
    repo.write("train.jsonl", jsonl(tasks("refund")))
    repo.write("val.jsonl", jsonl(tasks("refund", "fraud", start=10)))
    flags = "--validation", "val.jsonl", "--epochs", 9, "--patience", 2, "--json"
    run = json.loads(repo.ace("learn", "train.jsonl", *flags).stdout)
    assert [point["score"] for point in run["validation"]] == [0, 0.5, 0.5, 0.5]
    assert (run["stopped"], run["best_commit"], run["failures"]) == ("patience", run["commit"], [])
    assert run["usage"]["calls"] == len(server.requests)
    assert json.loads(repo.ace("learn", "train.jsonl", *flags).stdout)["stopped"] == "patience"
    [(_, points)] = overview(repo.store, run["branch"]).series
    assert sorted(point[0] for point in points.values()) == [0, 0.5, 0.5, 0.5]


def test_a_rule_that_does_not_help_is_not_kept_for_a_made_up_example(repo, server, book):
    lesson = {"key_insight": "Think.", "example": "A late parcel -> oak"}
    server.script.update(reflector=lambda _: lesson, curator=lambda _: ADD)
    book.learn([{"question": "ticket 0: refund"}], branch="run", judge=lambda *_: 0)
    assert learned(repo) == []
    assert evidence(repo)[0] == "Not proven: it did not help its own task (score 0 to 0)."


def test_the_review_counts_a_sample_once_through_epochs(repo, server, book):
    server.script["reflector"] = lambda _: {"key_insight": "LESSON Send refund to oak."}
    book.learn(tasks("refund", "refund"), branch="run", epochs=2)
    assert "after learning from 2 samples" in repo.ace("review", "HEAD", "run").stdout


def test_the_gate_leaves_out_a_row_that_the_playbook_shows(repo, book):
    repo.ace("add", "Send fraud to cedar.", "--example", "ticket 10: fraud -> cedar")
    run = book.learn(tasks("refund"), gate=tasks("fraud", "refund", start=10))
    assert run.gate[0].n == 1
