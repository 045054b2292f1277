"""The tasks: their rows, their judge and, where there are tools, their agent."""

import csv
import random
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

Rows = list[dict]


@dataclass
class Task:
    description: str
    train: Rows
    validation: Rows
    test: Rows
    judge: Callable
    agent: Callable | None = None
    """Takes an OpenAI client and a model's name, and returns the agent."""
    rules: str = ""
    """Good rules, not learned ones, to see whether the model can do the task at all."""


def routing(folder: Path) -> Task:
    """Eight intents of BANKING77 go to four queues. `folder` holds its train.csv and test.csv."""

    def messages(name: str) -> dict[str, list[str]]:
        by_intent: dict[str, list[str]] = {}
        with (folder / name).open(encoding="utf-8", newline="") as file:
            for row in csv.DictReader(file):
                by_intent.setdefault(row["category"], []).append(row["text"].strip())
        return by_intent

    train, test, chance = messages("train.csv"), messages("test.csv"), random.Random(0)
    queues = "alder", "birch", "cedar", "maple"
    ask = f"Route this customer message to one queue ({', '.join(queues)})."
    ask += " Answer with the queue name.\nMessage: "
    splits: list[Rows] = [[], [], []]
    for n, intent in enumerate(chance.sample(sorted(train), 8)):
        drawn = chance.sample(train[intent], 8)
        parts = drawn[:4], drawn[4:], chance.sample(test[intent], 8)
        for rows, texts in zip(splits, parts, strict=True):
            rows += [{"question": ask + text, "answer": queues[n % 4]} for text in texts]
    for rows in splits:
        chance.shuffle(rows)
    # Or a small model reasons at length about names that have no meaning.
    return Task("No task is a sum. Give only the final answer.", *splits, _is_label)


def returns(folder: Path) -> Task:
    """A rule in numbers: age and price decide a return. The item and the reason do not."""
    chance = random.Random(0)
    items = "lamp", "jacket", "kettle", "backpack", "speaker", "rug"
    reasons = "too big", "wrong colour", "changed my mind", "arrived late", "found it cheaper"
    ask = "Decide this return. Answer with one word: refund, credit or deny.\nReturn: "
    rows = []
    for n in range(30 + 18 + 36):
        answer = ("refund", "credit", "deny")[n % 3]
        days = chance.randint(31, 90) if answer == "deny" else chance.randint(1, 30)
        least, most = {"refund": (5, 49), "credit": (50, 200), "deny": (5, 120)}[answer]
        facts = f"{chance.choice(items)}, price ${chance.randint(least, most)}, "
        facts += f'bought {days} days ago. Reason: "{chance.choice(reasons)}".'
        rows.append({"question": ask + facts, "answer": answer})
    splits = rows[:30], rows[30:48], rows[48:]
    for split in splits:
        chance.shuffle(split)
    rules = (
        "- When it was bought more than 30 days ago, answer deny.\n"
        "- When it was bought at most 30 days ago and the price is below $50, answer refund.\n"
        "- When it was bought at most 30 days ago and the price is $50 or more, answer credit.\n"
    )
    return Task("", *splits, _is_label, rules=rules)


def _is_label(task, answer, label, row):
    return float(answer.strip(" .\"'").lower() == label)


def deploy(folder: Path) -> Task:
    """A tool with three hidden demands, which names one fault at a time. No row has a label."""
    demands = {
        "--team ops": "Error: a deployment needs --team ops",
        "--confirm": "Error: --confirm is missing",
        "--window night": "Error: refused outside the change window; pass --window night",
    }

    def judge(task, answer, label, row):
        words = answer.strip("` ").replace("=", " ").split()
        if words[:2] != ["deploy", row["service"]]:
            return 0, "usage: deploy SERVICE [FLAGS]"
        for demand, error in demands.items():
            if f" {demand} " not in f"{' '.join(words)} ":
                return 0, error
        return 1, "Deployed."

    kinds = "gateway", "billing", "search", "mailer", "reports", "catalog", "uploads", "sessions"
    places = "east", "west", "north", "south", "core", "edge", "beta"
    wordings = "Deploy {}.", "Please roll out {}.", "Ship the service {}.", "Release {} now."
    services = [f"{kind}-{place}" for place in places for kind in kinds]
    rows = [
        {"question": wordings[(n + n // 8) % 4].format(service), "service": service}
        for n, service in enumerate(services)
    ]
    description = "Answer with one shell command, such as `deploy wiki-lab`, with any flags."
    rules = "".join(f"- When deploying any service, add {demand}.\n" for demand in demands)
    return Task(description, rows[:12], rows[12:32], rows[32:], judge, rules=rules)
