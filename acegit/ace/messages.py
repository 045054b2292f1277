"""A role's template, filled in as chat messages."""

from collections.abc import Mapping
from functools import lru_cache
from operator import is_

from jinja2 import Template, nodes

from acegit.models.base import Message
from acegit.playbook.templates import SANDBOX, blaming, compile_template, fill, join_output


def fill_messages(name: str, source: str, variables: Mapping[str, object]) -> tuple[Message, ...]:
    """Blocks become messages, in order: `system`, then any named `user…` or `assistant…`.

    A template without such blocks is one user message.
    """
    messages = []
    with blaming(name):
        for block in blocks_of(name, source):
            for role in ("system", "user", "assistant"):
                if block.name.startswith(role) and (text := block.fill(variables)):
                    messages.append(Message(role, text))
    return tuple(messages) or (Message("user", fill(name, source, variables).strip()),)


class _Block:
    """Remembers its last text: the block that holds the playbook is the same for every task."""

    def __init__(self, template: Template, node: nodes.Block) -> None:
        self.name = node.name
        self._template = template
        self._reads = {found.name for found in node.find_all(nodes.Name)}
        self._last: tuple[list[object], str] | None = None

    def fill(self, variables: Mapping[str, object]) -> str:
        values = [variables.get(name, self) for name in self._reads]
        if (last := self._last) and all(map(is_, values, last[0])):
            return last[1]
        render = self._template.blocks[self.name]
        text = join_output(render(self._template.new_context(dict(variables)))).strip()
        # Through `self` a block reads what others read, and a list may change in place.
        if "self" not in self._reads and not any(isinstance(v, list | dict) for v in values):
            self._last = values, text
        return text


@lru_cache(maxsize=32)
def blocks_of(name: str, source: str) -> list[_Block]:
    template = compile_template(name, source)
    return [_Block(template, node) for node in SANDBOX.parse(source).find_all(nodes.Block)]
