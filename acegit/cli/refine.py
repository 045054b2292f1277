from typing import TYPE_CHECKING

import click

from acegit.cli.common import CliContext, json_option, note, pass_cli, say, say_json, scope_option
from acegit.cli.options import command_with
from acegit.errors import CallError
from acegit.models.choose import Models
from acegit.models.options import ModelOptions
from acegit.text import one_line

if TYPE_CHECKING:
    from acegit.refine.results import NearPair, Refined, ScopesRefined

_MOST_SHOWN = 20


@command_with("refine", choice=ModelOptions)
@click.option("--dry-run", is_flag=True, help="Show what would change, and commit nothing.")
@click.option(
    "--budget", type=click.IntRange(1), metavar="TOKENS", help="In place of playbook.yaml's."
)
@click.option("--embeddings", is_flag=True, help="Find near pairs by meaning too.")
@click.option("--judge", is_flag=True, help="Have a model decide near pairs, on a review branch.")
@click.option("--no-review", is_flag=True, help="Commit everything on the current branch.")
@json_option
@scope_option
@pass_cli
def command(
    cli: CliContext,
    dry_run: bool,
    budget: int | None,
    embeddings: bool,
    judge: bool,
    no_review: bool,
    as_json: bool,
    choice: ModelOptions,
) -> None:
    """Fold duplicates, remove harmful bullets and hold the budget, in one commit.

    Bullets that are only alike are listed, never folded, unless --judge finds them duplicates.
    Those folds wait on a review branch, as does a cut to the budget that the votes do not decide.
    So do the lessons that several scopes have, which are proposed for the shared playbook.
    The exports are then refreshed, in a commit of their own.
    """
    from acegit.refine.run import refine

    if not judge and choice != ModelOptions():
        raise click.UsageError("The model options need --judge.")
    store = cli.reading("HEAD")
    models = Models.choose(choice, store.read().settings, store.git.config) if judge else None
    result = refine(
        store,
        budget=budget,
        dry_run=dry_run,
        by_meaning=embeddings,
        judge=models.of("judge") if models else None,
        unreviewed=no_review,
        notify=note,
    )
    if as_json:
        say_json(_as_json(result))
    else:
        _show(result, dry_run)
    for warning in result.warnings:
        note(f"warning: {warning}")
    if result.branch and dry_run:
        note("This would wait on a review branch.")
    errors = [pair.error for pair in result.near if pair.error]
    if errors:
        raise CallError(f"pairs with no verdict: {len(errors)} ({errors[0]}); run it again")


def _show(result: "Refined", dry_run: bool) -> None:
    if result.subject:
        say(f"{(result.commit or '(dry run)')[:12]} {result.subject}\n{result.reasons}")
        say(f"Tokens: {result.tokens_before:,} -> {result.tokens_after:,}")
    elif (dry_run or not result.branch) and not (result.scopes and result.scopes.did_something):
        say("Nothing to refine.")
    if result.scopes:
        _show_scopes(result.scopes, dry_run)
    if result.near:
        say(f"\nNear pairs, left for you to decide: {len(result.near)}")
    first = {"contradiction": 0, "duplicate": 1}
    for pair in sorted(result.near, key=lambda p: first.get(p.verdict or "", 2))[:_MOST_SHOWN]:
        say(f"{pair.likeness:.0%} alike{_remark(pair)}")
        for bullet_id, text in zip(pair.ids, pair.texts, strict=True):
            say(f"  [{bullet_id}] {one_line(text, 200)}")
    if len(result.near) > _MOST_SHOWN:
        say(f"... and {len(result.near) - _MOST_SHOWN} more; --json lists them all")


def _show_scopes(result: "ScopesRefined", dry_run: bool) -> None:
    for name, subject in result.refined.items():
        say(f"In the scope {name}: {subject}")
    if result.promoted:
        say("Lessons that several scopes have, for the shared playbook:")
    for promotion in result.promoted:
        say(f"  + {one_line(promotion.content, 200)} ({promotion.scopes} scopes)")
    if result.branch and not dry_run:
        say(f"They wait on {result.branch}. To share them: acegit merge {result.branch}")


def _remark(pair: "NearPair") -> str:
    if pair.error:
        return ", no verdict"
    if not pair.verdict:
        return ""
    return f", judged {pair.verdict}" + (f", but {pair.veto}" if pair.veto else "")


def _as_json(result: "Refined") -> dict[str, object]:
    keys = ("commit", "branch", "restored", "folded", "removed", "tokens_before", "tokens_after")
    near = [
        {key: getattr(pair, key) for key in ("ids", "likeness", "verdict", "veto")}
        for pair in result.near
    ]
    fields = {key: getattr(result, key) for key in keys} | {"near": near, "exports": result.exports}
    if result.scopes:
        promoted = [promotion._asdict() for promotion in result.scopes.promoted]
        fields["scopes"] = vars(result.scopes) | {"promoted": promoted}
    return fields
