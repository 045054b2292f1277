"""Lessons come from groups of cases, and are tested on others. The roles are scripted."""

import re

import pytest

from acegit import Playbook
from tests.support.classroom import RULE, tasks, teach, topic_of
from tests.support.scripted import Http, prompt_of, role_of


@pytest.fixture
def book(repo, server):
    server.script["curator"] = lambda _: {"operations": [{"type": "ADD"}]}
    return Playbook(repo.path)


def rules(repo):
    return [entry.content for entry in repo.store.read("run").entries]


def evidence(repo):
    return [str(record.evidence) for record in repo.store.read("run").ledger.records]


def believes_the_label(prompt):
    label = re.findall(r"(?:Correct answer|Expected outcome): (\w+)", prompt)[-1]
    return {"key_insight": f"Send {topic_of(prompt)} to {label}."}


def by_the_last_rule(context, task):
    return ["maple", *re.findall(rf"Send {topic_of(task)} to (\w+)", context)][-1]


def learn_to_be_sure(book, names=("web", "mail", "shop", "wiki", "chat")):
    book.learn(
        [{"question": f"Deploy {name}."} for name in names],
        branch="run",
        agent=lambda context, task: task + " --sure" * ("--sure" in context),
        judge=lambda task, answer, *_: (1, "") if "--sure" in answer else (0, "--sure is missing"),
    )


def test_a_limit_is_counted_worded_and_tested_on_cases_that_were_not_shown(repo, server, book):
    prices = [10, 95, 35, 60, 20, 70, 45, 52, 5, 80, 30, 66, 48, 99, 15, 75]
    rows = [{"question": f"lamp, price ${p}", "answer": ["pay", "ask"][p >= 50]} for p in prices]
    ran = []

    def agent(context, task):
        limit, price = re.search(r"below \$(\d+)", context), int(task.rpartition("$")[2])
        ran.append(task)
        return "pay" if limit and price < int(limit[1]) else "ask"

    server.script["reflector"] = lambda prompt: {
        "key_insight": f"When {re.search('the task says .(.*?).,', prompt)[1]}, answer pay."
    }
    book.learn(rows, branch="run", agent=agent)
    assert rules(repo) == ["When price below $50, answer pay."]
    assert evidence(repo)[0].endswith("On other cases it fixes 2 of 2, breaks 0 of 2.")
    [prompt] = server.prompts("reflector")
    shown = re.findall(r"^- (lamp.*)", prompt, re.M)
    assert len(shown) == 5 and set(shown).isdisjoint(ran[:10])


def test_an_online_run_shows_no_later_sample(repo, server, book):
    teach(server)
    book.learn(tasks("refund", "refund", "refund", "login"), branch="run", online=True)
    assert not re.search("ticket [123]", server.prompts("reflector")[0])
    assert evidence(repo)[0] == "Not proven: it helped its own task (score 0 to 1)."


def test_other_tasks_are_run_to_see_whether_they_meet_the_same_fault(repo, server, book):
    server.script["reflector"] = lambda _: {"key_insight": "Always pass --sure."}
    learn_to_be_sure(book, ("web", "mail", "shop", "wiki", "chat", "blog"))
    assert server.prompts("reflector")[0].count("--sure is missing") == 3
    assert evidence(repo)[0].endswith("On other cases it fixes 3 of 3.")


@pytest.mark.parametrize(
    ("names", "narrow"),
    [
        (("web", "mail", "shop", "wiki", "chat"), "For web, --sure."),
        (("web east", "mail east", "shop east", "wiki west", "chat west"), "For east, --sure."),
    ],
)
def test_a_rule_that_misses_some_of_its_group_is_written_again_without_its_task(
    repo, server, book, names, narrow
):
    server.script["reflector"] = lambda prompt: {
        "key_insight": narrow if f"Task:\n\tDeploy {names[0]}" in prompt else "Always pass --sure."
    }
    learn_to_be_sure(book, names)
    assert rules(repo) == ["Always pass --sure."]
    assert len(server.prompts("reflector")) == 2


REFUSAL = (
    '{"error": "A release must be signed before it goes out. These parts have no signature yet: '
    'the archive, the manifest, the checksums and the notes"}'
)


def learn_to_sign(book, **options):
    """The tool refuses every release but that of the docs."""

    def agent(context, task):
        result = "Done." if "sign" in context or "docs" in task else REFUSAL
        said = [("assistant", "release"), ("tool", result)]
        messages = [{"role": role, "content": content} for role, content in said]
        return {"final_answer": "Done." if result == "Done." else "No.", "messages": messages}

    rows = [{"question": f"Release {name}."} for name in ("docs", "web", "mail", "shop", "wiki")]
    options["judge"] = lambda task, answer, *_: answer == "Done."
    book.learn(rows, branch="run", agent=agent, **options)


def test_a_rule_about_a_tools_error_is_widened_though_another_task_went_well(repo, server, book):
    server.script["reflector"] = lambda prompt: {
        "key_insight": "For web, sign." if "Task:\n\tRelease web" in prompt else "Always sign."
    }
    learn_to_sign(book)
    assert "turned out differently" in server.prompts("reflector")[0]
    assert rules(repo) == ["Always sign."]


def test_the_error_that_other_cases_met_is_shown_whole(server, book):
    server.script["reflector"] = lambda _: {"key_insight": "Always sign."}
    learn_to_sign(book, small_model=True)
    assert f"\tFeedback: {REFUSAL}" in server.prompts("reflector")[0]


def test_a_rule_with_a_word_that_all_its_group_has_is_written_once(repo, server, book):
    server.script["reflector"] = lambda _: {"key_insight": "When deploying, pass --sure."}
    learn_to_be_sure(book)
    assert rules(repo) == ["When deploying, pass --sure."]
    assert len(server.prompts("reflector")) == 1


@pytest.mark.parametrize(
    ("cause", "guess", "kept"),
    [
        ("unknown", "Always pass --sure.", ["Always pass --sure."]),
        ("unknown", "Always pass --fast.", []),
        ("unknown", "", []),
        ("luck", "Always pass --sure.", []),
    ],
)
def test_runs_decide_on_a_guess(repo, server, book, cause, guess, kept):
    reply = {"key_insight": guess, "correct_approach": "Pass --sure.", "cause": cause}
    server.script["reflector"] = lambda _: reply
    learn_to_be_sure(book)
    assert rules(repo) == kept


def test_a_label_that_many_cases_contradict_teaches_nothing(repo, server, book):
    server.script["reflector"] = believes_the_label
    rows = tasks(*["refund", "login"] * 10)
    rows[0]["answer"] = "birch"
    book.learn(rows, branch="run", agent=by_the_last_rule)
    assert rules(repo) == ["Send login to birch.", "Send refund to alder."]
    assert "9 cases like this one have another answer" in evidence(repo)[0]


def test_a_false_rule_is_left_out_though_its_cases_fail_without_it_too(repo, server, book):
    server.script["reflector"] = believes_the_label
    rows = tasks(*["refund", "login"] * 6)
    rows[0]["answer"] = "birch"
    book.learn(rows, branch="run", agent=by_the_last_rule, batch=1)
    assert rules(repo) == ["Send login to birch.", "Send refund to alder."]
    assert re.match(r"Not proven: it helped its own task.* misleads \d", evidence(repo)[0])


@pytest.mark.parametrize("batch", [1, 4])
def test_two_rules_that_contradict_each_other_do_not_both_stay(repo, server, book, batch):
    def in_other_words(prompt):
        rule = believes_the_label(prompt)["key_insight"]
        return {
            "key_insight": rule.replace("Send refund to birch", "A refund ticket goes to birch")
        }

    def agent(context, task):
        return ["maple", *re.findall(r"refund.* to (\w+)", context)][-1]

    server.script["reflector"] = in_other_words
    rows = tasks("refund", "refund", "refund", "refund")
    rows[0]["answer"] = "birch"
    book.learn(rows, branch="run", agent=agent, online=batch == 1, batch=batch)
    assert rules(repo) == ["Send refund to alder."]


@pytest.mark.parametrize("output", [None, "alder"])
@pytest.mark.parametrize(("cases", "kept"), [(1, "alder"), (4, "birch")])
def test_it_takes_more_than_one_case_to_overturn_many(repo, server, book, output, cases, kept):
    repo.vote(repo.add("Send refund to alder."), "helpful", 20)
    server.script["reflector"] = believes_the_label
    rows = [{**row, "answer": "birch"} for row in tasks(*["refund"] * cases)]
    if output:
        rows = [
            {"input": row["question"], "ground_truth": "birch", "output": output, "score": 0}
            for row in rows
        ]
    book.learn(rows, branch="run", agent=by_the_last_rule)
    assert rules(repo) == [f"Send refund to {kept}."]


def test_a_lesson_that_fixes_several_cases_may_tip_one(repo, server, book):
    def agent(context, task):
        if "Send refund" in context:
            return "oak" if "ticket 5" in task else RULE[topic_of(task)]
        return "birch"

    server.script["reflector"] = believes_the_label
    book.learn(tasks(*["refund"] * 5, "login", "login", "login"), branch="run", agent=agent)
    assert rules(repo) == ["Send refund to alder."]
    assert "fixes 2 of 2, breaks 1 of 2" in evidence(repo)[0]


def test_a_lesson_is_not_kept_for_a_slip_that_does_not_come_again(repo, server, book):
    slips = iter(["oak"])
    server.script["reflector"] = believes_the_label
    book.learn(tasks("refund"), branch="run", agent=lambda *_: next(slips, "alder"))
    assert rules(repo) == []
    assert "also passes with a meaningless bullet" in evidence(repo)[0]


def test_recorded_cases_are_counted_for_and_against(repo, server, book):
    def trace(number, topic, score):
        return {"input": f"ticket {number}: {topic}", "output": "oak", "score": score}

    rows = [trace(n, "refund", 0) for n in range(4)] + [trace(9, "login", 0)]
    rows += [trace(n, "login", 1) for n in range(10, 14)]
    server.script["reflector"] = lambda p: {
        "key_insight": "" if "from 0 to 1: 1" in p else f"Never send {topic_of(p)} to oak."
    }
    book.learn(rows, branch="run")
    assert rules(repo) == ["Never send refund to oak."]
    assert evidence(repo)[0] == "Of the other recorded cases, 3 agree and 0 disagree."
    assert "0 agree and 4 disagree" in evidence(repo)[4]


def test_a_name_from_a_case_that_is_only_shown_beside_is_not_stored(repo, server, book):
    rows = [
        {"input": f"Refund for Mrs. {name}, please.", "output": "No.", "feedback": "Refund it."}
        for name in ("Ingrid Halvorsen", "Beatriz Okonkwo")
    ]
    server.script["reflector"] = lambda p: {
        "key_insight": f"Refund as for {' and '.join(re.findall('Mrs. (.*),', p))}."
    }
    book.learn(rows, branch="run")
    assert "Okonkwo" in server.prompts("reflector")[0]
    assert not re.search("Okonkwo|Halvorsen", repo.git("log", "-p", "run"))


def test_what_another_case_was_told_and_a_note_that_tasks_share_are_not_stored(repo, server, book):
    note = "The patient has had trouble sleeping ever since the long winter of the flood."
    said = "She wept about her late husband and asked for the old rate again."
    rows = [
        {"input": f"{note}\nQuestion {n}?", "output": "No.", "feedback": f"{said[:n]} Say yes."}
        for n in (0, 0, 99)
    ]
    rows[1]["input"] += " Well?"
    rows[0]["feedback"] = f"{' '.join(reversed(said.split()))} Say yes."
    server.script["reflector"] = lambda p: {"key_insight": "Say yes.", "reasoning": note + said}
    book.learn(rows, branch="run", max_calls=2)
    assert said in server.prompts("reflector")[0]
    assert not re.search("trouble sleeping|late husband", repo.git("log", "-p", "run"))


def test_an_exception_with_a_few_rows_is_no_slip(repo, server, book):
    rows = tasks(*["refund", "login"] * 12, "refund", "refund", "refund")
    for row in rows[-3:]:
        row.update(question=row["question"] + " giftcard", answer="birch")
    book.learn(rows[::-1], branch="run", agent=by_the_last_rule, max_calls=100)
    assert not any("label may be wrong" in said for said in evidence(repo))


def test_classes_may_be_numbers(repo, server, book):
    server.script["reflector"] = believes_the_label
    rows = [{**row, "answer": "6100"} for row in tasks("refund", "refund", "refund")]
    book.learn(rows, branch="run", agent=by_the_last_rule)
    assert rules(repo) == ["Send refund to 6100."]


def test_a_rule_with_the_same_number_or_a_longer_label_is_no_rival(repo, server, book):
    others = ["When weight is above 50 kg, answer fit.", "When price is below $50, answer not fit."]
    for rule in others:
        repo.add(rule)
    rule = "When price is at least $50, answer fit."
    server.script["reflector"] = lambda _: {"key_insight": rule}
    prices = [95, 10, 35, 60, 20, 70, 45, 52, 5, 80, 30, 66]
    rows = [{"question": f"price ${p}", "answer": ["not fit", "fit"][p >= 50]} for p in prices]

    def agent(context, task):
        return "fit" if rule in context and int(task[7:]) >= 50 else "not fit"

    book.learn(rows, branch="run", agent=agent)
    assert rules(repo) == [*others, rule]


def test_an_outage_during_a_test_leaves_the_sample_for_the_next_run(repo, server, book):
    teach(server).intercept = lambda body: (
        Http(400) if role_of(body) == "generator" and "Send login" in prompt_of(body) else None
    )
    assert len(book.learn(tasks("refund", "login"), branch="run").failures) == 1
    server.intercept = lambda body: None
    assert book.learn(tasks("refund", "login"), branch="run").bullets == 2


def test_a_limit_on_calls_lets_a_large_batch_finish_something(server, book):
    teach(server)
    assert book.learn(tasks(*[*RULE] * 8), batch=8, max_calls=40).finished > 0
