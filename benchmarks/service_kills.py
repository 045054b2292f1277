"""Three replicas and two instances on Postgres, while each of them is killed. Is anything lost?

Each replica sends its traces to one instance, and its feedback to the other. It notes its progress
whenever `flush` says that all is stored, and after a kill it repeats its episodes from there. A
scripted model gives one vote for each rated episode. This says nothing about learning.
"""

import argparse
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

import psycopg
import requests

sys.path.insert(0, str(Path(__file__).parents[1]))

import acegit.service.app  # noqa: F401 (once, for all the instances)
from acegit.cli.main import main as command_line
from acegit.serve.live import Live
from acegit.store.store import Store
from benchmarks.scratch import playbook_of
from tests.support.postgres_server import PostgresServer, find_postgres, free_port
from tests.support.scripted import ScriptedServer

TOKEN = "benchmark"
REPLICAS = 3
STRIDE = 100


def forked(work: Callable[[], object]) -> int:
    """Forked, so that the time goes into the work and not into starting Python."""
    pid = os.fork()
    if pid:
        os.setpgid(pid, pid)
        return pid
    try:
        work()
    except BaseException:
        sys.excepthook(*sys.exc_info())
    os._exit(1)


def kill(pid: int) -> None:
    """With the git commands that it has running. One that ended by itself has failed."""
    os.killpg(pid, signal.SIGKILL)
    if os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) != -signal.SIGKILL:
        raise SystemExit("a process failed by itself; see its log")


def quietly(log: Path, work: Callable[[], object]) -> None:
    os.dup2(os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND), sys.stderr.fileno())
    work()


def model(bullet: str, url_file: Path) -> None:
    server = ScriptedServer()
    reply = {"key_insight": "It helped.", "bullet_tags": [{"id": bullet, "tag": "helpful"}]}
    server.script["reflector"] = lambda _: reply
    server.intercept = lambda body: server.requests.clear()
    url_file.write_text(server.url)
    signal.pause()


def progress(folder: Path, number: int) -> int:
    return STRIDE * (folder / f"progress-{number}").stat().st_size


def replica(folder: Path, number: int, urls: list[str], mine: range, rate_every: int) -> None:
    agent = Live(urls[number % 2], "bench", fallback=folder / "fallback.json")
    webhook = Live(urls[1 - number % 2], "bench", fallback=folder / "fallback.json")
    for first in range(progress(folder, number), len(mine), STRIDE):
        for index in mine[first : first + STRIDE]:
            task = f"Question {index}"
            context = agent.context(task, episode=f"e{index}", user=index % 500)
            agent.report(task, f"Answer {index} [{context.bullets[0]}]", episode=context.episode)
            if index % rate_every == 0:
                webhook.feedback(context.episode, score=1)
            time.sleep(0.005)
        agent.flush()
        webhook.flush()
        with (folder / f"progress-{number}").open("a") as file:
            file.write(".")
    signal.pause()


def ask(url: str, path: str) -> requests.Response | None:
    try:
        reply = requests.get(url + path, headers={"Authorization": f"Bearer {TOKEN}"}, timeout=5)
    except requests.RequestException:
        return None
    return reply if reply.ok else None


def run(folder: Path, postgres: PostgresServer, episodes: int, rate_every: int) -> bool:
    (bullet,) = playbook_of(folder / "work", "- Greet the customer.\n").read().bullets
    for source, copy in (("work", "origin"), ("origin", "clone-0"), ("origin", "clone-1")):
        subprocess.run(["git", "clone", "-q", "--bare", source, copy], cwd=folder, check=True)
    database = postgres.new_database()
    ports = [free_port(), free_port()]
    urls = [f"http://127.0.0.1:{port}" for port in ports]
    shares = [range(number, episodes, REPLICAS) for number in range(REPLICAS)]
    jobs: dict[str, Callable[[], object]] = {}
    for number, port in enumerate(ports):
        options = f"--port {port} --database {database} --backlog {episodes} --model scripted"
        arguments = ["-C", folder / f"clone-{number}", "serve", *options.split()]
        arguments += ["--daily-tokens", 10**12]
        jobs[f"instance {number}"] = partial(command_line, list(map(str, arguments)))
    for number, share in enumerate(shares):
        (folder / f"progress-{number}").touch()
        jobs[f"replica {number}"] = partial(replica, folder, number, urls, share, rate_every)

    pids = {"model": forked(partial(model, bullet, folder / "url"))}

    def start(name: str) -> None:
        pids[name] = forked(partial(quietly, folder / f"{name}.log", jobs[name]))

    def is_done() -> bool:
        if any(progress(folder, n) < len(share) for n, share in enumerate(shares)):
            return False
        reply = ask(urls[0], "/v1/playbooks/bench/status")
        return bool(reply and reply.json()["waiting"] + reply.json()["failing"] == 0)

    began = time.monotonic()
    kills: Counter[str] = Counter()
    try:
        while not ((folder / "url").exists() and (folder / "url").read_text()):
            time.sleep(0.1)
        os.environ["OPENAI_BASE_URL"] = (folder / "url").read_text()
        start("instance 0")
        start("instance 1")
        while not (bundle := ask(urls[0], "/v1/playbooks/bench")):
            time.sleep(0.2)
        (folder / "fallback.json").write_bytes(bundle.content)
        for number in range(REPLICAS):
            start(f"replica {number}")
        chance = random.Random(0)
        victims: list[str] = []
        while not is_done():
            time.sleep(chance.uniform(1, 4))
            victims = victims or chance.sample([*jobs, "database"], len(jobs) + 1)
            victim = victims.pop()
            kills[victim.split()[0]] += 1
            if victim == "database":
                postgres.crash()
                postgres.start()
                continue
            kill(pids.pop(victim))
            start(victim)
            # An instance that starts without its database says so and ends.
            while victim.startswith("instance") and not ask(urls[int(victim[-1])], "/healthz"):
                time.sleep(0.2)
    finally:
        for pid in pids.values():
            os.killpg(pid, signal.SIGKILL)
        for log in folder.glob("*.log"):
            if "Traceback" in log.read_text():
                print(log.read_text()[-3000:])
    print(f"{time.monotonic() - began:.0f} s; kills: {dict(kills)}")
    failed = sum(log.read_text().count("Traceback") for log in folder.glob("replica*.log"))
    return check(folder, database, bullet, episodes, rate_every) and not failed


def check(folder: Path, database: str, bullet: str, episodes: int, rate_every: int) -> bool:
    with psycopg.connect(database) as connection:
        query = "SELECT id, user_id, bullets, task, output, score FROM episodes"
        stored = set(connection.execute(query).fetchall())
    sent = set()
    for n in range(episodes):
        score = 1.0 if n % rate_every == 0 else None
        sent.add((f"e{n}", str(n % 500), bullet, f"Question {n}", f"Answer {n} [{bullet}]", score))
    store = Store.open(folder / "origin", "bench")
    (branch,) = store.git.text("for-each-ref", "--format=%(refname)", "refs/heads/ace").split()
    book = store.read(branch)
    learned = Counter(record.source for record in book.ledger.stored.values() if record.sample)
    rated = {f"episode e{n}" for n in range(0, episodes, rate_every)}
    lost = len(sent - stored) + len(rated - learned.keys())
    doubled = len(stored - sent) + learned.total() - len(learned)
    votes = book.entries[0].helpful
    print(f"stored: {len(stored)}, rated: {len(rated)}, learned: {len(learned)}, votes: {votes}")
    print(f"lost: {lost}, doubled: {doubled}")
    return not lost and not doubled and votes == len(rated)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=20_000)
    parser.add_argument("--rate-every", type=int, default=50, help="one in N gets feedback")
    options = parser.parse_args()
    import openai.resources.chat  # noqa: F401 (once, for all the instances)

    os.environ.update(ACEGIT_TOKEN=TOKEN, OPENAI_API_KEY="none")
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(PostgresServer(find_postgres())) as server,
    ):
        passed = run(Path(folder), server, options.episodes, options.rate_every)
    sys.exit(not passed)


if __name__ == "__main__":
    main()
