"""Push a branch, and keep one pull request that shows its review."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from acegit.errors import GitError
from acegit.review.forge.client import Forge, Pull
from acegit.review.forge.http import ForgeError
from acegit.review.forge.remote import Remote, UnknownForge
from acegit.review.page import Review
from acegit.review.pull_exports import REVIEW_START, Branch, push_exports
from acegit.review.push import push_run

_END = "<!-- end of acegit review -->"
_OUR_TITLE = "Playbook "


class Proposed(NamedTuple):
    review: Review
    url: str | None
    """None on a forge where a person has to open the pull request."""


def propose(
    remote: Remote,
    branch: str,
    base: str | None,
    review: Callable[[str, str], Review],
    notify: Callable[[str], None],
) -> Proposed | None:
    """Open or update the pull request, or return None if there is nothing to propose.

    `review` takes the base's commit and the branch's.
    """
    git = remote.git
    branch = branch.removeprefix("refs/heads/")
    is_name = git.try_run("check-ref-format", f"refs/heads/{branch}") is not None
    tip = git.find(f"refs/heads/{branch}") if is_name else None
    if not tip:
        raise GitError(f"there is no branch {branch}; `acegit branches` lists the unmerged ones")
    target = base or remote.default_branch
    if branch == target:
        raise GitError(f"{branch} is the branch that a pull request would go into; name another")
    target_tip = remote.fetch_branch(target)
    if not target_tip:
        raise GitError(f"{remote.name} has no branch {target}; push it first, or use --base")
    pushed = push_run(remote, branch, tip, target_tip, notify)
    if not pushed:
        notify(f"{remote.name}/{target} has all that {branch} holds; nothing to propose")
        return None
    branch, tip, remark = pushed
    try:
        forge = remote.forge()
        pull = forge.open_pull_of(branch)
    except UnknownForge as unknown:
        tip = push_exports(remote, Branch(branch, tip), Branch(target, target_tip), notify)
        where = f" at {remote.address.page}" if remote.address else ""
        notify(
            f"{unknown}. Open a pull request from {branch} into {target}{where}, "
            "with this review as its description:"
        )
        return Proposed(review(target_tip, tip), None)
    except ForgeError as error:
        raise ForgeError(f"{branch} is pushed, but has no pull request yet: {error}") from None
    if pull and pull.base != target:
        notify(f"its pull request goes into {pull.base}, so that is what it is compared with")
        target_tip = remote.fetch_branch(pull.base) or target_tip
    base_branch = Branch(pull.base if pull else target, target_tip)
    tip = push_exports(remote, Branch(branch, tip), base_branch, notify, forge)
    written = review(target_tip, tip)
    if remark:
        written = replace(written, markdown=f"> {remark}\n\n{written.markdown}")
    return Proposed(written, publish(forge, branch, target, written, notify).url)


def comment(forge: Forge, number: int, subject: str, review: Review) -> str:
    """Keep one comment about `subject` current. Returns its address."""
    return forge.keep_comment(number, f"<!-- acegit review of {subject} -->", review.markdown)


def publish(
    forge: Forge, branch: str, target: str, review: Review, notify: Callable[[str], None]
) -> Pull:
    ours = f"{REVIEW_START}\n{review.markdown}\n{_END}"
    # Asked again, because scoring takes long enough for a person to edit the description.
    pull = forge.open_pull_of(branch)
    if pull is None:
        created = forge.create(branch, target, review.title, ours)
        if created:
            notify(f"opened pull request {created.number}")
            return created
        # Another job opened one in the meantime.
        pull = forge.open_pull_of(branch)
    if pull is None:
        raise ForgeError(f"the forge says that {branch} has a pull request, but lists none")
    above, started, rest = pull.body.partition(REVIEW_START)
    if started:
        below = rest.partition(_END)[2]
        body = above + ours + below
    else:
        body = f"{above}\n\n{ours}".lstrip()
    title = review.title if pull.title.startswith(_OUR_TITLE) else pull.title
    if (title, body) == (pull.title, pull.body):
        notify(f"pull request {pull.number} is up to date")
        return pull
    updated = forge.update(pull, title, body)
    notify(f"updated pull request {pull.number}")
    return updated
