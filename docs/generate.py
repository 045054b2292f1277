"""Write the reference pages for the command line and the Python API from the code."""

import ast
import html
import inspect
import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from textwrap import dedent

import click

import acegit
from acegit.cli.main import main
from acegit.cli.options import GroupedOption
from acegit.options import GROUPS

FOLDER = Path(__file__).with_name("reference")
NOTE = "<!-- Written by docs/generate.py. Change the code, not this page. -->"


def command_line() -> Iterator[str]:
    yield f"{NOTE}\n\n# Command line"
    yield "Data goes to stdout and progress to stderr. Exit codes: 0 done, 1 failed, 2 wrong usage."
    yield "The options that only `--help-all` shows are under [Options](#options)."
    root = click.Context(main, None, "acegit", terminal_width=96, **main.context_settings)
    contexts = list(_with_subcommands(root))
    for context in contexts:
        yield f"## {context.command_path}\n\n```\n{context.get_help()}\n```"
        flags = [f"`{option.opts[0]}`" for option in _grouped(context) if not option.main]
        if flags:
            yield f"More [options](#options): {', '.join(flags)}."
    yield from _option_tables(contexts)


def _with_subcommands(context: click.Context) -> Iterator[click.Context]:
    yield context
    command = context.command
    if isinstance(command, click.Group):
        for name in command.list_commands(context):
            subcommand = command.get_command(context, name)
            yield from _with_subcommands(click.Context(subcommand, context, name))


def _grouped(context: click.Context) -> list[GroupedOption]:
    return [option for option in context.command.params if isinstance(option, GroupedOption)]


def _option_tables(contexts: list[click.Context]) -> Iterator[str]:
    yield "## Options"
    yield (
        "In [Python](api.md), each option is a keyword of the method that is named after the "
        "command. `agent`, `judge` and `scorer` there also take a function, and `DATA` also takes "
        "rows. Repeat a `[ROLE=]` flag for each role, or pass a mapping such as "
        '`temperature={"default": 0, "reflector": 0.7}`.'
    )
    rows = {group: {} for group in GROUPS}
    for context in contexts:
        for option in _grouped(context):
            usage, help_text = option.get_help_record(context)
            is_keyword = any(option.name == one.keyword for one in context.command.declared)
            keyword = f"`{option.name}`" if is_keyword else ""
            meaning = html.escape(" ".join(help_text.split()), quote=False)
            rows[option.group][option.name] = f"| `{usage}` | {keyword} | {meaning} |"
    for group in GROUPS:
        yield f"### {group}"
        yield "\n".join(["| Flag | Keyword | Meaning |", "|---|---|---|", *rows[group].values()])


def python_api() -> Iterator[str]:
    yield f"{NOTE}\n\n# Python API"
    yield (
        "`**keywords` are the [options](cli.md#options) of the method's command. Every method "
        "that runs tasks takes `ray`. All but `bisect`, `ablate` and `shrink` take `cache`."
    )
    first = ("Playbook", "Live")
    for name in (*first, *(name for name in acegit.__all__ if name not in first)):
        yield from _class(getattr(acegit, name))


def _class(public: type) -> Iterator[str]:
    [tree] = ast.parse(dedent(inspect.getsource(public))).body
    yield f"## {tree.name}\n\n{_prose(tree)}"
    rows = []
    for node, following in pairwise([*tree.body, None]):
        if isinstance(node, ast.AnnAssign) and not node.target.id.startswith("_"):
            said = following.value.value if isinstance(following, ast.Expr) else ""
            kind = ast.unparse(node.annotation)
            rows.append(f"- `{node.target.id}: {kind}` {' '.join(said.split())}".rstrip())
    yield "\n".join(rows)
    for node in tree.body:
        is_function = isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
        if is_function and ast.get_docstring(node) and not re.match("_(?!_init)", node.name):
            arguments = re.sub(r"^(self|cls)(, )?", "", ast.unparse(node.args))
            is_property = any("property" in ast.unparse(one) for one in node.decorator_list)
            called = "" if is_property else f"({arguments})"
            signature = f"{node.name}{called} -> {ast.unparse(node.returns)}"
            yield f"### {tree.name}.{node.name}\n\n`{signature}`\n\n{_prose(node)}"


def _prose(node: ast.AST) -> str:
    text = ast.get_docstring(node) or ""
    return re.sub(r"(?m)^    (\w+): ", r"- `\1`: ", text)


def pages() -> dict[Path, str]:
    written = {"cli.md": command_line(), "api.md": python_api()}
    return {
        FOLDER / name: "\n\n".join(filter(None, parts)) + "\n" for name, parts in written.items()
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
