"""Kill `acegit learn` at random moments, and check that nothing is lost or learned twice.

    python benchmarks/kills.py [KILLS [SEED]]

The model is scripted and answers at once, so that most of a run's time, and so most of the
kills, fall in acegit's own work. Each sample adds one bullet and votes on one that was there
before, which makes the right end state known exactly.
"""

import json
import os
import random
import re
import signal
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.support.scripted import ScriptedServer

ACEGIT = [sys.executable, "-c", "from acegit.cli.main import main; main()"]
LEARN = [*ACEGIT, "learn", "data.jsonl", "--branch", "run", "--quick"]
SAMPLES_PER_KILL = 4


class Trial:
    def __init__(self, folder: Path, server: ScriptedServer, samples: int) -> None:
        self.folder, self.server, self.samples = folder, server, samples
        self.env = {k: v for k, v in os.environ.items() if not k.startswith(("GIT_", "OPENAI_"))}
        self.env |= {"OPENAI_BASE_URL": server.url, "GIT_CONFIG_GLOBAL": os.devnull}
        self.curated = threading.Semaphore(0)
        self.announced: set[str] = set()
        self.commits: list[str] = []
        self.run(*ACEGIT, "init", "demo")
        first = {"operations": [{"type": "ADD", "section": "x", "content": "Count me."}]}
        (folder / "first.json").write_text(json.dumps(first))
        self.run(*ACEGIT, "apply", "first.json")
        self.tally = self.bullets("HEAD")[0]["id"]
        rows = (json.dumps({"input": f"case {n}.", "answer": "yes"}) for n in range(samples))
        (folder / "data.jsonl").write_text("\n".join(rows))
        self.run("git", "add", "data.jsonl")
        self.status = self.run("git", "status", "--porcelain")
        server.script["reflector"] = lambda p: {"key_insight": re.findall(r"case \d+\.", p)[-1]}
        server.script["curator"] = self.curate

    def curate(self, prompt: str) -> dict[str, object]:
        case = re.findall(r"case \d+\.", prompt.rpartition("Remember case")[2])[-1]
        self.curated.release()
        return {
            "operations": [
                {"type": "ADD", "section": "x", "content": f"Remember {case}"},
                {"type": "UPDATE_COUNTER", "bullet_id": self.tally, "counter": "helpful"},
            ]
        }

    def run(self, *command: str) -> str:
        done = subprocess.run(
            command, cwd=self.folder, env=self.env, capture_output=True, text=True
        )
        assert done.returncode == 0, f"{command}: {done.stdout}{done.stderr}"
        return done.stdout

    def bullets(self, rev: str) -> list[dict]:
        return json.loads(self.run(*ACEGIT, "list", "--json", "--rev", rev))

    def kill_once(self, chance: random.Random) -> None:
        self.curated = threading.Semaphore(0)
        process = subprocess.Popen(
            LEARN, cwd=self.folder, env=self.env, stderr=subprocess.PIPE, start_new_session=True
        )
        try:
            if chance.random() < 0.1:
                time.sleep(chance.uniform(0, 0.5))
            else:
                # Time one whole sample, then die somewhere in the next, on a machine of any speed.
                assert self.curated.acquire(timeout=120), "the run did not resume"
                began = time.monotonic()
                assert self.curated.acquire(timeout=120), "the run did not go on"
                time.sleep(chance.uniform(0, min(time.monotonic() - began, 0.5)))
        finally:
            os.killpg(process.pid, signal.SIGKILL)
            said = process.communicate()[1].decode()
        assert "Traceback" not in said and "error" not in said, said
        self.announced.update(re.findall(r"\+ \[(\S+)\]", said))
        self.run("git", "fsck", "--strict", "--no-dangling")
        self.commits += self.run("git", "branch", "--list", "run", "--format=%(objectname)").split()

    def finish(self) -> None:
        self.run(*LEARN)
        self.run("git", "fsck", "--strict", "--no-dangling")
        history = self.run("git", "rev-list", "HEAD..run").split()
        tally, *learned = self.bullets("run")
        assert len(history) == tally["helpful"] == self.samples, "a sample was lost or doubled"
        wanted = [f"Remember case {n}." for n in range(self.samples)]
        assert [bullet["content"] for bullet in learned] == wanted
        assert set(self.commits) <= set(history), "a commit that had landed was lost"
        assert self.announced <= {bullet["id"] for bullet in learned}, "a shown lesson was lost"
        assert self.run("git", "status", "--porcelain") == self.status
        calls = len(self.server.requests)
        self.run(*LEARN)
        assert len(self.server.requests) == calls, "a finished run called the model"


def trial(folder: Path, kills: int, seed: int) -> dict[str, int]:
    server, chance = ScriptedServer(), random.Random(seed)
    try:
        run = Trial(folder, server, kills * SAMPLES_PER_KILL + 8)
        for _ in range(kills):
            run.kill_once(chance)
        run.finish()
    finally:
        server.close()
    repeated = len(server.requests) - 3 * run.samples
    return {"kills": kills, "samples": run.samples, "calls repeated": repeated}


if __name__ == "__main__":
    given = [int(argument) for argument in sys.argv[1:3]]
    with tempfile.TemporaryDirectory() as scratch:
        result = trial(Path(scratch), *given, *[50, 0][len(given) :])
    print(f"{result}: nothing lost, nothing doubled, git fsck clean")
