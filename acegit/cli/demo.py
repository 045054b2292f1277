import shlex
from contextlib import closing
from pathlib import Path
from statistics import fmean

import click

from acegit.cli.common import CliContext, note, say, working_folder
from acegit.cli.options import command_with
from acegit.cli.progress import Progress, evaluate_with_bar, score_line, summary
from acegit.errors import AcegitError
from acegit.evaluate.tasks import TaskOptions
from acegit.learn.options import RunPlan
from acegit.learn.run import run as learn
from acegit.models.options import ModelOptions
from acegit.playbook.render import render
from acegit.refine.merge import merge
from acegit.store.init import scratch_playbook

_EXAMPLE = "file-names"


@command_with("demo", choice=ModelOptions)
@click.argument("folder", default="acegit-demo")
def command(folder: str, choice: ModelOptions) -> None:
    """Watch a model learn a method that it cannot guess: how an office names its files.

    It runs init, eval, learn, merge, eval and render, in a new repository in FOLDER (by default
    acegit-demo). If it is interrupted, the same command goes on.
    """
    cli = CliContext(working_folder() / Path(folder).expanduser(), _EXAMPLE)
    store, start = scratch_playbook(cli.directory, _EXAMPLE)
    tasks = TaskOptions(cli.directory, models=choice)
    train, test = (tasks.samples(f"{store.folder}/data/{n}.jsonl") for n in ("train", "test"))
    harness = tasks.harness(store, store.read(), [*train, *test])

    def score(rev: str) -> list[float]:
        result = evaluate_with_bar(harness, store.read(rev), test)
        result.require_score()
        note(f"     {score_line(result.scores)}")
        return result.scores

    note(f"1/3  Scoring the empty playbook on {len(test)} documents that it will not learn from")
    before = score(start)
    note(f"2/3  Learning from {len(train)} other documents; each lesson is a commit")
    with closing(Progress()) as progress:
        run = learn(store, harness, RunPlan(train, f"ace/{_EXAMPLE}/demo"), progress)
    note(summary(run))
    if run.stopped:
        raise AcegitError(run.reason)
    if run.to_merge:
        merge(store, run.to_merge, notify=note)
    note("3/3  Scoring the learned playbook on the same documents as before")
    after = score("HEAD")
    say(f"\n{render(store.read())}")
    say(f"Score: {fmean(before):.2f} with the empty playbook, {fmean(after):.2f} with this one.")
    say(f"\nNext:  cd {shlex.quote(str(cli.directory))}; acegit log; acegit why ID")
