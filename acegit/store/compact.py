"""Pack old ledger records into one file. They keep their ids, so each still counts once."""

from acegit.playbook.change import Change, Stamp
from acegit.playbook.ledger import Record
from acegit.playbook.ledger_file import write_pack
from acegit.playbook.snapshot import Snapshot
from acegit.store.store import Committed, Store


def compact(store: Store, keep: int) -> Committed | None:
    """Pack all but the newest `keep` records, which stock `git revert` can then still undo."""

    def plan(book: Snapshot, stamp: Stamp) -> Change | None:
        files = store.reader.ledger_files(book.commit)
        # Packs are never rewritten, so two branches that both compact do not conflict.
        loose = [name for name, records in files.items() if name == _file_name(records)]
        loose.sort(key=lambda name: (files[name][0].time, name))
        old = loose[: max(0, len(loose) - keep)]
        if len(old) < 2:
            return None
        written: dict[str, bytes | None] = {f"ledger/{name}": None for name in old}
        written[f"ledger/pack-{stamp.id}.json"] = write_pack(files[name][0] for name in old)
        body = "No count changes. From now on, undo these deltas with `acegit revert`."
        return Change(f"Pack {len(old)} ledger records", body, files=written)

    return store.write(plan)


def _file_name(records: list[Record]) -> str | None:
    return f"{records[0].id}.json" if len(records) == 1 else None
