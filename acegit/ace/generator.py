"""The Generator: one task, with the context in the prompt as `render` gives it."""

from dataclasses import replace
from functools import partial

from acegit.ace.citations import living
from acegit.ace.profile import profile_for
from acegit.ace.prompt import ask, prompt, tokens_past_window, within_window
from acegit.ace.replies import read_attempt
from acegit.data.sample import Attempt, Sample
from acegit.models.base import Message, Model, Request
from acegit.playbook.bullet import cited_ids
from acegit.playbook.context import Chosen, choose
from acegit.playbook.snapshot import Snapshot
from acegit.text import count_tokens


def generate(
    model: Model, book: Snapshot, sample: Sample, trial: int = 0, budget: int | None = None
) -> Attempt:
    """Return the model's attempt, citing only bullets that exist. Raises CallError."""
    return within_window(model, partial(_generate, model, book, sample, trial, budget))


def _generate(
    model: Model, book: Snapshot, sample: Sample, trial: int, budget: int | None, window: int | None
) -> Attempt:
    profile = profile_for(model, book, "generator")

    def messages(chosen: Chosen) -> tuple[Message, ...]:
        context = chosen.text(book).strip()
        variables = {"bullets": chosen.entries, "context": context, "task": sample.input}
        return prompt(book, f"generator{profile.suffix}", variables)

    shown = choose(book, sample.input, budget, but_own=True)
    asked = messages(shown)
    excess = tokens_past_window(window, asked)
    if excess:
        smaller = max(1, count_tokens(shown.text(book)) - excess - 1)
        shown = choose(book, sample.input, smaller, but_own=True)
        asked = messages(shown)
    request = Request("generator", asked, profile.generator_schema(book, sample), trial)
    attempt = ask(model, book, request, read_attempt)
    # A model may wrap an id in other words.
    named = (*attempt.bullet_ids, *cited_ids(" ".join(attempt.bullet_ids), book.bullets))
    attempt = replace(attempt, bullet_ids=living(book, named))
    return replace(attempt, bullet_ids=profile.followed(book, shown.entries, sample, attempt))
