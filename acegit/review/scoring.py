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

_LONGEST_FILE_NAME = 255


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
        if before.n == 0:
            return Scores((), tuple(_first_error(trials) for trials in before.by_task))
        after = evaluate(then, samples, "after")
    except ModelError as error:
        # The bullets are still worth a review, and the pull request worth opening.
        return Scores((), (str(error),) * len(samples))
    pairs = []
    failures = []
    for old, new in zip(before.by_task, after.by_task, strict=True):
        pair = paired(old, new)
        if pair:
            pairs.append(pair)
        else:
            failures.append(_first_error(old))
    return Scores(tuple(pairs), tuple(failures), tolerance, before.trials, len(leaked))


def sides_to_score(base: Snapshot, served: Snapshot) -> tuple[Snapshot, Snapshot]:
    """Return what is served now and what will be, both with the base's prompts.

    The change supplies the context and nothing else that reaches a model.
    """
    prompts = dict(base.templates)
    new_context = served.templates[CONTEXT]
    if new_context != base.templates[CONTEXT]:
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
    before = [outcome.score for outcome in old if outcome.score is not None]
    after = [outcome.score for outcome in new if outcome.score is not None]
    if not before:
        return None
    error = ""
    if len(after) < len(before):
        error = _first_error(new)
        after += [0.0] * (len(before) - len(after))
    # Show the trials that differ most, in the direction in which the task moved.
    fell = fmean(after) < fmean(before)
    return Paired(
        old[0].sample,
        fmean(before),
        fmean(after),
        _answer(old, best=fell),
        _answer(new, best=not fell),
        error,
        tuple(before),
        tuple(after),
    )


def _first_error(trials: Sequence[Outcome]) -> str:
    return next((outcome.error for outcome in trials if outcome.error), "no score")


def _answer(trials: Sequence[Outcome], *, best: bool) -> str:
    """Return the answer of the best trial, or of the worst."""
    scored = [outcome for outcome in trials if outcome.score is not None]
    if not scored:
        return "(the call failed)"
    shown = sorted(scored, key=lambda outcome: outcome.score or 0, reverse=best)[0]
    if shown.crashed:
        return "(the agent crashed)"
    return shown.answer or ""


def require_base_graders(
    git: Git, changes: Changes, roles: HarnessOptions, folder: Path, data: Sequence[str]
) -> None:
    """Refuse if the data, the judge or the agent on disk is the change's version of it."""
    blobs = {}
    for file in _named_files(git, changes, roles, folder, data):
        real = os.path.realpath(file)
        if Path(real).is_file():
            blobs[real] = git.text("hash-object", "--", real)
    for path, _, theirs in objects.edits(git, changes.before.commit, changes.after.commit):
        if not theirs or path.startswith(changes.lesson_folders):
            continue
        used = blobs.get(os.path.realpath(git.root / path)) if git.root else None
        if used is None and theirs.id in blobs.values():
            # The change is checked out in another work tree, or the file was copied.
            used = theirs.id
        if used is None:
            continue
        in_base = objects.listing(git, changes.base.commit, path).get(path)
        if not in_base or in_base.id != used:
            raise AcegitError(
                f"the change edits {path}, which would then grade it; "
                "check out the base and review from there"
            )


def _named_files(
    git: Git, changes: Changes, roles: HarnessOptions, folder: Path, data: Sequence[str]
) -> Iterator[Path]:
    """Yield every path that the options may name. Not all of them exist."""
    for name in data:
        path = folder / Path(name).expanduser()
        yield path
        yield from path.rglob("*")
    commands = f"{roles.judge_command or ''} {roles.agent_command or ''}"
    for word in (*re.sub("[\"']", "", commands).split(), roles.rubric or ""):
        if len(os.fsencode(word)) > _LONGEST_FILE_NAME:
            continue  # A rubric may be the text itself.
        yield Path(word).expanduser() if word.startswith("~/") else folder / word
    for function in (roles.scorer, roles.judge, roles.agent):
        if function:
            yield from _module_files(folder, name_of(function))
    settings = changes.base.settings
    for written in (settings.scorer, settings.judge, settings.agent):
        yield from _module_files(git.root or folder, written)


def _module_files(folder: Path, function: str) -> list[Path]:
    """Return where `file.py:function` or `package.module:function` may be defined."""
    module = function.rpartition(":")[0]
    return [folder / module, folder / f"{module.replace('.', '/')}.py"]
