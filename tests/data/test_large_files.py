"""Files are streamed: a limit stops the reading, and changes no sample."""

import itertools
import json
import pickle
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from acegit.data.layout import Layout
from acegit.data.load import load_samples
from acegit.data.read import read_samples
from acegit.errors import InputError

ROWS = [{"question": f"Is {n} café {'é' * n}?", "answer": n * 1000} for n in range(30)]
BROKEN = (b" " * 2**10 + b"\n") * 3000 + b"\xff"


def span(trace, role, text):
    messages = json.dumps([{"role": role, "content": text}])
    return {"traceId": trace, "attributes": {"gen_ai.input.messages": messages}}


SPANS = [span(f"t{n % 7}", "assistant" if n > 6 else "user", f"Step {n}") for n in range(30)]
FILES = {
    "lines": "# Tickets\r\n" + "".join(json.dumps(r, ensure_ascii=False) + "\r\n" for r in ROWS),
    "array": json.dumps(ROWS, indent=1),
    "wrapped": json.dumps({"version": 12345, "data": ROWS, "split": None}),
    "otlp": json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": SPANS}] * 2}] * 2}),
    "chat": json.dumps({"messages": [{"role": "user", "content": "Hi"}] * 30, "output": "Go"}),
}


def outcome(data, name="data.json", limit=None):
    try:
        return [(s, s.row) for s in read_samples(data, name, limit=limit)]
    except InputError as error:
        return str(error)


@given(st.sampled_from(list(FILES)), st.integers(4, 90), st.sampled_from(["utf-8", "utf-16"]))
def test_the_size_of_the_chunks_changes_nothing(name, chunk, encoding):
    data = FILES[name].encode(encoding)
    whole = outcome(data)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("acegit.data.data_file._CHUNK", chunk)
        patch.setattr("acegit.data.json_stream.LARGEST_WHOLE", 150)
        assert isinstance(whole, list) and outcome(data) == whole


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "question,answer\na,1\nb,2\nc,3\n"),
        ("a.tsv", "question\tanswer\na\t1\nb\t2\nc\t3\n"),
        ("a.jsonl", '{"question": "a"}\n' * 3),
        ("a.json", "[" + '{"question": "a"},' * 3),
    ],
)
def test_a_limit_leaves_the_rest_of_a_file_unread(name, text):
    assert [sample.input for sample, _ in outcome(text.encode() + BROKEN, name, 1)] == ["a"]
    assert "this is not utf-8 text" in outcome(text.encode() + BROKEN, name)


def test_a_limit_leaves_later_files_and_rows_unread(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"question": "a"}\n')
    (tmp_path / "b.jsonl").write_text("broken")
    for data in (tmp_path, itertools.repeat({"question": "a"})):
        [sample] = load_samples(data, Layout(), Path(), lambda notice: None, 1)
        assert sample.input == "a"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("commas.csv", "question;answer\na;1.500\n" + "b;x\n" * 2000 + "c;2,5\n"),
        ("quotes.tsv", 'question\tanswer\n"a"\tx\n' + "b\tx\n" * 2000 + '"c" d\tx\n'),
        ("sorted.csv", "question,A,B,C,answer\n" + "a,x,y,z,1\n" * 1500 + "b,x,y,z,3\n"),
        ("spans.jsonl", "\n".join(map(json.dumps, SPANS))),
    ],
    ids=lambda value: value[:11],
)
def test_a_limit_gives_the_samples_that_the_whole_file_begins_with(name, text):
    assert outcome(text.encode(), name, 1) == outcome(text.encode(), name)[:1]


def test_a_limit_finds_a_named_column_that_only_later_rows_have():
    data = b'{"question": "a"}\n' * 5 + b'{"question": "b", "gold": "c"}\n'
    assert len(read_samples(data, "a.jsonl", Layout(label="gold"), limit=1)) == 1
    with pytest.raises(InputError, match="there is no column `nope`"):
        read_samples(data, "a.jsonl", Layout(label="nope"), limit=1)


def test_a_large_row_is_never_taken_for_a_list_of_rows(monkeypatch):
    monkeypatch.setattr("acegit.data.data_file._CHUNK", 50)
    monkeypatch.setattr("acegit.data.json_stream.LARGEST_WHOLE", 150)
    assert len(outcome(json.dumps({"input": "a", "steps": ROWS}).encode())) == 1
    assert "too long for one sample" in outcome(json.dumps({"steps": ROWS, "input": "a"}).encode())


def test_too_many_samples_are_refused_with_the_way_out(monkeypatch):
    monkeypatch.setattr("acegit.data.read.MOST_SAMPLES", 10)
    assert "limit of 10 samples; split it" in outcome(FILES["lines"].encode())
    assert len(outcome(FILES["lines"].encode(), limit=10)) == 10


def test_a_row_comes_back_as_a_plain_dict_also_in_another_process():
    row = {"question": "Which?", "choices": ["a", "b"], "answer": 0, "meta": {"n": [1.5, None]}}
    [sample] = pickle.loads(pickle.dumps(read_samples(json.dumps(row).encode(), "a.json")))
    assert json.dumps(sample.row) == json.dumps(row)
