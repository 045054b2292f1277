"""Read `playbook.yaml` by the schema in `settings.py`, and write a new playbook's."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from typing import Any

from acegit.playbook.settings import Settings
from acegit.playbook.yaml_reader import Node, read_yaml
from acegit.text import decode

FORMAT = 1
_STARTER = """\
format: {format}
description: {description}
# Sections come in this order; a Curator may start others.
sections: []

# extends: [company]         # other playbooks here, which are served first
# models:
#   default: gpt-4.1-mini    # or one each for generator, reflector, curator and judge
# scorer: exact              # exact, numeric, multi-label or label-set
# refine:
#   budget: 4000             # tokens; without it, nothing is dropped for size
#   min_harmful: 3           # remove a bullet with this many harmful votes,
#   margin: 2                # if they outnumber the helpful ones by this many
"""


def starter_settings(description: str) -> bytes:
    quoted = json.dumps(description, ensure_ascii=not description.isprintable())
    return _STARTER.format(format=FORMAT, description=quoted).encode("utf-8", "replace")


def read_settings(data: bytes, source: str) -> Settings:
    return settings_from(read_tree(data, source))


def read_tree(data: bytes, source: str) -> Node:
    return read_yaml(decode(data, source), source)


def settings_from(root: Node) -> Settings:
    # First, because a newer format may have keys that this release does not know.
    version = root.value.get("format") if isinstance(root.value, dict) else None
    if version and version.whole(1) > FORMAT:
        raise version.error(f"format {version.whole()} is newer than this acegit; upgrade acegit")
    given = _nodes_by_key(root, ["format", *_declared_keys(Settings)])
    settings: Settings = _build(Settings, given)
    return settings


def _declared_keys(schema: Any) -> Iterator[str]:
    for field in fields(schema):
        if is_dataclass(field.default):
            yield from _declared_keys(field.default)
        else:
            yield field.metadata["key"]


def _nodes_by_key(root: Node, keys: list[str]) -> dict[str, Node]:
    """Return the values in the file under their dotted keys. An unknown key is an error."""
    inner_keys: dict[str, list[str]] = {}
    for key in keys:
        outer, _, inner = key.partition(".")
        inner_keys.setdefault(outer, [])
        if inner:
            inner_keys[outer].append(inner)
    given = {}
    for outer, node in root.fields(list(inner_keys)).items():
        given[outer] = node
        if inner_keys[outer]:
            for inner, value in node.fields(inner_keys[outer]).items():
                given[f"{outer}.{inner}"] = value
    return given


def _build(schema: Any, given: Mapping[str, Node]) -> Any:
    values = {}
    for field in fields(schema):
        if is_dataclass(field.default):
            values[field.name] = _build(type(field.default), given)
        elif node := given.get(field.metadata["key"]):
            values[field.name] = field.metadata["read"](node)
    return schema(**values)
