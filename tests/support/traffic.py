"""Users whose thumbs depend on the context, for the tests of rollouts."""

import json

from tests.support.repo import SETTINGS

BRANCH = "ace/demo/run"


def visit(live, count, likes, start=0):
    """Serve `count` users once each, and return their contexts. `likes(text)` is the thumb."""
    # Fixed ids, so that the same bullets are withheld in every run.
    users = range(start, start + count)
    contexts = [live.context("A question.", user=n, episode=f"visit-{n}") for n in users]
    for context in contexts:
        live.feedback(context.episode, score=likes(context.text))
    assert live.flush(60)
    return contexts


def share_with(live, text):
    return sum(text in live.context(user=n).text for n in range(9000, 9040)) / 40


def status(repo, *options):
    return json.loads(repo.ace("rollout", "status", "--json", *options).stdout)


def withhold(repo, share):
    repo.write(SETTINGS, f"format: 1\nproduction: {{withhold: {share}}}\n")
    repo.commit()
