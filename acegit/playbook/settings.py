"""The contents of `playbook.yaml`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from acegit.playbook.bullet import Votes
from acegit.playbook.export_settings import Export
from acegit.playbook.model_settings import ModelSettings

FORMAT = 1
ROLES = ("generator", "reflector", "curator", "judge")
PERSONAL_DATA = ("email", "phone", "card", "name", "address", "number", "date")


@dataclass(frozen=True)
class HarmRule:
    min_harmful: int = 3
    margin: int = 2

    def condemns(self, votes: Votes) -> bool:
        return votes.harmful >= self.min_harmful and votes.harmful - votes.helpful >= self.margin


@dataclass(frozen=True)
class Caps:
    """The most that one Curator's reply may do while learning."""

    max_adds: int = 5
    max_updates: int = 2
    max_removes: int = 1


@dataclass(frozen=True)
class Settings:
    description: str = ""
    sections: tuple[str, ...] = ()
    models: Mapping[str, str] = field(default_factory=dict)
    """By role, or under `default`."""
    base_url: str = ""
    scorer: str = ""
    budget: int | None = None
    harm: HarmRule = HarmRule()
    caps: Caps = Caps()
    allow: frozenset[str] = frozenset()
    """The kinds of personal data that learned text may keep."""
    exports: tuple[Export, ...] = ()
    examples: Literal["made-up", "whole", "none"] = "made-up"
    """What a learned bullet's worked example may be. Only `whole` stores a sample's own text."""
    small: bool | None = None
    """Whether the models get short prompts. None means only the embedded model."""
    model_settings: Mapping[str, ModelSettings] = field(default_factory=dict)
    """By role, or under `default`. The address for every role is `base_url`."""
