from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import click

from acegit.cli import differences
from acegit.cli.common import CliContext, note, pass_cli, say, say_lines
from acegit.errors import AcegitError
from acegit.text import LONGEST_BULLET, one_line

if TYPE_CHECKING:
    from acegit.refine.lessons import BranchLesson, MergeChoices
    from acegit.store.store import Store


@click.command("merge")
@click.argument("branch")
@click.option("--squash", is_flag=True, help="Make one commit, whose message keeps every insight.")
@click.option("--only", multiple=True, metavar="IDS", help="Take just these lessons (id,id,...).")
@click.option("--except", "except_", multiple=True, metavar="IDS", help="Take all but these.")
@click.option("--defer", is_flag=True, help="Put what is left out on a branch; do not reject it.")
@click.option("-i", "--interactive", is_flag=True, help="Keep, drop, edit or defer each lesson.")
@pass_cli
def command(
    cli: CliContext,
    branch: str,
    squash: bool,
    only: tuple[str, ...],
    except_: tuple[str, ...],
    defer: bool,
    interactive: bool,
) -> None:
    """Merge BRANCH into the current branch, refine the result, and refresh the exports.

    A lesson that is left out is rejected, and is not learned again. If BRANCH changes several
    playbooks, only this one is merged.
    """
    from acegit.refine.merge import merge

    store = cli.store_for(branch)
    merged = merge(
        store,
        branch,
        squash,
        note,
        only=_ids(only, "--only") if only else None,
        except_=_ids(except_, "--except") if except_ else (),
        defer=defer,
        ask=partial(_ask, store) if interactive else None,
    )
    if merged is None:
        return note(f"Nothing to merge: {branch} is already merged, or holds nothing new.")
    say(f"{merged.commit[:12]} {'Squashed' if squash else 'Merged'} {branch}")
    if merged.refined:
        say(merged.refined.subject)
    say_lines([f"  {line}" for line in differences.lines(merged.difference, 90)])
    for name, difference in merged.scopes.items():
        say(f"In the scope {name}:")
        say_lines([f"  {line}" for line in differences.lines(difference, 90)])
    if merged.deferred:
        say(f"Deferred lessons wait on {merged.deferred}")
    return None


def _ids(given: Sequence[str], flag: str) -> list[str]:
    # An empty shell variable must not reject a whole run.
    ids = " ".join(given).replace(",", " ").split()
    if not ids:
        raise click.UsageError(f"{flag} needs at least one id")
    return ids


def _ask(store: "Store", lessons: Sequence["BranchLesson"], source: str) -> "MergeChoices":
    """Show each lesson, and ask what to do with it. Nothing is written before the last answer."""
    from acegit.refine.lessons import MergeChoices
    from acegit.refine.merge import commits_of

    commits = commits_of(store, lessons, source)
    drop, later, edits = [], [], {}
    for number, lesson in enumerate(lessons, 1):
        reasoning = commits[lesson.id].reasoning if lesson.id in commits else ""
        _show(f"{number}/{len(lessons)}", lesson, reasoning)
        answer = _answer(lesson)
        while answer == "e":
            text = _edited(lesson)
            if text:
                edits[lesson.id] = text
                break
            answer = _answer(lesson)
        if answer == "d":
            drop.append(lesson.id)
        elif answer == "l":
            later.append(lesson.id)
    return MergeChoices(drop, later, edits)


def _show(place: str, lesson: "BranchLesson", reasoning: str) -> None:
    bullet = lesson.after or lesson.before
    assert bullet
    if lesson.before is None:
        kind = "new"
    elif lesson.after is None:
        kind = "removed"
    else:
        kind = "changed"
    note(f"\n{place} [{lesson.id}] {kind}, in {one_line(bullet.section, 80)}")
    parts = {
        "Scope": lesson.scope.name if lesson.scope else "",
        "Was": lesson.before.content if lesson.before and lesson.after else "",
        "Lesson": bullet.content,
        "Example": bullet.example,
        "Replaces": "\n".join(fold.bullet.content for fold in lesson.absorbed),
        "Reasoning": reasoning or bullet.why,
        "Source": "\n".join(dict.fromkeys(r.source for r in lesson.records if r.source)),
        "Evidence": "\n".join(dict.fromkeys(str(r.evidence) for r in lesson.records if r.evidence)),
    }
    for label, text in parts.items():
        if text:
            note(f"  {label + ':':<11}" + ("\n" + " " * 13).join(filter(None, text.splitlines())))


def _answer(lesson: "BranchLesson") -> str:
    """Ask what to do with a lesson, and return the answer's first letter."""
    words = ["keep", "drop", "edit", "later", "quit"]
    if lesson.after is None:
        words.remove("edit")
    allowed = click.Choice([*(word[0] for word in words), *words], case_sensitive=False)
    question = ", ".join(f"[{word[0]}]{word[1:]}" for word in words)
    try:
        answer: str = click.prompt(question, type=allowed, show_choices=False, err=True)[0]
    except click.Abort:
        answer = "q"
    if answer == "q":
        raise AcegitError("stopped; nothing was merged")
    return answer


def _edited(lesson: "BranchLesson") -> str:
    """Open the lesson in the user's editor. Return "" if it gives no new text."""
    try:
        text = (click.edit(lesson.text + "\n", extension=".md", require_save=False) or "").strip()
    except click.ClickException as error:
        note(f"{error.message}; set VISUAL or EDITOR")
        return ""
    if len(text) > LONGEST_BULLET:
        note(f"That is longer than the limit of {LONGEST_BULLET:,} characters.")
    elif text in ("", lesson.text):
        note("The text is empty or unchanged.")
    else:
        return text
    return ""
