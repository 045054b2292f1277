import time
from dataclasses import asdict

import click

from acegit.cli.common import CliContext, json_option, note, pass_cli, rev_option, say, say_json
from acegit.cli.measuring import command_line, counting
from acegit.cli.options import command_with
from acegit.cli.progress import cost_line, tell
from acegit.cli.url import url_option
from acegit.evaluate.shrink import ShrinkRequest, ShrinkResult, shrink
from acegit.evaluate.tasks import TaskOptions
from acegit.playbook.snapshot import Snapshot
from acegit.serve.production import production_of
from acegit.text import counted, one_line

_MOST_LISTED = 10


@command_with("shrink", tasks=TaskOptions)
@click.argument("data")
@click.option(
    "--branch", metavar="NAME", help="The new branch.  [default: ace/<playbook>/shrink-<commit>]"
)
@click.option(
    "--budget",
    type=click.IntRange(1),
    metavar="TOKENS",
    help="Fit into this many tokens, even if the score falls.",
)
@click.option(
    "--calls",
    type=click.IntRange(1),
    metavar="N",
    help="Stop after attempting N tasks. The next run goes on from there.",
)
@click.option("--dry-run", is_flag=True, help="Only state the cost.")
@rev_option
@url_option
@json_option
@pass_cli
def command(
    cli: CliContext,
    data: str,
    branch: str | None,
    budget: int | None,
    calls: int | None,
    dry_run: bool,
    rev: str,
    url: str | None,
    as_json: bool,
    tasks: TaskOptions,
) -> None:
    """Find a small playbook that scores as well on DATA, and put it on a branch.

    The other bullets are retired, not rejected: they may be learned again. Pinned bullets stay.
    An interrupted run goes on where it stopped.
    """
    began = time.monotonic()
    store = cli.reading(rev)
    book = store.read(rev)
    setup = tasks.setup(store, book, data)
    production = production_of(store, url).worth_in(book)
    asked = ShrinkRequest(branch, budget, calls, dry_run)
    with counting(setup) as trials:
        result = shrink(store, book, setup, trials, asked, production, tell)
    if result is None:
        return
    if as_json:
        sizes = [size._asdict() for size in result.sizes]
        say_json(asdict(result) | {"sizes": sizes, "usage": asdict(result.usage)})
    else:
        say("\n".join(_lines(book, result)))
    note(f"Cost: {cost_line(result.usage, time.monotonic() - began)}")
    if result.branch is None:
        note("Every bullet is needed, so no branch was made.")
        return
    note(f"{counted(len(result.retired), 'bullet')} retired on {result.branch}. Next:")
    for words in (("review", book.commit[:12], result.branch), ("merge", result.branch)):
        note(f"  {command_line(store, book, ('acegit', *words))}")


def _lines(book: Snapshot, result: ShrinkResult) -> list[str]:
    lines = [f"bullets   tokens  score on {counted(result.rows, 'held-out row')}"]
    for size in result.sizes:
        lines.append(f"{size.bullets:>7,}  {size.tokens:>7,}  {size.score:.3f}")
    low, high = result.interval
    lines[-2] += f"  after (95% interval of the change: {low:+.2f} to {high:+.2f})"
    lines[-1] += "  before"
    if result.untouched:
        count = counted(len(result.untouched), "retired bullet")
        lines += ["", f"No row touches {count}. Pin any that is for a rare case:"]
        for bullet_id in result.untouched[:_MOST_LISTED]:
            lines.append(f"  [{bullet_id}] {one_line(book.bullets[bullet_id].content, 80)}")
        if len(result.untouched) > _MOST_LISTED:
            lines.append(f"  and {len(result.untouched) - _MOST_LISTED:,} more, in the review")
    return lines
