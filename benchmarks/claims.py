"""The ACE paper's comparisons, on any model. Run the same command again to resume."""

import json
from pathlib import Path
from statistics import fmean

import click
from claims_arms import ARMS, Bench, Journal, Result, open_store
from filelock import FileLock, Timeout

from acegit.cli.options import CommandWithOptions
from acegit.data.read import read_samples
from acegit.data.sample import Sample
from acegit.errors import AcegitError
from acegit.evaluate.harness import Harness
from acegit.evaluate.stats import interval
from acegit.models.choose import Models
from acegit.models.options import ModelOptions
from acegit.playbook.model_settings import ROLES

_WINDOW = 16


@click.command(help=__doc__, cls=CommandWithOptions, takes={"choice": ModelOptions})
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("tasks", nargs=-1, required=True)
@click.option("--out", required=True, type=Path, help="The folder for the state and the results.")
@click.option("--arm", "arms", multiple=True, type=click.Choice(list(ARMS)), help="Default: all.")
@click.option("--epochs", type=click.IntRange(1), default=3, show_default=True, help="For `full`.")
@click.option(
    "--split",
    type=click.Choice(["test", "val"]),
    default="test",
    show_default=True,
    help="What to score on. Tune on val only.",
)
@click.option("--limit", type=click.IntRange(1), help="Only the first N samples of each file.")
def main(data, tasks, out, arms, epochs, split, limit, choice: ModelOptions) -> None:
    try:
        splits = {t: [_samples(data, t, part)[:limit] for part in ("train", split)] for t in tasks}
        for task, (train, test) in splits.items():
            folder = out / task
            folder.mkdir(parents=True, exist_ok=True)
            with FileLock(folder / "lock", timeout=0):
                bench = _bench(folder, choice, train, test, epochs)
                title = f"{task}: {len(train)} train, {len(test)} {split}, {epochs} epochs in full"
                results = {}
                for arm in arms or ARMS:
                    results[arm] = ARMS[arm][1](bench)
                    _publish(folder, f"{title}, {_model(bench)}", results)
                _plot(results, folder / "steps.svg")
            click.echo((folder / "table.md").read_text(encoding="utf-8"))
    except Timeout as error:
        raise click.ClickException(f"another run is using {out}") from error
    except AcegitError as error:
        raise click.ClickException(str(error)) from error


def _samples(folder: Path, task: str, part: str) -> list[Sample]:
    files = [*folder.glob(f"{task}_{part}*"), *folder.glob(f"{task}/data/{part}*")]
    if len(files) != 1:
        raise AcegitError(f"{folder} must hold one file named {task}_{part}*, not {len(files)}")
    samples = read_samples(files[0].read_bytes(), files[0].name)
    if bare := [sample for sample in samples if sample.label is None or sample.output is not None]:
        raise AcegitError(f"{bare[0].place}: every sample must be a task with a label")
    return samples


def _bench(folder: Path, choice: ModelOptions, train, test, epochs: int) -> Bench:
    store = open_store(folder / "repo")
    book = store.read()
    harness = Harness.plain(Models.choose(choice, book.settings, store.git.config), book, train)
    journal = Journal(folder / "journal.jsonl")
    setup = {
        "models": [harness.models.of(role).name for role in ROLES],
        "samples": [[sample.digest for sample in part] for part in (train, test)],
    }
    if "setup" not in journal.rows:
        journal.add("setup", setup)
    elif journal.rows["setup"] != setup:
        raise AcegitError(f"{folder} holds a run on other models or data; name another --out")
    return Bench(store, harness, journal, train, test, epochs)


def _model(bench: Bench) -> str:
    """A server that was not told a model names its own only when it is called."""
    if "model" not in bench.journal.rows:
        bench.journal.add("model", {"name": bench.harness.models.of("generator").name})
    return bench.journal.rows["model"]["name"]


def _publish(folder: Path, title: str, results: dict[str, Result]) -> None:
    lines = [
        title,
        "",
        "| Arm | Score | 95% interval | n | Context tokens | Calls to learn | Calls to score "
        "| Failed steps |",
        "|---|" + "---:|" * 7,
    ]
    figures = {}
    for arm, result in results.items():
        low, high = interval(result.scores)
        row = figures[arm] = {
            "score": fmean(result.scores),
            "interval": [low, high],
            "n": len(result.scores),
            "errors": result.errors,
            "tokens": result.tokens,
            "learning_calls": sum(step["calls"] for step in result.steps),
            "scoring_calls": result.scoring_calls,
            "failed_steps": sum(step["failed"] for step in result.steps),
            "steps": [{key: step[key] for key in ("score", "tokens")} for step in result.steps],
        }
        counts = ("n", "tokens", "learning_calls", "scoring_calls", "failed_steps")
        cells = [ARMS[arm][0], f"{row['score']:.3f}", f"{low:.2f} to {high:.2f}"]
        lines.append(f"| {' | '.join(cells + [f'{row[key]:,}' for key in counts])} |")
    (folder / "table.md").write_text("\n".join(lines) + "\n", encoding="utf-8")
    (folder / "results.json").write_text(json.dumps({"title": title, "arms": figures}))


def _plot(results: dict[str, Result], file: Path) -> None:
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator

    figure = Figure(figsize=(9, 6), layout="constrained")
    size, score = figure.subplots(2, sharex=True)
    for arm, result in results.items():
        style = {"color": f"C{list(ARMS).index(arm)}"}
        if not result.steps:
            size.axhline(result.tokens, label=ARMS[arm][0], linestyle=":", **style)
            score.axhline(fmean(result.scores), linestyle=":", **style)
            continue
        # These two run along the line of `full`: one is its start, the other its sequel.
        style |= {"one-epoch": {"lw": 5, "alpha": 0.4}, "warm-online": {"ls": "--"}}.get(arm, {})
        scores = [step["score"] for step in result.steps]
        steps = range(1, len(scores) + 1)
        recent = [[s for s in scores[max(0, n - _WINDOW) : n] if s is not None] for n in steps]
        size.plot(steps, [step["tokens"] for step in result.steps], label=ARMS[arm][0], **style)
        score.plot(steps, [fmean(some) if some else float("nan") for some in recent], **style)
    size.set(ylabel="context tokens")
    score.set(ylabel=f"score, mean of the last {_WINDOW}", ylim=(-0.03, 1.03))
    score.set_xlabel("samples learned from, each scored before its lesson")
    score.xaxis.set_major_locator(MaxNLocator(integer=True))
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    figure.savefig(file, metadata={"Date": None})


if __name__ == "__main__":
    main()
