"""What the commands that measure share: a bar that counts calls, and commands to suggest."""

import shlex
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from tqdm import tqdm

from acegit.cli.common import note
from acegit.evaluate.tasks import EvalSetup
from acegit.evaluate.trials import Trials
from acegit.playbook.snapshot import Snapshot
from acegit.store.read import names_in
from acegit.store.store import Store


@contextmanager
def counting(setup: EvalSetup) -> Iterator[Trials]:
    """Show a bar of calls while the trials run."""
    bar = tqdm(unit=" calls", file=sys.stderr, disable=None, leave=False)
    trials = Trials(setup.harness, bar.update)
    with bar:
        yield trials
    if trials.errors:
        note(f"{trials.errors} of {trials.calls} calls failed, and were left out")


def command_line(store: Store, book: Snapshot, words: Sequence[str]) -> str:
    """Return a command for the user to run, with -p if the repository has several playbooks."""
    if words[0] == "acegit" and len(names_in(store.git, book.commit)) > 1:
        words = [*words[:2], "-p", store.name, *words[2:]]
    return shlex.join(words)
