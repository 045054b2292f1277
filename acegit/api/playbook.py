"""The playbook, for a program. Each method imports what it needs, so that `render` starts fast."""

from __future__ import annotations

import logging
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from acegit.errors import AcegitError, UsageError
from acegit.options import Options, public, refuse_unknown
from acegit.playbook.bullet import Entry
from acegit.store.store import Committed, Store

if TYPE_CHECKING:
    from acegit.data.load import Data
    from acegit.evaluate.ablate import AblateResult
    from acegit.evaluate.bisect import BisectResult
    from acegit.evaluate.run import Evaluation
    from acegit.evaluate.shrink import ShrinkResult
    from acegit.evaluate.tasks import TaskOptions
    from acegit.learn.results import LearnResult, Step
    from acegit.models.options import ModelOptions
    from acegit.playbook.diff import Difference
    from acegit.playbook.snapshot import Snapshot
    from acegit.refine.results import Merged, Refined
    from acegit.review.page import Review
    from acegit.review.revise import Revision
    from acegit.store.explain import Explanation


@dataclass(frozen=True)
class Applied:
    """What a delta or a revert did."""

    commit: str | None
    """None if the delta changed nothing."""
    added: tuple[str, ...]
    """The ids of the new bullets."""
    notices: tuple[str, ...]
    """What was left out, and why."""


class Playbook:
    """One playbook in a git repository. Safe to share between threads.

    A method is named after its command, and a keyword after its flag. Data is a path, or an
    iterable of mappings. Nothing is printed: notices are in the results, and go to the `acegit`
    logger. Every expected failure is an `AcegitError`.

    Args:
        path: Any folder of the repository.
        name: May be left out if the repository has one playbook.
        rev: Stay at the commit that this names now, read-only. By default it follows HEAD.
        scope: Work on one customer's or tenant's lessons, on top of the shared ones. The methods
            that serve, learn and score also take `scope`, for one call.
    """

    @public
    def __init__(
        self,
        path: str | os.PathLike[str] = ".",
        name: str | None = None,
        rev: str | None = None,
        *,
        scope: str | None = None,
    ) -> None:
        self._store = Store.open(path, name, rev or "HEAD").scoped(scope)
        self._pinned = self._store.git.resolve(rev) if rev else None

    @classmethod
    def open(
        cls, path: str | os.PathLike[str] = ".", name: str | None = None, rev: str | None = None
    ) -> Playbook:
        """Open a playbook, as `Playbook(path, name, rev)` does."""
        return cls(path, name, rev)

    @classmethod
    @public
    def create(
        cls,
        path: str | os.PathLike[str],
        name: str,
        *,
        description: str = "",
        example: str | None = None,
    ) -> Playbook:
        """Create and commit a playbook, and the repository if there is none.

        Args:
            description: What the agent does. The roles are told.
            example: Start from `file-names`, `tickets`, `next-song` or `sql-reports`.

        Raises:
            AcegitError: The name is taken, or cannot be a playbook's.
        """
        from acegit.store.init import init

        if example and description:
            raise UsageError("an example brings its own description")
        init(Path(path), name, example, description)
        return cls(path, name)

    @property
    def name(self) -> str:
        """The playbook's name."""
        return self._store.name

    @property
    def commit(self) -> str:
        """The commit that is read now."""
        return self._store.git.resolve(self._rev())

    @public
    def bullets(
        self,
        *,
        section: str | None = None,
        pinned: bool = False,
        unused: bool = False,
        rejected: bool = False,
        scope: str | None = None,
    ) -> list[Entry]:
        """Return the bullets with their votes, oldest first, as `acegit list` does.

        Args:
            section: Only those under this heading.
            pinned: Only the pinned ones.
            unused: Only those with no vote in the last 100 deltas that voted.
            rejected: Return what people turned down instead.

        Raises:
            AcegitError: There is no such section.
        """
        from acegit.playbook.search import filtered

        if rejected:
            book = self._store.scoped(scope).read_with_rejections(self._rev())
        else:
            book = self._served(scope)
        return filtered(book, section=section, pinned=pinned, unused=unused, rejected=rejected)

    @public
    def search(
        self, query: str, *, limit: int | None = 10, scope: str | None = None
    ) -> list[Entry]:
        """Return the bullets that match the query's words, best first. A `limit` of None is all."""
        from acegit.playbook.search import search

        return search(self._served(scope), query, limit)

    @public
    def render(
        self, *, query: str | None = None, budget: int | None = None, scope: str | None = None
    ) -> str:
        """Return the context. A `budget` in tokens keeps the best bullets, for `query` if given."""
        from acegit.serve.context import context

        _check_budget(budget)
        return context(self._store, self._served(scope), query=query, budget=budget)

    @public
    def apply(self, delta: Mapping[str, object] | str) -> Applied:
        """Commit a Curator's reply on the current branch.

        Raises:
            AcegitError: A part of it cannot be applied. Nothing is changed.
        """
        from acegit.ace.replies import delta_from, read_delta
        from acegit.store.apply import apply

        if isinstance(delta, str):
            parsed = read_delta(delta, "the delta", alone=True)
        elif isinstance(delta, Mapping):
            parsed = delta_from(delta, "the delta")
        else:
            raise AcegitError(f"a delta is a mapping or JSON text, not {type(delta).__name__}")
        done, notices = apply(self._writable(), parsed)
        return replace(_applied(done), notices=tuple(notices))

    @public
    def learn(
        self,
        data: Data = (),
        *,
        on_step: Callable[[Step], object] | None = None,
        scope: str | None = None,
        **keywords: Any,
    ) -> LearnResult:
        """Learn from tasks or traces, on a branch. The same call again resumes.

        Args:
            on_step: Called with each sample's `Step`, on the caller's thread.
            keywords: The options of `acegit learn`.

        Raises:
            InputError: The data cannot be read.
            UsageError: The keywords do not go together.
            ModelError: No call can work. As after Ctrl-C, what was learned stays on the branch.
            CallError: Every sample failed.
        """
        from acegit.learn.options import LearnOptions
        from acegit.learn.start import learn_or_raise

        tasks = _task_options(keywords, LearnOptions)
        options = LearnOptions.build(keywords)
        return learn_or_raise(self._writable().scoped(scope), data, tasks, options, on_step)

    @public
    def evaluate(
        self, data: Data, *, rev: str | None = None, scope: str | None = None, **keywords: Any
    ) -> Evaluation:
        """Score the playbook, or its revision `rev`, on tasks. Nothing is committed.

        Raises:
            InputError: The data cannot be read.
            ModelError: No call can work.
            CallError: More than a fifth of the calls failed.
        """
        from acegit.evaluate.saved_scores import evaluate_and_save

        notices = _Notices()
        tasks = replace(_task_options(keywords), notify=notices)
        store = self._store.scoped(scope)
        book = store.read(self._rev(rev))
        setup = tasks.setup(store, book, data)
        result = evaluate_and_save(store, book, setup, lambda outcome: None)
        result.require_score()
        return replace(result, notices=tuple(notices))

    @public
    def merge(
        self,
        branch: str,
        *,
        squash: bool = False,
        only: Iterable[str] | None = None,
        except_: Iterable[str] = (),
        defer: bool = False,
    ) -> Merged | None:
        """Merge a branch or a commit into the current branch, and refine the result.

        Returns None if it holds nothing new.

        Args:
            only: The ids of the lessons to take. The others are rejected.
            except_: The ids of the lessons to reject.
            defer: Put what is left out on a new branch, in place of rejecting it.

        Raises:
            AcegitError: Both sides edited one bullet, or the branch was rejected.
        """
        from acegit.refine.merge import merge

        store = self._writable()
        return merge(store, branch, squash, _log, only=only, except_=except_, defer=defer)

    @public
    def import_(
        self, *paths: str | os.PathLike[str], format: str | None = None, adopt: bool = False
    ) -> Applied:
        """Add the bullets of other tools' files or folders, in one commit for each file.

        Args:
            format: `paper`, `json`, `cheatsheet`, `markdown` or `lines`, if the content misleads.
            adopt: Also make each rule file an export of the playbook.

        Raises:
            InputError: A file cannot be read. Nothing is imported.
        """
        from acegit.exchange.run import import_paths

        return Applied(*import_paths(self._writable(), paths, format, _log, adopt=adopt))

    @public
    def export(
        self,
        *,
        format: str | None = None,
        output: str | os.PathLike[str] | None = None,
        take_edits: bool = False,
        force: bool = False,
        scope: str | None = None,
    ) -> str | None:
        """Refresh the exports of `playbook.yaml`. Return the commit, or None if all are current.

        Args:
            format: Return the playbook as `paper`, `json`, `skillbook` or `agents` instead.
            output: Also write that text to this file.
            take_edits: Take hand edits of a block into the bullets.
            force: Discard them.

        Raises:
            AcegitError: A block was edited by hand, or its file cannot be written.
        """
        from acegit.exchange.export import run_export

        store = self._store if format and not take_edits else self._writable()
        path = None if output is None else Path(output)
        done = run_export(
            store.scoped(scope), format, path, self._rev(), _log, take_edits=take_edits, force=force
        )
        return done.text if format else done.commit

    @public
    def refine(
        self,
        *,
        budget: int | None = None,
        dry_run: bool = False,
        embeddings: bool = False,
        judge: bool = False,
        no_review: bool = False,
        **keywords: Any,
    ) -> Refined:
        """Fold duplicates, remove harmful bullets and hold the token budget, in one commit.

        Args:
            embeddings: Find near pairs by meaning too.
            judge: Have a model decide near pairs. Its folds go to a review branch.
            no_review: Commit on the current branch what would wait for review: those folds,
                and a cut to the budget that the votes do not decide.

        Raises:
            CallError: The model gave no verdict.
        """
        from acegit.models.choose import Models
        from acegit.refine.run import refine

        if keywords and not judge:
            raise UsageError("the model keywords need judge=True")
        _check_budget(budget)
        store = self._writable()
        model = None
        if judge:
            options = _model_options(keywords)
            model = Models.choose(options, store.read().settings, store.git.config).of("judge")
        return refine(
            store,
            budget=budget,
            dry_run=dry_run,
            by_meaning=embeddings,
            judge=model,
            unreviewed=no_review,
            notify=_log,
        )

    @public
    def add(
        self,
        text: str,
        *,
        section: str = "",
        example: str = "",
        pin: bool = False,
        scope: str | None = None,
    ) -> Applied:
        """Add a bullet on the current branch. Its id is the result's `added[0]`.

        Raises:
            AcegitError: The playbook has that text, or a person rejected it.
        """
        from acegit.refine.curate import add

        return _applied(add(self._writable().scoped(scope), text, section, example, pin))

    @public
    def edit(
        self,
        *ids: str,
        content: str | None = None,
        section: str | None = None,
        example: str | None = None,
        pin: bool | None = None,
    ) -> Applied:
        """Reword, move or pin bullets. `pin=False` unpins.

        A bullet that says something else afterwards starts without votes and without its example.

        Raises:
            AcegitError: There is no such bullet, or another one has that text. Nothing is changed.
        """
        from acegit.refine.curate import edit

        store = self._writable()
        done = edit(store, ids, content=content, section=section, example=example, pin=pin)
        return _applied(done)

    @public
    def fold(self, bullet_id: str, *, into: str) -> Applied:
        """Fold a bullet into another, which inherits its votes.

        Raises:
            AcegitError: There is no such bullet, or the first is pinned.
        """
        from acegit.refine.curate import fold

        return _applied(fold(self._writable(), bullet_id, into))

    @public
    def distinct(self, a: str, b: str) -> Applied:
        """Mark two bullets as distinct, so that refine never folds them.

        Raises:
            AcegitError: There is no such bullet.
        """
        from acegit.refine.curate import distinct

        return _applied(distinct(self._writable(), a, b))

    @public
    def revert(self, target: str, *more: str, reason: str = "") -> Applied:
        """Undo bullets, deltas or commits. Their lessons are kept as rejected, with the reason.

        Raises:
            AcegitError: A target is none of these. Nothing is changed.
        """
        from acegit.refine.rollback import revert_all

        done, notices = revert_all(self._writable(), [target, *more], reason)
        commit = None
        added: list[str] = []
        told: list[str] = []
        for landed in done:
            applied = _applied(landed)
            commit = applied.commit
            added += applied.added
            told += applied.notices
        return Applied(commit, tuple(added), (*told, *notices))

    @public
    def restore(self, bullet_id: str) -> Applied:
        """Bring back a bullet that was rejected, removed or folded, with its votes.

        Raises:
            AcegitError: The playbook has that bullet, or never had it.
        """
        from acegit.refine.rollback import restore

        return _applied(restore(self._writable(), bullet_id))

    @public
    def diff(self, a: str, b: str | None = None) -> Difference:
        """Return what changed from revision `a` to `b` (by default this one).

        Raises:
            GitError: There is no such revision.
        """
        from acegit.store.explain import diff_revisions

        return diff_revisions(self._store, a, self._rev(b))

    @public
    def why(self, bullet_id: str, *, rev: str | None = None) -> Explanation:
        """Return the reasoning that wrote a bullet, and its edits, folds and votes.

        Raises:
            AcegitError: There is no such bullet.
        """
        from acegit.store.explain import why

        return why(self._store, bullet_id, self._rev(rev))

    @public
    def review(self, base: str, head: str, **keywords: Any) -> Review:
        """Review what `head` would bring to `base`. The result's `problem` says if it must wait.

        Args:
            keywords: The options of `acegit review`, such as `data`, the tasks to score on.
        """
        from acegit.review.options import ReviewOptions
        from acegit.review.reviewer import Reviewer

        tasks = _task_options(keywords, ReviewOptions)
        reviewer = Reviewer(self._store.git, self.name, tasks, ReviewOptions.build(keywords))
        return reviewer.review(base, head)

    @public
    def revise(
        self,
        bullet_id: str | None = None,
        *,
        comment: str | None = None,
        pr: int | None = None,
        **keywords: Any,
    ) -> list[Revision]:
        """Have the Curator rewrite, split or drop a bullet. Returns one result for each comment.

        Args:
            comment: What to change in the bullet `bullet_id`, on the current branch.
            pr: Instead, answer the review comments on this pull request, and push.

        Raises:
            CallError: The model gave no usable reply.
        """
        from acegit.review.answer import revise_as_asked

        git = self._writable().git
        models = _model_options(keywords)
        return revise_as_asked(
            git, self.name, bullet_id, comment, pr, models, _log, self._store.scope
        )

    @public
    def bisect(
        self, data: Data, *, good: str, bad: str | None = None, **keywords: Any
    ) -> BisectResult:
        """Find the commit between `good` and `bad` at which the score fell, and its bullets.

        Raises:
            AcegitError: `good` is no ancestor of `bad`, or too many calls failed.
        """
        from acegit.evaluate.bisect import bisect, span
        from acegit.evaluate.trials import Trials

        store = self._store
        tasks = _uncached_task_options(keywords)
        line = span(store, good, self._rev(bad))
        setup = tasks.setup(store, store.read(self._rev(bad)), data)
        return bisect(store, line, setup, Trials(setup.harness), tasks.notify)

    @public
    def ablate(
        self,
        data: Data,
        *,
        calls: int | None = None,
        branch: str | None = None,
        rev: str | None = None,
        **keywords: Any,
    ) -> AblateResult:
        """Measure each bullet's effect on the score.

        Args:
            calls: The most tasks to attempt.
            branch: Remove what is proven harmful, on this new branch.

        Raises:
            AcegitError: There is no bullet, the branch exists, or too many calls failed.
        """
        from acegit.evaluate.ablate import run_ablation
        from acegit.evaluate.trials import Trials

        store = self._store
        tasks = _uncached_task_options(keywords)
        book = store.read(self._rev(rev))
        setup = tasks.setup(store, book, data)
        return run_ablation(store, book, setup, Trials(setup.harness), calls, branch, tasks.notify)

    @public
    def shrink(
        self,
        data: Data,
        *,
        branch: str | None = None,
        budget: int | None = None,
        calls: int | None = None,
        dry_run: bool = False,
        rev: str | None = None,
        url: str | None = None,
        **keywords: Any,
    ) -> ShrinkResult | None:
        """Find a small playbook that scores as well, and retire the rest on a new branch.

        Args:
            budget: Fit into this many tokens, even if the score falls.
            calls: Stop after attempting this many tasks. The same call again resumes.
            dry_run: Only log the cost, and return None.
            url: The service that has measured the bullets in production, if it is not this clone.

        Raises:
            AcegitError: The branch exists, or the score on held-out rows falls beyond noise.
        """
        from acegit.evaluate.shrink import ShrinkRequest, shrink
        from acegit.evaluate.trials import Trials
        from acegit.serve.production import production_of

        _check_budget(budget)
        asked = ShrinkRequest(branch, budget, calls, dry_run)
        store = self._store
        tasks = _uncached_task_options(keywords)
        book = store.read(self._rev(rev))
        setup = tasks.setup(store, book, data)
        production = production_of(store, url).worth_in(book)
        return shrink(store, book, setup, Trials(setup.harness), asked, production, tasks.notify)

    @public
    def scopes(self) -> list[str]:
        """Return the names of the scopes. Personal data in a name is masked."""
        from acegit.store.scopes import scopes_at

        return [scope.name or scope.key for scope in scopes_at(self._store, self.commit)]

    @public
    def remove_scope(self, name: str, *, url: str | None = None) -> str | None:
        """Delete a scope from this playbook, and keep it from being learned again.

        Its episodes go too: those in this clone, and those of the service at `url`.
        Returns the commit, or None if it was removed already.

        Raises:
            AcegitError: There is no such scope.
        """
        from acegit.serve.forget import remove_scope

        return remove_scope([self._writable().shared], name, url).commit

    def _served(self, scope: str | None) -> Snapshot:
        store = self._store if scope is None else self._store.shared
        return store.read(self._rev()).in_scope(scope)

    def _rev(self, given: str | None = None) -> str:
        return given or self._pinned or "HEAD"

    def _writable(self) -> Store:
        if self._pinned:
            raise AcegitError(
                "this playbook is pinned to a revision; open it without `rev` to write"
            )
        return self._store

    def __repr__(self) -> str:
        return f"<Playbook {self.name} at {self._rev()[:12]}>"


class _Notices(list[str]):
    """Collects notices for a result, and logs each."""

    def __call__(self, notice: str) -> None:
        self.append(notice)
        _log(notice)


def _log(notice: str) -> None:
    logging.getLogger("acegit").info("%s", notice)


def _task_options(keywords: Mapping[str, object], *others: type[Options]) -> TaskOptions:
    """Return the task options among `keywords`. The rest must belong to `others`."""
    from acegit.evaluate.tasks import TaskOptions

    refuse_unknown(keywords, TaskOptions, *others)
    return TaskOptions.build(keywords, notify=_log)


def _uncached_task_options(keywords: Mapping[str, object]) -> TaskOptions:
    tasks = _task_options(keywords)
    if tasks.cache:
        raise UsageError("cache= would hide the noise that repeated calls are there to measure")
    return tasks


def _model_options(keywords: Mapping[str, object]) -> ModelOptions:
    from acegit.models.options import ModelOptions

    refuse_unknown(keywords, ModelOptions)
    return ModelOptions.build(keywords)


def _check_budget(budget: int | None) -> None:
    if budget is not None and budget < 1:
        raise UsageError(f"a budget must be at least 1 token, not {budget}")


def _applied(done: Committed | None) -> Applied:
    if done is None:
        return Applied(None, (), ())
    record = done.change.record
    return Applied(done.commit, tuple(record.added) if record else (), done.change.notices)
