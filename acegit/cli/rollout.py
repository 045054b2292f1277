from contextlib import suppress
from typing import Any

import click

from acegit.cli.common import CliContext, json_option, note, pass_cli, say, say_json
from acegit.cli.url import url_option
from acegit.errors import AcegitError
from acegit.rollout.state import LEAST_SHARE, MOST_SHARE, USUAL_SHARE, sentences
from acegit.serve.clone_rollouts import CloneRollouts
from acegit.serve.service_rollouts import ServiceRollouts
from acegit.store.git.command import Git
from acegit.text import printable


@click.group("rollout")
def command() -> None:
    """Try a branch on a share of the real traffic."""


@command.command()
@click.argument("branch")
@click.option(
    "--share",
    type=float,
    default=USUAL_SHARE,
    show_default=True,
    help=f"The share of users who get the branch, from {LEAST_SHARE} to {MOST_SHARE}.",
)
@url_option
@click.option(
    "--rev",
    default="HEAD",
    metavar="REV",
    help="Without --url: the branch or tag that `Live` follows.  [default: HEAD]",
)
@json_option
@pass_cli
def start(
    cli: CliContext, branch: str, share: float, url: str | None, rev: str, as_json: bool
) -> None:
    """Serve BRANCH, as it is now, to a share of the traffic.

    It is withdrawn as soon as it is proven to score lower. Only a merge makes it permanent.
    """
    if not LEAST_SHARE <= share <= MOST_SHARE:
        bounds = f"{LEAST_SHARE} to {MOST_SHARE}"
        raise click.UsageError(f"--share must be from {bounds}, so that both sides get traffic")
    commit = None
    # With --url and -p, no clone is needed.
    with suppress(AcegitError):
        commit = Git.open(cli.directory).find(f"refs/heads/{branch}")
    _show(_rollouts(cli, url, rev).start(branch, share, commit), as_json)
    if url is None:
        note(f"It is served where `Live` follows {rev} in this clone. For a service, give --url.")


@command.command()
@url_option
@json_option
@pass_cli
def status(cli: CliContext, url: str | None, as_json: bool) -> None:
    """Show what the feedback says about the latest rollout. Looking often does no harm."""
    found = _rollouts(cli, url).status()
    if found is None:
        where = "on that service" if url else "in this clone; for a service, give --url"
        raise AcegitError(f"there has been no rollout {where}")
    _show(found, as_json)


@command.command()
@url_option
@json_option
@pass_cli
def stop(cli: CliContext, url: str | None, as_json: bool) -> None:
    """End the rollout, so that everybody gets the reviewed playbook again."""
    _show(_rollouts(cli, url).stop(), as_json)


def _rollouts(
    cli: CliContext, url: str | None, rev: str = "HEAD"
) -> ServiceRollouts | CloneRollouts:
    if url:
        return ServiceRollouts(url, cli.playbook or cli.store().name)
    return CloneRollouts(cli.store(rev), rev)


def _show(found: dict[str, Any], as_json: bool) -> None:
    if as_json:
        say_json(found)
        return
    place = f"{found['branch']} at {found['commit'][:12]}"
    lines = [f"{found['state']}: {place}, on {100 * found['share']:g}% of the traffic"]
    if found["episodes"]:
        lines += ["", "        episodes    rated  score"]
        for name, arm in found["arms"].items():
            score = "" if arm["score"] is None else f"{arm['score']:.3f}"
            lines.append(f"{name:<6}  {arm['episodes']:>8,}  {arm['rated']:>7,}  {score}".rstrip())
        lines += ["", *sentences(found)]
    elif found["reason"]:
        lines.append(found["reason"])
    say(printable("\n".join(lines)))
