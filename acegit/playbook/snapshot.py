"""One playbook at one commit."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from operator import attrgetter

from acegit.playbook.bullet import Bullet, Entry, Rejection, Votes
from acegit.playbook.ledger import Fold, Ledger, Record, text_hash
from acegit.playbook.settings import Settings
from acegit.playbook.visible import may_hide_text, visible


@dataclass(frozen=True, eq=False)
class Snapshot:
    name: str
    commit: str = ""
    """Empty for a playbook that exists only in memory."""
    settings: Settings = field(default_factory=Settings)
    bullets: Mapping[str, Bullet] = field(default_factory=dict)
    ledger: Ledger = field(default_factory=Ledger)
    rejected: Mapping[str, Rejection] = field(default_factory=dict)
    templates: Mapping[str, str] = field(default_factory=dict)
    """File name to source: the playbook's own, over the package's."""

    @cached_property
    def entries(self) -> tuple[Entry, ...]:
        """Every bullet with its counters, oldest first."""
        return self.listed(self.bullets.values())

    @cached_property
    def turned_down(self) -> tuple[Entry, ...]:
        """The rejected lessons. One that a person put back in the tree is not among them."""
        return self.listed(r.bullet for i, r in self.rejected.items() if i not in self.bullets)

    def listed(self, bullets: Iterable[Bullet]) -> tuple[Entry, ...]:
        """Return these bullets with their votes, oldest first."""
        ordered = sorted(bullets, key=attrgetter("created", "id"))
        # A model gets only what a reviewer can see; `bullets` keeps the files' own text.
        if may_hide_text(b.section + b.content for b in ordered):
            ordered = list(map(_visible, ordered))
        return tuple(
            Entry(b.id, b.section, b.content, *self._count(b), b.pinned, self._example(b))
            for b in ordered
        )

    def _example(self, bullet: Bullet) -> str:
        """Return a bullet's own example, or else that of a bullet that was folded into it.

        A fold leaves the survivor's file alone, so that `git revert` of its delta still works.
        """
        example = bullet.example
        for twin in self._twins.get(bullet.id, ()):
            # A rewritten survivor inherits no votes, and the example may no longer fit it.
            if not example and self._survivors[twin][1] == bullet.origin:
                example = self.folded[twin].bullet.example
        return example and visible(example)

    def votes(self, bullet: Bullet) -> Votes:
        return Votes(*self._count(bullet))

    def is_harmful(self, bullet: Bullet) -> bool:
        """Whether its votes meet the playbook's rule for harm.

        A person who corrects the file leaves its `origin` as it is. The harmful votes for the
        earlier text still show then, but do not condemn the new one.
        """
        rule, votes = self.settings.harm, self.votes(bullet)
        if not rule.condemns(votes):
            return False
        blames = self.ledger.blames.get((bullet.id, bullet.origin), ())
        now = text_hash(bullet.content)
        outdated = sum(count for count, text in blames if text and text != now)
        return rule.condemns(Votes(votes.helpful, votes.harmful - outdated))

    def find(self, bullet_id: str) -> Bullet | None:
        """The bullet that answers to this id: itself, or the survivor it was folded into."""
        if bullet_id in self.bullets:
            return self.bullets[bullet_id]
        fold = self.folded.get(bullet_id)
        return self.bullets[self._survivors[bullet_id][0]] if fold else None

    def family(self, bullet_id: str) -> list[str]:
        """Return the id of the bullet that answers to this id, and the ids folded into it."""
        survivor = self.find(bullet_id)
        return [survivor.id, *self._twins.get(survivor.id, ())] if survivor else [bullet_id]

    def sources(self, bullet_id: str) -> tuple[str, ...]:
        """Return the samples that wrote a bullet or a folded twin, then those that it helped."""
        groups = (self.ledger.writers, self.ledger.supporters)
        found = (record.source for group in groups for record in self._about(bullet_id, group))
        return tuple(dict.fromkeys(filter(None, found)))

    def evidence(self, bullet_id: str) -> tuple[str, ...]:
        """Return the evidence of the deltas that wrote a bullet or a folded twin, oldest first."""
        found = (str(record.evidence) for record in self._about(bullet_id, self.ledger.writers))
        return tuple(dict.fromkeys(filter(None, found)))

    def _about(self, bullet_id: str, records: Mapping[str, Sequence[Record]]) -> list[Record]:
        found = (record for i in self.family(bullet_id) for record in records.get(i, ()))
        return sorted(found, key=lambda record: (record.time, record.id))

    @cached_property
    def _twins(self) -> Mapping[str, list[str]]:
        twins: dict[str, list[str]] = {}
        for bullet_id, (survivor, _) in self._survivors.items():
            twins.setdefault(survivor, []).append(bullet_id)
        return twins

    @cached_property
    def folded(self) -> Mapping[str, Fold]:
        """For each bullet that lives on in a survivor, the fold that counts.

        Two branches may fold one bullet differently. Walking out from the living bullets
        takes each folded bullet once, and never enters a cycle. A fold comes after the one
        that it leads to.
        """
        by_target: dict[str, list[Fold]] = {}
        for fold in reversed(self.ledger.totals.folds):
            if fold.bullet.id not in self.bullets and fold.bullet.id not in self.rejected:
                by_target.setdefault(fold.into, []).append(fold)
        chosen: dict[str, Fold] = {}
        reached = [target for target in by_target if target in self.bullets]
        for target in reached:
            for fold in by_target.get(target, ()):
                if fold.bullet.id not in chosen:
                    chosen[fold.bullet.id] = fold
                    reached.append(fold.bullet.id)
        return chosen

    @cached_property
    def _survivors(self) -> Mapping[str, tuple[str, str | None]]:
        """Folded id to its living survivor, and the origin under which that one inherits."""
        ends: dict[str, tuple[str, str | None]] = {}
        for bullet_id, fold in self.folded.items():
            if fold.into in self.bullets:
                ends[bullet_id] = fold.into, fold.into_origin
            else:
                survivor, origin = ends[fold.into]
                # If the middle bullet was rewritten, its file already carries these votes.
                same_text = self.folded[fold.into].bullet.origin == fold.into_origin
                ends[bullet_id] = survivor, origin if same_text else None
        return ends

    @cached_property
    def cast(self) -> Mapping[tuple[str, str], tuple[int, int]]:
        """The ledger's (helpful, harmful) for each (id, origin), with what folds hand on."""
        own = self.ledger.totals.votes
        if not self.folded:
            return own
        cast = dict(own)
        for bullet_id, (survivor, origin) in self._survivors.items():
            if origin is not None:
                gone = self.folded[bullet_id].bullet
                has, gets = cast.get((survivor, origin), (0, 0)), own.get((gone.id, gone.origin))
                helpful, harmful = gets or (0, 0)
                cast[survivor, origin] = (
                    has[0] + helpful + gone.helpful,
                    has[1] + harmful + gone.harmful,
                )
        return cast

    def _count(self, bullet: Bullet) -> tuple[int, int]:
        helpful, harmful = self.cast.get((bullet.id, bullet.origin), (0, 0))
        return bullet.helpful + helpful, bullet.harmful + harmful


def _visible(bullet: Bullet) -> Bullet:
    section, content = visible(bullet.section), visible(bullet.content)
    same = (section, content) == (bullet.section, bullet.content)
    return bullet if same else bullet._replace(section=section, content=content)
