"""What a merge would give. It builds the real merge's commits, in a folder that is thrown away."""

import os
from collections import ChainMap
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple, cast

from acegit.playbook.change import Change
from acegit.playbook.snapshot import Snapshot
from acegit.refine.merge_commit import Merge, MergeCommits, own_part
from acegit.refine.rules import refine, refine_by_votes
from acegit.store.git.command import Git
from acegit.store.scopes import changed_scopes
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
    scopes: "Mapping[str, MergePreview]"
    """The same for each scope that the merge changes, by key."""


def preview_merge(store: Store, ours: Snapshot, theirs: Snapshot) -> MergePreview:
    """Return what `acegit merge` would make of two commits. The repository is not changed.

    The playbook stands on its bases as they will be once the whole branch is merged.
    """
    fork = store.git.merge_base(ours.commit, theirs.commit)
    if store.reader.exists(fork) and not store.reader.exists(theirs.commit):
        return MergePreview(theirs, theirs, {}, {}, (), {})
    with TemporaryDirectory(prefix="acegit-") as folder:
        scratch = Store(_scratch_git(store.git, Path(folder)), store.name)
        bases = list(dict.fromkeys(base.name for base in (*ours.bases, *theirs.bases)))
        commits, conflicts = _build(scratch, ours.commit, theirs.commit, bases)
        scopes = {}
        for scope in changed_scopes(scratch, ours.commit, commits.commit):
            scopes[scope.key] = _preview(scope, commits, conflicts)
        shared = _preview(scratch, commits, conflicts)

    changed = {key: preview.served.own for key, preview in scopes.items()}
    # The scratch objects are gone, so scopes are read from the real commits.
    lessons = ChainMap(changed, cast(dict[str, Snapshot], ours.scopes))
    real_bases = {base.name: base.scopes for base in (*ours.bases, *theirs.bases)}
    below = [replace(base, scopes=real_bases.get(base.name, {})) for base in shared.served.bases]
    served = replace(shared.served, scopes=lessons, bases=tuple(below))
    return shared._replace(served=served, scopes=scopes)


def _preview(store: Store, commits: MergeCommits, conflicts: tuple[str, ...]) -> MergePreview:
    merged = store.read_with_rejections(commits.unrefined)
    served = store.read_with_rejections(commits.commit)
    cut = refine(served, new_stamp(served.ledger.latest))
    removed = _removed(commits.refines.get(store.key))
    return MergePreview(merged, served, removed, _removed(cut), conflicts, {})


def _build(
    store: Store, tip: str, source: str, bases: Sequence[str]
) -> tuple[MergeCommits, tuple[str, ...]]:
    if not store.reader.exists(tip):
        # A new playbook has nothing to be merged with.
        refined = store.build(refine_by_votes, source)
        if refined:
            return MergeCommits(refined.commit, source, {"": refined.change}), ()
        return MergeCommits(source, source, {}), ()
    own, _ = own_part(store, source, tip, bases)
    merge = Merge(store, source[:12], own, tip)
    commits = merge.build(refuse_conflicts=False)
    return commits or MergeCommits(tip, tip, {}), tuple(merge.conflicts)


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
