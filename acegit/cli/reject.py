import click

from acegit.cli.common import CliContext, note, pass_cli, report


@click.command("reject")
@click.argument("branch")
@click.option("--reason", default="", help="Why. The Curator is told, and the history keeps it.")
@pass_cli
def command(cli: CliContext, branch: str, reason: str) -> None:
    """Turn down BRANCH: its lessons go to rejected/, and are kept out from then on."""
    from acegit.refine.rollback import reject

    if landed := reject(cli.store_for(branch), branch, reason):
        report(landed)
    else:
        note(f"{branch} has nothing left to reject.")
