"""The workflows that a team adopts, and the steps of theirs that need the forge."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from importlib.metadata import PackageNotFoundError, distribution
from importlib.resources import files

from acegit.errors import AcegitError
from acegit.refine.rollback import reject
from acegit.review.changes import changed_paths, changed_playbooks
from acegit.review.condense import WAITING
from acegit.review.export_commit import below_exports
from acegit.review.forge.address import without_login
from acegit.review.forge.remote import Remote
from acegit.store.copy_commits import copy_unreviewed, known_deltas, run_commits
from acegit.store.git import refs
from acegit.store.git.command import Git
from acegit.store.read import names_in
from acegit.store.store import Committed, Store
from acegit.text import counted

WORKFLOWS = ("acegit-review.yml", "acegit-learn.yml", "acegit-refine.yml", "acegit-revise.yml")
_FOLDER = ".github/workflows"
# It goes inside quotes, inside an expression, inside YAML.
_QUOTABLE = re.compile(r"[\w./:@+%=&?#~-]*(?<!:)", re.ASCII)
# A runner has no SSH key and none of the user's files, and a bare name would go to an index.
_INSTALLABLE = re.compile(
    r"git\+https?://[^/@]+/.+"
    r"|https?://[^/@]+/[^?#]+\.(?:whl|tar\.gz|tgz|zip)(?:[?#].*)?"
    r"|\.(?:/(?!\.\.(?:/|$))[^/]*)*"
)


def write_workflows(
    git: Git, source: str | None, *, force: bool, notify: Callable[[str], None]
) -> list[str]:
    """Write all the workflows or none, and return their paths. Nothing is committed."""
    if git.root is None:
        raise AcegitError("a bare repository has no work tree to write workflows into")
    if source and not _is_source(source):
        raise AcegitError(
            "--source must be what pip can install on a runner: git+https://HOST/OWNER/acegit@TAG "
            "or the URL of a wheel or an archive, both without a login, or a path in this "
            "repository that begins with ./"
        )
    if source and source.startswith(".") and not (git.root / source).exists():
        notify(f"warning: there is no {source} in this repository yet; commit acegit there")
    source = source or _installed_from()
    texts = {}
    for name in WORKFLOWS:
        text = files("acegit").joinpath("assets", "workflows", name).read_text(encoding="utf-8")
        text = text.replace("<source>", source) if source else text.replace(" || '<source>'", "")
        texts[git.root / _FOLDER / name] = text.encode()
    edited = [
        path.name
        for path, text in texts.items()
        if path.exists() and path.read_bytes().replace(b"\r\n", b"\n") != text
    ]
    if edited and not force:
        raise AcegitError(f"{_FOLDER} has another {', '.join(edited)}; --force overwrites")
    (git.root / _FOLDER).mkdir(parents=True, exist_ok=True)
    for path, content in texts.items():
        path.write_bytes(content)
    if source:
        notify(
            f"They install acegit from {source}; "
            "the repository variable ACEGIT_SOURCE overrides that."
        )
    else:
        notify(
            "Set the repository variable ACEGIT_SOURCE to where pip can install acegit from, "
            "such as git+https://HOST/OWNER/acegit@TAG."
        )
    return [f"{_FOLDER}/{name}" for name in WORKFLOWS]


def job_branch(remote: Remote, job: str, notify: Callable[[str], None], *, resumes: bool) -> str:
    """Return the branch for a recurring job: that of its open pull request, or a new one.

    Starting afresh beside an open one would learn its samples again. The branch also gets what
    the last run learned and could not fit into its pull request. A job that `resumes` also goes on
    with a branch that never got a pull request.
    """
    git = remote.git
    if git.shallow:
        notify("fetching the full history, which shows the lessons that were reverted")
        remote.fetch()
    prefix = f"ace/{job}-"
    is_ours = re.compile(rf"{re.escape(prefix)}\d{{8}}-\d{{6}}").fullmatch
    branch = f"{prefix}{datetime.now(UTC):%Y%m%d-%H%M%S}"
    tip = None
    forge = remote.forge()
    for pull in forge.open_pulls():
        if is_ours(pull.branch):
            tip = remote.fetch_branch(pull.branch)
        if tip:
            notify(f"going on with {pull.url}")
            branch = pull.branch
            break
    pushed = remote.branches(f"{prefix}*")
    newest = max(filter(is_ours, pushed), default=None)
    if resumes and not tip and newest and not forge.has_had_pull(newest):
        # The last run pushed, and then ran out of time or was not allowed to open one.
        tip = _with_new_deltas(remote, newest)
        if tip:
            notify(f"going on with {newest}, which has no pull request yet")
            branch = newest
    tip = tip and below_exports(git, tip)
    waiting = [name for name in pushed if name.endswith(WAITING)]
    last = max((name for name in waiting if is_ours(name.removesuffix(WAITING))), default=None)
    run = remote.fetch_branch(last) if last else None
    if run:
        head = git.resolve("HEAD")
        start = tip or head
        with refs.write_lock(git):
            copied = copy_unreviewed(git, run, start, head, notify)
        if copied != start:
            count = int(git.text("rev-list", "--count", copied, f"^{start}"))
            notify(f"taking up {counted(count, 'commit')} from {last}")
            tip = copied
    if tip:
        git.run("branch", "--quiet", "--force", "--no-track", branch, tip)
    return branch


def _with_new_deltas(remote: Remote, branch: str) -> str | None:
    """Return the tip of a remote branch, unless someone has merged all of it by hand."""
    git = remote.git
    tip, head = remote.fetch_branch(branch), git.resolve("HEAD")
    known = known_deltas(git, head)
    if tip and any(commit.deltas - known for commit in run_commits(git, tip, head)):
        return tip
    return None


def reject_pull(remote: Remote, name: str | None, number: int) -> list[Committed]:
    """Reject what a closed pull request would have taught, in one playbook or in all."""
    git, pull = remote.git, remote.forge().pull(number)
    if pull.merged:
        raise AcegitError(f"pull request {number} was merged; `acegit revert` takes it back")
    if pull.open:
        raise AcegitError(f"pull request {number} is still open; close it first")
    # Both forges keep this ref after the branch is deleted.
    copy = f"refs/acegit/pull/{number}"
    remote.fetch(f"+refs/pull/{number}/head:{copy}")
    head, tip = git.resolve("HEAD"), git.resolve(copy)
    git.run("update-ref", "-d", copy)
    shared = sorted({*names_in(git, head)} & {*names_in(git, tip)})
    paths = changed_paths(git, git.merge_base(head, tip), tip)
    names = [one for one in changed_playbooks(shared, paths) if name in (None, one)]
    if not names:
        raise AcegitError(f"pull request {number} does not change {name or 'a playbook'} here")
    reason = f"Pull request {number} was closed without merging."
    done = (reject(Store(git, one), tip, reason, name=f"pull request {number}") for one in names)
    return [landed for commits in done for landed in commits]


def _is_source(source: str) -> bool:
    return bool(_QUOTABLE.fullmatch(source) and _INSTALLABLE.fullmatch(source))


def _installed_from() -> str | None:
    """Return the URL and commit that pip installed acegit from, if a runner can reach it."""
    with suppress(PackageNotFoundError, KeyError, ValueError):
        record = json.loads(distribution("acegit").read_text("direct_url.json") or "{}")
        source = f"git+{without_login(record['url'])}@{record['vcs_info']['commit_id']}"
        if source.startswith("git+https://") and _is_source(source):
            return source
    return None
