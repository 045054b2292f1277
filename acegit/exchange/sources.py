"""The files that `import` was given: found in folders, read, and cleared of secrets."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from acegit.errors import InputError
from acegit.exchange.detect import read_playbook
from acegit.exchange.export_file import folder_globs
from acegit.exchange.reading import FoundBullet, Reading
from acegit.playbook.bullet import DEFAULT_SECTION, Bullet
from acegit.playbook.export_settings import MARKDOWN, Export
from acegit.playbook.headings import BELOW, section_key
from acegit.playbook.settings import PERSONAL_DATA
from acegit.playbook.visible import describe_invisible
from acegit.text import counted, one_line

_MOST_FILES = 1000
_LONGEST_CONDITION = 300
_SUFFIXES = (*MARKDOWN, ".txt", ".json")
_MAIN_FILES = {"AGENTS.md", "CLAUDE.md", "GEMINI.md", "SKILL.md", ".cursorrules"}
_RULE_FORMS = ("cursor", "claude-rule", "copilot")
_TOOL_FOLDERS = {".agents", ".claude", ".codex", ".cursor", ".gemini", ".github"}
_OTHERS_FOLDERS = {"node_modules", "playbooks", "site-packages", "vendor", "venv"}
_NOT_RULES = re.compile(r"(?:readme|license|changelog)\b", re.IGNORECASE)


class Source(NamedTuple):
    name: str
    """As the user knows it, for messages."""
    text: str
    path: str = ""
    """From the top of the repository. Empty for a file that lies outside."""

    @property
    def label(self) -> str:
        """What history calls it. No path of the user's machine goes there."""
        return self.path or Path(self.name).name


def files_in(given: Sequence[Path], notify: Callable[[str], None]) -> list[Path]:
    """Return the files to import, each once, with every folder replaced by the files in it."""
    files: dict[str, Path] = {}
    for path in given:
        for file in _in_folder(path, notify) if path.is_dir() else [path]:
            files.setdefault(os.path.realpath(file), file)
    if len(files) > _MOST_FILES:
        raise InputError(str(given[0]), None, f"over the limit of {_MOST_FILES:,} files at once")
    return list(files.values())


def _in_folder(folder: Path, notify: Callable[[str], None]) -> list[Path]:
    """Return a project's rule files, or all that can be read in any other folder."""
    found = [f for f in _walk(folder) if f.name.lower().endswith(_SUFFIXES) or _is_rule_file(f)]
    is_project = (folder / ".git").exists() or any(file.name in _MAIN_FILES for file in found)
    if is_project:
        chosen = [file for file in found if _is_rule_file(file)]
    else:
        chosen = [file for file in found if not _NOT_RULES.match(file.name)]
    if not chosen:
        raise InputError(str(folder), None, "this folder holds no rule file and no playbook")
    others = [str(file.relative_to(folder)) for file in sorted(set(found) - set(chosen))]
    if others:
        listed = one_line(", ".join(others), 200)
        notify(f"{folder}: skipped {counted(len(others), 'file')} that no agent loads: {listed}")
    return chosen


def _walk(folder: Path) -> Iterator[Path]:
    for here, folders, names in os.walk(folder):
        folders[:] = sorted(
            name
            for name in folders
            if (name in _TOOL_FOLDERS or not name.startswith("."))
            and name not in _OTHERS_FOLDERS
            and not Path(here, name, ".git").exists()
        )
        files = (Path(here, name) for name in sorted(names) if not name.startswith("._"))
        # A link may lead to any file of the user's.
        yield from (file for file in files if file.is_file() and not file.is_symlink())


def _is_rule_file(file: Path) -> bool:
    is_copilots = file.name.endswith("copilot-instructions.md")
    in_rules = Export(file.as_posix()).form in _RULE_FORMS
    return file.name in _MAIN_FILES or is_copilots or (in_rules and file.suffix in MARKDOWN)


def read_source(source: Source, form: str | None, topic: str | None = None) -> Reading:
    """Read a file's bullets. `topic` heads their sections; by default the file's name decides."""
    reading = read_playbook(source.text, source.name, form)
    if reading.is_rule_file:
        topic = topic_of(source.label) if topic is None else topic
        if reading.condition:
            # As a heading, it goes with the rules into every context and every export.
            condition = one_line(reading.condition.replace(BELOW, " "), _LONGEST_CONDITION)
            topic = BELOW.join(filter(None, [topic, f"Only if this applies: {condition}"]))
        globs = folder_globs(source.path) if source.path else ""
        found = [FoundBullet(place, _placed(b, topic, globs)) for place, b in reading.found]
        reading = replace(reading, found=found)
    return without_secrets(reading)


def topic_of(path: str) -> str:
    """Return what a file's name says that its rules are about: a skill, a folder or a rule."""
    file = PurePosixPath(path)
    if Export(path).form == "skill":
        return file.parent.name
    if Export(path).form in _RULE_FORMS:
        return file.name.partition(".")[0]
    return folder_globs(path).removesuffix("/**")


def _placed(bullet: Bullet, topic: str, globs: str) -> Bullet:
    top = section_key(bullet.section.partition(BELOW)[0])
    # A bullet with an id comes from an export, and has its section already.
    if topic and not bullet.id and f" {section_key(topic)} " not in f" {top} ":
        below = "" if bullet.section == DEFAULT_SECTION else BELOW + bullet.section
        bullet = bullet._replace(section=topic + below)
    return bullet._replace(globs=bullet.globs or globs)


def without_secrets(reading: Reading) -> Reading:
    """Redact before any comparison, or a text with a secret would be new every time."""
    from acegit.playbook.redact import Redactor

    # An address in a rule that a person wrote is there on purpose.
    redactor = Redactor(frozenset(PERSONAL_DATA))
    found = []
    notices = list(reading.skipped)
    for place, bullet in reading.found:
        texts = (bullet.content, bullet.example)
        content, example = (text and redactor.text(text) for text in texts)
        found.append(FoundBullet(place, bullet._replace(content=content, example=example)))
        if (content, example) != texts and any(map(redactor.finds, texts)):
            notices.append(f"{place}: a secret was redacted")
        invisible = describe_invisible(*texts)
        if invisible:
            notices.append(f"{place}: removed {invisible}")
    return replace(reading, found=found, skipped=notices)
