import click

from acegit.cli.common import CliContext, note, pass_cli, say
from acegit.text import counted, printable


@click.command("check")
@click.option("--staged", is_flag=True, help="Check the index, as a pre-commit hook must.")
@click.option("--rev", metavar="REV", help="Check a branch, tag or commit.")
@pass_cli
def command(cli: CliContext, staged: bool, rev: str | None) -> None:
    """Name every broken file with its line; exit 1 if there is one.

    It checks the work tree, and every playbook unless -p names one.
    """
    from acegit.review.check import check, tree_to_check
    from acegit.store.git.command import Git

    if staged and rev:
        raise click.UsageError("Give --staged or --rev, not both.")
    git = Git.open(cli.directory)
    tree = git.resolve(rev) if rev else tree_to_check(git, staged=staged)
    findings = check(git, tree, cli.playbook)
    for warning in findings.warnings:
        note(f"warning: {warning}")
    for error in findings.errors:
        note(f"error: {error}")
    if findings.errors:
        raise click.exceptions.Exit(1)
    for name, count in findings.bullets.items():
        say(printable(f"{name}: ok, {counted(count, 'bullet')}"))
    if not findings.bullets:
        note("There is no playbook to check.")
