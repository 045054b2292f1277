"""Plain lists: a JSON array of strings or of bullets, or a lesson on each line."""

import json
from collections.abc import Mapping

from acegit.errors import InputError
from acegit.exchange.markdown import refuse_conflict
from acegit.exchange.reading import Fields, Reading, Sections, extras
from acegit.playbook.bullet import DEFAULT_SECTION, Bullet


def read_lines(text: str, source: str) -> Reading:
    reading = Reading()
    lines = text.split("\n")
    refuse_conflict(lines, source)
    for number, line in enumerate(lines, 1):
        if line.strip():
            reading.take(f"line {number}", Bullet("", line))
    return reading


def read_array(items: list[object], source: str) -> Reading:
    reading = Reading()
    for number, item in enumerate(items, 1):
        place = f"item {number}"
        fields = Fields({"content": item or ""} if _is_text(item) else item, source, place)
        if not fields.has("content"):
            raise InputError(source, None, f"{place} has no `content`")
        bullet = Bullet(
            fields.text("id"),
            fields.text("content"),
            fields.text("section") or DEFAULT_SECTION,
            fields.text("why"),
            helpful=fields.count("helpful"),
            harmful=fields.count("harmful"),
            pinned=fields.flag("pinned", False),
            example=fields.text_if_any("example"),
            globs=fields.text_if_any("globs"),
        )
        reading.take(place, bullet)
    return reading


def write(sections: Sections, bullets: Mapping[str, Bullet]) -> str:
    items = []
    for _, entries in sections:
        for entry in entries:
            bullet = bullets[entry.id]
            item = entry._asdict()
            # `extras` writes the example, if there is one.
            del item["example"]
            items.append({**item, "why": bullet.why, **extras(entry, bullet)})
    return json.dumps(items, ensure_ascii=False, indent=2) + "\n"


def _is_text(item: object) -> bool:
    return item is None or isinstance(item, str)
