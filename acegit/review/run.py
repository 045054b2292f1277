"""The review of a change: what was learned, why, and what it did to the score."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from importlib.resources import files

from acegit.data.sample import Sample
from acegit.errors import AcegitError
from acegit.evaluate.comparison import Scores
from acegit.playbook.redact import Redactor
from acegit.playbook.snapshot import Snapshot
from acegit.refine.preview import preview_merge
from acegit.review.changes import Changes
from acegit.review.meaning import Judged
from acegit.review.page import LONGEST, Review, review
from acegit.store import history
from acegit.store.git.command import Git
from acegit.store.read import ROOT, names_in, package_templates
from acegit.store.store import Store


def compare(git: Git, name: str | None, base: str, head: str) -> list[Changes]:
    """Return the changes to the named playbook, or to each that `head` changes. Never empty."""
    base, head = git.resolve(base), git.resolve(head)
    fork = git.merge_base(base, head)
    paths = changed_paths(git, fork, head)
    names = sorted({*names_in(git, fork), *names_in(git, head)})
    if not names:
        raise AcegitError("neither revision has a playbook; `acegit init NAME` makes one")
    if name and name not in names:
        raise AcegitError(f"there is no playbook {name} to review; there are {', '.join(names)}")
    found = []
    for chosen in [name] if name else changed_playbooks(names, paths) or names:
        store = Store(git, chosen)
        elsewhere = tuple(f"{ROOT}/{other}/" for other in names if other != chosen and not name)
        own = tuple(path for path in paths if not path.startswith(elsewhere))
        ours = _read(store, base)
        theirs = _read(store, head)
        changes = Changes(ours, _read(store, fork), theirs, preview_merge(store, ours, theirs), own)
        found.append(replace(changes, reasons=_reasons(store, changes)))
    return found


def changed_paths(git: Git, old: str, new: str) -> list[str]:
    listed = git.text("diff-tree", "-r", "-z", "--name-only", "--no-renames", old, new)
    return listed.split("\0")[:-1]


def changed_playbooks(names: Iterable[str], paths: Sequence[str]) -> list[str]:
    return [n for n in names if any(path.startswith(f"{ROOT}/{n}/") for path in paths)]


def write_review(
    changes: Changes,
    scores: Scores | None,
    samples: Sequence[Sample],
    judged: Judged | None = None,
    *,
    sharing: int = 1,
) -> Review:
    """Write one playbook's review. `sharing` is the number that must fit on one page."""
    template = files("acegit").joinpath("assets", "review.md.j2").read_text(encoding="utf-8")
    redact = Redactor.of(changes.base.settings).text
    return review(
        changes,
        scores,
        samples,
        judged,
        template=template,
        redact=redact,
        longest=LONGEST // sharing,
    )


def _reasons(store: Store, changes: Changes) -> dict[str, str]:
    """Return the root cause, or else the first paragraph, of each commit that rewrote a bullet."""
    if not (deltas := [record.id for record in changes.records if record.updated]):
        return {}
    commits = history.delta_commits(store, changes.after.commit, deltas, changes.before.commit)
    reasons = {}
    for delta, commit in commits.items():
        cause = re.search(r"(?m)^(?:Root cause|Curator): (.*)", commit.reasoning)
        reasons[delta] = cause[1] if cause else commit.reasoning.partition("\n\n")[0]
    return reasons


def _read(store: Store, commit: str) -> Snapshot:
    if store.reader.exists(commit):
        return store.read_with_rejections(commit)
    return Snapshot(store.name, commit, templates=package_templates())
