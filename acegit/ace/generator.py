"""The Generator: one task, with the context in the prompt as `render` gives it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from acegit.ace import schemas
from acegit.ace.prompt import ask, fits_window, is_custom, prompt, template_for
from acegit.ace.replies import read_attempt
from acegit.ace.subject import shares_subject
from acegit.data.sample import Attempt, Sample
from acegit.models.base import Message, Model, Request
from acegit.playbook.bullet import Entry, cited_ids
from acegit.playbook.render import render
from acegit.playbook.select import best_matches, fitting, ranked
from acegit.playbook.snapshot import Snapshot
from acegit.text import count_tokens

_MOST_NEAR = 3


def generate(model: Model, book: Snapshot, sample: Sample, trial: int = 0) -> Attempt:
    """Return the model's attempt, citing only bullets that exist. Raises CallError."""
    template = template_for(model, book, "generator")

    def context(entries: Sequence[Entry]) -> str:
        return _whole_context(book) if entries is book.entries else render(book, entries).strip()

    def messages(entries: Sequence[Entry]) -> tuple[Message, ...]:
        variables = {"bullets": entries, "context": context(entries), "task": sample.input}
        return prompt(book, template, variables)

    def fits(entries: Sequence[Entry]) -> bool:
        budget = book.settings.budget
        if budget is not None and count_tokens(render(book, entries)) > budget:
            return False
        return model.window is None or fits_window(model, messages(entries))

    shown: Sequence[Entry] = book.entries
    if not fits(shown):
        shown = fitting(book, ranked(book, sample.input), fits)
    short = template != "generator" and not is_custom(book, f"{template}.j2")
    schema = schemas.generator(small=short)
    attempt = ask(model, book, Request("generator", messages(shown), schema, trial), read_attempt)
    named = (*attempt.bullet_ids, *cited_ids(" ".join(attempt.bullet_ids), book.bullets))
    used = {bullet.id: bullet.content for bullet in map(book.find, named) if bullet}
    if model.small:
        # When no bullet fits, a small model cites the first, which would then collect the blame.
        said = f"{sample.input} {attempt.reasoning}"
        used = {i: text for i, text in used.items() if shares_subject(book, text, said)}
    if short and not used:
        return replace(attempt, bullet_ids=_on_subject(book, shown, sample.input))
    return replace(attempt, bullet_ids=tuple(used))


def _on_subject(book: Snapshot, shown: Sequence[Entry], task: str) -> tuple[str, ...]:
    """Return the bullet that a small model is taken to have followed, if one is about the task."""
    near = (entry for entry in best_matches(book, task)[:_MOST_NEAR] if entry in shown)
    return next(((e.id,) for e in near if shares_subject(book, e.content, task)), ())


@lru_cache(maxsize=2)
def _whole_context(book: Snapshot) -> str:
    return render(book).strip()
