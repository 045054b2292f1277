"""What `acegit rollout --url` asks of a service."""

import json
from typing import Any
from urllib.parse import quote

from pydantic import TypeAdapter

from acegit.rollout.production import Production
from acegit.serve.client import Client, ServiceError


class ServiceRollouts:
    """Has the methods of `CloneRollouts` that a person uses."""

    def __init__(self, url: str, playbook: str) -> None:
        self._client = Client(url)
        self._path = f"/v1/playbooks/{quote(playbook, safe='')}"

    def start(self, branch: str, share: float, commit: str | None) -> dict[str, Any]:
        body = json.dumps({"branch": branch, "share": share, "commit": commit}).encode()
        return dict(self._call("POST", "/rollout", body))

    def stop(self) -> dict[str, Any]:
        return dict(self._call("DELETE", "/rollout"))

    def status(self) -> dict[str, Any] | None:
        found = self._call("GET", "/rollout")
        return dict(found) if found else None

    def production(self, *, scores: bool) -> Production:
        found = self._call("GET", f"/evidence?scores={str(scores).lower()}")
        return TypeAdapter(Production).validate_python(found)

    def _call(self, method: str, path: str, body: bytes | None = None) -> Any:
        reply = self._client.call(method, self._path + path, body)
        try:
            return reply.json()
        except ValueError:
            raise ServiceError("that address does not answer as `acegit serve` does") from None
