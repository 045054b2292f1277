"""Turn the options that `acegit.options` declares into flags, and group them in the help."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import click

from acegit.cli.common import working_folder
from acegit.cli.main import SHOW_ALL, help_all_option
from acegit.errors import UsageError
from acegit.options import GROUPS, Option, Options, Switch


class GroupedOption(click.Option):
    """A flag that the help lists under `group`. Unless it is `main`, only --help-all does."""

    def __init__(self, *args: Any, group: str, main: bool = False, **settings: Any) -> None:
        super().__init__(*args, **settings)
        self.group = group
        self.main = main


class CommandWithOptions(click.Command):
    """A command whose function gets each `Options` class in `takes`, built, as an argument.

    The argument `tasks`, a `TaskOptions`, also gets the folder of -C, and prints its notices.
    A parameter of the command itself hides a declared option of the same name.
    """

    def __init__(self, name: str, takes: Mapping[str, type[Options]], **settings: Any) -> None:
        super().__init__(name, **settings)
        self.takes = takes
        self.declared: list[Option] = []
        own = {parameter.name for parameter in self.params}
        for options in takes.values():
            for declaration in options.declared():
                if declaration.keyword in own:
                    continue
                if not declaration.commands or name in declaration.commands:
                    self.declared.append(declaration)
                    self.params.append(_as_flag(declaration))
        help_all_option("Show every option and exit.")(self)

    def invoke(self, ctx: click.Context) -> Any:
        given = {}
        try:
            for declaration in self.declared:
                typed = ctx.params.pop(declaration.keyword)
                if typed not in (None, ()):
                    given[declaration.keyword] = _parse(declaration, typed)
            for argument, options in self.takes.items():
                ctx.params[argument] = options.build(given)
        except UsageError as error:
            raise click.UsageError(str(error), ctx) from None
        if "tasks" in self.takes:
            # Imported here, because it loads all that scores.
            from acegit.cli.progress import tell, user_output_on_stderr

            ctx.params["tasks"] = replace(ctx.params["tasks"], folder=working_folder(), notify=tell)
            ctx.with_resource(user_output_on_stderr())
        return super().invoke(ctx)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        rows: dict[str, list[tuple[str, str]]] = {title: [] for title in ("Options", *GROUPS)}
        left_out = 0
        for parameter in self.get_params(ctx):
            row = parameter.get_help_record(ctx) if isinstance(parameter, click.Option) else None
            if row is None:
                continue
            if not isinstance(parameter, GroupedOption):
                rows["Options"].append(row)
            elif parameter.main or ctx.meta.get(SHOW_ALL):
                rows[parameter.group].append(row)
            else:
                left_out += 1
        for title, listed in rows.items():
            if listed:
                with formatter.section(title):
                    formatter.write_dl(listed)
        if left_out:
            formatter.write_paragraph()
            formatter.write_text(f"--help-all shows {left_out} more options.")


def command_with(
    name: str, **takes: type[Options]
) -> Callable[[Callable[..., None]], CommandWithOptions]:
    """Like `click.command`. `command_with("mcp", choice=ModelOptions)` passes `choice`."""
    return click.command(name, cls=CommandWithOptions, takes=takes)


def _as_flag(declaration: Option) -> GroupedOption:
    flag = declaration.flag
    settings: dict[str, Any] = {"group": declaration.group, "main": declaration.main}
    settings["help"] = declaration.help
    if declaration.default_text:
        settings["help"] += f"  [default: {declaration.default_text}]"
    if not isinstance(declaration.takes, Switch):
        settings["metavar"] = declaration.takes.metavar
        settings["multiple"] = declaration.takes.repeats
    elif declaration.default is False:
        settings["is_flag"] = True
    else:
        flag = f"{flag}/--no-{flag.removeprefix('--')}"
        settings["default"] = None
    return GroupedOption([flag], **settings)


def _parse(declaration: Option, typed: object) -> object:
    try:
        return declaration.takes.parse(typed)
    except ValueError as error:
        raise UsageError(f"{declaration.flag} {error}") from None
