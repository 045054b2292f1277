"""Processes report outcomes and learn while they are killed at random. Is each learned once?

A scripted model adds one bullet for each outcome. Meanwhile the review branch is merged or
squashed now and then, and deleted. This tests the plumbing, and says nothing about learning.
"""

import argparse
import os
import random
import signal
import string
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from acegit.serve.live import Live
from acegit.store.store import Store
from tests.support.production import teach, tell
from tests.support.scripted import ScriptedServer

IDENTITY = {
    f"GIT_{who}_{what}": value
    for who in ("AUTHOR", "COMMITTER")
    for what, value in (("NAME", "Benchmark"), ("EMAIL", "benchmark@example.com"))
}


def worker(folder: Path, share: int, acknowledged: Path) -> None:
    live, parent = Live(folder / "repo"), os.getppid()
    with acknowledged.open("ab", buffering=0) as log:
        for _ in range(share - len(acknowledged.read_text().split())):
            # Letters, because a lesson may not repeat a number from its sample.
            name = "".join(random.choices(string.ascii_lowercase, k=12))
            log.write(f"{tell(live, name)}\n".encode())
            time.sleep(random.uniform(0, 0.3))
    while os.getppid() == parent:
        live.wait(5)
        time.sleep(0.5)


def start(folder: Path, number: int, share: int) -> int:
    """Forked, so that the time goes into the work and not into starting Python."""
    if pid := os.fork():
        return pid
    try:
        os.setpgid(0, 0)
        random.seed()
        worker(folder, share, folder / f"acknowledged-{number}")
    finally:
        os._exit(1)


def kill(pid: int) -> None:
    """With the git commands that it has running."""
    os.setpgid(pid, pid)
    os.killpg(pid, signal.SIGKILL)
    if os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) != -signal.SIGKILL:
        raise SystemExit("a worker failed by itself")


def git(repo: Path, *args: str) -> str:
    done = subprocess.run(["git", *args], cwd=repo, capture_output=True, text=True, check=True)
    return done.stdout.strip()


def approve(repo: Path, squash: bool) -> int:
    """Merge each review branch, and delete it unless a delta has arrived meanwhile."""
    listed = git(repo, "for-each-ref", "--format=%(refname) %(objectname)", "refs/heads/ace")
    for ref, tip in map(str.split, listed.splitlines()):
        git(repo, "merge", "-q", "--no-commit", "--squash" if squash else "--no-ff", tip)
        git(repo, "commit", "-q", "--allow-empty", "-m", "Approve")
        subprocess.run(["git", "update-ref", "-d", ref, tip], cwd=repo, capture_output=True)
    return len(listed.splitlines())


def serve_model() -> tuple[int, str]:
    """In a process of its own, so that the workers are forked from one without threads."""
    (reading, writing), parent = os.pipe(), os.getpid()
    if pid := os.fork():
        return pid, os.read(reading, 200).decode()
    try:
        server = ScriptedServer()
        teach(server)
        server.intercept = lambda body: server.requests.clear()
        os.write(writing, server.url.encode())
        while os.getppid() == parent:
            time.sleep(1)
    finally:
        os._exit(1)


def run(folder: Path, processes: int, outcomes: int, seconds: float) -> bool:
    import openai.resources.chat  # noqa: F401 (once, for all the workers)

    repo, chance, began = folder / "repo", random.Random(0), time.monotonic()
    init = [sys.executable, "-c", "from acegit.cli.main import main; main()", "-C", repo]
    subprocess.run([*init, "init", "demo"], check=True, capture_output=True)
    shares = [len(range(number, outcomes, processes)) for number in range(processes)]
    observer, kills, merges = Live(repo, learn=False), 0, 0

    def acknowledged() -> list[str]:
        return [key for log in folder.glob("acknowledged-*") for key in log.read_text().split()]

    progress, stalled = 0, 0
    pids = [start(folder, number, share) for number, share in enumerate(shares)]
    try:
        while len(acknowledged()) < outcomes or observer.wait(0)[:2] != (0, 0):
            if time.monotonic() - began > seconds:
                raise SystemExit(f"not done in {seconds} s: {observer.wait(0)}")
            # On a slow machine, a few processes could all be killed faster than one can learn.
            before, progress = progress, len(acknowledged()) - sum(observer.wait(0)[:2])
            stalled = 0 if progress > before else stalled + 1
            time.sleep(chance.uniform(0.05, 0.6) * 2 ** min(stalled // processes, 5))
            number = chance.randrange(processes)
            kill(pids[number])
            pids[number] = start(folder, number, shares[number])
            kills += 1
            if chance.random() < 0.03:
                merges += approve(repo, squash=chance.random() < 0.5)
    finally:
        for pid in pids:
            kill(pid)
    merges += approve(repo, squash=False)
    git(repo, "fsck", "--no-dangling")
    book = Store.open(repo, "demo").read()
    learned = Counter(record.sample for record in book.ledger.stored.values() if record.sample)
    lost = sum(key not in learned for key in acknowledged())
    doubled = sum(count > 1 for count in learned.values())
    print(
        f"{processes} processes, {kills} kills, {merges} merges, {time.monotonic() - began:.0f} s"
    )
    print(f"acknowledged: {len(acknowledged())}, learned: {len(learned)}", end=", ")
    print(f"bullets: {len(book.bullets)}, lost: {lost}, doubled: {doubled}")
    return not lost and not doubled and len(book.bullets) == len(learned)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--processes", type=int, default=8)
    parser.add_argument("--outcomes", type=int, default=1000)
    options = parser.parse_args()
    model, url = serve_model()
    os.environ.update(IDENTITY, OPENAI_BASE_URL=url, OPENAI_API_KEY="none", OPENAI_MODEL="scripted")
    try:
        with tempfile.TemporaryDirectory() as folder:
            passed = run(
                Path(folder), options.processes, options.outcomes, 200 + 4 * options.outcomes
            )
    finally:
        os.kill(model, signal.SIGKILL)
    sys.exit(not passed)


if __name__ == "__main__":
    main()
