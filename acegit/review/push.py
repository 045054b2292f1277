"""Decide what a pull request holds, and push it. A reviewer's work is never overwritten."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from acegit.errors import GitError
from acegit.review.condense import WAITING, can_condense, condense, first_part, size_of
from acegit.review.export_commit import below_exports
from acegit.review.forge.remote import Remote
from acegit.store.copy_commits import RunCommit, known_deltas, run_commits
from acegit.store.git.command import Git
from acegit.text import counted

Notify = Callable[[str], None]


class Pushed(NamedTuple):
    branch: str
    tip: str
    remark: str = ""
    """What the pull request leaves out of the run, for its reader."""


def push_run(remote: Remote, branch: str, tip: str, target: str, notify: Notify) -> Pushed | None:
    """Push the run, or its next part if it is long. Return None if `target` has all of it."""
    git = remote.git
    tip = below_exports(git, tip)
    commits = run_commits(git, tip, target)
    pending = _not_yet_in(commits, known_deltas(git, target))
    partly_merged = len(pending) < len(commits)
    first_delta = next((min(commit.deltas) for commit in pending if commit.deltas), None)
    if git.is_ancestor(tip, target) or (partly_merged and not first_delta):
        return None
    copyable = can_condense(git, target, tip, commits)
    if partly_merged and not (copyable and remote.fetch_branch(branch + WAITING)):
        raise GitError(
            "part of this branch was squashed into the target already, and merging it again could "
            "bring back what a reviewer removed; run `acegit learn` again for a new branch"
        )
    head = f"{branch}-{first_delta}" if partly_merged else branch
    on_remote = remote.fetch_branch(head)
    remote_tip = on_remote and below_exports(git, on_remote)
    fits = size_of(git, target, tip).fits
    already_pushed = remote_tip and git.is_ancestor(tip, remote_tip)
    if already_pushed or not copyable or (fits and not partly_merged):
        if not fits and not already_pushed:
            notify(
                f"warning: {branch} is more than GitHub can show or rebase. It has merges, large "
                "commits or files outside playbooks/, so it is pushed as it is"
            )
        return Pushed(branch, _push_whole(remote, branch, tip, on_remote, notify))

    if remote_tip:
        start = remote_tip
        pending = _not_pushed(git, tip, remote_tip, target)
    elif partly_merged:
        start = target
    else:
        start = git.merge_base(target, tip)
    part = first_part(pending, size_of(git, target, start))
    remark = ""
    if len(part) < len(pending):
        _keep_waiting(remote, branch + WAITING, tip, target)
        remark = _remark(pending[len(part) :])
        notify(f"{remark} It is kept on {remote.name}/{branch}{WAITING}.")
    copied = condense(git, start, part, notify)
    if on_remote and copied == remote_tip:
        return Pushed(head, on_remote, remark)
    remote.push(copied, head, replacing=on_remote)
    notify(f"pushed {head} to {remote.name}, with the deltas that only vote in one commit")
    return Pushed(head, copied, remark)


def _not_yet_in(commits: Sequence[RunCommit], known: set[str]) -> list[RunCommit]:
    """Return the commits with a new delta, and the hand edits after the last known delta."""
    pending: list[RunCommit] = []
    for commit in commits:
        if commit.deltas & known:
            pending = [earlier for earlier in pending if earlier.deltas]
        if commit.deltas - known or not commit.deltas:
            pending.append(commit)
    return pending


def _not_pushed(git: Git, tip: str, remote_tip: str, target: str) -> list[RunCommit]:
    known = known_deltas(git, remote_tip, target)
    pending = _not_yet_in(run_commits(git, tip, remote_tip, target), known)
    # A hand edit has no delta by which to know its copy.
    pushed = {edit for copy in run_commits(git, remote_tip, tip, target) for edit in copy.edits}
    return [commit for commit in pending if commit.deltas or not pushed.issuperset(commit.edits)]


def _remark(rest: Sequence[RunCommit]) -> str:
    lessons = 0
    for commit in rest:
        for records in commit.records.values():
            lessons += sum(len(record.added) for record in records)
    return (
        "This is as much of the run as one pull request holds. The rest, "
        f"{counted(lessons, 'lesson')} in {counted(len(rest), 'commit')}, "
        "can be proposed after this one is merged."
    )


def _keep_waiting(remote: Remote, branch: str, tip: str, target: str) -> None:
    """Move the waiting branch to `tip`, unless that would lose a delta."""
    old = remote.fetch_branch(branch)
    if old == tip:
        return
    if old:
        known = known_deltas(remote.git, tip, target)
        if any(commit.deltas - known for commit in run_commits(remote.git, old, tip, target)):
            raise GitError(
                f"{remote.name}/{branch} has lessons that your branch lacks; "
                "propose from the clone that has them, or delete that branch"
            )
    remote.push(tip, branch, replacing=old)


def _push_whole(
    remote: Remote, branch: str, tip: str, on_remote: str | None, notify: Notify
) -> str:
    """Push the branch as it is, and return the commit that the remote has afterwards."""
    remote_tip = on_remote and below_exports(remote.git, on_remote)
    if on_remote and remote_tip and remote.git.is_ancestor(tip, remote_tip):
        if remote_tip != tip:
            notify(f"{remote.name}/{branch} is ahead of your branch; reviewing that")
        return on_remote
    if remote_tip and not remote.git.is_ancestor(remote_tip, tip):
        raise GitError(
            f"{remote.name}/{branch} has commits that your branch lacks, perhaps a reviewer's. "
            f"Bring them in, then propose again:\n  git switch {branch}\n"
            f"  git merge {remote.name}/{branch}"
        )
    remote.push(tip, branch, replacing=on_remote)
    notify(f"pushed {branch} to {remote.name}")
    return tip
