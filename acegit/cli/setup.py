"""The commands that set a repository up and check it. Each imports what it needs when it runs."""

from pathlib import Path

import click

from acegit.cli.common import (
    CliContext,
    note,
    pass_cli,
    say,
)
from acegit.text import counted, printable


@click.command("init")
@click.argument("name", required=False)
@click.option(
    "--example",
    metavar="E",
    help="Start from file-names, tickets, next-song or sql-reports, with its data.",
)
@click.option("--description", default="", help="What the agent does; the roles are told.")
@pass_cli
def init_command(cli: CliContext, name: str | None, example: str | None, description: str) -> None:
    """Create and commit playbooks/NAME, and the repository if there is none."""
    from acegit.store.init import init

    if name and cli.playbook and name != cli.playbook:
        raise click.UsageError(f"this command takes one playbook, not {name} and {cli.playbook}")
    name = name or cli.playbook
    if not name:
        raise click.UsageError("Missing argument 'NAME'.")
    if example and description:
        raise click.UsageError("An example brings its own description.")
    store = init(cli.directory, name, example, description)
    note(f"Created {store.folder} in {store.git.root or store.git.git_dir}")
    arguments = _learn_arguments(store.git.root or cli.directory, store.folder)
    note(f"Next: acegit learn -p {name} {arguments}")


def _learn_arguments(root: Path, folder: str) -> str:
    """Return what `learn` needs for the data and the judge that an example brought."""
    arguments = "DATA"
    for file in sorted(root.glob(f"{folder}/data/*.jsonl")):
        if "test" not in file.name:
            arguments = f"{folder}/data/{file.name}"
            break
    if (root / folder / "judge.py").exists():
        arguments += f' --judge-command "python3 {folder}/judge.py"'
    return arguments


@click.command("check")
@click.option("--staged", is_flag=True, help="Check the index, as a pre-commit hook must.")
@click.option("--rev", metavar="REV", help="Check a branch, tag or commit.")
@pass_cli
def check_command(cli: CliContext, staged: bool, rev: str | None) -> None:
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


@click.group("hooks")
def hooks_command() -> None:
    """Git hooks that run `acegit check`."""


@hooks_command.command()
@pass_cli
def install(cli: CliContext) -> None:
    """Check the playbooks before each commit and each push.

    The hooks go where core.hooksPath says. A hook that is there already is kept, and runs first.
    """
    from acegit.review.hooks import install_hooks
    from acegit.store.git.command import Git

    install_hooks(Git.open(cli.directory), note)
