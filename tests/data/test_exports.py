"""Small files in the shapes that other tools write. They are made up for these tests."""

import gzip
import io
import json
import zipfile

import pytest

from acegit.data.layout import Layout
from acegit.data.read import read_samples
from acegit.data.rows import reach
from acegit.errors import InputError
from tests.support.classroom import jsonl

ASK = {"role": "user", "content": "Is the pool open?"}
SAY = {"role": "assistant", "content": "Until six."}
RULES = {"role": "system", "content": "Be brief."}
WORK = 'tool call: hours({"place": "pool"})\ntool result: 9-18\nassistant: Until six.'
CALL = {"place": "pool"}


def read(data, name="data", **layout):
    if not isinstance(data, bytes | str):
        data = json.dumps(data, indent=1)
    return read_samples(data if isinstance(data, bytes) else data.encode(), name, Layout(**layout))


def langchain(kind, **fields):
    return {"lc": 1, "type": "constructor", "id": ["langchain", kind], "kwargs": fields}


def event(source, **fields):
    return {"id": 1, "source": source, **fields}


ATIF = {
    "schema_version": "ATIF-v1.7",
    "steps": [
        {"step_id": 1, "source": "system", "message": "Be brief."},
        {"step_id": 2, "source": "user", "message": ASK["content"]},
        {
            "step_id": 3,
            "source": "agent",
            "tool_calls": [{"function_name": "hours", "arguments": CALL}],
            "observation": {"results": [{"content": "9-18"}]},
        },
        {"step_id": 4, "source": "agent", "message": "Until six."},
    ],
    "subagent_trajectories": [{"input": "Not the task.", "steps": []}],
}
OPENHANDS = [
    event("environment", observation="agent_state_changed", content="", extras={}),
    event("agent", action="system", args={"content": "Be brief."}),
    event("user", action="message", args={"content": ASK["content"]}),
    event("user", action="recall", args={"query": "pool"}),
    event("agent", action="hours", args={**CALL, "hidden": False}),
    event("agent", observation="hours", content="9-18", extras={}, success=True),
    event("agent", action="finish", message="All done!", args={"final_thought": "Until six."}),
]
OPENHANDS_SDK = [
    event("environment", kind="ConversationStateUpdateEvent", key="status", value="running"),
    event("agent", kind="SystemPromptEvent", system_prompt={"text": "Be brief."}),
    event("user", kind="MessageEvent", llm_message=ASK),
    event("agent", kind="ActionEvent", tool_name="hours", action=CALL, thought=[]),
    event("environment", kind="ObservationEvent", observation={"content": "9-18"}),
    event("agent", kind="MessageEvent", llm_message=SAY),
]
INSPECT_MESSAGES = [
    RULES,
    ASK,
    {"role": "assistant", "content": "", "tool_calls": [{"function": "hours", "arguments": CALL}]},
    {"role": "tool", "content": "9-18"},
    SAY,
]
INSPECT = {"input": [ASK], "messages": INSPECT_MESSAGES, "scores": {"match": {"value": "I"}}}
LANGFUSE = {
    "trace": {
        "input": json.dumps(json.dumps({"args": [ASK["content"]], "kwargs": {}})),
        "output": json.dumps(SAY),
        "scores": [{"name": "right", "value": 0}],
    },
    "observations": [
        {"type": "SPAN", "input": None},
        {"type": "TOOL", "name": "hours", "startTime": "2", "input": CALL, "output": '"9-18"'},
        {"type": "GENERATION", "startTime": "1", "input": json.dumps([RULES, ASK])},
    ],
}
RUN = {"trace_id": "t", "dotted_order": "1", "run_type": "chain"}
CHILD = {**RUN, "parent_run_id": "t"}
PROMPT = [[langchain("SystemMessage", content="Be brief."), langchain("HumanMessage", content="?")]]
LANGSMITH = [
    {**CHILD, "id": "b", "run_type": "tool", "name": "hours", "inputs": CALL},
    {**RUN, "id": "t", "inputs": {"question": ASK["content"]}},
    {**CHILD, "id": "a", "run_type": "llm", "inputs": {"messages": PROMPT}},
    {"trace_id": "t", "dotted_order": "1", "id": "b", "outputs": {"output": "9-18"}},
    {**RUN, "id": "t", "outputs": {"answer": "Until six."}, "feedback_stats": {"ok": {"avg": 0}}},
]
DEMO = {"role": "user", "content": "A finished job.", "is_demo": True}


def zipped(members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, value in members.items():
            archive.writestr(name, json.dumps(value))
    return data.getvalue()


EVAL_LOG = zipped({"header.json": {}, "samples/1_epoch_1.json": INSPECT})
TRACES = {
    "ATIF": (ATIF, None),
    "OpenHands": (OPENHANDS, None),
    "OpenHands SDK": ({"events": OPENHANDS_SDK}, None),
    "OpenHands evaluation": (
        {
            "instruction": ASK["content"],
            "history": OPENHANDS,
            "test_result": {"git_patch": "diff"},
            "report": {"resolved": False},
        },
        0,
    ),
    "SWE-agent": ({"trajectory": [{"action": "ls"}], "history": [DEMO, *INSPECT_MESSAGES]}, None),
    "Inspect": ({"samples": [INSPECT], "reductions": [{"samples": []}]}, 0),
    "Inspect, zipped": (EVAL_LOG, 0),
    "Langfuse": (LANGFUSE, 0),
    "LangSmith": (jsonl(LANGSMITH), 0),
}


@pytest.mark.parametrize("tool", TRACES)
def test_a_trace_reads_alike_from_every_tool(tool):
    data, score = TRACES[tool]
    [trace] = read(data)
    assert (trace.input, trace.output) == (ASK["content"], WORK)
    assert (trace.policy, trace.score) == ("Be brief.", score)


def test_a_trajectory_that_is_too_large_to_parse_at_once_is_still_one_trace(monkeypatch):
    monkeypatch.setattr("acegit.data.data_file._CHUNK", 50)
    monkeypatch.setattr("acegit.data.json_stream.LARGEST_WHOLE", 250)
    assert [trace.output for trace in read(ATIF) + read(LANGFUSE)] == [WORK, WORK]


def test_promptfoo_results_and_tests():
    result = {
        "prompt": {"raw": "Greet Bo", "label": "Greet {{who}}"},
        "response": {"output": "No."},
        "score": 0,
        "gradingResult": {"reason": "Rude."},
    }
    [trace] = read({"results": {"prompts": [{"raw": "x"}], "results": [result]}})
    assert (trace.input, trace.output, trace.feedback) == ("Greet Bo", "No.", "Rude.")
    [task] = read("who,tone,__expected\nBo,warm,contains: Hello\n")
    assert (task.input, task.label, task.expected) == (
        "who: Bo\ntone: warm",
        None,
        "contains: Hello",
    )


BRIEF = "Be brief.\n\nIs the pool open?"


@pytest.mark.parametrize(
    ("row", "layout", "task"),
    [
        ({"input": [RULES, ASK], "ideal": "Until six."}, {}, BRIEF),
        ({"input": [{**RULES, "content": "Open?"}], "ideal": ["Until six."]}, {}, "Open?"),
        ({"system": "Be brief.", "question": ASK["content"], "answer": "Until six."}, {}, BRIEF),
        ({"query": "Open?", "context": "A pool.", "gold": "Until six."}, {}, "A pool.\n\nOpen?"),
        ({"item": {"input": "Open?", "correct_answer": "Until six."}}, {}, "Open?"),
        ({"messages": [RULES, ASK, SAY]}, {"label": "messages"}, BRIEF),
        ({"input": {"messages": [RULES, ASK]}, "preferred_output": [SAY]}, {}, BRIEF),
        ({"chosen": [RULES, ASK, SAY], "rejected": [ASK]}, {}, BRIEF),
        ({"inputs": {"q": "Open?"}, "outputs": {"a": "Until six."}}, {}, "Open?"),
        ({"problem": "Open?", "solution": "Look.", "final_answer": ["Until six."]}, {}, "Open?"),
        (
            {"question": [[ASK]], "function": [{"name": "hours"}], "answer": "Until six."},
            {},
            'Is the pool open?\n\nTools: [{"name": "hours"}]',
        ),
        (
            {"messages": [ASK, SAY, ASK, SAY]},
            {"label": "messages"},
            "user: Is the pool open?\nassistant: Until six.\nuser: Is the pool open?",
        ),
        (
            {"a": {"b": [{"c": '{"d": "Open?"}'}]}, "turns": ["Hm.", "Until six."]},
            {"inputs": ("a.b.0.c.d",), "label": "turns.-1"},
            "Open?",
        ),
    ],
)
def test_tasks_keep_their_instructions_and_find_their_label(row, layout, task):
    [sample] = read(row, **layout)
    assert (sample.input, sample.label, sample.output) == (task, "Until six.", None)


def test_the_users_own_json_with_a_role_is_no_conversation():
    staff = '[{"role": "cook", "name": "Bo"}]'
    [task] = read({"input": staff, "answer": staff})
    [trace] = read({"input": "Who?", "output": staff, "score": 1})
    assert task.input == task.label == trace.output == staff


def test_a_path_that_leads_nowhere_gives_nothing():
    for path in ("a.5", "a.x", "a.0.b.c", "b", "a.-9", "a." + "9" * 5000):
        assert reach({"a": [{"b": 1}]}, path) is None


def test_a_file_with_several_lists_of_rows_names_them():
    splits = {"train": [{"input": "a"}], "more": {"test": [{"input": "b"}]}}
    with pytest.raises(InputError, match=r"--rows-at: `train`, `more\.test`"):
        read(splits)
    assert read(splits, rows="more.test")[0].input == "b"
    with pytest.raises(InputError, match="no list of rows at `dev`"):
        read(splits, rows="dev")


@pytest.mark.parametrize("name", ["labels", "steps", "inputs", "observations"])
def test_a_wrapper_may_use_a_name_that_rows_have(name):
    assert read({name: [{"input": "a", "answer": "b"}]})[0].label == "b"
    assert read({name: ["b"], "data": [{"text": "a", "label": "b"}]})[0].label == "b"


@pytest.mark.parametrize(
    ("table", "labels"),
    [
        ("text\tlabel\na\t4,27\nb\t7\n", ["4,27", "7"]),
        ("input\tanswer\na\t4,27\nb\t1,2,3\n", ["4,27", "1,2,3"]),
        ("input\tanswer\na\t4,27\nb\t7\n", ["4.27", "7"]),
        ("text\tlabel\na\t4,27\nb\t-0,05\n", ["4.27", "-0.05"]),
    ],
)
def test_a_comma_between_tabs_may_part_categories(table, labels):
    assert [sample.label for sample in read(table)] == labels


def test_more_choices_than_letters_are_listed():
    drawers = [f"drawer {n}" for n in range(30)]
    for label in (28, "drawer 28"):
        [task] = read({"question": "Which?", "choices": drawers, "answer": label})
        assert task.input.endswith("- drawer 28\n- drawer 29")
        assert task.label == "drawer 28"


def test_gzip_is_unpacked_within_the_limit(monkeypatch):
    packed = gzip.compress(b"input,answer\n" + b"a,b\n" * 100)
    assert len(read(packed, "t.csv.gz")) == 100
    with pytest.raises(InputError, match="damaged or cut off"):
        read(packed[:-9])
    monkeypatch.setattr("acegit.data.data_file.LARGEST_DATA", 200)
    with pytest.raises(InputError, match="larger than the limit"):
        read(packed)


def test_parquet_gives_the_same_samples_as_json():
    pyarrow = pytest.importorskip("pyarrow")
    parquet = pytest.importorskip("pyarrow.parquet")
    rows = [{"input": [RULES, ASK], "answer": 6}, {"input": [ASK], "answer": None}]
    data = io.BytesIO()
    parquet.write_table(pyarrow.Table.from_pylist(rows), data)
    assert read(data.getvalue()) == read(jsonl(rows))
    with pytest.raises(InputError, match="Parquet file cannot be read"):
        read(data.getvalue()[:-20])


def test_another_archive_is_refused():
    with pytest.raises(InputError, match="save it as CSV"):
        read(zipped({"xl/workbook.xml": ""}))
    with pytest.raises(InputError, match="inspect log convert"):
        read(EVAL_LOG.replace(b"\x00\x00\x08\x00", b"\x00\x00\x7f\x00"))


def test_outputs_beside_a_reference_or_a_rating_are_what_happened():
    row = {"inputs": {"q": "Open?"}, "outputs": {"a": "No."}}
    [trace] = read({**row, "reference_outputs": {"a": "Yes."}, "right": [0]}, score="right")
    assert (trace.label, trace.output) == (None, "assistant: No.")
    assert (trace.expected, trace.score) == ("Yes.", 0)


def test_deep_brackets_are_text_in_a_task_and_an_error_in_a_row():
    assert read({"input": "[" * 5000})[0].input == "[" * 5000
    with pytest.raises(InputError):
        read("[" * 700 + "]" * 700)
