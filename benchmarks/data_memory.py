"""Peak memory and time to read a large data file, in each format: whole, and with `--limit 1`.

python benchmarks/data_memory.py [--megabytes 83] [--cap 2] [FORMAT...]
"""

import json
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import click

READ = """
import re, sys, time
from pathlib import Path
from acegit.data.layout import Layout
from acegit.data.load import load_samples
start = time.process_time()
samples = load_samples(sys.argv[1], Layout(), Path(), lambda notice: None, int(sys.argv[2]) or None)
peak = re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text())[1]
print(len(samples), int(peak) * 1024, time.process_time() - start)
"""
DETAIL = " I ordered on Monday, and the statement shows the same amount on two lines." * 2


def ticket(number: int) -> str:
    return f"Ticket {number}: my card was charged twice.{DETAIL}"


def task(number: int) -> str:
    return json.dumps({"question": ticket(number), "answer": "billing"})


def conversation(number: int) -> list[dict]:
    messages = [{"role": "system", "content": "Be kind."}]
    for turn in range(5):
        messages.append({"role": "user", "content": ticket(number + turn)})
        messages.append({"role": "assistant", "content": f"Refund {turn} is on its way."})
    return messages


def trace(number: int) -> str:
    return json.dumps({"messages": conversation(number), "score": 0})


def span(number: int) -> str:
    messages = {"stringValue": json.dumps(conversation(number)[:3])}
    attributes = [{"key": "gen_ai.input.messages", "value": messages}]
    return json.dumps({"traceId": f"{number // 2:032x}", "attributes": attributes})


class Format(NamedTuple):
    suffix: str
    row: Callable[[int], str]
    head: str = ""
    between: str = "\n"
    tail: str = "\n"


FORMATS = {
    "csv": Format(".csv", lambda n: f'"{ticket(n)}",billing', "question,answer\n"),
    "short-csv": Format(
        ".csv", lambda n: f"Ticket {n}: my card was charged twice,billing", "question,answer\n"
    ),
    "wide-csv": Format(
        ".csv",
        lambda n: f"Ticket {n},billing," + ",".join(str((n + k) % 997) for k in range(60)),
        "question,answer," + ",".join(f"feature_{k}" for k in range(60)) + "\n",
    ),
    "choices-tsv": Format(
        ".tsv",
        lambda n: f"{ticket(n)}\tbilling\tsales\treturns\tfraud\t{'ABCD'[n % 4]}",
        "question\tA\tB\tC\tD\tanswer\n",
    ),
    "jsonl": Format(".jsonl", task),
    "json-array": Format(".json", task, "[", ",", "]"),
    "json-wrapped": Format(".json", task, '{"data": [', ",", '], "version": 1}'),
    "traces": Format(".jsonl", trace),
    "otlp": Format(".json", span, '{"resourceSpans": [{"scopeSpans": [{"spans": [', ",", "]}]}]}"),
}


def write(path: Path, form: Format, size: int) -> None:
    with path.open("w") as file:
        written = file.write(form.head + form.row(0))
        number = 1
        while written < size - 10_000:
            written += file.write(form.between + form.row(number))
            number += 1
        file.write(form.tail)


def measure(path: Path, limit: int, cap: int) -> str:
    done = subprocess.run(
        [sys.executable, "-c", READ, str(path), str(limit)],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (cap, cap)),
    )
    if done.returncode:
        return f"failed: {done.stderr.strip().splitlines()[-1]}"
    samples, peak, seconds = map(float, done.stdout.split())
    times = peak / path.stat().st_size
    return f"{samples:,.0f} samples, {peak / 1e6:,.0f} MB ({times:.1f} x), {seconds:.1f} s"


@click.command()
@click.argument("formats", nargs=-1, type=click.Choice(list(FORMATS)))
@click.option("--megabytes", default=83.0, help="The size of each file.")
@click.option("--cap", default=2.0, help="The address space of the reader, in GB.")
def main(formats: tuple[str, ...], megabytes: float, cap: float) -> None:
    click.echo("| Format | Whole file | `--limit 1` |\n|---|---|---|")
    for name in formats or FORMATS:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "data" + FORMATS[name].suffix)
            write(path, FORMATS[name], int(megabytes * 1e6))
            whole, first = (measure(path, limit, int(cap * 1e9)) for limit in (0, 1))
        click.echo(f"| {name} | {whole} | {first} |")


if __name__ == "__main__":
    main()
