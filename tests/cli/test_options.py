"""An option is declared once, and serves the command line, Python and the reference."""

import ast
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from acegit import InputError, ModelError, Playbook, UsageError
from acegit.evaluate.tasks import TaskOptions
from acegit.learn.options import LearnOptions
from acegit.options import GROUPS
from acegit.review.options import ReviewOptions
from tests.support.classroom import jsonl, tasks
from tests.support.scripted import Http

ROOT = Path(__file__).parents[2]
RELEASED_KEYWORDS = """
    input_column choice_column label_column output_column feedback_column score_column id_column
    top_score encoding model generator_model reflector_model curator_model judge_model timeout
    small_model base_url api_key_env context_window reply_format temperature reasoning_effort
    reply_limit seed agent agent_command scorer judge judge_command rubric task_timeout concurrency
    trials limit cache ray sessions since dry_run branch epochs batch validation patience gate
    online rounds quick max_calls max_tokens shard
"""
NEW_OPTION = '    laps: int = option(Count(most=9), "Run this many laps.", default=2)\n'
USE_IT = """
import runpy
import sys
import acegit.learn.start
from acegit import Playbook, UsageError
from acegit.cli.main import main

learn = acegit.learn.start.learn
def watched(store, data, tasks, options, *more, **keywords):
    print("laps:", options.laps, file=sys.__stdout__)
    return learn(store, data, tasks, options, *more, **keywords)
acegit.learn.start.learn = watched

main(["learn", "--help-all"], standalone_mode=False)
main(["learn", "data.jsonl", "--dry-run", "--laps", "5"], standalone_mode=False)
Playbook().learn("data.jsonl", dry_run=True, laps=7)
Playbook().learn("data.jsonl", dry_run=True)
try:
    Playbook().learn("data.jsonl", laps=10)
except UsageError as error:
    print(error)
print(*runpy.run_path("GENERATE")["command_line"]())
"""


def flags_in(help_text):
    return re.findall(r"(?m)^  (?:-\w, )?(--[a-z-]+)", help_text)


def test_one_line_adds_an_option_to_learn(repo, server, tmp_path):
    shutil.copytree(ROOT / "acegit", tmp_path / "copy" / "acegit")
    module = tmp_path / "copy" / "acegit" / "learn" / "options.py"
    module.write_text(module.read_text().replace("    epochs:", NEW_OPTION + "    epochs:"))
    repo.write("data.jsonl", jsonl(tasks("refund")))
    script = USE_IT.replace("GENERATE", (ROOT / "docs" / "generate.py").as_posix())
    environment = {**os.environ, "PYTHONPATH": str(tmp_path / "copy")}
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=repo.path, env=environment, capture_output=True
    )
    assert done.returncode == 0, done.stderr
    printed = done.stdout.decode()
    assert re.findall(r"laps: (\d+)", printed) == ["5", "7", "2"]
    assert re.search(r"--laps N +Run this many laps.  \[default: 2\]", printed)
    assert "laps= must be a whole number from 1 to 9, not 10" in printed
    assert "| `--laps N` | `laps` | Run this many laps. [default: 2] |" in printed


def test_learns_help_shows_a_dozen_options_in_groups_and_help_all_the_rest(repo):
    short = repo.ace("learn", "--help").stdout
    whole = repo.ace("learn", "--help-all").stdout
    grouped = flags_in(short.partition(f"\n{GROUPS[0]}:\n")[2])
    assert len(grouped) == 12
    assert all(f"\n{title}:\n" in short for title in GROUPS)
    assert f"shows {len(flags_in(whole)) - len(flags_in(short))} more options" in short
    released = {f"--{name.replace('_', '-')}" for name in RELEASED_KEYWORDS.split()}
    assert released - set(flags_in(whole)) == {"--cache"}


def test_every_released_keyword_is_still_declared():
    declared = {one.keyword for one in LearnOptions.declared() + TaskOptions.declared()}
    assert set(RELEASED_KEYWORDS.split()) <= declared


@pytest.mark.parametrize(
    ("keyword", "value", "typed", "cause"),
    [
        ("epochs", 1001, "1001", "must be a whole number from 1 to 1,000, not 1001"),
        ("limit", "few", "few", "must be a whole number from 1, not 'few'"),
        ("timeout", 0.0, "0", "must be above 0 and at most 86,400, not 0.0"),
        ("top_score", float("nan"), "nan", "must be above 0, not nan"),
        ("shard", (3, 2), "3/2", "takes a part I of N, with I from 1 to N"),
        ("seed", {"critic": 1}, "critic=1", "knows no role 'critic'"),
    ],
)
def test_a_flag_and_its_keyword_have_the_same_bounds(repo, keyword, value, typed, cause):
    flag = f"--{keyword.replace('_', '-')}"
    assert f"{flag} {cause}" in repo.ace("learn", "data.jsonl", flag, typed, code=2).stderr
    with pytest.raises(UsageError, match=f"{keyword}= {cause}"):
        Playbook(repo.path).learn("data.jsonl", **{keyword: value})


@pytest.mark.parametrize(
    "keywords", [{"quick": "no"}, {"branch": 7}, {"input_column": [1]}, {"shard": "1/2"}]
)
def test_a_keyword_of_the_wrong_type_is_a_usage_error(repo, keywords):
    with pytest.raises(UsageError, match=f"{next(iter(keywords))}= "):
        Playbook(repo.path).learn("data.jsonl", **keywords)


def test_an_error_quotes_the_users_text_unchanged(repo, server):
    book = Playbook(repo.path)
    text = "use --limit 5 and x= 3"
    with pytest.raises(UsageError, match=f"since= takes .* not '{text}'"):
        book.learn(tasks("refund"), since=text)
    with pytest.raises(InputError, match=text):
        book.evaluate(text)
    server.intercept = lambda body: Http(404, {"error": {"message": text}})
    with pytest.raises(ModelError, match=f"(?s){text}.*Check model="):
        book.evaluate(tasks("refund", "login"), concurrency=2)


def test_no_message_below_the_command_line_hard_codes_a_shared_flag():
    """Such a message would name the flag to a Python caller. Use `acegit.options.spell`."""
    shared = LearnOptions.declared() + TaskOptions.declared() + ReviewOptions.declared()
    flags = {declaration.flag for declaration in shared}
    found = []
    for file in (ROOT / "acegit").rglob("*.py"):
        if file.parent.name != "cli":
            for text in messages_in(file):
                outside_backticks = re.sub("`[^`]*`", "", text)
                if flags.intersection(re.findall(r" (--[a-z-]+)", outside_backticks)):
                    found.append(f"{file.name}: {text}")
    assert found == []


def messages_in(file):
    nodes = list(ast.walk(ast.parse(file.read_bytes())))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    constants = [n.value for n in nodes if isinstance(n, ast.Constant) and n not in docstrings]
    return [value for value in constants if isinstance(value, str)]


def test_render_loads_nothing_that_only_models_and_tasks_need(repo):
    script = (
        "import sys; from acegit.cli.main import main\n"
        "main(['render'], standalone_mode=False)\n"
        "print({'openai', 'pydantic', 'tqdm', 'numpy', 'acegit.evaluate'} & set(sys.modules))"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=repo.path, text=True)
    assert printed.endswith("set()\n")
