import click

from acegit.cli.common import CliContext, note, pass_cli, report, say
from acegit.review.changes import affected_playbooks
from acegit.review.ci import job_branch, reject_pull, write_workflows
from acegit.review.forge.remote import Remote
from acegit.review.pull_exports import refresh_open_pulls
from acegit.store.git.command import Git

_NEXT = """
Next:
  1. Commit and push these files.
  2. Put samples to learn from in playbooks/NAME/data/train.jsonl (or .csv, .tsv, .json),
     and others to score on in validation.jsonl beside it.
  3. Add the secret OPENAI_API_KEY, and for another provider the variable OPENAI_BASE_URL.
     With neither, the embedded model runs.
  4. In Settings > Actions > General, allow GitHub Actions to create pull requests.
  5. To run your own agent, name it as `agent:` in playbook.yaml, and list its packages in
     playbooks/NAME/requirements.txt.
  6. If you deploy on a push, add the secret ACEGIT_GITHUB_TOKEN. Without it, the refine job's
     push starts no deployment."""


@click.group("ci")
def command() -> None:
    """The CI workflows, and the steps that they run."""


@command.command()
@click.option(
    "--source",
    metavar="URL_OR_PATH",
    help="Where pip gets acegit.  [default: the git URL that this one came from]",
)
@click.option("--force", is_flag=True, help="Overwrite workflows that differ.")
@pass_cli
def init(cli: CliContext, source: str | None, force: bool) -> None:
    """Write the review, learn, refine and revise workflows.

    They go into .github/workflows.
    """
    for path in write_workflows(Git.open(cli.directory), source, force=force, notify=note):
        say(path)
    note(_NEXT)


@command.command()
@click.argument("job", type=click.Choice(["learn", "refine", "shrink"]))
@pass_cli
def branch(cli: CliContext, job: str) -> None:
    """Print the branch for a recurring job to commit on.

    That is the branch of the job's open pull request, fetched, or else a new name.
    A shallow clone gets its full history first.
    """
    git = Git.open(cli.directory)
    name = job
    if job != "refine":
        name = f"{cli.store().name}/{'nightly' if job == 'learn' else job}"
    say(job_branch(Remote.named(git, None), name, note, resumes=job == "learn"))


@command.command()
@click.argument("base")
@click.argument("head")
@pass_cli
def playbooks(cli: CliContext, base: str, head: str) -> None:
    """Print the playbooks that HEAD changes since BASE, and those that extend them."""
    for name in affected_playbooks(Git.open(cli.directory), base, head):
        say(name)


@command.command()
@pass_cli
def exports(cli: CliContext) -> None:
    """Bring the exports in open pull requests up to date.

    Run it after the target branch has changed, so that they merge without a conflict.
    """
    refresh_open_pulls(Remote.named(Git.open(cli.directory), None), note)


@command.command()
@click.argument("number", type=click.IntRange(1))
@pass_cli
def reject(cli: CliContext, number: int) -> None:
    """Turn down the lessons of a closed pull request.

    It must not have been merged. The rejections are committed on the current branch. Its own
    branch need not exist any more.
    """
    commits = reject_pull(Remote.named(Git.open(cli.directory), None), cli.playbook, number)
    for landed in commits:
        report(landed)
    if not commits:
        note(f"Pull request {number} has nothing left to reject.")
