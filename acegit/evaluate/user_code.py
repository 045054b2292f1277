"""The user's own functions and commands, run under a time limit."""

import hashlib
import importlib
import importlib.util
import inspect
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import threading
import traceback
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import Future
from contextlib import suppress
from contextvars import copy_context
from copy import deepcopy
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from types import ModuleType
from typing import Any, NamedTuple

from acegit.errors import AcegitError, CallError
from acegit.options import spell

_FUNCTION = re.compile(r"(.+):([^\W\d]\w*)")
_MOST_OUTPUT = 2_000_000
USUAL_TIMEOUT = 600.0

Function = str | Callable[..., object]


class Finished(NamedTuple):
    status: int
    """Negative if a signal ended the command."""
    stdout: str
    stderr: str

    @property
    def never_started(self) -> bool:
        """Whether the shell could not run the command, or Python could not find its script."""
        no_script = self.status == 2 and ": can't open file " in self.stderr.partition("\n")[0]
        return no_script or self.status in (126, 127)


def names_function(text: str) -> bool:
    return bool(_FUNCTION.fullmatch(text))


class UserFunction:
    """One of the user's functions: given as it is, or named as `file.py:function`."""

    def __init__(
        self,
        given: Function,
        folder: Path,
        timeout: float | None,
        parameters: tuple[str, ...],
        optional: tuple[str, ...] = (),
    ) -> None:
        """It must take `parameters`, and gets each of `optional` that it names."""
        self.name = name_of(given)
        self._function = _load(given, folder) if isinstance(given, str) else given
        self._timeout = timeout or (USUAL_TIMEOUT if isinstance(given, str) else None)
        self._optional: list[str] = []
        try:
            with suppress(ValueError):  # Some built-in callables have no signature.
                signature = inspect.signature(self._function)
                free = signature.parameters.keys() - signature.bind_partial(*parameters).arguments
                self._optional = [name for name in optional if name in free]
                signature.bind(*parameters, **dict.fromkeys(self._optional))
        except TypeError:
            more = f", and may take {' and '.join(optional)}" if optional else ""
            raise AcegitError(f"{self.name} must take ({', '.join(parameters)}){more}") from None

    def __call__(self, *arguments: object, **offered: object) -> object:
        """Return its result, awaited if need be. Raises CallError."""
        # A copy, so that a function that edits its row does not change the next trial's.
        keywords = {name: deepcopy(offered[name]) for name in self._optional}

        def call() -> object:
            try:
                result = self._function(*arguments, **keywords)
                return awaited(result) if inspect.isawaitable(result) else result
            except KeyboardInterrupt:
                raise
            except BaseException as error:
                raise CallError(f"{self.name} crashed: {_describe(error)}") from error

        # On the caller's thread if possible: a SQLite connection works on no other.
        # Under a running event loop, as in a notebook, `asyncio.run` needs another.
        if self._timeout is None and not _in_event_loop():
            return call()
        return _on_thread(call, self.name, self._timeout)


def name_of(function: Function) -> str:
    """Return a name that is the same in every process."""
    if isinstance(function, str):
        return function
    inner = getattr(function, "func", function)
    return str(getattr(inner, "__qualname__", type(inner).__qualname__)).replace("<locals>.", "")


def _load(name: str, folder: Path) -> Callable[..., object]:
    parts = _FUNCTION.fullmatch(name)
    if not parts:
        raise AcegitError(f"{name} names no function; write file.py:function or module:function")
    try:
        module = _load_module(parts[1], folder)
    except AcegitError:
        raise
    except (Exception, SystemExit) as error:
        raise AcegitError(f"cannot load {parts[1]}: {_describe(error)}") from error
    function: object = getattr(module, parts[2], None)
    if function is None:
        raise AcegitError(f"{parts[1]} has no function {parts[2]}")
    if not callable(function):
        raise AcegitError(
            f"{name} is an object of type {type(function).__name__}; name a function that uses it"
        )
    return function


def _load_module(name: str, folder: Path) -> ModuleType:
    folder = folder.resolve()
    if not name.endswith(".py"):
        _add_to_path(folder)
        return importlib.import_module(name)
    path = (folder / name).resolve()
    if not path.is_file():
        raise AcegitError(f"there is no file {name}")
    root = _import_root(path, folder)
    _add_to_path(root, path.parent, folder)
    module = ".".join(path.relative_to(root).with_suffix("").parts).removesuffix(".__init__")
    if root != path.parent and _imports(module, path):
        return importlib.import_module(module)
    return _load_script(path)


def _add_to_path(*folders: Path) -> None:
    for folder in map(str, folders):
        if folder not in sys.path:
            # Last, so that a `json.py` of the user's does not replace the one that acegit needs.
            sys.path.append(folder)


def _import_root(path: Path, folder: Path) -> Path:
    """Return the folder above the file's package. A package need not have an `__init__.py`."""
    root = path.parent
    for parent in path.parents:
        if (parent / "__init__.py").is_file():
            root = parent.parent
        elif root != path.parent or parent == folder:
            break
    if root == path.parent and path.is_relative_to(folder):
        return folder
    return root


def _imports(module: str, path: Path) -> bool:
    """Whether importing this name gives that file, and not an installed package's."""
    parts = module.split(".")
    if not all(part.isidentifier() for part in parts):
        return False
    for depth in range(1, len(parts) + 1):
        spec = importlib.util.find_spec(".".join(parts[:depth]))
        if spec is None:
            return False
        places = [*(spec.submodule_search_locations or ()), spec.origin]
        if not any(place and path.is_relative_to(Path(place).resolve()) for place in places):
            return False
    return True


def _load_script(path: Path) -> ModuleType:
    """Load a file that is in no package, under a name that no other module has."""
    alias = "acegit_user_" + hashlib.sha256(os.fsencode(path)).hexdigest()[:12]
    if alias in sys.modules:
        return sys.modules[alias]
    spec = importlib.util.spec_from_file_location(alias, path)
    assert spec and spec.loader
    module = sys.modules[alias] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[alias]
        raise
    return module


class _Worker(threading.Thread):
    """A daemon thread that runs calls in turn, until it is given None."""

    def __init__(self) -> None:
        super().__init__(daemon=True)
        self.calls: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self.start()

    def run(self) -> None:
        for call in iter(self.calls.get, None):
            call()


# Threads are used again: a framework's `run_sync` keeps an event loop for each thread, and
# its client's connections work on one loop only.
_idle_workers: list[_Worker] = []


def _idle_worker() -> _Worker:
    with suppress(IndexError):
        worker = _idle_workers.pop()
        if worker.is_alive():  # No thread survives a fork.
            return worker
    return _Worker()


def _on_thread(call: Callable[[], object], name: str, timeout: float | None) -> object:
    """Call on another thread. Python cannot stop one, so a call that overruns is abandoned."""
    outcome: Future[object] = Future()

    def work() -> None:
        try:
            outcome.set_result(call())
        except BaseException as error:
            outcome.set_exception(error)

    worker = _idle_worker()
    worker.calls.put(partial(copy_context().run, work))
    try:
        return outcome.result(timeout)
    except TimeoutError:
        raise _overran(name, timeout or 0) from None
    finally:
        if outcome.done():
            _idle_workers.append(worker)
        else:
            worker.calls.put(None)


def _in_event_loop() -> bool:
    with suppress(RuntimeError):
        return bool("asyncio" in sys.modules and sys.modules["asyncio"].get_running_loop())
    return False


_loop_lock = threading.Lock()
_loops: list[Any] = []


def awaited(awaitable: Awaitable[object]) -> object:
    """Await on one loop for all calls: an async client is bound to the loop it first ran on."""
    import asyncio

    async def wait() -> object:
        return await awaitable

    with _loop_lock:
        if not _loops:
            _loops.append(asyncio.new_event_loop())
            threading.Thread(target=_loops[0].run_forever, daemon=True).start()
    running = asyncio.run_coroutine_threadsafe(wait(), _loops[0])
    try:
        return running.result()
    finally:
        running.cancel()


def run_command(
    command: str,
    texts: Mapping[str, str | None],
    folder: Path,
    timeout: float | None,
    **offered: object,
) -> Finished:
    """Run the user's command line as it was typed.

    The texts never become part of it. They arrive as one JSON object on stdin, and each in a
    file that `$ACEGIT_<NAME>_FILE` names. What is `offered` is only in such a file, as JSON.
    """
    timeout = timeout or USUAL_TIMEOUT
    in_files = {**texts, **{key: json.dumps(value, default=str) for key, value in offered.items()}}
    with tempfile.TemporaryDirectory(prefix="acegit-", ignore_cleanup_errors=True) as name:
        scratch = Path(name)
        for key, text in {**in_files, "stdin": json.dumps(texts) + "\n"}.items():
            (scratch / key).write_bytes((text or "").encode("utf-8", "replace"))
        files = {f"ACEGIT_{key.upper()}_FILE": str(scratch / key) for key in in_files}
        # Files, not pipes: a child that outlives the command would hold a pipe open.
        with (
            (scratch / "stdin").open("rb") as stdin,
            (scratch / "stdout").open("wb") as stdout,
            (scratch / "stderr").open("wb") as stderr,
        ):
            process = subprocess.Popen(
                command,
                shell=True,
                cwd=folder,
                env={**os.environ, **files},
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            )
        try:
            status = process.wait(timeout)
        except subprocess.TimeoutExpired:
            raise _overran(f"`{command}`", timeout) from None
        finally:
            if process.returncode is None:
                _end(process)
        return Finished(status, _read_ends(scratch / "stdout"), _read_ends(scratch / "stderr"))


def _end(process: "subprocess.Popen[bytes]") -> None:
    with suppress(ProcessLookupError):
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def _read_ends(path: Path) -> str:
    with path.open("rb") as file:
        data = file.read(_MOST_OUTPUT // 2)
        if path.stat().st_size > _MOST_OUTPUT:
            file.seek(-_MOST_OUTPUT // 2, os.SEEK_END)
            data += b"\n[...]\n"
        return (data + file.read(_MOST_OUTPUT // 2)).decode("utf-8", "replace").strip()


def _overran(name: str, timeout: float) -> CallError:
    return CallError(f"{name} did not finish in {timeout:g} s; {spell('task_timeout')} allows more")


def _describe(error: BaseException) -> str:
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename[0] != "<"]
    theirs = [frame for frame in frames if frame.filename not in (__file__, importlib.__file__)]
    where = f" ({Path(theirs[-1].filename).name}, line {theirs[-1].lineno})" if theirs else ""
    return f"{type(error).__name__}: {error}{where}"
