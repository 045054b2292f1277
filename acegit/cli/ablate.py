import time

import click

from acegit.cli.common import CliContext, json_option, note, pass_cli, rev_option, say, say_json
from acegit.cli.measuring import command_line, counting
from acegit.cli.options import command_with
from acegit.cli.progress import cost_line, tell
from acegit.evaluate.ablate import run_ablation
from acegit.evaluate.effects import Effect
from acegit.evaluate.tasks import TaskOptions
from acegit.playbook.bullet import Entry
from acegit.text import counted, one_line


@command_with("ablate", tasks=TaskOptions)
@click.argument("data")
@click.option(
    "--calls",
    type=click.IntRange(1, 1_000_000),
    metavar="N",
    help="The most tasks to attempt.  [default: 8 to 40 for each sample]",
)
@click.option("--branch", metavar="NAME", help="Remove what is proven harmful, on this new branch.")
@rev_option
@json_option
@pass_cli
def command(
    cli: CliContext,
    data: str,
    calls: int | None,
    branch: str | None,
    rev: str,
    as_json: bool,
    tasks: TaskOptions,
) -> None:
    """Measure each bullet's effect on the score on DATA, with a 95% interval.

    A negative effect means that the bullet hurts, whatever its votes say. Tasks are done with
    random halves of the playbook; then the suspects are tried with fresh calls.
    """
    began = time.monotonic()
    store = cli.reading(rev)
    book = store.read(rev)
    setup = tasks.setup(store, book, data)
    with counting(setup) as trials:
        result = run_ablation(store, book, setup, trials, calls, branch, tell)
    effects = [effect.rounded() for effect in result.effects]
    entries = {entry.id: entry for entry in book.entries}
    if as_json:
        say_json([_fields(effect, entries[effect.id]) for effect in effects])
    else:
        say(f"{'effect':>7}  {'95% interval':<16}  {'votes':<9}  bullet")
        say("\n".join(_line(effect, entries[effect.id]) for effect in effects))
    note(f"Cost: {cost_line(setup.harness.models.usage, time.monotonic() - began)}")
    proven = [effect.id for effect in effects if effect.harmful]
    note(f"Proven harmful: {', '.join(proven) or 'none'}")
    loose = [i for i in proven if not entries[i].pinned]
    pinned = [i for i in proven if entries[i].pinned]
    if pinned:
        note(f"Pinned, so left to you: {', '.join(pinned)}")
    if branch and result.branch:
        note(f"Removed on {branch}. To review and keep that:")
        for words in (("diff", book.commit[:12], branch), ("merge", branch)):
            note(f"  {command_line(store, book, ('acegit', *words))}")
    elif branch:
        note(f"{branch} was not made, because it is only for unpinned bullets that do harm.")
    elif loose:
        note("To remove them:")
        note("\n".join(f"  {command_line(store, book, ('acegit', 'revert', i))}" for i in loose))
    idle = [e for e in effects if e.low <= 0 <= e.high and not book.is_fixed(e.id)]
    if idle:
        suggested = ["acegit", "shrink", data]
        if rev != "HEAD":
            suggested += ["--rev", rev]
        if branch and not result.branch:
            suggested += ["--branch", branch]
        note(f"No effect is shown for {counted(len(idle), 'bullet')}. To retire the unneeded ones:")
        note(f"  {command_line(store, book, suggested)}")


def _fields(effect: Effect, entry: Entry) -> dict[str, object]:
    return {
        "id": effect.id,
        "effect": effect.effect,
        "interval": [effect.low, effect.high],
        "proven_harmful": effect.harmful,
        "section": entry.section,
        "content": entry.content,
        "helpful": entry.helpful,
        "harmful": entry.harmful,
    }


def _line(effect: Effect, entry: Entry) -> str:
    votes = f"+{entry.helpful} -{entry.harmful}"
    text = one_line(entry.content, 70)
    if effect.harmful:
        text = f"HARMFUL {text}"
    interval = f"{effect.low:+.3f} to {effect.high:+.3f}"
    return f"{effect.effect:>+7.3f}  {interval}  {votes:<9}  [{entry.id}] {text}"
