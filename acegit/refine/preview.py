"""What a merge would give. It builds the real merge's commits, in a folder that is thrown away."""

import os
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from acegit.playbook.change import Change
from acegit.playbook.snapshot import Snapshot
from acegit.refine.merge_commit import Merge, MergeCommits, own_part
from acegit.refine.rules import refine, refine_by_votes
from acegit.store.git.command import Git
from acegit.store.store import Store, new_stamp


class MergePreview(NamedTuple):
    merged: Snapshot
    """The playbook after the merge, before its refine."""
    served: Snapshot
    """The playbook after the merge and its refine."""
    removed: Mapping[str, str]
    """By id, why that refine removes a bullet."""
    awaiting_cut: Mapping[str, str]
    """The same for the bullets that only a reviewed cut to the budget would remove."""
    conflicts: tuple[str, ...]
    """The files for which the merge would be refused. The branch's version is taken."""


def preview_merge(store: Store, ours: Snapshot, theirs: Snapshot) -> MergePreview:
    """Return what `acegit merge` would make of two commits. The repository is not changed."""
    if not store.reader.exists(theirs.commit):
        return MergePreview(theirs, theirs, {}, {}, ())
    with TemporaryDirectory(prefix="acegit-") as folder:
        scratch = Store(_scratch_git(store.git, Path(folder)), store.name)
        commits, conflicts = _build(scratch, ours.commit, theirs.commit)
        merged = scratch.read_with_rejections(commits.unrefined)
        served = scratch.read_with_rejections(commits.commit)
        cut = refine(served, new_stamp(served.ledger.latest))
        return MergePreview(merged, served, _removed(commits.refine), _removed(cut), conflicts)


def _build(store: Store, tip: str, source: str) -> tuple[MergeCommits, tuple[str, ...]]:
    if not store.reader.exists(tip):
        # A new playbook has nothing to be merged with.
        refined = store.build(refine_by_votes, source)
        if refined:
            return MergeCommits(refined.commit, source, refined.change), ()
        return MergeCommits(source, source, None), ()
    own, _ = own_part(store, source, tip)
    merge = Merge(store, source[:12], own, tip)
    commits = merge.build(refuse_conflicts=False)
    return commits or MergeCommits(tip, tip, None), tuple(merge.conflicts)


def _removed(change: Change | None) -> Mapping[str, str]:
    return change.record.removed if change and change.record else {}


def _scratch_git(git: Git, folder: Path) -> Git:
    """Return the same repository, with new objects and caches going to `folder`, unsigned."""
    alternates = folder / "objects" / "info" / "alternates"
    alternates.parent.mkdir(parents=True)
    alternates.write_bytes(os.fsencode(git.common_dir / "objects"))
    # This is how `git -c` hands settings to the commands that it starts.
    settings = os.environ.get("GIT_CONFIG_PARAMETERS", "") + " 'commit.gpgSign=false'"
    scratch = git.environment(
        GIT_OBJECT_DIRECTORY=str(folder / "objects"), GIT_CONFIG_PARAMETERS=settings.strip()
    )
    scratch.state = folder / "state"
    return scratch
