"""Tools that must be called before another, counted from the steps of several cases."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from acegit import Playbook
from acegit.ace.prerequisites import Prerequisite, count_prerequisites, recoveries_in

REFUSED = "tool call: pay({})\ntool result: Error: no session"
PAID = "tool call: pay({})\ntool result: paid"
COUNTED = "pay was refused until login had been called."


def worked(tool):
    return f"tool call: {tool}({{}})\ntool result: ok"


def counted(*cases, failed=REFUSED):
    return count_prerequisites(failed, [recoveries_in("\n".join(steps)) for steps in cases])


def test_the_tool_that_every_recovery_has_is_the_prerequisite():
    first = [REFUSED, worked("status"), worked("login"), PAID]
    second = [REFUSED, worked("login"), worked("search"), PAID]
    assert counted(first, second) == (Prerequisite("pay", "login", 2),)
    assert counted(first) == ()
    assert counted(first, second, failed=REFUSED.replace("pay", "ship")) == ()


def test_an_error_is_cured_though_the_next_one_follows():
    steps = [REFUSED, worked("login"), "tool call: pay({})\ntool result: Error: no card"]
    assert counted(steps, steps) == (Prerequisite("pay", "login", 2),)


def test_an_error_that_a_plain_retry_gets_past_has_no_prerequisite():
    steps = [REFUSED, worked("login"), PAID]
    assert counted(steps, steps, [REFUSED, PAID]) == ()


@pytest.mark.parametrize(
    "steps",
    [
        [REFUSED, worked("login"), REFUSED],
        [REFUSED, worked("login"), PAID.replace("{}", '{"card": 2}')],
        [REFUSED, "tool call: login({})\ntool result: Error: wrong password", PAID],
        [REFUSED, *(worked(f"step{n}") for n in range(6)), PAID],
    ],
    ids=["same error", "other arguments", "the call between failed", "too much between"],
)
def test_steps_that_show_no_cure(steps):
    assert counted(steps, steps) == ()


def test_calls_that_are_made_together_get_their_own_results():
    together = "tool call: status({})\ntool call: pay({})\ntool result: ok\ntool result: Error: no"
    steps = [together, worked("login"), PAID]
    assert counted(steps, steps) == (Prerequisite("pay", "login", 2),)


LINES = [REFUSED, PAID, worked("login"), "tool call: (", "tool result: Error", "user: Go on."]


@given(st.lists(st.lists(st.sampled_from(LINES), max_size=8), max_size=5))
def test_the_count_does_not_depend_on_the_order_of_the_cases(cases):
    found = counted(*cases)
    assert found == counted(*reversed(cases))
    assert all(one[:2] == ("pay", "login") and 2 <= one.cases <= len(cases) for one in found)


def messages(task):
    """It logs in only after the error. Paying for a gift then meets another error."""
    log = [{"role": "user", "content": task}]
    last = "Error: no card" if "gift" in task else "paid"
    for tool, result in [("pay", "Error: no session"), ("login", "ok"), ("pay", last)]:
        call = {"function": {"name": tool, "arguments": "{}"}}
        log += [{"role": "assistant", "tool_calls": [call]}, {"role": "tool", "content": result}]
    return log


def test_the_reflector_hears_what_cured_the_error_in_tasks_that_passed(repo, server):
    def agent(context, task):
        return {"final_answer": "No." if "gift" in task else "Done.", "messages": messages(task)}

    rows = [{"question": f"Buy a {item}."} for item in ("lamp", "desk", "gift")]
    keywords = {"agent": agent, "judge": lambda task, answer, *_: answer == "Done."}
    Playbook(repo.path).learn(rows, branch="run", batch=1, **keywords)
    assert f"Counted in 3 cases: {COUNTED}" in server.prompts("reflector")[0]


def test_recorded_traces_are_counted_too(repo, server):
    tasks = ["Buy a gift.", "Buy a gift box."]
    Playbook(repo.path).learn([{"messages": messages(t), "score": 0} for t in tasks], branch="run")
    assert f"Counted in 2 cases: {COUNTED}" in server.prompts("reflector")[0]
