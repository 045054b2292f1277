"""The side of `Live` that talks to `acegit serve`. It needs no git and no disk."""

import logging
import os
import threading
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote, urlsplit

import requests

from acegit.errors import AcegitError, InputError, UsageError
from acegit.serve.bundle import read_bundle
from acegit.serve.choice import Offer
from acegit.serve.parts import LARGEST_BODY, Part
from acegit.serve.queue import Backlog
from acegit.text import one_line

REFRESH_SECONDS = 2.0
_TIMEOUT = (3.0, 15.0)
_LOG = logging.getLogger("acegit")


class ServiceError(AcegitError):
    """The service cannot be reached, or has refused a request."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class Client:
    """The address of a service, and its token."""

    def __init__(self, url: str, token: str | None = None) -> None:
        self.url = url.rstrip("/")
        self._token = (token or os.environ.get("ACEGIT_TOKEN", "")).strip()
        if not self._token:
            raise UsageError("the service needs its token: set ACEGIT_TOKEN")
        # By process: a forked child must not write into its parent's connections.
        self._sessions: dict[int, requests.Session] = {}

    def call(
        self, method: str, path: str, body: bytes | None = None, etag: str | None = None
    ) -> requests.Response:
        """Send a request with a JSON body. Raises ServiceError."""
        if os.getpid() not in self._sessions:
            self._sessions[os.getpid()] = requests.Session()
        headers = {"Content-Type": "application/json"}
        if etag:
            headers["If-None-Match"] = etag
        place = urlsplit(self.url).netloc.rpartition("@")[2]
        try:
            reply = self._sessions[os.getpid()].request(
                method,
                self.url + path,
                data=body,
                headers=headers,
                auth=self._sign,
                timeout=_TIMEOUT,
            )
        except (requests.RequestException, ValueError) as error:
            raise ServiceError(f"{place} cannot be reached ({type(error).__name__})") from None
        if reply.status_code >= 400:
            said = f"{place} answered {reply.status_code}: {_detail(reply)}"
            raise ServiceError(said, reply.status_code)
        return reply

    def _sign(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        # As `auth`, because a login in ~/.netrc would replace a plain header.
        request.headers["Authorization"] = f"Bearer {self._token}"
        return request


class ServedPlaybook:
    """Keeps a service's playbook in memory, and sends it the parts of episodes."""

    def __init__(self, client: Client, name: str, fallback: Path | None) -> None:
        self._client = client
        self._path = f"/v1/playbooks/{quote(name, safe='')}"
        self._etag: str | None = None
        self._closed = threading.Event()
        # By process, because a thread does not survive a fork.
        self._threads: dict[int, threading.Thread] = {}
        self._offer: Offer
        # Read first, so that a broken file shows on a good day too.
        spare = _read_fallback(fallback, name) if fallback else None
        try:
            self._refresh()
        except AcegitError as error:
            if spare is None:
                raise
            _LOG.warning("starting from %s: %s", fallback, error)
            self._offer = spare
        self.offer()

    def offer(self) -> Offer:
        if os.getpid() not in self._threads:
            thread = threading.Thread(target=self._follow, name="acegit-refresh", daemon=True)
            if self._threads.setdefault(os.getpid(), thread) is thread:
                thread.start()
        return self._offer

    def is_loaded(self) -> bool:
        return True

    def send(self, parts: Sequence[Part]) -> int:
        return self._post([part.model_dump_json(exclude_none=True).encode() for part in parts])

    def wake(self) -> None:
        """Do nothing: the service learns by itself."""

    def backlog(self) -> Backlog:
        status = self._client.call("GET", f"{self._path}/status").json()
        return Backlog(status["waiting"], status["failing"], status["error"])

    def close(self) -> None:
        self._closed.set()

    def _post(self, parts: Sequence[bytes]) -> int:
        """Send a batch. If it is refused, send its halves. Return how many parts are lost."""
        body = b"[" + b",".join(parts) + b"]"
        problem = f"it has more than {LARGEST_BODY:,} bytes"
        if len(body) <= LARGEST_BODY:
            try:
                self._client.call("POST", f"{self._path}/parts", body)
            except ServiceError as error:
                if error.status not in (413, 422):
                    raise
                problem = str(error)
            else:
                return 0
        if len(parts) == 1:
            _LOG.warning("a part of an episode is dropped: %s", problem)
            return 1
        half = len(parts) // 2
        return self._post(parts[:half]) + self._post(parts[half:])

    def _follow(self) -> None:
        is_failing = False
        while not self._closed.wait(REFRESH_SECONDS):
            try:
                self._refresh()
            except AcegitError as error:
                if not is_failing:
                    _LOG.warning("still serving %s: %s", self._offer.book.commit[:12], error)
                is_failing = True
            else:
                is_failing = False

    def _refresh(self) -> None:
        reply = self._client.call("GET", f"{self._path}?scopes=true", etag=self._etag)
        if reply.status_code != requests.codes.not_modified:
            self._offer = read_bundle(reply.content, f"the reply to GET {self._path}")
            self._etag = reply.headers.get("ETag")


def _read_fallback(file: Path, name: str) -> Offer:
    try:
        offer = read_bundle(file.read_bytes(), str(file))
    except OSError as error:
        raise InputError(str(file), None, error.strerror or str(error)) from None
    if offer.book.name != name:
        raise InputError(str(file), None, f"this is the playbook {offer.book.name}, not {name}")
    # A rollout that ran when the file was saved may have been withdrawn since.
    return Offer(offer.book)


def _detail(reply: requests.Response) -> str:
    try:
        return one_line(str(reply.json()["detail"]), 300)
    except (ValueError, KeyError, TypeError):
        return one_line(reply.text, 100)
