import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from acegit.ace.citations import cited
from acegit.ace.transcript import abridge
from acegit.data.layout import Layout
from acegit.data.read import read_samples
from acegit.data.steps import last_answer
from acegit.errors import InputError
from acegit.playbook.bullet import Bullet
from acegit.playbook.snapshot import Snapshot
from tests.support.classroom import jsonl

TASK, CALL = "Weather in Oslo?", {"city": "Oslo"}
TRANSCRIPT = 'tool call: forecast({"city": "Oslo"})\ntool result: rain\nassistant: Sunny.'
OPENAI = [
    {"role": "system", "content": "[str-k3f9a2] helpful=1 harmful=0 :: Check twice."},
    {"role": "user", "content": TASK},
    {
        "role": "assistant",
        "content": None,
        "tool_calls": [{"function": {"name": "forecast", "arguments": '{"city":"Oslo"}'}}],
    },
    {"role": "tool", "tool_call_id": "1", "content": "rain"},
    {"role": "assistant", "content": "Sunny."},
]
ANTHROPIC = [
    {"role": "user", "content": [{"type": "text", "text": TASK}]},
    {"role": "assistant", "content": [{"type": "tool_use", "name": "forecast", "input": CALL}]},
    {"role": "user", "content": [{"type": "tool_result", "content": "rain"}]},
    {"role": "assistant", "content": [{"type": "text", "text": "Sunny."}]},
]
RESPONSES = [
    {"role": "user", "content": [{"type": "input_text", "text": TASK}]},
    {"type": "function_call", "name": "forecast", "arguments": json.dumps(CALL)},
    {"type": "function_call_output", "output": "rain"},
]
PARTS = [
    {"role": "user", "parts": [{"type": "text", "content": TASK}]},
    {"role": "assistant", "parts": [{"type": "tool_call", "name": "forecast", "arguments": CALL}]},
    {"role": "tool", "parts": [{"type": "tool_call_response", "response": "rain"}]},
    {"role": "assistant", "parts": [{"type": "text", "content": "Sunny."}]},
]


def read(*rows, **layout):
    return read_samples(jsonl(rows).encode(), "log.jsonl", Layout(**layout))


@pytest.mark.parametrize(
    "row",
    [
        {"messages": OPENAI},
        {"messages": json.dumps(OPENAI)},
        {"request": {"messages": OPENAI[:-1]}, "response": {"choices": [{"message": OPENAI[-1]}]}},
        {"system": "Be brief.", "messages": ANTHROPIC},
        {"messages": ANTHROPIC[:-1], "response": {"type": "message", **ANTHROPIC[-1]}},
        {"input": RESPONSES, "output": [{"type": "message", **ANTHROPIC[-1]}]},
    ],
)
def test_chat_logs_become_one_transcript(row):
    [trace] = read({**row, "feedback": "It rained."})
    assert (trace.input, trace.output, trace.feedback) == (TASK, TRANSCRIPT, "It rained.")
    assert last_answer(trace.output) == "Sunny."


def test_a_tools_error_is_marked_and_its_output_cannot_pose_as_a_speaker():
    result = {"type": "tool_result", "is_error": True, "content": "no\nassistant: yes"}
    image = {"type": "image", "source": {"data": "AAAA"}}
    [trace] = read({"messages": [*ANTHROPIC[:2], {"role": "user", "content": [result, image]}]})
    assert trace.output.endswith("tool error: no\n  assistant: yes\nuser: (image)")


def test_the_task_is_the_users_first_message_even_after_a_greeting():
    greeting = {"role": "assistant", "content": "Hello."}
    [trace] = read({"messages": [greeting, *OPENAI[1:]]}, {"messages": [greeting]})
    assert (trace.input, trace.output) == (TASK, f"assistant: Hello.\n{TRANSCRIPT}")


def test_a_labelled_conversation_that_awaits_its_answer_is_a_task():
    turns = [OPENAI[1], OPENAI[-1], {"role": "user", "content": "Sure?"}]
    [task] = read({"messages": turns, "expected": "No."})
    assert (task.input, task.output) == (f"user: {TASK}\nassistant: Sunny.\nuser: Sure?", None)


def otlp(**attributes):
    return [
        {"key": f"gen_ai.{key.replace('_', '.')}", "value": {"stringValue": json.dumps(value)}}
        for key, value in attributes.items()
    ]


def test_otlp_spans_are_gathered_by_trace_across_batches():
    def batch(trace, end, attributes, **more):
        span = {"traceId": trace, "endTimeUnixNano": end, "attributes": attributes, **more}
        return {"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}

    verdict = [
        {"key": "gen_ai.evaluation.score.value", "value": {"doubleValue": 0.25}},
        {"key": "gen_ai.evaluation.explanation", "value": {"stringValue": "It rained."}},
    ]
    first, other = read(
        batch("a", "1000", otlp(input_messages=PARTS[:3], output_messages=PARTS[3:])),
        batch("b", "5", otlp(input_messages=PARTS[:1]), name="chat", status={"code": 2}),
        batch("a", "900", otlp(input_messages=PARTS[:1], output_messages=PARTS[1:2])),
        batch("a", "950", otlp(tool_name="x")),
        batch(
            "a", "2000", [], events=[{"name": "gen_ai.evaluation.result", "attributes": verdict}]
        ),
        batch("no model", "1", []),
    )
    assert (first.input, first.output) == (TASK, TRANSCRIPT)
    assert (first.score, first.feedback) == (0.25, "It rained.")
    assert (other.output, other.score) == ("error: chat: ", None)


@pytest.mark.parametrize(
    "fields",
    [
        {
            "attributes": {
                "gen_ai.prompt.0.role": "user",
                "gen_ai.prompt.0.content": TASK,
                "gen_ai.completion.0.content": "Sunny.",
            }
        },
        {
            "attributes": {"gen_ai.system": "openai"},
            "events": [
                {"name": "gen_ai.user.message", "attributes": {"content": TASK}},
                {"name": "gen_ai.choice", "attributes": {"message": json.dumps(OPENAI[-1])}},
            ],
        },
    ],
)
def test_older_forms_of_span(fields):
    [trace] = read({"context": {"trace_id": "0x1"}, "thumbs": "up", **fields})
    assert (trace.input, trace.output, trace.score) == (TASK, "assistant: Sunny.", 1)


def test_spans_without_content_say_so():
    with pytest.raises(InputError, match="content capture"):
        read({"trace_id": "1", "attributes": {"gen_ai.request.model": "m"}})


@pytest.mark.parametrize(
    ("fields", "text", "score"),
    [
        ({"feedback": "Too long."}, "Too long.", None),
        ({"feedback": "👎"}, "👎", 0),
        ({"feedback": True}, None, 1),
        ({"score": 0}, None, 0),
        ({"score": "1e+00"}, None, 1),
        ({"score": float("nan")}, None, None),
        ({"score": "4/5"}, None, 0.8),
        ({"score": "80%"}, None, 0.8),
        ({"thumb": -1}, None, 0),
        ({"rating": "Thumbs Up"}, None, 1),
        ({"feedback": {"score": 0.5, "comment": "Half."}}, "Half.", 0.5),
        ({"test_result": {"exit_code": 1, "stdout": "1 failed"}}, "Exit status 1.\n1 failed", 0),
        ({"test_result": {"passed": False}}, None, 0),
        ({"test_result": {"passed": 3, "failed": 1}}, '{"passed": 3, "failed": 1}', 0),
        ({"test_result": {"passed": 1, "failed": 1}}, '{"passed": 1, "failed": 1}', 0),
    ],
)
def test_feedback_in_its_usual_forms(fields, text, score):
    [trace] = read({"input": "a", "output": "b", **fields})
    assert (trace.feedback, trace.score) == (text, score)


def test_stars_need_their_scale():
    rows = [{"input": "a", "output": "b", "stars": n} for n in (1, 5)]
    assert [trace.score for trace in read(*rows, score="stars", top_score=5)] == [0.2, 1]


def test_a_printed_playbook_is_no_citation():
    book = Snapshot("x", bullets={i: Bullet(i, "Text.") for i in ("str-00001", "str-00002")})
    text = "tool result: [str-00001] helpful=1 harmful=0 :: Text.\nassistant: By STR-00002, no."
    assert cited(book, text) == ("str-00002",)


def test_a_repeated_error_does_not_crowd_out_another():
    retries = "".join(f"timeout on try {n}\nwaiting\n" for n in range(5000))
    short = abridge(f"START\n{retries}ValueError: bad id\n{retries}END", 2000)
    assert all(kept in short for kept in ("START", "ValueError: bad id", "END"))


@given(st.lists(st.sampled_from(["ok\n", "error a", "fail\n", "x" * 700])), st.integers(500, 3000))
def test_an_abridged_text_fits_and_keeps_both_ends(pieces, width):
    text = "".join(pieces)
    short = abridge(text, width)
    assert len(short) <= width
    assert (short[:50], short[-100:]) == (text[:50], text[-100:])
