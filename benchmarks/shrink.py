"""Does `shrink` find the 40 needed bullets among 400, when the agent is noisy?

    python benchmarks/shrink.py [--seeds 20] [--blind] [--luck 0.1] [--concurrency 4]

The agent is scripted, so this measures the search and nothing about any real model. The repository
and the command's own code are real. Each of 80 tasks needs one bullet, and one answer in ten is
wrong anyway, by a hash of the prompt, as at temperature 0. The agent cites nothing. With `--blind`,
a task shares no word with its bullet. With `--luck`, a task may also pass without its bullet.
"""

import argparse
import re
import tempfile
from pathlib import Path
from random import Random
from statistics import median

from scratch import playbook_of

from acegit import AcegitError, Playbook, ShrinkResult

BULLETS, NEEDED, ROWS_EACH, NOISE = 400, 40, 2, 0.1


def shrink_once(
    playbook: Playbook, seed: int, arguments: argparse.Namespace
) -> tuple[ShrinkResult | None, set[int]]:
    """Return the result, or None if nothing was retired, and the topics that are needed."""
    topics = Random(seed).sample(range(BULLETS), NEEDED)
    needs = {}
    for topic in topics:
        for _ in range(ROWS_EACH):
            subject = "" if arguments.blind else f" about topic{topic}"
            needs[f"Ticket t{len(needs)}{subject}"] = topic

    def agent(context: str, task: str) -> str:
        # The ids are random, and the result must not be.
        chance = Random(f"{seed} {task} {re.findall('topic[0-9]+', context)}").random()
        if f"topic{needs[task]} " in context:
            return "no" if chance < NOISE else "yes"
        return "yes" if chance < arguments.luck else "no"

    rows = [{"question": task, "answer": "yes"} for task in needs]
    width = arguments.concurrency
    try:
        result = playbook.shrink(rows, agent=agent, branch=f"lean-{seed}", concurrency=width)
    except AcegitError as error:
        print(f"seed {seed}: {error}")
        result = None
    return result, set(topics)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--blind", action="store_true")
    parser.add_argument("--luck", type=float, default=0.0)
    parser.add_argument("--concurrency", type=int, default=1)
    arguments = parser.parse_args()
    text = "".join(f"- Send topic{n} to queue{n}, and say so.\n" for n in range(BULLETS))
    calls, sizes, lossless, met = [], [], 0, 0
    with tempfile.TemporaryDirectory() as folder:
        book = playbook_of(Path(folder), text).read()
        topic_of = {e.id: int(re.findall("[0-9]+", e.content)[0]) for e in book.entries}
        for seed in range(arguments.seeds):
            result, needed = shrink_once(Playbook(folder), seed, arguments)
            if result:
                complete = needed <= {topic_of[i] for i in result.kept}
                calls.append(result.calls)
                sizes.append(len(result.kept))
                lossless += complete
                met += complete and result.calls <= 800 and len(result.kept) <= 50
    print(f"runs: median {median(calls):.0f}, at most {max(calls)}")
    print(f"bullets: median {median(sizes):.0f}, at most {max(sizes)}")
    print(f"of {arguments.seeds} seeds: {lossless} lose no needed bullet, {met} meet every goal")


if __name__ == "__main__":
    main()
