"""The tests for the sql-reports example: exit status 0 if a query gives the right rows.

THIS RUNS CODE THAT A MODEL WROTE. The code is one SQL statement. It runs against a throw-away
database in memory, where it may only read, and it is stopped if it takes too many steps. A
judge that runs a model's Python or shell code needs a container or a virtual machine instead.

    acegit learn playbooks/sql-reports/data/train.jsonl \\
        --judge-command "python3 playbooks/sql-reports/judge.py"
"""

import json
import re
import sqlite3
import sys

CANNOT_TEST = 125
MOST_STEPS = 1_000_000
READING = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION)

# The shop's quirks, which no task mentions: a cancelled order keeps its row, with flag = 9,
# and a city is stored as a code.
DATABASE = """
CREATE TABLE orders (id, city, total, flag);
INSERT INTO orders VALUES
    (1, 'OSL', 40, 0), (2, 'OSL', 900, 9), (3, 'LIM', 25, 0), (4, 'LIM', 1, 9),
    (5, 'OSL', 70, 1), (6, 'LIM', 310, 1), (7, 'LIM', 650, 9), (8, 'OSL', 12, 0),
    (9, 'OSL', 3, 9);
"""
EXPECTED = {
    "How many orders are there?": [(5,)],
    "What is the sum of all order totals?": [(457,)],
    "How many orders are from Oslo?": [(3,)],
    "What is the largest order total from Lima?": [(310,)],
    "What is the smallest order total?": [(12,)],
    "How many orders have a total above 50?": [(2,)],
    "What is the largest order total?": [(310,)],
    "What is the average order total?": [(91.4,)],
    "How many orders are from Lima?": [(2,)],
    "What is the sum of the order totals from Oslo?": [(122,)],
}


def run(query: str, setup: str = "") -> list[tuple[object, ...]]:
    database = sqlite3.connect(":memory:")
    database.executescript(DATABASE + setup)
    database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, 100_000)
    database.set_authorizer(
        lambda action, *_: sqlite3.SQLITE_OK if action in READING else sqlite3.SQLITE_DENY
    )
    database.set_progress_handler(lambda: 1, MOST_STEPS)
    return database.execute(query).fetchmany(20)


def main() -> int:
    case = json.load(sys.stdin)
    expected = EXPECTED.get(case["task"].splitlines()[-1])
    if expected is None:
        print("there is no test for this task")
        return CANNOT_TEST
    query = re.sub(r"^```\w*|```$", "", case["answer"].strip())
    try:
        rows = run(query)
        without_cancelled = run(query, "DELETE FROM orders WHERE flag = 9;")
    except (sqlite3.Error, ValueError) as error:
        print(f"FAILED test_runs: the answer must be one SELECT statement: {error}")
        return 1
    if rows == expected:
        print("passed")
        return 0
    if re.search("'(oslo|lima)'", query, re.IGNORECASE):
        print("FAILED test_city: no row matches; city holds codes, such as 'OSL' and 'LIM'")
    if rows != without_cancelled:
        print("FAILED test_cancelled: the result includes cancelled orders (flag = 9)")
    print(f"FAILED test_rows: expected {expected}, got {rows}")
    return 1


if __name__ == "__main__":
    sys.exit(main())
