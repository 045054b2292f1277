"""`acegit review`, `acegit propose` and `acegit revise`."""

import click

from acegit.cli.common import CliContext, note, pass_cli, say, scope_option
from acegit.cli.options import command_with
from acegit.cli.progress import evaluate_with_bar
from acegit.errors import AcegitError
from acegit.evaluate.tasks import TaskOptions
from acegit.models.options import ModelOptions
from acegit.playbook.scope import Scope
from acegit.review.answer import revise_as_asked
from acegit.review.forge.remote import Remote
from acegit.review.options import ReviewOptions
from acegit.review.propose import comment, propose
from acegit.review.reviewer import Reviewer
from acegit.store.git.command import Git
from acegit.text import one_line


@command_with("review", options=ReviewOptions, tasks=TaskOptions)
@click.argument("base")
@click.argument("head")
@click.option(
    "--comment",
    "number",
    type=click.IntRange(1),
    metavar="NUMBER",
    help="Also keep it as one comment on that pull request.",
)
@pass_cli
def review_command(
    cli: CliContext,
    base: str,
    head: str,
    number: int | None,
    options: ReviewOptions,
    tasks: TaskOptions,
) -> None:
    """Print a review, in Markdown, of what HEAD would bring to BASE.

    With --data, it scores BASE against the playbook after the merge and its refine, and exits 1
    if the score falls beyond noise, or if too many calls fail to tell. The scorer, the models and
    their prompts come from BASE.
    """
    reviewer = Reviewer(Git.open(cli.directory), cli.playbook, tasks, options, evaluate_with_bar)
    forge = Remote.named(reviewer.git, None).forge() if number else None
    review = reviewer.review(base, head)
    say(review.markdown.rstrip())
    if forge and number:
        subject = reviewer.playbook or "the playbooks"
        note(f"the review is at {comment(forge, number, subject, review)}")
    if review.problem:
        raise AcegitError(review.problem)


@command_with("propose", options=ReviewOptions, tasks=TaskOptions)
@click.argument("branch")
@click.option("--remote", metavar="NAME", help="Where to push.  [default: origin]")
@click.option("--base", metavar="BRANCH", help="The target.  [default: the remote's default]")
@pass_cli
def propose_command(
    cli: CliContext,
    branch: str,
    remote: str | None,
    base: str | None,
    options: ReviewOptions,
    tasks: TaskOptions,
) -> None:
    """Push BRANCH, and open or update its pull request with the review.

    Prints the pull request's address. On a forge other than GitHub, Gitea or Forgejo it prints
    the review, for you to paste. A run that is too long for one pull request is pushed with its
    votes packed, and with only as many lessons as fit; run this again after the merge.
    """
    reviewer = Reviewer(Git.open(cli.directory), cli.playbook, tasks, options, evaluate_with_bar)
    proposal = propose(Remote.named(reviewer.git, remote), branch, base, reviewer.review, note)
    if proposal:
        say(proposal.url or proposal.review.markdown.rstrip())
        if proposal.review.problem:
            note(f"warning: {proposal.review.problem}")


@command_with("revise", choice=ModelOptions)
@click.argument("bullet_id", metavar="[ID]", required=False)
@click.option("--comment", metavar="TEXT", help="What to change in the bullet ID.")
@click.option(
    "--pr",
    type=click.IntRange(1),
    metavar="NUMBER",
    help="Instead, answer the review comments on that pull request's bullets.",
)
@scope_option
@pass_cli
def revise_command(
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
    scope = None if cli.scope is None else Scope.named(cli.scope)
    revisions = revise_as_asked(git, playbook, bullet_id, comment, pr, choice, note, scope)
    for revision in revisions:
        outcome = revision.commit[:12] if revision.commit else "unchanged"
        say(f"{outcome} [{revision.bullet_id}] {one_line(revision.answer, 1000)}".rstrip())
    if not revisions:
        note(f"No comment on pull request {pr} waits for an answer.")
