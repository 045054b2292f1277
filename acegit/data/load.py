"""Load samples from what the user names: files, folders, stdin, or rows in memory."""

import os
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path

from acegit.data.folders import data_files
from acegit.data.layout import Layout
from acegit.data.read import read_mappings, read_samples
from acegit.data.sample import Sample
from acegit.data.sessions.read import read_named_log, without_copies
from acegit.errors import InputError
from acegit.text import LARGEST_DATA, counted, refuse_if_larger

FileName = str | os.PathLike[str]
Data = FileName | Iterable[FileName] | Iterable[Mapping[str, object]]


def load_samples(
    data: Data,
    layout: Layout,
    folder: Path,
    notify: Callable[[str], None],
    limit: int | None = None,
) -> list[Sample]:
    """Return the samples in order. Paths are taken from `folder`, and `-` is stdin."""
    if isinstance(data, Mapping):
        raise InputError("the data", None, "it is one mapping; give a list of rows")
    items = [data] if isinstance(data, str | os.PathLike) else list(data)
    names = [os.fspath(item) for item in items if isinstance(item, str | os.PathLike)]
    if not names or len(names) < len(items):
        return read_mappings(items, layout, notify)[:limit]
    files: dict[str, str] = {}
    for name in (file for given in names for file in data_files(folder, given, notify)):
        path = os.path.realpath(folder / Path(name).expanduser())
        if path in files:
            notify(f"{name} is named twice, and is read once")
        files.setdefault(path, name)
    samples: list[Sample] = []
    said: Counter[str] = Counter()
    for name in files.values():
        samples += _read_file(folder, name, layout, partial(_once, notify, said, name))
    if repeats := said.total() - len(said):
        notify(f"not shown: {counted(repeats, 'notice')} that other files repeat")
    return without_copies(samples)[:limit]


def _once(notify: Callable[[str], None], said: Counter[str], name: str, notice: str) -> None:
    """Pass a notice on unless an earlier file gave the same, as a folder may hold thousands."""
    said[text := notice.removeprefix(f"{name}: ")] += 1
    if said[text] == 1:
        notify(notice)


def _read_file(
    folder: Path, name: str, layout: Layout, notify: Callable[[str], None]
) -> list[Sample]:
    path, source = folder / Path(name).expanduser(), "stdin" if name == "-" else name
    # A session log is streamed, but a pipe can be read only once.
    piped = read_bytes(folder, name) if name == "-" or not os.path.isfile(path) else None  # noqa: PTH113
    if not layout.inputs:
        episodes = read_named_log(path if piped is None else piped, source, notify)
        if episodes is not None:
            return episodes
    data = read_bytes(folder, name) if piped is None else piped
    return read_samples(data, source, layout, notify)


def read_bytes(folder: Path, name: str) -> bytes:
    if name == "-":
        return sys.stdin.buffer.read(LARGEST_DATA + 1)
    path = folder / Path(name).expanduser()
    try:
        refuse_if_larger(path.stat().st_size, LARGEST_DATA, name)
        return path.read_bytes()
    except OSError as error:
        raise InputError(name, None, (error.strerror or "it cannot be read").lower()) from error
