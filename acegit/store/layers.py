"""Find the playbooks that a playbook extends, and those that extend it."""

from acegit.errors import InputError
from acegit.playbook.snapshot import Snapshot
from acegit.store.git.command import Git
from acegit.store.read import ROOT, SETTINGS_FILE, Reader, names_in

DEEPEST = 20


class Bases:
    """Reads the bases of playbooks, and keeps their readers from one commit to the next."""

    def __init__(self, git: Git) -> None:
        self._git = git
        self._readers: dict[str, Reader] = {}

    def of(self, book: Snapshot) -> list[Snapshot]:
        """Return every playbook below `book`, each once and after its own bases.

        Raises:
            InputError: A base is missing or broken, or the playbooks extend each other.
        """
        found: dict[str, Snapshot] = {}
        self._collect(book, [book.name], found)
        return list(found.values())

    def _collect(self, book: Snapshot, path: list[str], found: dict[str, Snapshot]) -> None:
        source = f"{ROOT}/{book.name}/{SETTINGS_FILE}"
        for base in book.settings.extends:
            if base.name in found:
                continue
            if base.name in path:
                cycle = " extends ".join([*path[path.index(base.name) :], base.name])
                raise InputError(source, base.line, f"`extends` makes a cycle: {cycle}")
            if len(path) > DEEPEST:
                raise InputError(source, base.line, f"`extends` goes over {DEEPEST} levels deep")
            reader = self._reader(base.name)
            if not reader.exists(book.commit):
                known = ", ".join(names_in(self._git, book.commit))
                cause = f"it extends {base.name}, but the playbooks here are: {known}"
                raise InputError(source, base.line, cause)
            below = reader.read(book.commit)
            self._collect(below, [*path, base.name], found)
            found[base.name] = below

    def _reader(self, name: str) -> Reader:
        if name not in self._readers:
            self._readers[name] = Reader(self._git, name)
        return self._readers[name]


def dependents(git: Git, name: str, commit: str) -> list[str]:
    """Return the playbooks that extend this one, directly or through others."""
    others = [other for other in names_in(git, commit) if other != name]
    bases = {}
    for other in others:
        bases[other] = {base.name for base in Reader(git, other).settings_at(commit).extends}
    found = [name]
    for reached in found:
        found += [other for other in others if reached in bases[other] and other not in found]
    return sorted(found[1:])
