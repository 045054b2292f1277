"""The context: a pure function of a snapshot."""

from collections.abc import Sequence
from functools import cache
from importlib import resources
from typing import NamedTuple

from acegit.errors import AcegitError
from acegit.playbook.bullet import Entry
from acegit.playbook.snapshot import Snapshot
from acegit.playbook.templates import fill, hang

CONTEXT = "context.j2"


class Section(NamedTuple):
    name: str
    bullets: list[Entry]


def render(book: Snapshot, entries: Sequence[Entry] | None = None, template: str = CONTEXT) -> str:
    """The whole playbook, or just `entries`."""
    if template not in book.templates:
        raise AcegitError(f"{book.name} has no template {template}")
    shown = book.entries if entries is None else entries
    if book.templates[template] == _stock_template():
        return _fill_stock(sections(book, shown))
    variables = {
        "name": book.name,
        "description": book.settings.description,
        "bullets": shown,
        "sections": sections(book, shown),
    }
    return fill(template_path(book, template), book.templates[template], variables)


@cache
def _stock_template() -> str:
    return (resources.files("acegit") / "templates" / CONTEXT).read_text("utf-8")


def _fill_stock(grouped: Sequence[Section]) -> str:
    """Write what the stock template would, without the sandbox: a service does it per request."""
    blocks = []
    for section in grouped:
        lines = [f"## {section.name}\n"]
        for one in section.bullets:
            text = hang(one.content)
            lines.append(f"[{one.id}] helpful={one.helpful} harmful={one.harmful} :: {text}\n")
            if one.example:
                lines.append(f"\tExample: {hang(one.example)}\n")
        blocks.append("".join(lines))
    return "\n".join(blocks)


def template_path(book: Snapshot, template: str) -> str:
    is_path = "/" in template or "\\" in template
    return template if is_path else f"playbooks/{book.name}/templates/{template}"


def sections(book: Snapshot, entries: Sequence[Entry]) -> list[Section]:
    """Layer by layer, in the order of `playbook.yaml`, then by their oldest bullet."""
    return [Section(group[0].section, group) for group in book.grouped(entries)]
