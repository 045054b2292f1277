"""Follow a playbook through `git mv`: which folder it had at each commit."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from acegit.cache import Cache
from acegit.store.git import objects
from acegit.store.git.command import Git

ROOT = "playbooks"
SETTINGS_FILE = "playbook.yaml"
_NAMED_BY_ID = ("bullets/", "ledger/", "rejected/")


class Move(NamedTuple):
    commit: str
    old: str
    """The playbook's folder before that commit."""


def find_moves(git: Git, cache: Cache, folder: str, tip: str) -> list[Move]:
    """Return the renames that led to `folder` at the commit `tip`, newest first."""
    saved = None if git.shallow else cache.get("moves")
    settings = f"{folder}/{SETTINGS_FILE}"
    if saved and saved[0] == tip:
        return [Move(*row) for row in saved[1]]
    if saved and git.try_run("rev-list", "-1", f"{tip}...{saved[0]}", "--", settings) == "":
        moves = [Move(*row) for row in saved[1]]
    else:
        moves = []
        start = tip
        while move := _last_move(git, folder, start):
            moves.append(move)
            folder = move.old
            start = f"{move.commit}^"
    if not git.shallow:
        cache.put("moves", (tip, moves))
    return moves


def _last_move(git: Git, folder: str, tip: str) -> Move | None:
    settings = f"{folder}/{SETTINGS_FILE}"
    touching = git.text("rev-list", "--topo-order", tip, "--", settings).split()
    listed = objects.commit_edits(git, touching, settings)
    created = next((commit for commit, edits in listed if not edits[0].before), None)
    if created is None:
        return None
    new: dict[str, object] = {}
    gone: dict[str, dict[str, object]] = {}
    for path, before, after in objects.commit_edits(git, [created], f"{ROOT}/")[0][1]:
        name, _, inside = path.removeprefix(f"{ROOT}/").partition("/")
        if inside == SETTINGS_FILE or inside.startswith(_NAMED_BY_ID):
            if f"{ROOT}/{name}" == folder:
                new[inside] = after
            elif not after:
                gone.setdefault(f"{ROOT}/{name}", {})[inside] = before
    # Ids are random, so shared names show the same playbook. An empty one has only its settings.
    same = [
        (len(files.keys() & new.keys()), files == new, old)
        for old, files in gone.items()
        if SETTINGS_FILE in files and (files == new or len(files.keys() & new.keys()) > 1)
    ]
    return Move(created, max(same)[2]) if same else None


def folder_by_commit(
    git: Git, folder: str, moves: Sequence[Move], span: Sequence[str]
) -> Callable[[str], str]:
    """Return a function that gives the playbook's folder at any ancestor of the span's tips.

    It goes by descent, because another playbook may have had either name at another time.
    """
    tips = [commit for commit in span if not commit.startswith("^")]
    later = [
        {move.commit, *git.text("rev-list", "--ancestry-path", *tips, f"^{move.commit}").split()}
        for move in moves
    ]
    names = [folder, *(move.old for move in moves)]
    return lambda commit: names[next((n for n, ids in enumerate(later) if commit in ids), -1)]
