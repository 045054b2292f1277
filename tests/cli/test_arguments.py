"""What holds for the arguments of every command, and of every method of `Playbook`."""

import inspect
import subprocess
import sys

import click
import pytest

from acegit import Playbook, UsageError
from acegit.cli.main import main
from acegit.text import count_tokens

LATIN_1 = b"caf\xe9".decode("utf-8", "surrogateescape")
FILES = {"data", "train", "validation", "gate", "file", "files", "folder", "output", "template"}
FILES |= {"cache", "path", "paths", "delta"}


def commands(group=main, words=()):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        if isinstance(command, click.Group):
            yield from commands(command, (*words, name))
        else:
            yield (*words, name), command


def valued_options(command):
    return [p for p in command.params if isinstance(p, click.Option) and not p.is_flag]


def test_a_latin_1_argument_gets_an_error_and_no_traceback(repo):
    command = [sys.executable, "-m", "acegit", "add", b"Say caf\xe9."]
    done = subprocess.run(command, cwd=repo.path, capture_output=True, text=True)
    assert done.returncode == 2
    assert "'TEXT' is not UTF-8 text: \"Say caf\ufffd.\"" in done.stderr
    assert repo.bullets() == {}


def test_every_command_refuses_text_that_is_not_utf8(repo):
    for words, command in commands():
        for option in valued_options(command):
            if option.name not in FILES:
                told = repo.ace(*words, option.opts[-1], LATIN_1, code=2).stderr
                assert f"{option.opts[-1]}' is not UTF-8" in told
        arguments = [p for p in command.params if isinstance(p, click.Argument)]
        for bad in arguments:
            if bad.name not in FILES:
                values = [LATIN_1 if argument is bad else "x" for argument in arguments]
                assert "is not UTF-8" in repo.ace(*words, *values, code=2).stderr


def test_every_method_refuses_text_that_is_not_utf8(repo):
    book = Playbook(repo.path)
    methods = [m for name, m in inspect.getmembers(book, inspect.ismethod) if name[0] != "_"]
    for method in methods:
        parameters = inspect.signature(method).parameters.values()
        for bad in (p for p in parameters if p.name not in FILES):
            positional, keywords = [], {}
            for parameter in parameters:
                value = LATIN_1 if parameter is bad else "x"
                if parameter.kind is parameter.KEYWORD_ONLY:
                    keywords[parameter.name] = value
                elif parameter.kind is parameter.VAR_KEYWORD:
                    keywords["model"] = value
                else:
                    positional.append(value)
            with pytest.raises(UsageError, match="= is not UTF-8"):
                method(*positional, **keywords)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_file_may_have_a_latin_1_name(repo):
    repo.write(f"{LATIN_1}.md", "- Be brief.\n")
    repo.ace("import", f"{LATIN_1}.md")
    assert [bullet["content"] for bullet in repo.bullets().values()] == ["Be brief."]


def test_no_command_drops_a_repeated_option(repo):
    for words, command in commands():
        for option in valued_options(command):
            if not option.multiple:
                flag = option.opts[-1]
                told = repo.ace(*words, flag, "1", f"{flag}=2", code=2).stderr
                assert f"{flag} takes one value, but was given 2" in told


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("list -p demo -p other", "one playbook, not demo and other"),
        ("-p demo list -p other", "one playbook, not demo and other"),
        ("-p demo init other", "one playbook, not other and demo"),
        ("refine --judge --small-model --no-small-model", "only one of --small-model and --no-"),
        ("refine --judge --seed judge=1 --seed judge=2", "two values for the role judge"),
    ],
)
def test_two_values_for_one_thing_are_refused(repo, line, cause):
    assert cause in repo.ace(*line.split(), code=2).stderr


def test_a_second_folder_starts_from_the_first_as_in_git(repo):
    repo.ace("init", "other")
    repo.write("playbooks/other/bullets/b.yaml", "content: Be brief.\n")
    repo.commit()
    assert "Be brief." in repo.ace("-C", "playbooks", "-C", "other", "render").stdout


def test_the_same_value_may_be_given_twice(repo):
    repo.add("Be brief.")
    twice = repo.ace("-p", "demo", "list", "-p", "demo", "--rev", "HEAD", "--rev", "HEAD")
    assert twice.stdout == repo.ace("list").stdout


@pytest.fixture
def rendered(repo):
    """What `company`, with one bullet, and `support`, with twenty, each render."""
    for name, size in (("company", 1), ("support", 20)):
        repo.ace("init", name)
        for n in range(size):
            repo.write(f"playbooks/{name}/bullets/b{n}.yaml", f"content: Rule {n} of {name}.\n")
        repo.commit()
    return [repo.ace("render", "-p", name).stdout for name in ("company", "support")]


def test_render_prints_every_playbook_that_is_named_in_order(repo, rendered):
    company, support = rendered
    assert repo.ace("render", "-p", "company", "-p", "support").stdout == f"{company}\n{support}"
    both = repo.ace("-p", "support", "render", "-p", "demo", "-p", "company", "-p", "support")
    assert both.stdout == f"{support}\n{company}"


def test_playbooks_share_one_budget(repo, rendered):
    text = repo.ace("render", "-p", "support", "-p", "company", "--budget", 120).stdout
    assert text.endswith(rendered[0])
    assert 100 < count_tokens(text) <= 120
