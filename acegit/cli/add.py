import click

from acegit.cli.common import CliContext, pass_cli, report


@click.command("add")
@click.argument("text")
@click.option("--section", default="", metavar="S", help="Its heading; by default `general`.")
@click.option("--example", default="", metavar="TEXT", help="A short worked case.")
@click.option("--pin", is_flag=True, help="Let no model or rule change it.")
@pass_cli
def command(cli: CliContext, text: str, section: str, example: str, pin: bool) -> None:
    """Add a bullet of your own, in a commit on the current branch. TEXT may be - for stdin."""
    from acegit.refine.curate import add

    report(add(cli.store(), cli.text(text), section, example, pin))
