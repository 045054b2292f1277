import json
import re
from random import Random

import pytest

from acegit import AcegitError, Playbook
from acegit.data.sample import Sample
from acegit.evaluate.needs import Needs, side_by_side
from acegit.evaluate.trials import Answer
from acegit.playbook.bullet import Bullet
from acegit.playbook.snapshot import Snapshot
from tests.support.planted import add_all, fillers, obedient, write_data
from tests.support.repo import is_refused


def rows(*topics):
    return [{"question": f"ticket {n}: {topic}", "answer": "yes"} for n, topic in enumerate(topics)]


def knows_topic(context, task):
    return "yes" if f"About {task.split()[-1]}." in context else "no"


def test_unneeded_bullets_are_retired_for_review_and_may_come_back(repo, server):
    server.script["generator"] = obedient()
    texts = "Send fraud to cedar.", "Send fraud to cedar, always.", "Send refund to alder."
    first, twin, known, *idle = add_all(repo, *texts, "Never joke.", "Spell names right.")
    repo.write("playbooks/demo/bullets/rule.yaml", "content: Be kind.\npinned: true\n")
    head = repo.commit()
    done = repo.ace("shrink", write_data(repo), "--branch", "lean", "--json")
    result = json.loads(done.stdout)
    assert set(result["kept"]) == repo.bullets("lean").keys() in ({first, "rule"}, {twin, "rule"})
    assert set(result["untouched"]) == set(idle)
    assert [size["score"] for size in result["sizes"][-2:]] == [1, 1]
    fewest, most = re.search(r"Cost: (\d+) calls .* about (\d+) calls", done.stderr).groups()
    assert int(fewest) <= len(server.requests) == result["calls"] <= int(most)
    assert repo.head == head

    review = repo.ace("review", "main", "lean", "--no-contradictions").stdout
    assert "4 bullets retired" in review
    assert re.search(
        r"\| 2 \| \d+ \| 1.00 \| \*\*after\*\* \|\n\| 6 \| \d+ \| 1.00 \| before", review
    )
    apart, rest = review.split("no row touches them")[1].split("### Retired")
    assert all(i in apart for i in idle) and known in rest and known not in apart

    repo.ace("merge", "lean")
    assert not repo.store.read_with_rejections().rejected
    assert json.loads(repo.ace("why", known, "--json").stdout)["status"] == "retired"
    assert not is_refused(repo, "Never joke.")
    repo.ace("restore", known)
    assert known in repo.bullets()


def test_an_interrupted_run_pays_for_no_call_twice(repo):
    add_all(repo, "About a.", "About b.", *fillers(20))
    calls = []

    def agent(context, task):
        calls.append(task)
        return knows_topic(context, task)

    data, playbook = rows(*"ab" * 8), Playbook(repo.path)
    assert playbook.shrink(data, agent=agent, dry_run=True) is None and not calls
    with pytest.raises(AcegitError, match="stopped after 20 calls"):
        playbook.shrink(data, agent=agent, calls=20)
    resumed = playbook.shrink(data, agent=agent)
    paid = len(calls)
    afresh = playbook.shrink(data, agent=agent, branch="again")
    assert paid == resumed.calls == afresh.calls == len(calls) - paid
    assert resumed.kept == afresh.kept and len(resumed.kept) == 2


def test_rows_that_each_need_their_own_bullet_or_all_fail_prove_nothing(repo):
    topics = [f"topic{n}" for n in range(12)]
    add_all(repo, *(f"About {topic}." for topic in topics), *fillers(3))
    with pytest.raises(AcegitError, match=r"fell from 1\.00 to 0\.00"):
        Playbook(repo.path).shrink(rows(*topics), agent=knows_topic, branch="lean")
    with pytest.raises(AcegitError, match="score 0 even with the whole"):
        Playbook(repo.path).shrink(rows(*topics), agent=lambda *_: "no", branch="lean")
    assert repo.git("branch", "--list", "lean") == ""


def test_a_budget_keeps_what_most_rows_need_and_shows_the_loss(repo):
    _, common, _ = add_all(repo, "About x.", "About y.", "About z.")
    result = Playbook(repo.path).shrink(rows(*"xxxzzz", *"y" * 9), agent=knows_topic, budget=15)
    assert result.kept == (common,)
    after, before = result.sizes[-2:]
    assert after.tokens <= 15 < before.tokens and after.score < before.score == 1
    assert not result.untouched


def test_mistakes_are_refused_before_any_call(repo, server):
    data = write_data(repo)
    assert "no bullet that could be retired" in repo.ace("shrink", data, code=1).stderr
    add_all(repo, *fillers(2))
    repo.ace("add", "A long rule that is pinned.", "--pin")
    for options, cause in (
        (("--branch", "main"), "exists already"),
        (("--limit", 9), "at least 10"),
        (("--budget", 3), "more than --budget allows"),
    ):
        assert cause in repo.ace("shrink", data, *options, code=1).stderr
    assert not server.requests


@pytest.mark.parametrize("seed", range(5))
def test_the_search_finds_pairs_and_one_of_two_twins_through_noise(seed):
    chance = Random(seed)
    ids = [f"b{n}" for n in range(60)]
    one, other, twin, double, alone = chance.sample(ids, 5)
    passes = {
        "pair": lambda shown: {one, other} <= shown,
        "twins": lambda shown: twin in shown or double in shown,
        "alone": lambda shown: alone in shown,
        "hopeless": lambda shown: False,
    }

    def answer_all(runs):
        right = [passes[run.sample.input](run.shown) and chance.random() > 0.1 for run in runs]
        return [Answer(float(passed)) for passed in right]

    needs = Needs(Snapshot("demo", bullets={i: Bullet(i, i) for i in ids}), (), (), luck=0)
    side_by_side((needs.meet(Sample(task)) for task in [*passes] * 3), answer_all, 4)
    assert {one, other, alone} <= needs.kept
    assert len({twin, double} & needs.kept) == 1
    assert len(needs.kept) <= 6
