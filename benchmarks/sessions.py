"""How many of the corrections in public coding sessions are found, by a model and by wording.

Usage: python benchmarks/sessions.py CLONE ... [--base-url URL [--model NAME] [--small-model]]

The clones are those that sessions_labels.json names, with all their branches. For each log it
holds the git blob and the lines on which the person corrects the agent: says that something it
did, said or proposed is wrong, faulty or unwanted. The labels are model-labelled.

Verdicts are saved as they come, so a run that is stopped goes on where it ended. Messages are asked
about in a fixed random order, so a part of them is a fair sample.
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from scratch import playbook_of

from acegit.data.sessions.log import tool_of
from acegit.data.sessions.read import SessionSample, is_likely, read_log
from acegit.learn.corrections import Corrections
from acegit.models.choose import Models
from acegit.models.options import ModelOptions
from acegit.text import one_line

LABELS = json.loads(Path(__file__).with_name("sessions_labels.json").read_text())


def blob(name: str, clones: list[str]) -> bytes:
    for clone in clones:
        done = subprocess.run(["git", "-C", clone, "cat-file", "blob", name], capture_output=True)
        if not done.returncode:
            return done.stdout
    sys.exit(f"none of these clones has the blob {name}")


def read_messages(clones: list[str]) -> tuple[list[SessionSample], set[str]]:
    """Return the episodes that end in the person's words, and the places of the corrections."""
    episodes = []
    corrections = set()
    for labels in LABELS.values():
        for name, lines in labels.items():
            log = blob(name, clones)
            samples = read_log(log, tool_of(log), name, print)
            episodes += [sample for sample in samples if " and said: " in sample.feedback]
            corrections |= {f"{name}, line {line}" for line in lines}
    return episodes, corrections


def report(title: str, raised: list[SessionSample], corrections: set[str]) -> None:
    places = {sample.place for sample in raised}
    found = len(places & corrections)
    print(f"{title}: found {found} of {len(corrections)}, with {len(places) - found} false")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("clones", nargs="+")
    parser.add_argument("--list", action="store_true", help="print every message, for labelling")
    parser.add_argument("--base-url")
    parser.add_argument("--model")
    parser.add_argument("--small-model", action="store_true")
    parser.add_argument("--seconds", type=float, default=600, help="stop asking after this long")
    parser.add_argument(
        "--saved", type=Path, default=Path(tempfile.gettempdir(), "acegit-sessions")
    )
    given = parser.parse_args()
    episodes, corrections = read_messages(given.clones)
    if given.list:
        for episode in episodes:
            print(f"{episode.place}: {one_line(episode.feedback, 300)}")
    print(f"{len(episodes)} messages in {sum(map(len, LABELS.values()))} sessions")
    report("wording", list(filter(is_likely, episodes)), corrections)
    if not given.base_url:
        return

    with tempfile.TemporaryDirectory() as folder:
        book = playbook_of(Path(folder), "- A first rule.\n").read()
    options = ModelOptions(model=given.model, base_url=given.base_url, small=given.small_model)
    model = Models.choose(options, book.settings, lambda key: None).of("reflector")
    judge = Corrections(book, model, f"{given.model} {given.small_model}", given.saved)
    print("asking about all:", judge.cost([one.follow_up for one in episodes if one.follow_up]))
    random.Random(0).shuffle(episodes)
    end = time.monotonic() + given.seconds
    asked = []
    for episode in episodes:
        if judge.undecided([episode]):
            if time.monotonic() > end:
                break
            judge.ask(episode.follow_up)
        asked.append(episode)
    print(f"asked about {len(asked)} of {len(episodes)} messages")
    # A correction that the reader does not offer to the model counts as missed.
    among = corrections - {episode.place for episode in episodes[len(asked) :]}
    report("wording, on those", list(filter(is_likely, asked)), among)
    report("model, on those", judge.kept(asked), among)


if __name__ == "__main__":
    main()
