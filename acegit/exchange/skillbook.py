"""ace-framework's skillbooks. Every schema is read; schema 2 is written."""

import json
import re
from collections.abc import Mapping

from acegit.errors import InputError
from acegit.exchange.reading import Fields, Reading, Sections, extras
from acegit.playbook.bullet import DEFAULT_SECTION, Bullet

_NO_PLACE_FOR = ("keywords", "occurrences", "sources", "evidence", "neutral", "neutral_count")


def read(book: dict[str, object], source: str) -> Reading:
    # Its first releases called them bullets.
    skills = book.get("skills", book.get("bullets"))
    if not isinstance(skills, dict | list):
        raise InputError(
            source, None, "this JSON is neither a skillbook (it has no `skills`) nor a list"
        )
    if str(book.get("schema_version") or 1) not in ("1", "2", "1.0", "2.0"):
        raise InputError(source, None, "only skillbooks up to `schema_version` 2 can be read")
    reading = Reading()
    lost: set[str] = set()
    if isinstance(skills, list):
        skills = dict(enumerate(skills, 1))
    for key, skill in skills.items():
        place = f"skill {str(key)[:100]}"
        if isinstance(skill, str):
            skill = {"content": skill}
        fields = Fields(skill, source, place)
        content = fields.text("content", "insight", "issue")
        if not fields.flag("active", True) or fields.text("status").lower() not in ("", "active"):
            reading.skip(place, "an inactive skill", content)
            continue
        section = fields.text("acegit_section", "section") or DEFAULT_SECTION
        why = fields.text("justification", "issue")
        bullet = Bullet(
            fields.text("id") or (key if isinstance(key, str) else ""),
            content,
            section,
            "" if why in (content, section) else why,
            helpful=fields.count("helpful", "helpful_count"),
            harmful=fields.count("harmful", "harmful_count"),
            example=fields.text("acegit_example"),
            globs=fields.text("acegit_globs"),
        )
        reading.take(place, bullet)
        lost.update(name for name in _NO_PLACE_FOR if skill.get(name))
    if lost:
        reading.skip("skills", f"fields that a bullet has no place for ({', '.join(sorted(lost))})")
    decisions = book.get("similarity_decisions")
    if not isinstance(decisions, dict):
        return reading
    for pair, decided in decisions.items():
        if isinstance(decided, dict) and decided.get("decision") == "KEEP":
            a, _, b = pair.partition(",")
            reading.apart.append((a, b))
    return reading


def write(sections: Sections, bullets: Mapping[str, Bullet]) -> str:
    skills = {}
    by_kind: dict[str, list[str]] = {}
    for name, entries in sections:
        # Schema 2 has only these two sections, and shows a skill under no other.
        kind = "harness" if name == "harness" else "context"
        for entry in entries:
            bullet = bullets[entry.id]
            by_kind.setdefault(kind, []).append(entry.id)
            skills[entry.id] = {
                "id": entry.id,
                "section": kind,
                "acegit_section": name,
                "keywords": [name],
                "issue": bullet.why or name,
                "insight": entry.content,
                "active": True,
                "helpful_count": entry.helpful,
                "harmful_count": entry.harmful,
                **extras(entry, bullet, "acegit_"),
            }
    # It numbers new skills from here, and would overwrite one whose number came up again.
    numbers = re.findall(r"-(\d+)$", "\n".join(skills), re.MULTILINE)
    book = {
        "schema_version": "2",
        "skills": skills,
        "sections": by_kind,
        "next_id": max(map(int, numbers), default=0),
        "similarity_decisions": {},
    }
    return json.dumps(book, ensure_ascii=False, indent=2) + "\n"
