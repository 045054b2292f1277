"""What a reviewer should look at twice. Each flag is a line of Markdown; none fails a review."""

from collections.abc import Iterator, Sequence
from dataclasses import fields
from typing import NamedTuple

from acegit.data.sample import Sample
from acegit.playbook.bullet import Bullet
from acegit.playbook.headings import imported_rules
from acegit.playbook.opposites import are_opposite
from acegit.playbook.rewrite import same_words
from acegit.playbook.settings import Settings
from acegit.playbook.similarity import near_pairs
from acegit.playbook.visible import invisible_in_playbook
from acegit.refine.fold_guards import reason_to_keep_place
from acegit.review.changes import Changes
from acegit.review.copies import copies
from acegit.review.markdown import code, inline
from acegit.review.meaning import BulletPair, PairFindings
from acegit.store.read import ROOT
from acegit.text import counted

_GROWTH = 0.25
_LEAST_GROWTH = 200
_MOST_NAMED = 5
_QUOTED = 120
_SETTING_KEYS = {"harm": "the rule for harmful bullets", "allow": "redact"}


class Flag(NamedTuple):
    text: str
    lesson: str = ""
    """The id of the bullet that it is about, if there is one."""


def flags(
    changes: Changes,
    tokens_before: int,
    tokens_after: int,
    samples: Sequence[Sample],
    findings: PairFindings,
) -> list[Flag]:
    """Return the flags, the gravest first, because a long list is cut from its end."""
    return [
        *map(Flag, _invisible(changes)),
        *map(Flag, _files(changes)),
        *map(Flag, _size(changes, tokens_before, tokens_after)),
        *map(Flag, _protected(changes)),
        *_overturned(changes),
        *map(Flag, _scopes(changes, samples)),
        *_contradictions(changes, findings),
        *_like_rejected(changes, findings),
        *_copied(changes, samples),
        *_removed_by_refine(changes),
        *_near_duplicates(changes, findings),
    ]


def _invisible(changes: Changes) -> Iterator[str]:
    bullets = changes.added + [new for _, new in changes.edited]
    templates = dict(changes.after.templates.items() - changes.before.templates.items())
    found = sorted(invisible_in_playbook(bullets, templates))
    if found:
        yield (
            f"**Invisible characters** in {_some(found)}. acegit leaves them out of the context; "
            "`acegit check` names them."
        )


def _files(changes: Changes) -> Iterator[str]:
    """Flag conflicts, and every changed file that is no lesson."""
    if changes.merge.conflicts:
        yield (
            f"**Also changed on the base:** {_some(changes.merge.conflicts)}. `acegit merge` will "
            "refuse the conflict. This review takes the change's version."
        )
    settings_file = f"{changes.folder}playbook.yaml"
    if settings_file in changes.paths:
        yield (
            f"**Settings changed** in `playbook.yaml`: {_changed_settings(changes)}. "
            "Scores use the base's models and scorer."
        )
    templates = []
    others = []
    covered = (*changes.lesson_folders, *(f"{ROOT}/{name}/" for name in changes.changed_bases))
    for path in changes.paths:
        if path.startswith(f"{changes.folder}templates/"):
            templates.append(path.removeprefix(changes.folder))
        elif path != settings_file and not path.startswith(covered):
            others.append(path)
    if templates:
        names = _some(templates)
        yield f"**Templates changed:** {names}. Read the diff: only `context.j2` is scored."
    if others:
        yield f"**Other files changed**, which this review does not cover: {_some(others)}."


def _changed_settings(changes: Changes) -> str:
    old, new = changes.before.settings, changes.after.settings
    names = []
    for setting in fields(Settings):
        if getattr(old, setting.name) != getattr(new, setting.name):
            names.append(_SETTING_KEYS.get(setting.name) or code(setting.name))
    return ", ".join(names) or "no value"


def _size(changes: Changes, before: int, after: int) -> Iterator[str]:
    merge = changes.merge
    if before and not after:
        yield "**Empty context:** after the merge, the playbook adds nothing to a prompt."
    if merge.awaiting_cut:
        cut = list(merge.awaiting_cut)
        yield (
            f"**Over budget:** to hold {merge.served.settings.budget:,} tokens, refine will "
            f"propose to drop {len(cut):,} of {counted(len(merge.served.own.bullets), 'bullet')}: "
            f"{_some(cut)}."
        )
    elif after - before >= max(_LEAST_GROWTH, _GROWTH * before):
        yield f"**Growth:** each prompt gets about {after - before:,} tokens longer."


def _protected(changes: Changes) -> Iterator[str]:
    """Flag changes to what should not change: pinned bullets, records and rejections."""
    touched = [old for old, _ in (*changes.edited, *changes.removed, *changes.folded)]
    pinned = [bullet.id for bullet in touched if bullet.pinned]
    if pinned:
        yield f"**Pinned, yet changed or removed:** {_some(pinned)}."
    old, new = changes.before.ledger.stored, changes.after.ledger.stored
    edited = [delta for delta in new if delta in old and old[delta] != new[delta]]
    if edited:
        yield f"**Ledger edited:** {_some(edited)}. A record is never meant to change."
    lifted = [i for i in changes.before.rejected if i not in changes.after.rejected]
    if lifted:
        yield f"**No longer rejected:** {_some(lifted)}."


def _overturned(changes: Changes) -> Iterator[Flag]:
    for old, new in changes.edited:
        votes = changes.before.votes(old)
        if votes.helpful > votes.harmful and not same_words(old.content, new.content):
            support = counted(votes.helpful, "helpful vote")
            yield Flag(f"**Replaces a text with {support}:** {_quote(old)}", new.id)


def _scopes(changes: Changes, samples: Sequence[Sample]) -> Iterator[str]:
    left_out = changes.changed_scopes - len(changes.scopes)
    if left_out:
        yield (
            f"**Not shown:** the lessons of {counted(left_out, 'more scope')}. Read them in the "
            "diff, or one by one with `acegit merge -i`."
        )
    if changes.changed_scopes and samples and not any(sample.scope for sample in samples):
        yield "**No row has a scope**, so no scope's lessons are scored. Give `--scope-column`."


def _opposed(changes: Changes, findings: PairFindings) -> list[BulletPair]:
    """Return the contradictions that a model found, and the plain ones between two layers."""
    pairs = list(findings.contradictions)
    served = changes.merge.merged
    if served.inherited:
        bullets = changes.bullets
        for new, other in _alike(changes, {i: bullet.content for i, bullet in bullets.items()}):
            across = served.inherited.get(new) != served.inherited.get(other)
            if across and are_opposite(bullets[new].content, bullets[other].content):
                pairs.append(BulletPair(bullets[new], bullets[other]))
    return list({frozenset((pair.new.id, pair.other.id)): pair for pair in pairs}.values())


def _contradictions(changes: Changes, findings: PairFindings) -> Iterator[Flag]:
    owners = changes.merge.merged.inherited
    for new, other in sorted(_opposed(changes, findings), key=lambda pair: not pair.other.pinned):
        what = "a pinned bullet" if other.pinned else "a bullet"
        if other.id in owners:
            what += f" of {inline(owners[other.id])}"
        yield Flag(f"**May contradict {what}:** {_quote(new)} against {_quote(other)}", new.id)


def _like_rejected(changes: Changes, findings: PairFindings) -> Iterator[Flag]:
    rejected = changes.rejected
    by_words = _alike(changes, {i: rejection.bullet.content for i, rejection in rejected.items()})
    by_model = ((new.id, other.id) for new, other in findings.copies)
    for new, other in dict.fromkeys((*by_model, *by_words)):
        if other not in changes.written:
            bullet, reason = rejected[other]
            yield Flag(
                f"**Like a rejected lesson:** {code(new)} resembles {code(other)}, which was "
                f"turned down: “{inline(bullet.content, _QUOTED)}” {inline(reason, 200)}".strip(),
                new,
            )


def _copied(changes: Changes, samples: Sequence[Sample]) -> Iterator[Flag]:
    for copy in copies(changes.written, samples):
        what = "the answer to" if copy.answer else "the text of"
        yield Flag(
            f"**Copies a sample:** {code(copy.bullet_id)} repeats {what} "
            f"{inline(copy.sample.place.rpartition('/')[2])}, and may fit only that.",
            copy.bullet_id,
        )


def _removed_by_refine(changes: Changes) -> Iterator[Flag]:
    merged = changes.merge.merged
    for bullet_id, reason in changes.merge.removed.items():
        if bullet_id in merged.bullets:
            bullet = merged.bullets[bullet_id]
            yield Flag(f"**Refine will remove** {_quote(bullet)}: {inline(reason)}", bullet_id)


def _near_duplicates(changes: Changes, findings: PairFindings) -> Iterator[Flag]:
    # What the target has gained meanwhile will stand beside these after the merge.
    bullets = {**changes.bullets, **changes.merge.merged.bullets}
    opposed = [{new.id, other.id} for new, other in _opposed(changes, findings)]
    imported = imported_rules(changes.after)
    alike: dict[str, list[str]] = {}
    for new, other in _alike(changes, {i: bullet.content for i, bullet in bullets.items()}):
        apart = reason_to_keep_place(bullets[new], bullets[other], imported)
        if not apart and {new, other} not in opposed:
            alike.setdefault(new, []).append(other)
    for new, (nearest, *others) in alike.items():
        more = f", and {counted(len(others), 'other')}" if others else ""
        pair = f"{_quote(bullets[new])} resembles {_quote(bullets[nearest])}"
        yield Flag(f"**Near duplicate:** {pair}{more}", new)


def _alike(changes: Changes, texts: dict[str, str]) -> Iterator[tuple[str, str]]:
    """Yield each new text's id with that of another that is near it, the nearest pairs first."""
    for a, b, _ in near_pairs({**texts, **changes.written}, among=changes.written):
        yield (a, b) if a in changes.written else (b, a)


def _quote(bullet: Bullet) -> str:
    return f"{code(bullet.id)} “{inline(bullet.content, _QUOTED)}”"


def _some(names: Sequence[str]) -> str:
    """List the first few names, and count the rest."""
    listed = ", ".join(map(code, names[:_MOST_NAMED]))
    if len(names) > _MOST_NAMED:
        return f"{listed} and {len(names) - _MOST_NAMED:,} more"
    return listed
