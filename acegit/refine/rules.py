"""Grow-and-refine: fold duplicates, remove harmful bullets, hold the budget. All by rule."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain

from acegit.playbook.apply import text_key
from acegit.playbook.bullet import Bullet, Entry
from acegit.playbook.change import Change, Stamp
from acegit.playbook.folds import Families, lost_survivors, precedence
from acegit.playbook.headings import imported_rules, section_key
from acegit.playbook.ledger import Fold, Record
from acegit.playbook.render import render
from acegit.playbook.select import by_worth, standing, within_budget
from acegit.playbook.snapshot import Snapshot
from acegit.refine.fold_guards import reason_to_keep_place
from acegit.text import count_tokens, one_line


def refine(
    book: Snapshot,
    stamp: Stamp,
    *,
    budget: int | None = None,
    duplicates: Sequence[tuple[Bullet, Bullet]] = (),
    model: str = "",
    by_votes_only: bool = False,
) -> Change | None:
    """Return one change that gives every reason, or None if there is nothing to do.

    `duplicates` are pairs that the named `model` found to say the same, as it saw them.
    A pair is passed over if either text has changed since. The change names a model only if
    it rests on one. With `by_votes_only`, the budget drops only bullets that have votes, and
    worse votes than every bullet that stays. Inherited bullets stay, and count for no budget.
    """
    draft = _Refinement(book.own, stamp)
    draft.restore()
    limit = book.settings.budget if budget is None else budget
    # A removal can move votes or free a fold, so go on until a second run would find nothing.
    while (
        draft.fold_equal()
        or draft.fold_compared(duplicates, model)
        or draft.remove_harmful()
        or (limit is not None and draft.hold(limit, by_votes_only))
    ):
        pass
    return draft.change() if draft.reasons else None


def refine_by_votes(book: Snapshot, stamp: Stamp) -> Change | None:
    """Refine a branch that nobody will review: the budget drops nothing on a guess."""
    return refine(book, stamp, by_votes_only=True)


def over_budget(size: int, budget: int) -> str:
    return f"the pinned bullets and the template take {size} tokens, over the budget of {budget}"


class _Refinement:
    def __init__(self, book: Snapshot, stamp: Stamp) -> None:
        self.start = self.book = book
        self.stamp = stamp
        self.bullets: dict[str, Bullet | None] = {}
        self.added: dict[str, str] = {}
        self.folds: list[Fold] = []
        self.removed: dict[str, str] = {}
        self.reasons: list[str] = []
        self.done: Counter[str] = Counter()
        self.notices: list[str] = []
        self.model = ""
        self.applied = 0

    def restore(self) -> None:
        for fold in lost_survivors(self.book):
            bullet = fold.bullet
            self.bullets[bullet.id] = bullet
            self.added[bullet.id] = bullet.content
            self.done["restore {} lost"] += 1
            self._explain(f"Restored {bullet.id}: its survivor, {fold.into}, is gone", bullet)
        self._advance()

    def fold_equal(self) -> bool:
        groups: dict[str, list[Bullet]] = {}
        for bullet in self.book.bullets.values():
            groups.setdefault(text_key(bullet.content), []).append(bullet)
        repeats = [
            sorted(group, key=lambda b: (not b.pinned, b.age))
            for group in groups.values()
            if len(group) > 1
        ]
        if not repeats:
            return False
        families, imported = Families(self.book), set(imported_rules(self.book))
        for group in sorted(repeats, key=lambda group: group[0].age):
            survivors: dict[str, list[Bullet]] = {}
            anywhere: list[Bullet] = []
            for bullet in group:
                beside = survivors.setdefault(section_key(bullet.section), [])
                for survivor in beside if bullet.id in imported else chain(beside, anywhere):
                    held = reason_to_keep_place(bullet, survivor, imported)
                    if not held and families.may_fold(bullet, survivor):
                        self._fold(families, bullet, survivor, "the texts are equal")
                        if bullet.id in imported:
                            imported.add(survivor.id)
                        break
                else:
                    beside.append(bullet)
                    anywhere.append(bullet)
        return self._advance()

    def fold_compared(self, duplicates: Sequence[tuple[Bullet, Bullet]], model: str) -> bool:
        if not duplicates:
            return False
        living = self.book.bullets
        pairs = [
            sorted((living[b.id] for b in pair), key=precedence)
            for pair in duplicates
            if all(b.id in living and living[b.id].content == b.content for b in pair)
        ]
        families = Families(self.book)
        gone: set[str] = set()
        # The fullest text goes first, so that no survivor is folded in its turn: that A says
        # what B says, and B what C says, does not show that C says what A says.
        for survivor, bullet in sorted(pairs, key=lambda pair: [precedence(b) for b in pair]):
            if not gone & {survivor.id, bullet.id} and families.may_fold(bullet, survivor):
                gone.add(bullet.id)
                self.model = model or "unnamed"
                self._fold(families, bullet, survivor, "a model found that they say the same")
                self.reasons[-1] += f"\n  kept: {one_line(survivor.content, 200)}"
        return self._advance()

    def remove_harmful(self) -> bool:
        book = self.book
        condemned = [
            entry
            for entry in book.entries
            if not entry.pinned and book.is_harmful(book.bullets[entry.id])
        ]
        return self._remove(condemned, "remove {} harmful", "harmful")

    def hold(self, budget: int, by_votes_only: bool) -> bool:
        size = count_tokens(render(self.book))
        if size <= budget:
            return False
        ranked = by_worth(self.book)
        kept = {entry.id for entry in within_budget(self.book, ranked, budget)}
        dropped = [entry for entry in reversed(ranked) if entry.id not in kept]
        if not dropped:
            self.notices.append(over_budget(size, budget))
        if by_votes_only:
            staying = [standing(e) for e in ranked if e.id in kept and not e.pinned]
            # With nothing to compare it with, a bullet needs more harmful votes than helpful.
            bar = min(staying, default=0.5)
            dropped = [e for e in dropped if (e.helpful or e.harmful) and standing(e) < bar]
        return self._remove(dropped, "drop {} over budget", f"over the budget of {budget} tokens")

    def _fold(self, families: Families, bullet: Bullet, survivor: Bullet, reason: str) -> None:
        families.join(bullet, survivor)
        self.bullets[bullet.id] = None
        self.folds.append(Fold(bullet, survivor.id, survivor.origin))
        self.done["fold {} repeated"] += 1
        self._explain(f"Folded {bullet.id} into {survivor.id}: {reason}", bullet)

    def _remove(self, entries: Iterable[Entry], summary: str, cause: str) -> bool:
        for entry in entries:
            reason = f"{cause} (helpful={entry.helpful} harmful={entry.harmful})"
            self.bullets[entry.id] = None
            self.removed[entry.id] = reason
            self.done[summary] += 1
            self._explain(f"Removed {entry.id}: {reason}", entry)
        return self._advance()

    def _explain(self, reason: str, bullet: Bullet | Entry) -> None:
        self.reasons.append(f"{reason}\n  {one_line(bullet.content, 200)}")

    def _advance(self) -> bool:
        """Bring `book` up to date, and return whether it changed."""
        if self.applied == len(self.reasons):
            return False
        self.applied = len(self.reasons)
        self.book = self.change().applied_to(self.start)
        return True

    def change(self) -> Change:
        record = Record(
            self.stamp.id,
            self.stamp.at(),
            added=dict(self.added),
            removed=dict(self.removed),
            folds=tuple(self.folds),
        )
        return Change(
            "Refine: " + ", ".join(summary.format(n) for summary, n in self.done.items()),
            "\n".join(self.reasons),
            record,
            # A bullet that is restored and then folded or removed never reaches the tree.
            {i: b for i, b in self.bullets.items() if b or i in self.start.bullets},
            model=self.model,
            notices=tuple(self.notices),
        )
