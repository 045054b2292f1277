import click

from acegit.cli.common import CliContext, pass_cli, rev_option, say
from acegit.cli.measuring import counting
from acegit.cli.options import command_with
from acegit.cli.progress import tell
from acegit.cli.url import url_option
from acegit.evaluate.report import overview, score_history
from acegit.evaluate.report_page import load_assets, page
from acegit.evaluate.tasks import TaskOptions
from acegit.serve.production import production_of


@command_with("report", tasks=TaskOptions)
@click.option(
    "-o", "--output", metavar="FILE", help="`-` is stdout.  [default: <playbook>-report.html]"
)
@click.option("--data", metavar="DATA", help="First score commits along the history on this.")
@click.option(
    "--points",
    type=click.IntRange(1),
    default=8,
    metavar="N",
    help="With --data: how many commits.  [default: 8]",
)
@rev_option
@url_option
@pass_cli
def command(
    cli: CliContext,
    output: str | None,
    data: str | None,
    points: int,
    rev: str,
    url: str | None,
    tasks: TaskOptions,
) -> None:
    """Write the history, the bullets and what was rejected as one HTML file.

    The page needs no network. It shows the scores and effects that were measured in this clone,
    and what production has shown. Without --data, no model is called.
    """
    store = cli.reading(rev)
    book = store.read(rev)
    assets = load_assets()
    production = production_of(store, url, scores=True)
    if data is not None:
        setup = tasks.setup(store, book, data)
        with counting(setup) as trials:
            score_history(store, book.commit, setup, trials, points, tell)
    html = page(overview(store, book.commit)._replace(production=production), assets)
    if output == "-":
        say(html)
    else:
        path = cli.path(output or f"{store.name}-report.html")
        path.write_bytes(html.encode())
        say(str(path))
