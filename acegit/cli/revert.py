import click

from acegit.cli.common import CliContext, note, pass_cli, report


@click.command("revert")
@click.argument("targets", metavar="ID_OR_COMMIT...", nargs=-1, required=True)
@click.option("--reason", default="", help="Why. The Curator is told, and the history keeps it.")
@pass_cli
def command(cli: CliContext, targets: tuple[str, ...], reason: str) -> None:
    """Undo bullets, deltas or commits, also after a squash, an edit or a fold.

    The lessons go to rejected/, and the same texts are not learned again. If one target cannot
    be reverted, none is.
    """
    from acegit.refine.rollback import revert_all

    done, notices = revert_all(cli.store(), targets, reason)
    for landed in done:
        report(landed)
    for notice in notices:
        note(notice)
