"""The embedded model, behind the same client as any other server."""

import atexit
import json
import os
import secrets
import subprocess
import sys
import tempfile
import threading
from importlib.util import find_spec

from acegit.errors import ModelError
from acegit.models.base import Reply, Request
from acegit.models.openai_server import ServerModel
from acegit.options import spell

DEFAULT_SOURCE = "HuggingFaceTB/SmolLM3-3B"
# A slot keeps its last prompt, so with one per role the roles do not evict each other's prefix.
_SLOTS = {"generator": 0, "reflector": 1, "curator": 2}
_WINDOW = 8192
_LONGEST_REPLY = 700
_TIMEOUT = 1800.0
# On a busy machine a thread that spins takes the core from the thread that it waits for.
_WAITING = {"GOMP_SPINCOUNT": "2000"}
_OPTIONS = {
    "cache_prompt": True,
    "max_tokens": _LONGEST_REPLY,
    "chat_template_kwargs": {"enable_thinking": False},
}


class LocalModel:
    """Starts on the first call, so that a run with nothing left to do loads nothing."""

    small = embedded = True
    window: int | None = _WINDOW

    def __init__(self, source: str) -> None:
        self._source = source or DEFAULT_SOURCE
        self.name = f"local:{self._source}"
        self._turn = threading.Lock()
        self._client: ServerModel | None = None

    def complete(self, request: Request) -> Reply:
        # One call at a time: the cores are all busy with it anyway.
        with self._turn:
            self._client = self._client or self._start()
            slot = _SLOTS.get(request.role, _SLOTS["curator"])
            return self._client.complete(request, {"id_slot": slot, **_OPTIONS})

    def _start(self) -> ServerModel:
        if not all(map(find_spec, ("xllamacpp", "gguf", "huggingface_hub"))):
            raise ModelError(
                f"there is no model to run. Set OPENAI_API_KEY, or pass {spell('model')} and "
                f"{spell('base_url')} for a server of your own, or add the embedded model: "
                'in acegit\'s source folder, run pip install ".[local]"'
            )
        from acegit.models.embedded.download import gguf_file

        key = secrets.token_hex(16)
        order = {
            "path": str(gguf_file(self._source)),
            "key": key,
            "slots": len(_SLOTS),
            "window": _WINDOW,
            "threads": _threads(),
        }
        return ServerModel(self.name, f"{_launch(order)}/v1", key, _TIMEOUT, embedded=True)


def _threads() -> int:
    chosen = os.environ.get("ACEGIT_THREADS", "")
    if chosen.isdecimal():
        return int(chosen)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    # Past a few cores memory sets the pace, and hyper-threads only get in each other's way.
    return min(cores or 1, max(4, (cores or 1) // 2), 16)


def _launch(order: dict[str, object]) -> str:
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        child = subprocess.Popen(
            # -P: a file in the user's folder must not stand in for a module.
            [sys.executable, "-P", "-m", "acegit.models.embedded.server"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
            env={**_WAITING, **os.environ},
            start_new_session=True,
        )
        atexit.register(_stop, child)
        assert child.stdin and child.stdout
        print(json.dumps(order), file=child.stdin, flush=True)
        for line in child.stdout:
            if line.startswith("listening "):
                return line.split()[1]
        log.seek(0)
        tail = "\n".join(log.read().splitlines()[-4:])
    raise ModelError(f"llama.cpp could not load {order['path']}:\n{tail}")


def _stop(child: "subprocess.Popen[str]") -> None:
    child.kill()
    child.communicate()
