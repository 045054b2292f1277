"""Git's object database: list and read trees, and build commits without a work tree."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from acegit.errors import GitError
from acegit.store.git.command import Git

TREE = "040000"
FILE_MODES = ("100644", "100755")
_FEW = 100
_PLAIN_INDEX = ("-c", "core.splitIndex=false", "-c", "index.sparse=false", "-c", "core.fsmonitor=")


class Item(NamedTuple):
    mode: str
    id: str


class Edit(NamedTuple):
    """How one path differs between two trees. None is absence."""

    path: str
    before: Item | None
    after: Item | None


def listing(git: Git, tree: str, *paths: str, deep: bool = False) -> dict[str, Item]:
    options = ["-z", "--full-tree", *(["-r"] if deep else [])]
    items = {}
    for line in os.fsdecode(git.run("ls-tree", *options, tree, "--", *paths)).split("\0")[:-1]:
        facts, _, name = line.partition("\t")
        mode, _, object_id = facts.split(" ")
        items[name] = Item(mode, object_id)
    return items


def edits(git: Git, before: str, after: str, *paths: str, deep: bool = True) -> list[Edit]:
    options = ["-z", "--no-renames", *(["-r"] if deep else [])]
    raw = git.run("diff-tree", *options, before, after, "--", *paths)
    return [edit for _, found in _raw_edits(raw) for edit in found]


def folder_edits(git: Git, before: str, after: str) -> list[Edit]:
    """Compare two folders, each named as `commit:path`. One that is absent counts as empty."""
    empty = git.run("hash-object", "-t", "tree", "--stdin").decode().strip()
    old, new = find_all(git, [before, after])
    return edits(git, old or empty, new or empty)


def commit_edits(git: Git, commits: Iterable[str], *paths: str) -> list[tuple[str, list[Edit]]]:
    """Return what each commit did under `paths`. `"commit other"` compares those two."""
    lines = "".join(f"{commit}\n" for commit in commits).encode()
    options = ("--stdin", "-z", "-r", "--root", "--no-renames")
    return list(_raw_edits(git.run("diff-tree", *options, "--", *paths, stdin=lines)))


def inside(folder: str, found: Iterable[Edit]) -> list[Edit]:
    """Return edits of paths under `folder`, by their paths inside it."""
    return [Edit(path[len(folder) + 1 :], before, after) for path, before, after in found]


def find_all(git: Git, names: Sequence[str]) -> list[str | None]:
    """Return the object id for each `commit:path`, or None where there is none."""
    found = git.run("cat-file", "--buffer", "--batch-check=%(objectname)", stdin=_lines(names))
    return [None if b" " in line else line.decode() for line in found.splitlines()]


def fetch_missing(git: Git, ids: Sequence[str]) -> None:
    """In a partial clone, get these objects in one fetch; reading them would fetch one by one."""
    if len(ids) > 1 and git.partial:
        # Packing is the plumbing that asks the right remote for all that it lacks at once.
        git.run("pack-objects", "-q", "--stdout", "--window=0", stdin=_lines(ids))


def missing_under(git: Git, commit: str, paths: Iterable[str]) -> list[str]:
    """Return the objects under these paths that a partial clone has not fetched yet."""
    listing = ("rev-list", "--objects", "--missing=print", "--quiet", f"{commit}^{{tree}}")
    lines = git.text(*listing, "--", *paths).splitlines()
    return [line[1:] for line in lines if line.startswith("?")]


def _raw_edits(raw: bytes) -> Iterator[tuple[str, list[Edit]]]:
    commit = ""
    found: list[Edit] = []
    fields = iter(os.fsdecode(raw).split("\0")[:-1])
    for field in fields:
        if field.startswith(":"):
            old_mode, new_mode, old, new, status = field[1:].split(" ")
            before = None if status == "A" else Item(old_mode, old)
            found.append(Edit(next(fields), before, None if status == "D" else Item(new_mode, new)))
        else:
            if found:
                yield commit, found
            commit = field
            found = []
    if found:
        yield commit, found


def blobs(git: Git, ids: Sequence[str], limit: int) -> list[bytes | int]:
    """Return each blob, or just its size where that is above the limit."""
    if not ids:
        return []
    sizes = git.run("cat-file", "--buffer", "--batch-check=%(objectsize)", stdin=_lines(ids))
    if b"missing" in sizes:
        raise GitError("the repository lacks some of the playbook's files; run `git fsck`")
    lengths = list(map(int, sizes.split()))
    wanted = [blob for blob, size in zip(ids, lengths, strict=True) if size <= limit]
    data = git.run("cat-file", "--buffer", "--batch=", stdin=_lines(wanted))
    found: list[bytes | int] = []
    position = 0
    for size in lengths:
        if size > limit:
            found.append(size)
        else:
            found.append(data[position + 1 : position + 1 + size])
            position += size + 2
    return found


def build_tree(git: Git, base: str | None, files: Mapping[str, bytes | Item | None]) -> str:
    """Return `base` with these paths written or deleted. Call it with the write lock held."""
    scratch = git.state / "scratch"
    # Whatever is here was left by a writer that was killed.
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        items = _store_blobs(git, Path(folder), files)
        index = git.environment(GIT_INDEX_FILE=str(Path(folder, "index")))
        if base:
            index.run(*_PLAIN_INDEX, "read-tree", base)
        update_index(index, items, len(base or ""), *_PLAIN_INDEX)
        return index.text(*_PLAIN_INDEX, "write-tree")


def update_index(git: Git, items: Mapping[str, Item | None], id_length: int, *config: str) -> None:
    """Write these paths to the index, or with None delete them."""
    nothing = Item("0", "0" * id_length)
    # Git shifts the index for each entry: deleting from the end and adding in order is quick.
    gone = sorted((path for path, item in items.items() if item is None), reverse=True)
    order = [*gone, *sorted(path for path, item in items.items() if item)]
    info = "".join("{} {}\t{}\0".format(*(items[path] or nothing), path) for path in order)
    git.run(*config, "update-index", "-z", "--index-info", stdin=os.fsencode(info))


def staged(git: Git) -> dict[str, Item]:
    """Return what the index holds, by path."""
    lines = os.fsdecode(git.run("ls-files", "-z", "--stage")).split("\0")[:-1]
    rows = (line.partition("\t") for line in lines)
    return {path: Item(*facts.split(" ")[:2]) for facts, _, path in rows}


def _store_blobs(
    git: Git, folder: Path, files: Mapping[str, bytes | Item | None]
) -> dict[str, Item | None]:
    items = {path: item for path, item in files.items() if not isinstance(item, bytes)}
    new = {path: data for path, data in files.items() if isinstance(data, bytes)}
    if new:
        names = [folder / str(number) for number in range(len(new))]
        for name, data in zip(names, new.values(), strict=True):
            name.write_bytes(data)
        options = ("-w", "--no-filters", "--stdin-paths")
        ids = git.run("hash-object", *options, stdin=_lines(map(str, names))).decode().split()
        items |= {path: Item(FILE_MODES[0], blob) for path, blob in zip(new, ids, strict=True)}
    return items


def build_commit(git: Git, tree: str, parents: Sequence[str], message: str) -> str:
    options = [option for parent in parents for option in ("-p", parent)]
    if git.config_flag("commit.gpgSign"):
        options.append("-S")
    author = with_identity(git)
    command = ("-c", "i18n.commitEncoding=UTF-8", "commit-tree", *options, tree)
    return author.run(*command, stdin=message.encode()).decode().strip()


def build_chain(
    git: Git, parent: str, steps: Sequence[tuple[str, Mapping[str, bytes | None]]]
) -> list[str]:
    """Make a commit per (message, files), each on the last. Call it with the write lock held."""
    # fast-import costs little per commit, but cannot sign, and scans a folder for every file.
    if git.config_flag("commit.gpgSign") or any(len(files) > _FEW for _, files in steps):
        commits = []
        for message, files in steps:
            parent = build_commit(git, build_tree(git, parent, files), [parent], message)
            commits.append(parent)
        return commits
    author = with_identity(git)
    known = dict(line.partition(b"=")[::2] for line in author.run("var", "-l").splitlines())
    people = b"author %b\ncommitter %b\n" % (
        known[b"GIT_AUTHOR_IDENT"],
        known[b"GIT_COMMITTER_IDENT"],
    )
    stream = []
    for mark, (message, files) in enumerate(steps, 1):
        stream += [b"commit refs/acegit/new\nmark :%d\n" % mark, people, _data(message.encode())]
        if mark == 1:
            stream.append(f"from {parent}\n".encode())
        for path, data in files.items():
            if data is None:
                stream.append(f"D {path}\n".encode())
            else:
                stream += [f"M 100644 inline {path}\n".encode(), _data(data)]
        stream.append(b"\nget-mark :%d\n" % mark)
    # Reset to nothing, the ref is never written.
    stream.append(b"reset refs/acegit/new\n\ndone\n")
    return git.run("fast-import", "--quiet", "--done", stdin=b"".join(stream)).decode().split()


def _data(data: bytes) -> bytes:
    return b"data %d\n%b\n" % (len(data), data)


def with_identity(git: Git) -> Git:
    """Commit as "acegit" where git has no user.name, as on a server or in a CI job."""
    fallback = {"name": "acegit", "email": os.environ.get("EMAIL") or "acegit@localhost"}
    missing = {}
    for role in ("author", "committer"):
        for part, value in fallback.items():
            variable = f"GIT_{role}_{part}".upper()
            configured = git.config(f"{role}.{part}") or git.config(f"user.{part}")
            if not configured and not os.environ.get(variable):
                missing[variable] = value
    return git.environment(**missing)


def _lines(items: Iterable[str]) -> bytes:
    return os.fsencode("".join(f"{item}\n" for item in items))
