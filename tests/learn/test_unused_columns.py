import pytest

from tests.support.classroom import jsonl

CODE = {"task_id": "t/0", "prompt": "def half(n):", "test": "assert half(4) == 2"}
CHAT = {"messages": [{"role": "user", "content": "rye"}, {"role": "assistant", "content": "bread"}]}


@pytest.mark.parametrize(
    ("row", "said", "way_out"),
    [
        (CODE, "were left out: `test`.", ["--unlabelled"]),
        (CHAT, "pass --label-column messages", ["--label-column", "messages"]),
    ],
)
def test_learn_stops_before_a_call_and_names_the_way_out(repo, server, row, said, way_out):
    repo.write("a.jsonl", jsonl([row]))
    assert said in repo.ace("learn", "a.jsonl", "--quick", code=1).stderr
    assert server.requests == []
    repo.ace("learn", "a.jsonl", "--quick", *way_out)
    assert len(server.prompts("generator")) == 1


def test_an_id_does_not_stop_a_run_and_sql_gets_a_notice(repo, server):
    repo.write("a.jsonl", jsonl([{"id": 1, "question": "Name a bird."}]))
    repo.ace("learn", "a.jsonl", "--quick")
    repo.write("b.jsonl", jsonl([{"question": "Boats?", "answer": "SELECT * FROM boat"}]))
    assert "SQL needs a judge" in repo.ace("learn", "b.jsonl", "--dry-run").stderr
