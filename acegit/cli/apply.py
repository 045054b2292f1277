import sys

import click

from acegit.cli.common import CliContext, note, pass_cli, report


@click.command("apply")
@click.argument("file")
@pass_cli
def command(cli: CliContext, file: str) -> None:
    """Commit one delta on the current branch.

    FILE is a Curator's reply in JSON, with an optional `reflection` object; - is stdin.
    """
    from acegit.ace.replies import read_delta
    from acegit.errors import DeltaError, InputError
    from acegit.files import read_stream, read_text
    from acegit.store.apply import apply
    from acegit.text import LARGEST_DELTA

    store = cli.store()
    if file == "-":
        source, text = "stdin", read_stream(sys.stdin.buffer, LARGEST_DELTA, "stdin")
    else:
        source, text = file, read_text(cli.path(file), LARGEST_DELTA)
    try:
        landed, notices = apply(store, read_delta(text, source, alone=True))
    except DeltaError as error:
        found = text.lower().find(error.bullet_id) if error.bullet_id else -1
        line = text.lower().count("\n", 0, found) + 1 if found >= 0 else None
        raise InputError(source, line, str(error)) from error
    for notice in notices:
        note(f"note: {notice}")
    if landed:
        report(landed)
    else:
        note("The delta changes nothing, so there is no commit.")
