"""Rank solved tasks by how much their answers can tell about a new task.

Two tasks about one customer or one city share a rare word, and may still ask different things. So
the values that answers copy from their tasks are blanked, and what is left is compared.
"""

import re
from collections import Counter
from collections.abc import Sequence

from acegit.playbook.bm25 import WordIndex
from acegit.playbook.delta import Solved

_BLANK = "*"
_LONGEST_COMPARED = 1_000


class Nearness:
    def __init__(self, tasks: Sequence[Solved]) -> None:
        self._values = _copied_values(tasks)
        self._index = WordIndex([_pieces(self._blanked(one.task)) for one in tasks])
        self._forms = [self._blanked(one.answer) for one in tasks]

    def ranked(self, task: str) -> list[int]:
        """Return the places of all the tasks, nearest first. Of equals, the later comes first.

        An answer that differs from a nearer one only in its values adds little, and goes last.
        """
        scores = self._index.relevance_of(_pieces(self._blanked(task)))
        new: list[int] = []
        repeats: list[int] = []
        seen = set()
        for place in sorted(range(len(scores)), key=lambda n: (scores[n], n), reverse=True):
            form = self._forms[place]
            (repeats if _BLANK in form and form in seen else new).append(place)
            seen.add(form)
        return new + repeats

    def _blanked(self, text: str) -> str:
        return " ".join(_BLANK if word in self._values else word for word in _words(text))


def _copied_values(tasks: Sequence[Solved]) -> set[str]:
    """Return the words that an answer has only if its task has them, and then it mostly does."""
    in_task: Counter[str] = Counter()
    in_answer: Counter[str] = Counter()
    in_both: Counter[str] = Counter()
    shared = Counter(one.answer for one in tasks)
    # An answer that several tasks share is a class, and its words are the best sign of it.
    for one in (one for one in tasks if shared[one.answer] == 1):
        asked, answered = set(_words(one.task)), set(_words(one.answer))
        in_task.update(asked)
        in_answer.update(answered)
        in_both.update(asked & answered)
    return {word for word, n in in_both.items() if n == in_answer[word] and 2 * n >= in_task[word]}


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text[:_LONGEST_COMPARED].casefold())


def _pieces(text: str) -> list[str]:
    """Return the runs of three characters, which match across word endings and in any script."""
    text = f" {text} "
    return [text[start : start + 3] for start in range(len(text) - 2)]
