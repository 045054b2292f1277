"""The Generator: one task, with the context in the prompt as `render` gives it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache, partial

from acegit.ace.citations import living
from acegit.ace.profile import profile_for
from acegit.ace.prompt import ask, fits_window, prompt, within_window
from acegit.ace.replies import read_attempt
from acegit.data.sample import Attempt, Sample
from acegit.models.base import Message, Model, Request
from acegit.playbook.bullet import Entry, cited_ids
from acegit.playbook.render import render
from acegit.playbook.select import fitting, ranked
from acegit.playbook.snapshot import Snapshot
from acegit.text import count_tokens


def generate(model: Model, book: Snapshot, sample: Sample, trial: int = 0) -> Attempt:
    """Return the model's attempt, citing only bullets that exist. Raises CallError."""
    return within_window(model, partial(_generate, model, book, sample, trial))


def _generate(
    model: Model, book: Snapshot, sample: Sample, trial: int, window: int | None
) -> Attempt:
    profile = profile_for(model, book, "generator")

    def messages(entries: Sequence[Entry]) -> tuple[Message, ...]:
        context = _whole_context(book) if entries is book.entries else render(book, entries).strip()
        variables = {"bullets": entries, "context": context, "task": sample.input}
        return prompt(book, f"generator{profile.suffix}", variables)

    def fits(entries: Sequence[Entry]) -> bool:
        budget = book.settings.budget
        if budget is not None and count_tokens(render(book, entries)) > budget:
            return False
        return window is None or fits_window(window, messages(entries))

    shown: Sequence[Entry] = book.entries
    if not fits(shown):
        shown = fitting(book, ranked(book, sample.input), fits)
    request = Request("generator", messages(shown), profile.generator_schema(book), trial)
    attempt = ask(model, book, request, read_attempt)
    # A model may wrap an id in other words.
    named = (*attempt.bullet_ids, *cited_ids(" ".join(attempt.bullet_ids), book.bullets))
    attempt = replace(attempt, bullet_ids=living(book, named))
    return replace(attempt, bullet_ids=profile.followed(book, shown, sample, attempt))


@lru_cache(maxsize=2)
def _whole_context(book: Snapshot) -> str:
    return render(book).strip()
