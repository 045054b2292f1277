"""Text-to-SQL on GeoQuery, from the folder `data` of jkkummerfeld/text2sql-data, commit 5050bad.

The questions and the database are by Zelle and Mooney (1996), and this form of the queries is by
Finegan-Dollak et al. (2018). They are under the GPL, so they are read in place.
"""

import json
import random
import re
import sqlite3
from contextlib import closing
from functools import partial
from pathlib import Path

from learning.tasks import Rows, Task

_TEST_ROWS = 120
_MOST_STEPS = 20_000_000
_READING = sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION
_KEYWORDS = frozenset(
    """ALL AND AS AVG BY COUNT DESC DISTINCT FROM GROUP HAVING IN JOIN LEFT LIMIT MAX MIN NOT ON OR
    ORDER OUTER SELECT SUM WHERE""".split()  # noqa: SIM905
)


def geoquery(folder: Path) -> Task:
    """An answer is right if it returns the same set of rows as the gold query."""
    schema, image = _database(folder)
    run = partial(_run, image)

    def judge(task, answer, label, row):
        wanted = run(label)
        try:
            got = run(re.sub(r"^```\w*|```$", "", answer.strip()))
        except (sqlite3.Error, ValueError) as error:
            return 0, f"The query failed: {error}"
        first = [sorted(rows, key=repr)[:3] for rows in (got, wanted)]
        return got == wanted, "It returned {}; the right rows begin {}.".format(*first)

    def has_result(row: dict) -> bool:
        try:
            return bool(run(row["answer"]))
        except sqlite3.Error:
            return False

    train, validation = (list(filter(has_result, _rows(folder, s))) for s in ("train", "dev"))
    chance = random.Random(1)
    chance.shuffle(train)
    chance.shuffle(validation)
    # Or the model, with no context, guesses the result, and the baselines lose for that alone.
    form = "The final answer is always one SQLite SELECT statement, never its result."
    description = f"Write SQLite queries. {form} Tables: {schema}"
    # The test rows are the last of the training split, which no run learns from.
    return Task(description, train[:-_TEST_ROWS], validation, train[-_TEST_ROWS:], judge)


def _database(folder: Path) -> tuple[str, bytes]:
    """Return the tables in one line, and the database."""
    file = (folder / "geography-db.added-in-2020.sqlite").resolve()
    with closing(sqlite3.connect(f"{file.as_uri()}?mode=ro&immutable=1", uri=True)) as database:
        query = """SELECT t.name, group_concat(c.name, ', ')
            FROM sqlite_master t, pragma_table_info(t.name) c GROUP BY t.name"""
        schema = "; ".join(f"{table}({columns})" for table, columns in database.execute(query))
        dump = "\n".join(database.iterdump())
    with closing(sqlite3.connect(":memory:")) as database:
        # As text, "979" would be the highest elevation.
        database.executescript(dump.replace('_elevation" text', '_elevation" int'))
        return schema, database.serialize()


def _run(image: bytes, query: str) -> set[tuple]:
    with closing(sqlite3.connect(":memory:")) as database:
        database.deserialize(image)
        database.set_progress_handler(lambda: 1, _MOST_STEPS)
        database.set_authorizer(lambda action, *_: int(action not in _READING))
        return set(database.execute(query))


def _rows(folder: Path, split: str) -> Rows:
    rows = []
    for entry in json.loads((folder / "geography.json").read_text("utf-8")):
        for sentence in entry["sentences"]:
            if sentence["question-split"] != split:
                continue
            question, query = sentence["text"], _as_people_write(entry["sql"][0])
            for name, value in sentence["variables"].items():
                question, query = question.replace(name, value), query.replace(name, value)
            rows.append({"question": f"Write the SQLite query for: {question}", "answer": query})
    return rows


def _as_people_write(query: str) -> str:
    """Put names in lower case and close up the brackets. Aliases go, unless tables are joined."""
    if re.search(r"AS \w+ ,|JOIN|DERIVED", query):
        aliases = dict.fromkeys(re.findall(r"\w+alias\d+", query))
        for number, alias in enumerate(aliases, 1):
            query = re.sub(rf"\b{alias}\b", f"{'f' if 'FIELD' in alias else 't'}{number}", query)
    else:
        query = re.sub(r" AS \w+alias\d+|\w+alias\d+\.", "", query)
    query = re.sub(r"\w+", lambda word: word[0] if word[0] in _KEYWORDS else word[0].lower(), query)
    return re.sub(r"(?<=\() | (?=[),])| ;$", "", query).replace('"', "'")
