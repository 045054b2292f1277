"""What an export's file holds: a pure function of the playbook and of the file as it is."""

import json
from pathlib import PurePosixPath
from typing import NamedTuple

from acegit.exchange import export_block
from acegit.exchange.front_matter import read_front_matter, scope_of, split_globs, without_braces
from acegit.playbook.bullet import Entry
from acegit.playbook.export_settings import LONGEST_DESCRIPTION, Export
from acegit.playbook.headings import imported_rules, is_within
from acegit.playbook.select import by_worth, fitting
from acegit.playbook.snapshot import Snapshot
from acegit.playbook.visible import visible
from acegit.text import count_tokens, counted, one_line

_YAML_WORDS = ("true", "false", "yes", "no", "on", "off", "null")
_CODEX_BYTES = 32 * 1024
_ADVISED_LINES = {
    "claude": ("Claude Code", 200),
    "cursor": ("Cursor", 500),
    "skill": ("the Agent Skills specification", 500),
}


class ExportChange(NamedTuple):
    """How an export differs between two snapshots. A reworded bullet is in both lists."""

    path: str
    gains: list[Entry]
    loses: list[Entry]


def export_changes(before: Snapshot, after: Snapshot) -> list[ExportChange]:
    """Return what each export of `after` gains and loses, leaving out those that stay the same."""
    earlier = {export.path: export for export in before.settings.exports}
    changes = []
    for export in after.settings.exports:
        old = _by_wording(before, earlier[export.path]) if export.path in earlier else {}
        new = _by_wording(after, export)
        if old.keys() != new.keys():
            gains = [entry for key, entry in new.items() if key not in old]
            loses = [entry for key, entry in old.items() if key not in new]
            changes.append(ExportChange(export.path, gains, loses))
    return changes


def _by_wording(book: Snapshot, export: Export) -> dict[tuple[str, ...], Entry]:
    return {
        (e.id, e.section, e.content, e.example, book.bullets[e.id].globs): e
        for e in exported(book, export)
    }


def takes(book: Snapshot, export: Export, section: str) -> bool:
    """Return whether a section's bullets belong in the export."""
    if export.sections:
        return any(is_within(section, name) for name in export.sections)
    return not any(takes(book, e, section) for e in book.settings.exports if e.only_here)


def exported(book: Snapshot, export: Export) -> list[Entry]:
    """Return the export's bullets, oldest first. Over its budget, the least useful stay out."""
    entries = _candidates(book, export)
    budget = export.budget
    wanted = {entry.id for entry in entries}
    if budget is None:
        return entries

    def fits(some: list[Entry]) -> bool:
        block = export_block.write_block(book, [e for e in some if e.id in wanted])
        return count_tokens(export_block.with_checksum(block, book.name)) <= budget

    ranked = [entry for entry in by_worth(book) if entry.id in wanted]
    return [entry for entry in fitting(book, ranked, fits) if entry.id in wanted]


def _candidates(book: Snapshot, export: Export) -> list[Entry]:
    taken = {name for name in {e.section for e in book.entries} if takes(book, export, name)}
    # A base that exports to the same file has a block of its own there.
    beside = [b.title for b in book.bases if export.path in {e.path for e in b.settings.exports}]
    entries = [entry for entry in book.entries if entry.section in taken]
    return [entry for entry in entries if book.inherited.get(entry.id) not in beside]


def export_text(book: Snapshot, export: Export, existing: str) -> str:
    """Return the file with a current block, and with the front matter that its tool needs.

    Front matter that is there already belongs to the user, and only gains what it lacks.
    """
    entries = exported(book, export)
    text = _with_front_matter(book, export, entries, existing)
    plain = export_block.write_block(book, entries, _scope(export, text), imported_rules(book))
    old = export_block.find_block(text, book.name, export.path)
    is_current = old and old.checksum == export_block.checksum_of(plain)
    if old and is_current and not export_block.is_edited(old, book):
        return text
    block = export_block.with_checksum(plain, book.name)
    return export_block.place_block(block, book.name, text, export.path)


def folder_globs(path: str) -> str:
    """Return the paths that an AGENTS.md or a CLAUDE.md in a subfolder is for."""
    folder = PurePosixPath(path).parent
    if folder.name == ".claude":
        folder = folder.parent
    return f"{folder}/**" if folder.parts and Export(path).form in ("agents", "claude") else ""


def _scope(export: Export, text: str) -> frozenset[str]:
    return scope_of(read_front_matter(text).globs or folder_globs(export.path))


def _with_front_matter(book: Snapshot, export: Export, entries: list[Entry], text: str) -> str:
    front = read_front_matter(text)
    newline = export_block.newline_of(text)
    if front.end and export.form != "skill":
        return text
    fields = _front_matter(book, export, entries)
    lines = "".join(
        f"{key}: {value}".rstrip() + newline
        for key, value in fields.items()
        if key not in front.fields
    )
    if not lines:
        return text
    if front.end:
        closing = text.rindex("\n", 0, front.end) + 1
        return text[:closing] + lines + text[closing:]
    return f"---{newline}{lines}---{newline * 2}" + text.removeprefix("\ufeff")


def _front_matter(book: Snapshot, export: Export, entries: list[Entry]) -> dict[str, str]:
    topic = ", ".join(export.sections) or book.settings.description or book.name
    said = export.description or f"Rules and lessons on: {topic}. Use for any task on that."
    description = json.dumps(one_line(visible(said), LONGEST_DESCRIPTION), ensure_ascii=False)
    if export.form == "skill":
        name = PurePosixPath(export.path).parent.name
        # Bare, YAML would read some names as a number, a date or a boolean.
        if not name[0].isalpha() or name in _YAML_WORDS:
            name = json.dumps(name)
        return {"name": name, "description": description}
    globs = _shared_globs(book, entries)
    if export.form == "cursor":
        always = "false" if globs else "true"
        listed = ",".join(without_braces(globs))
        return {"description": description, "globs": listed, "alwaysApply": always}
    if export.form == "copilot":
        return {"applyTo": json.dumps(",".join(without_braces(globs)) or "**", ensure_ascii=False)}
    if export.form == "claude-rule" and globs:
        return {"paths": json.dumps(globs, ensure_ascii=False)}
    return {}


def _shared_globs(book: Snapshot, entries: list[Entry]) -> list[str]:
    """Return the globs of all these bullets, or none if one of the bullets is for every path."""
    globs: list[str] = []
    for entry in entries:
        own = split_globs(visible(book.bullets[entry.id].globs))
        if not own:
            return []
        globs += own
    return list(dict.fromkeys(globs))


def export_warnings(book: Snapshot, export: Export, text: str) -> list[str]:
    """Return the reasons why an agent may not see all that it should of this file."""
    entries = exported(book, export)
    size = len(text.encode())
    lines = text.count("\n")
    warnings = []
    if export.form == "agents" and size > _CODEX_BYTES:
        warnings.append(
            f"{export.path} has {size:,} bytes, and Codex reads only the first 32 KiB; "
            "give the export a smaller `budget`, or fewer `sections`"
        )
    adviser, most = _ADVISED_LINES.get(export.form, ("", lines))
    if lines > most:
        warnings.append(f"{export.path} has {lines:,} lines; {adviser} advises at most {most}")
    left_out = len(_candidates(book, export)) - len(entries)
    if left_out:
        cause = f"to hold its budget of {export.budget} tokens"
        warnings.append(f"{export.path} leaves out {counted(left_out, 'bullet')} {cause}")
    present = {entry.section for entry in book.entries}
    warnings += [
        f'{export.path} asks for the section "{name}", which has no bullet'
        for name in export.sections
        if not any(is_within(section, name) for section in present)
    ]
    scope = _scope(export, text)
    beyond = [entry.id for entry in entries if scope_of(book.bullets[entry.id].globs) - scope]
    if scope and beyond:
        warnings.append(
            f"{export.path} is loaded only for {', '.join(sorted(scope))}, but holds "
            f"bullets for other paths: {one_line(', '.join(beyond), 100)}"
        )
    return warnings
