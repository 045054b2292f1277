"""What `merge` and `refine` return."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from acegit.playbook.change import Change
from acegit.playbook.diff import Difference
from acegit.playbook.ledger import Record
from acegit.playbook.render import render
from acegit.playbook.snapshot import Snapshot
from acegit.refine.promote import Promotion
from acegit.text import count_tokens


@dataclass(frozen=True)
class NearPair:
    """Two bullets that are alike, and that both remain."""

    ids: tuple[str, str]
    """The older one first."""
    texts: tuple[str, str]
    likeness: float
    """From 0 to 1: of the words or of the meaning, whichever is higher."""
    verdict: str | None = None
    """`duplicate`, `contradiction` or `distinct`, if a model compared them."""
    veto: str | None = None
    """Why a pair that the model called a duplicate stays apart all the same."""
    error: str | None = None
    """Why the model gave no verdict."""


@dataclass(frozen=True)
class ScopesRefined:
    """What a refine did with a playbook's scopes."""

    refined: Mapping[str, str]
    """For each scope that it changed, by name, the subject of the commit."""
    promoted: tuple[Promotion, ...]
    """The `(content, section, scopes)` of each lesson that it proposes for all."""
    branch: str | None
    """Where those wait for review. None if there are none, or with `no_review`."""

    @property
    def did_something(self) -> bool:
        return bool(self.refined or self.promoted)


@dataclass(frozen=True)
class Refined:
    """What a refine did, or in a dry run would do."""

    commit: str | None
    """None in a dry run, and if there was nothing to do."""
    branch: str | None
    """The branch on which a model's folds, or a cut to the budget, wait for review.

    None means that the commit is on the current branch.
    """
    subject: str
    """The commit's subject. Empty if there was nothing to do."""
    reasons: str
    """The commit's body: why each bullet was restored, folded or removed."""
    restored: tuple[str, ...]
    """The ids of folded bullets that came back, because their survivor was lost."""
    folded: Mapping[str, str]
    """Each folded bullet's id, to its survivor's."""
    removed: Mapping[str, str]
    """Each removed bullet's id, to the reason."""
    tokens_before: int
    tokens_after: int
    """The size of the context."""
    near: tuple[NearPair, ...] = ()
    """Nearest first. A merge does not look for them."""
    warnings: tuple[str, ...] = ()
    """Says so if the pinned bullets alone pass the budget."""
    exports: tuple[str, ...] = ()
    """The paths of the exports that were refreshed afterwards, in a commit of their own."""
    scopes: ScopesRefined | None = None
    """None if the playbook has no scopes."""


@dataclass(frozen=True)
class Merged:
    """What a merge did."""

    commit: str
    """The last commit that changed the playbook: the merge, its refine, or the squash."""
    before: str
    """The branch's tip before the merge."""
    difference: Difference
    """From `before` to `commit`, with every lesson that was rejected on the way."""
    refined: Refined | None
    """None if the rules found nothing to do."""
    notices: tuple[str, ...]
    """What was left out, and why."""
    deferred: str | None = None
    """The new branch that holds the lessons that were put off."""
    exports: tuple[str, ...] = ()
    """The paths of the exports that were refreshed afterwards, in a commit of their own."""
    cut: str | None = None
    """The new branch on which a cut to the budget waits for review."""
    scopes: Mapping[str, Difference] = field(default_factory=dict)
    """What changed in each scope, by its name. `difference` is the shared playbook's."""


def describe_refine(
    change: Change | None,
    before: Snapshot,
    commit: str | None,
    branch: str | None = None,
    near: Sequence[NearPair] = (),
) -> Refined:
    """Describe a refine's change to `before`. Of `near`, it keeps the pairs that remain."""
    before = before.own
    after = before
    if change:
        after = change.applied_to(before)
    else:
        change = Change("")
    record = change.record or Record("", "")
    tokens_before = count_tokens(render(before))
    return Refined(
        commit=commit,
        branch=branch,
        subject=change.subject,
        reasons=change.body,
        restored=tuple(record.added),
        folded={fold.bullet.id: fold.into for fold in record.folds},
        removed=dict(record.removed),
        tokens_before=tokens_before,
        tokens_after=tokens_before if after is before else count_tokens(render(after)),
        near=tuple(pair for pair in near if all(i in after.bullets for i in pair.ids)),
    )
