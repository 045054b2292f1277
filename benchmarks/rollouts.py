"""How often is a rollout's verdict false, and how soon does it find a real harm?

    python benchmarks/rollouts.py {same,uneven,worse,feedback,bullets} [--runs N]

The traffic is simulated, so this measures the statistics and nothing about any model. Assignment,
withholding and the verdict are acegit's own code. A rollout is looked at after every episode.
"""

import argparse
from collections import Counter, defaultdict
from dataclasses import dataclass
from random import Random
from statistics import median, quantiles

from acegit.playbook.bullet import Entry
from acegit.rollout.assign import gets_branch, unit_of, withheld
from acegit.rollout.sequence import Moments
from acegit.rollout.verdict import Tally, compare
from acegit.rollout.worth import BulletTallies, worth_of


@dataclass(frozen=True)
class Arm:
    success: float = 0.7
    praise: float = 1.0
    """The chance that a success is rated."""
    complaint: float = 1.0
    praise_delay: int = 0
    """How many episodes later a success is rated."""


@dataclass(frozen=True)
class Traffic:
    base: Arm
    branch: Arm
    share: float = 0.5
    episodes: int = 2_000
    users: int = 0
    """If set, episodes come from so many users, who differ in activity and in temper."""


def rollout(traffic: Traffic, seed: int) -> tuple[set[str], int | None]:
    """Return all that was ever said of it, and the rated episodes until it was withdrawn."""
    chance = Random(seed)
    tallies = {True: Tally(), False: Tally()}
    units: dict[str, tuple[int, int, int]] = {}
    due = defaultdict(list)
    said: set[str] = set()

    def count(unit: str, on_branch: bool, *more: int) -> None:
        old = units.get(unit, (0, 0, 0))
        if unit in units:
            tallies[on_branch] -= Tally.of_unit(*old)
        units[unit] = old[0] + more[0], old[1] + more[1], old[2] + more[2]
        tallies[on_branch] += Tally.of_unit(*units[unit])

    for episode in range(traffic.episodes):
        user = int(traffic.users * chance.random() ** 3) + 1 if traffic.users else 0
        unit = unit_of(str(episode), str(user) if user else None)
        on_branch = gets_branch(str(seed), traffic.share, unit)
        arm = traffic.branch if on_branch else traffic.base
        temper = (0.25 if user % 2 else -0.25) if user else 0
        passed = chance.random() < arm.success + temper
        rated = chance.random() < (arm.praise if passed else arm.complaint)
        if rated and passed and arm.praise_delay:
            due[episode + arm.praise_delay].append((unit, on_branch))
            rated = False
        count(unit, on_branch, 1, rated, rated and passed)
        for late in due.pop(episode, ()):
            count(*late, 0, 1, 1)
        finding = compare(tallies[True], tallies[False])
        said.add(finding.verdict)
        if finding.answers_differ:
            said.add("answers differ")
        if finding.looks_worse:
            return said | {"withdrawn"}, tallies[True].rated + tallies[False].rated
    return said, None


def report(name: str, traffic: Traffic, runs: int) -> None:
    results = [rollout(traffic, seed) for seed in range(runs)]
    seen = Counter(word for said, _ in results for word in said)
    words = ("better", "worse", "withdrawn", "answers differ")
    line = ", ".join(f"{word} {seen[word] / runs:.1%}" for word in words)
    if seen["withdrawn"] > runs / 2:
        needed = median(float("inf") if rated is None else rated for _, rated in results)
        line += f"; withdrawn after a median of {needed:.0f} rated episodes"
    print(f"{name} ({runs:,} runs of {traffic.episodes:,} episodes): {line}", flush=True)


def harmful_bullet(seed: int, share: float, most: int) -> tuple[int | None, bool]:
    """Return the rated episodes until the bullet is named, and whether an innocent one ever is.

    With the harmful bullet 55% of episodes succeed, and without it 70%. Five others each add two
    points. The run goes on for half as long again, as the revert waits for its review.
    """
    chance = Random(seed)
    entries = [Entry(f"b{n}", "", "", 0, 0, False) for n in range(50)]
    helpful = {f"b{n}" for n in range(1, 6)}
    everything = Counter()
    without = {entry.id: Counter() for entry in entries}
    named, accused = None, False
    for episode in range(1, most + 1):
        left_out = withheld(f"{seed} {episode}", entries, share)
        success = (0.7 if "b0" in left_out else 0.55) - 0.02 * len(helpful & left_out)
        passed = chance.random() < success
        for counts in (everything, *(without[i] for i in left_out)):
            counts[passed] += 1
        if episode % 50:
            continue
        tallies = {i: BulletTallies(_tally(everything - c), _tally(c)) for i, c in without.items()}
        harmful = {i for i, worth in worth_of(tallies).items() if worth.verdict == "worse"}
        accused |= bool(harmful - {"b0"})
        if "b0" in harmful and named is None:
            named = episode
        if named and episode >= 1.5 * named:
            break
    return named, accused


def _tally(counts: Counter) -> Tally:
    return Tally.of_episodes(counts.total(), Moments(counts.total(), counts[True], counts[True]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("test", choices=["same", "uneven", "worse", "feedback", "bullets"])
    parser.add_argument("--runs", type=int)
    arguments = parser.parse_args()
    some = Arm(praise=0.3, complaint=0.3)
    tests = {
        "same": {"no difference": Traffic(Arm(), Arm())},
        "uneven": {
            "no difference, 5% share, 97% success": Traffic(Arm(0.97), Arm(0.97), share=0.05),
            "no difference, 200 unequal users": Traffic(some, some, users=200),
        },
        "worse": {
            "70% to 55%, all rated": Traffic(Arm(), Arm(0.55)),
            "70% to 55%, 30% rated": Traffic(some, Arm(0.55, 0.3, 0.3), episodes=6_000),
        },
        "feedback": {
            "half the complaints": Traffic(some, Arm(0.7, 0.3, 0.15), episodes=4_000),
            "twice the complaints": Traffic(some, Arm(0.7, 0.3, 0.6), episodes=4_000),
            "praise comes late": Traffic(Arm(), Arm(praise_delay=500)),
        },
    }
    for name, traffic in tests.get(arguments.test, {}).items():
        report(name, traffic, arguments.runs or (1_000 if arguments.test == "same" else 200))
    if arguments.test == "bullets":
        runs = arguments.runs or 100
        for share in (0.05, 0.1):
            results = [harmful_bullet(seed, share, 20_000) for seed in range(runs)]
            needed = [named for named, _ in results if named]
            print(
                f"withholding {share:.0%}: named in {len(needed)} of {runs} runs, after a median "
                f"of {median(needed):,.0f} rated episodes, and in 95% of them within "
                f"{quantiles(needed, n=20)[-1]:,.0f}; "
                f"an innocent one in {sum(accused for _, accused in results)}"
            )


if __name__ == "__main__":
    main()
