"""Answer a pull request's review comments: revise each bullet, push, and reply in the thread."""

import re
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import NamedTuple

from acegit.errors import AcegitError, CallError, UsageError
from acegit.models.choose import Models
from acegit.models.options import ModelOptions
from acegit.playbook.scope import Scope
from acegit.review.changes import changed_paths
from acegit.review.export_commit import below_exports
from acegit.review.forge.client import Forge, ReviewComment
from acegit.review.forge.http import ForgeError
from acegit.review.forge.remote import Remote
from acegit.review.markdown import inline
from acegit.review.pull_exports import Branch, push_exports, shows_exports
from acegit.review.revise import CannotRevise, Revision, ask_curator, revise
from acegit.store import history
from acegit.store.git import refs
from acegit.store.git.command import Git
from acegit.store.read import ROOT, names_in
from acegit.store.scope_lessons import SCOPES
from acegit.store.store import Store

_BULLET = re.compile(rf"{ROOT}/([^/]+)/(?:{SCOPES}/([0-9a-f]+)/)?bullets/([^/]+)\.ya?ml")
# In a diff, an export's bullet with its indented further lines.
_LAST_ITEM = re.compile(r"^[-+ ]- \[([^\s\]]+)\].*+(?:\n[-+ ]  .*+)*+\Z", re.MULTILINE)
_MARK = re.compile(r"<!-- acegit answers ([\d ]+) -->")
# Any other comment goes to the Curator, which may still find that it asks for nothing.
_ONLY_PRAISE = re.compile(
    r"(?:lgtm|looks good(?: to me)?|ship it|approved?|agreed?|ok(?:ay)?|thanks|thank you"
    r"|(?:good|nice|great)(?: one| catch)?|\+1|:\+1:|[👍🎉🚀✅❤🙏💯🏻-🏿\ufe0f\s.,!])*+",
    re.IGNORECASE,
)


class _Subject(NamedTuple):
    playbook: str
    bullet_id: str
    path: str
    """The bullet's file."""


class _Thread(NamedTuple):
    playbook: str
    bullet_id: str
    path: str
    comments: list[ReviewComment]
    """Only those that wait for an answer."""


def revise_as_asked(
    git: Git,
    name: str | None,
    bullet_id: str | None,
    comment: str | None,
    pr: int | None,
    choice: ModelOptions,
    notify: Callable[[str], None],
    scope: Scope | None = None,
) -> list[Revision]:
    """Revise one bullet by a comment, or a pull request's bullets by theirs."""
    if name and bullet_id and comment is not None and pr is None:
        return [revise(Store(git, name, scope), bullet_id, comment, choice, notify)]
    if pr and bullet_id is None and comment is None:
        return revise_pull(Remote.named(git, None), name, pr, choice, notify)
    raise UsageError("give a bullet's id with --comment, or --pr alone")


def revise_pull(
    remote: Remote,
    name: str | None,
    number: int,
    choice: ModelOptions,
    notify: Callable[[str], None],
) -> list[Revision]:
    """Answer each waiting thread. The models and the prompt come from the pull request's base.

    Raises CallError at the end if a thread's call failed; the next run tries that one again.
    """
    git, forge = remote.git, remote.forge()
    pull = forge.pull(number)
    if not pull.open:
        notify(f"pull request {number} is closed, so its comments are left alone")
        return []
    if not pull.branch or pull.branch == remote.default_branch:
        raise AcegitError(
            f"pull request {number} comes from a fork or the default branch, "
            "and acegit pushes to neither"
        )
    comments = _unresolved(forge, number, notify)
    on_remote, base = remote.fetch_branch(pull.branch), remote.fetch_branch(pull.base)
    if not (on_remote and base):
        raise AcegitError(f"{remote.name} no longer has the branches of pull request {number}")
    had_exports = shows_exports(git, pull, on_remote, base)
    tip = below_exports(git, on_remote)
    changed = set(changed_paths(git, git.merge_base(base, tip), tip))
    done, errors = [], []
    for thread in _waiting(forge, comments, partial(_subject, git, tip), notify):
        if name not in (None, thread.playbook):
            continue
        store = _store_of(git, thread)
        first = thread.comments[0]
        source = f"comment {thread.comments[-1].id} on pull request {number}"
        try:
            revision = _made_before(store, tip, thread, source) or _revise(
                store, base, tip, thread, source, choice, thread.path in changed
            )
        except CallError as error:
            errors.append(f"{source}: {error}")
            continue
        if revision.commit and not git.is_ancestor(revision.commit, tip):
            tip = revision.commit
            remote.push(tip, pull.branch, replacing=on_remote)
            on_remote = tip
        ids = " ".join(str(comment.id) for comment in thread.comments)
        outcome = f"Done in {revision.commit}." if revision.commit else "Nothing was changed."
        text = f"<!-- acegit answers {ids} -->\n{outcome} {inline(revision.answer, 1000)}"
        forge.reply(number, first, text)
        done.append(revision)
    if had_exports:
        push_exports(remote, Branch(pull.branch, on_remote), Branch(pull.base, base), notify)
    if errors:
        raise CallError(f"answered {len(done)} and failed on {len(errors)}; the first, {errors[0]}")
    return done


def _store_of(git: Git, thread: _Thread) -> Store:
    file = _BULLET.fullmatch(thread.path)
    return Store(git, thread.playbook, Scope(file[2]) if file and file[2] else None)


def _unresolved(forge: Forge, number: int, notify: Callable[[str], None]) -> list[ReviewComment]:
    comments = forge.review_comments(number)
    try:
        resolved = forge.resolved_threads(number)
    except ForgeError as error:
        notify(f"warning: resolved threads count too, since the forge does not list them: {error}")
        return comments
    return [comment for comment in comments if comment.thread not in resolved]


def _subject(git: Git, tip: str, comment: ReviewComment) -> _Subject | None:
    """Return the bullet that a comment is about: by its file, or by its lines in an export."""
    file = _BULLET.fullmatch(comment.path)
    if file:
        return _Subject(file[1], file[3], comment.path)
    item = _LAST_ITEM.search(comment.hunk.rstrip("\r\n"))
    if not item:
        return None
    for name in names_in(git, tip):
        book = Store(git, name).read(tip)
        is_exported = any(export.path == comment.path for export in book.settings.exports)
        if is_exported and item[1] in book.own.bullets:
            return _Subject(name, item[1], f"{ROOT}/{name}/bullets/{item[1]}.yaml")
    return None


def _waiting(
    forge: Forge,
    comments: Sequence[ReviewComment],
    subject_of: Callable[[ReviewComment], _Subject | None],
    notify: Callable[[str], None],
) -> list[_Thread]:
    may_write = cache(forge.may_write)
    answered: set[int] = set()
    for comment in comments:
        # Anybody can write the mark, and could then silence a maintainer's comment.
        mark = _MARK.match(comment.body)
        if mark and (forge.is_us(comment.author, bot=comment.by_bot) or may_write(comment.author)):
            answered.update(map(int, mark[1].split()))
    threads: dict[tuple[object, ...], _Thread] = {}
    for comment in comments:
        if comment.id in answered or comment.resolved or _MARK.match(comment.body):
            continue
        subject = subject_of(comment)
        if not subject or _ONLY_PRAISE.fullmatch(comment.body):
            continue
        if not comment.by_bot and may_write(comment.author):
            thread = threads.setdefault(comment.thread, _Thread(*subject, []))
            thread.comments.append(comment)
        else:
            notify(f"note: left comment {comment.id} alone: {comment.author} may not write here")
    return list(threads.values())


def _made_before(store: Store, tip: str, thread: _Thread, source: str) -> Revision | None:
    """Find the commit of a run that pushed, and then stopped before it could reply."""
    if not store.reader.exists(tip):
        return None
    for record in store.read(tip).ledger.stored.values():
        if record.source == source:
            commit = history.delta_commits(store, tip, [record.id]).get(record.id)
            if commit:
                return Revision(thread.bullet_id, commit.id, "")
    return None


def _revise(
    store: Store,
    base: str,
    tip: str,
    thread: _Thread,
    source: str,
    choice: ModelOptions,
    in_pull: bool,
) -> Revision:
    """Build the commit on `tip`, or say why there is none."""
    bullet = None
    if in_pull and store.reader.exists(tip):
        bullet = store.read(tip).bullets.get(thread.bullet_id)
    if bullet is None:
        return Revision(
            thread.bullet_id, None, "This pull request does not add or edit that bullet."
        )
    if not store.reader.exists(base):
        return Revision(bullet.id, None, "The base has no such playbook to take a model from.")
    trusted = store.read(base)
    store.require_writable()
    model = Models.choose(choice, trusted.settings, store.git.config).of("curator")
    comment = "\n\n".join(one.body for one in thread.comments)
    try:
        plan = ask_curator(model, trusted, bullet, comment, source)
    except CannotRevise as refusal:
        return Revision(bullet.id, None, str(refusal))
    with refs.write_lock(store.git):
        made = store.build(plan, tip)
    return Revision(bullet.id, made.commit if made else None, plan.answer)
