"""Refine a branch, and find the near pairs that rules alone must not fold."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from acegit.errors import CallError
from acegit.exchange.refresh import keep_current
from acegit.models.base import Model
from acegit.playbook.change import Change, Stamp
from acegit.playbook.headings import imported_rules
from acegit.playbook.snapshot import Snapshot
from acegit.refine import rules
from acegit.refine.fold_guards import reason_not_to_fold, reason_to_keep_place
from acegit.refine.near_pairs import Near, near_bullets
from acegit.refine.results import NearPair, Refined, describe_refine
from acegit.refine.scopes import refine_scopes
from acegit.store.store import Plan, Store, new_stamp


def refine(
    store: Store,
    *,
    budget: int | None = None,
    dry_run: bool = False,
    by_meaning: bool = False,
    judge: Model | None = None,
    unreviewed: bool = False,
    notify: Callable[[str], None] = lambda _: None,
) -> Refined:
    """Refine the current branch in one commit, and refresh its exports in another.

    `judge`, named after its flag, is the model that compares near pairs. Unless `unreviewed`,
    three things go to a review branch: folds that rest on the model's word, a cut to the
    budget that the votes do not decide, and the lessons that several scopes have.
    """
    book = store.read_with_rejections()
    # Folding comes before the budget, so the pairs include bullets that the budget would drop.
    uncut = rules.refine(book, _stamp(book), budget=sys.maxsize)
    candidates = uncut.applied_to(book) if uncut else book
    candidates = candidates.own
    near = near_bullets(store.git.state, candidates, by_meaning=by_meaning)
    pairs = [_pair(found) for found in near]
    if judge:
        pairs = _compared(store, candidates, near, judge, notify)
    duplicates = [
        (found.a, found.b)
        for found, pair in zip(near, pairs, strict=True)
        if pair.verdict == "duplicate" and not pair.veto
    ]
    model = judge.name if judge and duplicates else ""
    everything = partial(rules.refine, budget=budget, duplicates=duplicates, model=model)
    limit = budget or book.settings.budget

    change = everything(book, _stamp(book)) if duplicates or limit else uncut
    branch = None
    if change and change.model and not unreviewed:
        branch = f"ace/{store.name}/refine-{book.commit[:8]}"
        remark = f"A model decided these folds, so they wait on {branch}."
    elif limit and not unreviewed and _needs_reviewed_cut(book, limit):
        if not dry_run:
            _commit_by_votes(store, limit, notify)
        branch = _cut_branch(store, limit)
        remark = _why_cut_waits(branch, limit)

    if dry_run or change is None:
        result = describe_refine(change, book, None, branch, pairs)
    else:
        result = _commit(store, everything, branch, pairs)
        if branch:
            notify(f"{remark}\n{_how_to_review(branch)}")
    if limit and result.tokens_after > limit:
        result = replace(result, warnings=(rules.over_budget(result.tokens_after, limit),))
    scopes = refine_scopes(store, dry_run=dry_run, unreviewed=unreviewed, notify=notify)
    result = replace(result, scopes=scopes)
    if dry_run:
        return result
    return replace(result, exports=keep_current(store, notify))


def propose_cut(store: Store, notify: Callable[[str], None]) -> str | None:
    """If the refined playbook is still over its budget, put the cut on a review branch."""
    book = store.read_with_rejections()
    budget = book.settings.budget
    if budget is None or not _needs_reviewed_cut(book, budget):
        return None
    branch = _cut_branch(store, budget)
    store.write(rules.refine, branch)
    notify(f"{_why_cut_waits(branch, budget)}\n{_how_to_review(branch)}")
    return branch


def _needs_reviewed_cut(book: Snapshot, budget: int) -> bool:
    """Whether the budget would drop more bullets than the votes decide."""
    by_votes = rules.refine(book, _stamp(book), budget=budget, by_votes_only=True)
    if by_votes:
        book = by_votes.applied_to(book)
    return rules.refine(book, _stamp(book), budget=budget) is not None


def _commit_by_votes(store: Store, budget: int, notify: Callable[[str], None]) -> None:
    """Commit the part of a refine that need not wait for the cut's review."""
    landed = store.write(partial(rules.refine, budget=budget, by_votes_only=True))
    if landed:
        notify(f"{landed.commit[:12]} {landed.change.subject}")


def _cut_branch(store: Store, budget: int) -> str:
    """Return a name that stays the same until the playbook or the budget changes."""
    last_change = store.git.text("rev-list", "-1", "HEAD", "--", store.folder)
    return f"ace/{store.name}/budget-{budget}-{last_change[:8]}"


def _why_cut_waits(branch: str, budget: int) -> str:
    return f"The votes do not show what to drop for {budget:,} tokens. The cut waits on {branch}."


def _how_to_review(branch: str) -> str:
    return f"Read `git show {branch}`, then run `acegit merge {branch}`."


def _commit(store: Store, plan: Plan, branch: str | None, pairs: Sequence[NearPair]) -> Refined:
    """Commit a refine on `branch`, or on the current one, and describe it."""
    tips = []

    def plan_on(tip: Snapshot, stamp: Stamp) -> Change | None:
        tips.append(tip)
        return plan(tip, stamp)

    commit, change = store.write(plan_on, branch) or (None, None)
    return describe_refine(change, tips[-1], commit, branch, pairs)


def _compared(
    store: Store, book: Snapshot, near: list[Near], model: Model, notify: Callable[[str], None]
) -> list[NearPair]:
    from acegit.refine.compare import verdicts

    texts = [(found.a.content, found.b.content) for found in near]
    if texts:
        notify(f"Near pairs for the model to compare: {len(texts)}")
    imported = imported_rules(book)
    answers = verdicts(store.git.state, model, book, texts, notify)
    pairs = []
    for found, said in zip(near, answers, strict=True):
        if isinstance(said, CallError):
            pairs.append(replace(_pair(found), error=str(said)))
            continue
        veto = None
        if said == "duplicate":
            veto = (
                reason_not_to_fold(found.a.content, found.b.content)
                or reason_to_keep_place(found.a, found.b, imported)
                or reason_to_keep_place(found.b, found.a, imported)
            )
        pairs.append(replace(_pair(found), verdict=said, veto=veto))
    return pairs


def _pair(near: Near) -> NearPair:
    return NearPair((near.a.id, near.b.id), (near.a.content, near.b.content), near.likeness)


def _stamp(book: Snapshot) -> Stamp:
    return new_stamp(book.ledger.latest)
