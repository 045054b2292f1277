"""The schema of `playbook.yaml`. Each setting is one field, with its key, reader and default."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

from acegit.playbook.bullet import Votes
from acegit.playbook.export_settings import Export, read_exports
from acegit.playbook.model_settings import (
    ModelSettings,
    read_model_names,
    read_model_settings,
    read_small_roles,
)
from acegit.playbook.visible import visible
from acegit.playbook.yaml_reader import Node
from acegit.text import is_id, one_line

PERSONAL_DATA = ("email", "phone", "card", "name", "address", "number", "date")

_MOST_WITHHELD = 0.5

ExampleMode = Literal["made-up", "whole", "none"]


def _setting(key: str, read: Callable[[Node], object], default: object) -> Any:
    """Declare a setting. In `key`, a dot stands between a mapping and a key inside it."""
    return field(default_factory=lambda: default, metadata={"key": key, "read": read})


def _description(node: Node) -> str:
    return visible(node.text())


def _sections(node: Node) -> tuple[str, ...]:
    names = [" ".join(visible(item.text()).split()) for item in node.items() if item.value]
    return tuple(dict.fromkeys(names))


@dataclass(frozen=True)
class Base:
    """A playbook that `extends` names."""

    name: str
    line: int = field(default=0, compare=False)


def _bases(node: Node) -> tuple[Base, ...]:
    bases = []
    for item in node.items():
        name = item.text()
        if not is_id(name.lower()):
            cause = f'`extends` takes names of playbooks, not "{one_line(name, 40)}"'
            raise item.error(cause)
        bases.append(Base(name, item.line))
    return tuple(dict.fromkeys(bases))


def _examples(node: Node) -> ExampleMode:
    return "whole" if node.flag() else "none"


def _allowed_kinds(node: Node) -> frozenset[str]:
    kinds = set()
    for item in node.items():
        kind = item.text().lower()
        if kind not in PERSONAL_DATA:
            raise item.error(f'`allow` takes {", ".join(PERSONAL_DATA)}, not "{item.text()[:40]}"')
        kinds.add(kind)
    return frozenset(kinds)


def _withheld_share(node: Node) -> float:
    text = node.text()
    if not re.fullmatch(r"[0-9]*\.?[0-9]+", text) or float(text) > _MOST_WITHHELD:
        raise node.error(f'`withhold` must be from 0 to {_MOST_WITHHELD}, not "{text[:40]}"')
    return float(text)


_positive = partial(Node.whole, least=1)


@dataclass(frozen=True)
class HarmRule:
    """When refine removes a bullet for its harmful votes."""

    min_harmful: int = _setting("refine.min_harmful", _positive, 3)
    margin: int = _setting("refine.margin", _positive, 2)

    def condemns(self, votes: Votes) -> bool:
        return votes.harmful >= self.min_harmful and votes.harmful - votes.helpful >= self.margin


@dataclass(frozen=True)
class Caps:
    """The most that one Curator's reply may do while learning."""

    max_adds: int = _setting("learn.max_adds", Node.whole, 5)
    max_updates: int = _setting("learn.max_updates", Node.whole, 2)
    max_removes: int = _setting("learn.max_removes", Node.whole, 1)


@dataclass(frozen=True)
class Settings:
    description: str = _setting("description", _description, "")
    extends: tuple[Base, ...] = _setting("extends", _bases, ())
    sections: tuple[str, ...] = _setting("sections", _sections, ())
    models: Mapping[str, str] = _setting("models", read_model_names, {})
    """By role, or under `default`."""
    model_settings: Mapping[str, ModelSettings] = _setting("models", read_model_settings, {})
    """By role, or under `default`."""
    scorer: str = _setting("scorer", Node.text, "")
    agent: str = _setting("agent", Node.text, "")
    judge: str = _setting("judge", Node.text, "")
    budget: int | None = _setting("refine.budget", _positive, None)
    harm: HarmRule = HarmRule()
    caps: Caps = Caps()
    examples: ExampleMode = _setting("learn.examples", _examples, "made-up")  # noqa: RUF009
    """What a learned bullet's worked example may be. Only `whole` stores a sample's own text."""
    scope_column: str = _setting("learn.scope_column", Node.text, "")
    """The column that names a row's scope, where no option does."""
    allow: frozenset[str] = _setting("redact.allow", _allowed_kinds, frozenset())
    """The kinds of personal data that learned text may keep."""
    small: Sequence[str] | None = _setting("small_model", read_small_roles, None)
    """The roles that get short prompts. None means those of the embedded model."""
    withhold: float = _setting("production.withhold", _withheld_share, 0.0)
    """The share of episodes that go without each unpinned bullet, so that its effect shows."""
    exports: tuple[Export, ...] = _setting("exports", read_exports, ())
