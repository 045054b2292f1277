"""What a request pays for the context and for a report, beside the cost of a cold load."""

import itertools
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from acegit.serve.live import Live

IDENTITY = ("-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com")


def median_ms(call: Callable[[], object], times: int) -> float:
    def once() -> float:
        start = time.perf_counter()
        call()
        return 1000 * (time.perf_counter() - start)

    return statistics.median(once() for _ in range(times))


def measure(repo: Path, size: int) -> None:
    def git(*args: str) -> None:
        subprocess.run(["git", *IDENTITY, *args], cwd=repo, check=True, capture_output=True)

    folder = repo / "playbooks" / "demo"
    (folder / "bullets").mkdir(parents=True)
    (folder / "playbook.yaml").write_text("format: 1\n")
    for n in range(size):
        lesson = f"When a customer asks about product {n}, check order form {n % 97} first."
        (folder / "bullets" / f"str-{n:05}.yaml").write_text(f"content: {lesson}\n")
    for command in (("init",), ("add", "."), ("commit", "-m", "Fill"), ("tag", "production")):
        git(*command)
    live = Live(repo, rev="production", learn=False)
    # The cheapest cold load: Python is up, and the cache on disk is filled.
    cold = median_ms(lambda: Live(repo, rev="production").context(), 9)
    warm = median_ms(live.context, 5000)
    query = median_ms(lambda: live.context("order form 7", budget=500), 30)
    cases = itertools.count()
    answer = "An answer. " * 200
    report = median_ms(lambda: live.report("A question.", answer, score=0, source=next(cases)), 50)
    print(
        f"| {size:,} | {cold:.1f} ms | {1000 * warm:.0f} µs | {warm / cold:.2%} "
        f"| {query:.1f} ms | {report:.1f} ms |"
    )


def main() -> None:
    print("| Bullets | Cold load | Unmoved ref | Ratio | With query and budget | `report` |")
    for size in map(int, sys.argv[1:] or (10, 1000, 10_000)):
        with tempfile.TemporaryDirectory() as folder:
            measure(Path(folder), size)


if __name__ == "__main__":
    main()
