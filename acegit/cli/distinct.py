import click

from acegit.cli.common import CliContext, note, pass_cli, report


@click.command("distinct")
@click.argument("a", metavar="ID")
@click.argument("b", metavar="ID")
@pass_cli
def command(cli: CliContext, a: str, b: str) -> None:
    """Mark two bullets as distinct, so that refine neither folds them nor lists them as near."""
    from acegit.refine.curate import distinct

    if landed := distinct(cli.store(), a, b):
        report(landed)
    else:
        note("They are marked as distinct already.")
