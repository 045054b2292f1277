import json
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from acegit.data.read import read_samples
from acegit.data.sample import Sample
from acegit.evaluate.scorers import SCORERS, exact, numeric, score_answer, scorer_for

# Each line: the label, its right answers, and after `!` its wrong ones.
NUMBERS = r"""
3/4 | 0.75 | 6/8 | \frac{3}{4} | $\dfrac34$ | ¾ | ! | 1/4 | 4 | 3 | 0.7 | -3/4
1/3 | 0.33 | 0.3333 | ! | 0.3 | 0.34 | 0.3301
1/1000 | 0.001 | ! | 1/999 | 0.00 | 0
0.5 | 1/2 | .5 | 0,5 | It is 0.50. | ! | 5 | 2 | 0.05
1.5 | 1 1/2 | 1½ | 1\frac{1}{2} | 1,5 | ! | 11/2 | 15
2 | two | x = 2 | 1 + 1 = 2 | **2** | ! | 1/2 | \sqrt{2} | √2 | 2x | 2\pi | 2^3 | 3^2 | 2² | sqrt(2)
5 | $5 | +5 | 5. | (5) | ≈ 5 | ! | \N{EN DASH}5 | minus 5 | 6x-5 | 4 or 5 | 3-5 | x > 5 | 2 + 5
5 | The answer is 5 jars in 7 crates. | ! | The answer is 5 or 6. | 1, 3, 5 | 5k | 1.2.5 | 5 (or 6)
5 | 5.0 | ! | not 5 | more than 5
-5 | \N{EN DASH}5 | \N{MINUS SIGN}5 | -$5 | $-5 | 答案是-5 | negative 5 | (5.00) | ! | 5
5000 | ₩5,000 | 5k | 5 000 | 5 thousand | 5천 | ! | -₩5,000 | 5.000 | 5千克
30 | 30 minutes | 30° | 30^\circ | ! | 1:30 | 2024-05-30 | 30:1 | 4/5/30
3 | 3 조각 | 3千米 | ! | 3 million | 3M | 3 billion dollars | 3万
12 | 12 m^2 | 12 m² | 12\text{ cm}^2 | 12cm | ١٢ | a 12-inch pipe | ! | 2
1200000 | 1.2 million | 12 lakh | 1.2e6 | 1.2 \times 10^{6} | 1.200.000 | 120万 | ! | 1.2
1234.5 | $1,234.50 | 1.234,5 | $1{,}234.5$ | Rs.1234.5 | ! | 234.5
120000 | 1,20,000 | 12만 원 | 120,\!000 | ! | 20000
35000 | 3만 5천 원 | 3万5000円 | ! | 5000
120000000 | 1억 2천만 | 1.2亿 | ! | 2000
42 | 42 (6 x 7) | 총42개 | 答えは42です | #### 42 | \boxed{42} after 3 tries | ! | 142 | 共1,042元
6 * 7 = 42 jars.\n#### 42 | 42 | It is 42. | ! | 7
So $\boxed{\frac{1}{2}}$ of 8 | 0.5 | ! | 8
There are 42 jars. | 42 | ! | 41
12 kg | 12kg | 12 | 12 kilograms | ! | 12 lb | 12 g
15,000원 | 15000원 | 15000원입니다 | ! | 1500원
15% | 15 percent | 15 | 15\% | ! | 0.15
€5 | 5 euros | ! | $5
9 (apples) | 9 | 9 apples | ! | 8
3:45 | 3:45 | ! | 45 | 4:45
6x - 5 | 6x - 5 | ! | 5 | -5
February 3 | february 3 | ! | March 3
2\sqrt{3} | $2 \sqrt3$ | ! | 2 | 3 | 5\sqrt{3}
"""
TEXTS = r"""
北京 | 北京。 | 「北京」 | ! | 南京
Ann's | \N{LEFT DOUBLE QUOTATION MARK}Ann\N{RIGHT SINGLE QUOTATION MARK}s" | ! | Anns
(B) | B | b) | (B) wren | B. wren | The answer is B. | \boxed{B} | ! | A | B or C | (B), (C) | Bee
A | A: trout | ! | A cat | A.D. 70 | A. trout B. wren
52 | 52 | ! | 5²
* | * | ! | " | `
1,000 men | 1000 men | ! | 100 men
"""


def cases(table):
    for line in table.strip().splitlines():
        if "\\N{" in line:
            line = line.encode("latin-1", "backslashreplace").decode("unicode_escape")
        label, *answers = line.replace("\\n#", "\n#").split(" | ")
        cut = answers.index("!")
        yield label, answers[:cut], answers[cut + 1 :]


@pytest.mark.parametrize(("scorer", "table"), [(numeric, NUMBERS), (exact, TEXTS)], ids="nt")
def test_right_answers_score_1_and_wrong_ones_0(scorer, table):
    mistaken = [
        (label, answer)
        for label, right, wrong in cases(table)
        for answer in right + wrong
        if scorer(answer, label) != (answer in right)
    ]
    assert mistaken == []


def scores(row, *answers, scorer=None):
    [sample] = read_samples(json.dumps(row).encode(), "a.jsonl")
    return [score_answer(scorer or scorer_for([sample]), answer, sample) for answer in answers]


def test_any_accepted_answer_scores_unless_a_list_scorer_is_named():
    row = {"question": "Colour of slate?", "answer": ["grey", "gray"]}
    assert scores(row, "Gray", "grey", "blue", "grey, blue") == [1, 1, 0, 0]
    assert scores(row, "gray", "gray, grey", scorer="label-set") == [0.5, 1]
    assert scores({"input": "Sort 2, 1.", "answer": [1, 2]}, "[1, 2]", "1") == [1, 0.5]


@pytest.mark.parametrize("label", ["B", "(b)", 1, "wren"])
def test_a_choice_is_named_by_its_letter_or_its_text(label):
    row = {"question": "Which is a bird?", "choices": ["trout", "wren", "otter"], "answer": label}
    assert scores(row, "B", "Wren.", "(B) wren", "B wren", "Answer: B") == [1] * 5
    assert scores(row, "A", "trout", "B. trout", "B or C", "1") == [0] * 5


def test_choices_that_differ_only_in_case_are_told_apart():
    row = {"question": "Which genotype?", "choices": ["AA", "Aa", "aa"], "answer": "B"}
    assert scores(row, "Aa", "aa") == [1, 0]


@pytest.mark.parametrize(
    ("label", "scorer"),
    [("Six sevens.\n#### 42", "numeric"), ("12 kg", "numeric"), ("3/4", "numeric"), ("B", "exact")],
)
def test_the_labels_choose_a_scorer(label, scorer):
    assert scorer_for([Sample("A task.", label)]) == scorer


@settings(derandomize=True, max_examples=60)
@given(*[st.fractions(-(10**6), 10**6, max_denominator=50)] * 2)
def test_a_fraction_equals_only_itself(one, other):
    assert numeric(f"So it is {one}.", str(one)) == 1
    assert numeric(str(other), str(one)) == (Fraction(other) == one)


PIECES = r"1 0 ٣ , . - / ^ { } ( ) $ % e x 万 천 ² ½ million \frac \boxed{ #### B or answer:"


@settings(derandomize=True, max_examples=200)
@given(*[st.lists(st.sampled_from([*PIECES.split(), " ", "\n"]), max_size=8).map("".join)] * 2)
def test_any_text_gets_a_score_and_the_label_itself_is_right(answer, label):
    for scorer in SCORERS.values():
        assert 0 <= scorer(answer, label) <= 1
        assert scorer(label, label) == 1


METALS = "Which rusts?\n\n(A) copper\n(B) iron\n(C) tin"
MUGS = '{"item": "mug", "count": 2}'


@pytest.mark.parametrize(
    ("label", "answer", "score"),
    [
        ("B", "ANSWER: $B$", 1),
        ("B", "\\(B\\)", 1),
        ("B", "The others only tarnish.\nANSWER: B", 1),
        ("B", "The others only tarnish.\n\n**B**", 1),
        ("B", "The answer is A. No, the answer is B because it rusts.", 1),
        ("B", "B. looks likely, but no.\nANSWER: C", 0),
        ("B", "The answer is A or B.", 0),
        ("B", "A\nB", 0),
        ("iron", "Weighing them up, the answer is (B).", 1),
        ("A,C", "C, A", 1),
        ("A,C", "Tin too. Answer: (A) and (C)", 1),
        ("A,C", "A", 0),
        ("A,C", "A, B and C", 0),
        (MUGS, '```json\n{"count":2.0,"item":"Mug"}\n```', 1),
        (MUGS, "{'count': 2, 'item': 'mug'}", 1),
        (MUGS, '{"count": 2, "item": "mug", "red": true}', 0),
        (MUGS, f'[{MUGS}, {{"count": 3}}]', 0),
        (f"{MUGS}, {MUGS}", f"[{MUGS},{MUGS}]", 1),
        ('{"ok":true,"n":1}', '{"ok": 1, "n": 1}', 0),
        ("SELECT a ,  b FROM t WHERE c = 'x y'", "select a, b from t where c='x y';", 1),
        ("SELECT a FROM t WHERE c = 'x y'", "SELECT a FROM t WHERE c = 'xy';", 0),
    ],
)
def test_choices_objects_and_queries_are_scored_by_what_they_say(label, answer, score):
    sample = Sample(METALS, label)
    assert score_answer(scorer_for([sample]), answer, sample) == score


def test_the_last_items_of_a_list_may_be_joined_by_and():
    label_set = SCORERS["label-set"]
    assert label_set("A, B and C", "A, B, C") == label_set("A, B, and C", "C, B, A") == 1
    assert label_set("tax, research and development", "research and development, tax") == 1


def test_numbers_of_categories_are_a_set():
    samples = read_samples(b"text\tlabel\na\t3,12\nb\t7\n", "a.tsv")
    assert score_answer(scorer_for(samples), "12, 3", samples[0]) == 1
