"""The three roles, with replies that the test writes: plumbing, not learning."""

import json
import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from acegit.ace.case import Case
from acegit.ace.curator import curate
from acegit.ace.generator import generate
from acegit.ace.reflector import reflect
from acegit.ace.transcript import fit_steps
from acegit.ace.votes import cast_by
from acegit.data.sample import Attempt, Sample, Trajectory
from acegit.errors import ReplyError
from acegit.models.base import Reply
from acegit.playbook.bullet import Bullet, Rejection
from acegit.playbook.delta import Add, Delta, Update
from acegit.playbook.render import render
from acegit.playbook.settings import Settings
from acegit.playbook.snapshot import Snapshot
from acegit.store.read import package_templates

TASK = Sample("Which desk: north or south?\nThe printer is jammed.", "south")
ANSWER = {"reasoning": "", "bullet_ids": [], "final_answer": "north"}
NOTHING = {"reasoning": "", "operations": []}


class Replies:
    """A model that gives these replies in turn, and keeps what it was asked."""

    name, embedded = "replies", False

    def __init__(self, *replies, small=False, window=None):
        self.left, self.asked = list(replies), []
        self.small, self.window = small, window

    def complete(self, request):
        self.asked.append(request)
        reply = self.left.pop(0)
        return reply if isinstance(reply, Reply) else Reply(json.dumps(reply))

    def prompt(self, index=-1):
        return "\n".join(message.content for message in self.asked[index].messages)


def playbook(*texts, templates=None, **fields):
    bullets = [Bullet(f"gen-{n:05}", text, created=f"{n:05}") for n, text in enumerate(texts)]
    own = {**package_templates(), **(templates or {})}
    return Snapshot("demo", bullets={b.id: b for b in bullets}, templates=own, **fields)


def tried(score, *used, sample=TASK):
    return Trajectory(sample, Attempt("south" if score else "north", "", used), score)


def learn(model, book, trajectory):
    found, shortened = reflect(model, book, Case(trajectory))
    delta, notices = curate(model, book, Case(trajectory), found)
    return delta, shortened + notices


def offered(request):
    """Each operation type in a Curator's schema, with the ids that it may name."""
    kinds = (o["properties"] for o in request.schema["properties"]["operations"]["items"]["anyOf"])
    return {k["type"]["enum"][0]: k.get("bullet_id", {}).get("enum") for k in kinds}


def test_the_generator_uses_a_playbooks_own_context_template():
    model = Replies(ANSWER)
    own = {"context.j2": "{% for b in bullets %}RULE {{ b.content }}{% endfor %}"}
    generate(model, playbook("First.", templates=own), TASK)
    assert "RULE First." in model.prompt()
    assert model.prompt().count("First.") == 1


@pytest.mark.parametrize(
    "system",
    [
        "{{ task }}",
        "{{ self.note() }}",
        "{% block inner %}{{ task }}{% endblock %}",
        "{% macro say() %}{{ task }}{% endmacro %}{{ say() }}",
    ],
)
def test_a_system_message_that_shows_the_task_is_written_anew_for_each(system):
    source = (
        "{% block system %}" + system + "{% endblock %}{% block note %}{{ task }}{% endblock %}"
    )
    model, book = Replies(ANSWER, ANSWER), playbook("First.", templates={"generator.j2": source})
    for task in ("One?", "Two?"):
        generate(model, book, Sample(task))
        assert model.prompt() == task


def test_a_task_that_looks_like_a_template_stays_text():
    model = Replies(ANSWER)
    generate(model, playbook("{{ 6 * 7 }}"), Sample("{% endblock %}{{ 6 * 7 }}"))
    assert model.prompt().count("{{ 6 * 7 }}") == 2


def test_invented_ids_are_dropped_from_an_attempt():
    model = Replies({**ANSWER, "bullet_ids": ["[GEN-00001]", "gen-99999", "see gen-00000"]})
    assert generate(model, playbook("A.", "B."), TASK).bullet_ids == ("gen-00001", "gen-00000")


@pytest.mark.parametrize(("budget", "window"), [(100, None), (None, 2000), (None, None)])
def test_only_a_limit_leaves_bullets_out_and_the_relevant_one_stays(budget, window):
    texts = [f"Lesson {n} on something else." for n in range(200)] + ["A printer goes south."]
    model = Replies(ANSWER, window=window)
    generate(model, playbook(*texts, settings=Settings(budget=budget)), TASK)
    assert "A printer goes south." in model.prompt()
    assert (model.prompt().count("something else") == 200) == (not budget and not window)


def test_a_cut_off_reply_is_asked_for_once_more_and_never_mended():
    cut = Reply('{"final_answer": "nor"}', cut_off=True)
    model = Replies(cut, ANSWER, cut, cut)
    assert generate(model, playbook(), TASK).answer == "north"
    assert "cut off" in model.asked[1].messages[-1].content
    with pytest.raises(ReplyError, match="Generator's reply: it is cut off"):
        generate(model, playbook(), TASK)


def test_a_trace_that_cites_nothing_is_shown_with_the_playbook_and_its_feedback():
    trace = Sample("Pick a song.", output="Salsa", feedback="Skipped.")
    model = Replies({"key_insight": ""}, NOTHING)
    learn(model, playbook("Repeat the genre."), Trajectory(trace, Attempt("Salsa")))
    assert "[gen-00000] Repeat the genre." in model.prompt(0)
    assert "Feedback: Skipped." in model.prompt(0)
    assert "Correct answer:" not in model.prompt(0)


def test_the_curator_sees_a_bounded_part_of_a_large_playbook_and_what_was_turned_down():
    texts = [f"Lesson {n} on something else." for n in range(2000)] + ["A printer goes north."]
    rejected = {
        "gen-gone": Rejection(Bullet("gen-gone", "Send printers to the south desk."), "We moved.")
    }
    model = Replies({"key_insight": "Printers go south."}, NOTHING)
    learn(model, playbook(*texts, rejected=rejected), tried(0))
    assert "A printer goes north." in model.prompt()
    assert (
        "Turned down by a person:\n- Send printers to the south desk. (Reason: We moved.)"
        in model.prompt()
    )
    assert len(model.prompt()) < 13_000


@pytest.mark.parametrize("small", [False, True])
def test_the_generator_gets_the_context_as_it_is_rendered(small):
    rule = Bullet("don-00001", "Refund gift cards", "Don't", example="Card 7 -> no refund")
    book = replace(playbook(), bullets={rule.id: rule})
    model = Replies(ANSWER, small=small)
    generate(model, book, TASK)
    assert render(book).strip() in model.prompt()
    assert "## Don't" in model.prompt() and "\tExample: Card 7 -> no refund" in model.prompt()


def test_the_reflector_sees_the_bullets_used_and_the_curator_the_rest_and_the_score():
    add = {"type": "ADD", "section": "desks", "content": "Printers go south."}
    model = Replies({"key_insight": "Printers go south."}, {"operations": [add]})
    delta, _ = learn(model, playbook("Used.", "Idle."), tried(0, "gen-00000"))
    assert "Used." in model.prompt(0) and "Idle." not in model.prompt(0)
    assert "Idle." in model.prompt(1) and "Score, from 0 to 1: 0" in model.prompt(1)
    assert delta.operations == (Add("desks", "Printers go south."),)


def test_the_reflector_gets_the_policy_and_the_expected_outcome_but_no_second_playbook():
    book = playbook("Greet first.", "Sign off.")
    policy = f"Never refund twice.\n{render(book, book.entries[:1])}\nTools: refund(order)"
    trace = Sample("Refund me.", output="Done.", score=0, policy=policy, expected="No refund.")
    model = Replies({"key_insight": ""})
    reflect(model, book, Case(Trajectory(trace, Attempt("Done."))))
    shown = model.prompt()
    assert all(t in shown for t in ("Never refund twice.", "refund(order)", "outcome: No refund."))
    assert (shown.count("Greet first."), shown.count("Sign off.")) == (1, 0)


@given(st.lists(st.integers(1, 3000), min_size=1, max_size=30), st.integers(7000, 20_000))
def test_a_long_trace_keeps_every_step_within_its_room(sizes, width):
    steps = [f"tool call: step{n}({'x' * size})" for n, size in enumerate(sizes)]
    fitted = fit_steps("\n".join(steps), width)
    assert len(fitted) <= width
    assert all(f"step{n}(" in fitted for n in range(len(sizes)))


@pytest.mark.parametrize("cause", ["unknown", "luck"])
def test_a_reflection_without_a_cause_has_no_lesson(cause):
    model = Replies({"key_insight": "A guess.", "cause": cause})
    found, _ = reflect(model, playbook(), Case(tried(0)))
    assert (found.cause, found.key_insight) == (cause, "")


@pytest.mark.parametrize(("cause", "kept"), [("found", 2), ("unknown", 1), ("luck", 1)])
def test_a_reflection_without_a_cause_blames_no_bullet(cause, kept):
    tags = {"gen-00000": "helpful", "gen-00001": "harmful"}
    model = Replies({"key_insight": "A guess.", "cause": cause, "bullet_tags": tags})
    found, _ = reflect(model, playbook("Ask.", "Look."), Case(tried(0)))
    votes = cast_by(playbook("Ask.", "Look."), Case(tried(0)), Delta(reflection=found))
    assert [vote.counter for vote in votes] == ["helpful", "harmful"][:kept]


def test_the_schemas_are_the_same_in_every_call():
    model = Replies({"key_insight": "X."}, NOTHING, {"key_insight": "X."}, NOTHING)
    learn(model, playbook(), tried(0))
    learn(model, playbook("A.", "B.", "C."), tried(0))
    schemas = [request.schema for request in model.asked]
    assert schemas[:2] == schemas[2:]
    assert set(offered(model.asked[1])) == {"ADD", "UPDATE_COUNTER", "UPDATE", "REMOVE", "MERGE"}


def test_one_bad_operation_does_not_cost_the_others():
    invented = {"type": "UPDATE", "bullet_id": "gen-zzzzzz", "content": "Printers go south."}
    model = Replies({"key_insight": "X."}, {"operations": [{"type": "SHOUT"}, 7, invented]})
    delta, notices = learn(model, playbook(), tried(0))
    assert delta.operations == (Add("general", "Printers go south."),)
    assert len(notices) == 3


@pytest.mark.parametrize(
    ("old", "new", "applied"),
    [
        ("When a printer is jammed, answer north.", "When a printer jams, answer south.", True),
        ("When a printer is jammed, answer north.", "When a badge is lost, answer north.", False),
        ("Quote city names in lower case.", "Quote city and state names in lower case.", True),
        ("Quote city names in lower case.", "Change the join to a subquery.", False),
    ],
)
def test_an_update_that_loses_the_subject_leaves_the_bullet_alone(old, new, applied):
    update = {"type": "UPDATE", "bullet_id": "gen-00000", "content": new}
    model = Replies({"key_insight": new}, {"operations": [update]})
    delta, _ = learn(model, playbook(old), tried(0))
    assert delta.operations == (Update("gen-00000", new) if applied else Add("general", new),)


def test_a_playbooks_own_prompts_get_the_schemas_that_they_know_on_a_small_model():
    own = {"generator.j2": "Do: {{ task }}", "reflector.j2": "Think: {{ reasoning }}"}
    model, book = Replies(ANSWER, {"key_insight": ""}, small=True), playbook(templates=own)
    generate(model, book, TASK)
    reflect(model, book, Case(Trajectory(TASK, Attempt("north", steps="tool call: look()"), 0)))
    assert (model.prompt(0), model.prompt(1)) == (f"Do: {TASK.input}", "Think: tool call: look()")
    assert not {"cause", "example"} & model.asked[1].schema["properties"].keys()


def test_a_small_curator_is_asked_only_when_there_is_a_choice_and_never_copies_the_lesson():
    lesson = "When a printer is jammed, answer south."
    assert learn(Replies({"key_insight": lesson}, small=True), playbook(), tried(0))[
        0
    ].operations == (Add("general", lesson),)
    blame = {"key_insight": lesson, "bullet_tags": [{"id": "gen-00000", "tag": "harmful"}]}
    update = {"operations": [{"type": "UPDATE", "bullet_id": "gen-00000"}]}
    model, book = Replies(blame, update, small=True), playbook("Jammed printer: answer north.")
    assert learn(model, book, tried(0, "gen-00000"))[0].operations == (Update("gen-00000", lesson),)
    assert offered(model.asked[1]) == {"ADD": None, "UPDATE": ["gen-00000"]}


def test_a_small_models_lesson_that_hits_the_length_limit_is_never_stored_in_half():
    model = Replies({"key_insight": "x" * 320}, {"key_insight": "Short."}, small=True)
    assert reflect(model, playbook(), Case(tried(0)))[0].key_insight == "Short."


def test_the_reflector_is_shown_where_a_nearly_right_answer_differs():
    model, task = Replies({"key_insight": ""}), Sample("Greet Ann.", "say hello to ann now")
    reflect(model, playbook(), Case(Trajectory(task, Attempt("say hello to Ann"), 0)))
    assert "Difference: Ann => ann now" in model.prompt()


def test_the_reflector_and_the_curator_see_a_bullets_heading():
    rule = Bullet("don-00001", "Refund gift cards", "Don't")
    model = Replies({"key_insight": "X."}, NOTHING)
    learn(model, replace(playbook(), bullets={rule.id: rule}), tried(0, rule.id))
    assert all("gift cards (under the heading: Don't)" in model.prompt(n) for n in (0, 1))


def test_a_small_models_citation_counts_only_for_a_bullet_on_the_tasks_subject():
    book = playbook("When a badge is lost, answer north.", "When a printer jams, answer south.")
    model = Replies({**ANSWER, "bullet_ids": list(book.bullets)}, small=True)
    assert generate(model, book, TASK).bullet_ids == ("gen-00001",)


def test_a_small_curator_cannot_overwrite_a_solved_task():
    old = Bullet("gen-00000", "Jammed printer: answer north.", example="Jammed scanner -> north")
    blame = {
        "key_insight": "A printer goes south.",
        "bullet_tags": [{"id": old.id, "tag": "harmful"}],
    }
    book = replace(playbook(), bullets={old.id: old})
    delta, _ = learn(Replies(blame, small=True), book, tried(0, old.id))
    assert delta.operations == (Add("general", "A printer goes south."),)


@pytest.mark.parametrize(
    ("earlier", "folds"),
    [
        ("When it is about a printer that is jammed, answer south.", True),
        ("When it is about a lost badge, answer south.", False),
    ],
)
def test_a_small_curator_may_fold_a_batchs_lessons_only_if_their_case_is_the_same(earlier, folds):
    lesson = {"key_insight": "When it is about a jammed printer, answer south."}
    vote = {"type": "UPDATE_COUNTER", "bullet_id": "gen-00000", "counter": "helpful"}
    model = Replies(lesson, {"operations": [vote]}, small=True)
    found, _ = reflect(model, playbook(), Case(tried(0)))
    delta, _ = curate(model, playbook(), Case(tried(0)), found, playbook(earlier).entries)
    assert [isinstance(op, Add) for op in delta.operations] == [not folds]


def test_a_small_reflector_reads_a_tasks_own_part_apart_from_the_shared_instruction():
    model = Replies({"key_insight": ""}, small=True)
    reflect(model, playbook(), Case(tried(0), instruction="Which desk: north or south?\n"))
    shown = "Task:\n\tThe printer is jammed.\nAsked of every task: Which desk: north or south?\n"
    assert shown in model.prompt()


@pytest.mark.parametrize(("steps", "first"), [("", "key_words"), ("tool: No such desk", "tools")])
def test_a_small_reflector_is_shown_cases_of_tool_use_only_beside_steps(steps, first):
    model = Replies({"key_insight": ""}, small=True)
    reflect(model, playbook(), Case(Trajectory(TASK, Attempt("north", steps=steps), 0)))
    assert next(iter(model.asked[0].schema["properties"])) == first
    last_case = json.loads(model.asked[0].messages[-2].content)
    assert [*last_case] == [*model.asked[0].schema["properties"]]


@pytest.mark.parametrize(("about", "used"), [("a printer jams", ("gen-00001",)), ("it rains", ())])
def test_a_small_model_is_taken_to_follow_the_bullet_on_its_tasks_subject(about, used):
    book = playbook("When a badge is lost, answer north.", f"When {about}, answer south.")
    model = Replies({"working": "1 + 1 = 2", "final_answer": "south"}, small=True)
    attempt = generate(model, book, TASK)
    assert (attempt.bullet_ids, attempt.reasoning) == (used, "1 + 1 = 2")


def test_a_small_model_may_show_its_working_only_where_the_task_has_a_number():
    model = Replies(ANSWER, ANSWER, small=True)
    for task in ("What is 12 times 7?", "My printer jams."):
        generate(model, playbook(), replace(TASK, input=task))
    with_number, without = (request.schema for request in model.asked)
    forms = [[*form["properties"]] for form in with_number["anyOf"]]
    assert forms == [["final_answer"], ["working", "final_answer"]]
    assert without == with_number["anyOf"][0]


def test_a_small_reflector_is_pointed_at_each_error_once():
    refused = "tool call: start()\ntool result: Error: the door is open\n"
    steps = f"{refused}tool call: look()\ntool result: fine\n{refused}assistant: No."
    model = Replies({"key_insight": ""}, small=True)
    reflect(model, playbook(), Case(Trajectory(TASK, Attempt("No.", steps=steps), 0)))
    [request] = model.asked
    pointed_at = re.findall("Error to prevent: (.*)", request.messages[-1].content)
    assert pointed_at == ["start() => Error: the door is open"]
    assert next(iter(request.schema["properties"])) == "demanded"


def test_a_small_reflector_that_sees_a_bullet_takes_its_key_words_from_the_task():
    model, book = Replies({"key_insight": ""}, small=True), playbook("When it rains, answer north.")
    reflect(model, book, Case(tried(0, "gen-00000", sample=replace(TASK, input="A (red) jam?"))))
    pattern = model.asked[0].schema["properties"]["key_words"]["pattern"]
    assert re.search(pattern, "red jam") and not re.search(pattern, "rains")


def test_a_playbooks_own_short_generator_prompt_may_still_reason_and_cite():
    model = Replies(ANSWER, small=True)
    generate(model, playbook(templates={"generator_small.j2": "Do: {{ task }}"}), TASK)
    assert [*model.asked[0].schema["properties"]] == ["reasoning", "bullet_ids", "final_answer"]


@pytest.mark.parametrize("small", [False, True])
def test_a_small_reflector_sees_no_bullet_that_a_live_agent_did_not_cite(small):
    model, done = Replies({"key_insight": ""}, small=small), Attempt("north", steps="tool: No.")
    reflect(model, playbook("Ask the porter."), Case(Trajectory(TASK, done, 0)))
    assert ("Ask the porter." in model.prompt()) != small


@pytest.mark.parametrize("small", [False, True])
def test_the_reflector_and_the_curator_see_a_bullets_example(small):
    rule = Bullet("gen-00001", "A printer goes south.", example="Paper jam -> south")
    trace = Sample("The printer is jammed.", output="north", score=0)
    model = Replies({"key_insight": "A printer goes south."}, NOTHING, small=small)
    learn(model, replace(playbook(), bullets={rule.id: rule}), tried(0, sample=trace))
    assert all("Example: Paper jam -> south" in model.prompt(n) for n in (0, 1))
