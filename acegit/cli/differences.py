"""A difference between two revisions, for a person and for a program."""

from acegit.cli.common import colour, votes_text
from acegit.playbook.bullet import Entry
from acegit.playbook.diff import Difference
from acegit.text import one_line, printable


def lines(found: Difference, width: int | None = None) -> list[str]:
    """With a width, one line to a bullet; without, its whole text."""

    def line(sign: str, entry: Entry, shade: str, remark: str = "") -> str:
        example = f"\nExample: {entry.example}" if entry.example else ""
        whole = printable(entry.content + example).replace("\n", "\n    ")
        text = one_line(entry.content, width) if width else whole
        return f"{colour(f'{sign} [{entry.id}]', shade)} {remark and f'({remark}) '}{text}"

    shown = [line("+", entry, "green") for entry in found.added]
    for before, after in found.changed:
        reworded = (before.content, before.example) != (after.content, after.example)
        remarks = [f"moved to {one_line(after.section, 80)}"] * (before.section != after.section)
        remarks += ["pinned" if after.pinned else "unpinned"] * (before.pinned != after.pinned)
        remarks += ["example changed"] * (before.example != after.example)
        shown += [line("~", before, "yellow", "was")] * reworded
        shown.append(line("~", after, "yellow", ", ".join(remarks) or "now"))
    shown += [line("=", entry, "cyan", f"folded into {into}") for entry, into in found.folded]
    removed = {entry.id for entry in found.removed}
    rejected = {entry.id for entry in found.rejected}
    shown += [line("-", e, "red", "rejected" * (e.id in rejected)) for e in found.removed]
    shown += [line("x", e, "red", "rejected") for e in found.rejected if e.id not in removed]
    shown += [f"* [{entry.id}] {votes_text(*moved)}" for entry, *moved in found.votes]
    return shown + [f"! {file} changed" for file in found.files]


def as_json(found: Difference) -> dict[str, object]:
    return {
        "added": [entry_json(entry) for entry in found.added],
        "changed": [
            {**entry_json(after), "before": entry_json(was)} for was, after in found.changed
        ],
        "folded": [{**entry_json(entry), "into": into} for entry, into in found.folded],
        "removed": [entry_json(entry) for entry in found.removed],
        "votes": [
            {"id": v.bullet.id, "helpful": v.helpful, "harmful": v.harmful} for v in found.votes
        ],
        "rejected": [entry_json(entry) for entry in found.rejected],
        "files": found.files,
    }


def entry_json(entry: Entry) -> dict[str, object]:
    return entry._asdict()
