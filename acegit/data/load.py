"""Load samples from what the user names: files, folders, stdin, or rows in memory."""

import io
import os
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import nullcontext
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import TypeGuard

from acegit.data.data_file import unreadable
from acegit.data.layout import Layout
from acegit.data.read import Notify, read_mappings, read_samples
from acegit.data.sample import Sample
from acegit.data.sessions.read import first_likely, is_likely, read_named_log, without_copies
from acegit.errors import InputError
from acegit.text import LARGEST_DATA, counted, one_line, refuse_if_larger

FileName = str | os.PathLike[str]
Data = FileName | Iterable[FileName] | Iterable[Mapping[str, object]]

_SUFFIXES = (".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".parquet", ".traj", ".eval")
# Claude Code keeps these beside its logs.
_NOTES = (".meta.json", "sessions-index.json")


def load_samples(
    data: Data,
    layout: Layout,
    folder: Path,
    notify: Notify,
    limit: int | None = None,
    *,
    unlikely: bool = False,
) -> list[Sample]:
    """Return the samples in order. Paths are taken from `folder`, and `-` is stdin.

    With a `limit`, reading stops after that many samples. With `unlikely`, a coding session gives
    an episode for each of the person's messages, and those that sound like no correction do not
    count towards the limit.
    """
    if isinstance(data, Mapping):
        raise InputError("the data", None, "it is one mapping; give a list of rows")
    items: Iterator[object] = iter([data] if isinstance(data, str | os.PathLike) else data)
    first = list(islice(items, 1))
    if not first or not _is_name(first[0]):
        return read_mappings(chain(first, items), layout, notify, limit)
    given = [*first, *items]
    names = [os.fspath(item) for item in given if _is_name(item)]
    if len(names) < len(given):
        raise InputError("the data", None, "it mixes rows and files; give rows, or file names only")
    samples: list[Sample] = []
    said: Counter[str] = Counter()
    for name in _files(names, folder, notify):
        if limit is not None and len(samples) >= limit:
            samples = without_copies(samples)
            if sum(map(is_likely, samples)) >= limit:
                break
        notify_once = partial(_once, notify, said, name)
        samples += _read_file(folder, name, layout, notify_once, limit, unlikely)
    repeats = said.total() - len(said)
    if repeats:
        notify(f"not shown: {counted(repeats, 'notice')} that other files repeat")
    return first_likely(without_copies(samples), limit)


def _is_name(item: object) -> TypeGuard[FileName]:
    return isinstance(item, str | os.PathLike)


def _files(names: list[str], folder: Path, notify: Notify) -> list[str]:
    """Return each file once, with every folder replaced by the data files in it."""
    files: dict[str, str] = {}
    for given in names:
        for name in _data_files(folder, given, notify):
            path = os.path.realpath(folder / Path(name).expanduser())
            if path in files:
                notify(f"{name} is named twice, and is read once")
            files.setdefault(path, name)
    return list(files.values())


def _data_files(folder: Path, name: str, notify: Notify) -> list[str]:
    """Return `name`, or the data files at any depth under it, sorted, without hidden ones."""
    top = folder / Path(name).expanduser()
    if name in ("", "-") or not os.path.isdir(top):  # noqa: PTH112 (Path raises on a long name)
        return [name]
    found = []
    others = []
    for path in sorted(top.rglob("*")):
        inside = path.relative_to(top)
        if not path.is_file() or any(part.startswith(".") for part in inside.parts):
            continue
        unpacked_name = path.name.lower().removesuffix(".gz")
        is_data = unpacked_name.endswith(_SUFFIXES) and not path.name.endswith(_NOTES)
        if is_data and path.stat().st_size > 0:
            found.append(str(name / inside))
        else:
            others.append(str(name / inside))
    if not found:
        raise InputError(name, None, f"this folder holds no data file ({', '.join(_SUFFIXES)})")
    if others:
        names = one_line(", ".join(others), 200)
        notify(f"left out {counted(len(others), 'file')} with no data: {names}")
    return found


def _once(notify: Notify, said: Counter[str], name: str, notice: str) -> None:
    """Pass a notice on unless an earlier file gave the same, as a folder may hold thousands."""
    text = notice.removeprefix(f"{name}: ")
    said[text] += 1
    if said[text] == 1:
        notify(notice)


def _read_file(
    folder: Path, name: str, layout: Layout, notify: Notify, limit: int | None, unlikely: bool
) -> list[Sample]:
    path = folder / Path(name).expanduser()
    source = "stdin" if name == "-" else name
    is_file = name != "-" and os.path.isfile(path)  # noqa: PTH113 (Path raises on a long name)
    content = path if is_file else read_bytes(folder, name)
    if not layout.inputs and not layout.scope:
        episodes = read_named_log(content, source, notify, unlikely=unlikely)
        if episodes is not None:
            return episodes
    return read_samples(content, source, layout, notify, limit)


def read_bytes(folder: Path, name: str) -> bytes:
    """Return a whole file, or for `-` all of stdin. Raises InputError if it is too large."""
    data = io.BytesIO()
    try:
        path = folder / Path(name).expanduser()
        with nullcontext(sys.stdin.buffer) if name == "-" else path.open("rb") as stream:
            while block := stream.read(2**20):
                data.write(block)
                refuse_if_larger(data.tell(), LARGEST_DATA, "stdin" if name == "-" else name)
    except OSError as error:
        raise unreadable(name, error) from error
    return data.getvalue()
