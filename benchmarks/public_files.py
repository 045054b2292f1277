"""How many public data files `learn` reads unchanged, or by the flags that its error names.

Usage: python benchmarks/public_files.py CLONE ...

public_files.jsonl names each file's repository and git blob, the flags that it needs, and phrases
that its first task and that task's label or trace must hold. The phrases are model-labelled. The
model is scripted, so this measures reading alone.
"""

import json
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from click.testing import CliRunner
from scratch import playbook_of
from sessions import blob

from acegit.cli.main import main as acegit
from tests.support.scripted import ScriptedServer

CASES = Path(__file__).with_name("public_files.jsonl")


def outcome(folder: Path, server: ScriptedServer, case: dict) -> str:
    def learn(*flags: str):
        model = ["--model", "scripted", "--base-url", server.url]
        words = ["-C", str(folder), "learn", case["name"], "--quick", "--limit", "1"]
        return CliRunner().invoke(acegit, [*words, *model, *flags])

    flags = case["flags"]
    if flags:
        refusal = learn()
        named = [flag in refusal.stderr for flag in flags if flag.startswith("--")]
        if refusal.exit_code == 0:
            return "misread: it runs without the flags that it needs"
        if not all(named):
            return f"refused: {refusal.stderr.strip().splitlines()[-1]}"
    shown = learn(*flags, "--dry-run", "--json")
    if shown.exit_code or learn(*flags).exit_code:
        return "refused"
    text = json.loads(shown.stdout)["dry_run"]["samples"][0]["text"]
    task, _, answer = (
        text.partition("Task: ")[2].replace("\nTrace:", "\nLabel:").partition("\nLabel:")
    )
    if not all(phrase in task for phrase in case["task"]) or case["answer"] not in answer:
        return "misread"
    return "works by the flags" if flags else "works unchanged"


def main() -> None:
    cases = [json.loads(line) for line in CASES.read_text().splitlines()]
    server = ScriptedServer()
    server.script["rubric"] = lambda _: {"feedback": "Not done.", "score": 0}
    working = 0
    with tempfile.TemporaryDirectory() as folder:
        playbook_of(Path(folder), "- A first rule.\n")
        for case in cases:
            Path(folder, case["name"]).write_bytes(blob(case["blob"], sys.argv[1:]))
            result = outcome(Path(folder), server, case)
            working += result.startswith("works")
            print(f"{case['kind']}, {case['repository']}: {result}")
    server.close()
    print(f"{working} of {len(cases)} work")


if __name__ == "__main__":
    main()
