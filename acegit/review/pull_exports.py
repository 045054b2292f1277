"""Keep the exports in open pull requests current, without making two of them conflict."""

from typing import NamedTuple

from acegit.errors import AcegitError
from acegit.review.export_commit import (
    Notify,
    changed_exports,
    changed_since_fork,
    export_paths,
    with_exports,
)
from acegit.review.forge.client import Forge, Pull
from acegit.review.forge.remote import Remote
from acegit.store.git.command import Git

REVIEW_START = "<!-- acegit review -->"
"""Begins the review in the description of a pull request that acegit opened."""


class Branch(NamedTuple):
    name: str
    tip: str
    """As the remote has it."""


def push_exports(
    remote: Remote, branch: Branch, target: Branch, notify: Notify, forge: Forge | None = None
) -> str:
    """End the remote branch with current exports, and return its tip. A failure is a warning.

    Two pull requests that change one export would conflict. So with a `forge`, a branch gets no
    export that an open pull request changes already.
    """
    git = remote.git
    try:
        new = with_exports(git, branch.tip, target.tip, notify)
        if new == branch.tip:
            return new
        paths = changed_exports(git, new, target.tip)
        listed = ", ".join(sorted(paths)) or "the exports"
        rival = None
        if forge and not changed_exports(git, branch.tip, target.tip):
            rival = _pull_that_changes(remote, forge, paths, target)
        if rival:
            notify(
                f"{rival.url} changes {listed} too, so {branch.name} leaves that out; propose it "
                "again when that one is merged, or run `acegit export` after this one is"
            )
            return branch.tip
        remote.push(new, branch.name, replacing=branch.tip)
    except AcegitError as error:
        notify(f"warning: the exports on {branch.name} are not current: {error}")
        return branch.tip
    notify(f"refreshed {listed} on {remote.name}/{branch.name}")
    return new


def shows_exports(git: Git, pull: Pull, tip: str, target: str) -> bool:
    """Whether acegit opened this pull request, and it changes an export."""
    return REVIEW_START in pull.body and bool(changed_exports(git, tip, target))


def refresh_open_pulls(remote: Remote, notify: Notify) -> None:
    """Make the export commits of all open pull requests again, where they are out of date."""
    if not export_paths(remote.git, remote.git.resolve("HEAD")):
        return
    for pull in _our_pulls(remote.forge()):
        try:
            tip, target = remote.fetch_branch(pull.branch), remote.fetch_branch(pull.base)
            if tip and target and changed_exports(remote.git, tip, target):
                push_exports(remote, Branch(pull.branch, tip), Branch(pull.base, target), notify)
        except AcegitError as error:
            notify(f"warning: {pull.url} is left as it is: {error}")


def _our_pulls(forge: Forge) -> list[Pull]:
    return [pull for pull in forge.open_pulls() if pull.branch and REVIEW_START in pull.body]


def _pull_that_changes(
    remote: Remote, forge: Forge, paths: set[str], target: Branch
) -> Pull | None:
    for pull in _our_pulls(forge):
        tip = remote.fetch_branch(pull.branch) if pull.base == target.name else None
        if tip and paths & changed_since_fork(remote.git, tip, target.tip):
            return pull
    return None
