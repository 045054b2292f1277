"""Learn from tickets of which some have a wrong label, and count the false rules that survive.

    python benchmarks/wrong_labels.py [--samples 2000] [--wrong 0.15] [--mode default]

Twelve topics go to four queues. The scripted Reflector believes each label, and words its rule in
one of three ways. The scripted agent follows the newest rule for its topic, and slips at times.
"""

import random
import re
import sys
import tempfile
from pathlib import Path

import click

sys.path.insert(0, str(Path(__file__).parents[1]))

from acegit import Playbook
from acegit.store.git.command import Git
from tests.support.scripted import ScriptedServer

QUEUES = "alder", "birch", "cedar", "maple"
TOPICS = "refund login fraud parcel invoice voucher address warranty stock size gift outage"
RIGHT = {topic: QUEUES[n % 4] for n, topic in enumerate(TOPICS.split())}
FILLERS = "please urgent again today sorry hello thanks still quick odd second last".split()  # noqa: SIM905
WORDINGS = "Send {} to {}.", "A ticket about {} goes to {}.", "For {}, answer {}."
SLIPS = 0.03
MODES = {"default": {}, "online": {"online": True}, "quick": {"quick": True}}


def tickets(count: int, wrong: float, chance: random.Random) -> list[dict]:
    rows = []
    for n in range(count):
        topic = chance.choice(list(RIGHT))
        others = [queue for queue in QUEUES if queue != RIGHT[topic]]
        label = chance.choice(others) if chance.random() < wrong else RIGHT[topic]
        words = " ".join(chance.sample(FILLERS, 3))
        rows.append({"question": f"ticket {n}: {topic}, {words}", "answer": label})
    return rows


def meaning(rule: str) -> tuple[str, str]:
    words = re.findall(r"\w+", rule)
    return next(word for word in words if word in RIGHT), words[-1]


def learn(rows: list[dict], options: dict, chance: random.Random) -> tuple[list[str], list[int]]:
    """Return the rules at the end, and how many there were after each sample."""

    def agent(context: str, task: str) -> str:
        rules = dict(map(meaning, re.findall(r":: (.*)", context)))
        topic = re.search(r": (\w+)", task)[1]
        return chance.choice(QUEUES) if chance.random() < SLIPS else rules.get(topic, "none")

    def reflector(prompt: str) -> dict:
        topic = re.findall(r"ticket \d+: (\w+)", prompt)[-1]
        label = re.findall(r"Correct answer: (\w+)", prompt)[-1]
        return {"key_insight": chance.choice(WORDINGS).format(topic, label)}

    server, sizes = ScriptedServer(), [0]
    server.script.update(reflector=reflector, curator=lambda _: {"operations": [{"type": "ADD"}]})
    with tempfile.TemporaryDirectory() as folder:
        Git.create(Path(folder))
        book = Playbook.create(folder, "bench")
        run = book.learn(
            rows,
            agent=agent,
            model="scripted",
            base_url=server.url,
            batch=1 if options.get("online") else 8,
            on_step=lambda step: sizes.append(sizes[-1] + len(step.added) - len(step.removed)),
            **options,
        )
        book.merge(run.branch)
        rules = [entry.content for entry in book.bullets()]
    server.close()
    return rules, sizes


@click.command()
@click.option("--samples", default=2000)
@click.option("--wrong", default=0.15)
@click.option("--seed", default=0)
@click.option("--mode", "modes", multiple=True, type=click.Choice(list(MODES)), default=list(MODES))
def main(samples, wrong, seed, modes):
    rows = tickets(samples, wrong, random.Random(seed))
    click.echo("| Mode | True rules | False rules | Bullets after a tenth, a half and all |")
    click.echo("|---|---:|---:|---|")
    for mode in modes:
        rules, sizes = learn(rows, MODES[mode], random.Random(seed))
        true = sum(RIGHT[topic] == queue for topic, queue in map(meaning, rules))
        growth = ", ".join(str(sizes[samples // part]) for part in (10, 2, 1))
        click.echo(f"| {mode} | {true} | {len(rules) - true} | {growth} |")


if __name__ == "__main__":
    main()
