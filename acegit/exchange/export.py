"""Write a playbook in another tool's form, or refresh the exports of `playbook.yaml`."""

import re
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from acegit.cache import Cache
from acegit.errors import AcegitError, InputError, UsageError
from acegit.exchange import hand_edits, lists, paper, refresh, skillbook
from acegit.exchange.export_block import (
    Block,
    checksum_of,
    find_block,
    is_edited,
    place_block,
    write_block,
)
from acegit.exchange.hand_edits import EditedFile
from acegit.playbook.change import Change, Stamp
from acegit.playbook.export_settings import Export
from acegit.playbook.render import sections
from acegit.playbook.snapshot import Snapshot
from acegit.store.store import Committed, Store
from acegit.text import short_hash

_WRITERS = {"paper": paper.write, "json": lists.write, "skillbook": skillbook.write}


class Exported(NamedTuple):
    text: str = ""
    commit: str | None = None
    """The commit that refreshed the exports, if one was needed."""


def export(book: Snapshot, form: str) -> str:
    """Return the playbook in this form, with the votes added up. Its templates play no part."""
    if form == "agents":
        return write_block(book, book.entries)
    if form not in _WRITERS:
        raise UsageError(f"--format is one of {', '.join(_WRITERS)} and agents, not {form!r}")
    return _WRITERS[form](sections(book, book.entries), book.bullets)


def run_export(
    store: Store,
    form: str | None,
    output: Path | None,
    rev: str,
    notify: Callable[[str], None],
    *,
    take_edits: bool = False,
    force: bool = False,
    on_commit: Callable[[Committed], None] = lambda _: None,
) -> Exported:
    """Write the playbook in a form, or with no form refresh the exports of `playbook.yaml`.

    Args:
        output: A file to replace, or for `agents` to put the block in. It is not committed.
        on_commit: Called with each commit, also if an error follows.

    Raises:
        AcegitError: A block was edited by hand, and neither `take_edits` nor `force` is set.
    """
    if take_edits and force:
        raise UsageError("give --take-edits or --force, not both")
    if form is None:
        if output or rev != "HEAD" or store.scope:
            raise UsageError("--output, --rev and --scope need --format")
        return Exported(commit=_refresh_all(store, notify, take_edits, force, on_commit))
    if (take_edits or force) and not (form == "agents" and output):
        raise UsageError("with --format, --take-edits and --force need `agents` and --output")
    if take_edits and rev != "HEAD":
        raise UsageError("--take-edits and --rev do not go together")
    if output is None:
        return Exported(export(store.read(rev), form))
    try:
        if form == "agents":
            if not force:
                _settle_edit(store, rev, output, take_edits, notify, on_commit)
            return Exported(_write_block(store, rev, output))
        text = export(store.read(rev), form)
        _write(output, text)
        return Exported(text)
    except OSError as error:
        raise InputError(str(output), None, error.strerror or str(error)) from error


def _settle_edit(
    store: Store,
    rev: str,
    path: Path,
    take_edits: bool,
    notify: Callable[[str], None],
    on_commit: Callable[[Committed], None],
) -> None:
    """If the file's block was edited by hand, take the edit into the bullets, or raise."""
    edited = _edited(store, rev, path, _existing(path))
    if edited is None:
        return
    if not take_edits:
        raise InputError(
            str(path),
            edited.text.count("\n", 0, edited.block.start) + 1,
            "the block was edited by hand, so nothing was written; add --take-edits to "
            "take the edit into the bullets, or --force to discard it",
        )
    for landed in _take(store, [edited], notify):
        on_commit(landed)


def _refresh_all(
    store: Store,
    notify: Callable[[str], None],
    take_edits: bool,
    force: bool,
    on_commit: Callable[[Committed], None],
) -> str | None:
    configured = store.read().settings.exports
    if not configured:
        raise UsageError(
            f"{store.folder}/playbook.yaml has no `exports:`; set one up with "
            "`acegit import AGENTS.md --adopt`, or give --format"
        )
    if take_edits:
        for landed in take_edits_of(store, configured, notify):
            on_commit(landed)
    done = refresh.refresh_exports(store, uncommitted=True, overwrite=take_edits or force)
    if done.commit:
        on_commit(done.committed())
    for warning in done.warnings:
        notify(f"warning: {warning}")
    if done.problems:
        raise AcegitError("\n".join(done.problems))
    return done.commit


def take_edits_of(
    store: Store, files: Collection[Export], notify: Callable[[str], None]
) -> list[Committed]:
    """Take the hand edits in these files' blocks into the bullets, in one commit for each."""
    book = store.read_with_rejections()
    edited = []
    for file in files:
        text = refresh.local_text(store.git, file.path)
        if text is None:
            text = refresh.committed_text(store.git, book.commit, file.path)
        block = find_block(text, book.name, file.path)
        if block and is_edited(block, book):
            written = hand_edits.as_written(store, book, file, text, block)
            edited.append(EditedFile(file, text, block, written))
    return _take(store, edited, notify)


def _take(store: Store, files: list[EditedFile], notify: Callable[[str], None]) -> list[Committed]:
    if not files:
        return []
    notices: dict[str, tuple[str, ...]] = {}

    def plan(file: EditedFile, book: Snapshot, stamp: Stamp) -> Change | None:
        change = hand_edits.take_edits(book, file, stamp)
        notices[file.export.path] = change.notices
        return replace(change, notices=()) if change.bullets else None

    landed = store.write_all([partial(plan, file) for file in files])
    for notice in chain.from_iterable(notices.values()):
        notify(f"note: {notice}")
    return [done for done in landed if done]


def _existing(path: Path) -> str:
    return refresh.file_text(path, str(path)) if path.is_file() else ""


def _write_block(store: Store, rev: str, path: Path) -> str:
    """Put the playbook's block into a file, and return the block."""
    block = export(store.read(rev), "agents")
    _write(path, place_block(block, store.name, _existing(path), str(path)))
    _last_written(store).put(short_hash(str(path.resolve())), block)
    return block


def _write(path: Path, text: str) -> None:
    if path.is_file():
        # CLAUDE.md is often a link to AGENTS.md, and must stay one.
        refresh.replace_file(path.resolve(), text)
    else:
        path.write_bytes(text.encode())


def _last_written(store: Store) -> Cache:
    """Return the cache of the blocks that this clone wrote, which have no checksum."""
    return Cache(store.git.state, f"{store.name}/exports")


def _edited(store: Store, rev: str, path: Path, text: str) -> EditedFile | None:
    """Return the file if its block was edited by hand."""
    block = find_block(text, store.name, str(path))
    if block is None:
        return None
    book = store.read_with_rejections(rev)
    if block.checksum:
        if not is_edited(block, book):
            return None
        file = Export(inside_repository(store, path) or path.name)
        return EditedFile(file, text, block, hand_edits.as_written(store, book, file, text, block))
    last: str | None = _last_written(store).get(short_hash(str(path.resolve())))
    if last and checksum_of(last) == checksum_of(block.text):
        return None
    deleted = (set(_ids(last or "")) - set(_ids(block.text))) & book.bullets.keys()
    books = _writers(store, book, path)
    if deleted or not any(_may_have_written(writer, block, exactly=bool(last)) for writer in books):
        return EditedFile(Export(path.name), text, block, last)
    return None


def _may_have_written(book: Snapshot, block: Block, *, exactly: bool) -> bool:
    """Return whether a block without a checksum is the playbook's, now or at some earlier time."""
    current = export(book, "agents")
    if exactly:
        return checksum_of(current) == checksum_of(block.text)
    ours = _ids(current)
    theirs = _ids(block.text)
    shared = set(ours) & set(theirs)
    same_order = [i for i in ours if i in shared] == [i for i in theirs if i in shared]
    return same_order and not is_edited(block, book)


def _writers(store: Store, book: Snapshot, path: Path) -> list[Snapshot]:
    """Return the snapshots that may have written a block: a text may be in history alone."""
    books = [book, store.read_with_rejections()]
    inside = inside_repository(store, path)
    if inside:
        commit = store.git.try_run("rev-list", "-1", "HEAD", "--", f":(literal){inside}")
        if commit and store.reader.exists(commit):
            books.append(store.reader.inspect(commit)[0])
    return books


def _ids(block: str) -> list[str]:
    return re.findall(r"^- \[([^\s\]]+)\]\s", block, re.MULTILINE)


def inside_repository(store: Store, path: Path) -> str:
    """Return a file's path from the top of the work tree, or "" if it lies outside."""
    root = store.git.root
    if root is None or not path.resolve().is_relative_to(root):
        return ""
    return path.resolve().relative_to(root).as_posix()
