import json

import pytest

from acegit.data.layout import Layout
from acegit.data.load import load_samples
from acegit.data.read import read_samples
from acegit.errors import InputError
from tests.support.classroom import jsonl

BIRDS = "Which is a bird?\n\n(A) trout\n(B) wren\n(C) otter"
ASKED, CHOICES = {"question": "Which is a bird?"}, ["trout", "wren", "otter"]


def read(data, **layout):
    notices = []
    text = data if isinstance(data, str) else jsonl(data)
    samples = read_samples(text.encode(), "a", Layout(**layout), notices.append)
    return [(sample.input, sample.label) for sample in samples], "\n".join(notices)


def test_the_columns_taken_and_left_out_are_named():
    row = {"ID": 7, "Body": "Nine cups.", "Question": "How many?", "Answer": 9, "Note": ""}
    assert read([row]) == (
        [("Nine cups.\n\nHow many?", "9")],
        "a: input from `Body`, `Question`; label from `Answer`; left out: `ID`",
    )


def test_an_instruction_is_part_of_the_task():
    rows = [
        {"instruction": "Into German.", "input": "dog", "output": "Hund"},
        {"instruction": "Name a tree.", "input": "", "output": "oak"},
    ]
    assert "use --label-column output" in read(rows)[1]
    assert read(rows, label="output")[0] == [
        ("Into German.\n\ndog", "Hund"),
        ("Name a tree.", "oak"),
    ]


def test_less_usual_names_count_only_without_the_usual_ones():
    assert read([{"text": "Late.", "label": "bad"}])[0] == [("Late.", "bad")]
    row = {"text": "x", "input": "Late.", "label": "x", "answer": "bad"}
    assert read([row]) == (
        [("Late.", "bad")],
        "a: input from `input`; label from `answer`; left out: `text`, `label`",
    )
    assert read("question,answer,solution\nWhy?,,Because.\n")[0] == [("Why?", None)]
    assert read([{"prompt": "Hi", "response": "No", "label": "rude"}])[0] == [("Hi", None)]
    assert read("input,a,b,c,answer\nAdd.,4,5,6,15\n")[0] == [("Add.", "15")]
    with pytest.raises(InputError, match="line 2: its input is empty"):
        read("text,label\n,bad\n")
    assert read([{"input": "Late.", "output": "Sorry.", "label": "x"}])[0] == [("Late.", None)]


@pytest.mark.parametrize(
    "row",
    [
        {**ASKED, "choices": CHOICES, "answer": 1},
        {**ASKED, "options": ["A)trout", "B)wren", "C)otter"], "correct": "B"},
        {**ASKED, "options": dict(zip("ABC", CHOICES, strict=True)), "answer": "B"},
        {**ASKED, "choices": {"text": CHOICES, "label": ["1", "2", "3"]}, "answerKey": "2"},
        {**ASKED, **dict(zip("ABC", CHOICES, strict=True)), "answer": "B"},
        {**ASKED, "option1": "trout", "option2": "wren", "option3": "otter", "answer": "2"},
        {
            "question": {"stem": "Which is a bird?", "choices": [{"text": c} for c in CHOICES]},
            "gold": 1,
        },
        {"question": BIRDS, "choices": CHOICES, "answer": "B"},
    ],
)
def test_choices_reach_the_task(row):
    assert read([row])[0] == [(BIRDS, "B")]


def test_the_whole_file_shows_where_the_numbers_of_choices_start():
    found, notices = read([{**ASKED, "choices": CHOICES, "answer": n} for n in (2, 3, 9)])
    assert [label for _, label in found] == ["B", "C", "9"]
    assert "counted from 1" in notices
    assert "in 1 sample, the label is none of the choices" in notices


def test_a_table_may_hold_lists_as_pandas_writes_them():
    table = f'question,choices,answer\nWhich is a bird?,"{CHOICES}",1\n'
    assert read(table)[0] == [(BIRDS, "B")]


def test_a_table_without_a_header_is_read_by_numbers():
    table = "Which is a bird?,trout,wren,otter,B\nWhich is a bird?,trout,wren,otter,b\n"
    with pytest.raises(InputError, match="numbers from 1 if the file has no header"):
        read(table)
    assert read(table, inputs=("1",), choices=("2", "3", "4"), label="5")[0] == [
        (BIRDS, "B"),
        (BIRDS, "b"),
    ]
    sums = "One, and one?\t2\nOne, and none?\t1\n"
    assert [label for _, label in read(sums, inputs=("1",), label="2")[0]] == ["2", "1"]
    assert read("0,1\nOne?,1\n", inputs=("0",), label="1")[0] == [("One?", "1")]


def test_squad_and_big_bench_files():
    question = {"question": "Who?", "answers": [{"text": "Ada", "answer_start": 0}] * 2}
    squad = {"data": [{"paragraphs": [{"context": "Ada ran.", "qas": [question]}]}]}
    assert read([squad])[0] == [("Ada ran.\n\nWho?", "Ada")]
    row = {"input": "Wet?", "target": "Yes, as it rains.", "target_scores": {"No": 0, "Yes": 1}}
    found, notices = read([{"task_prefix": "Say.", "examples": [row]}])
    assert found == [("Wet?\n\n(A) No\n(B) Yes", "Yes")]
    assert "left out: task_prefix" in notices


def test_an_empty_cell_from_pandas_is_no_label():
    assert read([{"input": "a", "answer": float("nan")}])[0] == [("a", None)]


def test_a_huge_row_is_refused_but_an_image_does_not_count():
    with pytest.raises(InputError, match=r"line 2: .* the limit for a task is 2,000,000"):
        read([ASKED, {"question": "a" * 2_000_001}])
    with pytest.raises(InputError, match="the limit for a trace is 10,000,000"):
        read([{**ASKED, "output": "a" * 10_000_000}])
    assert read([{**ASKED, "output": "data:image/png;base64," + "a" * 10_000_000}])[0]


def test_a_folder_is_read_once_and_repeats_no_notice(tmp_path):
    for name in "abc":
        (tmp_path / f"{name}.json").write_text(json.dumps({"input": name}))
    notices = []
    samples = load_samples(["b.json", "."], Layout(), tmp_path, notices.append)
    assert [sample.input for sample in samples] == ["b", "a", "c"]
    assert notices == [
        "b.json is named twice, and is read once",
        "b.json: input from `input`",
        "not shown: 2 notices that other files repeat",
    ]
