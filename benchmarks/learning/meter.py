"""A proxy in front of the model server, which counts each arm's tokens in the same way.

It also keeps every reply in a file. A stopped run replays them for nothing, and so resumes.
"""

import hashlib
import json
import threading
import urllib.error
import urllib.request
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from learning.forced_tools import as_json_request, as_tool_reply

_TIMEOUT = 7200


class Meter:
    def __init__(self, servers: dict, journal: Path, key: str, *, force_tools: bool) -> None:
        """`servers` has the address of each model."""
        self._force_tools = force_tools
        self._servers, self._journal, self._key = servers, journal, key
        self._lock = threading.Lock()
        self._replies: dict[str, dict] = {}
        self._accounts: dict[str, set[str]] = {}
        for line in journal.read_text().splitlines() if journal.exists() else ():
            with suppress(ValueError):  # A kill may have cut a line.
                self._remember(**json.loads(line))
        meter = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                body = self.rfile.read(int(self.headers["Content-Length"]))
                status, reply = meter._answer(self.path.split("/")[1], body)
                self.send_response(status)
                self.send_header("Content-Type", "application/json")
                self.end_headers()
                self.wfile.write(reply)

            def log_message(self, *arguments: object) -> None:
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def url(self, account: str) -> str:
        return f"http://127.0.0.1:{self._server.server_port}/{account}/v1"

    def cost(self, account: str) -> tuple[int, int]:
        """Return the calls and tokens of an account's distinct requests."""
        used = [self._replies[key].get("usage") or {} for key in self._accounts.get(account, ())]
        return len(used), sum(usage.get("total_tokens", 0) for usage in used)

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()

    def _answer(self, account: str, body: bytes) -> tuple[int, bytes]:
        key = hashlib.sha256(body).hexdigest()
        if (reply := self._replies.get(key)) is None:
            headers = {"Content-Type": "application/json", "Authorization": f"Bearer {self._key}"}
            forced = self._force_tools and json.loads(body).get("tool_choice") == "required"
            if forced:
                body = json.dumps(as_json_request(json.loads(body))).encode()
            server = self._servers[json.loads(body)["model"]].rstrip("/")
            request = urllib.request.Request(f"{server}/chat/completions", body, headers)
            try:
                with urllib.request.urlopen(request, timeout=_TIMEOUT) as response:
                    reply = as_tool_reply(json.load(response)) if forced else json.load(response)
            except urllib.error.HTTPError as error:
                return error.code, error.read()
        with self._lock:
            if key not in self._accounts.get(account, ()):
                self._remember(account, key, reply)
                with self._journal.open("a") as file:
                    file.write("\n" + json.dumps({"account": account, "key": key, "reply": reply}))
        return 200, json.dumps(reply).encode()

    def _remember(self, account: str, key: str, reply: dict) -> None:
        self._replies[key] = reply
        self._accounts.setdefault(account, set()).add(key)
