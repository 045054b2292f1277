"""`playbook.yaml`."""

import json
from dataclasses import asdict
from dataclasses import fields as declared
from typing import Any, Literal

from acegit.playbook.export_settings import exports_from, read_exports
from acegit.playbook.model_settings import KEYS, ModelSettings, read_model_settings
from acegit.playbook.settings import FORMAT, PERSONAL_DATA, ROLES, Caps, HarmRule, Settings
from acegit.playbook.visible import visible
from acegit.playbook.yaml_reader import Node, read_yaml
from acegit.text import decode

_KEYS = (
    "format",
    "description",
    "sections",
    "models",
    "scorer",
    "refine",
    "learn",
    "redact",
    "small_model",
    "exports",
)
_STARTER = """\
format: {format}
description: {description}
# Sections come in this order; a Curator may start others.
sections: []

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
    root = read_yaml(decode(data, source), source)
    version = root.value.get("format") if isinstance(root.value, dict) else None
    if version and version.whole(1) > FORMAT:
        raise version.error(f"format {version.whole()} is newer than this acegit; upgrade acegit")
    top = root.fields(_KEYS)
    nothing = root._replace(value=None)
    models, model_settings = _models(top.get("models", nothing))
    general = model_settings.pop("default")
    if (others := general._replace(base_url=None)).stated():
        model_settings["default"] = others
    refine = top.get("refine", nothing).fields(("budget", *_names(HarmRule)))
    budget = refine.pop("budget", None)
    caps = top.get("learn", nothing).fields((*_names(Caps), "examples"))
    examples = caps.pop("examples", None)
    allow = top.get("redact", nothing).fields(("allow",)).get("allow")
    sections = top["sections"].items() if "sections" in top else []
    return Settings(
        description=visible(top.get("description", nothing).text()),
        sections=tuple(
            dict.fromkeys(" ".join(visible(n.text()).split()) for n in sections if n.value)
        ),
        base_url=general.base_url or "",
        model_settings=model_settings,
        models=models,
        scorer=top.get("scorer", nothing).text(),
        budget=budget.whole(1) if budget else None,
        harm=HarmRule(**{key: node.whole(1) for key, node in refine.items()}),
        caps=Caps(**{key: node.whole() for key, node in caps.items()}),
        allow=frozenset(map(_personal, allow.items() if allow else ())),
        exports=read_exports(top["exports"]) if "exports" in top else (),
        examples=_examples(examples),
        small=top["small_model"].flag() if "small_model" in top else None,
    )


def settings_json(settings: Settings) -> dict[str, object]:
    stated = {role: values.stated() for role, values in settings.model_settings.items()}
    return asdict(settings) | {"allow": sorted(settings.allow), "model_settings": stated}


def settings_from(data: Any) -> Settings:
    kinds = {
        "sections": tuple(data["sections"]),
        "allow": frozenset(data["allow"]),
        "exports": exports_from(data["exports"]),
        "model_settings": {
            role: ModelSettings.of(values)
            for role, values in data.get("model_settings", {}).items()
        },
    }
    return Settings(
        **data | kinds | {"harm": HarmRule(**data["harm"]), "caps": Caps(**data["caps"])}
    )


def _names(kind: type) -> list[str]:
    return [field.name for field in declared(kind)]


def _models(node: Node) -> tuple[dict[str, str], dict[str, ModelSettings]]:
    """Read `models`: each role's model and its settings, and under `default` those for all."""
    fields = (
        {"default": node}
        if isinstance(node.value, str)
        else node.fields(("default", *ROLES, *KEYS))
    )
    names, settings = {}, {"default": read_model_settings(fields)}
    for role in filter(fields.__contains__, ("default", *ROLES)):
        entry = fields[role]
        own = entry.fields(("model", *KEYS)) if isinstance(entry.value, dict) else {"model": entry}
        if "model" in own:
            names[role] = own.pop("model").text()
        if role == "default":
            if twice := sorted(own.keys() & fields.keys()):
                raise own[twice[0]].error(f"`{twice[0]}` is also given directly under `models`")
            own = fields | own
        if own:
            settings[role] = read_model_settings(own)
    return names, settings


def _examples(node: Node | None) -> Literal["made-up", "whole", "none"]:
    if node is None:
        return "made-up"
    return "whole" if node.flag() else "none"


def _personal(node: Node) -> str:
    if node.text().lower() not in PERSONAL_DATA:
        raise node.error(f'`allow` takes {", ".join(PERSONAL_DATA)}, not "{node.text()[:40]}"')
    return node.text().lower()
