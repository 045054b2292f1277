"""Bring bullets in from other tools' files."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from acegit.errors import InputError, UsageError
from acegit.exchange import adopt as adoption
from acegit.exchange import refresh
from acegit.exchange.detect import LARGEST, READERS
from acegit.exchange.export import inside_repository, take_edits_of
from acegit.exchange.export_block import find_block, is_edited
from acegit.exchange.export_file import exported
from acegit.exchange.new_bullets import plan_import
from acegit.exchange.reading import Reading
from acegit.exchange.sources import Source, files_in, read_source
from acegit.files import read_text
from acegit.playbook.change import Change, Stamp
from acegit.playbook.export_settings import Export
from acegit.playbook.snapshot import Snapshot
from acegit.store.read import SETTINGS_FILE
from acegit.store.store import Committed, Plan, Store


def load_sources(
    store: Store, given: Sequence[Path], base: Path, notify: Callable[[str], None]
) -> list[Source]:
    """Read these files, and the rule files in these folders. Messages name them from `base`."""
    sources = []
    for file in files_in(given, lambda notice: notify(f"note: {notice}")):
        name = file.relative_to(base) if file.is_relative_to(base) else file
        sources.append(Source(str(name), read_text(file, LARGEST), inside_repository(store, file)))
    return sources


def import_paths(
    store: Store,
    paths: Sequence[str | os.PathLike[str]],
    form: str | None,
    notify: Callable[[str], None],
    *,
    adopt: bool = False,
) -> tuple[str | None, tuple[str, ...], tuple[str, ...]]:
    """Import files and folders. Return the last commit, the new bullets' ids and the notices."""
    notices: list[str] = []

    def tell(notice: str) -> None:
        notices.append(notice.removeprefix("note: "))
        notify(notice)

    sources = load_sources(store, [Path(path) for path in paths], Path(), tell)
    last = None
    added: list[str] = []
    for commit, change in import_sources(store, sources, form, tell, adopt=adopt):
        last = commit
        if change.record:
            added += change.record.added
    return last, tuple(added), tuple(notices)


def import_sources(
    store: Store,
    sources: Sequence[Source],
    form: str | None,
    notify: Callable[[str], None],
    *,
    adopt: bool = False,
) -> list[Committed]:
    """Commit each file's new bullets, all or none, and name everything that is left out.

    With `adopt`, each file also becomes an export, and its rules move into its block.
    """
    if form is not None and form not in READERS:
        raise UsageError(f"--format is one of {', '.join(READERS)}, not {form!r}")
    if adopt and form not in (None, "markdown"):
        raise UsageError("--adopt takes only Markdown files")
    book = store.read_with_rejections()
    if adopt:
        return _adopt(store, book, sources, notify)
    files = [_FileImport(source, _to_import(book, source, form)) for source in sources]
    landed = _commit(store, files, notify)
    if landed:
        refresh.keep_current(store, notify)
    return landed


@dataclass
class _FileImport:
    source: Source
    reading: Reading
    ids: dict[str, str] = field(default_factory=dict)
    """Each place in the file, to its bullet. `plan` sets it, and `notices`."""
    notices: tuple[str, ...] = ()

    def plan(self, book: Snapshot, stamp: Stamp) -> Change | None:
        change, self.ids = plan_import(book, self.reading, self.source.label, stamp)
        self.notices = change.notices
        return replace(change, notices=()) if change.bullets else None


def _commit(
    store: Store, files: list[_FileImport], notify: Callable[[str], None], *then: Plan
) -> list[Committed]:
    plans = [file.plan for file in files]
    landed = store.write_all([*plans, *then])
    for file in files:
        for notice in (*file.reading.skipped, *file.notices):
            notify(f"note: {file.source.name}, {notice}")
    return [done for done in landed if done]


def _adopt(
    store: Store, book: Snapshot, sources: Sequence[Source], notify: Callable[[str], None]
) -> list[Committed]:
    configured = {export.path: export for export in book.settings.exports}
    files = [_FileImport(source, _to_adopt(store, book, source)) for source in sources]

    def add_exports(tip: Snapshot, _: Stamp) -> Change | None:
        new = []
        for file in files:
            has_rules = file.ids or not adoption.topic_to_adopt(file.source)
            if has_rules and file.source.path not in configured:
                new.append(adoption.export_for(tip, file.source, file.ids.values()))
        return _with_exports(store, new) if new else None

    with_blocks = [configured.get(source.path, Export(source.path)) for source in sources]
    landed = take_edits_of(store, with_blocks, notify)
    landed += _commit(store, files, notify, add_exports)
    return landed + _move_rules_into_blocks(store, files, notify)


def _to_import(book: Snapshot, source: Source, form: str | None) -> Reading:
    """Read a file. Of one of the playbook's own exports, the block is left out."""
    if all(export.path != source.path for export in book.settings.exports):
        return read_source(source, form)
    outside = source._replace(text=adoption.without_blocks(source.text, book.name))
    reading = read_source(outside, form)
    block = find_block(source.text, book.name, source.name)
    if block and is_edited(block, book):
        line = source.text.count("\n", 0, block.start) + 1
        reading.skip(f"line {line}", "the block, whose edit `acegit export --take-edits` takes")
    if reading.found:
        advice = "rules outside of the block stay there too; --adopt moves them into it"
        reading.skipped.append(f"{reading.found[0].place}: {advice}")
    return reading


def _to_adopt(store: Store, book: Snapshot, source: Source) -> Reading:
    """Read a file's rules outside of any block, and fail now if it could not be rewritten."""
    adoption.require_adoptable(source)
    refresh.require_rewritable(store.git, book.commit, source.path)
    find_block(source.text, book.name, source.name)
    outside = source._replace(text=adoption.without_blocks(source.text))
    reading = read_source(outside, None, adoption.topic_to_adopt(source))
    if not reading.is_rule_file:
        raise InputError(source.name, None, "it is no rule file; import it without --adopt")
    return reading


def _with_exports(store: Store, new: list[Export]) -> Change:
    path = f"{store.folder}/{SETTINGS_FILE}"
    settings = adoption.with_exports(store.git.run("cat-file", "blob", f"HEAD:{path}"), new, path)
    subject = f"Export to {', '.join(export.path for export in new)}"
    return Change(subject, files={SETTINGS_FILE: settings})


def _move_rules_into_blocks(
    store: Store, files: list[_FileImport], notify: Callable[[str], None]
) -> list[Committed]:
    book = store.read()
    configured = {export.path: export for export in book.settings.exports}
    texts = {}
    for file in files:
        source = file.source
        if source.path not in configured:
            notify(f"note: {source.name} holds no rule of its own, and stays as it is")
            continue
        shown = {entry.id for entry in exported(book, configured[source.path])}
        text = refresh.local_text(store.git, source.path) or ""
        if text.removeprefix("\ufeff").splitlines() != source.text.splitlines():
            raise InputError(source.name, None, "it changed during the import; run it again")
        texts[source.path] = adoption.without_rules(text, file.reading, file.ids, shown)
    done = refresh.refresh_exports(store, texts=texts)
    for warning in (*done.warnings, *done.problems):
        notify(f"warning: {warning}")
    return [done.committed()] if done.commit else []
