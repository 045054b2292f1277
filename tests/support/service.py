"""A real service on a loopback port, in a thread of the test's process."""

import threading
import time

import requests

from acegit.models.options import ModelOptions
from acegit.service.app import build, listen, server_of
from acegit.service.options import ServeOptions
from acegit.service.service import Service

TOKEN = "a-token-for-tests"


def eventually(ask, seconds=60):
    """Return the first true answer."""
    deadline = time.monotonic() + seconds
    while not (answer := ask()):
        assert time.monotonic() < deadline, "it did not happen"
        time.sleep(0.02)
    return answer


class RunningService:
    def __init__(self, folder, port=0, **options):
        options = ServeOptions(**{"poll": 0.2, **options})
        self.service = Service(folder, None, options, ModelOptions())
        self._server = server_of(build(self.service, TOKEN))
        socket = listen("127.0.0.1", port)
        self.port = socket.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self._thread = threading.Thread(target=self._server.run, args=([socket],), daemon=True)
        self._thread.start()

    def close(self):
        self._server.should_exit = True
        self._thread.join()

    def request(self, method, path, headers=(), **keywords):
        headers = {"Authorization": f"Bearer {TOKEN}", **dict(headers)}
        return requests.request(method, self.url + path, headers=headers, timeout=60, **keywords)

    def call(self, method, path, **body):
        """Return the JSON reply of a request that must work."""
        reply = self.request(method, f"/v1{path}", json=body or None)
        assert reply.ok, reply.text
        return reply.json() if reply.content else None

    def start(self, task="A question.", **body):
        return self.call("POST", "/playbooks/demo/episodes", task=task, **body)

    def finish(self, episode_id, feedback="Wrong.", output="An answer.", score=0):
        self.call("PUT", f"/episodes/{episode_id}/trace", output=output)
        self.call("PUT", f"/episodes/{episode_id}/feedback", feedback=feedback, score=score)

    def tell(self, number, **body):
        """Send a whole episode, from which `production.teach` learns `Mind lesson-NUMBER.`"""
        episode_id = self.start(**body)["id"]
        self.finish(episode_id, f"You got lesson-{number} wrong.")
        return episode_id

    def status(self):
        return self.call("GET", "/playbooks/demo/status")

    def settled(self):
        """Return the status once no episode waits."""
        eventually(lambda: not self.status()["waiting"])
        return self.status()
