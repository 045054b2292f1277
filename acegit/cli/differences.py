"""A difference between two revisions, for a person and for a program."""

from acegit.cli.common import colour, votes_text
from acegit.playbook.bullet import Entry
from acegit.playbook.diff import Difference
from acegit.text import one_line, printable


def lines(found: Difference, width: int | None = None) -> list[str]:
    """Return the lines to print. With a width, each bullet is cut to one line of that width."""
    shown = []

    def show(sign: str, entry: Entry, shade: str, remark: str = "") -> None:
        words = [colour(f"{sign} [{entry.id}]", shade)]
        if remark:
            words.append(f"({remark})")
        words.append(_text(entry, width))
        shown.append(" ".join(words))

    for entry in found.added:
        show("+", entry, "green")
    for before, after in found.changed:
        if before.content != after.content or before.example != after.example:
            show("~", before, "yellow", "was")
        show("~", after, "yellow", _what_changed(before, after))
    for entry, into in found.folded:
        show("=", entry, "cyan", f"folded into {into}")
    removed = {entry.id for entry in found.removed}
    rejected = {entry.id for entry in found.rejected}
    for entry in found.removed:
        show("-", entry, "red", "rejected" if entry.id in rejected else "")
    for entry in found.rejected:
        if entry.id not in removed:
            show("x", entry, "red", "rejected")
    for entry, helpful, harmful in found.votes:
        shown.append(f"* [{entry.id}] {votes_text(helpful, harmful)}")
    for solved in found.solved:
        text = f"{solved.task} -> {solved.answer}"
        text = one_line(text, width) if width else printable(text).replace("\n", "\n    ")
        shown.append(f"{colour('+ solved:', 'green')} {text}")
    for file in found.files:
        shown.append(f"! {file} changed")
    return shown


def _text(entry: Entry, width: int | None) -> str:
    if width:
        return one_line(entry.content, width)
    text = entry.content
    if entry.example:
        text += f"\nExample: {entry.example}"
    return printable(text).replace("\n", "\n    ")


def _what_changed(before: Entry, after: Entry) -> str:
    remarks = []
    if before.section != after.section:
        remarks.append(f"moved to {one_line(after.section, 80)}")
    if before.pinned != after.pinned:
        remarks.append("pinned" if after.pinned else "unpinned")
    if before.example != after.example:
        remarks.append("example changed")
    return ", ".join(remarks) or "now"


def as_json(found: Difference) -> dict[str, object]:
    return {
        "added": [entry._asdict() for entry in found.added],
        "changed": [{**after._asdict(), "before": was._asdict()} for was, after in found.changed],
        "folded": [{**entry._asdict(), "into": into} for entry, into in found.folded],
        "removed": [entry._asdict() for entry in found.removed],
        "votes": [
            {"id": v.bullet.id, "helpful": v.helpful, "harmful": v.harmful} for v in found.votes
        ],
        "rejected": [entry._asdict() for entry in found.rejected],
        "files": found.files,
        "solved": [{"task": one.task, "answer": one.answer} for one in found.solved],
    }
