"""Create a playbook, and the repository if there is none."""

from importlib import resources
from pathlib import Path

from acegit.errors import AcegitError
from acegit.playbook.change import Change
from acegit.playbook.render import CONTEXT
from acegit.playbook.settings_file import starter_settings
from acegit.store.commit_message import commit_message
from acegit.store.git import objects, refs
from acegit.store.git.command import Git, NoRepository
from acegit.store.read import SETTINGS_FILE, package_templates
from acegit.store.store import Store
from acegit.text import is_id, is_new_id

_ATTRIBUTES = b"# Reviews fold the ledger away.\nledger/** linguist-generated=true\n"


def examples() -> dict[str, Path]:
    """Return the folder of each example playbook, by name."""
    package = Path(str(resources.files("acegit")))
    # A wheel carries `playbooks/` inside the package; a checkout has it beside the package.
    folder = package / "examples"
    if not folder.is_dir():
        folder = package.parent / "playbooks"
    return {file.parent.name: file.parent for file in sorted(folder.glob(f"*/{SETTINGS_FILE}"))}


def init(directory: Path, name: str, example: str | None = None, description: str = "") -> Store:
    if not is_id(name):
        raise AcegitError(
            f"{name!r} cannot name a playbook; use lower-case ASCII letters, digits, `-` and `_`"
        )
    if not is_new_id(name):
        raise AcegitError(f"{name!r} cannot name a playbook: Windows could not check it out")
    files = {
        SETTINGS_FILE: starter_settings(description),
        # Committed, so that an upgrade of acegit does not change a deployed prompt.
        f"templates/{CONTEXT}": package_templates()[CONTEXT].encode(),
        ".gitattributes": _ATTRIBUTES,
    } | (_example_files(example) if example else {})
    try:
        git = Git.open(directory)
    except NoRepository:
        git = Git.create(directory)
    store = Store(git, name)
    subject = f"Create the playbook {name}" + (f" from the example {example}" if example else "")

    def build(tip: str | None) -> str:
        if tip and objects.listing(git, tip, store.folder):
            raise AcegitError(f"{store.folder} already exists")
        tree = objects.build_tree(git, tip, {f"{store.folder}/{p}": d for p, d in files.items()})
        message = commit_message(name, Change(subject))
        return objects.build_commit(git, tree, [tip] if tip else [], message)

    refs.advance(git, None, build)
    return store


def scratch_playbook(folder: Path, example: str) -> tuple[Store, str]:
    """Put an example into a repository of its own. Return it, and its first commit."""
    if not folder.exists() or not any(folder.iterdir()):
        Git.create(folder)
    git = Git.open(folder) if (folder / ".git").exists() else None
    if git and not git.find("HEAD"):
        init(folder, example, example)
    first = git.text("rev-list", "--max-parents=0", "HEAD").split()[-1] if git else ""
    if git is None or not Store(git, example).reader.exists(first):
        raise AcegitError(f"{folder} holds other things; name a new or empty folder")
    return Store(git, example), first


def _example_files(example: str) -> dict[str, bytes]:
    known = examples()
    folder = known.get(example.replace("_", "-"))
    if folder is None:
        raise AcegitError(f"there is no example {example!r}; choose from {', '.join(known)}")
    return {
        file.relative_to(folder).as_posix(): file.read_bytes()
        for file in folder.rglob("*")
        if file.is_file() and "__pycache__" not in file.parts
    }
