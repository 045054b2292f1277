"""Which step of the agent a tool's error belongs to."""

import pytest

from acegit.ace.transcript import errors_of

A, B, C = (f"tool call: {name}()" for name in "abc")
OK, ERROR = "tool result: ok", "tool result: Error: no"


@pytest.mark.parametrize(
    ("steps", "step"),
    [
        ([A, OK, B, ERROR], "b()"),
        ([A, B, ERROR, OK], "a()"),
        ([A, B, OK, ERROR], "b()"),
        (["assistant: Let me see.", A, ERROR], "a()"),
        (["assistant: look", OK, "assistant: take it", ERROR], "take it"),
        (["assistant: Let me see.", A, OK, ERROR], "a()"),
        ([A, B, OK, C, ERROR], "c()"),
        ([A, "user: Stop.", B, ERROR], "b()"),
        ([ERROR], ""),
    ],
    ids=[
        "one call at a time",
        "the first of two",
        "the second of two",
        "words before a call",
        "commands as text",
        "two answers to one call",
        "a call that got no answer",
        "a call that the user stopped",
        "no step",
    ],
)
def test_an_error_is_paired_with_the_step_that_met_it(steps, step):
    assert errors_of("\n".join(steps)) == [(step, "Error: no")]
