"""How a role reaches its model, as `playbook.yaml`, a flag or a keyword states it."""

import re
from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple

from acegit.options import spell
from acegit.playbook.yaml_reader import Node
from acegit.text import one_line, whole

ROLES = ("generator", "reflector", "curator", "judge")
REPLY_FORMATS = ("json_schema", "json_object", "text")
_SMALLEST_WINDOW = 2048


class Parameters(NamedTuple):
    """What a request asks for besides its messages. None means that the user did not say."""

    reply_format: str | None = None
    temperature: float | Literal["none"] | None = None
    reasoning_effort: str | None = None
    reply_limit: int | None = None
    seed: int | None = None


class ModelSettings(NamedTuple):
    """The settings of one role, or of every role."""

    base_url: str | None = None
    api_key_env: str | None = None
    context_window: int | None = None
    parameters: Parameters = Parameters()

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> "ModelSettings":
        """Build them from values by key, as `parse_setting` returns them."""
        parameters = Parameters(*[values.get(key) for key in Parameters._fields])
        own = {key: values.get(key) for key in _OWN_KEYS}
        return cls(**own, parameters=parameters)

    def stated(self) -> dict[str, Any]:
        """Return the values that are set, by key."""
        values = self._asdict() | self.parameters._asdict()
        return {key: values[key] for key in KEYS if values[key] is not None}


_OWN_KEYS = tuple(key for key in ModelSettings._fields if key != "parameters")
KEYS = (*_OWN_KEYS, *Parameters._fields)


def parse_setting(key: str, text: str) -> object:
    """Return the value of a setting. Raises ValueError, whose text says what the value must be."""
    wanted, parse = _PARSERS[key]
    value = parse(text.strip())
    if value is None:
        # What stands in place of a variable's name is often the key itself.
        found = "" if key == "api_key_env" else f', not "{one_line(text, 40)}"'
        raise ValueError(f"must be {wanted}{found}")
    return value


def read_model_names(models: Node) -> dict[str, str]:
    """Read from `models` the name of each role's model, and under `default` that for the others."""
    names = {}
    for role, fields in _fields_by_role(models).items():
        if "model" in fields:
            names[role] = fields["model"].text()
    return names


def read_model_settings(models: Node) -> dict[str, ModelSettings]:
    """Read from `models` each role's other settings, and under `default` those for all."""
    settings = {}
    for role, fields in _fields_by_role(models).items():
        if fields.keys() - {"model"}:
            settings[role] = _model_settings(fields)
    return settings


def read_small_roles(node: Node) -> tuple[str, ...]:
    """Read `small_model`: true or false for every role, or a list of roles."""
    if not isinstance(node.value, list):
        return ROLES if node.flag() else ()
    for item in node.items():
        if item.text() not in ROLES:
            found = one_line(item.text(), 40)
            raise item.error(f'`small_model` lists {", ".join(ROLES)}, not "{found}"')
    return tuple(item.text() for item in node.items())


def _fields_by_role(models: Node) -> dict[str, dict[str, Node]]:
    """Spell out the short forms: a bare name is a `model`, and a bare setting is a default."""
    if isinstance(models.value, str):
        return {"default": {"model": models}}
    fields = models.fields(("default", *ROLES, *KEYS))
    by_role: dict[str, dict[str, Node]] = {"default": {}}
    for role in ("default", *ROLES):
        entry = fields.pop(role, None)
        if entry and isinstance(entry.value, dict):
            by_role[role] = entry.fields(("model", *KEYS))
        elif entry:
            by_role[role] = {"model": entry}
    for key, node in fields.items():
        if key in by_role["default"]:
            raise by_role["default"][key].error(f"`{key}` is also given directly under `models`")
        by_role["default"][key] = node
    return by_role


def _model_settings(fields: Mapping[str, Node]) -> ModelSettings:
    values = {}
    for key in sorted(fields.keys() - {"model"}):
        try:
            values[key] = parse_setting(key, fields[key].text())
        except ValueError as error:
            raise fields[key].error(f"`{key}` {error}") from None
    # Or a pull request could send a cloud or forge token to the user's model provider.
    if not str(values.get("api_key_env", "_API_KEY")).endswith("_API_KEY"):
        raise fields["api_key_env"].error(
            "`api_key_env` must end in _API_KEY here; name any other variable with "
            f"{spell('api_key_env')}"
        )
    return ModelSettings.of(values)


def _temperature(text: str) -> object:
    if re.fullmatch(r"[0-9]+\.?[0-9]*|\.[0-9]+", text) and float(text) <= 2:
        return float(text)
    return "none" if text.lower() == "none" else None


def _at_least(least: int) -> tuple[str, Callable[[str], object]]:
    def parse(text: str) -> int | None:
        number = whole(text)
        return None if number is None or number < least else number

    return f"a whole number of at least {least}", parse


def _matching(pattern: str) -> Callable[[str], object]:
    return lambda text: text if re.fullmatch(pattern, text) else None


_PARSERS: Mapping[str, tuple[str, Callable[[str], object]]] = {
    # An address is checked when it is chosen: a bad one must not stop the playbook from opening.
    "base_url": ("an address", str),
    "api_key_env": (
        "the name of an environment variable in capitals, such as GEMINI_API_KEY, and not a key",
        _matching("[A-Z_][A-Z0-9_]{0,99}"),
    ),
    "context_window": _at_least(_SMALLEST_WINDOW),
    "reply_format": ("json_schema, json_object or text", _matching("|".join(REPLY_FORMATS))),
    "temperature": ("a number from 0 to 2, or none", _temperature),
    "reasoning_effort": ("a word such as low, medium or high", _matching("[a-z]{1,20}")),
    "reply_limit": _at_least(1),
    "seed": _at_least(0),
}
