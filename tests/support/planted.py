"""A scripted Generator that obeys `Send <topic> to <queue>.`, the newest such bullet first."""

import re
from random import Random

from tests.support.classroom import RULE, jsonl, tasks, topic_of


def obedient(noise=0.0):
    """Without a bullet it knows every rule but that for fraud. A prompt always slips alike."""

    def generator(prompt):
        topic = topic_of(prompt)
        told = re.findall(rf"Send {topic} to (\w+)", prompt)
        answer = told[-1] if told else "maple" if topic == "fraud" else RULE[topic]
        # The ids are random, and a test must not be.
        if Random(re.sub(r"\[[\w-]+\]", "", prompt)).random() < noise:
            answer = "oak"
        return {"reasoning": "", "bullet_ids": [], "final_answer": answer}

    return generator


def write_data(repo, each=4):
    file = repo.path.parent / "val.jsonl"
    file.write_text(jsonl(tasks(*list(RULE) * each)))
    return file


def add_all(repo, *texts):
    """In one commit. Returns the ids."""
    repo.apply(*({"type": "ADD", "section": "routing", "content": text} for text in texts))
    ids = {bullet.content: bullet.id for bullet in repo.store.read().bullets.values()}
    return [ids[text] for text in texts]


def fillers(count, start=0):
    return [f"Greet customer {n} by name." for n in range(start, start + count)]
