"""ace-framework's side of peers.py, which runs this file with ace-framework's own Python.

python peers_ace.py prepare|default|one-turn FOLDER
"""

import json
import sys
from pathlib import Path

from ace import ACELiteLLM, Sample, SimpleEnvironment, Skillbook
from ace.core.recursive_agent import AgenticConfig
from ace.implementations import SkillManager

MODEL = "openai-chat:scripted"


def prepare(folder: Path) -> None:
    book = Skillbook()
    for text in json.loads((folder / "bullets.json").read_text()):
        # A skill is an issue and an insight. Given only one, it would print that one twice.
        half = len(text) // 2
        book.add_skill("context", text[:half], keywords=["routing"], insight=text[half:])
    book.save_to_file(str(folder / "skillbook.json"))


def learn(folder: Path, one_turn: bool) -> None:
    rows = map(json.loads, (folder / "train.jsonl").read_text().splitlines())
    samples = [Sample(question=row["question"], ground_truth=row["answer"]) for row in rows]
    manager = SkillManager(MODEL, config=AgenticConfig(max_requests=1)) if one_turn else None
    ace = ACELiteLLM(MODEL, skillbook_path=str(folder / "skillbook.json"), skill_manager=manager)
    ace.learn(samples, environment=SimpleEnvironment())
    ace.save(str(folder / "learned.json"))
    print(len(ace.skillbook.skills()))


if __name__ == "__main__":
    mode, folder = sys.argv[1], Path(sys.argv[2])
    prepare(folder) if mode == "prepare" else learn(folder, mode == "one-turn")
