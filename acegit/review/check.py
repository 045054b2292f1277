"""Name everything that is wrong with a playbook, not just the first thing."""

import os
import shutil
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from acegit.errors import AcegitError, InputError
from acegit.exchange.refresh import check_exports
from acegit.playbook.folds import lost_survivors
from acegit.playbook.redact import Redactor
from acegit.playbook.render import render, template_path
from acegit.playbook.settings import PERSONAL_DATA
from acegit.playbook.snapshot import Snapshot
from acegit.playbook.templates import compile_template
from acegit.playbook.visible import invisible_in_playbook
from acegit.store.folders import BULLETS
from acegit.store.git import objects
from acegit.store.git.command import Git
from acegit.store.layers import Bases
from acegit.store.read import PARTS, ROOT, SETTINGS_FILE, Reader, names_in
from acegit.store.scope_lessons import SCOPES
from acegit.text import count_tokens, is_id, is_new_id


@dataclass
class Findings:
    bullets: dict[str, int] = field(default_factory=dict)
    """How many each playbook that was checked has."""
    errors: list[InputError] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def tree_to_check(git: Git, *, staged: bool) -> str:
    """The index as a tree, or the work tree as one. The user's own index is only read."""
    if git.root is None:
        return git.resolve("HEAD")
    # During `git commit -a` or `git commit PATH`, a hook is handed another index.
    index = Path(os.environ.get("GIT_INDEX_FILE") or git.git_dir / "index").absolute()
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "index")
        if index.exists():
            shutil.copy2(index, copy)
        scratch = git.environment(GIT_INDEX_FILE=str(copy))
        if not staged and (git.root / ROOT).is_dir():
            # Data may be large, and is none of our business.
            paths = [
                str(p) for part in (*PARTS, SCOPES) for p in (git.root / ROOT).glob(f"*/{part}")
            ]
            if paths:
                scratch.run("-c", "core.splitIndex=false", "add", "--all", "--", *paths)
            # An export may have been edited by hand. Git fails if it tracks no Markdown file.
            scratch.try_run("-c", "core.splitIndex=false", "add", "--update", "--", "*.md*")
        return scratch.text("-c", "core.splitIndex=false", "write-tree")


def check(git: Git, tree: str, only: str | None) -> Findings:
    names = names_in(git, tree)
    if only and only not in names:
        raise AcegitError(f"there is no playbook {only}; there are: {', '.join(names) or 'none'}")
    findings = Findings(errors=[] if only else _without_settings(git, tree, names))
    for name in [only] if only else names:
        reader = Reader(git, name)
        book, problems = reader.inspect(tree)
        findings.bullets[name] = len(book.bullets)
        broken = [*problems, *reader.impossible_dates(tree), *_broken_templates(book)]
        try:
            served = book.on_top_of(Bases(git).of(book))
        except InputError as error:
            broken.append(error)
        findings.errors += broken
        findings.errors += _broken_scopes(git, reader, book)
        inside = objects.listing(git, tree, f"{reader.folder}/bullets/")
        findings.warnings += [
            f"{path} is not read: a bullet's file ends in .yaml"
            for path in inside
            if not BULLETS.claims(file := path.rpartition("/")[2]) and not file.startswith(".")
        ]
        if not broken:
            findings.warnings += _warnings(served, reader.folder) + check_exports(git, tree, served)
    # A broken base is found again through each playbook that extends it.
    findings.errors = list({str(error): error for error in findings.errors}.values())
    return findings


def _broken_scopes(git: Git, reader: Reader, book: Snapshot) -> list[InputError]:
    errors = []
    for key in book.scopes:
        try:
            book.scopes[key]
        except InputError:
            errors += Reader(git, book.name, key).inspect(book.commit)[1]
    folders = objects.listing(git, book.commit, f"{reader.folder}/{SCOPES}/")
    others = [f"{path}/bullets" for path in folders if path.rpartition("/")[2] not in book.scopes]
    cause = "it is in no scope's folder, so it is not read; `acegit add --scope NAME` makes one"
    for path in objects.listing(git, book.commit, *others) if others else ():
        errors.append(InputError(path, None, cause))
    return errors


def _without_settings(git: Git, tree: str, names: list[str]) -> list[InputError]:
    """Other tools keep things under `playbooks/` too, so only a folder with bullets counts."""
    others = [f for f in objects.listing(git, tree, f"{ROOT}/") if f.split("/")[1] not in names]
    found = objects.listing(git, tree, *(f"{f}/bullets" for f in others)) if others else {}
    cause = f"it has bullets, but no {SETTINGS_FILE} or not a plain ASCII name, so it is not read"
    return [InputError(path.removesuffix("/bullets"), None, cause) for path in found]


def _broken_templates(book: Snapshot) -> list[InputError]:
    problems = {}
    for name, source in book.templates.items():
        try:
            compile_template(template_path(book, name), source)
        except InputError as error:
            problems[error.source] = error
    try:
        render(book)
    except InputError as error:
        problems[error.source] = error
    return list(problems.values())


def _warnings(served: Snapshot, folder: str) -> list[str]:
    book = served.own
    ledger = book.ledger
    known = {*book.bullets, *book.rejected, *ledger.dropped, *ledger.expected}
    orphans = sorted({bullet_id for bullet_id, _ in ledger.totals.votes} - known)
    if served.bases:
        orphans = []  # Votes for a bullet that a base has since removed are no fault.
    warnings = [
        f"{folder}/ledger: orphan votes for {bullet_id}, which is gone; they count for nothing"
        for bullet_id in orphans
    ]
    warnings += [
        f"{folder}: {fold.bullet.id} was folded into {fold.into}, and that survivor is lost; "
        "`acegit refine` restores it"
        for fold in lost_survivors(book)
    ]
    size, budget = count_tokens(render(book)), book.settings.budget
    if budget is not None and size > budget:
        warnings.append(
            f"{folder}: {size} tokens, over the budget of {budget}; run `acegit refine`"
        )
    # What acegit wrote has been through the redactor; what a person wrote has not.
    redactor = Redactor(frozenset(PERSONAL_DATA))
    warnings += [
        f"{folder}/bullets/{bullet.id}.yaml seems to hold a secret"
        for bullet in book.bullets.values()
        if ledger.expected.get(bullet.id) != bullet.content and redactor.finds(bullet.content)
    ]
    warnings += [
        f"{folder}/{file} holds {found}, which no model gets"
        for file, found in invisible_in_playbook(book.bullets.values(), book.templates).items()
    ]
    warnings += [
        f"{folder}: Windows cannot check out a file or folder named {name}; rename it"
        for name in (book.name, *book.bullets)
        if not is_new_id(name) and is_id(name)
    ]
    return warnings
