"""Sections that come from a rule file's headings, and so are part of their rules' meaning."""

from acegit.playbook.snapshot import Snapshot

BELOW = " > "
"""Joins a heading to its parent in a section's name: `Backend > Style`."""
RULE_FILE = "rule file "
"""How the `source` of a record begins if it imported Markdown. The file's name follows."""


def section_key(name: str) -> str:
    """Return what two spellings of one section have in common."""
    return " ".join(name.casefold().replace("_", " ").replace("-", " ").split())


def is_within(section: str, parent: str) -> bool:
    """Return whether `section` is `parent`, or lies below it."""
    return f"{section_key(section)}{BELOW}".startswith(f"{section_key(parent)}{BELOW}")


def imported_rules(book: Snapshot) -> dict[str, str]:
    """Map each bullet that came from a rule file, and its survivor, to that file's name."""
    files = {}
    for record in book.ledger.records:
        if record.source.startswith(RULE_FILE) and not record.sample:
            for bullet_id in record.added:
                files[bullet_id] = record.source.removeprefix(RULE_FILE)
                survivor = book.find(bullet_id)
                if survivor:
                    files.setdefault(survivor.id, files[bullet_id])
    return files
