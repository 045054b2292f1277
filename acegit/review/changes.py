"""What a branch did to a playbook, as a reviewer needs to see it."""

import re
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from acegit.errors import AcegitError
from acegit.playbook.bullet import Bullet, Rejection, Votes
from acegit.playbook.delta import Solved
from acegit.playbook.diff import Difference, diff
from acegit.playbook.evidence import Evidence, is_unproven
from acegit.playbook.ledger import Cast, Record
from acegit.playbook.scope import Scope
from acegit.playbook.snapshot import Snapshot
from acegit.refine.preview import MergePreview, preview_merge
from acegit.store import history
from acegit.store.git import objects
from acegit.store.git.command import Git
from acegit.store.layers import dependents
from acegit.store.read import LESSON_FOLDERS, ROOT, names_in, package_templates
from acegit.store.scope_lessons import REMOVED_FILE, SCOPE_NAME_FILE, SCOPES
from acegit.store.scopes import changed_scopes
from acegit.store.store import Store

MOST_SCOPES = 20
"""The most scopes that one review sets out. More would not fit on a forge."""


@dataclass
class ReviewedLesson:
    """A new or rewritten bullet, with what the ledger says about where it came from."""

    bullet: Bullet
    old: Bullet | None = None
    reason: str = ""
    """Why it was rewritten."""
    sources: list[str] = field(default_factory=list)
    evidence: Evidence | str = ""
    replaces: list[Bullet] = field(default_factory=list)
    """The bullets that its delta removed, and those folded into it."""
    needs_person: bool = False


@dataclass(frozen=True)
class Changes:
    base: Snapshot
    """The target's tip: the source of the settings, and of what has been rejected."""
    before: Snapshot
    """The merge base, so that the target's later work does not show as removed."""
    after: Snapshot
    merge: MergePreview
    """What merging `after` into `base` gives."""
    paths: tuple[str, ...] = ()
    """Every file that differs, in the whole repository."""
    reasons: Mapping[str, str] = field(default_factory=dict)
    """By delta id, why a delta rewrote a bullet. The bullet's file keeps its first reason."""
    scope: Scope | None = None
    """Set if these are the changes to one scope."""
    scopes: "tuple[Changes, ...]" = ()
    """The changes to the first of the playbook's scopes."""
    changed_scopes: int = 0
    """How many scopes change, with those that `scopes` leaves out."""
    changed_bases: tuple[str, ...] = ()
    """The playbooks below this one that the branch changes, or that it now extends."""

    @property
    def folder(self) -> str:
        inside = f"{SCOPES}/{self.scope.key}/" if self.scope else ""
        return f"{ROOT}/{self.after.name}/{inside}"

    @property
    def lesson_folders(self) -> tuple[str, ...]:
        """How the paths begin that this review covers lesson by lesson."""
        starts = [f"{name}/" for name in (*LESSON_FOLDERS, SCOPES)]
        if self.scope:
            starts += [SCOPE_NAME_FILE, REMOVED_FILE]
        return tuple(self.folder + start for start in starts)

    @property
    def has_own_changes(self) -> bool:
        return any(path.startswith(self.folder) for path in self.paths)

    @property
    def touched(self) -> bool:
        return self.has_own_changes or bool(self.changed_bases)

    @cached_property
    def records(self) -> list[Record]:
        """The branch's own records."""
        known = self.before.ledger.stored
        return [record for record in self.after.ledger.records if record.id not in known]

    @cached_property
    def undone(self) -> list[Record]:
        """The earlier records that the branch takes back."""
        counted = {record.id for record in self.after.ledger.records}
        return [record for record in self.before.ledger.records if record.id not in counted]

    @cached_property
    def added(self) -> list[Bullet]:
        return [self.after.bullets[entry.id] for entry in self._difference.added]

    @cached_property
    def solved(self) -> tuple[Solved, ...]:
        # With the layers below, since a solved task lapses with the bullets that it followed.
        return diff(self.before, self.after).solved

    @cached_property
    def edited(self) -> list[tuple[Bullet, Bullet]]:
        """The old and the new version of each edited file, also if only its counts changed."""
        pairs = []
        for entry in self.after.own.entries:
            old = self.before.bullets.get(entry.id)
            new = self.after.bullets[entry.id]
            if old and old != new:
                pairs.append((old, new))
        return pairs

    @cached_property
    def folded(self) -> list[tuple[Bullet, Bullet]]:
        """Each folded bullet with its survivor."""
        old, new = self.before.bullets, self.after.bullets
        return [(old[entry.id], new[into]) for entry, into in self._difference.folded]

    @cached_property
    def removed(self) -> list[tuple[Bullet, str]]:
        """Each removed bullet with the reason."""
        reasons: dict[str, str] = {}
        for record in self.records:
            reasons.update(record.removed)
        for bullet_id, rejection in self.after.rejected.items():
            if rejection.reason:
                reasons[bullet_id] = rejection.reason
        ids = [entry.id for entry in self._difference.removed]
        return [(self.before.bullets[i], reasons.get(i, "")) for i in ids]

    @cached_property
    def turned_down(self) -> list[Bullet]:
        """Lessons that the target never had, and after this change will not learn."""
        texts = self.after.ledger.expected
        candidates = {}
        for record in self.records:
            for bullet_id in record.added:
                if bullet_id in texts:
                    candidates[bullet_id] = Bullet(bullet_id, texts[bullet_id])
        for bullet_id, rejection in self.after.rejected.items():
            candidates[bullet_id] = rejection.bullet
        known = {*self.after.bullets, *self.before.bullets, *self.before.rejected}
        return [bullet for bullet in candidates.values() if bullet.id not in known]

    @cached_property
    def rejected(self) -> Mapping[str, Rejection]:
        """All that a person turned down, on the base or on this branch."""
        rejected = dict(self.base.rejected)
        for bullet in self.turned_down:
            rejected[bullet.id] = self.after.rejected.get(bullet.id, Rejection(bullet))
        return rejected

    @cached_property
    def written(self) -> Mapping[str, str]:
        """Id to text, for every text that is new, here or in a base."""
        rewritten = [new for old, new in self.edited if old.content != new.content]
        texts = {bullet.id: bullet.content for bullet in self.added + rewritten}
        served = self.merge.served
        for bullet_id in served.inherited if self.changed_bases else ():
            old = self.base.bullets.get(bullet_id)
            new = served.bullets[bullet_id]
            if old is None or old.content != new.content:
                texts[bullet_id] = new.content
        return texts

    @cached_property
    def bullets(self) -> Mapping[str, Bullet]:
        """The branch's bullets, with those that will stand beside them after the merge."""
        return {**self.merge.served.bullets, **self.merge.merged.bullets, **self.after.bullets}

    @cached_property
    def votes(self) -> Mapping[str, Votes]:
        """The new votes for each living bullet, the most harmful first."""
        sums: dict[str, Votes] = {}
        for bullet_id, cast, _ in self._new_votes():
            sums[bullet_id] = sums.get(bullet_id, Votes()).plus(Votes(cast.helpful, cast.harmful))
        return dict(sorted(sums.items(), key=lambda item: (-item[1].harmful, -item[1].helpful)))

    @cached_property
    def vote_reasons(self) -> Mapping[str, list[str]]:
        """What voters said about each bullet, the reasons for harmful votes first."""
        reasons: dict[str, list[str]] = {}
        for bullet_id, _, record in sorted(self._new_votes(), key=lambda vote: not vote[1].harmful):
            only_votes = not (record.added or record.updated or record.removed)
            if only_votes and record.evidence:
                reasons.setdefault(bullet_id, []).append(str(record.evidence))
        return {i: list(dict.fromkeys(texts)) for i, texts in reasons.items()}

    def lessons(self, flagged: Container[str]) -> list[ReviewedLesson]:
        """Return the lessons: the flagged first, then the unproven, then the rest, oldest first."""
        lessons = {bullet.id: ReviewedLesson(bullet) for bullet in self.added}
        for old, new in self.edited:
            lessons[new.id] = ReviewedLesson(new, old)
        gone = {bullet.id: bullet for bullet, _ in self.removed}
        for record in self.records:
            written = [lessons[i] for i in (*record.added, *record.updated) if i in lessons]
            for lesson in written:
                lesson.evidence = record.evidence
                lesson.reason = self.reasons.get(record.id, "")
                lesson.replaces += [gone[i] for i in record.removed if i in gone]
            # A vote of zero says that another sample taught the same lesson.
            again = [cast.bullet_id for cast in record.votes if not (cast.helpful or cast.harmful)]
            for lesson in written + [lessons[i] for i in again if i in lessons]:
                if record.source and record.source not in lesson.sources:
                    lesson.sources.append(record.source)
        for bullet, survivor in self.folded:
            if survivor.id in lessons:
                lessons[survivor.id].replaces.append(bullet)
        for bullet_id, lesson in lessons.items():
            lesson.needs_person = bullet_id in flagged or is_unproven(lesson.evidence)
        return sorted(
            lessons.values(), key=lambda one: (one.bullet.id not in flagged, not one.needs_person)
        )

    def _new_votes(self) -> Iterator[tuple[str, Cast, Record]]:
        """Yield each vote with the id of the living bullet that gets it, and its record."""
        for record in self.records:
            for cast in record.votes:
                bullet = self.after.find(cast.bullet_id)
                if bullet and (cast.helpful or cast.harmful):
                    yield bullet.id, cast, record

    @cached_property
    def _difference(self) -> Difference:
        return diff(self.before.own, self.after.own)


def compare(
    git: Git, name: str | None, base: str, head: str, *, alone: bool = False
) -> list[Changes]:
    """Return the changes to the named playbook, or to each that `head` changes. Never empty.

    Unless `alone`, those to the playbooks that extend a changed one follow.
    """
    base = git.resolve(base)
    head = git.resolve(head)
    fork = git.merge_base(base, head)
    paths = changed_paths(git, fork, head)
    names = sorted({*names_in(git, fork), *names_in(git, head)})
    if not names:
        raise AcegitError("neither revision has a playbook; `acegit init NAME` makes one")
    if name and name not in names:
        raise AcegitError(f"there is no playbook {name} to review; there are {', '.join(names)}")
    changed = changed_playbooks(names, paths)
    reviewed = [name] if name else changed or names
    if not alone:
        above = _above(git, [one for one in reviewed if one in changed], base, head)
        reviewed = list(dict.fromkeys([*reviewed, *above]))
    found = []
    for chosen in reviewed:
        # The other playbooks get reviews of their own.
        elsewhere = tuple(f"{ROOT}/{other}/" for other in reviewed if other != chosen)
        own_paths = [path for path in paths if not path.startswith(elsewhere)]
        changes = _changes(Store(git, chosen), base, fork, head, own_paths)
        found.append(replace(changes, changed_bases=_changed_bases(changes, changed)))
    return found


def _changed_bases(changes: Changes, changed: Container[str]) -> tuple[str, ...]:
    earlier = {base.name for base in changes.before.bases}
    names = [base.name for base in changes.merge.served.bases]
    return tuple(name for name in names if name in changed or name not in earlier)


def affected_playbooks(git: Git, base: str, head: str) -> list[str]:
    """Return the playbooks that `head` changes, and those that extend one of them."""
    base = git.resolve(base)
    head = git.resolve(head)
    fork = git.merge_base(base, head)
    names = sorted({*names_in(git, fork), *names_in(git, head)})
    changed = changed_playbooks(names, changed_paths(git, fork, head))
    return sorted({*changed, *_above(git, changed, base, head)})


def _above(git: Git, names: Sequence[str], base: str, head: str) -> list[str]:
    """Return the playbooks that extend these, on the target or on the branch."""
    found: set[str] = set()
    for name in names:
        found.update(dependents(git, name, base), dependents(git, name, head))
    return sorted(found)


def changed_paths(git: Git, old: str, new: str) -> list[str]:
    return [edit.path for edit in objects.edits(git, old, new)]


def changed_playbooks(names: Iterable[str], paths: Sequence[str]) -> list[str]:
    return [name for name in names if any(path.startswith(f"{ROOT}/{name}/") for path in paths)]


def _changes(store: Store, base: str, fork: str, head: str, paths: Sequence[str]) -> Changes:
    ours = _read(store, base)
    theirs = _read(store, head)
    if (
        store.reader.exists(base)
        and not store.reader.exists(fork)
        and not store.reader.exists(head)
    ):
        # The target made this playbook after the branch began, so only its bases can change.
        return Changes(ours, ours, ours, preview_merge(store, ours, replace(ours, commit=head)))
    merge = preview_merge(store, ours, theirs)
    changes = Changes(ours, _read(store, fork), theirs, merge, tuple(paths))
    changed = changed_scopes(store, fork, head) if store.reader.exists(head) else []
    scopes = [_in_scope(scope, changes) for scope in changed[:MOST_SCOPES]]
    reasons = _reasons(store, changes)
    return replace(changes, reasons=reasons, scopes=tuple(scopes), changed_scopes=len(changed))


def _in_scope(store: Store, shared: Changes) -> Changes:
    """Return the changes to one scope, given those to its playbook."""
    base, before, after = (
        _read(store, s.commit) for s in (shared.base, shared.before, shared.after)
    )
    merge = shared.merge.scopes.get(store.key) or MergePreview(base, base, {}, {}, (), {})
    paths = [path for path in shared.paths if path.startswith(f"{store.folder}/")]
    changes = Changes(base, before, after, merge, tuple(paths), scope=store.scope)
    return replace(changes, reasons=_reasons(store, changes))


def _reasons(store: Store, changes: Changes) -> dict[str, str]:
    """Return the root cause, or else the first paragraph, of each commit that rewrote a bullet."""
    deltas = [record.id for record in changes.records if record.updated]
    if not deltas:
        return {}
    commits = history.delta_commits(store, changes.after.commit, deltas, changes.before.commit)
    reasons = {}
    for delta, commit in commits.items():
        cause = re.search(r"(?m)^(?:Root cause|Curator): (.*)", commit.reasoning)
        reasons[delta] = cause[1] if cause else commit.reasoning.partition("\n\n")[0]
    return reasons


def _read(store: Store, commit: str) -> Snapshot:
    """Return the playbook at a commit, or an empty one where there is none."""
    if store.reader.exists(commit):
        return store.read_with_rejections(commit)
    return Snapshot(store.name, commit, templates=package_templates())
