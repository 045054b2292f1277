"""Take an edit inside an export's block back into the bullets."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from acegit.errors import InputError
from acegit.exchange import markdown
from acegit.exchange.export_block import Block, checksum_of, find_block, texts_ever
from acegit.exchange.export_file import export_text, folder_globs, takes
from acegit.exchange.front_matter import read_front_matter
from acegit.exchange.order import by_section, in_this_order
from acegit.exchange.reading import FoundBullet, Reading
from acegit.exchange.refresh import committed_text
from acegit.exchange.sources import without_secrets
from acegit.playbook.apply import text_key
from acegit.playbook.bullet import Bullet, Rejection, new_id
from acegit.playbook.change import Change, Stamp
from acegit.playbook.export_settings import Export
from acegit.playbook.headings import BELOW, RULE_FILE
from acegit.playbook.ledger import Record
from acegit.playbook.snapshot import Snapshot
from acegit.store.store import Store
from acegit.text import one_line

_MOST_VERSIONS = 200
_FIELDS = ("content", "example", "globs", "section")


class EditedFile(NamedTuple):
    export: Export
    text: str
    block: Block
    written: str | None
    """The block as acegit wrote it, if that is known."""


def as_written(store: Store, book: Snapshot, export: Export, text: str, block: Block) -> str | None:
    """Find the block that a checksum was made for: the current one, or one in history."""
    if block.checksum is None:
        return None
    for version in _versions(store, book, export, text):
        with suppress(InputError):
            old = find_block(version, book.name, export.path)
            if old and checksum_of(old.text) == block.checksum:
                return old.text
    return None


def _versions(store: Store, book: Snapshot, export: Export, text: str) -> Iterator[str]:
    """Yield the file as an export would write it now, then its committed versions."""
    with suppress(InputError):
        yield export_text(book, export, text)
    span = (f"--max-count={_MOST_VERSIONS}", book.commit, "--", f":(literal){export.path}")
    for commit in store.git.text("rev-list", *span).split():
        with suppress(InputError):
            yield committed_text(store.git, commit, export.path)


def take_edits(book: Snapshot, file: EditedFile, stamp: Stamp) -> Change:
    """Return the change that does to the bullets what someone did to the block.

    A changed line edits its bullet, a new line adds one, a deleted line rejects one, and a moved
    line moves one.

    Raises:
        InputError: The edit changes a pinned bullet, or holds something that no bullet can.
    """
    path = file.export.path
    written = markdown.read((file.written or "").replace("\r\n", "\n"), path).found
    edit = _Edit(book, file, {found.bullet.id: found.bullet for found in written}, stamp)
    typed = _read_block(file, edit.written.keys() | {bullet_id for bullet_id, _ in edit.known})
    cleaned = without_secrets(typed)
    edit.notices += [f"{path}, {notice}" for notice in cleaned.skipped]
    for raw, found in zip(typed.found, cleaned.found, strict=True):
        edit.take(raw.bullet, found)
    edit.reject_deleted()
    edit.keep_order()
    if file.written is None:
        edit.notices.append(
            f"{path}: the block as it was written is not known here, so a deleted line comes "
            "back; `acegit revert ID` removes its bullet"
        )
    return edit.change()


def _read_block(file: EditedFile, ids: set[str]) -> Reading:
    """Read the edited block. Raise if a part of it would be lost."""
    path = file.export.path
    above = "\n" * file.text.count("\n", 0, file.block.start)
    text = above + file.block.text.replace("\r\n", "\n")
    markdown.refuse_conflict(text.split("\n"), path)
    reading = markdown.read(text, path, ids)
    if reading.left_out:
        cause = (
            f"a bullet cannot hold this, so move it out of the block first: {reading.left_out[0]}"
        )
        raise InputError(path, None, cause)
    return reading


class _Edit:
    """The changes to the bullets, gathered item by item."""

    def __init__(
        self, book: Snapshot, file: EditedFile, written: Mapping[str, Bullet], stamp: Stamp
    ) -> None:
        self.book = book
        self.export = file.export
        self.written = written
        self.stamp = stamp
        self.scope = read_front_matter(file.text).globs or folder_globs(file.export.path)
        self.known = texts_ever(book)
        self.written_ids = {_key(bullet): bullet.id for bullet in written.values()}
        self.living_ids = {_key(bullet): bullet.id for bullet in book.bullets.values()}
        # Reading a heading drops its number, so a section may have another name in the playbook.
        self.sections: dict[str, str] = {}
        for bullet in written.values():
            stored = book.bullets.get(bullet.id)
            if stored and stored.section.endswith(bullet.section):
                self.sections[bullet.section] = stored.section
        self.order: dict[str, None] = {}
        """The ids of the items taken so far."""
        self.bullets: dict[str, Bullet | None] = {}
        self.rejected: dict[str, Rejection] = {}
        self.notices: list[str] = []

    def take(self, typed: Bullet, found: FoundBullet) -> None:
        """Take one item of the block. `typed` is the item before secrets were redacted."""
        place, item = found
        item = item._replace(section=self._section(item.section), globs=item.globs or self.scope)
        bullet_id = item.id or self.written_ids.get(_key(typed), "")
        if not bullet_id or bullet_id in self.order:
            self._add(item, place)
            return
        self.order[bullet_id] = None
        now = self.book.bullets.get(bullet_id)
        old = self.written.get(bullet_id) if self.written else now
        changed = self._changed_fields(typed, old)
        if not changed:
            return
        in_step = old and now and text_key(old.content) == text_key(now.content)
        if now and (in_step or "content" not in changed):
            self._put(now, now._replace(**{name: getattr(item, name) for name in changed}))
        elif _key(item) not in self.living_ids:
            self._add(item, place)
            notice = f"{bullet_id} has changed in the playbook too, so the edit is a new bullet"
            self._notice(place, notice)

    def _changed_fields(self, typed: Bullet, old: Bullet | None) -> list[str]:
        # With no block to compare with, a text that the bullet once had is stale, and no edit.
        stale = not self.written and (typed.id, " ".join(typed.content.split())) in self.known
        if old is None:
            return [] if stale else list(_FIELDS)
        changed = [name for name in _FIELDS if getattr(typed, name) != getattr(old, name)]
        if stale and "content" in changed:
            changed.remove("content")
        return changed

    def _section(self, heading: str) -> str:
        section = self.sections.get(heading, heading)
        if self.export.sections and not takes(self.book, self.export, section):
            return self.export.sections[0] + BELOW + section
        return section

    def _add(self, item: Bullet, place: str) -> None:
        twin = self.living_ids.get(_key(item))
        if twin:
            self._notice(place, f"{twin} already says that, so the line is left out")
            return
        count = len(self.bullets)
        topic = item.section.rpartition(BELOW)[2]
        bullet_id = new_id(topic, f"{self.stamp.id}:{count}", self.book.bullets)
        bullet = item._replace(id=bullet_id, created=self.stamp.at(count), origin=self.stamp.id)
        self.bullets[bullet_id] = bullet
        self.living_ids[_key(bullet)] = bullet_id
        self.order[bullet_id] = None

    def reject_deleted(self) -> None:
        typed = "\n".join(bullet.content for bullet in self.bullets.values() if bullet)
        for bullet_id in self.written:
            bullet = self.book.bullets.get(bullet_id)
            if bullet is None or bullet_id in self.order:
                continue
            if f"[{bullet_id}]" in typed:
                cause = (
                    f"[{bullet_id}] now stands inside another bullet or a numbered list; "
                    f"delete the id to make it part of that, or start its line with `- `"
                )
                raise InputError(self.export.path, None, cause)
            self._put(bullet, None)
            self.rejected[bullet_id] = Rejection(bullet, f"It was deleted from {self.export.path}.")

    def keep_order(self) -> None:
        """Move the bullets as their lines were moved, and put new ones where they were typed."""
        before = list(self.written) or [entry.id for entry in self.book.entries]
        before = [bullet_id for bullet_id in before if bullet_id in self.order]
        if before == list(self.order) and not self.bullets:
            return
        current = {**self.book.bullets, **self.bullets}
        bullets = [bullet for bullet in map(current.get, self.order) if bullet]
        if before != [bullet_id for bullet_id in self.order if bullet_id in before]:
            self._require_order_of_settings(list(by_section(bullets)))
        for bullet in in_this_order(bullets, before):
            if bullet != current[bullet.id]:
                self.bullets[bullet.id] = bullet

    def _require_order_of_settings(self, sections: list[str]) -> None:
        first = [name for name in self.book.settings.sections if name in sections]
        if sections[: len(first)] != first:
            cause = "`sections:` in playbook.yaml gives the headings another order; change it there"
            raise InputError(self.export.path, None, cause)

    def _put(self, old: Bullet, new: Bullet | None) -> None:
        if new == old:
            return
        if old.pinned:
            cause = f"the edit changes {old.id}, which is pinned; unpin it, or undo that part"
            raise InputError(self.export.path, None, cause)
        self.bullets[old.id] = new

    def _notice(self, place: str, text: str) -> None:
        self.notices.append(f"{self.export.path}, {place}: {text}")

    def change(self) -> Change:
        added = {}
        updated = {}
        for bullet in filter(None, self.bullets.values()):
            old = self.book.bullets.get(bullet.id)
            if old is None:
                added[bullet.id] = bullet.content
            elif bullet._replace(created=old.created) != old:
                updated[bullet.id] = bullet.content
        record = Record(
            self.stamp.id,
            self.stamp.at(),
            added=added,
            updated=updated,
            removed={i: rejection.reason for i, rejection in self.rejected.items()},
            source=RULE_FILE + self.export.path,
        )
        subject = f"Take the hand edits of {one_line(self.export.path, 100)}"
        return Change(subject, "", record, self.bullets, self.rejected, notices=tuple(self.notices))


def _key(bullet: Bullet) -> tuple[str, str]:
    return text_key(bullet.content), bullet.section
