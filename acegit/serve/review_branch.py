"""The review branch that takes whatever is learned or proposed with nobody watching."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from acegit.ace.case import Proposal
from acegit.ace.votes import first_of_its_case
from acegit.errors import DeltaError
from acegit.learn.commit import plans_for
from acegit.playbook.apply import apply_model_delta
from acegit.playbook.change import Change, Stamp
from acegit.playbook.delta import Delta
from acegit.playbook.snapshot import Snapshot
from acegit.store.branches import is_finished
from acegit.store.copy_commits import copy_unreviewed
from acegit.store.git import refs
from acegit.store.store import Committed, Plan, Store

TRUNKS = ("refs/remotes/origin/HEAD", "refs/heads/master", "refs/heads/main")
# Commit times are whole seconds, so the newest branch may not be listed first.
_RECENT_BRANCHES = 3


class Target(NamedTuple):
    branch: str
    tip: str | None
    """None until the first delta creates the branch."""
    approved: Snapshot
    """The reviewed playbook, where a new branch starts."""
    follows: str | None = None
    """The tip of the merged branch that a new one takes over from."""


class ReviewBranch:
    """A branch is reviewed once: after a merge or a rejection, the next delta opens another."""

    def __init__(self, store: Store, rev: str, kind: str, trunks: Sequence[str] = TRUNKS) -> None:
        """`trunks` are the refs into which it may be merged, besides `rev`."""
        self._trunks = trunks
        self.store = store
        self.rev = rev
        self.folder = f"refs/heads/ace/{store.name}"
        self._prefix = f"{self.folder}/{kind}-"
        self._decided: tuple[object, str, Snapshot] | None = None
        # All scopes of a playbook write to its one branch.
        self._shared = ReviewBranch(store.shared, rev, kind, trunks) if store.scope else None

    def scoped(self, scope: str) -> "ReviewBranch":
        """Return the same branch, for the lessons of one scope."""
        branch = copy(self)
        branch.store = self.store.scoped(scope)
        branch._shared = self._shared or self
        return branch

    def target(self) -> Target:
        if self._shared:
            shared = self._shared.target()
            self.store.require_not_removed(shared.approved.commit)
            return shared._replace(approved=self.store.read_with_rejections(shared.approved.commit))
        git = self.store.git
        listing = git.text(
            "for-each-ref",
            "--sort=-committerdate",
            "--format=%(refname) %(objectname)",
            f"{self._prefix}*",
            *self._trunks,
        )
        tips = dict(line.split(" ") for line in listing.splitlines())
        ours = {ref: tip for ref, tip in tips.items() if ref.startswith(self._prefix)}
        trunks = [tips[ref] for ref in self._trunks if ref in tips] or [git.find("HEAD") or ""]
        reviewed = (git.resolve(self.rev), *filter(None, trunks))
        # New deltas on our branches cannot change the answer; new or deleted branches can.
        facts = reviewed, frozenset(ours)
        if self._decided is None or self._decided[0] != facts:
            self._decided = facts, *self._decide(reviewed, ours)
        _, ref, approved = self._decided
        follows = None if ref in ours else next(iter(ours.values()), None)
        return Target(ref.removeprefix("refs/heads/"), ours.get(ref), approved, follows)

    def book(self, target: Target) -> Snapshot:
        """Return the playbook that the roles are shown."""
        if target.tip is None:
            return target.approved
        return under_review(self.store.read(target.tip), target.approved)

    def land(self, delta: Delta, most_unreviewed: int | None = None) -> Committed | None:
        """Commit a delta, redacted and capped. Returns None if its sample is already learned."""
        target = self.target()

        def plan(book: Snapshot, stamp: Stamp) -> Change | None:
            if any(delta.sample in one.ledger.samples for one in (book, target.approved)):
                return None
            book = under_review(book, target.approved)
            proposed = {i: bullet for i, bullet in book.bullets.items() if not bullet.pinned}
            unreviewed = sum(target.approved.bullets.get(i) != b for i, b in proposed.items())
            if most_unreviewed is not None and unreviewed >= most_unreviewed:
                raise DeltaError(
                    f"{unreviewed} lessons already await review on {target.branch}; "
                    "a person must merge or reject it first"
                )
            operations = first_of_its_case(book, delta.sample, delta.operations)
            change = apply_model_delta(book, replace(delta, operations=operations), stamp)
            if not (delta.sample or change.bullets):
                raise NothingNew(*change.notices)
            return change

        return self._write(target, [plan])[0]

    def current(self) -> Snapshot:
        return self.book(self.target())

    def has_learned(self, key: str, book: Snapshot, *, retried: bool) -> bool:
        """Whether this clone, or another whose branch was merged, has learned the sample."""
        if key in book.ledger.samples or key in self.target().approved.ledger.samples:
            return True
        # The last try may have died after its commit, and the branch may be gone by now.
        return retried and self._ever_landed(key)

    def land_group(
        self, proposals: Mapping[str, Proposal], seen: Snapshot
    ) -> list[Committed | None]:
        """Commit the proposals as `learn` does. None stands for one that is already learned."""
        target = self.target()

        def reviewed(key: str, plan: Plan, book: Snapshot, stamp: Stamp) -> Change | None:
            if key in target.approved.ledger.samples:
                return None
            return plan(under_review(book, target.approved), stamp)

        plans = zip(proposals, plans_for(proposals, seen), strict=True)
        return self._write(target, [partial(reviewed, key, plan) for key, plan in plans])

    def _write(self, target: Target, plans: Sequence[Plan]) -> list[Committed | None]:
        if target.follows:
            self._carry_over(target.follows, target)
        return self.store.write_all(plans, target.branch, target.approved.commit)

    def _carry_over(self, old_tip: str, target: Target) -> None:
        """Start the new branch with the deltas that came too late for the old one's merge."""
        start = target.approved.commit

        def build(tip: str | None) -> str | None:
            if tip:
                return None
            copied = copy_unreviewed(self.store.git, old_tip, start, start)
            return None if copied == start else copied

        refs.advance(self.store.git, target.branch, build)

    def _ever_landed(self, key: str) -> bool:
        """Whether any commit that git still knows of recorded this sample."""
        search = ("log", "--all", "--reflog", "--full-history", "--no-renames", "-1", "--format=%H")
        return bool(self.store.git.text(*search, f"-S{key}", "--", f"{self.store.folder}/ledger"))

    def _decide(self, reviewed: tuple[str, ...], ours: dict[str, str]) -> tuple[str, Snapshot]:
        git, folder = self.store.git, self.store.folder
        checked_out = f"refs/heads/{git.current_branch()}"
        # With the review branch checked out, HEAD is no sign that anybody approved it.
        reviewed = tuple(c for c in reviewed if c != ours.get(checked_out)) or reviewed
        holders = [c for c in dict.fromkeys(reviewed) if git.try_run("rev-parse", f"{c}:{folder}")]
        base, *others = holders or reviewed
        for trunk in others:
            # The trunk is where a pull request goes. It has the latest rejections, and
            # none of the unrelated commits of a feature branch.
            if not git.text("rev-list", "-1", f"{trunk}..{base}", "--", folder):
                base = trunk
        for ref, tip in list(ours.items())[:_RECENT_BRANCHES]:
            merged = next((c for c in (base, *holders) if self._has(c, tip)), None)
            if merged is None or ref == checked_out:
                return ref, self.store.read_with_rejections(base)
            base = merged
        # The same name for every process that finds the same state.
        return f"{self._prefix}{base[:8]}", self.store.read_with_rejections(base)

    def _has(self, commit: str, tip: str) -> bool:
        """Whether the branch was merged here or, as its deltas show, squashed or rejected."""
        return is_finished(self.store, tip, commit)


class NothingNew(Exception):
    """A delta that finishes no sample and changes no bullet is not worth a commit."""


def under_review(branch: Snapshot, approved: Snapshot) -> Snapshot:
    """The branch, with the approved playbook's settings, pins, rejections and newer texts.

    A text that the branch does not hold counts as pinned: it can get votes, which are only
    ledger entries, but there is no file of it here to rewrite or delete. The layers below
    are the approved ones.
    """
    if approved.bases or branch.bases:
        own = under_review(branch.own, approved.own)
        below = {i: owner for i, owner in approved.inherited.items() if i not in own.bullets}
        bullets = {i: approved.bullets[i] for i in below} | dict(own.bullets)
        return replace(own, bullets=bullets, inherited=below, bases=approved.bases)
    gone = (approved.rejected.keys() | approved.ledger.dropped) - approved.bullets.keys()
    bullets = {i: bullet for i, bullet in branch.bullets.items() if i not in gone}
    for bullet_id, theirs in approved.bullets.items():
        ours = bullets.get(bullet_id)
        if ours is None:
            changed_here = bullet_id in branch.ledger.dropped
        else:
            changed_here = ours.origin != theirs.origin and _only_in(branch, approved, ours.origin)
        if theirs.pinned or (ours != theirs and not changed_here):
            bullets[bullet_id] = theirs._replace(pinned=True)
    return replace(
        branch,
        settings=approved.settings,
        templates=approved.templates,
        bullets=bullets,
        rejected={**branch.rejected, **approved.rejected},
    )


def _only_in(branch: Snapshot, approved: Snapshot, delta_id: str) -> bool:
    return delta_id in branch.ledger.stored and delta_id not in approved.ledger.stored
