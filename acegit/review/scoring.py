"""Score a change against its base, without letting it grade itself."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from acegit.data.sample import Sample
from acegit.errors import AcegitError, ModelError
from acegit.evaluate.comparison import Paired, Scores
from acegit.evaluate.harness import HarnessOptions
from acegit.evaluate.leakage import leaked_rows
from acegit.evaluate.run import Evaluation, Outcome
from acegit.evaluate.user_code import name_of
from acegit.playbook.render import CONTEXT, render
from acegit.playbook.snapshot import Snapshot
from acegit.review.changes import Changes
from acegit.store.git import objects
from acegit.store.git.command import Git
from acegit.store.read import package_templates


def score(
    changes: Changes,
    samples: Sequence[Sample],
    evaluate: Callable[[Snapshot, Sequence[Sample], str], Evaluation],
    tolerance: float,
) -> Scores:
    """Compare the base's tip with the playbook after the merge and its refine."""
    now, then = sides_to_score(changes.base, changes.merge.served)
    leaked = leaked_rows(samples, [now, then])
    samples = [sample for row, sample in enumerate(samples) if row not in leaked]
    if not samples:
        return Scores((), leaked=len(leaked))
    try:
        before = evaluate(now, samples, "before")
        after = evaluate(then, samples, "after") if before.n else before
    except ModelError as error:
        # The bullets are still worth a review, and the pull request worth opening.
        return Scores((), (str(error),) * len(samples))
    pairs, failures = [], []
    for old, new in zip(before.by_task, after.by_task, strict=True):
        if pair := paired(old, new):
            pairs.append(pair)
        else:
            failures.append(old[0].error or "no score")
    return Scores(tuple(pairs), tuple(failures), tolerance, before.trials, len(leaked))


def sides_to_score(base: Snapshot, served: Snapshot) -> tuple[Snapshot, Snapshot]:
    """Return what is served now and what will be, both with the base's prompts.

    The change supplies the context and nothing else that reaches a model.
    """
    prompts = dict(base.templates)
    if (new_context := served.templates[CONTEXT]) != base.templates[CONTEXT]:
        # A Generator's prompt that prints the bullets itself would hide the new context.
        for name, packaged in package_templates().items():
            if name.startswith("generator") and "context" not in prompts[name]:
                prompts[name] = packaged
    settings = served.settings
    if not settings.description or settings.description not in render(served):
        settings = replace(settings, description=base.settings.description)
    after = replace(served, settings=settings, templates={**prompts, CONTEXT: new_context})
    return replace(base, templates=prompts), after


def paired(old: Sequence[Outcome], new: Sequence[Outcome]) -> Paired | None:
    """Pair one task's trials, or return None if the base scored none of them.

    Each failure that the change has beyond the base's scores 0.
    """
    before, after = ([o.score for o in side if o.score is not None] for side in (old, new))
    if not before:
        return None
    caused = max(0, len(before) - len(after))
    after += [0.0] * caused
    error = next(o.error or "no score" for o in new if o.score is None) if caused else ""
    # Show the trials that differ most, in the direction in which the task moved.
    first, second = (max, min) if fmean(after) < fmean(before) else (min, max)
    return Paired(
        old[0].sample,
        fmean(before),
        fmean(after),
        _answer(first, old),
        _answer(second, new),
        error,
        tuple(before),
        tuple(after),
    )


def _answer(pick: Callable[..., Outcome], trials: Sequence[Outcome]) -> str:
    scored = [outcome for outcome in trials if outcome.score is not None]
    if not scored:
        return "(the call failed)"
    outcome = pick(scored, key=lambda o: o.score)
    return "(the agent crashed)" if outcome.crashed else outcome.answer or ""


def require_base_graders(
    git: Git, changes: Changes, roles: HarnessOptions, folder: Path, data: Sequence[str]
) -> None:
    """Refuse if the data, the judge or the agent on disk is the change's version of it."""
    files = {os.path.realpath(f) for f in _named_files(git, changes, roles, folder, data)}
    used = {file: git.text("hash-object", "--", file) for file in files if Path(file).is_file()}
    for path, _, theirs in objects.edits(git, changes.before.commit, changes.after.commit):
        if not theirs or path.startswith(changes.lesson_folders):
            continue
        # By content too: the change may be checked out in another work tree, or be a copy.
        here = used.get(os.path.realpath(git.root / path)) if git.root else None
        if blob := here or (theirs.id if theirs.id in used.values() else None):
            in_base = objects.listing(git, changes.base.commit, path).get(path)
            if not in_base or in_base.id != blob:
                raise AcegitError(
                    f"the change edits {path}, which would then grade it; "
                    "check out the base and review from there"
                )


def _named_files(
    git: Git, changes: Changes, roles: HarnessOptions, folder: Path, data: Sequence[str]
) -> Iterator[Path]:
    commands = f"{roles.judge_command or ''} {roles.agent_command or ''}"
    words = re.sub("[\"']", "", commands).split()
    for name in (*data, *words, roles.rubric or ""):
        if len(os.fsencode(name)) < 256 or name in data:  # A rubric may be the text itself.
            yield folder / (Path(name).expanduser() if name.startswith("~/") else name)
    for name in data:
        yield from (folder / Path(name).expanduser()).rglob("*")
    functions = [(folder, name_of(f)) for f in (roles.scorer, roles.judge, roles.agent) if f]
    for home, function in (*functions, (git.root or folder, changes.base.settings.scorer)):
        module = function.rpartition(":")[0]
        yield from (home / module, home / f"{module.replace('.', '/')}.py")
