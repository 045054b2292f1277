import json

import pytest

from acegit.data.layout import Layout
from acegit.data.read import read_samples
from acegit.data.steps import last_answer
from tests.support.classroom import jsonl

SYSTEM = {"role": "system", "content": "Be brief."}
USER = {"role": "user", "content": "List the logs."}
REPLY = {"role": "assistant", "content": "Two."}
PNG = "iVBORw0KGgo" + "A" * 400


def read(rows, **layout):
    notices = []
    text = rows if isinstance(rows, str) else jsonl(rows)
    return read_samples(text.encode(), "a", Layout(**layout), notices.append), "\n".join(notices)


def span(end=1, trace="t", events=(), **attributes):
    return {"trace_id": trace, "end_time": end, "attributes": attributes, "events": list(events)}


CHAT_SPAN = span(**{"gen_ai.input.messages": [SYSTEM, USER], "gen_ai.output.messages": [REPLY]})
FLAT = {
    f"llm.{side}_messages.{n}.message.{key}": value
    for side, messages in (("input", [SYSTEM, USER]), ("output", [REPLY]))
    for n, message in enumerate(messages)
    for key, value in message.items()
}
NESTED = {
    "input_messages": [{"message": SYSTEM}, {"message": USER}],
    "output_messages": [{"message.role": "assistant", "message.content": "Two."}],
}
SHARE_GPT = [("system", "Be brief."), ("human", "List the logs."), ("gpt", "Two.")]


@pytest.mark.parametrize(
    "rows",
    [
        json.dumps([SYSTEM, USER, REPLY], indent=1),
        json.dumps([[SYSTEM, USER, REPLY]]),
        [SYSTEM, USER, REPLY],
        [{"conversations": [{"from": who, "value": text} for who, text in SHARE_GPT]}],
        [{"input": {"messages": [SYSTEM, USER]}, "output": REPLY}],
        [{"input": {"messages": [SYSTEM, USER]}, "output": {"messages": [SYSTEM, USER, REPLY]}}],
        [
            {
                "system": "Be brief.",
                "input": USER["content"],
                "output": {"choices": [{"message": REPLY}]},
            }
        ],
        [
            {
                "request": {"instructions": "Be brief.", "input": USER["content"]},
                "response": {"output": [{"type": "message", **REPLY}]},
            }
        ],
        [
            {
                "system": "Be brief.",
                "contents": [{"role": "user", "parts": [{"text": USER["content"]}]}],
                "response": {
                    "candidates": [{"content": {"role": "model", "parts": [{"text": "Two."}]}}]
                },
            }
        ],
        [CHAT_SPAN],
        [span(**FLAT)],
        [span(llm=NESTED)],
    ],
)
def test_each_form_gives_the_same_trace(rows):
    [trace], _ = read(rows)
    assert (trace.input, trace.output, trace.policy) == (
        USER["content"],
        "assistant: Two.",
        "Be brief.",
    )


def test_each_line_may_be_a_list_of_messages():
    traces, _ = read([[USER, REPLY], [USER, REPLY]])
    assert [trace.source for trace in traces] == ["a, line 1", "a, line 2"]


@pytest.mark.parametrize("side", ["request", "response"])
def test_every_item_of_the_responses_api_is_a_step(side):
    items = [
        {"type": "reasoning", "summary": [], "encrypted_content": "gAAAA"},
        {"type": "custom_tool_call", "name": "patch", "input": "+x"},
        {"type": "custom_tool_call_output", "output": "no such file"},
        {"type": "shell_call", "action": {"commands": ["ls"]}},
        {"type": "shell_call_output", "output": [{"stderr": "denied"}]},
        {"type": "mcp_call", "name": "find", "arguments": "{}", "error": "timed out"},
        {"type": "web_search_call", "action": {"query": "logs"}, "status": "failed"},
        {"type": "image_generation_call", "result": "A" * 400},
        {
            "type": "computer_call_output",
            "output": {"type": "computer_screenshot", "image_url": PNG},
        },
        {"type": "function_call_output", "output": f"see data:image/png;base64,{PNG} and {PNG}"},
        {"type": "teleport", "id": "1", "to": "Mars"},
    ]
    asked, answered = (items, []) if side == "request" else ([], items)
    [trace], _ = read([{"request": {"input": [USER, *asked]}, "response": {"output": answered}}])
    assert trace.output.splitlines() == [
        "reasoning: (not recorded)",
        "tool call: patch(+x)",
        "tool result: no such file",
        'tool call: shell({"commands": ["ls"]})',
        'tool result: {"stderr": "denied"}',
        "tool call: find({})",
        "tool error: timed out",
        'tool call: web_search({"query": "logs"})',
        "tool error: (nothing)",
        "tool call: image_generation()",
        "tool result: (image)",
        "tool result: (computer_screenshot)",
        "tool result: see (image/png) and (file)",
        'teleport: {"to": "Mars"}',
    ]


def test_an_anthropic_reply_is_joined_and_shows_its_server_tools():
    page = {"type": "web_search_result", "title": "Lima", "encrypted_content": "EqgfC"}
    failure = {"type": "web_search_tool_result_error", "error_code": "unavailable"}
    blocks = [
        *({"type": "web_search_tool_result", "content": found} for found in ([page], failure)),
        *({"type": "text", "text": text} for text in ("It is ", "Lima", ".")),
    ]
    [trace], _ = read([{"messages": [USER], "response": {"role": "assistant", "content": blocks}}])
    assert trace.output.splitlines()[:2] == [
        'tool result: {"type": "web_search_result", "title": "Lima"}',
        f"tool error: {json.dumps(failure)}",
    ]
    assert last_answer(trace.output) == "It is Lima."


def evaluation(name, value):
    attributes = {"gen_ai.evaluation.name": name, "gen_ai.evaluation.score.value": value}
    return {"name": "gen_ai.evaluation.result", "attributes": attributes}


def evaluated(form, **values):
    if form == "events":
        return [CHAT_SPAN, span(2, events=[evaluation(*pair) for pair in values.items()])]
    if form == "attributes":
        return [span(**FLAT, **{f"eval.{name}.score": value for name, value in values.items()})]
    if form in ("evaluation", "annotation"):
        listed = {}
        for number, (name, value) in enumerate(values.items()):
            listed[f"{form}s.{number}.{form}.name"] = name
            listed[f"{form}s.{number}.{form}.score"] = value
        return [span(**FLAT, **listed)]
    scores = [{"name": name, "value": value} for name, value in values.items()]
    return [{"messages": [USER, REPLY], "scores": scores}]


@pytest.mark.parametrize("form", ["events", "attributes", "evaluation", "annotation", "list"])
def test_several_evaluations_are_not_guessed_between(form):
    rows = evaluated(form, toxicity=0.0, correctness=1.0)
    [trace], notices = read(rows)
    assert (trace.score, trace.feedback) == (None, "toxicity: 0.0.\ncorrectness: 1.0.")
    assert "(correctness, toxicity)" in notices
    assert read(rows, score="Correctness")[0][0].score == 1
    assert read(evaluated(form, correctness=0.5))[0][0].score == 0.5
    assert read(evaluated(form, toxicity=0.0))[0][0].score is None


def test_a_tools_exit_code_is_a_step_and_each_retry_is_shown():
    tool = {"gen_ai.tool.name": "ls", "gen_ai.tool.call.arguments": "-l", "exit_code": 0}
    rows = [span(2, **tool), span(3, **tool), CHAT_SPAN]
    [trace], _ = read(rows)
    assert trace.score is None
    assert trace.output.count('tool call: ls(-l)\ntool result: {"exit_code": 0}') == 2
    assert read([*rows, span(4, events=[evaluation("correctness", 0.0)])])[0][0].score == 0


def test_openinference_tools_and_a_trace_without_messages():
    def kind(name, given, got):
        return {"openinference.span.kind": name, "input.value": given, "output.value": got}

    rows = [
        span(1, **kind("TOOL", "-l", "a b"), **{"tool.name": "ls"}),
        span(2, **kind("CHAIN", "List the logs.", "Two.")),
        span(3, "other"),
    ]
    [trace], notices = read(rows, id="trace_id")
    assert trace.output == "tool call: ls(-l)\ntool result: a b\nassistant: Two."
    assert trace.source == "t"
    assert "left out: 1 trace with no user message" in notices
