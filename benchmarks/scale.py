"""How render, list, apply and merge grow with the playbook, as whole processes.

    python benchmarks/scale.py [SMALL LARGE]

Each playbook has as many loose ledger records as bullets, and each record adds one bullet and
votes on three. They arrive in a single commit, as after a squash. Times are CPU seconds of the
process and its children, the median of the runs; memory is the peak of the largest process.
"""

import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

RUNS = 5
IMPORTS = [sys.executable, "-c", "import click, git, jinja2, ruamel.yaml"]
Cost = tuple[float, float]


def git(folder: Path, *arguments: str) -> None:
    subprocess.run(["git", "-C", folder, *arguments], check=True, capture_output=True)


def acegit(folder: Path, *arguments: str) -> list[str]:
    return [sys.executable, "-m", "acegit", "-C", str(folder), *arguments]


def measure(command: list[str]) -> Cost:
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, used = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        raise SystemExit(f"{command} failed")
    return used.ru_utime + used.ru_stime, used.ru_maxrss / 1024


def build(folder: Path, size: int) -> None:
    measure(acegit(folder, "init", "bench"))
    for key, value in {"user.name": "bench", "user.email": "b@example.com", "gc.auto": "0"}.items():
        git(folder, "config", key, value)
    chance = random.Random(size)
    words = ["".join(chance.choices("abcdefghijklmnop", k=6)) for _ in range(5000)]
    home = folder / "playbooks/bench"
    for part in ("bullets", "ledger"):
        (home / part).mkdir()
    for n in range(size):
        text = " ".join(chance.choices(words, k=25)).capitalize() + "."
        time, delta = f"2026-01-01T00:00:00.{n:06}Z", f"{n:012x}"
        bullet = (
            f"section: part {n % 8}\ncontent: |-\n  {text}\ncreated: {time}\norigin: '{delta}'\n"
        )
        (home / f"bullets/str-{n:06}.yaml").write_text(bullet)
        votes = [[f"str-{m:06}", f"{m:012x}", 1, 0] for m in chance.choices(range(n + 1), k=3)]
        record = {"id": delta, "time": time, "votes": votes, "added": {f"str-{n:06}": text}}
        (home / f"ledger/{delta}.json").write_text(json.dumps(record) + "\n")
    # Straight into a pack, as a clone has them.
    git(folder, "-c", "core.bigFileThreshold=1", "add", ".")
    git(folder, "commit", "-qm", "Fill")
    git(folder, "status")


def costs(folder: Path) -> dict[str, Cost]:
    serial = iter(range(10**6))

    def apply() -> Cost:
        add = {"type": "ADD", "section": "part 0", "content": f"Lesson {next(serial)}."}
        vote = {"type": "UPDATE_COUNTER", "bullet_id": "str-000001", "counter": "helpful"}
        file = folder / ".git/delta.json"
        file.write_text(json.dumps({"operations": [add, vote]}))
        return measure(acegit(folder, "apply", str(file)))

    def merge() -> Cost:
        branch = f"side-{next(serial)}"
        git(folder, "checkout", "-qb", branch)
        apply()
        git(folder, "checkout", "-q", "-")
        return measure(acegit(folder, "merge", branch))

    def cold(run: Callable[[], Cost]) -> Cost:
        shutil.rmtree(folder / ".git/acegit")
        return run()

    def render() -> Cost:
        return measure(acegit(folder, "render"))

    found = {"render, cold": cold(render), "apply, cold": cold(apply)}
    render()
    jobs = {
        "imports": lambda: measure(IMPORTS),
        "render": render,
        "list": lambda: measure(acegit(folder, "list", "--json")),
    }
    # In turn, so that a machine that speeds up or slows down treats all alike.
    rounds = [{name: job() for name, job in jobs.items()} for _ in range(RUNS)]
    runs = {name: [one[name] for one in rounds] for name in jobs}
    runs |= {"apply": [apply() for _ in range(RUNS)], "merge": [merge() for _ in range(3)]}
    return {
        name: (statistics.median(t for t, _ in all_runs), max(m for _, m in all_runs))
        for name, all_runs in runs.items()
    } | found


def main() -> None:
    sizes = [int(size) for size in sys.argv[1:]] or [10_000, 100_000]
    results = []
    for size in sizes:
        with tempfile.TemporaryDirectory() as folder:
            build(Path(folder), size)
            results.append(costs(Path(folder)))
    small, large = results[0], results[-1]
    print(f"| | {sizes[0]:,} | times the imports | {sizes[-1]:,} | time grows | memory grows |")
    print("|---|---|---|---|---|---|")
    for name, (time, memory) in small.items():
        later, more = large[name]
        print(
            f"| {name} | {time:.2f} s, {memory:.0f} MB | {time / small['imports'][0]:.1f} "
            f"| {later:.2f} s, {more:.0f} MB | {later / time:.1f} | {more / memory:.1f} |"
        )


if __name__ == "__main__":
    main()
