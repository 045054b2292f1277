import click

from acegit.cli.common import CliContext, pass_cli, report


@click.command("restore")
@click.argument("bullet_id", metavar="ID")
@pass_cli
def command(cli: CliContext, bullet_id: str) -> None:
    """Bring back a bullet that was rejected, removed or folded, with its votes."""
    from acegit.refine.rollback import restore

    report(restore(cli.store(), bullet_id))
