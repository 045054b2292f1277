"""Copy a long run into commits that fit a pull request.

Each lesson keeps its own commit and record, so stock `git revert` works on it. The deltas that
change no bullet share one pack.
"""

import secrets
from collections.abc import Callable, Sequence
from typing import NamedTuple

from acegit.playbook.change import Change
from acegit.playbook.ledger import Record
from acegit.playbook.ledger_file import write_pack
from acegit.store.commit_message import commit_message
from acegit.store.copy_commits import RunCommit, copy_onto, is_copyable
from acegit.store.git import objects, refs
from acegit.store.git.command import Git
from acegit.text import counted

# GitHub rebases 100 commits and shows 300 files. The rest is left for the reviewers' commits.
MOST_COMMITS = 90
MOST_FILES = 280
WAITING = "-waiting"
"""Ends the name of the remote branch that holds a run of which only a part was proposed."""


class PullSize(NamedTuple):
    commits: int
    paths: frozenset[str]

    @property
    def fits(self) -> bool:
        return self.commits <= MOST_COMMITS and len(self.paths) <= MOST_FILES


def size_of(git: Git, target: str, tip: str) -> PullSize:
    """Return the size of a pull request from `tip` into `target`."""
    edits = objects.edits(git, git.merge_base(target, tip), tip)
    commits = int(git.text("rev-list", "--count", tip, f"^{target}"))
    return PullSize(commits, frozenset(edit.path for edit in edits))


def can_condense(git: Git, target: str, tip: str, commits: Sequence[RunCommit]) -> bool:
    """Whether the run is one line of small commits to plain playbook files."""
    if git.text("rev-list", "--merges", "-1", tip, f"^{target}"):
        return False
    for commit in commits:
        if len(commit.edits) >= MOST_FILES or not all(map(is_copyable, commit.edits)):
            return False
    return True


def first_part(commits: Sequence[RunCommit], taken: PullSize) -> list[RunCommit]:
    """Return as many of the first commits as fit into a pull request of this size."""
    count = taken.commits
    paths = set(taken.paths)
    packs: set[str] = set()
    for index, commit in enumerate(commits):
        if _only_votes(commit):
            packs.update(path.rpartition("/")[0] for path in commit.records)
        else:
            count += 1
            paths.update(edit.path for edit in commit.edits)
        if count + len(packs) > MOST_COMMITS or len(paths) + len(packs) > MOST_FILES:
            return list(commits[:index])
    return list(commits)


def condense(
    git: Git, start: str, commits: Sequence[RunCommit], notify: Callable[[str], None]
) -> str:
    """Copy the commits onto `start`, with the votes packed. Return the last, on no branch."""
    lessons = []
    votes: dict[str, list[Record]] = {}
    for commit in commits:
        if not _only_votes(commit):
            lessons.append(commit)
            continue
        for path, records in commit.records.items():
            ledger = path.rpartition("/")[0]
            votes.setdefault(ledger, []).extend(records)
    with refs.write_lock(git):
        tip = copy_onto(git, start, lessons, notify)
        for ledger, records in votes.items():
            tip = _commit_pack(git, tip, ledger, records)
    return tip


def _only_votes(commit: RunCommit) -> bool:
    undoes = any(record.undoes for records in commit.records.values() for record in records)
    return len(commit.records) == len(commit.edits) and not undoes


def _commit_pack(git: Git, parent: str, ledger: str, records: Sequence[Record]) -> str:
    subject = f"Record {counted(len(records), 'delta')}"
    body = "They only vote, or finish a sample. To undo one of them, use `acegit revert`."
    message = commit_message(ledger.split("/")[1], Change(subject, body))
    path = f"{ledger}/pack-{secrets.token_hex(6)}.json"
    return objects.build_chain(git, parent, [(message, {path: write_pack(records)})])[0]
