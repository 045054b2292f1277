"""`acegit render`."""

from collections.abc import Sequence
from dataclasses import replace

import click

from acegit.cli.common import (
    CliContext,
    named_playbooks,
    rev_option,
    say,
    scope_option,
    working_folder,
)
from acegit.files import read_text
from acegit.playbook.render import CONTEXT
from acegit.playbook.snapshot import Snapshot
from acegit.serve.context import context
from acegit.store.store import Store
from acegit.text import LARGEST_PLAYBOOK_FILE, count_tokens


@click.command("render")
@rev_option
@scope_option
@click.option("--template", metavar="T", help="A template of the playbook, or a .j2 file.")
@click.option("--budget", type=click.IntRange(1), metavar="TOKENS", help="Keep the best that fit.")
@click.option("--query", metavar="TEXT", help="Prefer the bullets that bear on this task.")
@click.option("--embeddings", is_flag=True, help="Match --query by meaning too.")
@click.option(
    "-p",
    "--playbook",
    multiple=True,
    metavar="NAME",
    help="The playbook, if there are several. Repeat it to print several.",
)
def command(
    rev: str,
    scope: str | None,
    template: str | None,
    budget: int | None,
    query: str | None,
    embeddings: bool,
    playbook: tuple[str, ...],
) -> None:
    """Print the context, for an agent's prompt.

    Several playbooks are printed in the order given, and share the budget.
    """
    if embeddings and query is None:
        raise click.UsageError("--embeddings needs --query.")
    names: Sequence[str | None] = named_playbooks(playbook)
    stores = [CliContext(working_folder(), name, scope).reading(rev) for name in names or [None]]

    # A playbook that another of them extends is printed with that one.
    if len(stores) > 1:
        below = {base.name for store in stores for base in store.shared.read(rev).bases}
        stores = [store for store in stores if store.name not in below]

    def render(store: Store, tokens: int | None) -> str:
        book, name = _with_template(store.read(rev), template or CONTEXT)
        return context(
            store, book, template=name, budget=tokens, query=query, by_meaning=embeddings
        )

    if len(stores) == 1:
        say(render(stores[0], budget), end="")
        return
    texts = {}
    if budget is None:
        for store in stores:
            texts[store.name] = render(store, None)
    else:
        # The smallest goes first, so that the others get what it leaves of its share.
        waiting = sorted(stores, key=lambda store: len(render(store, budget)), reverse=True)
        left = budget - len(stores)  # One token each for the blank lines between them.
        while waiting:
            share = max(left // len(waiting), 1)
            store = waiting.pop()
            texts[store.name] = render(store, share)
            left -= count_tokens(texts[store.name])
    in_order = [texts[store.name].rstrip("\n") + "\n" for store in stores]
    say("\n".join(text for text in in_order if text.strip()), end="")


def _with_template(book: Snapshot, name: str) -> tuple[Snapshot, str]:
    """Return the playbook with the template that the user named, and that template's key."""
    if f"{name}.j2" in book.templates:
        return book, f"{name}.j2"
    if name in book.templates:
        return book, name
    path = CliContext(working_folder(), None).path(name)
    if not path.is_file():
        return book, name
    key = str(path.absolute())
    source = read_text(path, LARGEST_PLAYBOOK_FILE)
    return replace(book, templates={**book.templates, key: source}), key
