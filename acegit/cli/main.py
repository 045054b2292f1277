"""The `acegit` command: finds a subcommand, and turns errors into messages."""

import atexit
import gc
import os
import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from acegit.errors import AcegitError, UsageError

# Each command's module and summary, by topic. With these, `--help` need not import a command.
_TOPICS = {
    "Start": {
        "demo": ("demo", "Watch a real model learn a method."),
        "init": ("setup", "Create and commit a playbook."),
        "import": ("exchange", "Bring in another tool's playbook."),
    },
    "Learn": {
        "learn": ("learn", "Learn from tasks or traces, on a branch."),
        "eval": ("eval", "Score the playbook at any revision."),
        "apply": ("bullets", "Commit one delta."),
    },
    "Use": {
        "render": ("render", "Print the context for a prompt."),
        "export": ("exchange", "Write the playbook for another tool."),
        "serve": ("serve", "Serve the playbook over HTTP, and learn from feedback."),
        "mcp": ("mcp", "Serve the playbook to coding agents."),
    },
    "Curate": {
        "list": ("bullets", "List the bullets with their votes."),
        "search": ("bullets", "Find bullets by their words."),
        "add": ("bullets", "Add a bullet of your own."),
        "edit": ("bullets", "Reword, move or pin bullets."),
        "fold": ("bullets", "Fold a bullet into another that says the same."),
        "distinct": ("bullets", "Mark two bullets as never to be folded."),
        "scopes": ("scopes", "List the customers that have lessons, or remove one."),
    },
    "Grow and refine": {
        "branches": ("history", "List the run branches that were never merged."),
        "merge": ("merge", "Merge a branch, then refine."),
        "refine": ("refine", "Fold duplicates, remove harm, hold the budget."),
        "shrink": ("shrink", "Retire the bullets that the score does not need."),
        "compact": ("history", "Pack old ledger records into one file."),
    },
    "Roll back": {
        "revert": ("history", "Undo bullets or commits, and keep them out."),
        "reject": ("history", "Turn down a branch's lessons."),
        "restore": ("history", "Bring a bullet back."),
    },
    "Explain": {
        "why": ("why", "Show where a bullet came from."),
        "log": ("history", "Show the history in bullets and votes."),
        "diff": ("history", "Compare two revisions in bullets and votes."),
        "check": ("setup", "Name every broken file."),
    },
    "Measure": {
        "bisect": ("bisect", "Find the commit and the bullets that made the score fall."),
        "ablate": ("ablate", "Measure each bullet's effect on the score."),
        "report": ("report", "Write the history and the bullets as one HTML page."),
    },
    "Review": {
        "review": ("review", "Write the review of a change, in Markdown."),
        "propose": ("review", "Push a branch and open its pull request."),
        "rollout": ("rollout", "Try a branch on a share of the real traffic."),
        "revise": ("review", "Change a bullet as a comment asks."),
        "hooks": ("setup", "Install the git hooks."),
        "ci": ("ci", "Write the CI workflows."),
    },
}
# The key in `Context.meta` that --help-all sets.
SHOW_ALL = "acegit.show_all"
_MAIN = ("init", "learn", "review", "merge", "render", "revert")


def _all_commands() -> dict[str, tuple[str, str]]:
    commands = {}
    for topic in _TOPICS.values():
        commands.update(topic)
    return commands


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_all_commands())

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        commands = _all_commands()
        if cmd_name not in commands:
            return None
        module, _ = commands[cmd_name]
        for value in vars(import_module(f"acegit.cli.{module}")).values():
            if isinstance(value, click.Command) and value.name == cmd_name:
                return value
        raise LookupError(f"acegit.cli.{module} has no command {cmd_name}")

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # Imports and a large playbook make millions of objects and no garbage.
        gc.set_threshold(100_000, 20, 20)
        # Python's last search for garbage would walk through them, and all of openai's classes.
        atexit.register(gc.freeze)
        words = list(args)
        rest = super().parse_args(ctx, args)
        # Imported here because --help and --version have ended the program by now.
        from acegit.cli.arguments import check_arguments

        check_arguments(ctx, words)
        return rest

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        self.format_commands(ctx, formatter)
        click.Command.format_options(self, ctx, formatter)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        if ctx.meta.get(SHOW_ALL):
            for title, topic in _TOPICS.items():
                rows = [(name.ljust(8), summary) for name, (_, summary) in topic.items()]
                with formatter.section(title):
                    formatter.write_dl(rows)
            return
        summaries = {name: summary for name, (_, summary) in _all_commands().items()}
        with formatter.section("Main commands"):
            formatter.write_dl([(name, summaries[name]) for name in _MAIN])
        with formatter.section("More commands"):
            formatter.write_text(", ".join(name for name in summaries if name not in _MAIN))

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except UsageError as error:
            raise click.UsageError(str(error)) from error
        except AcegitError as error:
            problem = str(error)
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            ctx.exit(1)
        except OSError as error:
            problem = f"{error.filename}: {error.strerror}" if error.filename else str(error)
        from acegit.cli.common import note

        note(f"error: {problem}")
        raise click.exceptions.Exit(1)


def help_all_option(help: str) -> Callable[[Any], Any]:
    """Return a decorator that adds --help-all, which prints the help with nothing left out."""

    def show(ctx: click.Context, _: click.Parameter, asked: bool) -> None:
        if asked:
            ctx.meta[SHOW_ALL] = True
            click.echo(ctx.get_help())
            ctx.exit()

    return click.option(
        "--help-all", is_flag=True, is_eager=True, expose_value=False, callback=show, help=help
    )


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.option(
    "-C",
    "directory",
    multiple=True,
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    help="Run as if started in DIR.",
)
@click.option(
    "-p", "--playbook", multiple=True, metavar="NAME", help="The playbook, if there are several."
)
@help_all_option("Describe every command and exit.")
@click.version_option(package_name="acegit", prog_name="acegit")
def main(directory: tuple[Path, ...], playbook: tuple[str, ...]) -> None:
    """A playbook that an LLM agent learns from experience, kept in git."""
