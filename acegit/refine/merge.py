"""Grow-and-refine as a merge: the branch's deltas, then refine, in one move of the target."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from acegit.errors import UsageError
from acegit.exchange.refresh import keep_current
from acegit.playbook.diff import Difference, diff
from acegit.playbook.scope import Scope
from acegit.refine import lessons
from acegit.refine.lessons import BranchLesson, MergeChoices
from acegit.refine.merge_commit import Merge, MergeCommits, own_part
from acegit.refine.results import Merged, describe_refine
from acegit.refine.run import propose_cut
from acegit.store import history
from acegit.store.git import refs
from acegit.store.history import Commit
from acegit.store.scopes import label
from acegit.store.store import SHALLOW_WARNING, Plan, Store


def merge(
    store: Store,
    branch: str,
    squash: bool = False,
    notify: Callable[[str], None] = lambda _: None,
    *,
    only: Iterable[str] | None = None,
    except_: Iterable[str] = (),
    defer: bool = False,
    ask: Callable[[Sequence[BranchLesson], str], MergeChoices] | None = None,
) -> Merged | None:
    """Merge into the current branch, refine, and refresh the exports. None if nothing is new.

    The branch's own commits are merged whole, so stock `git revert` still undoes each one.
    Lessons that are left out are taken back by a commit on top of them. If the branch changes
    other playbooks too, only this playbook's folder is merged, with its scopes.

    Args:
        only: The ids of the lessons to take. The others are rejected.
        except_: The ids of the lessons to reject.
        defer: Put what is left out on a new branch, in place of rejecting it.
        ask: Given the lessons and the branch's commit, returns a person's choices.
    """
    taken = None if only is None else _listed(only)
    left_out = _listed(except_)
    ways_to_choose = [taken is not None, bool(left_out), ask is not None]
    if sum(ways_to_choose) > 1:
        raise UsageError("give only one of --only, --except and --interactive")
    if defer and taken is None and not left_out:
        raise UsageError("--defer needs --only or --except")

    store = store.shared
    head = store.git.resolve("HEAD")
    with refs.write_lock(store.git):
        source, others = own_part(store, store.git.resolve(branch), head)
    notices = []
    if others:
        notices.append(
            f"{branch} also changes {', '.join(others)}, so only {store.folder} is merged; "
            "merge each playbook with its own -p, or everything with `git merge`"
        )
    offered: list[BranchLesson] = []
    choices = MergeChoices()
    if any(ways_to_choose):
        layers = Merge(store, branch, source, head).open_layers
        for one in layers:
            offered += lessons.lessons_of(one.at_base, one.theirs, one.ours, one.store.scope)
        if layers:
            if ask:
                choices = ask(offered, source)
            else:
                choices = lessons.choose_by_id(offered, taken, left_out, defer)

    with refs.write_lock(store.git):
        chosen = _apply_choices(store, source, offered, choices)
    merging, commits = _land(store, branch, chosen.commit, squash)
    notices += [*chosen.notices, *merging.notices]
    if store.git.shallow:
        notices.append(SHALLOW_WARNING)
    for notice in notices:
        notify(f"note: {notice}")
    if commits is None:
        keep_current(store, notify)
        return None

    later = [lesson for lesson in offered if lesson.id in choices.later]
    deferred = None
    if later:
        deferred = _defer(store, branch, source, later, chosen.deferrals, commits.commit)
    refined = None
    if "" in commits.refines:
        unrefined = store.read(commits.unrefined)
        refined = describe_refine(commits.refines[""], unrefined, commits.commit)
    differences = {}
    for layer in merging.layers:
        after = layer.store.read_with_rejections(commits.commit).own
        differences[layer.store.scope] = diff(layer.ours, after)
    exports = keep_current(store, notify)
    return Merged(
        commit=commits.commit,
        before=merging.tip,
        refined=refined,
        difference=differences[None],
        notices=tuple(notices),
        deferred=deferred,
        exports=exports,
        cut=propose_cut(store, notify),
        scopes=_by_label(differences),
    )


def _by_label(differences: Mapping[Scope | None, Difference]) -> dict[str, Difference]:
    by_label = {}
    for scope, difference in differences.items():
        if scope:
            # Two masked names may read the same.
            by_label[scope.key if label(scope) in by_label else label(scope)] = difference
    return by_label


def commits_of(store: Store, offered: Sequence[BranchLesson], source: str) -> dict[str, Commit]:
    """Map each lesson's id to the commit of its last delta, where the branch has one."""
    deltas = {lesson.id: lesson.records[-1].id for lesson in offered if lesson.records}
    commits: dict[str, Commit] = {}
    for scope in {lesson.scope for lesson in offered if lesson.records}:
        commits |= history.delta_commits(store.scoped(scope), source, set(deltas.values()))
    return {i: commits[delta] for i, delta in deltas.items() if delta in commits}


def _listed(ids: Iterable[str]) -> list[str]:
    return [ids] if isinstance(ids, str) else list(ids)


def _land(
    store: Store, branch: str, source: str, squash: bool
) -> tuple[Merge, MergeCommits | None]:
    """Move the current branch to the merge. It is built again if the branch moves meanwhile."""
    attempts = []

    def build(tip: str | None) -> str | None:
        merging = Merge(store, branch, source, tip or store.git.resolve("HEAD"))
        commits = merging.build(squash=squash)
        attempts.append((merging, commits))
        return commits.commit if commits else None

    refs.advance(store.git, None, build)
    return attempts[-1]


class _Chosen(NamedTuple):
    commit: str
    """The branch, with a person's choices committed on top."""
    deferrals: dict[Scope | None, str]
    """For each layer in which lessons were put off, the id of the record that did it."""
    notices: list[str]


def _by_scope(offered: Sequence[BranchLesson]) -> dict[Scope | None, list[BranchLesson]]:
    groups: dict[Scope | None, list[BranchLesson]] = {}
    for lesson in offered:
        groups.setdefault(lesson.scope, []).append(lesson)
    return groups


def _apply_choices(
    store: Store, source: str, offered: Sequence[BranchLesson], choices: MergeChoices
) -> _Chosen:
    commit = source
    deferrals = {}
    notices: list[str] = []
    for scope, some in _by_scope(offered).items():
        layer = store.scoped(scope)
        for plan in _plans_for(some, choices):
            done = layer.build(plan, commit)
            if done and done.change.record:
                commit = done.commit
                notices += done.change.notices
                # A deferral is the last plan.
                if any(lesson.id in choices.later for lesson in some):
                    deferrals[scope] = done.change.record.id
    return _Chosen(commit, deferrals, notices)


def _plans_for(offered: Sequence[BranchLesson], choices: MergeChoices) -> list[Plan]:
    edits = {one.id: choices.edits[one.id] for one in offered if one.id in choices.edits}
    dropped = [lesson for lesson in offered if lesson.id in choices.drop]
    later = [lesson for lesson in offered if lesson.id in choices.later]
    plans: list[Plan] = []
    if edits:
        plans.append(lambda book, stamp: lessons.reword(book, edits, stamp))
    if dropped:
        plans.append(lambda _, stamp: lessons.leave_out(dropped, stamp, reject=True))
    if later:
        plans.append(lambda _, stamp: lessons.leave_out(later, stamp, reject=False))
    return plans


def _defer(
    store: Store,
    branch: str,
    source: str,
    later: Sequence[BranchLesson],
    deferrals: Mapping[Scope | None, str],
    start: str,
) -> str:
    """Put the deferred lessons on a new branch from `start`, one commit each. Return its name."""
    run = branch.rpartition("/")[2].partition("-later")[0]
    if store.git.try_run("check-ref-format", f"refs/heads/{run}-later") is None:
        run = source[:8]
    name = first_choice = f"ace/{store.name}/{run}-later"
    number = 1
    while store.git.find(f"refs/heads/{name}"):
        number += 1
        name = f"{first_choice}{number}"
    commits = commits_of(store, later, source)

    def plan_for(lesson: BranchLesson) -> Plan:
        commit = commits.get(lesson.id)
        message = (commit.subject, commit.reasoning) if commit else ("", "")
        return lambda _, stamp: lessons.propose_again(lesson, *message, stamp)

    def take_up(scope: Scope | None) -> Plan:
        return lambda _, stamp: lessons.take_up(deferrals[scope], stamp)

    for scope, some in _by_scope(later).items():
        store.scoped(scope).write_all([take_up(scope), *map(plan_for, some)], name, start)
    return name
