"""Replies kept in a folder, so that the same request is paid for once."""

import hashlib
import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from acegit.cache import Cache
from acegit.errors import InputError
from acegit.models.base import Model, Reply, Request, Usage
from acegit.models.openai_server import ServerModel
from acegit.playbook.model_settings import Parameters


class ReplyCache:
    """A file holds the text of one reply, under the hash of its request. No prompt, no key."""

    def __init__(self, folder: Path) -> None:
        try:
            if not folder.is_dir():
                folder.mkdir(parents=True, exist_ok=True)
                # Replies that were committed could be forged by a pull request.
                (folder / ".gitignore").write_text("*\n")
        except OSError as error:
            cause = f"it cannot be the cache's folder: {(error.strerror or '').lower()}"
            raise InputError(str(folder), None, cause) from error
        self._files = Cache(folder, "replies", lasting=True)
        self._thread = threading.local()

    @contextmanager
    def cache_scope(self) -> Iterator[None]:
        """Keep this thread's replies if the block raises nothing: only then were they usable."""
        fresh: dict[str, str] = {}
        self._thread.fresh = fresh
        yield
        for key, kept in fresh.items():
            self._files.put(key, kept)

    def complete(self, model: Model, request: Request) -> Reply:
        key = _key(model, request)
        text = self._files.get(key)
        if isinstance(text, str):
            return Reply(text, usage=Usage())
        reply = model.complete(request)
        if not (reply.cut_off or reply.refusal) and hasattr(self._thread, "fresh"):
            self._thread.fresh[key] = reply.text
        return reply


def _key(model: Model, request: Request) -> str:
    address = ""
    if isinstance(model, ServerModel):
        model.resolve_name()
        parts = urlsplit(model.base_url.rstrip("/"))
        address = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
    messages = [(message.role, message.content) for message in request.messages]
    shape: list[object] = [model.name, address, request.role, messages, request.schema]
    if request.trial:
        shape.append(request.trial)
    if request.parameters != Parameters():
        shape.append(request.parameters)
    return hashlib.sha256(json.dumps(shape).encode()).hexdigest()
