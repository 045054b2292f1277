"""What refine does with labelled pairs of bullets.

    python benchmarks/duplicates.py PAIRS.jsonl [--embeddings] [--judge MODEL --keep FOLDER]

Each line is {"a": ..., "b": ..., "label": "duplicate" or "distinct", "source": ...}. All texts go
into one playbook, so that candidates are found among the others, as they are in use.
"""

import argparse
import json
import tempfile
from collections import Counter
from pathlib import Path

from scratch import playbook_of

from acegit.models.choose import Models
from acegit.models.options import ModelOptions
from acegit.refine.compare import verdicts
from acegit.refine.fold_guards import reason_not_to_fold
from acegit.refine.near_pairs import near_bullets
from acegit.refine.run import refine


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", type=Path)
    parser.add_argument("--embeddings", action="store_true")
    parser.add_argument("--judge", metavar="MODEL", help="for example: local")
    parser.add_argument("--keep", type=Path, help="a folder for the verdicts, to resume from")
    options = parser.parse_args()
    pairs = [json.loads(line) for line in options.pairs.read_text("utf-8").splitlines()]
    texts = dict.fromkeys(pair[side].strip() for pair in pairs for side in "ab")
    ids = {text: f"txt-{n:05}" for n, text in enumerate(texts)}
    keys = [{ids[pair[side].strip()] for side in "ab"} for pair in pairs]

    def report(name: str, chosen: list[bool]) -> None:
        hits = [pair for pair, yes in zip(pairs, chosen, strict=True) if yes]
        right = sum(pair["label"] == "duplicate" for pair in hits)
        wrong = Counter(pair["source"] for pair in hits if pair["label"] != "duplicate")
        duplicates = sum(pair["label"] == "duplicate" for pair in pairs)
        print(
            f"{name:28} {right} of {duplicates} duplicates (recall {right / duplicates:.2f}), "
            f"precision {right / max(1, len(hits)):.2f}, distinct: {dict(wrong)}"
        )

    print(dict(Counter(f"{pair['source']} {pair['label']}" for pair in pairs)))
    with tempfile.TemporaryDirectory() as folder:
        bullets = [{"id": i, "content": text} for text, i in ids.items()]
        store = playbook_of(Path(folder), json.dumps(bullets))
        book = store.read()
        refine(store)
        after = store.read()
        report("folded by plain refine", [len({after.find(i) for i in key}) == 1 for key in keys])
        for by_meaning in (False, True)[: 1 + options.embeddings]:
            near = near_bullets(store.git.state, book, by_meaning=by_meaning)
            listed = [{pair.a.id, pair.b.id} for pair in near]
            found = [len(key) == 1 or key in listed for key in keys]
            report("candidates, with embeddings" if by_meaning else "candidates, by words", found)
        allowed = [not reason_not_to_fold(pair["a"], pair["b"]) for pair in pairs]
        report("not vetoed", allowed)
        if options.judge:
            models = Models.choose(ModelOptions(options.judge), book.settings, lambda _: None)
            asked = [n for n in range(len(pairs)) if found[n]]
            questions = [(pairs[n]["a"], pairs[n]["b"]) for n in asked]
            state = options.keep or store.git.state
            said = verdicts(state, models.of("judge"), book, questions, print)
            print(
                dict(Counter(f"{pairs[n]['label']}: {v}" for n, v in zip(asked, said, strict=True)))
            )
            same = {n for n, verdict in zip(asked, said, strict=True) if verdict == "duplicate"}
            report("judge alone", [n in same for n in range(len(pairs))])
            report("judge with vetoes", [n in same and allowed[n] for n in range(len(pairs))])


if __name__ == "__main__":
    main()
