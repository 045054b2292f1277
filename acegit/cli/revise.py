import click

from acegit.cli.common import CliContext, note, pass_cli, say
from acegit.cli.options import command_with
from acegit.models.options import ModelOptions
from acegit.review.answer import revise_as_asked
from acegit.store.git.command import Git
from acegit.text import one_line


@command_with("revise", choice=ModelOptions)
@click.argument("bullet_id", metavar="[ID]", required=False)
@click.option("--comment", metavar="TEXT", help="What to change in the bullet ID.")
@click.option(
    "--pr",
    type=click.IntRange(1),
    metavar="NUMBER",
    help="Instead, answer the review comments on that pull request's bullets.",
)
@pass_cli
def command(
    cli: CliContext,
    bullet_id: str | None,
    comment: str | None,
    pr: int | None,
    choice: ModelOptions,
) -> None:
    """Have the Curator rewrite, split or drop a bullet, as a comment asks.

    With ID and --comment, it commits on the current branch. With --pr, it answers each new comment
    from a person who may write to the repository: it pushes to the pull request's branch, and
    replies in the thread.
    """
    playbook = cli.store().name if bullet_id else cli.playbook
    git = Git.open(cli.directory)
    revisions = revise_as_asked(git, playbook, bullet_id, comment, pr, choice, note)
    for revision in revisions:
        outcome = revision.commit[:12] if revision.commit else "unchanged"
        say(f"{outcome} [{revision.bullet_id}] {one_line(revision.answer, 1000)}".rstrip())
    if not revisions:
        note(f"No comment on pull request {pr} waits for an answer.")
