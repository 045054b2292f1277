"""The options that choose models."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from acegit.options import MODELS, Amount, Options, Switch, Text, Value, option
from acegit.playbook.model_settings import KEYS, ROLES, ModelSettings, parse_setting
from acegit.playbook.settings import Settings

RoleValues = Mapping[str, Any] | None
"""A setting's value for each role that has its own, and under `default` for the others."""


class ByRole(Value):
    """One of the model settings of `playbook.yaml`: one value for all roles, or values by role."""

    repeats = True

    def __init__(self, key: str, metavar: str) -> None:
        super().__init__(f"[ROLE=]{metavar}")
        self.key = key

    def parse(self, typed: tuple[str, ...]) -> dict[str, str]:
        values: dict[str, str] = {}
        for text in typed:
            role, value = "default", text
            found = re.match(r"(?s)([A-Za-z]+)=(.*)", text)
            if found:
                role, value = found[1].lower(), found[2]
            if values.get(role, value) != value:
                raise ValueError(f"was given two values for the role {role}")
            values[role] = value
        return values

    def check(self, value: Any) -> RoleValues:
        if not isinstance(value, Mapping):
            value = {"default": value}
        values = {}
        for role, given in value.items():
            if role not in ("default", *ROLES):
                raise ValueError(f"knows no role {role!r}; use {', '.join(ROLES)} or default")
            if given not in (None, ""):
                values[role] = parse_setting(self.key, str(given))
        return values or None


@dataclass(frozen=True)
class ModelOptions(Options):
    """The models that the user asked for."""

    GROUP = MODELS

    model: str | None = option(
        Text("NAME"),
        "A model on the server, or local, or local:<hub repository or path>.",
        main=True,
    )
    base_url: RoleValues = option(
        ByRole("base_url", "URL"),
        "The address of an OpenAI-compatible server. ROLE= limits an option to the generator, "
        "reflector, curator or judge.",
        main=True,
    )
    generator: str | None = option(
        Text("NAME"), "Another model for the Generator.", keyword="generator_model"
    )
    reflector: str | None = option(
        Text("NAME"), "Another model for the Reflector.", keyword="reflector_model"
    )
    curator: str | None = option(
        Text("NAME"), "Another model for the Curator.", keyword="curator_model"
    )
    judge: str | None = option(Text("NAME"), "Another model for the judge.", keyword="judge_model")
    api_key_env: RoleValues = option(
        ByRole("api_key_env", "NAME"),
        "The variable that holds the key.",
        otherwise="OPENAI_API_KEY",
    )
    context_window: RoleValues = option(
        ByRole("context_window", "TOKENS"), "The model's context size, for prompts to fit."
    )
    reply_format: RoleValues = option(
        ByRole("reply_format", "FORMAT"),
        "json_schema, json_object or text.",
        otherwise="the first that the server takes",
    )
    temperature: RoleValues = option(
        ByRole("temperature", "NUMBER"), "From 0 to 2, or none to send none.", otherwise="0"
    )
    reasoning_effort: RoleValues = option(
        ByRole("reasoning_effort", "LEVEL"), "The server's word for it, such as low or high."
    )
    reply_limit: RoleValues = option(
        ByRole("reply_limit", "TOKENS"), "The longest reply, reasoning included."
    )
    seed: RoleValues = option(
        ByRole("seed", "N"), "The model's seed. Each further trial adds 1 to it."
    )
    timeout: float = option(
        Amount("SECONDS", most=86_400),
        "How long one call may take, with its retries.",
        default=120.0,
    )
    small: bool | None = option(
        Switch(),
        "Use short prompts, for a model of a few billion weights.",
        otherwise="only for the embedded model",
        keyword="small_model",
    )

    def layers(self, role: str, settings: Settings) -> list[ModelSettings]:
        """Return a role's flags, the general flags, and then the same two from `playbook.yaml`."""
        written = settings.model_settings
        return [
            self._given_for(role),
            self._given_for("default"),
            written.get(role, ModelSettings()),
            written.get("default", ModelSettings()),
        ]

    def settings_for(self, role: str, settings: Settings) -> ModelSettings:
        """Return a role's settings, each from the first layer that states it."""
        values: dict[str, Any] = {}
        for layer in reversed(self.layers(role, settings)):
            values.update(layer.stated())
        return ModelSettings.of(values)

    def identity(self, settings: Settings) -> str:
        """Name the models, for a run's branch. A change here makes unfinished runs start over."""
        # Not the address: a local server often comes back on another port.
        names = [self.model, None, self.generator, self.reflector, self.curator, self.judge, None]
        parts: list[object] = [names, sorted(settings.models.items())]
        # Nor the format, limit or window: a run that stopped to ask for one of them must resume.
        sampling = []
        for role in ROLES:
            parameters = self.settings_for(role, settings).parameters
            sampling.append([parameters.temperature, parameters.reasoning_effort, parameters.seed])
        if any(values != [None, None, None] for values in sampling):
            parts.append(sampling)
        return json.dumps(parts)

    def _given_for(self, role: str) -> ModelSettings:
        values = {}
        for key in KEYS:
            by_role = getattr(self, key) or {}
            values[key] = by_role.get(role)
        return ModelSettings.of(values)
