"""Decide which bullets of another tool's file are new, and build the change that adds them."""

from typing import NamedTuple

from acegit.exchange.export_block import texts_in
from acegit.exchange.front_matter import scope_of
from acegit.exchange.reading import Reading
from acegit.playbook.apply import text_key
from acegit.playbook.bullet import DEFAULT_SECTION, Bullet, new_id
from acegit.playbook.change import Change, Stamp
from acegit.playbook.headings import BELOW, RULE_FILE, imported_rules, section_key
from acegit.playbook.ledger import Record
from acegit.playbook.snapshot import Snapshot
from acegit.text import counted, is_new_id, one_line


class _Identity(NamedTuple):
    """What two bullets of one file share if one repeats the other."""

    text: str
    section: str
    scope: frozenset[str]


class Import(NamedTuple):
    change: Change
    """It has no bullets if all are known. Its notices name each one that is left out."""
    ids: dict[str, str]
    """Each place in the file, to the bullet that says it: new, or in the playbook already."""


class _Holder(NamedTuple):
    """A bullet that has or had some text."""

    id: str
    reason: str
    """Why that text stays out."""
    rejected: bool = False


def plan_import(book: Snapshot, reading: Reading, source: str, stamp: Stamp) -> Import:
    """Return the change that adds a file's new bullets.

    Equal texts with ids of their own all come in, each with its counts; refine folds them. In a
    rule file, a text that is repeated under another heading is another rule.
    """
    holders, taken = _holders(book)
    known = _known(book, reading, holders, source)
    reserved = taken | {found.bullet.id.lower() for found in reading.found}
    bullets: dict[str, Bullet] = {}
    ids: dict[str, str] = {}
    renamed: dict[str, str] = {}
    earlier: dict[tuple[_Identity, str], str] = {}
    notices = []
    for place, bullet in reading.found:
        key = _identity(bullet, reading)
        given = bullet.id.lower()
        skipped = f'{place}: skipped "{one_line(bullet.content, 60)}"'
        if key in known:
            notices.append(f"{skipped}: {known[key].reason}")
            survivor = book.find(known[key].id)
            if survivor and not known[key].rejected:
                ids[place] = survivor.id
            continue
        first = earlier.get((key, given))
        if first:
            notices.append(f"{skipped}: it repeats {first}")
            ids[place] = ids[first]
            continue
        section = one_line(bullet.section, 1000 if reading.is_rule_file else 80) or DEFAULT_SECTION
        chosen = given
        if not is_new_id(given) or given in taken or given in bullets:
            chosen = new_id(section.rpartition(BELOW)[2], f"{stamp.id}:{len(bullets)}", reserved)
            reserved.add(chosen)
            if given:
                cause = "belongs to another text" if is_new_id(given) else "cannot name a file"
                notices.append(f"{place}: the id {one_line(given, 60)} {cause}; it is now {chosen}")
        ids[place] = chosen
        renamed.setdefault(bullet.id, chosen)
        earlier[key, given] = earlier[key, ""] = place
        bullets[chosen] = bullet._replace(
            id=chosen, section=section, created=stamp.at(len(bullets)), origin=stamp.id
        )
    prefix = RULE_FILE if reading.is_rule_file else ""
    record = Record(
        stamp.id,
        stamp.at(),
        added={i: bullet.content for i, bullet in bullets.items()},
        apart=tuple((renamed[a], renamed[b]) for a, b in reading.apart if {a, b} <= renamed.keys()),
        source=prefix + one_line(source, 180),
    )
    subject = f"Import {counted(len(bullets), 'bullet')} from {one_line(source, 60)}"
    return Import(Change(subject, "", record, bullets, notices=tuple(notices)), ids)


def _identity(bullet: Bullet, reading: Reading) -> _Identity:
    section = section_key(bullet.section) if reading.is_rule_file else ""
    return _Identity(text_key(bullet.content), section, scope_of(bullet.globs))


def _known(
    book: Snapshot, reading: Reading, holders: dict[str, list[_Holder]], source: str
) -> dict[_Identity, _Holder]:
    """Map the identity of each bullet that stays out to the bullet that has or had it."""
    by_text: dict[str, dict[_Identity, Bullet]] = {}
    for _, bullet in reading.found:
        key = _identity(bullet, reading)
        if key.text in holders:
            by_text.setdefault(key.text, {}).setdefault(key, bullet)
    files = imported_rules(book)
    known: dict[_Identity, _Holder] = {}
    for text, rules in by_text.items():
        if reading.is_rule_file:
            known |= _paired(book, rules, holders[text], files, source)
        else:
            known |= dict.fromkeys(rules, holders[text][0])
    return known


def _paired(
    book: Snapshot,
    rules: dict[_Identity, Bullet],
    holders: list[_Holder],
    files: dict[str, str],
    source: str,
) -> dict[_Identity, _Holder]:
    """Pair the rules that have one text with the bullets that have or had it, each at most once.

    Args:
        files: For each bullet from a rule file, that file's name.
    """
    free = {holder.id: holder for holder in reversed(holders)}
    by_place = {}
    for bullet in filter(None, map(book.bullets.get, free)):
        by_place[section_key(bullet.section), scope_of(bullet.globs)] = bullet.id
    paired = {}
    for key, rule in rules.items():
        same = rule.id if rule.id in free else by_place.get((key.section, key.scope), "")
        if same in free:
            paired[key] = free.pop(same)
    moved_or_gone = [
        h for h in free.values() if files.get(h.id) == source or h.id not in book.bullets
    ]
    rejected = [holder for holder in holders if holder.rejected]
    for key, rule in rules.items():
        if key in paired:
            continue
        # The first release stored a rule under its last heading alone, and without its globs.
        last_heading = section_key(rule.section.rpartition(BELOW)[2])
        older = by_place.get((last_heading, frozenset()), "")
        if older in free and older not in files:
            paired[key] = free.pop(older)
        elif moved_or_gone:
            paired[key] = moved_or_gone.pop()
        elif rejected:
            paired[key] = rejected[0]
    return paired


def _holders(book: Snapshot) -> tuple[dict[str, list[_Holder]], set[str]]:
    """Map each text that the playbook has or had to its bullets; and return every id ever used."""
    holders: dict[str, list[_Holder]] = {}
    taken = set(book.ledger.dropped)

    def note(text: str, holder: _Holder) -> None:
        holders.setdefault(text_key(text), []).append(holder)
        taken.add(holder.id)

    for bullet in book.bullets.values():
        note(bullet.content, _Holder(bullet.id, f"{bullet.id} already says that"))
    for i, rejection in book.rejected.items():
        reason = f"it was rejected as {i} (`acegit restore {i}` brings it back)"
        note(rejection.bullet.content, _Holder(i, reason, rejected=i not in book.bullets))
    for record in reversed(book.ledger.records):
        for i, text in texts_in(record):
            reason = f"it was removed as {i} (`acegit restore {i}` brings it back)"
            survivor = book.find(i)
            if survivor:
                reason = f"it lives on as {survivor.id}"
            note(text, _Holder(i, reason))
    return holders, taken
