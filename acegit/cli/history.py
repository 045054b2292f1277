"""The commands that show and undo history. Each imports what it needs when it runs."""

from typing import TYPE_CHECKING

import click

from acegit.cli import differences
from acegit.cli.common import (
    CliContext,
    colour,
    json_option,
    note,
    pass_cli,
    report,
    rev_option,
    say,
    say_json,
    say_lines,
    scope_option,
)
from acegit.text import counted, one_line

if TYPE_CHECKING:
    from acegit.playbook.diff import Difference
    from acegit.store.history import Commit

_MOST_LINES = 12


@click.command("log")
@rev_option
@click.option("-n", "most", type=click.IntRange(0), default=50, help="How many commits; 0 is all.")
@json_option
@scope_option
@pass_cli
def log_command(cli: CliContext, rev: str, most: int, as_json: bool) -> None:
    """Show the playbook's commits, newest first, with what each did to bullets and votes."""
    from acegit.store.log import log

    store = cli.reading(rev)
    # One more than is shown, to tell whether there are older commits.
    entries = log(store, rev, most + 1 if most else -1)
    shown = entries[:most] if most else entries
    if as_json:
        say_json([_commit_json(commit, found) for commit, found in shown])
    else:
        for commit, found in shown:
            _show_commit(commit, found)
    if len(entries) > len(shown):
        note(f"These are the newest {most}; `-n 0` shows all.")


def _commit_json(commit: "Commit", found: "Difference | None") -> dict[str, object]:
    return {
        "commit": commit.id,
        "time": commit.time[:19] + "Z",
        "author": commit.author,
        "subject": commit.subject,
        "reasoning": commit.reasoning,
        "changes": None if found is None else differences.as_json(found),
    }


def _show_commit(commit: "Commit", found: "Difference | None") -> None:
    short_id = colour(commit.id[:12], "yellow")
    title = f"{short_id} {commit.time[:10]} {one_line(commit.subject, 100)}"
    lines = differences.lines(found, 80) if found else []
    if len(lines) > _MOST_LINES:
        lines = [*lines[:_MOST_LINES], f"... and {len(lines) - _MOST_LINES} more"]
    say_lines([title, *(f"  {line}" for line in lines)])


@click.command("diff")
@click.argument("a")
@click.argument("b", default="HEAD")
@json_option
@scope_option
@pass_cli
def diff_command(cli: CliContext, a: str, b: str, as_json: bool) -> None:
    """Show what changed from revision A to B (by default HEAD), in bullets and votes."""
    from acegit.store.explain import diff_revisions
    from acegit.store.scopes import changed_keys

    store = cli.reading(b)
    found = diff_revisions(store, a, b)
    scopes = changed_keys(store, store.git.resolve(a), store.git.resolve(b))
    if scopes and not store.scope:
        note(f"note: the revisions differ in {counted(len(scopes), 'scope')}; --scope shows one")
    if as_json:
        say_json(differences.as_json(found))
    elif found:
        say_lines(differences.lines(found))
    else:
        note("No difference.")


@click.command("branches")
@json_option
@pass_cli
def branches_command(cli: CliContext, as_json: bool) -> None:
    """List the run branches, local and remote, that were neither merged nor rejected."""
    from acegit.store.branches import unmerged

    found = unmerged(cli.store())
    if as_json:
        say_json([branch._asdict() for branch in found])
        return
    for run in found:
        say(f"{run.branch}  {run.time[:10]}  deltas: {run.deltas}, new bullets: {run.bullets}")
    if found:
        note("Next: acegit merge BRANCH, or acegit reject BRANCH")
    else:
        note("No run is waiting.")


@click.command("revert")
@click.argument("targets", metavar="ID_OR_COMMIT...", nargs=-1, required=True)
@click.option("--reason", default="", help="Why. The Curator is told, and the history keeps it.")
@scope_option
@pass_cli
def revert_command(cli: CliContext, targets: tuple[str, ...], reason: str) -> None:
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


@click.command("reject")
@click.argument("branch")
@click.option("--reason", default="", help="Why. The Curator is told, and the history keeps it.")
@pass_cli
def reject_command(cli: CliContext, branch: str, reason: str) -> None:
    """Turn down BRANCH: its lessons go to rejected/, and are kept out from then on."""
    from acegit.refine.rollback import reject

    done = reject(cli.store_for(branch), branch, reason)
    for landed in done:
        report(landed)
    if not done:
        note(f"{branch} has nothing left to reject.")


@click.command("restore")
@click.argument("bullet_id", metavar="ID")
@scope_option
@pass_cli
def restore_command(cli: CliContext, bullet_id: str) -> None:
    """Bring back a bullet that was rejected, removed or folded, with its votes."""
    from acegit.refine.rollback import restore

    report(restore(cli.store(), bullet_id))


@click.command("compact")
@click.option(
    "--keep",
    type=click.IntRange(0),
    default=20,
    show_default=True,
    help="How many of the newest records stay loose.",
)
@scope_option
@pass_cli
def compact_command(cli: CliContext, keep: int) -> None:
    """Pack old ledger records into one file.

    No count changes. A packed delta can be undone by `acegit revert`, but not by `git revert`.
    """
    from acegit.store.compact import compact

    landed = compact(cli.store(), keep)
    if landed:
        report(landed)
    else:
        note(f"Nothing to pack: the newest {keep} records stay loose (see --keep).")
