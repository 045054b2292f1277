"""A task that the playbook shows with its answer is no test of the playbook."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from acegit import Playbook
from acegit.data.sample import Sample
from acegit.evaluate.harness import HarnessOptions
from acegit.evaluate.leakage import leaked_rows
from acegit.evaluate.tasks import TaskOptions
from acegit.learn.validation import Validation
from acegit.playbook.bullet import Bullet
from acegit.playbook.snapshot import Snapshot
from tests.support.classroom import jsonl

INSTRUCTION = "Route this ticket.\nTicket: "
ROWS = [{"question": f"{INSTRUCTION}parcel {n}", "answer": f"desk{n}"} for n in range(4)]


def showing(*examples):
    bullets = [Bullet(f"b{n}", "A rule.", example=text) for n, text in enumerate(examples)]
    return Snapshot("demo", bullets={bullet.id: bullet for bullet in bullets})


@pytest.mark.parametrize(
    ("inputs", "example", "leaked"),
    [
        (["lost card", "new card"], "lost card -> cards", {0}),
        (["Lost\n card", "new card"], "lost card → cards", {0}),
        (["Route: lost card", "Route: new card"], "new card -> cards", {1}),
        (["Route: lost card"], "lost card -> cards", {0}),
        (["Route: a", "Route: b", "Another kind of task"], "b -> cards", {1}),
        (["a -> b?", "a"], "a -> b? -> yes", {0, 1}),
        (["Write to ann@acme.io now", "Write"], "Write to [REDACTED-EMAIL] now -> mail", {0}),
        (["my lost card", "my new card"], "lost card -> cards", set()),
        (["Sales were 5.\nThe total?", "Costs were 7.\nThe total?"], "The total? -> 9", set()),
        (["lost card", "cards"], "lost card, stolen -> cards", set()),
    ],
)
def test_which_rows_an_example_shows(inputs, example, leaked):
    assert leaked_rows([Sample(text) for text in inputs], [showing(example)]) == leaked


@given(
    st.sampled_from(["", "Route: ", "Do this.\n\n", "Rules:\n- a -> b\nTask: "]),
    st.lists(st.text("ab:\n ->", max_size=8), min_size=1, max_size=5),
)
def test_a_row_that_is_an_example_is_always_found(instruction, texts):
    tasks = [f"x{text}x" for text in texts]
    samples = [Sample(instruction + task) for task in tasks]
    assert 0 in leaked_rows(samples, [showing(f"{tasks[0]} -> right")])


def copies_examples(context, task):
    number = task.split()[-1]
    return f"desk{number}" if f"parcel {number} ->" in context else "no idea"


def memorise(repo, *numbers):
    for n in numbers:
        Playbook(repo.path).add(f"Know parcel {n}.", example=f"parcel {n} -> desk{n}")


@pytest.fixture
def flags(repo, server):
    repo.write("test.jsonl", jsonl(ROWS))
    repo.commit()
    return "--agent", f"{__name__}:copies_examples"


def test_eval_leaves_them_out_and_says_so(repo, flags):
    memorise(repo, 0)
    result = repo.ace("eval", "test.jsonl", "--json", *flags)
    fields = json.loads(result.stdout)
    assert (fields["score"], fields["n"], fields["leaked"]) == (0, 3, 1)
    assert "1 of 4 rows are left out" in result.stderr
    assert Playbook(repo.path).evaluate(ROWS, agent=copies_examples).score == 0


def test_the_examples_that_learn_writes_are_recognised(repo, server):
    repo.write("playbooks/demo/playbook.yaml", "format: 1\nlearn: {examples: true}\n")
    repo.commit()
    insights = (f"Know the {colour} parcels." for colour in ("red", "tall", "late", "odd"))
    server.script["reflector"] = lambda _: {"key_insight": next(insights), "example": "this task"}
    server.script["curator"] = lambda _: {"operations": [{"type": "ADD"}]}
    book = Playbook(repo.path)
    run = book.learn(ROWS[:3], agent=copies_examples)
    result = book.evaluate(ROWS, rev=run.branch, agent=copies_examples)
    assert (result.score, result.n, result.leaked) == (0, 1, 3)


@pytest.mark.parametrize("command", ["eval", "ablate", "bisect --good HEAD~4", "report --data"])
def test_there_is_no_score_if_every_row_is_an_example(repo, flags, command):
    if command.startswith("report"):
        pytest.importorskip("plotly")
    memorise(repo, 0, 1, 2, 3)
    said = repo.ace(*command.split(), "test.jsonl", *flags, code=1).stderr
    assert "every row of test.jsonl stands in the playbook as an example" in said


def test_removing_an_example_is_no_drop_in_score(repo, flags):
    memorise(repo, 0, 1)
    good = repo.head
    repo.git("revert", "--no-edit", "HEAD")
    found = json.loads(repo.ace("bisect", "test.jsonl", "--good", good, "--json", *flags).stdout)
    assert (found["drop"], found["good"]["n"], found["bad"]["n"]) == (False, 2, 2)


def test_review_leaves_out_on_both_sides_what_either_shows(repo, flags):
    review = ("review", "main", "topic", "--data", "test.jsonl", "--no-contradictions", *flags)
    memorise(repo, 0)
    repo.git("switch", "--quiet", "--create", "topic")
    memorise(repo, 1)
    page = repo.ace(*review).stdout
    assert "| 2 | 0.00 | 0.00 |" in page
    assert "has them as examples: 2 samples" in page
    memorise(repo, 2, 3)
    assert "Not judged: every sample is an example" in repo.ace(*review, code=1).stdout


def test_validation_scores_every_commit_on_the_same_rows(repo, flags):
    def validation():
        tasks = TaskOptions(repo.path, notices.append, roles=HarnessOptions(agent=agent))
        return Validation(repo.store, tasks.setup(repo.store, repo.store.read(), ROWS), "main", "")

    def agent(context, task):
        return "desk0" if task.endswith("0") else copies_examples(context, task)

    notices = []
    assert validation().measure(repo.head, 0, lambda _: None).score == 0.25
    memorise(repo, 0, 1)
    resumed = validation()
    resumed.measure(repo.head, 1, lambda _: None)
    assert [(point.score, point.n) for point in resumed.checkpoints] == [(0, 2), (0, 2)]
    assert "2 of 4 rows are left out" in notices[-1]
