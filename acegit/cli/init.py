import click

from acegit.cli.common import CliContext, note, pass_cli


@click.command("init")
@click.argument("name", required=False)
@click.option(
    "--example",
    metavar="E",
    help="Start from file-names, tickets, next-song or sql-reports, with its data.",
)
@click.option("--description", default="", help="What the agent does; the roles are told.")
@pass_cli
def command(cli: CliContext, name: str | None, example: str | None, description: str) -> None:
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
    found = sorted((store.git.root or cli.directory).glob(f"{store.folder}/data/*.jsonl"))
    data = next((f"{store.folder}/data/{f.name}" for f in found if "test" not in f.name), "DATA")
    has_judge = found and (found[0].parent.parent / "judge.py").exists()
    judge = f' --judge-command "python3 {store.folder}/judge.py"' if has_judge else ""
    note(f"Next: acegit learn -p {name} {data}{judge}")
