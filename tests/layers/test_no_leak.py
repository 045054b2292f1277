"""Whatever is done in a scope, no other scope and no request without one gets a trace of it.

Every text of scope number N holds a word `zqNx...`, so any text shows whose it is.
ACEGIT_LEAK_SEEDS=20 runs more seeds.
"""

import os
import random
import re
from contextlib import closing

import pytest

from acegit import Live, Playbook
from acegit.store.store import Store
from tests.support.layers import data, put, rows, teach_words
from tests.support.production import review_branches
from tests.support.scripted import prompt_of

pytest.importorskip("fastapi")
pytest.importorskip("mcp")

from acegit.serve.mcp import build
from tests.support.mcp_client import talk
from tests.support.service import TOKEN, RunningService

# Names that a path, a ref, a pattern or a careless comparison would confuse.
NAMES = ["acme", "Acme", "../bullets", "acme/../globex", "*", ".", "--rev", "a\nb", "顧客", "None"]
EVERYBODYS_WORDS = "Send ticket zq"


def owners(text):
    return {int(number) for number in re.findall(r"zq(\d)x", str(text))}


def mcp_server(repo, scope):
    return build(Store.open(repo.path, "demo").scoped(scope), "HEAD", print)


def doors(repo, service, clients, scope):
    """Yield what each way of reading gives this scope."""
    book = Playbook(repo.path)
    flag = [] if scope is None else [f"--scope={scope}"]
    yield repo.ace("render", *flag).stdout
    yield repo.ace("search", "-n0", EVERYBODYS_WORDS, *flag).stdout
    yield repo.ace("export", "--format=skillbook", *flag).stdout
    yield book.render(query=EVERYBODYS_WORDS, budget=5_000, scope=scope)
    yield service.start(EVERYBODYS_WORDS, scope=scope)
    for live in clients:
        yield live.context(EVERYBODYS_WORDS, scope=scope)
    reads = ("read_playbook", {}), ("search_playbook", {"query": EVERYBODYS_WORDS})
    yield from talk(repo, *reads, server=mcp_server(repo, scope))


@pytest.mark.parametrize("seed", range(int(os.environ.get("ACEGIT_LEAK_SEEDS", "1"))))
def test_nothing_of_a_scope_reaches_another(repo, server, seed):
    chance = random.Random(seed)
    *names, outsider = chance.sample(NAMES, 4)
    teach_words(server)
    repo.write("playbooks/demo/playbook.yaml", "exports: [AGENTS.md]\nlearn: {examples: true}\n")
    repo.commit()
    book = Playbook(repo.path)

    def word(owner):
        return f"zq{owner}x{''.join(chance.choices('bcdfghklmn', k=5))}"

    def report_outcomes():
        with closing(Live(repo.path, learn=False)) as live:
            for owner in chance.sample(range(3), 2):
                task = f"ticket 1: {word(owner)}"
                live.report(task, "maple", feedback="Wrong.", source=1, scope=names[owner])
        # They are in one group of the queue now.
        with closing(Live(repo.path)) as learner:
            assert learner.wait(120) == (0, 0, None)
        [branch] = [name for name in review_branches(repo) if "live-" in name]
        assert len(book.merge(branch).scopes) == 2

    def propose_a_lesson():
        # It stays on its branch, where a search finds it as waiting.
        lesson = {"content": f"Send {word(1)} twice."}
        talk(repo, ("propose_lesson", lesson), server=mcp_server(repo, names[1]))

    pairs = [(names[owner], word(owner)) for owner in (0, 1, 2, chance.randrange(3))]
    pairs.append(("", "plain"))
    chance.shuffle(pairs)
    run = book.learn(data(repo, *pairs), scope_column="customer", batch=chance.choice([2, 8]))
    steps = [
        lambda: book.merge(run.branch, squash=chance.random() < 0.5),
        lambda: put(repo, f"Send {word(0)} by hand.", scope=names[0], pin=True),
        lambda: put(repo, "Send everything on time."),
        lambda: book.refine(no_review=True),
        report_outcomes,
        propose_a_lesson,
    ]
    chance.shuffle(steps)
    for step in steps:
        step()
    unseen = [row | {"question": f"Again, {row['question']}"} for row in rows(*pairs)]
    assert book.evaluate(unseen, scope_column="customer").score == 1

    assert all(len(owners(prompt_of(request))) <= 1 for request in server.requests)
    assert not owners((repo.path / "AGENTS.md").read_text())
    assert not owners(repo.ace("log", "--json").stdout)
    for shared in book.bullets():
        assert not owners(book.why(shared.id))
    with (
        closing(RunningService(repo.path, learn=False, poll=60)) as service,
        closing(Live(service.url, "demo", token=TOKEN)) as remote,
        closing(Live(repo.path, learn=False)) as local,
    ):
        assert not owners(service.call("GET", "/playbooks/demo"))
        expected = {None: set(), outsider: set()} | {name: {n} for n, name in enumerate(names)}
        for scope, own in expected.items():
            for text in doors(repo, service, (remote, local), scope):
                assert owners(text) == own, (scope, text)
