"""What every command shares: where it runs, and how it prints."""

import contextlib
import functools
import json
import os
import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from acegit.errors import AcegitError
from acegit.text import LARGEST_PLAYBOOK_FILE, one_line, printable

if TYPE_CHECKING:
    from acegit.store.store import Committed, Store


@dataclass(frozen=True)
class CliContext:
    """Where a command runs: the folder of -C, the playbook of -p, and the scope of --scope."""

    directory: Path
    playbook: str | None
    scope: str | None = None

    def store(self, rev: str = "HEAD") -> "Store":
        from acegit.store.store import Store

        return Store.open(self.directory, self.playbook, rev).scoped(self.scope)

    def store_for(self, branch: str) -> "Store":
        """Open the playbook that a run's branch is named after, unless -p names one."""
        run = re.fullmatch(r"(?:[^/]+/)?ace/([^/]+)/.+", branch)
        with contextlib.suppress(AcegitError):
            if run and self.playbook is None:
                return CliContext(self.directory, run[1]).store()
        return self.store()

    def reading(self, rev: str) -> "Store":
        """Open the playbook to show it, with a note if the work tree differs from HEAD."""
        store = self.store(rev)
        if rev == "HEAD" and store.uncommitted():
            note(f"note: {store.folder} has uncommitted changes in the work tree; showing HEAD")
        if store.scope and store.key not in store.reader.scopes_at(rev):
            note(f"note: the scope {one_line(store.scope.name, 80)!r} has no lessons of its own")
        return store

    def path(self, given: str | Path) -> Path:
        return self.directory / Path(given).expanduser()

    def text(self, given: str) -> str:
        """Return a text from the command line, or for `-` from stdin."""
        from acegit.files import read_stream

        if given != "-":
            return given
        return read_stream(sys.stdin.buffer, LARGEST_PLAYBOOK_FILE, "stdin")


def working_folder() -> Path:
    """Return the folder that -C names. As in git, each further -C starts from the one before."""
    return Path(*click.get_current_context().find_root().params["directory"])


def named_playbooks(after_command: Sequence[str]) -> list[str]:
    """Return the playbooks that -p names, before or after the command, each once."""
    before_command = click.get_current_context().find_root().params["playbook"]
    return list(dict.fromkeys([*before_command, *after_command]))


def pass_cli(function: Callable[..., None]) -> Callable[..., None]:
    """Add -p to a command that works on one playbook, and pass it a `CliContext`."""

    @functools.wraps(function)
    def run(playbook: tuple[str, ...], **options: Any) -> None:
        names = named_playbooks(playbook)
        if len(names) > 1:
            raise click.UsageError(f"this command takes one playbook, not {' and '.join(names)}")
        name = names[0] if names else None
        scope = options.pop("scope", None)
        function(CliContext(working_folder(), name, scope), **options)

    help_text = "The playbook, if there are several."
    return click.option("-p", "--playbook", multiple=True, metavar="NAME", help=help_text)(run)


rev_option = click.option("--rev", default="HEAD", metavar="REV", help="A branch, tag or commit.")
scope_option = click.option(
    "--scope", metavar="NAME", help="A customer or tenant: its own lessons, on top of the shared."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def say(text: str, *, end: str = "\n") -> None:
    """Print data to stdout as UTF-8. On a terminal, control characters are replaced."""
    stream = click.get_current_context().meta.get("stdout") or sys.stdout
    shown = printable(text) if stream.isatty() else text
    click.echo((shown + end).encode("utf-8", "replace"), stream, nl=False)


def say_lines(lines: list[str]) -> None:
    """Print lines that hold no control characters other than those of `colour`."""
    if lines:
        click.echo("\n".join(lines))


def colour(text: str, shade: str) -> str:
    return text if os.environ.get("NO_COLOR") else click.style(text, fg=shade)


def say_json(value: object) -> None:
    say(json.dumps(value, ensure_ascii=False, indent=2))


def note(text: str) -> None:
    """Print progress or a remark to stderr."""
    click.echo(printable(text), err=True)


def report(landed: "Committed") -> None:
    """Print a commit and what it changed. Its notices go to stderr."""
    change = landed.change
    for notice in change.notices:
        note(f"note: {notice}")
    say(f"{landed.commit[:12]} {one_line(change.subject, 100)}")
    record = change.record
    if record is None:
        return
    for bullet_id, text in record.added.items():
        say(f"  + [{bullet_id}] {one_line(text, 90)}")
    for bullet_id, text in record.updated.items():
        say(f"  ~ [{bullet_id}] {one_line(text, 90)}")
    for bullet_id in record.removed:
        say(f"  - [{bullet_id}]")
    for cast in record.votes:
        votes = votes_text(cast.helpful, cast.harmful)
        say(f"  * [{cast.bullet_id}] {votes or 'taught again'}")


def votes_text(helpful: int, harmful: int) -> str:
    parts = []
    if helpful:
        parts.append(f"helpful {helpful:+}")
    if harmful:
        parts.append(f"harmful {harmful:+}")
    return ", ".join(parts)
