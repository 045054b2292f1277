"""`acegit scopes`."""

import click

from acegit.cli.common import CliContext, json_option, note, pass_cli, rev_option, say, say_json
from acegit.cli.url import url_option
from acegit.store.git.command import Git
from acegit.store.read import names_in
from acegit.store.scopes import label, scopes_at
from acegit.store.store import Store
from acegit.text import counted


@click.group("scopes")
def command() -> None:
    """The customers or tenants that have lessons of their own."""


@command.command("list")
@rev_option
@json_option
@pass_cli
def list_command(cli: CliContext, rev: str, as_json: bool) -> None:
    """List the playbook's scopes, each with its folder."""
    store = cli.store(rev)
    scopes = scopes_at(store, store.git.resolve(rev))
    if as_json:
        say_json([{"name": scope.name, "folder": store.scoped(scope).folder} for scope in scopes])
        return
    for scope in scopes:
        say(f"{store.scoped(scope).folder}  {label(scope)}")
    if not scopes:
        note(f"{store.name} has no scopes yet.")


@command.command("remove")
@click.argument("name")
@url_option
@pass_cli
def remove_command(cli: CliContext, name: str, url: str | None) -> None:
    """Remove a customer: delete the scope NAME, and keep it from being learned again.

    It is removed from every playbook, unless -p names one. Git's history still holds its lessons.
    Its episodes are erased too: those in this clone, and with --url those of the service.
    """
    from acegit.serve.forget import remove_scope

    git = Git.open(cli.directory)
    stores = [Store(git, one) for one in names_in(git, git.resolve("HEAD"))]
    if cli.playbook or not stores:
        stores = [cli.store()]
    done = remove_scope(stores, name, url)
    if done.commit:
        say(f"{done.commit[:12]} Removed the scope from {', '.join(done.playbooks)}")
    else:
        note("That scope is removed already.")
    if done.episodes:
        say(f"Erased {counted(done.episodes, 'episode')}")
    if done.branches:
        holders = f"{counted(len(done.branches), 'unmerged ref')}: {', '.join(done.branches)}"
        note(f"note: its lessons are also on {holders}. No merge will serve them.")
