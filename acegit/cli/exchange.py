"""`acegit import` and `acegit export`."""

import sys
from collections import Counter

import click

from acegit.cli.common import CliContext, note, pass_cli, report, rev_option, say, scope_option
from acegit.text import printable


@click.command("import")
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option(
    "--format",
    "form",
    type=click.Choice(["paper", "json", "cheatsheet", "markdown", "lines"]),
    help="Only needed where the content does not show it.",
)
@click.option("--adopt", is_flag=True, help="Also make each rule file an export of the playbook.")
@scope_option
@pass_cli
def import_command(cli: CliContext, files: tuple[str, ...], form: str | None, adopt: bool) -> None:
    """Add the bullets of other tools' playbooks, in one commit for each file.

    FILE is a Markdown rule file such as AGENTS.md, the ACE paper's text, an ace-framework
    skillbook, a Dynamic Cheatsheet, a list of strings, or a folder of such files; - is stdin.
    """
    from acegit.exchange.detect import LARGEST
    from acegit.exchange.run import import_sources, load_sources
    from acegit.exchange.sources import Source
    from acegit.files import read_stream

    store = cli.store()
    paths = [cli.path(file) for file in files if file != "-"]
    sources = load_sources(store, paths, cli.directory, note)
    if "-" in files:
        sources.append(Source("stdin", read_stream(sys.stdin.buffer, LARGEST, "stdin")))
    commits = import_sources(store, sources, form, note, adopt=adopt)
    for commit, change in commits:
        for notice in change.notices:
            note(f"note: {notice}")
        say(f"{commit[:12]} {change.subject}")
        for section, count in Counter(b.section for b in change.bullets.values() if b).items():
            say(printable(f"{count:>6}  {section}"))
    if not commits:
        what = f"{sources[0].name} holds" if len(sources) == 1 else "These files hold"
        note(f"{what} no new bullet, so there is no commit.")


@click.command("export")
@click.option(
    "--format",
    "form",
    type=click.Choice(["paper", "json", "skillbook", "agents"]),
    help="The ACE paper's text, JSON, an ace-framework skillbook, or a block for AGENTS.md.",
)
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    help="Write here instead of stdout. With agents, the rest of the file stays.",
)
@click.option("--take-edits", is_flag=True, help="Take hand edits of a block into the bullets.")
@click.option("--force", is_flag=True, help="Discard hand edits of a block.")
@rev_option
@scope_option
@pass_cli
def export_command(
    cli: CliContext, form: str | None, output: str | None, take_edits: bool, force: bool, rev: str
) -> None:
    """Refresh the exports of playbook.yaml, in a commit of their own.

    With --format, write the playbook in another tool's form instead, and commit nothing.
    """
    from acegit.exchange.export import run_export

    store, path = cli.reading(rev), cli.path(output) if output and output != "-" else None
    done = run_export(
        store, form, path, rev, note, take_edits=take_edits, force=force, on_commit=report
    )
    if path:
        note(f"Wrote {store.name} to {output}.")
    elif form:
        say(done.text, end="")
    elif not done.commit:
        note("The exports are current.")
