"""`acegit learn`."""

import shlex
from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

import click

from acegit.cli.common import CliContext, json_option, note, pass_cli, say, say_json, scope_option
from acegit.cli.options import GroupedOption, command_with
from acegit.cli.progress import Progress, next_step, summary
from acegit.errors import AcegitError
from acegit.evaluate.tasks import TaskOptions
from acegit.learn.options import LearnOptions
from acegit.learn.start import learn
from acegit.options import RUN
from acegit.store.read import names_in
from acegit.store.store import Store


@command_with("learn", options=LearnOptions, tasks=TaskOptions)
@click.argument("data", nargs=-1)
@click.option(
    "--merge",
    is_flag=True,
    help="Merge and refine at the end, without a review.",
    cls=GroupedOption,
    group=RUN,
)
@click.option(
    "--squash", is_flag=True, help="With --merge: as one commit.", cls=GroupedOption, group=RUN
)
@json_option
@scope_option
@pass_cli
def command(
    cli: CliContext,
    data: tuple[str, ...],
    merge: bool,
    squash: bool,
    as_json: bool,
    options: LearnOptions,
    tasks: TaskOptions,
) -> None:
    """Learn from the tasks or traces in DATA, on a branch.

    DATA is files or folders of JSON Lines, JSON, CSV, TSV or coding agents' session logs. Each
    sample becomes one commit, and nothing is checked out. Run the same command again to resume,
    or to learn what was added to DATA since.
    """
    if squash and not merge:
        raise click.UsageError("--squash needs --merge")
    store = cli.store()
    with closing(Progress(online=options.online)) as progress:
        run = learn(store, data, tasks, options, progress, reviewed=not merge)
    show: Callable[[str], None] = say
    if as_json:
        curve = [point._asdict() for point in run.validation]
        say_json(asdict(run) | {"validation": curve})
        show = note
    if run.dry_run:
        if not as_json:
            say("\n".join(run.dry_run.lines()))
        return
    if run.total == 0:
        if options.shard:
            show("None of the samples falls into shard {}/{}.".format(*options.shard))
        else:
            show("There is nothing to learn from.")
        return
    show(summary(run, online=options.online))
    all_failed = bool(run.failures) and run.learned == 0
    completed = run.stopped in (None, "patience") and not all_failed
    on_current_branch = run.branch == store.git.current_branch()
    if merge and completed and run.to_merge and not on_current_branch:
        show("\n" + _merge(store, run.to_merge, squash))
        on_current_branch = True
    scoped = bool(store.scope or tasks.for_playbook(store.read()).layout.scope)
    show("\n" + next_step(run, _program(cli, store), kept=on_current_branch, scoped=scoped))
    if run.stopped in ("error", "interrupted"):
        raise AcegitError(run.reason)
    if all_failed:
        raise AcegitError("every sample that was tried failed")


def _program(cli: CliContext, store: Store) -> str:
    """Return how a command must begin to reach this playbook from where the user stands."""
    words = ["acegit"]
    if cli.directory != Path():
        words += ["-C", str(cli.directory)]
    if len(names_in(store.git, store.git.resolve("HEAD"))) > 1:
        words += ["-p", store.name]
    return shlex.join(words)


def _merge(store: Store, target: str, squash: bool) -> str:
    from acegit.refine.merge import merge

    merged = merge(store, target, squash=squash, notify=note)
    if merged is None:
        return f"Nothing to merge: {target} is already merged."
    refined = f" {merged.refined.subject}." if merged.refined else ""
    return f"Merged {target} as {merged.commit[:12]}.{refined}"
