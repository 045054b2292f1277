"""With a real model: how far does a learned playbook shrink, and does it need ids and counters?

    python benchmarks/shrink_model.py REPO CHOOSE TEST --out FOLDER [--model M] [--base-url URL]

REPO has one learned playbook, and is not changed. `shrink` runs on the data CHOOSE. Then TEST
scores the whole playbook, the small one, and the whole one without ids and counters. For that last
question the Generator must not cite, so the playbook needs `small_model: true`, or pass `--agent`.
The same command again goes on where it stopped.
"""

import argparse
import json
import subprocess
from pathlib import Path

from acegit import Evaluation, Playbook
from acegit.evaluate.stats import paired_interval
from acegit.text import count_tokens

_ID_AND_COUNTERS = "[{{ bullet.id }}] helpful={{ bullet.helpful }} harmful={{ bullet.harmful }} ::"


def git(folder: Path, *words: str) -> str:
    identity = ("-c", "user.name=bench", "-c", "user.email=bench@example.com")
    done = subprocess.run(["git", *identity, *words], cwd=folder, capture_output=True, check=True)
    return done.stdout.decode()


def commit_plain_template(clone: Path) -> None:
    """Make the branch `plain`, whose context has no ids and no counters."""
    (template,) = clone.glob("playbooks/*/templates/context.j2")
    text = template.read_text(encoding="utf-8")
    if _ID_AND_COUNTERS not in text:
        raise SystemExit(f"{template} does not print ids and counters as the usual one does")
    git(clone, "switch", "--quiet", "--create", "plain")
    template.write_text(text.replace(_ID_AND_COUNTERS, "-"), encoding="utf-8")
    git(clone, "commit", "--quiet", "--all", "--message", "Leave out ids and counters")
    git(clone, "switch", "--quiet", "-")


def scores_by_task(evaluation: Evaluation) -> dict[str, float]:
    return {one.sample.digest: one.score for one in evaluation.outcomes if one.score is not None}


def measure(repo: Path, choose: Path, test: Path, out: Path, **model: object) -> dict[str, dict]:
    """Return each arm's tokens, its score, and the interval of its change from the whole."""
    clone = out / "clone"
    if not clone.exists():
        out.mkdir(parents=True, exist_ok=True)
        git(out, "clone", "--quiet", str(repo.resolve()), "clone")
        git(clone, "config", "user.name", "bench")
        git(clone, "config", "user.email", "bench@example.com")
    if not git(clone, "branch", "--list", "plain"):
        commit_plain_template(clone)
    playbook = Playbook(clone)
    if not git(clone, "branch", "--list", "lean"):
        shrunk = playbook.shrink(choose, branch="lean", **model)
        if shrunk.branch is None:
            git(clone, "branch", "lean")
    revisions = {"whole": "HEAD", "shrunk": "lean", "without ids and counters": "plain"}
    scores = {}
    for arm, rev in revisions.items():
        scores[arm] = scores_by_task(playbook.evaluate(test, rev=rev, cache=out / "cache", **model))
    tasks = sorted(set.intersection(*map(set, scores.values())))
    results = {}
    for arm, rev in revisions.items():
        changes = [scores[arm][task] - scores["whole"][task] for task in tasks]
        results[arm] = {
            "tokens": count_tokens(Playbook(clone, rev=rev).render()),
            "score": sum(scores[arm][task] for task in tasks) / len(tasks),
            "change": paired_interval(changes),
            "n": len(tasks),
        }
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name in ("repo", "choose", "test"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--out", type=Path, required=True)
    for name in ("--model", "--base-url", "--agent", "--judge"):
        parser.add_argument(name)
    print(json.dumps(measure(**vars(parser.parse_args())), indent=2))


if __name__ == "__main__":
    main()
