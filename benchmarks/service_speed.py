"""What an episode costs: over HTTP beside a bare route, and in `Live(url)` beside a clone.

It needs wrk. Each pair is measured in turns, so that both sides meet the same load.
"""

import argparse
import os
import random
import re
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import requests
from fastapi import FastAPI
from pydantic import BaseModel

sys.path.insert(0, str(Path(__file__).parents[1]))

from acegit.serve.live import Live
from acegit.serve.parts import new_episode_id
from acegit.service.app import listen, server_of
from acegit.service.schema import open_database
from benchmarks.scratch import playbook_of
from tests.support.postgres_server import PostgresServer, find_postgres, free_port

TOKEN = "benchmark"
ROOT = Path(__file__).parents[1]
CHANCE = random.Random(0)
# Made-up words with the frequencies of real ones: a few are in many bullets, and most in few.
WORDS = ["".join(CHANCE.choices("bdfgklmnprtaeiou", k=6)) for _ in range(3000)]
WEIGHTS = [1 / rank for rank in range(30, 3030)]
CASES = {"No task": "", "A task": "task", "A task and a budget of 1,000": "budget"}
WRK = """
local tasks = {%s}
local headers = {["Content-Type"] = "application/json", Authorization = "Bearer %s"}
local bodies = {
  [""] = function(task) return '{}' end,
  task = function(task) return '{"task": "' .. task .. '"}' end,
  budget = function(task) return '{"task": "' .. task .. '", "budget": 1000}' end,
}
request = function()
  return wrk.format("POST", nil, headers, bodies["%s"](tasks[math.random(#tasks)]))
end
"""
# It prints the median time of `Live.context` in the release, whenever it reads a line.
RELEASE = """
import statistics, sys, time
from acegit import Live
live = Live(sys.argv[1], learn=False)
for line in sys.stdin:
    times = []
    for arguments in eval(line):
        start = time.perf_counter()
        live.context(**arguments)
        times.append(time.perf_counter() - start)
    print(statistics.median(times), flush=True)
"""


def sentence(words: int) -> str:
    return " ".join(CHANCE.choices(WORDS, WEIGHTS, k=words))


class Asked(BaseModel):
    task: str | None = None
    budget: int | None = None


def run_bare(url: str, port: int) -> None:
    """Serve one route that stores one row, on the service's framework, server and database."""
    database = open_database(url, Path(), Path())
    with database.transaction() as db:
        db.execute("CREATE TABLE bare (id TEXT PRIMARY KEY, task TEXT)")
    app = FastAPI()

    @app.post("/bare")
    def store(asked: Asked) -> dict[str, str]:
        row = new_episode_id(), asked.task
        with database.transaction() as db:
            db.execute("INSERT INTO bare VALUES (?, ?)", row)
        return {"id": row[0]}

    server_of(app).run([listen("127.0.0.1", port)])


@contextmanager
def running(*arguments: object) -> Iterator[tuple[str, subprocess.Popen[bytes]]]:
    port = free_port()
    command = [sys.executable, *map(str, arguments), "--port", str(port)]
    process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
    url = f"http://127.0.0.1:{port}"
    try:
        while process.poll() is None:
            try:
                requests.get(f"{url}/openapi.json", timeout=60)
                break
            except requests.ConnectionError:
                time.sleep(0.2)
        yield url, process
    finally:
        process.kill()
        process.wait()


def service(repo: Path, database: str):
    options = ("--database", database, "--no-learn", "--rate", 1_000_000)
    return running("-m", "acegit", "-C", repo, "serve", *options)


def throughput(url: str, script: Path, seconds: int) -> float:
    command = ["wrk", "-t1", "-c16", f"-d{seconds}s", "--timeout", "30s", "-s", str(script), url]
    said = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    if "Non-2xx" in said or "Socket errors" in said:
        raise SystemExit(said)
    return float(re.search(r"Requests/sec: +([\d.]+)", said)[1])


def compare_routes(repo: Path, name: str, databases: list[str], seconds: int) -> None:
    tasks = ", ".join(f'"{sentence(8)}"' for _ in range(20_000))
    script = repo.parent / "wrk.lua"
    bare_route = running(__file__, "--bare", databases[0])
    with bare_route as (bare, _), service(repo, databases[1]) as (ours, _):
        for title, case in CASES.items():
            script.write_text(WRK % (tasks, TOKEN, case))
            urls = f"{bare}/bare", f"{ours}/v1/playbooks/bench/episodes"
            rounds = [[throughput(url, script, seconds) for url in urls] for _ in range(3)]
            rates = [statistics.median(side) for side in zip(*rounds, strict=True)]
            ratio = statistics.median(second / first for first, second in rounds)
            print(f"| {name} | {title} | {rates[0]:,.0f} | {rates[1]:,.0f} | {ratio:.2f} |")


def median_seconds(call: Callable[..., object], calls: list[dict[str, object]]) -> float:
    times = []
    for arguments in calls:
        start = time.perf_counter()
        call(**arguments)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def compare_clients(repo: Path, release: Path) -> None:
    """Time `Live(url).context` while the service is frozen, so that any wait for it would show."""
    cases = {
        "No task": lambda: [{}] * 300,
        "A task": lambda: [{"query": sentence(8)} for _ in range(40)],
        "A task and a budget of 1,000": lambda: [
            {"query": sentence(8), "budget": 1000} for _ in range(40)
        ],
    }
    old = subprocess.Popen(
        [sys.executable, "-c", RELEASE, repo],
        cwd=release,
        env={**os.environ, "PYTHONPATH": str(release)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )
    with old, service(repo, str(repo.parent / "live.sqlite")) as (url, process):
        live = Live(url, "bench")
        process.send_signal(signal.SIGSTOP)
        for title, make_calls in cases.items():
            rounds = []
            for _ in range(7):
                calls = make_calls()
                print(calls, file=old.stdin, flush=True)
                rounds.append((float(old.stdout.readline()), median_seconds(live.context, calls)))
            before, now = (1e6 * statistics.median(side) for side in zip(*rounds, strict=True))
            print(f"| {title} | {before:,.0f} µs | {now:,.0f} µs | {now / before:.2f} |")
        process.send_signal(signal.SIGCONT)
        live.flush()
        live.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bullets", type=int, default=1000)
    parser.add_argument("--seconds", type=int, default=2, help="of each run of wrk")
    parser.add_argument("--release", default="122daef", help="the commit to compare `Live` with")
    parser.add_argument("--only", choices=["sqlite", "postgres", "live"])
    parser.add_argument("--bare", help=argparse.SUPPRESS)
    parser.add_argument("--port", type=int, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.bare:
        run_bare(options.bare, options.port)
        return
    os.environ["ACEGIT_TOKEN"] = TOKEN
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        repo = folder / "repo"
        playbook_of(repo, "".join(f"- {sentence(14)}.\n" for _ in range(options.bullets)))
        print("| Database | Request | Bare route, a second | Episodes, a second | Ratio |")
        if options.only in (None, "sqlite"):
            files = [str(folder / "bare.sqlite"), str(folder / "ours.sqlite")]
            compare_routes(repo, "SQLite", files, options.seconds)
        if options.only in (None, "postgres"):
            with closing(PostgresServer(find_postgres())) as postgres:
                urls = [postgres.new_database(), postgres.new_database()]
                compare_routes(repo, "Postgres", urls, options.seconds)
        if options.only in (None, "live"):
            release = folder / "release"
            release.mkdir()
            archive = subprocess.check_output(["git", "archive", options.release], cwd=ROOT)
            subprocess.run(["tar", "-xC", release], input=archive, check=True)
            print("| Request | The release, on a clone | `Live(url)` | Ratio |")
            compare_clients(repo, release)


if __name__ == "__main__":
    main()
