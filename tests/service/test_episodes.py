"""The tables, on SQLite and on Postgres."""

import itertools
import time
from contextlib import closing

import pytest

from acegit.serve.database import Busy
from acegit.serve.episodes import Episodes
from acegit.serve.parts import Feedback, Start, Trace
from acegit.serve.queue import Queue
from acegit.service.schema import open_database

COMMIT = "c" * 40


@pytest.fixture
def episodes(database_url, tmp_path, monkeypatch):
    monkeypatch.setattr("acegit.serve.episodes.SETTLE_SECONDS", 0)
    with closing(open_database(database_url, tmp_path, tmp_path)) as database:
        yield Episodes(database)


def parts_of(name, score=0, **start):
    return [
        Start(id=name, time=1, commit=COMMIT, bullets=("a", "b"), task="Zebediah?", **start),
        Trace(id=name, time=2, output="No, Zebediah."),
        Feedback(id=name, time=3, score=score, feedback="Zebediah is sad."),
    ]


def test_parts_join_in_any_order_and_a_repeat_changes_nothing(episodes):
    queue = Queue(episodes.database, "demo")
    for number, order in enumerate(itertools.permutations(range(4))):
        name = f"e{number}"
        parts = [*parts_of(name), Feedback(id=name, time=4, score=1)]
        for index in order:
            episodes.add("demo", [parts[index]])
        stored = episodes.get(name)
        assert (stored.commit, stored.bullets, stored.output) == (
            COMMIT,
            ("a", "b"),
            "No, Zebediah.",
        )
        assert (stored.score, stored.feedback) == (1, None)
        turns = queue.take(8)
        assert [turn.id for turn in turns] == [name]
        queue.finish(turns)
        assert episodes.add("demo", parts) == 0
        assert queue.backlog() == (0, 0, None)


def test_an_episode_waits_only_if_it_is_whole(episodes):
    for missing in range(3):
        parts = parts_of(f"e{missing}")
        del parts[missing]
        episodes.add("demo", parts)
    assert Queue(episodes.database, "demo").backlog() == (0, 0, None)


def test_feedback_that_arrives_during_learning_is_learned_too(episodes):
    queue = Queue(episodes.database, "demo")
    episodes.add("demo", parts_of("e"))
    turns = queue.take(8)
    episodes.add(None, [Feedback(id="e", time=9, score=1)])
    assert not queue.is_current(turns[0])
    queue.finish(turns)
    assert [turn.id for turn in queue.take(8)] == ["e"]


def test_deleting_erases_only_the_owners_episodes_and_refuses_their_late_parts(episodes, tmp_path):
    owners = {"a": {"user": "jo"}, "b": {"user": "jo", "scope": "acme"}, "c": {"scope": "acme"}}
    for name, owner in owners.items():
        episodes.add("demo", parts_of(name, **owner))
    assert episodes.delete(user="jo", scope="acme") == 1
    assert episodes.delete(user="jo") == 1
    assert episodes.get("c").score == 0
    assert episodes.delete(scope="acme") == 1
    assert episodes.add("demo", parts_of("a")) == 0
    assert set(episodes.get("a")) == {"a", True, None, ()}
    assert [file for file in tmp_path.iterdir() if b"Zebediah" in file.read_bytes()] == []


def test_old_episodes_expire(episodes):
    episodes.add("demo", [*parts_of("waits"), parts_of("unrated")[0]])
    between = time.time()
    episodes.add("demo", parts_of("new"))
    assert episodes.expire(between, keep_waiting=True) == 1
    assert episodes.expire(between) == 1
    assert [name for name in ("waits", "unrated", "new") if episodes.get(name)] == ["new"]


def test_a_long_backlog_is_sampled_without_regard_to_the_score(episodes):
    queue = Queue(episodes.database, "demo")
    episodes.add("demo", [part for n in range(120) for part in parts_of(f"e{n}", n // 60)])
    assert (queue.sample_down(60), queue.sample_down(60)) == (60, 0)
    kept = [int(turn.id[1:]) // 60 for turn in queue.take(120)]
    assert len(kept) == queue.totals()["skipped"] == 60
    assert 10 < sum(kept) < 50


def test_a_lock_has_one_holder(episodes):
    database = episodes.database
    with database.exclusive("one"), database.exclusive("other"), pytest.raises(Busy):
        database.exclusive("one").__enter__()
    with database.exclusive("one"):
        pass
