"""Grow-and-refine as a merge: the branch's deltas, then refine, in one move of the target."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from acegit.errors import UsageError
from acegit.exchange.refresh import keep_current
from acegit.playbook.diff import diff
from acegit.refine import lessons
from acegit.refine.lessons import BranchLesson, MergeChoices
from acegit.refine.merge_commit import Merge, MergeCommits, own_part
from acegit.refine.results import Merged, describe_refine
from acegit.refine.run import propose_cut
from acegit.store import history
from acegit.store.git import refs
from acegit.store.history import Commit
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
    other playbooks too, only this playbook's folder is merged.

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
        start = Merge(store, branch, source, head)
        if start.base != source:
            offered = lessons.lessons_of(start.at_base, store.read(source), start.ours)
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
        deferred = _defer(store, branch, source, later, chosen.deferral, commits.commit)
    refined = None
    if commits.refine:
        refined = describe_refine(commits.refine, store.read(commits.unrefined), commits.commit)
    exports = keep_current(store, notify)
    return Merged(
        commit=commits.commit,
        before=merging.tip,
        refined=refined,
        difference=diff(merging.ours, store.read_with_rejections(commits.commit)),
        notices=tuple(notices),
        deferred=deferred,
        exports=exports,
        cut=propose_cut(store, notify),
    )


def commits_of(store: Store, offered: Sequence[BranchLesson], source: str) -> dict[str, Commit]:
    """Map each lesson's id to the commit of its last delta, where the branch has one."""
    deltas = {lesson.id: lesson.records[-1].id for lesson in offered if lesson.records}
    if not deltas:
        return {}
    commits = history.delta_commits(store, source, set(deltas.values()))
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
    deferral: str
    """The id of the record that put lessons off, if any were."""
    notices: tuple[str, ...]


def _apply_choices(
    store: Store, source: str, offered: Sequence[BranchLesson], choices: MergeChoices
) -> _Chosen:
    dropped = [lesson for lesson in offered if lesson.id in choices.drop]
    later = [lesson for lesson in offered if lesson.id in choices.later]
    plans: list[Plan] = []
    if choices.edits:
        plans.append(lambda book, stamp: lessons.reword(book, choices.edits, stamp))
    if dropped:
        plans.append(lambda _, stamp: lessons.leave_out(dropped, stamp, reject=True))
    if later:
        plans.append(lambda _, stamp: lessons.leave_out(later, stamp, reject=False))
    chosen = _Chosen(source, "", ())
    for plan in plans:
        done = store.build(plan, chosen.commit)
        if done and done.change.record:
            deferral = done.change.record.id if later else ""
            chosen = _Chosen(done.commit, deferral, chosen.notices + done.change.notices)
    return chosen


def _defer(
    store: Store, branch: str, source: str, later: Sequence[BranchLesson], deferral: str, start: str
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

    plans: list[Plan] = [lambda _, stamp: lessons.take_up(deferral, stamp)]
    store.write_all([*plans, *map(plan_for, later)], name, start)
    return name
