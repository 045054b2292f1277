"""How many of the corrections in public coding sessions become episodes, and what they cost.

Usage: python benchmarks/sessions.py CLONE ... [--list]

The clones are those that sessions_labels.json names, with all their branches. For each log it
holds the git blob and the lines on which the person corrects the agent: says that something it
did, said or proposed is wrong, faulty or unwanted. The labels are model-labelled. --list
prints every message of the person, for labelling.
"""

import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from scratch import playbook_of

from acegit import Playbook
from acegit.data.sessions.episodes import cut
from acegit.data.sessions.log import records, tool_of
from acegit.text import count_tokens, one_line
from tests.support.scripted import ScriptedServer, prompt_of

LABELS = json.loads(Path(__file__).with_name("sessions_labels.json").read_text())


def blob(name: str, clones: list[str]) -> bytes:
    for clone in clones:
        done = subprocess.run(["git", "-C", clone, "cat-file", "blob", name], capture_output=True)
        if not done.returncode:
            return done.stdout
    sys.exit(f"no clone has the blob {name}; clone {', '.join(LABELS)}")


def messages(log: bytes) -> dict[int, tuple[str, str]]:
    """Return, by line, what the person typed once the agent had begun, and the step before."""
    found, before = {}, ""
    for event in tool_of(log).events(records(log, "")):
        if event.kind in ("person", "refused") and event.text and before:
            found[event.origin.line] = before, event.text
        elif event.kind in ("agent", "command", "edit", "call"):
            before = event.text
    return found


def measure(logs: dict[str, bytes], labels: dict[str, list[int]]) -> Counter[str]:
    counts: Counter[str] = Counter(sessions=len(logs))
    for name, log in logs.items():
        typed, true = messages(log), set(labels[name])
        episodes = list(cut(tool_of(log).events(records(log, name))))
        raised = {e.last.origin.line for e in episodes if e.cause != "recovery" and e.last.text}
        counts.update(episode.cause for episode in episodes)
        counts.update(messages=len(typed), corrections=len(true), found=len(true & raised))
        counts.update(missed=len(true - raised), false=len(raised - true))
        counts.update(log_tokens=len(log) // 4)
    server = ScriptedServer()
    # Every episode gives a lesson, which is the dearest case.
    server.script["reflector"] = lambda _: {"reasoning": "Why.", "key_insight": "A lesson."}
    with tempfile.TemporaryDirectory() as folder:
        playbook_of(Path(folder), "- A first rule.\n")
        for name, log in logs.items():
            Path(folder, f"{name}.jsonl").write_bytes(log)
        paths = sorted(Path(folder).glob("*.jsonl"))
        Playbook(folder).learn(paths, model="scripted", base_url=server.url, batch=8)
    server.close()
    sent = sum(count_tokens(prompt_of(request)) for request in server.requests)
    return counts + Counter(calls=len(server.requests), prompt_tokens=sent)


def main() -> None:
    clones = [argument for argument in sys.argv[1:] if argument != "--list"]
    total: Counter[str] = Counter()
    for repository, labels in LABELS.items():
        logs = {name: blob(name, clones) for name in labels}
        if "--list" in sys.argv:
            for name, log in logs.items():
                print(f"\n{repository} {name}")
                for line, (before, text) in messages(log).items():
                    print(f"{line}: [{one_line(before, 70)}] {one_line(text, 260)}")
        else:
            total += (counts := measure(logs, labels))
            print(repository, dict(counts))
    if total:
        print("all", dict(total))
        print(f"calls per session: {total['calls'] / total['sessions']:.1f}")


if __name__ == "__main__":
    main()
