"""`exports:` in `playbook.yaml`: the agents' files that are derived from a playbook."""

import re
from pathlib import PurePosixPath
from typing import Literal, NamedTuple

from acegit.playbook.yaml_reader import Node
from acegit.text import one_line

MARKDOWN = (".md", ".mdc", ".markdown")
LONGEST_DESCRIPTION = 1024
_MOST_EXPORTS = 200
_LONGEST_PATH = 250
# Agent Skills: the name in the front matter must be the folder's.
_SKILL_NAME = re.compile(r"(?=.{1,64}$)[a-z0-9]+(?:-[a-z0-9]+)*")
# Windows ignores a final dot or space, and has short names such as GIT~1.
_OTHER_SPELLING = re.compile(r'[\\:*?"<>|]|[. ]$|~\d')

Form = Literal["agents", "claude", "claude-rule", "copilot", "cursor", "skill", "markdown"]


class Export(NamedTuple):
    path: str
    """From the top of the repository."""
    sections: tuple[str, ...] = ()
    """With their subsections. Empty means all that no `only_here` export takes."""
    budget: int | None = None
    description: str = ""
    """For the front matter of a new skill or Cursor rule."""
    only_here: bool = False

    @property
    def form(self) -> Form:
        """The tool that reads the file, which its name shows."""
        path = PurePosixPath(self.path)
        if path.name == "SKILL.md":
            return "skill"
        if path.suffix.lower() == ".mdc":
            return "cursor"
        if path.name.endswith(".instructions.md"):
            return "copilot"
        if "/.claude/rules/" in f"/{self.path}":
            return "claude-rule"
        if path.name in ("AGENTS.md", "AGENTS.override.md"):
            return "agents"
        return "claude" if path.name in ("CLAUDE.md", "CLAUDE.local.md") else "markdown"


def read_exports(node: Node) -> tuple[Export, ...]:
    exports: dict[str, Export] = {}
    for item in node.items():
        export = _export(item)
        if export.path.casefold() in exports:
            raise item.error(f"{export.path} is exported twice")
        if len(exports) == _MOST_EXPORTS:
            raise item.error(f"there are more than the limit of {_MOST_EXPORTS} exports")
        exports[export.path.casefold()] = export
    return tuple(exports.values())


def reason_not_to_export(path: str) -> str | None:
    """Return why an export may not have this path, or None if it may."""
    parts = path.split("/")
    if path.startswith(("/", "~")) or ".." in parts:
        return "it must lie inside the repository, and be named from its top"
    if len(path) > _LONGEST_PATH:
        return f"its path is longer than {_LONGEST_PATH} characters"
    if not path.isprintable() or any(not p or _OTHER_SPELLING.search(p) for p in parts):
        return "its path must be plain names with `/` between them"
    if parts[0].casefold() == "playbooks" or ".git" in map(str.casefold, parts):
        return "it may not lie in .git or playbooks/"
    if not path.lower().endswith(MARKDOWN):
        return "it must be a Markdown file (.md or .mdc)"
    if parts[-1] == "SKILL.md" and not (parts[1:] and _SKILL_NAME.fullmatch(parts[-2])):
        return "a skill's folder needs a name of up to 64 lower-case letters, digits and hyphens"
    return None


def _export(node: Node) -> Export:
    fields = {"path": node} if isinstance(node.value, str) else node.fields(Export._fields)
    if "path" not in fields:
        raise node.error("an export needs a `path`")
    path = fields["path"].text().removeprefix("./")
    if reason := reason_not_to_export(path):
        raise fields["path"].error(f'"{one_line(path, 80)}" cannot be an export: {reason}')
    export = Export(path)
    if "sections" in fields:
        names = [_spaced(name) for name in fields["sections"].items() if name.value]
        export = export._replace(sections=tuple(names))
    if "budget" in fields:
        export = export._replace(budget=fields["budget"].whole(1))
    if "description" in fields:
        export = export._replace(description=_spaced(fields["description"]))
    if "only_here" in fields:
        export = export._replace(only_here=fields["only_here"].flag())
    if len(export.description) > LONGEST_DESCRIPTION:
        cause = f"`description` is longer than {LONGEST_DESCRIPTION:,} characters"
        raise fields["description"].error(cause)
    if export.only_here and not export.sections:
        raise fields["only_here"].error("`only_here` needs `sections`")
    return export


def _spaced(node: Node) -> str:
    return " ".join(node.text().split())
