"""A Ray cluster that is already running. acegit joins one, and never starts one."""

import socket
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from typing import Any, TypeVar
from urllib.parse import urlsplit

from acegit.rules.text import one_line
from acegit.values.errors import AcegitError, CallError

T = TypeVar("T")

_RETRIES = 3
_SECONDS_TO_CONNECT = 10


class Cluster:
    def __init__(self, address: str) -> None:
        if address != "auto":
            _require_listener(address)
        if not find_spec("ray"):
            raise AcegitError('--ray needs Ray: in acegit\'s source folder, pip install ".[ray]"')
        self._ray: Any = import_module("ray")
        try:
            # What an agent prints stays in the cluster's logs: stdout is for results.
            self._ray.init(
                address, log_to_driver=False, logging_level="ERROR", ignore_reinit_error=True
            )
        except (OSError, RuntimeError, ValueError) as error:
            raise AcegitError(f"cannot join Ray at {address}: {error}") from error
        self.cpus = int(self._ray.cluster_resources().get("CPU", 0))
        self._task = self._ray.remote(max_retries=_RETRIES)(_call)

    def share(self, value: object) -> object:
        """Stands for `value` among the arguments of `run`, and is sent to each machine once."""
        return self._ray.put(value)

    def run(self, function: Callable[..., T], *arguments: object) -> T:
        """If its worker dies, the function runs again on another."""
        try:
            result: T = self._ray.get(self._task.remote(function, *arguments))
        except self._ray.exceptions.RayError as error:
            raise CallError(f"Ray: {one_line(str(error)[-400:], 400)}") from error
        return result


def _call(function: Callable[..., T], *arguments: object) -> T:
    return function(*arguments)


def _require_listener(address: str) -> None:
    """Ray would go on trying a mistyped address for minutes."""
    try:
        parts = urlsplit(f"//{address}")
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if not host or not port:
        raise AcegitError(f"--ray takes HOST:PORT or auto, not {one_line(address, 80)}")
    try:
        socket.create_connection((host, port), _SECONDS_TO_CONNECT).close()
    except (OSError, UnicodeError) as error:
        raise AcegitError(f"no Ray cluster answers at {address}: {error}") from error
