"""One playbook at one commit, on top of the layers that are served with it.

The layers are the playbooks that it extends, and for a scope the shared playbook. Their bullets
are among `bullets` and `entries`, so whatever serves, ranks or shows a playbook needs to know
nothing of layers. Whatever changes one, or tells its history, works on `own`.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from operator import attrgetter

from acegit.errors import AcegitError
from acegit.playbook.bullet import Bullet, Entry, Rejection, Votes
from acegit.playbook.inherit import Layer, inherit
from acegit.playbook.ledger import Fold, Ledger, Record, text_hash
from acegit.playbook.scope import Scope
from acegit.playbook.settings import Settings
from acegit.playbook.visible import may_hide_text, visible

# Each scope's view lists the shared bullets again, so only this many are kept in all.
_BULLETS_IN_VIEWS = 100_000
_USUAL_SCOPE = 20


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
    scope: str = ""
    """The key of the scope whose lessons these are. Empty for a shared playbook."""
    inherited: Mapping[str, str] = field(default_factory=dict)
    """For each bullet from a layer below, that layer's `title`. In the order of the context."""
    bases: "tuple[Snapshot, ...]" = ()
    """The layers below, lowest first, each with its own bullets only."""
    scopes: "Mapping[str, Snapshot]" = field(default_factory=dict)
    """By key, each scope's own lessons. They are read when they are asked for."""

    @property
    def title(self) -> str:
        """Names this layer in a message."""
        return f"this scope of {self.name}" if self.scope else self.name

    @cached_property
    def _without_layers(self) -> "Snapshot":
        bullets = {i: bullet for i, bullet in self.bullets.items() if i not in self.inherited}
        return replace(self, bullets=bullets, inherited={}, bases=())

    @property
    def own(self) -> "Snapshot":
        """This layer alone."""
        return self._without_layers if self.bases or self.inherited else self

    def on_top_of(self, below: "Sequence[Snapshot]") -> "Snapshot":
        """Return this layer with the bullets of those below it, which are given lowest first."""
        if not below:
            return self
        bullets, owners = inherit(self.bullets, [book._as_layer for book in below])
        bases = [base for book in below for base in (*book.bases, book.own)]
        return replace(self, bullets=bullets, inherited=owners, bases=tuple(bases))

    @cached_property
    def _as_layer(self) -> Layer:
        """The bullets as a layer above gets them: with their votes, in the context's order."""
        layer = Layer(self.name)
        for entries in self.grouped(self.entries):
            for entry in entries:
                bullet = self.bullets[entry.id]._replace(
                    helpful=entry.helpful, harmful=entry.harmful, example=entry.example
                )
                layer.add(bullet, self.inherited.get(entry.id, self.title))
        return layer

    def grouped(self, entries: Iterable[Entry]) -> list[list[Entry]]:
        """Group entries by layer, lowest first, and then by section.

        Sections come in the order of `playbook.yaml`, then by their oldest bullet.
        """
        below: dict[tuple[str, str], list[Entry]] = {}
        own: dict[str, list[Entry]] = {name: [] for name in self.settings.sections}
        for entry in entries:
            if entry.id in self.inherited:
                below.setdefault((self.inherited[entry.id], entry.section), []).append(entry)
            else:
                own.setdefault(entry.section, []).append(entry)
        return [group for group in (*below.values(), *own.values()) if group]

    def in_scope(self, name: str | None) -> "Snapshot":
        """Return what this scope is served: the shared bullets, then its own.

        None is no scope. A scope without lessons gets this very snapshot.
        """
        if name is None:
            return self
        key = Scope.named(name).key
        if self.scope and key != self.scope:
            raise AcegitError("one scope's lessons cannot be used for a task of another scope")
        if self.scope or not any(key in book.scopes for book in (*self.bases, self)):
            return self
        return self._views(key)

    def under_scope(self, own: "Snapshot") -> "Snapshot":
        """Return a scope's own lessons on top of this playbook, and of its lessons in the bases."""
        in_bases = [base.scopes[own.scope] for base in self.bases if own.scope in base.scopes]
        # An export is a file that every reader of the repository gets.
        settings = replace(self.settings, exports=())
        top = replace(own, commit=self.commit, settings=settings, templates=self.templates)
        return top.on_top_of([self, *in_bases])

    @cached_property
    def _views(self) -> "Callable[[str], Snapshot]":
        def view(key: str) -> Snapshot:
            return self.under_scope(self.scopes.get(key) or Snapshot(self.name, scope=key))

        size = len(self.bullets) + _USUAL_SCOPE
        if self.settings.examples == "whole":
            size += len(self.ledger.stored)  # Each view also indexes the solved tasks.
        return lru_cache(max(_BULLETS_IN_VIEWS // size, 8))(view)

    def binds(self, bullet_id: str) -> bool:
        """Whether it is an inherited bullet that no lesson here may contradict.

        A scope exists for its exceptions, so only the pinned bullets bind it.
        """
        return bullet_id in self.inherited and (not self.scope or self.bullets[bullet_id].pinned)

    def is_fixed(self, bullet_id: str) -> bool:
        """Whether no model or rule may change the bullet here: it is pinned, or inherited."""
        return bullet_id in self.inherited or self.bullets[bullet_id].pinned

    @cached_property
    def entries(self) -> tuple[Entry, ...]:
        """Every bullet with its counters: the inherited ones, then its own, oldest first."""
        if not self.inherited:
            return self.listed(self.bullets.values())
        below = [self.bullets[i] for i in self.inherited if i in self.bullets]
        return self._as_entries(below) + self.listed(self.own.bullets.values())

    @cached_property
    def turned_down(self) -> tuple[Entry, ...]:
        """The rejected lessons. One that a person put back in the tree is not among them."""
        return self.listed(r.bullet for i, r in self.rejected.items() if i not in self.bullets)

    def listed(self, bullets: Iterable[Bullet]) -> tuple[Entry, ...]:
        """Return these bullets with their votes, oldest first."""
        return self._as_entries(sorted(bullets, key=attrgetter("created", "id")))

    def _as_entries(self, ordered: list[Bullet]) -> tuple[Entry, ...]:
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
