import json
import time
from contextlib import closing
from dataclasses import asdict

import click

from acegit.cli.common import CliContext, pass_cli, say, scope_option
from acegit.cli.options import command_with
from acegit.cli.progress import Progress, cost_line, score_line
from acegit.evaluate.run import Outcome
from acegit.evaluate.saved_scores import evaluate_and_save
from acegit.evaluate.stats import interval
from acegit.evaluate.tasks import TaskOptions


@command_with("eval", tasks=TaskOptions)
@click.argument("data")
@click.option("--rev", default="HEAD", metavar="REV", help="Score the playbook as it was there.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with every sample's outcome.")
@scope_option
@pass_cli
def command(cli: CliContext, data: str, rev: str, as_json: bool, tasks: TaskOptions) -> None:
    """Score the playbook on the tasks in DATA.

    Nothing is learned or committed. A crash of your agent is a wrong answer. A failed call to a
    model or a judge is counted apart, and the command exits 1 if more than a fifth fail. The
    score is kept for `acegit report`.
    """
    began = time.monotonic()
    store = cli.store(rev)
    book = store.read(rev)
    setup = tasks.setup(store, book, data)
    harness = setup.harness
    with closing(Progress()) as progress:
        progress.open_bar("scoring", len(setup.samples) * harness.trials)
        result = evaluate_and_save(store, book, setup, progress.scored)
    passes = {}
    if result.trials > 1 and result.passes(any):
        passes[f"pass@{result.trials}"] = result.passes(any)
        passes[f"pass^{result.trials}"] = result.passes(all)
    if as_json:
        fields = {
            "score": result.score,
            "n": result.n,
            "errors": result.errors,
            "crashes": result.crashes,
            "interval": result.interval,
            "trials": result.trials,
            "pass_at_k": result.pass_at_k,
            "pass_hat_k": result.pass_hat_k,
            "pass_intervals": {name: interval(some) for name, some in passes.items()},
            "unlabelled": setup.unlabelled,
            "leaked": result.leaked,
            "scorer": harness.scorer,
            "playbook": book.name,
            "commit": book.commit,
            "usage": asdict(harness.models.usage),
            "samples": [_fields(outcome) for outcome in result.outcomes],
        }
        say(json.dumps(fields, indent=2))
    result.require_score()
    if not as_json:
        say(f"Score   {score_line(result.scores)} at {book.commit[:12]}")
        for name, some in passes.items():
            say(f"{name:<8}{score_line(some)}")
        if result.leaked:
            say(f"Skipped {result.leaked}, which the playbook has as examples")
        if result.crashes:
            say(f"Crashes {result.crashes}, counted as wrong answers")
        if result.errors:
            say(f"Errors  {result.errors}, not counted in the score")
        say(f"Cost    {cost_line(harness.models.usage, time.monotonic() - began)}")


def _fields(outcome: Outcome) -> dict[str, object]:
    attempt = outcome.attempt
    return {
        "place": outcome.sample.place,
        "score": outcome.score,
        "answer": attempt and attempt.answer,
        "label": outcome.sample.label,
        "bullet_ids": attempt.bullet_ids if attempt else [],
        "feedback": outcome.feedback,
        "error": outcome.error,
        "crashed": outcome.crashed,
    }
