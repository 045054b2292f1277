"""Check that a data set's own answers score 1, and that wrong answers score 0.

Usage: python benchmarks/gold_answers.py [DATA OPTIONS] FILE ...

No model is called. The right answers of a row are its label's result, each accepted answer, and a
choice's letter, text or both; for `numeric`, a plain number is also put into a sentence. The wrong
ones are the other choices, or else another row's answer (unless it has the same digits) and the
row's own with a digit, its sign or its scale changed.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

import click

from acegit.cli.options import CommandWithOptions
from acegit.data.choices import listed_choices
from acegit.data.layout import Layout
from acegit.data.load import load_samples
from acegit.data.sample import Sample
from acegit.errors import InputError
from acegit.evaluate.answers import final_answer
from acegit.evaluate.scorers import score_answer, scorer_for


def results(sample: Sample) -> list[str]:
    return list(sample.answers or [final_answer(sample.label or "").strip()])


def trials(sample: Sample, other: Sample, scorer: str) -> Iterator[tuple[str, float]]:
    """Return answers to a sample, each with the score that it deserves."""
    right, choices = results(sample), listed_choices(sample.input)
    if (own := right[0].strip("()")) in choices:
        for letter, text in choices.items():
            yield from ((form, letter == own) for form in (letter, f"({letter}) {text}"))
            if not re.fullmatch(r"\W?[A-Za-z]\W?", text):
                yield text, text == choices[own]
        return
    yield from ((answer, 1) for answer in right)
    wrong = [results(other)[0], re.sub(r"[0-8]", lambda d: str(int(d[0]) + 1), right[0], count=1)]
    if re.fullmatch(r"[1-9][\d,]*(?:\.\d+)?", right[0]):
        if scorer == "numeric":
            yield f"After 2 steps, the total is {right[0]}.", 1
        wrong += [f"-{right[0]}", f"{right[0]} million", f"7/{right[0]}0"]
    if gist(wrong[0]) in map(gist, right):
        del wrong[0]
    yield from ((answer, 0) for answer in wrong if answer not in right)


def gist(answer: str) -> str:
    """Return what tells two rows' answers apart: `7 (feet)` is not wrong for `7 (toys)`."""
    return re.sub(r"\D", "", answer) or answer.casefold()


def report(file: str, layout: Layout) -> str:
    loaded = load_samples(file, layout, Path(), lambda notice: print(notice, file=sys.stderr))
    samples = [sample for sample in loaded if sample.label]
    if not samples:
        return "no labels"
    scorer, counts, shown = scorer_for(samples), {0: [0, 0], 1: [0, 0]}, 0
    for place, sample in enumerate(samples):
        for answer, deserved in trials(sample, samples[place - len(samples) // 3], scorer):
            agrees = score_answer(scorer, answer, sample) == deserved
            counts[int(deserved)][agrees] += 1
            if not agrees and (shown := shown + 1) <= 5:
                wanted = results(sample)
                print(f"  {sample.place}: {answer!r:.80} for {wanted!r:.80}", file=sys.stderr)
    right, wrong = (f"{counts[kind][1]:,} of {sum(counts[kind]):,}" for kind in (1, 0))
    return f"{len(samples):,} | {scorer} | {right} | {wrong}"


@click.command(help=__doc__, cls=CommandWithOptions, takes={"layout": Layout})
@click.argument("files", nargs=-1, required=True)
def main(files: tuple[str, ...], layout: Layout) -> None:
    print("| File | Rows | Scorer | Right answers that score 1 | Wrong answers that score 0 |")
    for file in files:
        try:
            print(f"| {Path(file).name} | {report(file, layout)} |", flush=True)
        except InputError as error:
            print(f"| {Path(file).name} | refused: {error.cause} |", flush=True)


if __name__ == "__main__":
    main()
