"""What one scope costs to serve among many, and how memory grows with the scopes.

Each scope has 20 bullets, on 50 shared ones. Times are processor time, with git's, and the two
repositories take turns. Memory is what Python holds after each scope was served once.
"""

import gc
import itertools
import resource
import statistics
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Sequence
from pathlib import Path

from acegit import Live, Playbook
from acegit.playbook.scope import Scope

SHARED = 50
OWN = 20
TASK = "Which order form does product 7 need?"


def make(repo: Path, scopes: int) -> Path:
    """Commit a playbook with this many scopes, and check it out."""
    files = {"playbook.yaml": "format: 1\n"}
    for n in range(SHARED):
        files[f"bullets/str-{n}.yaml"] = f"content: For product {n}, check order form {n} first.\n"
    for number in range(scopes):
        folder = f"scopes/{Scope.named(f'customer-{number}').key}"
        files[f"{folder}/name.txt"] = f"customer-{number}\n"
        for n in range(OWN):
            lesson = f"When they ask about product {n}, quote contract {number * OWN + n:05}."
            files[f"{folder}/bullets/own-{n}.yaml"] = f"content: {lesson}\n"
    stream = ["commit refs/heads/main\ncommitter Benchmark <b@example.com> 0 +0000\ndata 0\n"]
    for path, text in files.items():
        stream.append(f"M 100644 inline playbooks/demo/{path}\ndata {len(text)}\n{text}")
    subprocess.run(["git", "init", "-qb", "main", repo], check=True)
    subprocess.run(
        ["git", "fast-import", "--quiet"], input="".join(stream), text=True, cwd=repo, check=True
    )
    subprocess.run(["git", "reset", "-q", "--hard"], cwd=repo, check=True)
    return repo


def processor_seconds() -> float:
    """Count git's time too. Unlike the clock, this does not count what else the machine does."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def compare(title: str, calls: Sequence[Callable[[], object]], rounds: int, repeats: int) -> None:
    """Time the calls in turn, so that a change in the machine's load meets both."""
    times: list[list[float]] = [[] for _ in calls]
    for _ in range(rounds + 1):
        for call, taken in zip(calls, times, strict=True):
            start = processor_seconds()
            for _ in range(repeats):
                call()
            taken.append(1000 * (processor_seconds() - start) / repeats)
    alone, among = (statistics.median(taken[1:]) for taken in times)
    print(f"| {title} | {alone:.3g} ms | {among:.3g} ms | {among / alone:.2f} |", flush=True)


def speed(repos: Sequence[Path], sizes: Sequence[int]) -> None:
    def command(repo: Path) -> Callable[[], object]:
        words = [sys.executable, "-m", "acegit", "-C", str(repo), "render", "--scope=customer-0"]
        return lambda: subprocess.run(words, check=True, capture_output=True)

    def first(repo: Path) -> Callable[[], object]:
        return lambda: Live(repo, learn=False).context(scope="customer-0")

    def warm(repo: Path, scopes: int, budget: int | None) -> Callable[[], object]:
        live = Live(repo, learn=False)
        names = itertools.cycle(f"customer-{n}" for n in range(scopes))
        for _ in range(scopes):
            live.context(TASK, budget=budget, scope=next(names))
        return lambda: live.context(TASK, budget=budget, scope=next(names))

    print(f"| One scope, by | Alone | Among {sizes[1]:,} | Ratio |\n|---|--:|--:|--:|")
    compare("`acegit render`", [command(repo) for repo in repos], 7, 1)
    compare("A new `Live`, first request", [first(repo) for repo in repos], 9, 1)
    compare("`Live.context`", [warm(repo, 1, None) for repo in repos], 9, 500)
    compare("With a budget", [warm(repo, 1, 500) for repo in repos], 9, 50)
    turns = [warm(repo, size, None) for repo, size in zip(repos, sizes, strict=True)]
    compare("`Live.context`, every scope in turn", turns, 5, 1000)


def memory(repo: Path, most: int) -> None:
    print("\n| Scopes served | Memory held | For each scope |\n|--:|--:|--:|")
    live = Live(repo, learn=False)
    live.context(TASK)
    gc.collect()
    tracemalloc.start()
    for number in range(most):
        assert f"{number * OWN:05}" in live.context(TASK, scope=f"customer-{number}").text
        if number + 1 in (most // 10, most // 2, most):
            gc.collect()
            held = tracemalloc.get_traced_memory()[0]
            print(f"| {number + 1:,} | {held / 1e6:.1f} MB | {held / (number + 1) / 1e3:.0f} kB |")
    tracemalloc.stop()


def main() -> None:
    """Arguments: `speed`, `memory` or `refine`, then the number of scopes."""
    what = sys.argv[1] if sys.argv[1:] else "speed"
    most = int(sys.argv[2]) if sys.argv[2:] else 1000
    with tempfile.TemporaryDirectory() as folder:
        many = make(Path(folder, "many"), most)
        if what == "speed":
            speed([make(Path(folder, "alone"), 1), many], [1, most])
        elif what == "memory":
            memory(many, most)
        else:
            start = processor_seconds()
            Playbook(many).refine(dry_run=True)
            print(f"refine of {most:,} scopes: {processor_seconds() - start:.1f} s")


if __name__ == "__main__":
    main()
