"""The options that choose a model, shared by every command that calls one."""

import re
from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from acegit.cli.common import with_options
from acegit.models.choose import ModelOptions


def _by_role(
    context: click.Context, option: click.Parameter, given: tuple[str, ...]
) -> dict[str, str] | None:
    """Read repeated `VALUE` and `ROLE=VALUE` as a mapping by role."""
    by_role: dict[str, str] = {}
    for text in given:
        found = re.match(r"(?s)([A-Za-z]+)=(.*)", text)
        role, value = (found[1].lower(), found[2]) if found else ("default", text)
        if by_role.setdefault(role, value) != value:
            raise click.BadParameter(f"it was given two values for the role {role}")
    return by_role or None


def _role_option(flag: str, metavar: str, help: str) -> Any:
    return click.option(
        flag, metavar=f"[ROLE=]{metavar}", multiple=True, callback=_by_role, help=help
    )


MODEL_OPTIONS = (
    click.option(
        "--model",
        metavar="NAME",
        help="A model on the server, or local, or local:<hub repository or path>.",
    ),
    *(
        click.option(
            f"--{role}-model", f"{role}_model", metavar="NAME", help=f"Another model for the {who}."
        )
        for role, who in (
            ("generator", "Generator"),
            ("reflector", "Reflector"),
            ("curator", "Curator"),
            ("judge", "judge"),
        )
    ),
    _role_option(
        "--base-url",
        "URL",
        "The address of an OpenAI-compatible server. ROLE= limits this option, and each like it, "
        "to the generator, reflector, curator or judge; repeat it for another role.",
    ),
    _role_option(
        "--api-key-env", "NAME", "The variable that holds the key.  [default: OPENAI_API_KEY]"
    ),
    _role_option("--context-window", "TOKENS", "The model's context size, for prompts to fit."),
    _role_option(
        "--reply-format",
        "FORMAT",
        "json_schema, json_object or text.  [default: the first that the server takes]",
    ),
    _role_option("--temperature", "NUMBER", "From 0 to 2, or none to send none.  [default: 0]"),
    _role_option("--reasoning-effort", "LEVEL", "The server's word for it, such as low or high."),
    _role_option("--reply-limit", "TOKENS", "The longest reply, reasoning included."),
    _role_option("--seed", "N", "The model's seed. Each further trial adds 1 to it."),
    click.option(
        "--timeout",
        type=click.FloatRange(0, 86_400, min_open=True),
        metavar="SECONDS",
        help="How long one call may take, with its retries.  [default: 120]",
    ),
    click.option(
        "--small-model/--no-small-model",
        default=None,
        help="Use short prompts, for a model of a few billion weights.  "
        "[default: only for the embedded model]",
    ),
)


def model_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options, and pass them on as one `choice`."""

    @wraps(command)
    def with_choice(*args: Any, **options: Any) -> None:
        choice = ModelOptions.take(options)
        command(*args, choice=choice, **options)

    return with_options(MODEL_OPTIONS, with_choice)
