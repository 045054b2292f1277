"""Whatever is done in a scope, no other scope and no request without one gets a trace of it.

Every text of scope number N holds a word `zqNx...`, so any text shows whose it is.
"""

import random
import re

import pytest

from acegit import Playbook
from tests.support.layers import data, put, rows, teach_words
from tests.support.scripted import prompt_of

# Names that a path, a ref, a pattern or a careless comparison would confuse.
NAMES = ["acme", "Acme", "../bullets", "acme/../globex", "*", ".", "--rev", "a\nb", "顧客", "None"]


def owners(text):
    return {int(number) for number in re.findall(r"zq(\d)x", str(text))}


def doors(repo, scope):
    """Yield what each way of reading gives this scope, when it asks for everybody's words."""
    book = Playbook(repo.path, "demo")
    flag = [] if scope is None else [f"--scope={scope}"]
    yield repo.ace("render", *flag).stdout
    yield repo.ace("search", "-n0", "zq", *flag).stdout
    yield repo.ace("export", "--format=skillbook", *flag).stdout
    yield book.render(query="Send ticket", budget=5_000, scope=scope)
    yield book.bullets(scope=scope)


@pytest.mark.parametrize("seed", [1, 2])
def test_nothing_of_a_scope_reaches_another(repo, server, seed):
    chance = random.Random(seed)
    names = chance.sample(NAMES, 3)
    teach_words(server)
    repo.write("playbooks/demo/playbook.yaml", "exports: [AGENTS.md]\nlearn: {examples: true}\n")
    repo.commit()
    book = Playbook(repo.path)

    def word(owner):
        return f"zq{owner}x{''.join(chance.choices('bcdfghklmn', k=5))}"

    pairs = [(names[owner], word(owner)) for owner in (0, 1, 2, *chance.choices(range(3), k=2))]
    pairs.append(("", "plain"))
    chance.shuffle(pairs)
    file = data(repo, *pairs)
    run = book.learn(file, scope_column="customer", batch=chance.choice([2, 8]))
    steps = [
        lambda: book.merge(run.branch, squash=chance.random() < 0.5),
        lambda: put(repo, f"Send {word(0)} by hand.", scope=names[0], pin=True),
        lambda: put(repo, "Send everything on time."),
        lambda: book.refine(no_review=True),
    ]
    chance.shuffle(steps)
    for step in steps:
        step()
    unseen = [row | {"question": f"Again, {row['question']}"} for row in rows(*pairs)]
    assert book.evaluate(unseen, scope_column="customer").score == 1

    assert all(len(owners(prompt_of(request))) <= 1 for request in server.requests)
    for owner, name in enumerate(names):
        assert [owners(text) for text in doors(repo, name) if owners(text) != {owner}] == []
    for outsider in (None, next(name for name in NAMES if name not in names)):
        assert not any(map(owners, doors(repo, outsider)))
    assert not owners((repo.path / "AGENTS.md").read_text())
    for shared in book.bullets():
        assert not owners(book.why(shared.id))
