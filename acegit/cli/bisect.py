import time
from dataclasses import asdict
from statistics import fmean

import click

from acegit.cli.common import CliContext, json_option, pass_cli, say, say_json
from acegit.cli.measuring import command_line, counting
from acegit.cli.options import command_with
from acegit.cli.progress import cost_line, score_line, tell
from acegit.evaluate.bisect import BisectResult, bisect, span
from acegit.evaluate.tasks import TaskOptions
from acegit.text import counted, one_line


@command_with("bisect", tasks=TaskOptions)
@click.argument("data")
@click.option("--good", required=True, metavar="REV", help="Where the score was still good.")
@click.option("--bad", default="HEAD", metavar="REV", help="Where it is bad.  [default: HEAD]")
@json_option
@pass_cli
def command(
    cli: CliContext, data: str, good: str, bad: str, as_json: bool, tasks: TaskOptions
) -> None:
    """Find the commit at which the score on DATA fell, and the bullets that did it.

    Nothing is checked out or committed. Calls are repeated until noise is ruled out, and
    nothing is named if the drop is not real.
    """
    began = time.monotonic()
    store = cli.store(bad)
    line = span(store, good, bad)
    book = store.read(bad)
    setup = tasks.setup(store, book, data)
    with counting(setup) as trials:
        result = bisect(store, line, setup, trials, tell)
    undo = [command_line(store, book, words) for words in result.undo]
    usage = setup.harness.models.usage
    if as_json:
        ends = (("good", line[0], result.good), ("bad", book.commit, result.bad))
        return say_json(
            {
                "commit": result.commit,
                "bullets": result.bullets,
                "drop": bool(result.fell),
                "merge": result.merge,
                "revert": undo,
                **{end: {"commit": at, "score": fmean(s), "n": len(s)} for end, at, s in ends},
                "fell": [sample.place for sample in result.fell],
                "calls": trials.calls,
                "errors": trials.errors,
                "usage": asdict(usage),
            }
        )
    say(f"Good    {score_line(result.good)} at {line[0][:12]}")
    say(f"Bad     {score_line(result.bad)} at {book.commit[:12]}")
    say(f"Cost    {cost_line(usage, time.monotonic() - began)}\n")
    say("\n".join(_finding(result)))
    if result.commit:
        here = store.git.is_ancestor(result.commit, "HEAD")
        say("\nTo undo it:" if here else f"\nTo undo it, on a branch that has {bad}:")
        say("\n".join(f"  {words}" for words in undo))
    return None


def _finding(result: BisectResult) -> list[str]:
    if not result.fell:
        return [
            "There is no real drop: the score is not lower by more than the noise of the model."
        ]
    if not (result.commit and result.before and result.after):
        return [
            f"The score fell on {counted(len(result.fell), 'sample')}, but no one commit could "
            "be shown to cause it. `acegit ablate` measures every bullet."
        ]
    lines = [f"The score fell at {result.commit[:12]} {one_line(result.subject, 100)}"]
    if result.merge:
        lines.append(f"  which {result.merge[:12]} merged")
    for bullet_id in result.bullets:
        if bullet_id not in result.after.bullets:
            what, shown = "removed", result.before.bullets[bullet_id]
        elif bullet_id in result.before.bullets:
            what, shown = "rewrote", result.after.bullets[bullet_id]
        else:
            what, shown = "added", result.after.bullets[bullet_id]
        lines.append(f"  {what} [{bullet_id}] {one_line(shown.content, 200)}")
    if not result.bullets:
        lines.append("  No one bullet explains it: look at its settings, templates and votes.")
    if result.partly:
        lines.append("Some samples fell at another commit. Undo this one, then bisect again.")
    return lines
