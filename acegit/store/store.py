"""One playbook in one repository, and the one path by which it is written."""

import os
import secrets
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import NamedTuple

from acegit.errors import AcegitError, DeltaError
from acegit.playbook.bullet_file import write_bullet, write_rejection
from acegit.playbook.change import Change, Stamp
from acegit.playbook.ledger import Record
from acegit.playbook.ledger_file import write_record
from acegit.playbook.scope import LONGEST_SCOPE, Scope
from acegit.playbook.snapshot import Snapshot
from acegit.store import rejections
from acegit.store.commit_message import commit_message
from acegit.store.deleted import DeletedFiles
from acegit.store.git import objects, refs
from acegit.store.git.command import Git
from acegit.store.layers import Bases
from acegit.store.read import LAST_YEAR, ROOT, SETTINGS_FILE, Reader, names_in
from acegit.store.scope_lessons import SCOPE_NAME_FILE
from acegit.text import LARGEST_PLAYBOOK_FILE, is_id, one_line

Plan = Callable[[Snapshot, Stamp], Change | None]
SHALLOW_WARNING = (
    "this clone is shallow, so lessons that a stock `git revert` removed may be learned again; "
    "run `git fetch --unshallow`"
)


class ScopeRemoved(AcegitError):
    """A write to a scope that was removed."""


class Committed(NamedTuple):
    commit: str
    change: Change


class Store:
    """Reads a playbook with the layers below it, and writes to the playbook alone.

    The store that `scoped` returns does the same for one scope.
    """

    def __init__(
        self, git: Git, name: str, scope: Scope | None = None, shared: "Store | None" = None
    ) -> None:
        self.git = git
        self.name = name
        self.scope = scope
        self.key = scope.key if scope else ""
        self._shared = shared or (Store(git, name) if scope else None)
        self._bases = Bases(git)
        self.reader = Reader(git, name, self.key)
        self.folder = self.reader.folder
        self.deleted = DeletedFiles(git, self.reader)
        self._last: Snapshot | None = None

    @classmethod
    def open(cls, path: str | os.PathLike[str], name: str | None, rev: str = "HEAD") -> "Store":
        git = Git.open(path)
        names = names_in(git, git.resolve(rev))
        if name is None and git.root:
            here = Path(path).resolve()
            name = next((n for n in names if here.is_relative_to(git.root / ROOT / n)), None)
        if name in names or (name is None and len(names) == 1):
            return cls(git, name or names[0])
        at = "" if rev == "HEAD" else f" at {rev}"
        if not names:
            raise AcegitError(f"no playbook is committed here{at}; `acegit init NAME` makes one")
        problem = f"there is no playbook {name}{at}" if name else "there are several playbooks"
        raise AcegitError(f"{problem}; name one (-p in a command): {', '.join(names)}")

    @property
    def shared(self) -> "Store":
        """The store of the playbook itself, without a scope."""
        return self._shared or self

    def scoped(self, scope: Scope | str | None) -> "Store":
        """Return the store of a scope, which need have no lessons yet. None gives this store."""
        if scope is None:
            return self
        if not isinstance(scope, Scope):
            scope = Scope.named(scope)
        return Store(self.git, self.name, scope, self.shared)

    def read(self, rev: str = "HEAD") -> Snapshot:
        last = self._last
        commit = rev if last and rev == last.commit else self.git.resolve(rev)
        if last is None or last.commit != commit:
            last = self._last = self._on_its_layers(self.reader.read(commit))
        return last

    def _on_its_layers(self, own: Snapshot) -> Snapshot:
        if self.scope:
            return self.shared.read(own.commit).under_scope(own)
        return own.on_top_of(self._bases.of(own))

    def read_with_rejections(self, rev: str = "HEAD") -> Snapshot:
        """Read a revision with all that a person removed or unfolded, if only in history."""
        book = self.read(rev)
        lost = self.deleted.at(book)
        reason = partial(self.deleted.reason, book)
        found = rejections.deleted(book.own, lost.bullets, reason)
        found |= rejections.reverted(book.own, *lost, reason)
        apart = rejections.unfolded(book.own, lost.records)
        if not found and not apart:
            return book
        ledger = book.ledger.plus(Record("", "", apart=apart)) if apart else book.ledger
        return replace(book, rejected={**found, **book.rejected}, ledger=ledger)

    def write(self, plan: Plan, branch: str | None = None, start: str = "HEAD") -> Committed | None:
        """Commit what `plan` makes of the branch's tip. It may be asked again, for a newer tip."""
        return self.write_all([plan], branch, start)[0]

    def write_all(
        self, plans: Sequence[Plan], branch: str | None = None, start: str = "HEAD"
    ) -> list[Committed | None]:
        """Commit each plan, and move the branch once. Each plan sees the earlier ones' work."""
        landed: list[Committed | None] = []

        def build(tip: str | None) -> str | None:
            landed[:] = self._build_all(plans, tip or self.git.resolve(start))
            return next((last.commit for last in reversed(landed) if last), None)

        refs.advance(self.git, branch, build)
        return landed

    def build(self, plan: Plan, parent: str) -> Committed | None:
        """Make the commit, but move no branch. For use inside `refs.advance`."""
        return self._build_all([plan], parent)[0]

    def _build_all(self, plans: Sequence[Plan], parent: str) -> list[Committed | None]:
        from acegit.playbook.apply import require_own

        book = self.read_with_rejections(parent)
        stored = self.read(parent).own
        latest = self._next_time(book)
        changes: dict[int, Change] = {}
        steps = []
        for index, plan in enumerate(plans):
            if index - 1 in changes:
                book = changes[index - 1].applied_to(book)
            stamp = new_stamp(latest)
            change = plan(book, stamp)
            if change is None:
                continue
            for bullet_id in change.bullets:
                require_own(book, bullet_id)
            if not changes:
                change = self._with_history(self._for_scope(change, stored), stored)
            change = self._redacted(change, book)
            changes[index] = change
            latest = stamp.at()
            message = commit_message(self.name, change, self.key)
            steps.append((message, self._files(change, stored)))
        if not steps:
            return [None] * len(plans)
        commits = dict(zip(changes, objects.build_chain(self.git, parent, steps), strict=True))
        lost = self.deleted.at(stored).bullets.keys()
        deletes = any(None in files.values() for _, files in steps)
        if not deletes and all(lost.isdisjoint(change.bullets) for change in changes.values()):
            self.deleted.carry(parent, commits[max(commits)])
        return [
            Committed(commits[i], changes[i]) if i in changes else None for i in range(len(plans))
        ]

    def require_writable(self) -> None:
        """Raise a GitError if no commit could be made. Call it before a run pays for a call."""
        from acegit.store.git.writable import require_writable

        require_writable(self.git, (self._last or self.read()).commit)
        self._next_time(self._last or self.read())
        self.require_not_removed("HEAD")

    def _next_time(self, book: Snapshot) -> str:
        """Return the time that a new record must come after, or raise if none can."""
        if book.ledger.latest >= LAST_YEAR:
            raise self.reader.impossible_dates(book.commit)[0]
        return book.ledger.latest

    def gc(self) -> None:
        self.git.try_run("gc", "--auto", "--quiet")

    def uncommitted(self) -> bool:
        """Whether the playbook in the work tree differs from the committed one."""
        parts = ("playbook.yaml", "bullets", "rejected", "templates")
        status = ("--no-optional-locks", "status", "--porcelain", "--no-renames", "-unormal", "--")
        paths = (f"{self.folder}/{part}" for part in parts)
        return bool(self.git.root and self.git.try_run(*status, *paths))

    def require_not_removed(self, commit: str) -> None:
        """Raise if this is the store of a scope that was removed."""
        if self.scope and self.reader.is_removed(commit):
            raise ScopeRemoved(
                "this scope was removed, so nothing is stored for it; "
                "`git revert` of the removal brings it back"
            )

    def _for_scope(self, change: Change, stored: Snapshot) -> Change:
        """Refuse what a scope cannot hold, and write its name with its first change."""
        from acegit.playbook.redact import Redactor

        if self.scope is None:
            return change
        self.require_not_removed(stored.commit)
        if SETTINGS_FILE in change.files:
            raise AcegitError("a scope has no settings of its own; run this without a scope")
        if not self.scope.name or self.reader.is_named(stored.commit):
            return change
        # Only a label for people: the folder's name finds the scope, also if this is masked.
        label = one_line(Redactor.of(stored.settings).text(self.scope.name), LONGEST_SCOPE)
        return replace(change, files={**change.files, SCOPE_NAME_FILE: f"{label}\n".encode()})

    def _with_history(self, change: Change, stored: Snapshot) -> Change:
        """Save what only history knows, so that a shallow clone knows it too."""
        lost = self.deleted.at(stored)
        reason = partial(self.deleted.reason, stored)
        deleted = rejections.deleted(stored, lost.bullets, reason)
        # The ledger shows that a file was deleted, but not why.
        found = {i: r for i, r in deleted.items() if r.reason != rejections.DELETED}
        found |= rejections.reverted(stored, *lost, reason)
        unsaved = {i: r for i, r in found.items() if not change.bullets.get(i)}
        record = change.record
        apart = rejections.unfolded(stored, lost.records)
        if record and apart:
            record = record._replace(apart=tuple(dict.fromkeys((*record.apart, *apart))))
        return replace(change, record=record, rejected={**unsaved, **change.rejected})

    def _redacted(self, change: Change, book: Snapshot) -> Change:
        from acegit.playbook.redact import Redactor

        # Ids become paths, and some come from files that other tools wrote.
        for bullet_id in (*change.bullets, *change.rejected):
            if not is_id(bullet_id):
                raise DeltaError(f"{bullet_id[:60]!r} cannot be a bullet's id")
        return Redactor.of(book.settings).change(change)

    def _files(self, change: Change, book: Snapshot) -> dict[str, bytes | None]:
        edited = [i for i, bullet in change.bullets.items() if bullet and i in book.bullets]
        folder = self.reader.folder_at(book.commit)
        previous = self._bullet_files(f"{book.commit}:{folder}", edited)
        files = dict(change.files)
        for i, bullet in change.bullets.items():
            files[f"bullets/{i}.yaml"] = write_bullet(bullet, previous.get(i)) if bullet else None
        for i, rejection in change.rejected.items():
            files[f"rejected/{i}.yaml"] = write_rejection(rejection) if rejection else None
        if change.record:
            files[f"ledger/{change.record.id}.json"] = write_record(change.record)
        return {f"{folder}/{path}": data for path, data in files.items()}

    def _bullet_files(self, tree: str, ids: list[str]) -> Mapping[str, bytes]:
        names = [f"{tree}/bullets/{i}.yaml" for i in ids]
        found = zip(ids, objects.blobs(self.git, names, LARGEST_PLAYBOOK_FILE), strict=True)
        return {i: data for i, data in found if isinstance(data, bytes)}


def new_stamp(after: str = "") -> Stamp:
    """Return a random id, and a time later than `after` whatever this machine's clock says."""
    now = datetime.now(UTC)
    if after:
        now = max(now, datetime.fromisoformat(after) + timedelta(milliseconds=1))
    return Stamp(secrets.token_hex(6), now)
