"""Commit messages. They hold model text, and forges act on what a message says."""

import re

from acegit.playbook.change import Change
from acegit.text import one_line, printable

_SUBJECT_WIDTH = 160
_LONGEST_BODY = 1_000_000
MOST_TRAILERS = 50
_SKIP_CI = re.compile(r"\[((?:skip|no)[ _-]\w+|\w+[ _-]skip)\]|\*{3}(NO_CI)\*{3}", re.IGNORECASE)
# The places at which a zero-width space turns an instruction back into words.
_ACTIVE = re.compile(
    r"(?<![a-z0-9])@(?=\w)"
    r"|[#!](?=\d)|\bGH-(?=\d)"
    r"|/(?:issues|pulls?|merge_requests)/(?=\d)"
    r"|^[ \t]*(?:Ace-\w+|[\w-]{1,40}-by|skip-checks|on-behalf-of|request-checks)(?=[ \t]*:)"
    r"|\A(?:fixup|squash|amend)(?=!)",
    re.IGNORECASE | re.MULTILINE,
)
# What git and the forges write by themselves in a commit that reverts or deletes.
_STOCK = re.compile(
    r'^(?:Revert|Reapply) ".*"(?: \(#\d+\))?$|^(?:Delete|Remove) \S+\.yaml$|^Reverts \S*#\d+$'
    r"|^(?:[\w-]+-by|Reviewed-on|Change-Id): .*|^# Conflicts:$|^#\t.*"
    r"|This reverts commit \w+(?:, reversing\s+changes made to \w+| \(.*\))?\.?",
    re.MULTILINE,
)
_LONGEST_REASON = 500


def own_words(message: str) -> str:
    """Return what a person wrote in a commit message, on one line. acegit's own have none."""
    if re.search(r"(?m)^Ace-Playbook: ", message):
        return ""
    paragraphs = (
        " ".join(part.split()) for part in _STOCK.sub("", printable(message)).split("\n\n")
    )
    return one_line(" - ".join(filter(None, paragraphs)), _LONGEST_REASON)


def inert(text: str) -> str:
    """Return the text so that it mentions nobody, closes no issue, skips no CI, is no trailer."""
    calm = _SKIP_CI.sub(lambda found: f"({found[1] or found[2]})", printable(text))
    return _ACTIVE.sub("\\g<0>\u200b", calm)


def commit_message(playbook: str, change: Change, scope: str = "") -> str:
    subject = one_line(change.subject, _SUBJECT_WIDTH)
    cut = subject != one_line(change.subject, len(change.subject) + 1)
    paragraphs = [subject, change.subject.strip() if cut else "", change.body.strip()]
    text = "\n\n".join(filter(None, paragraphs))[:_LONGEST_BODY]
    record = change.record
    trailers = [f"Ace-Delta: {record.id}"] if record else []
    trailers += [f"Ace-Playbook: {playbook}"]
    trailers += [f"Ace-Scope: {scope}"] if scope else []
    trailers += [f"Ace-Added: {i}" for i in list(record.added if record else ())[:MOST_TRAILERS]]
    trailers += [f"Ace-Model: {inert(one_line(change.model, 200))}"] if change.model else []
    return inert(text) + "\n\n" + "\n".join(trailers) + "\n"


def reasoning_of(body: str) -> str:
    """Return a message's body as it was written, without our trailers."""
    return re.sub(r"(?m)^Ace-\w+: .*\n?", "", body).replace("\u200b", "").strip()
