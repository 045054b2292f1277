"""acegit beside ace-framework, in one run, against one scripted server.

    python benchmarks/peers.py [--peer PYTHON] [--write]

PYTHON is an interpreter that has ace-framework. Every sample adds one bullet and votes on one,
in both tools, and a run that ends with another number of bullets is refused. The replies are
scripted, so this measures overhead and prompt size, and says nothing about learning.
"""

import json
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from os.path import commonprefix
from pathlib import Path
from statistics import fmean, median
from typing import NamedTuple

import click
from scratch import playbook_of

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.support.scripted import Http, ScriptedServer, completion, role_of

PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"
MARKS = "<!-- benchmarks/peers.py -->", "<!-- end -->"
BATCH = 32
REPEATS = 5


class Figures(NamedTuple):
    seconds: float
    calls: float
    characters: float
    prefix: float


class Bench:
    def __init__(self, folder: Path, samples: int, bullets: int, latency: float) -> None:
        self.folder, self.samples, self.bullets, self.latency = folder, samples, bullets, latency
        chance = random.Random(0)
        words = ["".join(chance.choices("abcdefghijklmnop", k=6)) for _ in range(5000)]
        weights = [1 / rank for rank in range(1, len(words) + 1)]
        texts = [" ".join(chance.choices(words, weights, k=30)) for _ in range(bullets + samples)]
        known, self.lessons = texts[:bullets], texts[bullets:]
        lines = (f"[str-{n:05}] helpful=0 harmful=0 :: {text}" for n, text in enumerate(known, 1))
        self.store = playbook_of(folder, "## strategies\n" + "\n".join(lines))
        (folder / "bullets.json").write_text(json.dumps(known))
        rows = ({"question": f"Route case#{n}.", "answer": "yes"} for n in range(samples))
        (folder / "train.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        self.ids = list(self.store.read().bullets)
        self.arrivals: list[float] = []
        self.server = ScriptedServer()
        self.server.intercept = self.answer
        self.runs = 0

    def acegit(self, batch: int) -> Figures:
        self.runs += 1
        self.ids, branch = list(self.store.read().bullets), f"run-{self.runs}"
        options = ["--model", "scripted", "--branch", branch, "--batch", str(batch), "--quick"]
        figures, _ = self.run(sys.executable, "-m", "acegit", "learn", "train.jsonl", *options)
        self.require(len(self.store.read(branch).bullets))
        return figures

    def peer(self, python: str, mode: str) -> Figures:
        script = str(Path(__file__).with_name("peers_ace.py").resolve())
        self.output(python, script, "prepare", ".")
        self.ids = list(json.loads((self.folder / "skillbook.json").read_text())["skills"])
        figures, said = self.run(python, script, mode, ".")
        self.require(int(said.split()[-1]))
        return figures

    def require(self, bullets: int) -> None:
        if bullets != self.bullets + self.samples:
            raise click.ClickException(f"the run ended with {bullets} bullets")

    def output(self, *command: str) -> str:
        env = {k: v for k, v in os.environ.items() if not k.startswith("OPENAI_")}
        env |= {"OPENAI_BASE_URL": self.server.url, "OPENAI_API_KEY": "scripted"}
        # Or LiteLLM, which ace-framework imports, would fetch its price list.
        env |= {"LITELLM_LOCAL_MODEL_COST_MAP": "True"}
        done = subprocess.run(command, cwd=self.folder, env=env, capture_output=True, text=True)
        if done.returncode:
            raise click.ClickException(done.stderr[-2000:])
        return done.stdout

    def run(self, *command: str) -> tuple[Figures, str]:
        self.arrivals.clear()
        self.server.requests.clear()
        said = self.output(*command)
        seconds = time.monotonic() - self.arrivals[0]
        requests = self.server.requests
        tasks = [text_of(body) for body in requests if role(body) == "generator"]
        shared = (len(commonprefix(pair)) / len(pair[1]) for pair in pairwise(tasks))  # noqa: RUF071
        size = sum(len(text_of(body)) for body in requests)
        each = len(requests) / self.samples, size / self.samples
        return Figures(seconds, *each, fmean(shared)), said

    def answer(self, body: dict) -> Http:
        self.arrivals.append(arrived := time.monotonic())
        case = int(re.findall(r"case#(\d+)", text_of(body))[-1])
        lesson, used = self.lessons[case], self.ids[case % len(self.ids)]
        thought = {"reasoning": f"About case#{case}."}
        replies = {
            "generator": {**thought, "bullet_ids": [used], "final_answer": "no"},
            "reflector": {
                **thought,
                "correct_approach": "Say yes.",
                "key_insight": lesson,
                "bullet_tags": [{"id": used, "tag": "helpful"}],
            },
            "curator": {
                **thought,
                "operations": [{"type": "ADD", "section": "strategies", "content": lesson}],
            },
        }
        reply = completion(json.dumps(replies[role(body)]))
        if "tools" in body:
            calls = [("final_result", replies[role(body)])]
            if role(body) == "curator" and body["messages"][-1]["role"] != "tool":
                skill = {"section": "context", "issue": lesson, "keywords": ["routing"]}
                calls = [
                    ("add_skill", {**skill, "insight": "Say yes."}),
                    ("tag_skill", {"skill_id": used, "delta": 1}),
                ]
            reply["choices"][0] |= {"message": tool_calls(calls), "finish_reason": "tool_calls"}
        time.sleep(max(0, arrived + self.latency - time.monotonic()))
        return Http(200, reply)


def role(body: dict) -> str:
    if "tools" not in body:
        return role_of(body)
    keys = {key for tool in body["tools"] for key in tool["function"]["parameters"]["properties"]}
    named = {"final_answer": "generator", "key_insight": "reflector"}
    return next((name for key, name in named.items() if key in keys), "curator")


def text_of(body: dict) -> str:
    """The messages alone: neither side is charged for its schemas or tool definitions."""
    contents = (message.get("content") or "" for message in body["messages"])
    return "\n".join(
        content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
        for content in contents
    )


def tool_calls(calls: list[tuple[str, dict]]) -> dict:
    functions = ({"name": name, "arguments": json.dumps(given)} for name, given in calls)
    listed = [{"id": f"c{n}", "type": "function", "function": f} for n, f in enumerate(functions)]
    return {"role": "assistant", "content": None, "tool_calls": listed}


def measure(bench: Bench, peer: str | None) -> str:
    def noted(figures: Figures) -> Figures:
        click.echo(figures, err=True)
        return figures

    batched = sorted(noted(bench.acegit(BATCH)) for _ in range(REPEATS))
    rows = {f"acegit `--batch {BATCH}`": batched[REPEATS // 2]}
    rows["acegit `--batch 1`"] = noted(bench.acegit(1))
    if peer:
        ask = "from importlib.metadata import version; print(version('ace-framework'))"
        name = f"ace-framework {bench.output(peer, '-c', ask).strip()}"
        rows[name] = noted(bench.peer(peer, "default"))
        rows[f"{name}, one turn"] = noted(bench.peer(peer, "one-turn"))
    fastest = median(figures.seconds for figures in batched)
    floor = -(-bench.samples // BATCH) * 3 * bench.latency
    playbook = len(bench.output(sys.executable, "-m", "acegit", "render"))
    lines = [
        "| | First call to exit | Against the first row | Calls per sample "
        "| Prompt characters per sample | Generator prefix reused |",
        "|---|---|---|---|---|---|",
        *(
            f"| {name} | {f.seconds:.1f} s | {f.seconds / fastest:.1f}x | {f.calls:.1f} "
            f"| {f.characters:,.0f} | {f.prefix:.1%} |"
            for name, f in rows.items()
        ),
        "",
        f"{bench.samples} samples, {bench.bullets:,} bullets ({playbook:,} characters as `render` "
        f"prints them), {bench.latency:g} s a call, {os.cpu_count()} cores. The first row is the "
        f"median of {', '.join(f'{figures.seconds:.2f}' for figures in batched)} s, which is "
        f"{fastest / floor:.2f} times the {floor:g} s that latency alone demands. The others are "
        "one run each.",
    ]
    return "\n".join(lines)


@click.command(help=__doc__)
@click.option("--peer", metavar="PYTHON", help="Without it, only acegit is measured.")
@click.option("--samples", type=click.IntRange(2), default=64)
@click.option("--bullets", type=click.IntRange(1), default=1000)
@click.option("--latency", type=click.FloatRange(0.001), default=0.5)
@click.option("--write", is_flag=True, help="Put the table into docs/benchmarks.md.")
def main(peer: str | None, samples: int, bullets: int, latency: float, write: bool) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(scratch), samples, bullets, latency)
        try:
            table = measure(bench, peer)
        finally:
            bench.server.close()
    click.echo(table)
    if write:
        head, _, rest = PAGE.read_text().partition(MARKS[0])
        PAGE.write_text(f"{head}{MARKS[0]}\n{table}\n{MARKS[1]}{rest.partition(MARKS[1])[2]}")


if __name__ == "__main__":
    main()
