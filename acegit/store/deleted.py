"""Find the bullets and records that history once had and a commit no longer has.

A stock `git revert` leaves no other trace.
"""

import threading
from collections.abc import Mapping
from typing import NamedTuple

from acegit.errors import GitError
from acegit.playbook.bullet import Bullet
from acegit.playbook.ledger import Record
from acegit.playbook.snapshot import Snapshot
from acegit.store.commit_message import own_words
from acegit.store.folders import BULLETS, LEDGER, parse_files
from acegit.store.git import objects
from acegit.store.git.command import Git
from acegit.store.git.objects import Item
from acegit.store.read import SETTINGS_FILE, Reader
from acegit.store.walk import Batch, batches

_REMEMBERED = 6
Files = dict[str, list[str]]
"""By path inside the playbook's folder: its last blob, and the commit that deleted it if known."""


class Deleted(NamedTuple):
    bullets: Mapping[str, Bullet]
    records: Mapping[str, Record]


class DeletedFiles:
    """Searches history once; after that, only the commits since one that it remembers."""

    def __init__(self, git: Git, reader: Reader) -> None:
        self._git = git
        self._reader = reader
        self._lock = threading.Lock()
        self._known: dict[str, Files] | None = None
        self._shallow = False
        self._parsed: tuple[Files, Deleted] = {}, Deleted({}, {})
        self._reasons: dict[str, str] = {"": ""}

    def at(self, book: Snapshot) -> Deleted:
        with self._lock:
            files = self._files(book)
            if files != self._parsed[0]:
                self._parsed = files, self._parse(files)
            return self._parsed[1]

    def reason(self, book: Snapshot, path: str) -> str:
        """Return what a person wrote in the commit that deleted this file, or an empty string."""
        with self._lock:
            commit = self._files(book).get(path, ("", ""))[1]
            if commit not in self._reasons:
                options = ("-1", "--encoding=UTF-8", "--format=%B")
                message = self._git.text("rev-list", *options, commit, "--").partition("\n")[2]
                self._reasons[commit] = own_words(message)
            return self._reasons[commit]

    def _files(self, book: Snapshot) -> Files:
        known = self._memory()
        if book.commit not in known:
            # What went with a removed scope must not be saved again as rejected.
            is_removed = book.scope and self._reader.is_removed(book.commit)
            self._remember(book.commit, {} if is_removed else self._search(book.own, known))
        return known[book.commit]

    def carry(self, parent: str, child: str) -> None:
        """Reuse the search of `parent` for `child`, which neither deleted nor restored a file."""
        with self._lock:
            files = self._memory().get(parent)
            if files is not None:
                self._remember(child, files, replacing=parent)

    def _memory(self) -> dict[str, Files]:
        # What a shallow clone finds holds only until it is deepened.
        if self._known is None or self._shallow != self._git.shallow:
            self._shallow = self._git.shallow
            self._known = {} if self._shallow else self._reader.cache.get("deleted") or {}
        return self._known

    def _remember(self, commit: str, files: Files, replacing: str = "") -> None:
        known = self._memory()
        # Keep the commit that a run started from: other branches start there too.
        if replacing and len(known) > 1 and list(known.values())[-2] is files:
            known.pop(replacing)
        known[commit] = files
        for old in list(known)[:-_REMEMBERED]:
            del known[old]
        if not self._shallow:
            self._reader.cache.put("deleted", known)

    def _search(self, book: Snapshot, known: dict[str, Files]) -> Files:
        since = next((c for c in reversed(known) if self._git.is_ancestor(c, book.commit)), None)
        span = [book.commit, f"^{since}"] if since else [book.commit]
        moves = self._reader.moves(book.commit)
        found = batches(self._git, span, self._reader.folder, moves, book.scope)
        if since:
            found.append(Batch([], self._reader.edits_inside(since, book.commit)))
        files: Files = {}
        for commits, edits in found:
            for path, before, after in edits:
                item = after or before
                if item and _is_lost(path, book):
                    deleted_by = commits[0].id if commits and not after else ""
                    files.setdefault(path, [item.id, deleted_by])
            if any(edit.path == SETTINGS_FILE and not edit.before for edit in edits):
                # The playbook was made here. An earlier one of this name is another playbook.
                return files
        earlier = known[since] if since else {}
        return {path: last for path, last in earlier.items() if _is_lost(path, book)} | files

    def _parse(self, files: Files) -> Deleted:
        items: dict[str, dict[str, Item]] = {"bullets": {}, "ledger": {}}
        for path, (blob, _) in files.items():
            folder, _, name = path.partition("/")
            items[folder][name] = Item(objects.FILE_MODES[0], blob)
        try:
            objects.fetch_missing(self._git, [blob for blob, _ in files.values()])
            bullets = parse_files(self._git, BULLETS, "bullets", items["bullets"]).values
            records = parse_files(self._git, LEDGER, "ledger", items["ledger"]).values
        except GitError as error:
            raise GitError(f"cannot read the playbook's history: {error}") from error
        return Deleted(
            {bullet.id: bullet for bullet in bullets.values()},
            {record.id: record for file in records.values() for record in file},
        )


def _is_lost(path: str, book: Snapshot) -> bool:
    folder, _, name = path.partition("/")
    if folder == "bullets":
        return name.endswith(".yaml") and name.removesuffix(".yaml") not in book.bullets
    loose = folder == "ledger" and name.endswith(".json") and not name.startswith("pack-")
    return loose and name.removesuffix(".json") not in book.ledger.stored
