"""The tasks: their rows, their judge and, where there are tools, their agent."""

import json
import re
import sqlite3
from collections.abc import Callable
from contextlib import closing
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


def read_splits(folder: Path, prefix: str) -> list[Rows]:
    paths = (folder / f"{prefix}_{split}.jsonl" for split in ("train", "val", "test"))
    return [list(map(json.loads, path.read_text("utf-8").splitlines())) for path in paths]


def routing(folder: Path) -> Task:
    def judge(task, answer, label, row):
        return float(answer.strip(" .\"'").lower() == label)

    return Task("", *read_splits(folder, "routing"), judge)


def deploy(folder: Path) -> Task:
    """A tool with two hidden demands, which names one fault at a time. No row has a label."""

    def judge(task, answer, label, row):
        words = answer.strip("` ").split()
        if words[:2] != ["deploy", row["service"]]:
            return 0, "usage: deploy SERVICE [FLAGS]"
        if "--team ops" not in " ".join(words).replace("=", " "):
            return 0, "Error: a deployment needs --team ops"
        if "--confirm" not in words:
            return 0, "Error: --confirm is missing"
        return 1, "Deployed."

    kinds = "gateway", "billing", "search", "mailer", "reports", "catalog", "uploads", "sessions"
    places = "east", "west", "north", "south", "core", "edge", "beta"
    wordings = "Deploy {}.", "Please roll out {}.", "Ship the service {}.", "Release {} now."
    services = [f"{kind}-{place}" for place in places for kind in kinds]
    rows = [
        {"question": wordings[(n + n // 8) % 4].format(service), "service": service}
        for n, service in enumerate(services)
    ]
    description = "Answer with one shell command: deploy SERVICE, and any flags that it needs."
    return Task(description, rows[:8], rows[8:32], rows[32:], judge)


def geoquery(folder: Path) -> Task:
    """Text-to-SQL. An answer is right if it returns the same set of rows as the gold query."""

    def run(query: str) -> set[tuple]:
        address = f"{(folder / 'geography.sqlite').resolve().as_uri()}?mode=ro&immutable=1"
        with closing(sqlite3.connect(address, uri=True)) as database:
            database.set_progress_handler(lambda: 1, 20_000_000)
            reading = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION)
            database.set_authorizer(lambda action, *_: int(action not in reading))
            return set(database.execute(query))

    def judge(task, answer, label, row):
        wanted = run(label)
        try:
            got = run(re.sub(r"^```\w*|```$", "", answer.strip()))
        except (sqlite3.Error, ValueError) as error:
            return 0, f"The query failed: {error}"
        first = [sorted(rows, key=repr)[:3] for rows in (got, wanted)]
        return got == wanted, "It returned {}; the right rows begin {}.".format(*first)

    tables = re.findall(r'TABLE "(\w+)" \((.*?)\n\);', (folder / "schema.sql").read_text(), re.S)
    schema = "; ".join(f"{name}({', '.join(re.findall(_COLUMN, body))})" for name, body in tables)
    splits = [
        [{**row, "question": f"Write the SQLite query for: {row['question']}"} for row in rows]
        for rows in read_splits(folder, "geo")
    ]
    # Or the model, with no context, guesses the result, and the baselines lose for that alone.
    form = "The final answer is always one SQLite SELECT statement, never its result."
    return Task(f"Write SQLite queries. {form} Tables: {schema}", *splits, judge)


_COLUMN = r'"(\w+)"'
