"""The read path: a git tree in, a snapshot out. It never looks at the work tree."""

from collections.abc import Iterator, Mapping
from functools import cache
from importlib import resources

from acegit.cache import Cache
from acegit.errors import AcegitError, InputError
from acegit.playbook.bullet import Bullet
from acegit.playbook.ledger import Fold, Ledger, Record, Totals
from acegit.playbook.settings import Settings
from acegit.playbook.settings_file import read_tree, settings_from
from acegit.playbook.snapshot import Snapshot
from acegit.playbook.yaml_reader import node_from
from acegit.store import moves
from acegit.store.folders import BULLETS, LEDGER, REJECTED, YAML, Folder, Kind, parse_files
from acegit.store.git import objects
from acegit.store.git.command import Git
from acegit.store.git.objects import Edit, Item
from acegit.store.moves import Move, find_moves
from acegit.store.scope_lessons import (
    REMOVED_FILE,
    SCOPE_NAME_FILE,
    SCOPES,
    Known,
    ScopeLessons,
    scope_trees,
)
from acegit.text import LARGEST_PLAYBOOK_FILE, decode, is_id

ROOT = moves.ROOT
SETTINGS_FILE = moves.SETTINGS_FILE
PARTS = (SETTINGS_FILE, "bullets", "ledger", "rejected", "templates")
LESSON_FOLDERS = ("bullets", "ledger", "rejected")
# A new record is dated after all others, and dates end with this year.
LAST_YEAR = "9999"

_TEMPLATES = Kind("templates", (".j2",), LARGEST_PLAYBOOK_FILE, decode, str, str)
_SETTINGS = Kind("", YAML, LARGEST_PLAYBOOK_FILE, read_tree, tuple, node_from)


@cache
def package_templates() -> Mapping[str, str]:
    """Return the source of each template that comes with acegit, by file name."""
    files = (resources.files("acegit") / "templates").iterdir()
    return {file.name: file.read_text("utf-8") for file in files if file.name.endswith(".j2")}


def names_in(git: Git, tree: str) -> list[str]:
    inside = objects.listing(git, tree, f"{ROOT}/")
    wanted = [f"{path}/{SETTINGS_FILE}" for path in inside if is_id(path.split("/")[1].lower())]
    return [path.split("/")[1] for path in objects.listing(git, tree, *wanted)] if wanted else []


class Reader:
    """Reads one layer without those below it: a playbook, or with a `scope` key one scope of it.

    A scope exists wherever its playbook does, and has that playbook's settings and templates.
    """

    def __init__(self, git: Git, name: str, scope: str = "") -> None:
        self._git = git
        self._name = name
        self._scope = scope
        self._home = f"{ROOT}/{name}"
        self._inside = f"/{SCOPES}/{scope}" if scope else ""
        self.folder = self._home + self._inside
        self.cache = Cache(git.state, name + self._inside)
        self._home_cache = Cache(git.state, name)
        self._known_scopes: Known = {}
        self._bullets = Folder(git, self.cache, BULLETS, self.folder)
        self._ledger = Folder(git, self.cache, LEDGER, self.folder)
        self._rejected = Folder(git, self.cache, REJECTED, self.folder)
        self._templates = Folder(git, self._home_cache, _TEMPLATES, self._home)
        self._settings: dict[Item, Settings] = {}
        self._first_read = True
        self._located = "", self.folder
        self._moves: tuple[str, list[Move]] = "", []

    def read(self, commit: str) -> Snapshot:
        book, problems = self.inspect(commit)
        if problems:
            raise problems[0]
        return book

    def exists(self, commit: str) -> bool:
        return SETTINGS_FILE in self._top(commit)[1]

    def settings_at(self, commit: str) -> Settings:
        """Return the settings alone, or the defaults if they cannot be read."""
        top = self._top(commit)[1]
        return self._read_settings(top[SETTINGS_FILE])[0] if top else Settings()

    def scopes_at(self, commit: str) -> dict[str, str]:
        """Return the tree of each scope of the playbook, by key. Removed scopes are among them."""
        folder = self.folder_at(commit).removesuffix(self._inside)
        return scope_trees(self._git, commit, folder)

    def is_removed(self, commit: str) -> bool:
        return bool(self._scope) and REMOVED_FILE in self._top(commit)[1]

    def is_named(self, commit: str) -> bool:
        return SCOPE_NAME_FILE in self._top(commit)[1]

    def folder_at(self, commit: str) -> str:
        """Return the playbook's folder at a commit, which may be older than a `git mv`."""
        known, folder = self._located
        return folder if commit == known else self._top(commit)[0]

    def moves(self, commit: str) -> list[Move]:
        """Return the playbook's renames, newest first: up to HEAD, if the commit is before one."""
        tip = commit if self.folder_at(commit) == self.folder else self._git.find("HEAD")
        return [Move(move.commit, move.old + self._inside) for move in self._moves_to(tip)]

    def folders(self, commit: str) -> list[str]:
        """Return every folder that the playbook has had, newest first."""
        return [self.folder, *(move.old for move in self.moves(commit))]

    def edits(self, before: str, after: str) -> list[Edit]:
        """Compare two whole commits, as if the playbook had its present folder in both."""
        old = self.folder_at(before)
        new = self.folder_at(after)
        found = objects.edits(self._git, before, after)
        if old == new == self.folder:
            return found
        outside = [edit for edit in found if not edit.path.startswith((f"{old}/", f"{new}/"))]
        inside = self.edits_inside(before, after)
        return outside + [edit._replace(path=f"{self.folder}/{edit.path}") for edit in inside]

    def edits_inside(self, before: str, after: str) -> list[Edit]:
        """Compare the playbook at two commits, by paths inside its folder."""
        old = self.folder_at(before)
        new = self.folder_at(after)
        if old == new or not (self.exists(before) and self.exists(after)):
            folder = new if self.exists(after) else old
            return objects.inside(folder, objects.edits(self._git, before, after, f"{folder}/"))
        return objects.folder_edits(self._git, f"{before}:{old}", f"{after}:{new}")

    def inspect(self, commit: str) -> tuple[Snapshot, list[InputError]]:
        """Return what can be read, and what is wrong with the rest. It also takes a tree."""
        folder, top = self._top(commit)
        if SETTINGS_FILE not in top:
            raise AcegitError(f"there is no playbook {self._name} at {commit[:12]}")
        if self._scope and REMOVED_FILE in top:
            top = {name: item for name, item in top.items() if name not in LESSON_FOLDERS}
        if self._git.partial:
            paths = (f"{folder}/{part}" for part in PARTS)
            objects.fetch_missing(self._git, objects.missing_under(self._git, commit, paths))
        settings, problems = self._read_settings(top[SETTINGS_FILE])
        bullets = self._bullets.at(_tree(top, "bullets"))
        rejected = self._rejected.at(_tree(top, "rejected"))
        templates = self._templates.at(_tree(top, "templates"))
        ledger, broken_records = self._read_ledger(_tree(top, "ledger"))
        for broken in (bullets.problems, rejected.problems, templates.problems, broken_records):
            problems += [broken[name] for name in sorted(broken)]
        scopes: Mapping[str, Snapshot] = {}
        if _tree(top, SCOPES) and not self._scope:
            scopes = ScopeLessons(self._git, self._name, folder, commit, self._known_scopes)
        book = Snapshot(
            self._name,
            commit,
            settings,
            {bullet.id: bullet for bullet in bullets.values.values()},
            ledger,
            {rejection.bullet.id: rejection for rejection in rejected.values.values()},
            {**package_templates(), **templates.values},
            scope=self._scope,
            scopes=scopes,
        )
        return book, problems

    def ledger_files(self, commit: str) -> Mapping[str, list[Record]]:
        return self._ledger.at(_tree(self._top(commit)[1], "ledger")).values

    def impossible_dates(self, commit: str) -> list[InputError]:
        """Return an error for each ledger record that no later one could follow."""
        return [
            InputError(
                f"{self.folder}/ledger/{name}",
                line,
                f"the record is dated in the year {LAST_YEAR}; correct its `time`, and commit that",
            )
            for name, records in self.ledger_files(commit).items()
            for line, record in enumerate(records, 2 if name.startswith("pack-") else 1)
            if record.time >= LAST_YEAR
        ]

    def _top(self, commit: str) -> tuple[str, dict[str, Item]]:
        """Return the playbook's folder and what is directly in it: nothing, if it is not there."""
        for home in self._candidates():
            folder = home + self._inside
            shared = [f"{home}/{SETTINGS_FILE}", f"{home}/templates"] if self._scope else []
            inside = objects.listing(self._git, commit, f"{folder}/", *shared)
            for part in (SETTINGS_FILE, "templates") if self._scope else ():
                inside.pop(f"{folder}/{part}", None)
            if f"{home}/{SETTINGS_FILE}" in inside:
                self._located = commit, folder
                return folder, {path.rpartition("/")[2]: item for path, item in inside.items()}
        return self.folder, {}

    def _candidates(self) -> Iterator[str]:
        yield self._home
        yield from (move.old for move in self._moves_to(self._git.find("HEAD")))

    def _moves_to(self, tip: str | None) -> list[Move]:
        known, found = self._moves
        if tip and tip != known:
            found = find_moves(self._git, self._home_cache, self._home, tip)
            self._moves = tip, found
        return found

    def _read_settings(self, item: Item) -> tuple[Settings, list[InputError]]:
        if item in self._settings:
            return self._settings[item], []
        # The parsed YAML is cached, so that a `render` need not import the parser.
        saved = self._home_cache.get("settings-yaml")
        if saved and Item(*saved[0]) == item:
            self._settings[item] = settings_from(node_from(saved[1]))
            return self._settings[item], []
        found = parse_files(self._git, _SETTINGS, self._home, {SETTINGS_FILE: item})
        if found.problems:
            return Settings(), list(found.problems.values())
        tree = found.values[SETTINGS_FILE]
        try:
            self._settings[item] = settings_from(tree)
        except InputError as error:
            return Settings(), [error]
        self._home_cache.put("settings-yaml", (item, tree))
        return self._settings[item], []

    def _read_ledger(self, tree: str | None) -> tuple[Ledger, Mapping[str, InputError]]:
        def load() -> list[Record]:
            return [record for file in self._ledger.at(tree).values.values() for record in file]

        # A process that only renders can do without the records, which grow without end.
        first_read = self._first_read
        self._first_read = False
        saved = self.cache.get("counts") if first_read else None
        if saved and saved[0] == tree:
            votes = {(i, origin): (helpful, harmful) for i, origin, helpful, harmful in saved[1]}
            folds = tuple(Fold(Bullet(*row), *into) for row, *into in saved[2])
            return Ledger(load, Totals(votes, folds)), {}
        contents = self._ledger.at(tree)
        ledger = Ledger(lambda: [record for file in contents.values.values() for record in file])
        if first_read and tree and not contents.problems:
            rows = [(*key, *counts) for key, counts in ledger.totals.votes.items()]
            self.cache.put("counts", (tree, rows, ledger.totals.folds))
        return ledger, contents.problems


def _tree(top: Mapping[str, Item], name: str) -> str | None:
    return top[name].id if name in top and top[name].mode == objects.TREE else None
