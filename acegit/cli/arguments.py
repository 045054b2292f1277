"""Checks on every command's arguments, made once before the command runs."""

from copy import copy

import click

from acegit.errors import UsageError
from acegit.options import require_utf8


def check_arguments(context: click.Context, words: list[str]) -> None:
    """Refuse text that is not UTF-8, and an option that is given two different values."""
    given, rest = _parse_keeping_repeats(context, words)
    for parameter in context.command.params:
        if parameter.name not in given:
            continue
        values = given[parameter.name]
        try:
            require_utf8(parameter.name, values, parameter.get_error_hint(context))
        except UsageError as error:
            raise click.UsageError(str(error), context) from None
        if isinstance(parameter, click.Option) and isinstance(values, list):
            _refuse_different_values(context, parameter, values)
    if isinstance(context.command, click.Group) and rest:
        name, *after_name = rest
        subcommand = context.command.get_command(context, name)
        if subcommand:
            check_arguments(click.Context(subcommand, context, name), after_name)


def _parse_keeping_repeats(
    context: click.Context, words: list[str]
) -> tuple[dict[str, object], list[str]]:
    """Return each parameter's raw values, and the words that are left.

    Click keeps only the last value of a repeated option, so this parses with copies that keep all.
    """
    parameters = []
    for parameter in context.command.get_params(context):
        if isinstance(parameter, click.Option):
            parameter = copy(parameter)
            parameter.multiple = True
        parameters.append(parameter)
    trial = click.Command(context.info_name, params=parameters, add_help_option=False)
    # Any other mistake is left for the real parser to report.
    lenient = click.Context(
        trial, resilient_parsing=True, allow_interspersed_args=context.allow_interspersed_args
    )
    given, rest, _ = trial.make_parser(lenient).parse_args(list(words))
    return given, rest


def _refuse_different_values(
    context: click.Context, option: click.Option, values: list[object]
) -> None:
    if option.multiple or len(set(values)) == 1:
        return
    if option.secondary_opts:
        problem = f"give only one of {option.opts[0]} and {option.secondary_opts[0]}"
    else:
        problem = f"{option.opts[-1]} takes one value, but was given {len(values)}"
    raise click.UsageError(problem, context)
