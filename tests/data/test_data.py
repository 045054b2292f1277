import csv
import io
import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from acegit.data.layout import Layout
from acegit.data.read import read_samples
from acegit.data.sample import Sample
from acegit.errors import InputError
from acegit.learn.samples import sample_keys

CLEAN = [("Café, s'il vous plaît", "a"), ("Two\nlines", "b")]
ROWS = [{"question": question, "answer": answer} for question, answer in CLEAN]
LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)
TABLE = 'question,answer\n"Café, s\'il vous plaît",a\n"Two\nlines",b\n'
SEMICOLONS = TABLE.replace('",', '";').replace("n,a", "n;a")


def read(text, name="data", **layout):
    data = text if isinstance(text, bytes) else text.encode()
    return read_samples(data, name, Layout(**layout))


def pairs(*args, **layout):
    return [(sample.input, sample.label) for sample in read(*args, **layout)]


@pytest.mark.parametrize(
    "saved",
    [
        LINES,
        LINES.strip().encode("utf-16"),
        "\ufeff" + LINES.replace("\n", "\r\n\r\n").replace("question", "Question"),
        json.dumps(ROWS, indent=2),
        json.dumps({"name": "tickets", "data": ROWS}),
        TABLE,
        TABLE.replace("\n", "\r\n").encode("utf-8-sig"),
        SEMICOLONS,
        SEMICOLONS.replace(";", "\t").encode("utf-16"),
        "sep=;\nTickets, March;\n;\n" + SEMICOLONS + ";\n\n",
        "Question\n" + TABLE.replace("question,answer", " QUESTION , Answer ,,"),
        TABLE + "question,answer\n",
        f"```csv\n{TABLE}```\n",
    ],
)
def test_data_as_people_save_it(saved):
    assert pairs(saved) == CLEAN


def test_another_encoding_is_named_and_not_guessed():
    with pytest.raises(InputError, match="line 2: this is not utf-8"):
        read(TABLE.encode("cp1252"))
    assert pairs(TABLE.encode("cp1252"), encoding="cp1252") == CLEAN


def test_context_and_question_are_both_kept():
    row = {"question": "How many?", "context": "Two cats.", "target": 0}
    assert pairs(json.dumps(row)) == [("Two cats.\n\nHow many?", "0")]


def test_options_name_other_columns():
    row = {"Subject": "Hi", "Body Text": "Help", "answer": "x", "meta": {"Queue": ["a", "b"]}}
    found = pairs(json.dumps(row), inputs=("subject", "body text"), label="meta.queue")
    assert found == [("Hi\n\nHelp", "a, b")]
    with pytest.raises(InputError, match="there is no column `queue`; its columns are 'question'"):
        read(TABLE, label="queue")


def test_decimal_commas_are_read_where_the_file_shows_them():
    assert pairs("input;target\na;1,5\nb;1.200,25\n") == [("a", "1.5"), ("b", "1200.25")]
    assert pairs('input,target\na,"1,5"\n') == [("a", "1,5")]
    with pytest.raises(InputError, match=r"line 2: .*1,500"):
        read("input;target\na;1,500\n")


def test_tsv_may_hold_bare_quotes():
    assert pairs('input\ttarget\n"Hi" she said\ta\n') == [('"Hi" she said', "a")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "there are no samples"),
        ("question,answer\n", "there are no samples"),
        ("text;queue\na;b\n", "line 2: there is no input .* 'text', 'queue'; use --input-column"),
        ("question,answer\n,b\n", "line 2: its input is empty"),
        ("question,answer\na, and more,b\n", "line 2: it has more cells"),
        ('question,answer\na,b\n"c,d\ne,f\n', "line 3: a quote is never closed"),
        ("question,answer\na,#DIV/0!\n", "line 2: .* a spreadsheet's error"),
        ("question,Question\na,b\n", "two columns are called `question`"),
        (LINES + '{"question": \n' + LINES, "line 3: not valid JSON"),
        (LINES + "[1]\n", "line 3: a sample must be an object"),
        (json.dumps(ROWS)[:-1], "cut off"),
        ('{"input": "a", "answer": "b", "target": "c"}', "`answer` and `target` differ"),
        ('{"input": "a", "output": "b", "score": 4}', "--top-score"),
        ('{"input": "a", "output": "b", "score": "meh"}', '`score` must be .* not "meh"'),
        pytest.param('{"input": ' + "[" * 100_000, "nested too deeply", id="deep"),
        ("PK\x03\x04", "save it as CSV"),
    ],
)
def test_bad_data_is_named_with_its_line(text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_a_log_may_end_anywhere_in_its_last_line():
    whole = (LINES + LINES.splitlines()[0]).encode()
    for end in range(len(LINES.encode()), len(whole)):
        assert pairs(whole[:end]) == CLEAN


def test_keys_survive_new_and_moved_rows():
    a, b = Sample("a"), Sample("b")
    assert set(sample_keys([a, a])) < set(sample_keys([b, a, Sample("a", place="moved"), a]))
    assert len({*sample_keys([a, a]), *sample_keys([a, a], epoch=2)}) == 4


CELL = st.text('ab ,;\t"\n{é', min_size=1).map(str.strip).filter(bool)


@given(st.lists(st.tuples(CELL, CELL), min_size=1, max_size=4), st.sampled_from(",;\t"))
def test_any_table_reads_back(rows, delimiter):
    out = io.StringIO()
    csv.writer(out, delimiter=delimiter).writerows([("question", "answer"), *rows])
    assert pairs(out.getvalue(), "data.csv") == rows


NAMES = """input output messages role content type tool_calls function feedback score attributes
spans events key value trace_id gen_ai.input.messages parts response choices status
trace observations inputs outputs run_type child_runs feedback_stats dotted_order steps step_id
source action args observation kind lc kwargs data item __expected chosen"""
KEYS = st.sampled_from(NAMES.split())
LEAVES = st.none() | st.booleans() | st.floats() | st.sampled_from(["user", "tool_result", "[", ""])
JSON = st.recursive(
    LEAVES, lambda v: st.lists(v, max_size=2) | st.dictionaries(KEYS, v, max_size=4)
)


@given(st.dictionaries(KEYS, JSON, max_size=4))
def test_any_row_is_read_or_refused(row):
    with suppress(InputError):
        assert all(sample.input for sample in read(json.dumps(row)))
