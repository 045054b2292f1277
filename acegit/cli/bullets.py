"""The commands that list and change single bullets. Each imports what it needs when it runs."""

import sys
from collections.abc import Mapping, Sequence

import click

from acegit.cli.common import (
    CliContext,
    json_option,
    note,
    pass_cli,
    report,
    rev_option,
    say,
    say_json,
    scope_option,
)
from acegit.errors import DeltaError, InputError
from acegit.playbook.bullet import Entry
from acegit.text import LARGEST_DELTA, one_line

_TERMINAL_WIDTH = 100


@click.command("list")
@rev_option
@click.option("--section", metavar="S", help="Only those under this heading.")
@click.option("--pinned", is_flag=True, help="Only the pinned ones.")
@click.option(
    "--unused", is_flag=True, help="Only those with no vote in the last 100 voting deltas."
)
@click.option("--rejected", is_flag=True, help="List what people turned down instead.")
@json_option
@scope_option
@pass_cli
def list_command(
    cli: CliContext,
    rev: str,
    section: str | None,
    pinned: bool,
    unused: bool,
    rejected: bool,
    as_json: bool,
) -> None:
    """List the bullets with their votes, oldest first."""
    from acegit.playbook.search import filtered

    store = cli.reading(rev)
    book = store.read_with_rejections(rev) if rejected else store.read(rev)
    entries = filtered(book, section=section, pinned=pinned, unused=unused, rejected=rejected)
    if as_json:
        reasons = {}
        if rejected:
            reasons = {entry.id: book.rejected[entry.id].reason for entry in entries}
        _show_json(entries, reasons)
    elif entries:
        _show_table(entries, book.inherited)
    elif section or pinned or unused:
        note("No bullet matches.")
    elif rejected:
        note(f"{store.name} has no rejected bullets yet.")
    else:
        note(f"{store.name} has no bullets yet.")


@click.command("search")
@click.argument("query", nargs=-1, required=True, metavar="QUERY")
@click.option(
    "-n", "--limit", type=click.IntRange(0), default=10, help="How many bullets; 0 is all."
)
@rev_option
@json_option
@scope_option
@pass_cli
def search_command(
    cli: CliContext, query: tuple[str, ...], limit: int, rev: str, as_json: bool
) -> None:
    """Find bullets by their words, best match first."""
    from acegit.playbook.search import search

    book = cli.reading(rev).read(rev)
    found = search(book, " ".join(query), None)
    shown = found[:limit] if limit else found
    if as_json:
        _show_json(shown, {})
    else:
        _show_table(shown, book.inherited)
    if len(shown) < len(found):
        note(f"These are the best {limit} of {len(found)}; `-n 0` shows all.")
    elif not found:
        note("No bullet matches.")


@click.command("add")
@click.argument("text")
@click.option("--section", default="", metavar="S", help="Its heading; by default `general`.")
@click.option("--example", default="", metavar="TEXT", help="A short worked case.")
@click.option("--pin", is_flag=True, help="Let no model or rule change it.")
@scope_option
@pass_cli
def add_command(cli: CliContext, text: str, section: str, example: str, pin: bool) -> None:
    """Add a bullet of your own, in a commit on the current branch. TEXT may be - for stdin."""
    from acegit.refine.curate import add

    report(add(cli.store(), cli.text(text), section, example, pin))


@click.command("fold")
@click.argument("bullet_id", metavar="ID")
@click.option("--into", required=True, metavar="ID", help="The bullet that stays.")
@scope_option
@pass_cli
def fold_command(cli: CliContext, bullet_id: str, into: str) -> None:
    """Fold a bullet into another that says the same, which inherits its votes.

    `acegit restore ID` undoes it.
    """
    from acegit.refine.curate import fold

    report(fold(cli.store(), bullet_id, into))


@click.command("distinct")
@click.argument("a", metavar="ID")
@click.argument("b", metavar="ID")
@scope_option
@pass_cli
def distinct_command(cli: CliContext, a: str, b: str) -> None:
    """Mark two bullets as distinct, so that refine neither folds them nor lists them as near."""
    from acegit.refine.curate import distinct

    landed = distinct(cli.store(), a, b)
    if landed:
        report(landed)
    else:
        note("They are marked as distinct already.")


@click.command("apply")
@click.argument("file")
@scope_option
@pass_cli
def apply_command(cli: CliContext, file: str) -> None:
    """Commit one delta on the current branch.

    FILE is a Curator's reply in JSON, with an optional `reflection` object; - is stdin.
    """
    from acegit.ace.replies import read_delta
    from acegit.files import read_stream, read_text
    from acegit.store.apply import apply

    store = cli.store()
    if file == "-":
        source, text = "stdin", read_stream(sys.stdin.buffer, LARGEST_DELTA, "stdin")
    else:
        source, text = file, read_text(cli.path(file), LARGEST_DELTA)
    try:
        landed, notices = apply(store, read_delta(text, source, alone=True))
    except DeltaError as error:
        raise InputError(source, _line_of(error.bullet_id, text), str(error)) from error
    for notice in notices:
        note(f"note: {notice}")
    if landed:
        report(landed)
    else:
        note("The delta changes nothing, so there is no commit.")


def _show_json(entries: Sequence[Entry], reasons: Mapping[str, str]) -> None:
    rows = []
    for entry in entries:
        row = entry._asdict()
        if entry.id in reasons:
            row["reason"] = reasons[entry.id]
        rows.append(row)
    say_json(rows)


def _show_table(entries: Sequence[Entry], owners: Mapping[str, str]) -> None:
    """Print one line for each bullet. Only on a terminal is a long text cut short."""
    if not entries:
        return
    text_width = _TERMINAL_WIDTH if sys.stdout.isatty() else sys.maxsize
    rows = [("id", "helpful", "harmful", "section", "content")]
    for entry in entries:
        text = one_line(entry.content, text_width)
        if entry.pinned:
            text = f"(pinned) {text}"
        if entry.id in owners:
            text = f"(from {owners[entry.id]}) {text}"
        rows.append((entry.id, str(entry.helpful), str(entry.harmful), entry.section, text))
    id_width = max(len(row[0]) for row in rows)
    section_width = max(len(row[3]) for row in rows)
    lines = []
    for bullet_id, helpful, harmful, section, text in rows:
        votes = f"{helpful:>7}  {harmful:>7}"
        lines.append(f"{bullet_id:{id_width}}  {votes}  {section:{section_width}}  {text}")
    say("\n".join(lines))


def _line_of(bullet_id: str, text: str) -> int | None:
    """Return the number of the first line that names the bullet."""
    if bullet_id:
        for number, line in enumerate(text.lower().split("\n"), 1):
            if bullet_id in line:
                return number
    return None


@click.command("edit")
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@click.option("--content", metavar="TEXT", help="The new text of one bullet; - is stdin.")
@click.option("--section", metavar="S", help="Move them under this heading.")
@click.option("--example", metavar="TEXT", help='The new example of one bullet; "" removes it.')
@click.option("--pin", is_flag=True, help="Let no model or rule change them.")
@click.option("--unpin", is_flag=True, help="Allow that again.")
@scope_option
@pass_cli
def edit_command(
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
