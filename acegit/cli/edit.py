import click

from acegit.cli.common import CliContext, note, pass_cli, report


@click.command("edit")
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@click.option("--content", metavar="TEXT", help="The new text of one bullet; - is stdin.")
@click.option("--section", metavar="S", help="Move them under this heading.")
@click.option("--example", metavar="TEXT", help='The new example of one bullet; "" removes it.')
@click.option("--pin", is_flag=True, help="Let no model or rule change them.")
@click.option("--unpin", is_flag=True, help="Allow that again.")
@pass_cli
def command(
    cli: CliContext,
    ids: tuple[str, ...],
    content: str | None,
    section: str | None,
    example: str | None,
    pin: bool,
    unpin: bool,
) -> None:
    """Reword, move or pin bullets, in one commit on the current branch.

    A bullet that says something else afterwards starts without votes and without its example.
    """
    from acegit.refine.curate import edit

    if pin and unpin:
        raise click.UsageError("Give --pin or --unpin, not both.")
    content, pinned = content and cli.text(content), pin if pin or unpin else None
    if landed := edit(
        cli.store(), ids, content=content, section=section, example=example, pin=pinned
    ):
        report(landed)
    else:
        note("That changes nothing, so there is no commit.")
