import json
from decimal import Decimal
from pathlib import Path
from types import MappingProxyType

import pytest

from acegit.data.layout import Layout
from acegit.data.load import load_samples
from acegit.data.read import read_samples
from acegit.errors import InputError
from acegit.serve.outcome import read_outcome

CHAT = [
    {"role": "system", "content": "Never refund."},
    {"role": "user", "content": "Refund me."},
    {"role": "assistant", "content": "Done."},
    {"role": "user", "content": "Thanks."},
]


def load(data, **layout):
    return load_samples(data, Layout(**layout), Path(), lambda notice: None)


def test_a_row_keeps_the_users_own_column_names():
    [task] = read_samples(b"Question,Order No\nWhere?,17\n", "a.csv")
    assert task.row == {"Question": "Where?", "Order No": "17"}


def test_rows_from_python_stay_the_same_objects():
    row = MappingProxyType({"Question": "Sum?", "answer": Decimal("1.50"), "grid": {(0, 1): print}})
    [task] = load(row for _ in range(1))
    assert (task.input, task.label) == ("Sum?", "1.50")
    assert task.row is row


def test_a_source_is_an_id_or_a_place_without_folders(tmp_path):
    path = tmp_path / "a.json"
    path.write_text(json.dumps([{"input": "a", "Key": 7}, {"input": "b"}]))
    assert [task.source for task in load(path)] == ["a.json, row 1", "a.json, row 2"]
    assert [task.source for task in load(path, id="key")] == ["7", "a.json, row 2"]
    with pytest.raises(InputError, match="there is no column `nope`"):
        load(path, id="nope")


@pytest.mark.parametrize("when", ["2026-01-02T04:00:00+01:00", 1767322800, "1767322800000"])
def test_a_trace_brings_its_policy_task_and_time(when):
    row = {"messages": CHAT, "tools": ["refund"], "score": 0, "task_id": 0, "timestamp": when}
    [trace] = load([{**row, "gold": "No.", "Expected Outcome": "A refusal."}], label="gold")
    assert trace.label == "No."
    assert trace.output == "assistant: Done.\nuser: Thanks."
    assert trace.policy == 'Never refund.\n\nTools: ["refund"]'
    assert (trace.expected, trace.task_id) == ("A refusal.", "0")
    assert trace.time == "2026-01-02T03:00:00.000000Z"


def test_an_outcome_brings_its_policy():
    assert read_outcome(CHAT[:2], "Done.", None, 0).policy == "Never refund."


def test_tau_bench_is_read_as_it_is(shared_data):
    traces = load(shared_data / "tau-bench" / "airline_gpt4o.json")
    assert (len(traces), len({trace.task_id for trace in traces})) == (24, 6)
    assert {trace.score for trace in traces} == {0, 1}
    assert all(trace.policy.startswith("# Airline Agent Policy") for trace in traces)
    assert traces[0].expected.startswith("tool call: update_reservation_flights(")
