"""`acegit mcp`."""

from importlib.util import find_spec

import click

from acegit.cli.common import CliContext, note, pass_cli, scope_option
from acegit.cli.options import command_with
from acegit.errors import AcegitError
from acegit.models.options import ModelOptions


@command_with("mcp", choice=ModelOptions)
@click.option("--rev", default="HEAD", metavar="REV", help="The branch or tag to serve.")
@click.option("--learn", is_flag=True, help="Learn from the reported outcomes, with a model.")
@scope_option
@pass_cli
def command(cli: CliContext, rev: str, learn: bool, choice: ModelOptions) -> None:
    """Serve the playbook to agents, over MCP on stdin and stdout.

    Their votes and lessons go to a branch for review. No model is called without --learn.
    With --scope, the agent reads and teaches that scope, and cannot ask for another.
    """
    if choice != ModelOptions() and not learn:
        raise click.UsageError("the options that choose a model need --learn")
    if find_spec("mcp") is None:
        raise AcegitError(
            'this command needs the MCP SDK: in acegit\'s source folder, pip install ".[mcp]"'
        )
    from acegit.serve.mcp import build

    store, wake = cli.store(rev), None
    if learn:
        from acegit.serve.clone import clone_worker

        wake = clone_worker(cli.store(rev).shared, rev, choice, note, note).wake
        wake()
    build(store, rev, note, wake).run("stdio")
