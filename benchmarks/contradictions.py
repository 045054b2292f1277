"""Recall and false alarms of the review's contradiction check, on real playbooks.

    python benchmarks/contradictions.py DATA --keep FOLDER [--base-url URL] [--small-model]

DATA is the folder of real inputs. Each line of contradiction_cases.jsonl has a lesson, the bullet
that it is set against, and a label. Lessons and labels are model-written; a lesson that is an id
is that real bullet. The script reports how often the review picks the pair for comparison, and,
with a model, what the model says about it. Verdicts are kept in FOLDER, so a stopped run resumes.
"""

import argparse
import json
import tempfile
from collections import Counter
from pathlib import Path

from scratch import playbook_of

from acegit.models.choose import Models
from acegit.models.options import ModelOptions
from acegit.playbook.bullet import Bullet
from acegit.playbook.snapshot import Snapshot
from acegit.refine.compare import verdicts
from acegit.review.meaning import BulletPair, RelatedBullets, pairs_to_compare

PLAYBOOKS = {
    "appworld": "ace-appworld/appworld_online_trained_playbook.txt",
    "agents": "rules/mcp-python-sdk.AGENTS.md.txt",
}
LAST_PINNED = 8
"""The paper's authors wrote AppWorld's first eight bullets, so those count as pinned."""


def bullets_of(file: Path) -> list[Bullet]:
    with tempfile.TemporaryDirectory() as folder:
        bullets = playbook_of(Path(folder), file.read_text("utf-8")).read().bullets.values()
    first = {f"{number:05}" for number in range(1, LAST_PINNED + 1)}
    return [b._replace(pinned=b.id.rpartition("-")[2] in first) for b in bullets]


def pair_of(case: dict[str, str], bullets: list[Bullet]) -> BulletPair:
    new = next((b for b in bullets if b.id == case["lesson"]), Bullet("new", case["lesson"]))
    name = case["against"]
    return BulletPair(new, next(b for b in bullets if b.id == name or name in b.content))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--keep", type=Path, required=True)
    parser.add_argument("--model")
    parser.add_argument("--base-url")
    parser.add_argument("--small-model", action="store_true")
    options = parser.parse_args()
    lines = Path(__file__).with_name("contradiction_cases.jsonl").read_text("utf-8").splitlines()
    cases = [json.loads(line) for line in lines]
    books = {name: bullets_of(options.data / path) for name, path in PLAYBOOKS.items()}
    pairs = [pair_of(case, books[case["playbook"]]) for case in cases]
    sizes = Counter(case["label"] for case in cases)

    alarms = [False] * len(cases)
    if options.model or options.base_url:
        book = Snapshot("bench")
        choice = ModelOptions(
            options.model, options.base_url, timeout=900, small=options.small_model
        )
        model = Models.choose(choice, book.settings, lambda _: None).of("judge")
        for n, (case, pair) in enumerate(zip(cases, pairs, strict=True)):
            texts = [(pair.other.content, pair.new.content)]
            (verdict,) = verdicts(options.keep, model, book, texts, print)
            alarms[n] = verdict == "contradiction"
            print(f"{n + 1:3} {case['label']:14} {verdict}", flush=True)
        raised = Counter(case["label"] for case, alarm in zip(cases, alarms, strict=True) if alarm)
        for label, size in sizes.items():
            print(f"{label}: the model flags {raised[label]} of {size}")

    for embed in (False, True):
        related = RelatedBullets(options.keep, print, embed=embed)
        picked = flagged = 0
        for case, pair, alarm in zip(cases, pairs, alarms, strict=True):
            if case["label"] == "contradiction":
                chosen = pairs_to_compare([pair.new], books[case["playbook"]], [], related)
                hit = pair.other.content in {one.other.content for one in chosen}
                picked, flagged = picked + hit, flagged + (hit and alarm)
        print(
            f"{'with embeddings' if embed else 'by words'}: of {sizes['contradiction']} "
            f"contradictions, {picked} are picked for comparison and {flagged} flagged"
        )


if __name__ == "__main__":
    main()
