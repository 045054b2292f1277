import click

from acegit.cli.common import CliContext, pass_cli, report


@click.command("fold")
@click.argument("bullet_id", metavar="ID")
@click.option("--into", required=True, metavar="ID", help="The bullet that stays.")
@pass_cli
def command(cli: CliContext, bullet_id: str, into: str) -> None:
    """Fold a bullet into another that says the same, which inherits its votes.

    `acegit restore ID` undoes it.
    """
    from acegit.refine.curate import fold

    report(fold(cli.store(), bullet_id, into))
