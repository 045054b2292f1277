"""Can bisect and ablate find one harmful bullet among 100, when the model is noisy?

    python benchmarks/planted.py [--first-seed 2000] [--seeds 20] [--hurt 8] [--same-slips]

The model is scripted and runs in this process, so this measures the statistics and nothing about
any real model. The repository, its 100 commits, the prompts and the two jobs are real.

Half of the tasks can be answered only with one particular bullet, so ten of the innocent bullets
help, as in a learned playbook. The plant spoils `--hurt` tasks, drawn from all of them. On top of
that, one answer in ten is wrong at random: anew at each call, or with `--same-slips` by a hash
of the prompt, as a model at temperature 0 would be.
"""

import argparse
import json
import re
import subprocess
import tempfile
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

from acegit.data.sample import Sample
from acegit.evaluate.ablate import ablate, budget
from acegit.evaluate.bisect import bisect, span
from acegit.evaluate.harness import Harness
from acegit.evaluate.tasks import EvalSetup
from acegit.evaluate.trials import Trials
from acegit.models.base import Reply, Request
from acegit.models.choose import Models
from acegit.playbook.model_settings import ROLES
from acegit.store.store import Store

BULLETS, USEFUL, NOISE = 100, 10, 0.1


@dataclass
class World:
    """The scripted model, with the truth that it acts on."""

    seed: int
    same_slips: bool
    needs: dict[int, str]
    plant: str | None
    hurt: set[int]
    chance: Random
    name: str = "scripted"
    small: bool = False
    embedded: bool = False
    window: int | None = None

    def complete(self, request: Request) -> Reply:
        prompt = "\n".join(message.content for message in request.messages)
        task = int(re.findall(r"Task (\d+)", request.messages[-1].content)[0])
        chance = Random(f"{self.seed}{prompt}") if self.same_slips else self.chance
        knows = task not in self.needs or f"[{self.needs[task]}]" in prompt
        misled = task in self.hurt and f"[{self.plant}]" in prompt
        right = chance.random() >= NOISE and knows and not misled
        answer = {"reasoning": "", "bullet_ids": [], "final_answer": "yes" if right else "no"}
        return Reply(json.dumps(answer))

    def true_effect(self, bullet_id: str, tasks: int) -> float:
        """Averaged over random halves of the playbook."""
        gains = [0.5 if t in self.hurt else 1 for t, i in self.needs.items() if i == bullet_id]
        losses = [0.5 if t in self.needs else 1 for t in self.hurt if bullet_id == self.plant]
        return (1 - NOISE) * (sum(gains) - sum(losses)) / tasks


def history(folder: Path) -> tuple[Store, list[str]]:
    """A first commit, and then one for each bullet."""
    subprocess.run(["git", "init", "-qb", "main", folder], check=True)
    files = [("playbook.yaml", "format: 1\n")]
    files += [(f"bullets/b-{n:03}.yaml", f"content: Rule {n}.\n") for n in range(BULLETS)]
    stream = "".join(
        "commit refs/heads/main\ncommitter bench <bench@example.com> 0 +0000\ndata 3\nAdd\n"
        f"M 100644 inline playbooks/bench/{path}\ndata {len(text)}\n{text}\n"
        for path, text in files
    )
    subprocess.run(["git", "fast-import", "--quiet"], input=stream.encode(), cwd=folder, check=True)
    store = Store.open(folder, None)
    return store, store.git.text("rev-list", "--reverse", "HEAD").split()


def trial(store: Store, commits: list[str], seed: int, hurt: int, options) -> Counter:
    chance = Random(seed)
    book = store.read()
    ids = sorted(book.bullets)
    # The useful bullets are older than the good commit; the plant comes at any time after it.
    needs = {task: ids[task % USEFUL] for task in range(options.samples // 2)}
    plant = chance.choice(ids[USEFUL:]) if hurt else None
    victims = set(chance.sample(range(options.samples), hurt))
    world = World(seed, options.same_slips, needs, plant, victims, chance)
    samples = [Sample(f"Task {n}", "yes") for n in range(options.samples)]
    harness = Harness.plain(Models(dict.fromkeys(ROLES, world)), book, samples)
    setup = EvalSetup(replace(harness, workers=1), samples, "planted")

    searching = Trials(setup.harness, seed=seed + 1)
    verdict = bisect(store, span(store, commits[USEFUL], "HEAD"), setup, searching)
    guilty = commits[ids.index(plant) + 1] if plant else None
    # Given only the two ends, it must find the plant among all 90 changes, as in a squash.
    squashed = Trials(setup.harness, seed=seed + 3)
    inside = bisect(store, [commits[USEFUL], book.commit], setup, squashed)
    weighing = Trials(setup.harness, seed=seed + 2)
    effects = ablate(store, book, setup, budget(book, samples), weighing)
    proven = [effect.id for effect in effects if effect.harmful]
    covered = [e.id for e in effects if e.low <= world.true_effect(e.id, len(samples)) <= e.high]
    return Counter(
        {
            "bisect sees a drop": bool(verdict.fell),
            "bisect names it": verdict.bullets == [plant] and verdict.commit == guilty,
            "bisect accuses another": verdict.commit not in (None, guilty)
            or bool({*verdict.bullets} - {plant}),
            "bisect calls": searching.calls,
            "bisect names it in a squash": inside.bullets == [plant],
            "bisect accuses another in a squash": bool({*inside.bullets} - {plant}),
            "bisect in a squash, calls": squashed.calls,
            "ablate ranks it worst": effects[0].id == plant,
            "ablate proves it": plant in proven,
            "ablate accuses another": bool({*proven} - {plant}),
            "ablate calls": weighing.calls,
            "intervals that hold the truth": len(covered),
            "of the useful bullets'": len({*covered} & {*ids[:USEFUL]}),
        }
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("--first-seed", type=int, default=2000)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--samples", type=int, default=40)
    parser.add_argument("--hurt", type=int, nargs="+", default=[8, 4, 2, 0])
    parser.add_argument("--same-slips", action="store_true")
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    print(
        f"Seeds {seeds[0]} to {seeds[-1]}. Leave-one-out: {(BULLETS + 1) * options.samples} calls"
    )
    with tempfile.TemporaryDirectory() as folder:
        store, commits = history(Path(folder))
        for hurt in options.hurt:
            rows = [trial(store, commits, seed, hurt, options) for seed in seeds]
            print(f"\nThe plant hurts {hurt} of {options.samples} samples")
            for name in rows[0]:
                values = [row[name] for row in rows]
                if name.endswith("calls"):
                    print(f"  {name}: mean {sum(values) / len(rows):.0f}, most {max(values)}")
                else:
                    each = {"intervals": BULLETS, "of": USEFUL}.get(name.split()[0], 1)
                    print(f"  {name}: {sum(values)} of {each * len(rows)}", flush=True)


if __name__ == "__main__":
    main()
